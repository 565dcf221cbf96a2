"""The records that the drift kernels pass around.

x is in characters and rises in the direction of reading; y is in line spacings.
"""

from typing import Any

import numpy as np

Record = Any
"""One element of an array with one of the types below."""

NONE = -1
"""In place of a line, a fixation or a move: there is none. As a pin: the fixation is free."""
DISCARD = -2
"""The pin of a fixation that is known to be a stray."""

OFFSET, SLOPE, CURVE, STRETCH, TWIST, WOBBLE = range(6)
TERMS = 6

PLAIN, OUTLIER, SHIFT, STRAY = range(4)

STEP, LEAP, SWEEP, BACK_SWEEP, DOWN, UP, RETURN, RESTART, JUMP, REREAD = range(10)
MOVES = 10

# The situations that have move rates of their own. While the eyes have left the line being read,
# AWAY is added to their place on the line.
LINE_START, MID_LINE, END_SEEN, NEARING_END, NEAR_END, AT_END = range(6)
AWAY = 6
ENTERING, OPENING, TEXT_END = 12, 13, 14
SITUATIONS = 15

CELLS_PER_CHARACTER = 2
GLANCE = 20
"""In characters: a line this short needs one fixation, or none. Half of the rest must be read."""


def _record(floats: str = "", ints: str = "", **shaped: tuple[int, ...]) -> np.dtype:
    fields: list[tuple] = [(name, np.float64) for name in floats.split()]
    fields += [(name, np.int64) for name in ints.split()]
    return np.dtype(fields + [(name, np.float64, shape) for name, shape in shaped.items()])


# `height` runs from -1 to 1 down the page; `cells` locate the line in the landing pattern.
# `full_lines` counts the lines up to this one that are too long to be taken in at a glance.
LINE = _record("start end y height", "first_cell cells full_lines")

# `across` runs from -1 to 1 along the lines. `saccade` is the distance from the fixation before, in
# page widths, and `persistence` the share of the wobble that outlasts it. `slack` weighs every
# explanation other than the pinned line: 0 for a pin that is certain.
FIXATION = _record("x y across saccade persistence stray_density slack", "pin")

# Centres and spreads of where moves land, in characters.
MOVE_SHAPES = (
    "step step_spread leap_spread sweep_landing sweep_spread undersweep_share undersweep_spread "
    "back_sweep_spread hop_spread edge_softness"
)
# Variances of y and of the drift's changes, and chances of the modes.
NOISE = (
    "plain outlier shift wobble offset_walk offset_per_saccade slope_per_saccade curve_per_saccade "
    "p_outlier p_shift p_stray p_stray_again p_stray_first unfinished unread"
)
PRIOR_PARTS = 3
TRIAL = _record(
    f"{MOVE_SHAPES} {NOISE} landing_weight",
    "first_fixation fixation_count first_line line_count reader",
    prior_weights=(PRIOR_PARTS,),
    prior_means=(PRIOR_PARTS, TERMS),
    prior_variances=(PRIOR_PARTS, TERMS),
)

# Floors are fractions of the best weight. Drifts nearer than `likeness` plain variances merge.
BEAM = _record("floor floor_in_line likeness", "nodes_per_line edges_per_fixation")

LANES = 8


def _in_lanes(*parts: np.dtype) -> np.dtype:
    kinds = {name: part[name] for part in parts for name in part.names or ()}
    return np.dtype([(name, kind.base, (*kind.shape, LANES)) for name, kind in kinds.items()])


# A node is a reading of the trial so far. A block holds one in each lane of its fields, so that a
# loop over the lanes becomes SIMD instructions. The compiler does that only where the loop touches
# no other memory, which is why its inputs and results are fields too.
BLOCK = _in_lanes(
    # A node remembers its last fixation on the text (`anchor`, at `x`), the stretch of this line
    # that it has covered (`entry` to `reach`), the line that it left (`home`), the furthest line
    # that it has read, and the full lines up to that one. `previous` is a node of the same group.
    _record("weight x entry reach", "line anchor home furthest read previous"),
    # Only the upper half of the covariance is kept, and learnt learntᵀ is yet to be taken from it.
    _record(mean=(TERMS,), covariance=(TERMS, TERMS), learnt=(TERMS,)),
    # Before a fixation: the weight of staying on the text, and the densities of the sideways move.
    _record("staying step leap hop", "situation", rates=(MOVES,)),
    # The drift halfway down the page, its change with height, how far from its level a line can
    # be, and the covariances of the terms with level and tilt.
    _record("margin level tilt level_variance covariation tilt_variance"),
    _record(with_level=(TERMS,), with_tilt=(TERMS,)),
    # Its edges to one line.
    _record("heaviest", "move", by_mode=(STRAY,)),
)

# One way for a node to explain a fixation. `habit` is situation * MOVES + move; `weight` ends up
# as p(edge | its target); `residual` is y less what the source expects on `line`.
EDGE = _record("weight residual", "source target line group mode habit")

# The edges that compete with each other: the best one's weight, and the nodes made of them.
GROUP = _record("best", "size last")

# What a trial says about its reader, and about its drift at the end.
SUMMARY = _record(
    "log_likelihood shifts", mean=(TERMS,), variance=(TERMS,), habits=(SITUATIONS * MOVES,)
)

# The likeliest lines, with their chances if the fixation is on the text. `stray_gap` is how far it
# lies from the nearest line if it is a stray, and `p_slip` the doubt that the chances leave out.
LIKELIEST = 4
POSTERIOR = np.dtype(
    [
        ("lines", np.int64, (LIKELIEST,)),
        ("chances", np.float64, (LIKELIEST,)),
        ("p_stray", np.float64),
        ("stray_gap", np.float64),
        ("p_slip", np.float64),
    ]
)
