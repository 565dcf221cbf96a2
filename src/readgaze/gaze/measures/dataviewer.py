"""The measures that Data Viewer defines otherwise than we do."""

import numpy as np

from readgaze.core.arrays import Floats, Ints, Mask
from readgaze.gaze.measures.passes import Passes


def first_runs(passes: Passes) -> Mask:
    """Each area's first run of fixations, even if a later area came before it."""
    return np.isin(passes.run, _entries(passes))


def regression_paths(passes: Passes) -> dict[str, Floats]:
    """For each fixated area, the measures from its first fixation until one on a later area."""
    slots, duration, entries = passes.slot.tolist(), passes.path.duration, _entries(passes)
    ends, waiting = np.full(len(slots), len(slots)), list[int]()
    # The next trial's slots are higher, so they end the paths that this trial leaves open.
    for place, slot in enumerate(slots):
        while waiting and slots[waiting[-1]] < slot:
            ends[waiting.pop()] = place
        waiting.append(place)

    def on_the_way(values: np.ndarray) -> np.ndarray:
        sums = np.append(0, values.cumsum())
        return sums[ends[entries]] - sums[entries]

    spent = np.where(on_the_way(np.isnan(duration)), np.nan, on_the_way(np.nan_to_num(duration)))
    in_time = np.arange(len(slots)) < passes.placed(entries, ends[entries])[passes.slot]
    regressed = passes.total(passes.to_earlier & (passes.slot == passes.frontier)) > 0
    fixated = passes.placed(entries, 1)
    return {
        "go_past": passes.placed(entries, spent.round(6)),
        "selective_go_past": fixated * passes.total(duration, in_time),
        "regression_out": fixated * regressed,
    }


def _entries(passes: Passes) -> Ints:
    return np.unique(passes.slot, return_index=True)[1]
