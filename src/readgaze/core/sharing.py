"""Let steps that run in a row share what each would work out from the same table."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar

import polars as pl

Found = TypeVar("Found")

_known: ContextVar[dict[Any, Any]] = ContextVar("known")


@contextmanager
def sharing() -> Iterator[None]:
    """Nothing is kept beyond it, as a user may then change a frame in place."""
    token = _known.set({})
    try:
        yield
    finally:
        _known.reset(token)


def shared(function: Callable[[pl.DataFrame], Found]) -> Callable[[pl.DataFrame], Found]:
    """Within `sharing`, the function runs once for each frame."""

    @wraps(function)
    def once(frame: pl.DataFrame) -> Found:
        known, key = _known.get({}), (function, id(frame))
        if key not in known:
            # With the frame, so that no other gets its id.
            known[key] = frame, function(frame)
        return known[key][1]

    return once
