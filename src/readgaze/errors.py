"""The errors and warnings that readgaze addresses to its users."""

import importlib
import warnings
from collections.abc import Collection
from types import ModuleType


class InputError(ValueError):
    """The input or an option cannot be used. The message says why, and what to do."""


class ReadgazeWarning(UserWarning):
    """The work went on, but the user should know something about its result."""


def warn(message: str) -> None:
    warnings.warn(message, ReadgazeWarning, stacklevel=3)


def check_choice(option: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise InputError(f"{option} is {value!r}; choose one of {', '.join(map(str, choices))}.")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs {module}, which is not installed. "
            f'In the readgaze folder, run: pip install ".[{extra}]"'
        ) from error
