"""The tree and the lags that maximise BIC, by one fold.

With L(w, h) the maximised log-likelihood of node w with h lags, k(h) its parameters and S the
number of positions,

    s(w) = max over h of L(w, h) - k(h) log(S) / 2,   V(w) = max(s(w), sum of V(children)).

The tree is then kept, and each leaf chooses h again with its own count in place of S.
"""

import numpy as np

from jaxvlmc.counting.positions import reaches
from jaxvlmc.estimators.covariates import newton
from jaxvlmc.estimators.covariates.nodes import Nodes, Sample, grow
from jaxvlmc.estimators.covariates.regressions import Candidates, Leaf, Selection

MAX_WORK = 2**38
"""The most that the regressions' positions, times their parameters squared, may sum to."""

_POSITIONS_PER_PARAMETER = 5


def usable(sample: Sample, max_depth: int, max_lag: int) -> np.ndarray:
    """Whether each position has its symbol, its whole context, and every lag of the covariates."""
    return (reaches(sample.x, max_depth) == max_depth) & (sample.complete_lags(max_lag) == max_lag)


def select_by_bic(sample: Sample, max_depth: int, max_lag: int, penalty: float) -> Selection:
    """Every candidate is scored on the same positions, the `usable` ones."""
    m, counted = sample.num_symbols, usable(sample, max_depth, max_lag)
    positions = sample.weights[counted].sum()
    price = penalty * np.log(positions) / 2

    def may_split(counts: np.ndarray, _: int) -> np.ndarray:
        return -_without_lags(counts) > price * (m - 1) ** 2  # even a perfect split gains no more

    nodes = grow(sample, np.where(counted, max_depth, -1), max_depth, may_split)
    candidates = Candidates.of(sample, nodes, max_lag)
    values, k = _log_likelihoods(candidates, max_lag), candidates.parameters(np.arange(max_lag + 1))
    chosen, score = _fold(nodes, (values - price * k).max(axis=1))
    totals = np.maximum(nodes.counts[chosen].sum(axis=1, keepdims=True), 1)
    lags = (values[chosen] - penalty * np.log(totals) / 2 * k).argmax(axis=1)
    stats = {
        "max_depth": max_depth,
        "max_lag": max_lag,
        "positions_used": float(positions),
        "log_likelihood": float(values[chosen, lags].sum()),
        "score": score,
    }
    leaves = [Leaf((node,), h) for node, h in zip(chosen.tolist(), lags.tolist(), strict=True)]
    return Selection(candidates, leaves, stats)


def _without_lags(counts: np.ndarray) -> np.ndarray:
    from scipy.special import xlogy

    totals = counts.sum(axis=1, keepdims=True)
    return xlogy(counts, counts / np.where(totals > 0, totals, 1)).sum(axis=1)


def _log_likelihoods(candidates: Candidates, max_lag: int) -> np.ndarray:
    """L(w, h), or minus infinity where h is not allowed or can gain nothing."""
    nodes, k = candidates.nodes, candidates.parameters(np.arange(max_lag + 1))
    values = np.full((len(nodes), max_lag + 1), -np.inf)
    values[:, 0] = _without_lags(nodes.counts)
    allowed = nodes.counts.sum(axis=1, keepdims=True) >= _POSITIONS_PER_PARAMETER * k
    lags, node = np.nonzero((allowed & (np.diff(k, prepend=k[0]) > 0) & (values[:, :1] < 0)).T)
    problems = candidates.problems(np.arange(len(node)), node, lags)
    width = (nodes.num_symbols - 1) * problems.precision.shape[1]
    if (work := int((problems.stops - problems.starts).sum()) * width**2) > MAX_WORK:
        raise ValueError(
            f"Each step of these {len(node):,} regressions would take {work:.2g} operations, and "
            f"the limit is {MAX_WORK:.2g}. Lower max_lag or max_depth, or use fewer covariates."
        )
    values[node, lags] = newton.solve(candidates.design, problems, nodes.counts[node])[1]
    return values


def _fold(nodes: Nodes, own: np.ndarray) -> tuple[np.ndarray, float]:
    """The leaves of the best tree, and its value. A tie is not split."""
    m, value, split = nodes.num_symbols, own.copy(), np.zeros(len(own), bool)
    levels = [np.flatnonzero(nodes.depth == depth) for depth in range(1, nodes.depth[-1] + 1)]
    for level in reversed(levels):
        parent, total = nodes.parent[level[::m]], value[level].reshape(-1, m).sum(axis=1)
        split[parent], value[parent] = total > own[parent], np.maximum(total, own[parent])
    present = nodes.depth == 0
    for level in levels:
        present[level] = (present & split)[nodes.parent[level]]
    return np.flatnonzero(present & ~split), float(value[0])
