"""The replicates of one estimator on one source at one length."""

import dataclasses
import functools
from typing import Any

import numpy as np

from jaxvlmc.base.checks import as_scalar
from jaxvlmc.counting.numbering import level_starts, node_words, word_code
from jaxvlmc.trees.tree import ContextTree


@dataclasses.dataclass(frozen=True, eq=False)
class Cell:
    """Trees are compared with `truth`, and reported, after truncation at `level` if it is set.

    Attributes:
        source: The position of the source among those studied.
        estimator: The position of the estimator.
        masks: For each replicate, the nodes that it split, eight to a byte.
        stats: For each replicate, the further numbers that the estimator reports.
    """

    method: str
    length: int
    eps: float | None
    delta: float | None
    max_depth: int
    level: int | None
    source: int
    estimator: int
    truth: ContextTree = dataclasses.field(repr=False)
    masks: np.ndarray = dataclasses.field(repr=False)
    stats: dict[str, np.ndarray] = dataclasses.field(repr=False)

    @property
    def replicates(self) -> int:
        return len(self.masks)

    @functools.cached_property
    def overestimated(self) -> np.ndarray:
        """For each replicate, whether it split a node that the truth does not."""
        return np.count_nonzero(self.masks & ~self._true_mask, axis=1) > 0

    @functools.cached_property
    def underestimated(self) -> np.ndarray:
        """For each replicate, whether it missed a split of the truth. It may overestimate too."""
        missed = np.count_nonzero(~self.masks & self._true_mask, axis=1) > 0
        return missed | (self.truth.height > self.max_depth)

    @property
    def recovered(self) -> np.ndarray:
        """For each replicate, whether it found the true tree."""
        return ~(self.overestimated | self.underestimated)

    @property
    def num_contexts(self) -> np.ndarray:
        """For each replicate, the number of leaves."""
        splits = np.bitwise_count(self.masks).sum(axis=1, dtype=np.int64)
        return 1 + (self.truth.num_symbols - 1) * splits

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        """The exact (Clopper-Pearson) interval for the probability of recovery."""
        from scipy.special import betaincinv

        tail = (1 - float(as_scalar("confidence", confidence, 0, 1))) / 2
        hits = int(self.recovered.sum())
        misses = self.replicates - hits
        low = betaincinv(hits, misses + 1, tail) if hits else 0
        high = betaincinv(hits + 1, misses, 1 - tail) if misses else 1
        return float(low), float(high)

    def tree(self, replicate: int) -> ContextTree:
        """The tree that one replicate found."""
        m = self.truth.num_symbols
        nodes = np.flatnonzero(np.unpackbits(self.masks[replicate]))
        starts = level_starts(m, self.max_depth)
        inner = []
        for depth in range(self.max_depth):
            here = nodes[(nodes >= starts[depth]) & (nodes < starts[depth + 1])]
            inner += node_words(m, depth, here - starts[depth])
        return ContextTree.from_inner(inner, self.truth.alphabet)

    def top_trees(self, count: int = 5) -> list[tuple[ContextTree, int]]:
        """The trees found most often, each with the number of replicates that found it."""
        _, first, times = np.unique(self.masks, axis=0, return_index=True, return_counts=True)
        best = np.argsort(-times, kind="stable")[:count]
        return [(self.tree(int(first[i])), int(times[i])) for i in best]

    def summary(self) -> dict[str, Any]:
        """The settings and the totals, as plain numbers."""
        low, high = self.interval()
        settings = {f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.repr}
        return settings | {
            "replicates": self.replicates,
            "num_recovered": int(self.recovered.sum()),
            "num_overestimated": int(self.overestimated.sum()),
            "num_underestimated": int(self.underestimated.sum()),
            "recovery": float(self.recovered.mean()),
            "recovery_low": low,
            "recovery_high": high,
            "mean_contexts": float(self.num_contexts.mean()),
        }

    @functools.cached_property
    def _true_mask(self) -> np.ndarray:
        m = self.truth.num_symbols
        starts = level_starts(m, self.max_depth)
        reachable = [word for word in self.truth.inner if len(word) < self.max_depth]
        mask = np.zeros(8 * self.masks.shape[1], bool)
        mask[[starts[len(word)] + word_code(m, word) for word in reachable]] = True
        return np.packbits(mask)
