"""The posterior over cuts among given candidates, by dynamic programming.

The model is that of Lungu, Papageorgiou and Kontoyiannis. Among S positions, the number l of cuts
is uniform, and with gap(a, b) = min(b, S - 1) - a - 1 for each segment,

    P(cuts | l) = product of the gaps / binomial(S - 2, 2 l + 1).

This factorises over the segments, as the evidence does, so the sums over cuts are recursions.
"""

import functools
import math
from collections.abc import Iterator

import numpy as np

_COLUMNS_AT_ONCE = 64


def most_cuts(size: int) -> int:
    """The most cuts that the prior allows among this many positions."""
    return max(0, (size - 3) // 2)


def log_gaps(starts: np.ndarray, stops: np.ndarray, size: int) -> np.ndarray:
    """The prior's factor for the segment from each start to each stop."""
    gaps = np.minimum(stops, size - 1) - (starts[:, None] + 1.0)
    return np.log(gaps, out=np.full(gaps.shape, -np.inf), where=gaps > 0)


class CutPosterior:
    """The law of the cuts. It is exact if every position is a candidate.

    Args:
        grid: 0, the candidates in order, and S. Each candidate stands for the positions that are
            nearest to it, among 2 to S - 3.
        scores: For each pair of those, the segment's log-evidence plus its `log_gaps`.
        max_changes: The most cuts.

    Attributes:
        edges: The first position that each candidate stands for, and the end of the last's.
        log_evidence: For each number of cuts, the log-probability of the data.
        number: The posterior of that number.
    """

    def __init__(self, grid: np.ndarray, scores: np.ndarray, max_changes: int) -> None:
        from scipy.special import softmax

        self.grid, self._scores, size, inner = grid, scores, int(grid[-1]), grid[1:-1]
        self.edges = np.r_[2, (inner[:-1] + inner[1:]) // 2 + 1, size - 2][: len(inner) + 1]
        self._log_widths = np.r_[-np.inf, np.log(np.diff(self.edges)), -np.inf]
        self._forward = _sums(scores, self._log_widths, max_changes)
        ways = [math.comb(max(size - 2, 1), 2 * cuts + 1) for cuts in range(max_changes + 1)]
        self.log_evidence = self._forward[:, -1] - [math.log(each) for each in ways]
        self.number = softmax(self.log_evidence)

    @functools.cached_property
    def _backward(self) -> np.ndarray:
        mirrored = self._scores.T[::-1, ::-1]
        return _sums(mirrored, self._log_widths[::-1], len(self.number) - 2)[:, ::-1]

    def marginals(self, number: int) -> np.ndarray:
        """Given the number of cuts, a row for each with its law over the candidates."""
        if not number or self._forward[number, -1] == -np.inf:
            return np.zeros((number, len(self.grid) - 2))
        both = self._forward[:number] + self._backward[:number][::-1] + self._log_widths
        return np.exp(both[:, 1:-1] - self._forward[number, -1])

    def expected_cuts(self) -> np.ndarray:
        """A row for each number of cuts, with the mean number at each candidate."""
        return np.array([self.marginals(k).sum(axis=0) for k in range(len(self.number))])

    def best(self, number: int) -> np.ndarray:
        """The likeliest cuts of this number."""
        values, choices, path = self._scores[0], [], [len(self.grid) - 1]
        for _ in range(number):
            choices.append(np.concatenate([b.argmax(axis=0) for b in _bands(self._scores, values)]))
            values = values[choices[-1]] + self._scores[choices[-1], np.arange(len(values))]
        for choice in reversed(choices):
            path.append(choice[path[-1]])
        return self.grid[path[:0:-1]]


def _sums(scores: np.ndarray, log_widths: np.ndarray, max_changes: int) -> np.ndarray:
    """Row k: the log of the sum, over k cuts, of the segments from the beginning to each stop."""
    rows = [scores[0]]
    for _ in range(max_changes):
        rows.append(np.concatenate([_log_sum(b) for b in _bands(scores, rows[-1] + log_widths)]))
    return np.array(rows)


def _bands(scores: np.ndarray, before: np.ndarray) -> Iterator[np.ndarray]:
    """`before[a] + scores[a, b]`, for a few stops b at a time and the starts that precede them."""
    for first in range(0, len(scores), _COLUMNS_AT_ONCE):
        last = first + _COLUMNS_AT_ONCE
        yield before[:last, None] + scores[:last, first:last]


def _log_sum(terms: np.ndarray) -> np.ndarray:
    """Down each column, in place. The floor spares `exp` its slow path for tiny results."""
    top = terms.max(axis=0)
    terms -= np.where(top > -np.inf, top, 0)
    return top + np.log(np.exp(np.maximum(terms, -50, out=terms), out=terms).sum(axis=0))
