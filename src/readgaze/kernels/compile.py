"""How every kernel is compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])

_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that threads run in parallel."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered to use SIMD. NaN and infinity keep their meaning."""
    return cast(Function, numba.njit(**_OPTIONS, fastmath={"reassoc", "contract", "nsz"})(function))


def inline_kernel(function: Function) -> Function:
    """A small helper of other kernels, which is compiled into them and so costs no call."""
    return cast(Function, numba.njit(**_OPTIONS, forceinline=True)(function))
