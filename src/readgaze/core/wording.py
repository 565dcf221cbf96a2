"""Numbers in sentences."""


def counted(number: float, one: str, several: str | None = None) -> str:
    """Such as "1 text" and "2,000 texts", or with `several`, "1 trial has" and "2 trials have"."""
    return f"{number:,.0f} {one if number == 1 else several or one + 's'}"
