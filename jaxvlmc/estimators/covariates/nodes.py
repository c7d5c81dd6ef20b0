"""The candidate nodes, with the positions so ordered that each node has one stretch of them."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jaxvlmc.base.checks import check_table
from jaxvlmc.base.spans import positions_in
from jaxvlmc.counting.positions import reaches
from jaxvlmc.data.symbols import BREAK
from jaxvlmc.trees.nodes import Word


class Sample(NamedTuple):
    """Records joined by breaks. `covariates` has a row for each position, NaN if it is missing."""

    x: np.ndarray
    covariates: np.ndarray
    weights: np.ndarray
    num_symbols: int

    def complete_lags(self, limit: int) -> np.ndarray:
        """How many complete rows of covariates come just before each position, up to `limit`."""
        gaps = np.where(np.isnan(self.covariates).any(axis=1), BREAK, 0)
        return np.r_[0, np.minimum(reaches(gaps, limit)[:-1] + 1, limit)]


@dataclasses.dataclass(frozen=True, eq=False)
class Nodes:
    """Node i has the positions `times[starts[i]:stops[i]]`. Nodes go by depth, from the root.

    Attributes:
        parent: The root has -1. A node that has children has them all, in consecutive numbers.
        counts: `[node, symbol]`, by weight.
    """

    times: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    parent: np.ndarray
    depth: np.ndarray
    counts: np.ndarray

    def __len__(self) -> int:
        return len(self.parent)

    @property
    def num_symbols(self) -> int:
        return self.counts.shape[1]

    def children(self, node: int) -> range:
        return range(*np.searchsorted(self.parent, [node, node + 1]))

    def word(self, node: int) -> Word:
        symbols = []
        while node:
            symbols.append((int(node) - 1) % self.num_symbols)
            node = self.parent[node]
        return tuple(symbols)


def grow(
    sample: Sample,
    reach: np.ndarray,
    max_depth: int,
    may_split: Callable[[np.ndarray, int], np.ndarray],
    suffice: Callable[[np.ndarray, int], np.ndarray] | None = None,
) -> Nodes:
    """Split nodes from the root down.

    Args:
        sample: The data.
        reach: For each position, the deepest level at which it counts, or -1.
        max_depth: The deepest level.
        may_split: From the counts of the nodes at a depth, which are worth trying.
        suffice: From the counts `[parent, child, symbol]` at a depth, which parents to split.
    """
    x, m, times = sample.x, sample.num_symbols, np.flatnonzero(reach >= 0)
    counts = np.bincount(x[times], sample.weights[times], m)[None]
    levels = [(np.array([0]), np.array([len(times)]), np.array([-1]), np.array([0]), counts)]
    first = 0
    for depth in range(max_depth):
        starts, stops, _, _, counts = levels[-1]
        if not len(tried := np.flatnonzero(may_split(counts, depth))):
            break
        check_table((first + len(tried) * (m + 1)) * m, "The candidate tree", "Lower max_depth.")
        sizes = (stops - starts)[tried]
        slots = positions_in(starts[tried], sizes)
        own = times[slots]
        older = np.where(reach[own] > depth, x[own - depth - 1], -1)  # short pasts go first
        keys, cells = (
            np.repeat(np.arange(len(tried)) * (m + 1) + 1, sizes) + older,
            (len(tried), m + 1),
        )
        times[slots] = own[np.argsort(keys, kind="stable")]
        ends = np.bincount(keys, minlength=np.prod(cells)).reshape(cells).cumsum(axis=1)
        ends += starts[tried, None]
        below = np.bincount(keys * m + x[own], sample.weights[own], np.prod(cells) * m)
        below = below.reshape(*cells, m)[:, 1:]
        kept = np.ones(len(tried), bool) if suffice is None else suffice(below, depth + 1)
        parent, first = first + tried[kept].repeat(m), first + len(starts)
        spans = ends[kept, :-1].ravel(), ends[kept, 1:].ravel()
        levels.append((*spans, parent, 0 * parent + depth + 1, below[kept].reshape(-1, m)))
    return Nodes(times, *map(np.concatenate, zip(*levels, strict=True)))
