"""Numbers in sentences."""

from typing import SupportsFloat


def counted(number: SupportsFloat, one: str, several: str | None = None) -> str:
    """Such as "1 text" and "2,000 texts", or with `several`, "1 trial has" and "2 trials have"."""
    return f"{float(number):,.0f} {one if number == 1 else several or one + 's'}"
