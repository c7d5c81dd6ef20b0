"""The replicates of one estimator on one source at one length."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from jaxvlmc.base.checks import as_scalar
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.trees import packed
from jaxvlmc.trees.tree import ContextTree


@dataclasses.dataclass(frozen=True, eq=False)
class Cell:
    """Trees are compared with the truth, and reported, after truncation at `level` if it is set.

    Attributes:
        source: The position of the source among those studied.
        estimator: The position of the estimator.
        truth: The true tree, or None if each replicate has its own.
        trees: For each replicate, the flags of its `ArrayTree`, eight to a byte.
        true_trees: The same for its truth.
        stats: For each replicate, the further numbers that the estimator reports.
        measured: For each metric, its values; or None for the distance between trees.
    """

    method: str
    length: int
    eps: float | None
    delta: float | None
    max_depth: int
    level: int | None
    source: int
    estimator: int
    alphabet: Alphabet = dataclasses.field(repr=False)
    truth: ContextTree | None = dataclasses.field(repr=False)
    trees: np.ndarray = dataclasses.field(repr=False)
    true_trees: np.ndarray = dataclasses.field(repr=False)
    stats: dict[str, np.ndarray] = dataclasses.field(repr=False)
    measured: dict[str, np.ndarray | None] = dataclasses.field(repr=False)

    @property
    def replicates(self) -> int:
        return len(self.trees)

    @functools.cached_property
    def recovered(self) -> np.ndarray:
        """For each replicate, whether it found the true tree."""
        return packed.are_equal(self.trees, self.true_trees)

    @property
    def overestimated(self) -> np.ndarray:
        """For each replicate, whether it split a node that the truth does not."""
        return packed.count_splits(self.trees) > self._shared

    @property
    def underestimated(self) -> np.ndarray:
        """For each replicate, whether it missed a split of the truth. It may overestimate too."""
        return packed.count_splits(self.true_trees) > self._shared

    @property
    def num_contexts(self) -> np.ndarray:
        """For each replicate, the number of leaves."""
        return 1 + (len(self.alphabet) - 1) * packed.count_splits(self.trees)

    @property
    def metrics(self) -> dict[str, np.ndarray]:
        """For each replicate, the graded errors that the study was asked for."""
        return {k: self._distance() if v is None else v for k, v in self.measured.items()}

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        """The exact (Clopper-Pearson) interval for the probability of recovery."""
        from scipy.special import betaincinv

        tail, hits = _tail(confidence), int(self.recovered.sum())
        misses = self.replicates - hits
        low = betaincinv(hits, misses + 1, tail) if hits else 0
        high = betaincinv(hits + 1, misses, 1 - tail) if misses else 1
        return float(low), float(high)

    def mean(self, metric: str, confidence: float = 0.95) -> tuple[float, float, float]:
        """A metric's mean over the replicates in which it is not NaN, and Student's interval."""
        from scipy.special import stdtrit

        values = self.metrics[metric].astype(float)
        values = values[~np.isnan(values)]
        if len(values) < 2 or np.isinf(values).any():
            mean = sum(values.tolist()) / len(values) if len(values) else math.nan
            return mean, math.nan, math.nan
        mean, error = values.mean(), values.std(ddof=1) / math.sqrt(len(values))
        half = stdtrit(len(values) - 1, 1 - _tail(confidence)) * error
        low = max(mean - half, 0) if values.min() >= 0 else mean - half
        return float(mean), float(low), float(mean + half)

    def tree(self, replicate: int) -> ContextTree:
        """The tree that one replicate found."""
        return packed.unpack(self.trees[replicate], self.alphabet)

    def true_tree(self, replicate: int) -> ContextTree:
        """The tree that it should have found."""
        return packed.unpack(self.true_trees[replicate], self.alphabet)

    def top_trees(self, count: int = 5) -> list[tuple[ContextTree, int]]:
        """The trees found most often, each with the number of replicates that found it."""
        _, first, times = np.unique(self.trees, axis=0, return_index=True, return_counts=True)
        best = np.argsort(-times, kind="stable")[:count]
        return [(self.tree(int(first[i])), int(times[i])) for i in best]

    def summary(self) -> dict[str, Any]:
        """The settings and the totals, as plain numbers."""
        low, high = self.interval()
        settings = {f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.repr}
        totals = {
            "replicates": self.replicates,
            "num_recovered": int(self.recovered.sum()),
            "num_overestimated": int(self.overestimated.sum()),
            "num_underestimated": int(self.underestimated.sum()),
            "recovery": float(self.recovered.mean()),
            "recovery_low": low,
            "recovery_high": high,
            "mean_contexts": float(self.num_contexts.mean()),
        }
        for name in self.measured:
            totals |= dict(zip(metric_columns(name), self.mean(name), strict=True))
        return settings | totals

    def _distance(self) -> np.ndarray:
        both = packed.count_splits(self.trees) + packed.count_splits(self.true_trees)
        return both - 2 * self._shared

    @functools.cached_property
    def _shared(self) -> np.ndarray:
        return packed.shared_splits(self.trees, self.true_trees, len(self.alphabet))


def metric_columns(name: str) -> tuple[str, str, str]:
    """The columns of a metric's mean and of its interval."""
    return f"mean_{name}", f"{name}_low", f"{name}_high"


def _tail(confidence: float) -> float:
    return (1 - float(as_scalar("confidence", confidence, 0, 1))) / 2
