"""`readgaze predict`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from readgaze.cli.options import Encoding, Language


def predict(
    inputs: Annotated[list[Path], Parameter(name="TEXT")],
    /,
    *,
    out: Path,
    texts_out: Path | None = None,
    model: Path | None = None,
    reader: str | None = None,
    like: str | None = None,
    language: Language = None,
    line_width: int | None = None,
    position: bool | None = None,
    text_per: Literal["file", "paragraph", "line"] = "file",
    encoding: Encoding = None,
) -> None:
    """Predict how a text will be read, with no eye tracker.

    Args:
        inputs: Plain text, CoNLL-U or words tables; a folder of texts; or a study folder.
        out: A table, or .html for the shaded text. Parquet is streamed, and resumes if cut off.
        texts_out: A table for each text's reading time.
        model: A model from `skips train` or `skips adapt`. By default the bundled one.
        reader: One of the model's readers. By default, the group.
        like: The corpus whose readers, font and task to assume: provo, zuco, meco or copco.
        line_width: Set the text in lines of this many characters, and use that position.
        position: Whether to use position on the screen. By default, if the words have one.
        text_per: What one text is in a file of plain text.
    """
    from readgaze.workflows.predict import predict as run

    result = run(
        inputs,
        out=out,
        texts_out=texts_out,
        model=model,
        reader=reader,
        like=like,
        language=language,
        line_width=line_width,
        position=position,
        text_per=text_per,
        encoding=encoding,
    )
    print(result.summary())
