"""Keep text in a CSV file from being run as a spreadsheet formula."""

import polars as pl

# A word that itself starts with apostrophes and then a formula gets one more, so that reading
# can always take exactly one away. A lone dash and a plain negative number are harmless.
_FORMULA = r"^'*(?:[\t\r]|\s*[=+\-@])"
_HARMLESS = r"^'*-(?:[0-9]*\.?[0-9]+)?$"
_TEXTUAL = pl.col(pl.String, pl.Categorical, pl.Enum)


def _runs(cell: pl.Expr) -> pl.Expr:
    return cell.str.contains(_FORMULA) & ~cell.str.contains(_HARMLESS)


def _rewritten(frame: pl.DataFrame, rewritten: pl.Expr) -> pl.DataFrame:
    """The frame with `rewritten` for each cell and header that a spreadsheet would run."""
    rewrite = pl.when(_runs(pl.first())).then(rewritten).otherwise(pl.first())
    # Comparing is far quicker than matching, and no formula starts with a letter of ASCII.
    # Labels repeat, so testing the distinct ones spares most columns the full pass.
    text = _TEXTUAL.cast(pl.String)
    doubtful = text.filter((text < "A") | (text >= "\x7f")).unique()
    risky = [found.name for found in frame.select(_runs(doubtful).any()) if found.item()]
    safe = [frame[name].cast(pl.String).to_frame().select(rewrite.alias(name)) for name in risky]
    names = pl.Series(frame.columns, dtype=pl.String).to_frame().select(rewrite).to_series()
    frame = frame.with_columns(column.to_series() for column in safe)
    return frame.rename(dict(zip(frame.columns, names, strict=True)))


def escape_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before each cell and header that a spreadsheet would run."""
    return _rewritten(frame, "'" + pl.first())


def unescape_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """Remove the apostrophes that `escape_formulas` adds, and no others."""
    return _rewritten(frame, pl.first().str.strip_prefix("'"))
