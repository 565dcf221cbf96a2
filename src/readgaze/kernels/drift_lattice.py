"""Posteriors and sampled paths from the lattices of `drift_filter`."""

import math

import numpy as np

from readgaze.kernels import drift_records as records
from readgaze.kernels.compile import inline_kernel, kernel
from readgaze.kernels.drift_filter import build_lattice
from readgaze.kernels.drift_records import NONE, STRAY, TERMS, Record

# Some strays are glances at the line that they lie on, give or take this many line spacings.
GLANCE_SHARE, GLANCE_SPREAD = 0.3, 0.3


@inline_kernel
def _place_stray(y: float, lines: np.ndarray, on_line: np.ndarray, posterior: Record) -> None:
    nearest, second = 0, 0
    for line in range(1, len(lines)):
        if abs(y - lines[line].y) < abs(y - lines[nearest].y):
            nearest, second = line, nearest
        elif second == nearest or abs(y - lines[line].y) < abs(y - lines[second].y):
            second = line
    posterior.stray_gap = abs(y - lines[nearest].y)
    farther = (y - lines[second].y) ** 2 - posterior.stray_gap**2
    odds = math.exp(-farther / (2 * GLANCE_SPREAD**2))
    on_line[nearest] += GLANCE_SHARE * posterior.p_stray / (1 + odds)
    on_line[second] += GLANCE_SHARE * posterior.p_stray * odds / (1 + odds)


@inline_kernel
def _keep_likeliest(on_line: np.ndarray, posterior: Record) -> None:
    """Move the largest of `on_line` into the posterior, and leave it zeroed."""
    total = 0.0
    for chance in on_line:
        total += chance
    for rank in range(records.LIKELIEST):
        best = 0
        for line in range(len(on_line)):
            if on_line[line] > on_line[best]:
                best = line
        posterior.lines[rank], posterior.chances[rank] = best, on_line[best] / total
        on_line[best] = 0.0
    for line in range(len(on_line)):
        on_line[line] = 0.0


@kernel
def _smooth(
    edges: np.ndarray,
    edge_starts: np.ndarray,
    last_nodes: np.ndarray,
    lines: np.ndarray,
    most_nodes: int,
    posteriors: np.ndarray,
    summary: Record,
) -> None:
    """p(edge) = p(its target) p(edge | target);  p(node) = sum of p(edge) over edges leaving it."""
    later, earlier, on_line = np.zeros(most_nodes), np.zeros(most_nodes), np.zeros(len(lines))
    for index in range(len(last_nodes)):
        node = last_nodes[index]
        later[index] = node.weight
        for term in range(TERMS):
            summary.mean[term] += node.weight * node.mean[term]
            summary.variance[term] += node.weight * node.covariance[term, term]
    for now in range(len(posteriors) - 1, -1, -1):
        posterior, stray_y = posteriors[now], 0.0
        for index in range(edge_starts[now], edge_starts[now + 1]):
            edge = edges[index]
            probability = later[edge.target] * edge.weight
            earlier[edge.source] += probability
            if edge.mode == STRAY:
                posterior.p_stray += probability
                stray_y += probability * (lines[edge.line].y + edge.residual)
            else:
                on_line[edge.line] += probability
                summary.habits[edge.habit] += probability
                summary.shifts += probability * (edge.mode == records.SHIFT)
        if posterior.p_stray > 0:
            _place_stray(stray_y / posterior.p_stray, lines, on_line, posterior)
        _keep_likeliest(on_line, posterior)
        for index in range(edge_starts[now], edge_starts[now + 1]):
            later[edges[index].target] = 0.0
        later, earlier = earlier, later


@kernel
def _draw_path(
    edges: np.ndarray,
    edge_starts: np.ndarray,
    last_nodes: np.ndarray,
    uniforms: np.ndarray,
    path: np.ndarray,
) -> None:
    """Draw a last node, and then each edge given its target. A stray's line is NONE."""
    node, left = 0, uniforms[len(path)] - last_nodes[0].weight
    while left >= 0 and node < len(last_nodes) - 1:
        node += 1
        left -= last_nodes[node].weight
    for now in range(len(path) - 1, -1, -1):
        left, chosen = uniforms[now], 0
        for index in range(edge_starts[now], edge_starts[now + 1]):
            if edges[index].target == node:
                left, chosen = left - edges[index].weight, index
                if left < 0:
                    break
        path[now] = NONE if edges[chosen].mode == STRAY else edges[chosen].line
        node = edges[chosen].source


@kernel
def infer_trials(
    trials: np.ndarray,
    fixations: np.ndarray,
    lines: np.ndarray,
    pattern: np.ndarray,
    rates: np.ndarray,
    beam: Record,
    uniforms: np.ndarray,
    posteriors: np.ndarray,
    summaries: np.ndarray,
    paths: np.ndarray,
) -> None:
    """Fill the zeroed `posteriors` (per fixation) and `summaries` (per trial), and draw `paths`.

    `rates` is (readers, SITUATIONS, MOVES), `paths` (draws, all fixations), and `uniforms` (draws,
    the fixations of these trials plus one for each).
    """
    longest, used = 0, 0
    for trial in trials:
        longest = max(longest, trial.fixation_count)
    edges = np.empty(longest * beam.edges_per_fixation, records.EDGE)
    edge_starts = np.empty(longest + 1, np.int64)
    for number in range(len(trials)):
        trial, summary = trials[number], summaries[number]
        first, end = trial.first_fixation, trial.first_fixation + trial.fixation_count
        page = lines[trial.first_line : trial.first_line + trial.line_count]
        last_nodes, summary.log_likelihood = build_lattice(
            fixations[first:end],
            page,
            pattern,
            trial,
            rates[trial.reader],
            beam,
            edges,
            edge_starts,
        )
        most_nodes = beam.edges_per_fixation + records.PRIOR_PARTS
        _smooth(edges, edge_starts, last_nodes, page, most_nodes, posteriors[first:end], summary)
        for draw in range(len(paths)):
            _draw_path(
                edges, edge_starts, last_nodes, uniforms[draw, used:], paths[draw, first:end]
            )
        used += trial.fixation_count + 1
