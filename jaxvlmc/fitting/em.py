"""The kernel of a given tree from data with missing symbols, by expectation and maximisation."""

import numpy as np

from jaxvlmc.base.spans import positions_in
from jaxvlmc.chains.holes import MOST_EDGES, Stretches, cut_long_runs
from jaxvlmc.counting.positions import add_up
from jaxvlmc.data.symbols import BREAK, MISSING
from jaxvlmc.estimators.estimate import smoothed_chain
from jaxvlmc.machines import trellis
from jaxvlmc.trees.tree import ContextTree

LEAST_COUNT = 1e-9
"""Added to every expected count, so that the chain keeps a unique stationary law."""

_MAX_ROUNDS = 500
_SETTLED = 1e-4  # nats gained in a round, for each probability
_LONGEST_STRETCH = 1024


def expected_counts(
    tree: ContextTree, seen: np.ndarray, x: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """A row for each context, at the kernel of greatest likelihood. `seen` counts give the start.

    A position counts once its record is long enough to have a context.
    """
    nodes, m = tree.nodes, tree.num_symbols
    machine = smoothed_chain(tree, seen, 0.5).as_filter(from_start=True).machine
    stretches = _affordable(Stretches(nodes, cut_long_runs(x, machine, 0)))
    starts, lengths, edges = stretches.spans
    certain = stretches.x >= 0
    certain[positions_in(starts, lengths)] = False
    cells = stretches.entries[certain].astype(np.int64) * m + x[certain]
    fixed = add_up(cells, None if weights is None else weights[certain], machine.probs.size)
    kept = list(map(list, stretches.trellises())) if edges.sum() <= MOST_EDGES else None

    (decided,) = np.nonzero(np.r_[nodes.decided, np.ones(len(nodes.states), bool)])
    context, log_probs = nodes.row[nodes.entry_node[decided]], np.array(machine.log_probs)
    rows, best = np.zeros(seen.shape), -np.inf
    for _ in range(_MAX_ROUNDS):
        counts, score = fixed.astype(float), fixed @ log_probs.ravel()
        for layers in kept or stretches.trellises():
            steps = list(trellis.forward(iter(layers), log_probs))
            for (layer, flow), (_, step) in zip(trellis.flows(steps), steps[::-1], strict=True):
                weight = (stretches.x[layer.times] != BREAK) * 1.0
                weight *= 1 if weights is None else weights[layer.times]
                np.add.at(counts, layer.cell, flow * weight[layer.owner[layer.source]])
                score += weight @ step.terms
        rows[:] = 0
        np.add.at(rows, context, counts.reshape(-1, m)[decided])
        if score - best < _SETTLED * rows.size:
            break
        best, laws = score, rows + LEAST_COUNT
        log_probs[decided] = np.log(laws / laws.sum(axis=1, keepdims=True))[context]
    return rows


def _affordable(stretches: Stretches) -> Stretches:
    """Break the rare stretches that are very long or wide, which loses a little of their data."""
    for spacing, longest in ((_LONGEST_STRETCH // 2, _LONGEST_STRETCH), (1, np.inf)):
        starts, lengths, edges = stretches.spans
        if (costly := (lengths > longest) | (edges > MOST_EDGES)).any():
            times, x = positions_in(starts[costly], lengths[costly]), stretches.x.copy()
            holes = times[x[times] == MISSING]
            x[holes[np.diff(holes // spacing, prepend=-1) != 0]] = BREAK
            stretches = Stretches(stretches.nodes, x)
    return stretches
