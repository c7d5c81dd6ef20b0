"""Fit a chain to raw data in one call."""

import dataclasses
from typing import Any

import jax
import numpy as np

from jaxvlmc.chains.tree import ContextTree
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.counting.dense import count
from jaxvlmc.estimators.bic import BIC
from jaxvlmc.estimators.estimate import AbstractEstimator, estimate
from jaxvlmc.estimators.likelihood import max_log_likelihood
from jaxvlmc.estimators.threshold import Threshold
from jaxvlmc.io.dataset import Dataset
from jaxvlmc.io.model_file import model_document

_DEEPEST_DEFAULT = 10


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted chain.

    Attributes:
        model: The chain. Its probabilities add 1/2 to each count.
        counts: The counts that selected the tree, a row for each context.
        stats: `max_depth`, `positions_used`, `log_likelihood` and `depth_limit_reached`.
    """

    model: VLMC
    counts: np.ndarray
    stats: dict[str, Any]

    @property
    def tree(self) -> ContextTree:
        return self.model.tree

    def document(self) -> dict[str, Any]:
        """The model file, with each context's counts and the fit's `stats`."""
        document = model_document(self.model)
        for entry, counts in zip(document["contexts"], self.counts.tolist(), strict=True):
            entry["counts"] = counts
        return document | {"stats": self.stats}

    def __repr__(self) -> str:
        stats, model = self.stats, self.model
        rows = zip(self.tree.words, self.counts.sum(axis=1), model.probs, strict=True)
        cells = {word: [f"{n:,}", *(f"{p:.4f}" for p in probs)] for word, n, probs in rows}
        lines = [
            f"contexts: {len(self.tree):,}; height: {self.tree.height}; "
            f"depth searched: {stats['max_depth']}; positions used: {stats['positions_used']:,}; "
            f"log-likelihood: {stats['log_likelihood']:,.2f}",
            self.tree.draw(["count", *(f"P({label})" for label in model.alphabet)], cells),
        ]
        if stats["depth_limit_reached"]:
            lines.append("The tree reaches the depth limit. A larger one may find more.")
        return "\n".join(lines)


def fit(
    data: Any,
    estimator: AbstractEstimator | None = None,
    *,
    max_depth: int | None = None,
    alphabet: Any = None,
) -> Fit:
    """Estimate a context tree and its probabilities.

    Args:
        data: A string, list, array or Series of labels, or a collection of such records.
            None and NaN are gaps.
        estimator: By default, `BIC()`.
        max_depth: The longest context allowed. By default, the largest depth up to
            min(10, log_m n) that keeps at least half the positions. `Threshold` requires it.
        alphabet: The labels, in order. By default, those seen, sorted.
    """
    dataset, estimator = Dataset.of(data, alphabet), estimator or BIC()
    x, m = dataset.joined(), len(dataset.alphabet)
    if max_depth is None:
        if isinstance(estimator, Threshold):
            raise ValueError(
                "The threshold estimator's tree depends on its depth. Give max_depth (--max-depth)."
            )
        max_depth = default_depth(x, m)
    counts = jax.tree.map(lambda level: np.asarray(level, np.int64), count(x, m, max_depth))
    found = estimate(counts, estimator)
    positions = int(counts.ragged[-1 if found.aligned else 0].sum())
    if not positions:
        raise ValueError(
            f"No stretch of the data is longer than the depth {max_depth}, so nothing can be "
            "counted. Lower max_depth (--max-depth)."
        )
    model, rows = found.model(dataset.alphabet), found.context_counts()
    stats = {
        "max_depth": counts.max_depth,
        "positions_used": positions,
        "log_likelihood": max_log_likelihood(rows),
        "depth_limit_reached": model.tree.height == counts.max_depth,
    }
    return Fit(model, rows, stats)


def default_depth(x: np.ndarray, num_symbols: int) -> int:
    """The largest depth up to min(10, log_m n) that keeps at least half the positions."""
    runs = np.diff(np.flatnonzero(np.r_[True, x < 0, True])) - 1
    total = int(runs.sum())
    return max(
        depth
        for depth in range(_DEEPEST_DEFAULT + 1)
        if num_symbols**depth <= total and 2 * np.maximum(runs - depth, 0).sum() >= total
    )
