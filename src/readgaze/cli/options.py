"""Options that several commands share."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

if TYPE_CHECKING:
    from readgaze.study.study import Study

Inputs = Annotated[list[Path], Parameter(name="INPUT", help="A study folder, or recorded files.")]
OutFolder = Annotated[Path, Parameter(help="The folder to write the results to.")]
OutModel = Annotated[Path, Parameter(help="The model file to write.")]
Flag = Annotated[bool, Parameter(negative=())]
Language = Annotated[
    str | None,
    Parameter(
        help="The texts' language, such as en. By default the words' language column, or else a "
        "guess."
    ),
]
Encoding = Annotated[
    str | None, Parameter(help="Of text files that are not UTF-8, UTF-16 or cp1252.")
]


@Parameter(name="*", group="Reading the input")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """Use as `def command(inputs: Inputs, /, *, reading: Reading = DEFAULT_READING)`."""

    words: list[Path] | None = None
    """A file of the texts' words and their boxes. Repeat it, or use a wildcard, for several."""
    settings: Path | None = None
    """A TOML file of these options. By default, readgaze.toml in the input folder."""
    columns: list[str] | None = None
    """Our names for a table's columns, such as reader=Subject,duration=FixDur."""
    encoding: Encoding = None
    time_unit: Literal["s", "ms", "us"] | None = None
    """Of a table's times, where its header does not say."""
    onset_message: str | None = None
    """The EyeLink message at which the text appears."""
    end_message: str | None = None
    """The EyeLink message at which the text goes."""
    text_variable: str | None = None
    """The trial variable that names the text, or several with commas between."""
    eye: Literal["left", "right"] | None = None
    """Of a recording of both. By default, each reader's better one."""
    screen: str | None = None
    """Its size in pixels, such as 1920x1080. Gazepoint files need it."""
    text_font: Path | None = None
    """The font file of eyekit texts that are not in Courier New."""

    def read(self, inputs: list[Path]) -> "Study":
        from readgaze.formats.read import read

        return read(*inputs, **asdict(self))


DEFAULT_READING = Reading()
