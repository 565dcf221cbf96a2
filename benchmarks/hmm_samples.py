"""The parts `real_samples`, `noisy_samples` and `hidden_fixations` of hmm_accuracy.py."""

import numpy as np
import polars as pl
from common import DATA, print_table
from scipy.signal import lfilter

import readgaze
from readgaze.core.boxes import CHARACTER_WIDTH
from readgaze.gaze.derive import derive
from readgaze.gaze.events.streams import reading_samples

RECORDINGS = {
    "experiment_builder": {},
    "oral_reading": {
        "text_variable": "picture_name",
        "onset_message": "DISPLAY_Sentence",
        "end_message": "DISPLAY_BLANK",
        "eye": "right",
    },
}
EVERY = {"experiment_builder": (1, 8, 16, 32), "oral_reading": (1, 2, 4, 8)}
# Jitter and wandering in characters, and the ms over which the wandering loses its correlation.
ERRORS = [(1.0, 0.5, 200), (1.5, 1.0, 200), (2.0, 2.0, 500)]


def totals(study, level):
    words = readgaze.fit_text_hmm(study, level=level).difficulty
    return words.select(pl.sum("visits"), pl.mean("dwell_time", "p_skipped")).row(0)


def real_samples():
    """The text model on a tracker's samples, against the same on the tracker's own fixations.

    Slower trackers are mimicked by keeping every so many samples.
    """
    rows = []
    for name, settings in RECORDINGS.items():
        study = readgaze.convert(DATA / "vendor" / name, **settings)
        visits, dwell, skips = totals(study, "words")
        rows.append([name, "fixations", f"{visits:.0f}", f"{dwell:.0f}", f"{skips:.3f}"])
        for every in EVERY[name]:
            samples = reading_samples(study).gather_every(every)
            thinned = study.replace(samples=samples, fixations=None) if every > 1 else study
            found = totals(thinned, "samples")
            changes = (f"{found[0] / visits - 1:+.1%}", f"{found[1] / dwell - 1:+.1%}")
            rate = 1000 / samples["time"].diff().median()
            rows.append(["", f"{rate:.0f} Hz", *changes, f"{found[2]:.3f}"])
    print_table(["Recordings", "From", "Visits", "Dwell time, ms", "Skip probability"], rows)


def with_error(samples, jitter, wander, memory, random):
    kept = np.exp(-samples["time"].diff().median() / memory)
    new, lasting = random.normal(size=(2, 2, len(samples)))
    x, y = jitter * new + wander * lfilter([np.sqrt(1 - kept**2)], [1, -kept], lasting)
    return samples.with_columns(pl.col("x") + x, pl.col("y") + y)


def noisy_samples():
    """As `real_samples`, with the errors of a poor tracker added to the samples."""
    rows, random = [], np.random.default_rng(1)
    for name, settings in RECORDINGS.items():
        study = readgaze.convert(DATA / "vendor" / name, **settings)
        visits, dwell, skips = totals(study, "words")
        width = study.words.select(CHARACTER_WIDTH).item()
        for every in EVERY[name][1:]:
            samples = reading_samples(study).gather_every(every)
            rows.append([name, f"{1000 / samples['time'].diff().median():.0f}"])
            for jitter, wander, memory in ERRORS:
                noisy = with_error(samples, jitter * width, wander * width, memory, random)
                found = totals(study.replace(samples=noisy, fixations=None), "samples")
                changes = found[0] / visits - 1, found[1] / dwell - 1, found[2] - skips
                rows[-1].append("{:+.0%}, {:+.0%}, {:+.2f}".format(*changes))
    errors = (f"Jitter {jitter:g}, wandering {wander:g}" for jitter, wander, _ in ERRORS)
    print_table(["Recordings", "Hz", *errors], rows)


def hidden_fixations():
    """Skips and regressions with the words inferred from positions, against those of the boxes."""
    rows, random = [], np.random.default_rng(0)
    for name in ("provo", "oz"):
        study = readgaze.read(DATA / name)
        texts = study.fixations["text"].unique().sort().tail(6).to_list()
        study = derive(study.filter(pl.col("text").is_in(texts)), "words")
        x, y = random.normal(0, 20, (2, len(study.fixations)))
        noisy = study.fixations.drop("^._corrected$").with_columns(pl.col("x") + x, pl.col("y") + y)
        cases = (
            (study, "words"),
            (study, "fixations"),
            (study.with_tables(fixations=noisy), "fixations"),
        )
        found = (readgaze.fit_text_hmm(one, level=level).difficulty for one, level in cases)
        means = (words.select(pl.mean("p_skipped", "p_regression_out")).row(0) for words in found)
        rows.append([name, *("{:.3f}, {:.3f}".format(*mean) for mean in means)])
    print_table(["Corpus", "`words`", "`fixations`", "With 20 px of noise added"], rows)
