"""How the eyes move along and between lines: the discrete half of the drift model."""

import math
from typing import NamedTuple

import numpy as np

from readgaze.kernels import drift_records as records
from readgaze.kernels.compile import inline_kernel
from readgaze.kernels.drift_records import JUMP, NONE, RESTART, SWEEP, Record

OPENING_FIXATIONS = 5


@inline_kernel
def bell(deviation: float, spread: float) -> float:
    """Student's t density with 3 degrees of freedom: heavy tails, and no call to exp."""
    scale = 3.0 * spread * spread
    base = scale + deviation * deviation
    return 2.0 * math.sqrt(3.0) / math.pi * spread * scale / (base * base)


@inline_kernel
def landing_odds(
    x: float, line: Record, pattern: np.ndarray, weight: float, softness: float
) -> float:
    """How much the words of a line attract a fixation to `x`, falling away beyond its ends."""
    beyond = max(line.start - x, x - line.end, 0.0) / softness
    cell = int(min(max((x - line.start) * records.CELLS_PER_CHARACTER, 0.0), line.cells - 1))
    return (1 + weight * (pattern[line.first_cell + cell] - 1)) / (1 + beyond**4)


@inline_kernel
def situation_of(nodes: Record, lane: int, lines: np.ndarray, now: int) -> int:
    """The row of move rates for eyes that are about to make fixation `now`."""
    number, x, away = nodes.line[lane], nodes.x[lane], nodes.home[lane] != NONE
    line = lines[number]
    remaining, end_seen = line.end - x, line.end - nodes.reach[lane] < 14
    if nodes.anchor[lane] == NONE:
        return records.ENTERING
    if now <= OPENING_FIXATIONS and number > 0:
        return records.OPENING
    if number == len(lines) - 1 and end_seen and not away:
        return records.TEXT_END
    if remaining < 7:
        place = records.AT_END
    elif remaining < 14:
        place = records.NEAR_END
    elif end_seen:
        place = records.END_SEEN
    elif remaining < 24:
        place = records.NEARING_END
    elif x - line.start < 15:
        place = records.LINE_START
    else:
        place = records.MID_LINE
    return place + records.AWAY * away


class Landing(NamedTuple):
    """A fixation's x on one line, with the densities that do not depend on where it came from."""

    x: float
    number: int
    start: float
    end: float
    full_before: int
    sweep: float
    back_sweep: float
    anywhere: float
    odds: float


@inline_kernel
def landing_at(
    x: float, number: int, lines: np.ndarray, pattern: np.ndarray, trial: Record
) -> Landing:
    line = lines[number]
    from_start, back = x - line.start, trial.back_sweep_spread
    on_target = bell(from_start - trial.sweep_landing, trial.sweep_spread)
    falling_short = bell(from_start - 2 * trial.undersweep_spread, trial.undersweep_spread)
    return Landing(
        x,
        number,
        line.start,
        line.end,
        lines[number - 1].full_lines * (number > 0),
        on_target + trial.undersweep_share * (falling_short - on_target),
        bell(line.end - x - back, back),
        1.0 / max(line.end - line.start, 10.0),
        landing_odds(x, line, pattern, trial.landing_weight, trial.edge_softness),
    )


@inline_kernel
def move_density(nodes: Record, lane: int, to: Landing, line_count: int) -> tuple[float, int]:
    """The density of a node's moving to this landing, and the likeliest such move."""
    entering, hop = nodes.anchor[lane] == NONE, nodes.hop[lane]
    lines_down = to.number - nodes.line[lane]
    stays, down, up = (
        ~entering & (lines_down == 0),
        ~entering & (lines_down == 1),
        ~entering & (lines_down == -1),
    )
    # Half of all jumps go to any line alike, and half favour the near ones.
    favour = 0.2 / max(float(lines_down) ** 2, 1.0)
    line_share = 0.5 / line_count + (0.5 / line_count if entering else favour)
    step, leap = nodes.step[lane], 0.7 * nodes.leap[lane] + 0.3 * to.anywhere
    # In the order of the moves.
    densities = (
        step if stays else 0.0,
        leap if stays else 0.0,
        to.sweep if down else 0.0,
        to.back_sweep if up else 0.0,
        hop if down else 0.0,
        hop if up else 0.0,
        0.5 * (to.anywhere + hop) if to.number == nodes.home[lane] else 0.0,
        to.sweep if to.number == 0 else 0.0,
        line_share * to.anywhere,
        to.sweep * (0.75 if stays else 0.25 if up else 0.0),
    )
    total, best, best_move = 0.0, 0.0, JUMP
    for move in range(records.MOVES):
        weight = nodes.rates[move, lane] * densities[move]
        total += weight
        if weight > best:
            best, best_move = weight, move
    return total * to.odds, best_move


@inline_kernel
def _covered(nodes: Record, lane: int, number: int, start: float, x: float) -> tuple[float, float]:
    """The stretch of line `number` that has been covered, once the eyes move to `x` on it."""
    entry, reach, home = nodes.entry[lane], nodes.reach[lane], nodes.home[lane]
    if (nodes.anchor[lane] != NONE) & (number == nodes.line[lane]):
        return min(entry, x), max(reach, x)
    return (min(start, x) if number == home else x), x


@inline_kernel
def _reads_on(
    nodes: Record, lane: int, number: int, start: float, end: float, move: int, x: float
) -> bool:
    """Whether this move makes line `number` the furthest that has been read."""
    entry, reach = _covered(nodes, lane, number, start, x)
    enough = 2 * (reach - entry) >= end - start - records.GLANCE
    return (number > nodes.furthest[lane]) & (move != JUMP) & enough


@inline_kernel
def passes_over(nodes: Record, lane: int, to: Landing, move: int) -> bool:
    """Whether this move reads on beyond an unread line. A recording may begin further down."""
    begun = (nodes.furthest[lane] != NONE) | (to.number <= 1)
    reads_on = _reads_on(nodes, lane, to.number, to.start, to.end, move, to.x)
    return begun & (to.full_before > nodes.read[lane]) & reads_on


@inline_kernel
def remember(
    nodes: Record, lane: int, number: int, line: Record, move: int, x: float, now: int
) -> None:
    """Update a node's memory for a move to `x` on line `number`."""
    if _reads_on(nodes, lane, number, line.start, line.end, move, x):
        nodes.furthest[lane], nodes.read[lane] = number, line.full_lines
    nodes.entry[lane], nodes.reach[lane] = _covered(nodes, lane, number, line.start, x)
    home, left = nodes.home[lane], nodes.line[lane]
    if nodes.anchor[lane] == NONE or number == home or move in (SWEEP, RESTART):
        nodes.home[lane] = NONE
    elif number != left and home == NONE:
        nodes.home[lane] = left
    nodes.line[lane], nodes.anchor[lane], nodes.x[lane] = number, now, x
