"""An estimated tree, and the one entry point that every estimator shares."""

import abc
from typing import Any, ClassVar

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Bool

from jaxvlmc.base.checks import AnyArray, as_scalar
from jaxvlmc.chains.tree import ContextTree
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.counting.levels import AbstractCounts


class Estimate(eqx.Module):
    """A tree as a mask over the nodes of its counts, so that estimates batch under `vmap`.

    Attributes:
        counts: What the estimator read.
        split: For each level but the deepest, which nodes are inner nodes of the tree.
        aligned: Whether the estimator used the aligned counts, not the ragged ones.
        stats: Further numbers that the estimator reports, by name.
    """

    counts: AbstractCounts
    split: tuple[AnyArray, ...]
    aligned: bool = eqx.field(static=True)
    stats: dict[str, AnyArray] = eqx.field(default_factory=dict)

    @property
    def mask(self) -> Bool[AnyArray, "*batch nodes"]:
        """`split` as one array, from the root down."""
        nothing = self.counts.xp.zeros((*self.counts.ragged[0].shape[:-2], 0), bool)
        return self.counts.xp.concatenate([nothing, *self.split], axis=-1)

    @property
    def num_contexts(self) -> AnyArray:
        """The number of leaves."""
        return self.counts.xp.asarray(1 + (self.counts.num_symbols - 1) * self.mask.sum(axis=-1))

    @property
    def tree(self) -> ContextTree:
        """The tree, on the alphabet 0, 1, ... . Not available under a trace."""
        if self.counts.ragged[0].ndim > 2:
            raise ValueError("This is a batch of estimates. Take one first, as in `estimates[0]`.")
        levels = enumerate(self.split)
        inner = [w for k, split in levels for w in self.counts.words(k, np.flatnonzero(split))]
        return ContextTree.from_inner(inner, self.counts.num_symbols)

    def context_counts(self) -> np.ndarray:
        """The counts that selected the tree, a row for each of its contexts."""
        counts = jax.tree.map(np.asarray, self.counts)
        levels = counts.aligned if self.aligned else counts.ragged
        return np.array([levels[len(word)][counts.find(word)] for word in self.tree.words])

    def model(self, alphabet: Any = None, pseudocount: float = 0.5) -> VLMC:
        """The chain on the tree. Adding `pseudocount` to each count keeps all symbols possible."""
        tree = self.tree if alphabet is None else ContextTree.from_words(self.tree.words, alphabet)
        weights = self.context_counts() + as_scalar("pseudocount", pseudocount)
        weights[weights.sum(axis=1) == 0] = 1
        return VLMC(tree, weights / weights.sum(axis=1, keepdims=True))

    def __getitem__(self, index: Any) -> "Estimate":
        """Part of a batch."""
        return jax.tree.map(lambda leaf: leaf[index], self)


class AbstractEstimator(eqx.Module):
    """A rule that chooses a tree from counts."""

    name: ClassVar[str]
    """What `--method` calls it."""

    @abc.abstractmethod
    def select(self, counts: AbstractCounts) -> Estimate:
        """The estimate, computed in the array namespace of `counts`."""


def estimate(counts: AbstractCounts, estimator: AbstractEstimator) -> Estimate:
    """Choose a tree from the counts of one sample. For a batch of counts, use `jax.vmap`."""
    if counts.ragged[0].ndim > 2:
        raise ValueError("These counts are a batch. Map `estimate` over them with jax.vmap.")
    if counts.xp is np:
        return jax.tree.map(np.asarray, estimator).select(counts)
    return _select(estimator, counts)


@eqx.filter_jit
def _select(estimator: AbstractEstimator, counts: AbstractCounts) -> Estimate:
    return estimator.select(counts)
