"""Tests of a fitted filter's predictions against what lies beyond the depth of the counts.

Seasons, regimes and records that differ all leave a long memory, as noise does. The difference
is that under a right model the residuals are unpredictable from any distance.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from jaxvlmc.counting.positions import reaches

_PIECE = 2**18  # positions whose residuals are held at once
_WINDOWS = 4 ** np.arange(1, 8)
_MAX_GROUPS = 16
_LONGEST_RUN = 32
_LEAST_VARIANCE = 5


def residual_tests(
    predict: Callable[[np.ndarray], Any],
    x: np.ndarray,
    weights: np.ndarray | None,
    depth: int,
) -> dict[str, float]:
    """The p-values of no drift, and of no further memory along runs longer than `depth`."""
    from scipy.special import chdtrc, ndtr

    drift, runs = 0, np.zeros((2, 1))
    for z, laws, weight in _pieces(predict, x, weights):
        residuals = ((z[:, None] == np.arange(laws.shape[1])) - laws) * weight[:, None]
        drift = drift + _drift_scores(z, residuals)
        runs = runs + _run_scores(z, laws, weight, depth)
    scores, variances = np.asarray(drift)
    largest = (scores / np.sqrt(np.maximum(variances, 1e-300))).max()
    excess, spread = runs[:, runs[1] >= _LEAST_VARIANCE]
    return {
        "p_value_drift": min(1.0, float(ndtr(-largest)) * len(scores)),
        "p_value_runs": float(chdtrc(len(excess), (excess**2 / spread).sum())),
    }


def _pieces(
    predict: Callable[[np.ndarray], Any], x: np.ndarray, weights: np.ndarray | None
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Symbols, their predicted laws and their weights, which are 0 at gaps."""
    for start in range(0, len(x), _PIECE):
        z = x[start : start + _PIECE].astype(np.int32)
        weight = (z >= 0) * (1 if weights is None else weights[start : start + _PIECE])
        yield z, np.asarray(predict(z)), weight


def _drift_scores(z: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Each residual times the sum of those in a window before it: the totals, and the squares.

    The sums run over all positions, and over those that follow the same one or two symbols, which
    shows a change in persistence that leaves the frequencies alone.
    """
    m, times, terms = residuals.shape[1], np.arange(len(z)), []
    group = np.zeros(len(z), np.int8)
    for lag in range(3):
        if lag and m**lag > max(m, _MAX_GROUPS):
            break
        group = group * m + np.roll(np.maximum(z, 0), lag).astype(np.int8) if lag else group
        order = np.argsort(group, kind="stable")
        own, first = residuals[order], np.searchsorted(group[order], group[order])
        before = np.cumsum(own, axis=0) - own
        for window in _WINDOWS:
            term = np.einsum("ta,ta->t", own, before - before[np.maximum(times - window, first)])
            terms.append([term.sum(), term @ term])
    return np.transpose(terms)


def _run_scores(z: np.ndarray, laws: np.ndarray, weight: np.ndarray, depth: int) -> np.ndarray:
    """For each symbol and length of run, the excess of runs that go on, and its variance."""
    last = np.maximum(z[:-1], 0)
    repeats = np.where((z[1:] == z[:-1]) & (z[1:] >= 0), 0, -1)
    length = reaches(np.r_[-1, repeats], _LONGEST_RUN - 2)[:-1] + 2
    counted = weight[1:] * ((z[:-1] >= 0) & (length >= depth))
    goes_on = laws[np.arange(1, len(z)), last]
    cells, size = last * _LONGEST_RUN + length - 1, laws.shape[1] * _LONGEST_RUN
    terms = ((z[1:] == last) - goes_on, goes_on * (1 - goes_on))
    return np.array([np.bincount(cells, counted * term, size) for term in terms])
