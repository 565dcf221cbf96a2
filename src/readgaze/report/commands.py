"""`readgaze review`."""

from pathlib import Path

from readgaze.core.signatures import public


@public()
def review(folder: str | Path, *, port: int = 0, browser: bool = True) -> None:
    """Correct the lines of a results folder in the browser.

    Each edit is saved at once. Stop with Ctrl+C, which brings the tables up to date.

    Example:
        >>> study.save("results")
        >>> readgaze.review("results")  # doctest: +SKIP

    Rules:
        The page: A dot's area is its duration. A red ring marks a `confidence` below 0.9, or a
            `p_stray` of 0.5 or more. The bars are the fixations in time order, taller with doubt.
            Marking a trial as right changes no number.
        Files: `review.jsonl` keeps your place, checks and undo steps. In `corrections.csv`, the
            `reason` is `held in place` for a pin that the key K or C called for. Corrections to
            trials that the study lacks stay in the file.
        Spreadsheets: `007` is still found as `7`. If a spreadsheet saves over edits while the
            review runs, the page says so, and Z brings them back.

    Args:
        port: Of this machine, to serve the page on. By default, a free one.
        browser: Open the page.
    """
    from readgaze.report.review.server import serve

    serve(Path(folder), port, browser)
