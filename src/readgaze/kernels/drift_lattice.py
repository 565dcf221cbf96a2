"""Build each trial's lattice of readings, and take posteriors and sampled paths from it.

The edges of fixation t are edge_starts[t]:edge_starts[t + 1]. Each joins a node before the
fixation to a node after it.
"""

import math
from typing import NamedTuple

import numpy as np

from readgaze.kernels import drift_records as records
from readgaze.kernels.compile import inline_kernel, vector_kernel
from readgaze.kernels.drift_beam import merge, propose, rank
from readgaze.kernels.drift_records import LANES, NONE, STRAY, TERMS, Record

# Some strays are glances at the line that they lie on, give or take this many line spacings.
GLANCE_SHARE, GLANCE_SPREAD = 0.3, 0.3


class Workspace(NamedTuple):
    blocks: np.ndarray
    new_blocks: np.ndarray
    groups: np.ndarray
    proposals: np.ndarray
    order: np.ndarray
    edges: np.ndarray
    edge_starts: np.ndarray
    last_nodes: np.ndarray
    later: np.ndarray
    earlier: np.ndarray
    on_line: np.ndarray


def workspace(trials: np.ndarray, beam: Record) -> Workspace:
    """Room for the largest of these trials. Allocating in a kernel is slow to compile."""
    length, lines = trials["fixation_count"].max(), trials["line_count"].max()
    most_edges = beam["edges_per_fixation"]
    nodes = min(2 * lines * beam["nodes_per_line"], most_edges) + records.PRIOR_PARTS
    # The last block is never written, and so stays blank.
    blocks, new_blocks = np.zeros((2, nodes // LANES + 2), records.BLOCK)
    return Workspace(
        blocks,
        new_blocks,
        np.empty(2 * lines, records.GROUP),
        np.empty(nodes * (3 * lines + 1) + 1, records.EDGE),
        np.empty(most_edges + 1, np.int64),
        np.empty(length * most_edges, records.EDGE),
        np.empty(length + 1, np.int64),
        np.zeros(nodes),
        np.zeros(nodes),
        np.zeros(nodes),
        np.zeros(lines),
    )


@inline_kernel
def _begin(nodes: Record, trial: Record) -> None:
    for part in range(records.PRIOR_PARTS):
        nodes.weight[part] = trial.prior_weights[part]
        nodes.anchor[part] = nodes.home[part] = nodes.furthest[part] = NONE
        for term in range(TERMS):
            nodes.mean[term, part] = trial.prior_means[part, term]
            nodes.covariance[term, term, part] = trial.prior_variances[part, term]


@inline_kernel
def _finish(
    blocks: np.ndarray, last_line: Record, trial: Record, weights: np.ndarray, summary: Record
) -> None:
    """Set the `weights` of the last nodes to their posterior, and sum up their drift."""
    total = 0.0
    for node in range(len(weights)):
        nodes, lane = blocks[node // LANES], node % LANES
        weights[node] = nodes.weight[lane]
        if last_line.full_lines > nodes.read[lane]:
            weights[node] *= trial.unread
        elif nodes.furthest[lane] < trial.line_count - 1:
            weights[node] *= trial.unfinished
        total += weights[node]
    summary.log_likelihood += math.log(total)
    for node in range(len(weights)):
        nodes, lane = blocks[node // LANES], node % LANES
        weights[node] /= total
        for term in range(TERMS):
            variance = nodes.covariance[term, term, lane] - nodes.learnt[term, lane] ** 2
            summary.mean[term] += weights[node] * nodes.mean[term, lane]
            summary.variance[term] += weights[node] * variance


@inline_kernel
def _place_stray(y: float, lines: np.ndarray, on_line: np.ndarray, posterior: Record) -> None:
    nearest, gap, second, second_gap = 0, math.inf, 0, math.inf
    for line in range(len(lines)):
        distance = abs(y - lines[line].y)
        if distance < gap:
            nearest, gap, second, second_gap = line, distance, nearest, gap
        elif distance < second_gap:
            second, second_gap = line, distance
    odds = math.exp((gap**2 - second_gap**2) / (2 * GLANCE_SPREAD**2))
    posterior.stray_gap, lent = gap, GLANCE_SHARE * posterior.p_stray / (1 + odds)
    on_line[nearest] += lent
    on_line[second] += lent * odds


@inline_kernel
def _keep_likeliest(on_line: np.ndarray, line_count: int, posterior: Record) -> None:
    """Move the largest of `on_line` into the posterior, and leave it zeroed."""
    total, lines, chances = 0.0, posterior.lines, posterior.chances
    for line in range(line_count):
        moving, chance, on_line[line] = line, on_line[line], 0.0
        total += chance
        for place in range(records.LIKELIEST if chance > 0 else 0):
            if chance > chances[place]:
                moving, lines[place] = lines[place], moving
                chance, chances[place] = chances[place], chance
    for place in range(records.LIKELIEST):
        chances[place] /= total


@inline_kernel
def _smooth(
    space: Workspace, node_count: int, lines: np.ndarray, posteriors: np.ndarray, summary: Record
) -> None:
    """p(edge) = p(its target) p(edge | target);  p(node) = sum of p(edge) over edges leaving it."""
    edges, edge_starts, on_line = space.edges, space.edge_starts, space.on_line
    later, earlier = space.later, space.earlier
    for node in range(len(later)):
        later[node], earlier[node] = space.last_nodes[node] if node < node_count else 0.0, 0.0
    for now in range(len(posteriors) - 1, -1, -1):
        posterior, p_stray, stray_y = posteriors[now], 0.0, 0.0
        for index in range(edge_starts[now], edge_starts[now + 1]):
            edge = edges[index]
            probability = later[edge.target] * edge.weight
            earlier[edge.source] += probability
            as_stray = probability * (edge.mode == STRAY)
            p_stray += as_stray
            stray_y += as_stray * (lines[edge.line].y + edge.residual)
            on_line[edge.line] += probability - as_stray
            summary.habits[edge.habit] += probability - as_stray
            summary.shifts += probability * (edge.mode == records.SHIFT)
        if p_stray > 0:
            posterior.p_stray = p_stray
            _place_stray(stray_y / p_stray, lines, on_line, posterior)
        _keep_likeliest(on_line, len(lines), posterior)
        for index in range(edge_starts[now], edge_starts[now + 1]):
            later[edges[index].target] = 0.0
        later, earlier = earlier, later


@inline_kernel
def _draw_path(
    edges: np.ndarray,
    edge_starts: np.ndarray,
    last_nodes: np.ndarray,
    uniforms: np.ndarray,
    path: np.ndarray,
) -> None:
    """Draw a last node, and then each edge given its target. A stray's line is NONE."""
    node, left = 0, uniforms[len(path)] - last_nodes[0]
    while left >= 0 and node < len(last_nodes) - 1:
        node += 1
        left -= last_nodes[node]
    for now in range(len(path) - 1, -1, -1):
        left, chosen = uniforms[now], 0
        for index in range(edge_starts[now], edge_starts[now + 1]):
            if edges[index].target == node and edges[index].weight > 0:
                left, chosen = left - edges[index].weight, index
                if left < 0:
                    break
        path[now] = NONE if edges[chosen].mode == STRAY else edges[chosen].line
        node = edges[chosen].source


@vector_kernel
def infer_trials(
    trials: np.ndarray,
    fixations: np.ndarray,
    lines: np.ndarray,
    pattern: np.ndarray,
    rates: np.ndarray,
    beam: Record,
    space: Workspace,
    uniforms: np.ndarray,
    posteriors: np.ndarray,
    summaries: np.ndarray,
    paths: np.ndarray,
) -> None:
    """Fill the zeroed `posteriors` (per fixation) and `summaries` (per trial), and draw `paths`.

    `rates` is (readers, SITUATIONS, MOVES), `paths` (draws, all fixations), and `uniforms` (draws,
    the fixations of these trials plus one for each).
    """
    blocks, new_blocks, groups, proposals, order, edges, edge_starts = space[:7]
    used = 0
    for number in range(len(trials)):
        trial, summary = trials[number], summaries[number]
        first, end = trial.first_fixation, trial.first_fixation + trial.fixation_count
        page = lines[trial.first_line : trial.first_line + trial.line_count]
        habits, node_count, edge_starts[0] = rates[trial.reader], records.PRIOR_PARTS, 0
        blocks[0] = blocks[-1]
        _begin(blocks[0], trial)
        for now in range(trial.fixation_count):
            fixation, start = fixations[first + now], edge_starts[now]
            count, best = propose(
                blocks,
                node_count,
                fixation,
                now,
                page,
                pattern,
                trial,
                habits,
                beam,
                groups,
                proposals,
            )
            stop = edge_starts[now + 1] = start + rank(proposals[:count], best, groups, beam, order)
            for index in range(start, stop):
                edges[index] = proposals[order[index - start]]
            node_count, total = merge(
                edges[start:stop], blocks, fixation, now, page, trial, beam, groups, new_blocks
            )
            summary.log_likelihood += math.log(total)
            blocks, new_blocks = new_blocks, blocks
        last_nodes = space.last_nodes[:node_count]
        _finish(blocks, page[-1], trial, last_nodes, summary)
        _smooth(space, node_count, page, posteriors[first:end], summary)
        for draw in range(len(paths)):
            _draw_path(
                edges, edge_starts, last_nodes, uniforms[draw, used:], paths[draw, first:end]
            )
        used += trial.fixation_count + 1
