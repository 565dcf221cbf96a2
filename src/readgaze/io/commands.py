"""The public way to read files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from readgaze.core.signatures import public

if TYPE_CHECKING:
    from readgaze.core.study import Study


@public()
def read(
    *paths: str | Path,
    words: str | Path | Sequence[str | Path] | None = None,
    settings: str | Path | None = None,
    columns: str | Sequence[str] | Mapping[str, str] | None = None,
    encoding: str | None = None,
    time_unit: Literal["s", "ms", "us"] | None = None,
    onset_message: str | None = None,
    end_message: str | None = None,
    text_variable: str | Sequence[str] | None = None,
    eye: str | None = None,
    screen: str | tuple[int, int] | None = None,
    text_font: str | Path | None = None,
) -> Study:
    """Read study folders, folders of recordings, or files, in any format that readgaze knows.

    Example:
        >>> study.save("results")
        >>> readgaze.read("results").sizes["words"]
        273

    Rules:
        Folders: One with a `fixations`, `samples` or `measures` table is a study folder. More gaze
            beside those is read too, if it has the same columns or a name like `fixations_2.csv`.
            Beside a tracker's files, a table counts only if it holds word boxes or is named
            `words`, `trials` or `readers`. Earlier results, and an EDF file that has an ASC file,
            are passed over. A recording that was exported twice counts once.
        Settings: In the TOML file, `columns` can be a `[columns]` section, and `screen` is `[1920,
            1080]`. `words` takes tables, `.ias` files, an interest-area report or eyekit texts. A
            message is named whole or by its first words.
        Cells: A byte-order mark, UTF-16, cp1252, up to 100 title rows, blank rows and unescaped
            quotes in words do no harm. `NA`, `None`, `.` and `"` are words, but among numbers an
            empty cell, `.`, `-`, `NA` and `NaN` are missing. `excluded` holds a reason, or true and
            false, or 1 and 0. Unknown columns are trimmed, and become numbers only if nothing is
            lost by it.
        Names: Our own name for a column comes before a usual one, and two columns that could each
            be ours are refused. pyemread's `b_x1` and the like are boxes.
        Lost gaze: It is empty at 0,0, at −1,−1 and the like, at ±32767 or beyond, and in samples
            that a column `valid`, `blink` or `trackloss` marks so.
        Trials: Without a trial column, each run of one text is a trial. Trials with names are
            numbered in the order of the gaze, and keep the name in `trial_label`.
        Words: Rows of single characters are joined into words, and each `page` is a text. Word
            numbers that start at 0 are raised by 1. Fixations that count words otherwise are mended
            if their words or positions show by how much.
        Texts: Labels match whatever their folder, file suffix, case or leading zeros. A text is
            labelled by its item. If that has several versions, or there is none, the label is the
            item or the first words with a digest of the layout, as in `He-was-ill-4090c3`. Texts
            share a `document` if they have the same item. Without an item's number the same words
            are enough, and without any item, 60% of their pairs of adjacent words.
        Damage: A file that is cut short gives its whole trials, with a warning. If the cut trial is
            its only one, that is `trial aborted`. Lines of no known kind are counted in a warning.
        EyeLink trials: A recording outside any trial is left out, with a warning. A trial that lost
            its `TRIALID` is known by its `TRIAL_RESULT` or variables, and has an empty `trial_id`.
            Variables written after a trial's `END` are its own. The `messages` table has every
            message, with its offset applied.
        EyeLink screens: One also begins at each of several `!V IMGLOAD`, at each time offset in an
            `.ias` or `.vcl` file, and at English names such as `fixation_cross`, `SHOW_SENTENCE`,
            `page_onset` or `blank_screen`, unless reading mostly goes on through them. The text
            ends at the next screen, `DISPLAY OFF`, `TRIAL_RESULT` or `END`. If no screen has areas,
            a further page is one that is read at similar length.
        EyeLink areas: They are `!V IAREA RECTANGLE`, `ELLIPSE`, `FREEHAND` or `FILE`. A file is
            found by the end of its path, under the given folder only, and `IA_1.ias` is never taken
            from another session. An area over words puts its label in their column `areas`. One
            beside the text that is named like `FIXATION` or `end_trigger` is no word. A word on two
            lines is a word on each, and a region of the two. Letters are refused if nothing shows
            where their words end.
        Data Viewer: The reports join on the reader and `TRIAL_INDEX`. Without that, a trial starts
            where times, numbers or variables do. Area ids are checked against the labels, and
            mended if off by one. Columns that are constant in each trial go into `trials`.
        BIDS: eye2bids writes durations in ms where the standard says seconds, so the unit is the
            one in which each fixation ends before the next begins. Its `StartTime` is the tracker's
            timestamp, so the task's events are matched to the stretches of the recording. A file
            that does not fit is refused.
        DA1: Without sentences, each region stands as one word.
        eyekit: Text blocks are laid out as eyekit does, but split only at spaces.
        Dundee: Each screen is a text, and each article a document. The files are CP437, and their
            rows of padding are left out.
        GECO and ZuCo: Their first-pass measures are empty for skipped words, as ours are. GECO's
            boxes come from its material workbook: a word that it lacks has no box, and material of
            other words is refused.

    Args:
        words: Files of the texts' words and their boxes. A wildcard or a folder gives several.
            A folder may hold pictures of the screens with their texts instead.
        settings: A TOML file of options, which those given here overrule. By default,
            readgaze.toml in the input folder.
        columns: Our names for a table's columns, such as reader=Subject,duration=FixDur.
        encoding: Of text files that are not UTF-8, UTF-16 or cp1252.
        time_unit: Of a table's times, where its header does not say.
        onset_message: The EyeLink message at which the text appears.
        end_message: The EyeLink message at which the text goes.
        text_variable: The trial variable that names the text, or several with commas between.
        eye: left or right, of a recording of both. By default, each reader's better one.
        screen: Its size in pixels, such as 1920x1080. Gazepoint files need it.
        text_font: The font file of eyekit texts that are not in Courier New.
    """
    options = {name: value for name, value in locals().items() if name not in ("paths", "settings")}
    from readgaze.io.read import read_study

    return read_study(paths, settings, options)
