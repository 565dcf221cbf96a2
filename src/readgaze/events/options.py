"""Options of cleaning, apart from its code so that the command line starts at once."""

import math
from dataclasses import dataclass
from numbers import Real

from readgaze.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Cleaning:
    """What to clean. The default is nothing."""

    merge_below: float | None = None
    """Merge a fixation shorter than this many ms into a near, longer neighbour. 80 is usual."""
    merge_within: float = 1.0
    """How near that neighbour must be, in characters on the same line."""
    min_duration: float | None = None
    """Exclude fixations that are shorter than this many ms after merging. 80 is usual."""
    max_duration: float | None = None
    """Exclude fixations that are longer than this many ms after merging. 800 is usual."""
    exclude_blinks: bool = False
    """Exclude the fixations directly before and after a blink."""

    def __post_init__(self) -> None:
        for name in ("merge_below", "merge_within", "min_duration", "max_duration"):
            value = getattr(self, name)
            if value is None and name != "merge_within":
                continue
            if not isinstance(value, Real) or not 0 < float(value) < math.inf:
                raise InputError(f"{name} is {value!r}; give a number above 0.")
        if self.min_duration and self.max_duration and self.min_duration > self.max_duration:
            raise InputError(
                f"min_duration ({self.min_duration:g}) is above max_duration "
                f"({self.max_duration:g}), which would exclude every fixation."
            )
