"""Which positions to try as cuts: all of them, or a grid that is refined until it settles."""

import math
from typing import NamedTuple

import numpy as np

from jaxvlmc.fitting.changes.evidence import Evidence
from jaxvlmc.fitting.changes.programme import CutPosterior, log_gaps, most_cuts

MAX_CHANGES = 100
SETTLED = 0.005
"""The grid is fine enough once halving its heavy cells moves no probability by more than this."""

_FIRST_LIMIT = 10
_FIRST_CELLS = 128
_FIRST_MASS, _LAST_MASS = 0.04, 0.01  # the most posterior mass that a candidate may stand for
_CROWDED = 0.15
_MOST_PIECES = 8
_NARROWEST_WINDOW, _WINDOW_CONTEXTS, _WINDOW_GAIN = 16, 64, 4.0
_POLISH_REACH = 2**15


class Solution(NamedTuple):
    posterior: CutPosterior
    cuts: np.ndarray
    """The best for the likeliest number."""
    error: float
    """How far the last refinement moved the posterior, or NaN if the grid filled up."""
    exact: bool = False


class _Grid:
    """Candidates, and the scores of the segments between them, each computed once."""

    def __init__(self, evidence: Evidence, max_changes: int | None, capacity: int) -> None:
        self.evidence, self.capacity = evidence, capacity
        self.most = min(
            most_cuts(evidence.size), MAX_CHANGES if max_changes is None else max_changes
        )
        self.limit = min(self.most, _FIRST_LIMIT) if max_changes is None else self.most
        self.points = np.array([0, evidence.size])
        self.scores = _scores(evidence, self.points, self.points)

    @property
    def is_full(self) -> bool:
        return len(self.points) - 2 >= self.capacity

    def add(self, candidates: np.ndarray) -> bool:
        """Take in those that are new, the first ones if there is no room for all. Were any?"""
        inside = candidates[(candidates >= 2) & (candidates <= self.evidence.size - 3)]
        new = inside[~np.isin(inside, self.points)][: max(0, self.capacity + 2 - len(self.points))]
        if not len(new := np.unique(new)):
            return False
        points = np.union1d(self.points, new)
        old, added = np.searchsorted(points, self.points), np.searchsorted(points, new)
        scores = np.empty((len(points), len(points)))
        scores[np.ix_(old, old)] = self.scores
        scores[added] = _scores(self.evidence, new, points)
        scores[np.ix_(old, added)] = _scores(self.evidence, self.points, new)
        self.points, self.scores = points, scores
        return True

    def posterior(self) -> CutPosterior:
        """A limit on the cuts that was left open doubles while it is their likeliest number."""
        posterior = CutPosterior(self.points, self.scores, self.limit)
        if posterior.number.argmax() < self.limit or self.limit == self.most:
            return posterior
        self.limit = min(2 * self.limit, self.most)
        return self.posterior()


def search(evidence: Evidence, max_changes: int | None, max_candidates: int) -> Solution:
    """The posterior over cuts. `max_changes=None` lets the data set the limit."""
    grid, size = _Grid(evidence, max_changes, max_candidates), evidence.size
    if not grid.most or size - 4 <= max_candidates:
        grid.add(np.arange(size if grid.most else 0))
        posterior = grid.posterior()
        return Solution(posterior, posterior.best(int(posterior.number.argmax())), 0.0, True)
    step = size // _FIRST_CELLS
    even = np.linspace(0, size, _FIRST_CELLS + 1).astype(int)
    odd = _odd_windows(evidence, step, 2 * grid.limit)
    grid.add(np.r_[even, _ladders(np.array([0, size]), step), odd])
    mass, posterior = _FIRST_MASS, _refine(grid, grid.posterior(), _FIRST_MASS)
    while True:
        mass /= 2
        before, posterior = posterior, _refine(grid, posterior, mass)
        error = _distance(before.number, posterior.number)
        if mass > _LAST_MASS or (error > SETTLED and not grid.is_full):
            continue
        cuts = _polish(evidence, best := posterior.best(int(posterior.number.argmax())))
        if not grid.add(_ladders(np.setdiff1d(cuts, best), 8)):
            return Solution(posterior, cuts, math.nan if grid.is_full else error)
        mass *= 2  # the same again, with the better cuts among the candidates
        posterior = grid.posterior()


def _refine(grid: _Grid, posterior: CutPosterior, mass: float) -> CutPosterior:
    """Divide the cells that hold too much, until none holds twice that."""
    tolerated = 1
    while True:
        widths = np.diff(posterior.edges)
        excess = _excess(posterior, mass) * (widths > 1)
        if excess.max() <= tolerated:
            return posterior
        new = []
        for cell in np.argsort(-excess)[: np.count_nonzero(excess > 1)]:
            pieces = min(math.ceil(excess[cell]), _MOST_PIECES, widths[cell])
            middles = (np.arange(pieces) + 0.5) * widths[cell] / pieces
            new.append(posterior.edges[cell] + middles.astype(int))
        if not grid.add(np.concatenate(new)):
            return posterior
        posterior, tolerated = grid.posterior(), 2


def _excess(posterior: CutPosterior, mass: float) -> np.ndarray:
    """How many times too much each cell holds, by the strictest of three measures.

    An error in a cell moves the posterior of the number as far as the numbers disagree about its
    mass. Its mean mass limits the marginals' accuracy. And on a coarse grid the right number can
    look unlikely, so no number may crowd a cut into one cell.
    """
    held, law = posterior.expected_cuts(), posterior.number
    mean = law @ held
    resolution = np.clip(law.argmax() * _LAST_MASS / 2, _LAST_MASS, _FIRST_MASS)
    measures = [law @ abs(held - mean) / mass, mean / resolution, held.max(axis=0) / _CROWDED]
    return np.max(measures, axis=0)


def _polish(evidence: Evidence, cuts: np.ndarray) -> np.ndarray:
    """Move each cut to its best position between its neighbours, until none moves."""
    ends, stale = np.r_[0, cuts, evidence.size], set(range(1, len(cuts) + 1))
    while stale:
        stale.remove(j := min(stale))
        low = max(ends[j - 1] + 1, ends[j] - _POLISH_REACH)
        tried = np.arange(low, min(ends[j + 1], ends[j] + _POLISH_REACH))
        values = _scores(evidence, ends[j - 1 : j], tried)[0]
        values += _scores(evidence, tried, ends[j + 1 : j + 2])[:, 0]
        if values.max() > values[ends[j] - low] + 1e-6:
            ends[j] = tried[values.argmax()]
            stale |= {j - 1, j + 1} - {0, len(cuts) + 1}
    return ends[1:-1]


def _odd_windows(evidence: Evidence, step: int, most: int) -> np.ndarray:
    """The quarters of the windows that gain most by being quartered.

    They mark segments much shorter than the grid's step, which no cell would otherwise reveal.
    """
    shallow = int(math.log(_WINDOW_CONTEXTS + 0.5, max(evidence.num_symbols, 2)))
    depth, width, found = min(evidence.max_depth, shallow), _NARROWEST_WINDOW, []
    parts = evidence.windows(width, depth)
    while width < step:
        wholes = evidence.windows(4 * width, depth)
        gains = np.add.reduceat(parts, np.arange(0, len(parts), 4)) - wholes
        top = np.argsort(-gains)[:most]
        found += [(gains[i], 4 * i * width, width) for i in top if gains[i] > _WINDOW_GAIN]
        parts, width = wholes, 4 * width
    chosen = sorted(found, reverse=True)[:most]
    return np.array([start + k * width for _, start, width in chosen for k in range(5)], int)


def _ladders(centres: np.ndarray, reach: int) -> np.ndarray:
    """The centres, and the points at distances 1, 2, 4, ... up to `reach` on either side."""
    rungs = 2 ** np.arange(reach.bit_length())
    return (centres + np.r_[0, rungs, -rungs][:, None]).ravel()


def _scores(evidence: Evidence, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    scores = evidence.table(starts, stops)
    # With so few positions that no cut fits, the only segment has the whole of the prior.
    scores += log_gaps(starts, stops, evidence.size) if evidence.size > 2 else 0
    return scores


def _distance(a: np.ndarray, b: np.ndarray) -> float:
    return float(abs(np.pad(a, (0, len(b) - len(a))) - b).max())
