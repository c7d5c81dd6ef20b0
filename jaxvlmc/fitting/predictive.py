"""Prediction by context-tree weighting, a level at a time and with no loop over positions."""

import numpy as np

from jaxvlmc.counting.positions import reaches
from jaxvlmc.counting.sparse import SparseCounts
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.estimators.bayes import Bayes, log_sigmoid
from jaxvlmc.fitting.scoring import record_times
from jaxvlmc.fitting.selection import weighted_symbols


def mixture_laws(old: Dataset, new: Dataset, prior: Bayes, depth: int, update: bool) -> np.ndarray:
    """The posterior predictive law at each position of `new`, given `old`.

    A node's prediction is its own smoothed law, or its child's prediction with the posterior
    probability that it is split. A past shorter than `depth` stops at the last node that it
    reaches, and updates nothing, since aligned counts leave it out.
    """
    m, x, times = len(old.alphabet), new.joined(), record_times(new)
    # The new positions join with weight 0, so that the tree is grown along their pasts.
    counted = SparseCounts(*weighted_symbols(old), m, depth)
    both = counted + SparseCounts(x, None, m, depth) * 0
    trie = both.grow(True, lambda nodes: nodes.repeated & (update | (nodes.totals > 0)))
    log_odds, path = prior.branching(trie).log_odds, list(trie.trace(times + len(counted.x)))
    symbols, known = x[times], reaches(x, depth)[times]
    learns = update & (known == depth)
    laws = np.full((len(times), m), 1 / m)
    for k in range(depth, -1, -1):
        (here,) = np.nonzero(path[k] >= 0)
        nodes, seen = path[k][here], symbols[here]
        rows = trie.rows(k, nodes) + 0.5
        if update:
            rows += _earlier(nodes, (seen[:, None] == np.arange(m)) & learns[here, None])
        own = rows / rows.sum(axis=1, keepdims=True)
        if k < depth:
            odds, below = log_odds[k][nodes], laws[here]
            if update:
                ratios = (below / own)[np.arange(len(here)), seen]
                odds = odds + _earlier(nodes, np.log(ratios) * learns[here])
            older = x[np.maximum(times[here] - k - 1, -1)]
            own += (np.exp(log_sigmoid(odds, np)) * (older >= 0))[:, None] * (below - own)
        laws[here] = own
    return laws


def _earlier(nodes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each visit to a node, the sum of `values` over the visits to it before."""
    order = np.argsort(nodes, kind="stable")
    before = np.cumsum(values[order], axis=0) - values[order]
    sums = np.empty_like(before)
    sums[order] = before - before[np.searchsorted(nodes[order], nodes[order])]
    return sums
