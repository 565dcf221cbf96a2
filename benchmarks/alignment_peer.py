"""A monospace study in eyekit's terms. Needs the font DejaVu Sans Mono."""

import eyekit
import numpy as np
import polars as pl

VOTERS = ("chain", "cluster", "merge", "regress", "slice", "warp")
FONT, FONT_PITCH = "DejaVu Sans Mono", 0.60205


def text_blocks(study):
    """A TextBlock per text, with its characters where the study's boxes have them."""
    blocks = {}
    for (text,), words in study.words.group_by("text"):
        width = ((words["right"] - words["left"]) / (words["word"].str.len_chars() + 1)).median()
        lines = words.group_by("line", maintain_order=True).agg(
            pl.col("word").str.join(" "),
            pl.min("left"),
            y=((pl.col("top") + pl.col("bottom")) / 2).mean(),
        )
        left, y = lines["left"].min(), lines["y"]
        rows = [
            " " * round((start - left) / width) + row for row, start in lines["word", "left"].rows()
        ]
        style = {"font_face": FONT, "font_size": width / FONT_PITCH, "line_height": y.diff().mean()}
        baseline = y[0] - eyekit.TextBlock(rows, position=(0, 0), **style).midlines[0]
        blocks[text] = eyekit.TextBlock(rows, position=(left + width, baseline), **style)
    return blocks


def sequences(study):
    """Each trial's text and FixationSequence."""
    for (_, _, text), trial in study.fixations.group_by(
        "reader", "trial", "text", maintain_order=True
    ):
        end = trial["duration"].cum_sum()
        rows = zip(trial["x"], trial["y"], end - trial["duration"], end, strict=True)
        yield text, eyekit.FixationSequence([tuple(map(int, row)) for row in rows])


def eyekit_lines(study, method):
    """The line of each fixation by one of eyekit's methods; with None, the nearest line."""
    blocks, lines = text_blocks(study), []
    for text, sequence in sequences(study):
        if method is not None:
            sequence.snap_to_lines(blocks[text], method=method)
        y = np.array([fixation.y for fixation in sequence])
        lines.append(np.abs(y[:, None] - blocks[text].midlines).argmin(1) + 1)
    return np.concatenate(lines)
