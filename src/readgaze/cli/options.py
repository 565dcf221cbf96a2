"""Options that several commands share."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

if TYPE_CHECKING:
    from readgaze.study.study import Study

Inputs = Annotated[list[Path], Parameter(name="INPUT", help="A study folder, or recorded files.")]
OutFolder = Annotated[Path, Parameter(help="The folder to write the results to.")]


@Parameter(name="*", group="Reading the input")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """Use as `def command(inputs: Inputs, /, *, reading: Reading = DEFAULT_READING)`."""

    words: Path | None = None
    """A table of the texts' words and their boxes."""

    def read(self, inputs: list[Path]) -> "Study":
        from readgaze.formats.read import read

        return read(*inputs, **asdict(self))


DEFAULT_READING = Reading()
