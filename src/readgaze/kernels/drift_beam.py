"""One step of the search for a trial's lines: from the nodes before a fixation to those after it.

Edges that reach one line with like drift share a node, and faint ones are dropped. With neither,
the lattice holds every path and the result is exact. Edges compete in groups: one for each line,
and one for the strays from it, which would else be dropped before they could prove right.

Node n is lane n % LANES of block n // LANES.
"""

import math

import numpy as np

from readgaze.kernels import drift_records as records
from readgaze.kernels.compile import inline_kernel
from readgaze.kernels.drift_filter import expect, noise, predict, weigh
from readgaze.kernels.drift_moves import landing_at, remember, situation_of
from readgaze.kernels.drift_records import (
    LANES,
    MOVES,
    NONE,
    OFFSET,
    SHIFT,
    STRAY,
    TERMS,
    Record,
)

SUDDEN = 1.5
"""In line spacings: how much further off a line may be after a sudden shift."""


@inline_kernel
def propose(
    blocks: np.ndarray,
    node_count: int,
    fixation: Record,
    now: int,
    lines: np.ndarray,
    pattern: np.ndarray,
    trial: Record,
    rates: np.ndarray,
    beam: Record,
    groups: np.ndarray,
    proposals: np.ndarray,
) -> tuple[int, float]:
    """Write the nodes' ways to explain fixation `now`. Return their number and the best weight."""
    count, best, pin = 0, 0.0, fixation.pin
    slack = fixation.slack if pin >= 0 else 1.0
    for group in range(2 * len(lines)):
        groups[group].best, groups[group].size = 0.0, 0
    for first in range(0, node_count, LANES):
        nodes, lanes = blocks[first // LANES], min(node_count - first, LANES)
        predict(nodes, fixation, trial)
        above, below, top, bottom = math.inf, -math.inf, len(lines), 0
        for lane in range(lanes):
            p_stray = trial.p_stray if nodes.anchor[lane] == now - 1 else trial.p_stray_again
            p_stray = p_stray if now else trial.p_stray_first
            nodes.staying[lane] = nodes.weight[lane] * (1 - p_stray)
            situation = nodes.situation[lane] = situation_of(nodes, lane, lines, now)
            for move in range(MOVES):
                nodes.rates[move, lane] = rates[situation, move]
            edge, number = proposals[count], nodes.line[lane]
            weight = nodes.weight[lane] * p_stray * fixation.stray_density * slack
            edge.source, edge.line, edge.mode, edge.weight = first + lane, number, STRAY, weight
            edge.group, edge.habit = number + len(lines), NONE
            groups[edge.group].best = max(groups[edge.group].best, weight)
            best, count = max(best, weight), count + 1
            above = min(above, nodes.level[lane] - nodes.margin[lane])
            below = max(below, nodes.level[lane] + nodes.margin[lane])
            top, bottom = min(top, number), max(bottom, number)
        if pin == records.DISCARD:
            continue
        # The heaviest node's line comes first, so that faint edges are known to be so.
        start = blocks[0].line[0] if slack > 0 else pin
        for turn in range(len(lines) if slack > 0 else 1):
            number = start + turn - len(lines) * (start + turn >= len(lines))
            rise, height = fixation.y - lines[number].y, lines[number].height
            # Only a sudden shift explains a line beyond the margin, and hardly a jump as well.
            leeway = SUDDEN * ((top - 1 <= number) & (number <= bottom + 1))
            if max(above - rise, rise - below) > leeway and number != pin and beam.floor > 0:
                continue
            to = landing_at(fixation.x, number, lines, pattern, trial)
            weigh(nodes, to, rise, height, trial)
            share, in_line = 1.0 if number == pin else slack, groups[number].best
            for lane in range(lanes):
                in_line = max(in_line, nodes.heaviest[lane] * share)
            groups[number].best, best = in_line, max(best, in_line)
            needed = max(best * beam.floor, in_line * beam.floor_in_line)
            for lane in range(lanes if in_line > needed else 0):
                habit = nodes.situation[lane] * MOVES + nodes.move[lane]
                for mode in range(STRAY):
                    edge, weight = proposals[count], nodes.by_mode[mode, lane] * share
                    edge.source, edge.line, edge.group = first + lane, number, number
                    edge.mode, edge.habit, edge.weight = mode, habit, weight
                    count += weight > needed  # Quicker than a branch that cannot be foreseen.
    return count, best


@inline_kernel
def rank(
    proposals: np.ndarray, best: float, groups: np.ndarray, beam: Record, order: np.ndarray
) -> int:
    """Put the proposals that the beam keeps into `order`, heaviest first; return their number."""
    kept = 0
    for index in range(len(proposals)):
        edge = proposals[index]
        if edge.weight > max(best * beam.floor, groups[edge.group].best * beam.floor_in_line):
            place = kept
            while place > 0 and proposals[order[place - 1]].weight < edge.weight:
                order[place] = order[place - 1]
                place -= 1
            order[place], kept = index, min(kept + 1, beam.edges_per_fixation)
    return kept


@inline_kernel
def _inherit(targets: Record, place: int, sources: Record, lane: int) -> None:
    targets.x[place], targets.line[place] = sources.x[lane], sources.line[lane]
    targets.entry[place], targets.reach[place] = sources.entry[lane], sources.reach[lane]
    targets.anchor[place], targets.home[place] = sources.anchor[lane], sources.home[lane]
    targets.furthest[place], targets.read[place] = sources.furthest[lane], sources.read[lane]
    for row in range(TERMS):
        for term in range(row, TERMS):
            targets.covariance[row, term, place] = sources.covariance[row, term, lane]


@inline_kernel
def merge(
    edges: np.ndarray,
    blocks: np.ndarray,
    fixation: Record,
    now: int,
    lines: np.ndarray,
    trial: Record,
    beam: Record,
    groups: np.ndarray,
    new_blocks: np.ndarray,
) -> tuple[int, float]:
    """Give the ranked edges their targets. Return how many those are, and their total weight.

    An edge for which its group has no room gets no weight.
    """
    node_count, total = 0, 0.0
    for index in range(len(edges)):
        edge = edges[index]
        sources, lane = blocks[edge.source // LANES], edge.source % LANES
        group, line, stray = groups[edge.group], lines[edge.line], edge.mode == STRAY
        edge.residual, variance = expect(sources, lane, fixation.y - line.y, line.height)
        sureness = 0.0 if stray else 1 / math.sqrt(variance + noise(trial, edge.mode))
        sudden = trial.shift * (edge.mode == SHIFT)
        # Written where a new node would go.
        targets, place = new_blocks[node_count // LANES], node_count % LANES
        for term in range(TERMS):
            gain = sources.with_level[term, lane] + line.height * sources.with_tilt[term, lane]
            learnt = targets.learnt[term, place] = (gain + sudden * (term == OFFSET)) * sureness
            targets.mean[term, place] = sources.mean[term, lane] + learnt * sureness * edge.residual

        target, nearest, member = node_count, beam.likeness * trial.plain, group.last
        for _ in range(group.size):
            others, other, distance = new_blocks[member // LANES], member % LANES, 0.0
            for term in range(TERMS):
                distance += (targets.mean[term, place] - others.mean[term, other]) ** 2
            if (distance < nearest) & (~stray | (others.anchor[other] == sources.anchor[lane])):
                target, nearest = member, distance
            member = others.previous[other]
        if target == node_count and group.size == beam.nodes_per_line:
            target, edge.weight = group.last, 0.0
        elif target == node_count:
            # A node goes on with the drift and the memory of its heaviest edge: this one.
            _inherit(targets, place, sources, lane)
            targets.covariance[OFFSET, OFFSET, place] += sudden
            if not stray:
                remember(targets, place, edge.line, line, edge.habit % MOVES, fixation.x, now)
            targets.weight[place], targets.previous[place] = 0.0, group.last
            group.last, group.size, node_count = target, group.size + 1, node_count + 1
        new_blocks[target // LANES].weight[target % LANES] += edge.weight
        edge.target, total = target, total + edge.weight

    for index in range(len(edges)):
        edge = edges[index]
        edge.weight /= new_blocks[edge.target // LANES].weight[edge.target % LANES]
    for node in range(node_count):
        new_blocks[node // LANES].weight[node % LANES] /= total
    return node_count, total
