"""How much the change from early to late trials varies between readers, real and simulated.

The simulation is on the same texts, and the personal part is √(real² − simulated²).
"""

import math

import polars as pl
from common import DATA, print_table

import readgaze

FEATURES = ("log_fixation_duration", "log_time_per_word", "skip_rate", "regressive_saccade_rate")
SIMULATED_READERS = 150


def changes(study: readgaze.Study) -> pl.DataFrame:
    """Each reader's last third of trials less the first, as in docs/guide-fatigue.md."""
    place = (pl.col("trial").rank() - 0.5) / pl.len()
    values = pl.col(FEATURES)
    return (
        readgaze.state_features(study, adjust=True, language="en")
        .group_by("reader")
        .agg(values.filter(place > 2 / 3).mean() - values.filter(place < 1 / 3).mean())
    )


def main() -> None:
    rows = []
    for name in ("provo", "oz"):
        study = readgaze.read(DATA / name)
        # As many texts as one reader read, since a corpus may hold several layouts of each.
        texts = study.fixations.filter(reader=study.fixations["reader"][0])["text"].implode()
        words = study.words.filter(pl.col("text").is_in(texts))
        real = changes(study)
        simulated = changes(readgaze.simulate(words, readers=SIMULATED_READERS, language="en"))
        for feature in FEATURES:
            spread, noise = real[feature].std(), simulated[feature].std()
            personal = math.sqrt(max(spread**2 - noise**2, 0))
            figures = (f"{value:.3f}" for value in (spread, noise, personal))
            rows.append([f"{name}, {len(real)} readers", f"`{feature}`", *figures])
    print_table(["Corpus", "Feature", "Real", "Simulated", "Personal"], rows)


if __name__ == "__main__":
    main()
