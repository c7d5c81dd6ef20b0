"""An estimated tree, and the one entry point that every estimator shares."""

import abc
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool

from jaxvlmc.base import logs
from jaxvlmc.base.checks import AnyArray, as_scalar, as_size, check_kind, check_table, is_traced
from jaxvlmc.chains.array_chain import ArrayChain
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.counting.grown import GrownCounts
from jaxvlmc.counting.growth import Sample, growth_pays, width_for
from jaxvlmc.counting.levels import AbstractCounts, Frontier
from jaxvlmc.counting.sparse import SparseCounts
from jaxvlmc.data.alphabet import Alphabet, as_alphabet
from jaxvlmc.trees.arrays import ArrayTree, capacity_for, gather_flags
from jaxvlmc.trees.nodes import Word
from jaxvlmc.trees.tree import ContextTree


class Estimate(eqx.Module):
    """A tree as a mask over the nodes of its counts, so that estimates batch under `vmap`.

    Attributes:
        counts: What the estimator read.
        split: For each level but the deepest, which nodes are inner nodes of the tree.
        aligned: Whether the estimator used the aligned counts, not the ragged ones.
        stats: Further numbers that the estimator reports, by name.
        kept: For each level below the root, which nodes are in the tree. None means every child
            of an inner node; otherwise an inner node stands for the children that it lacks.
    """

    counts: AbstractCounts
    split: tuple[AnyArray, ...]
    aligned: bool = eqx.field(static=True)
    stats: dict[str, AnyArray] = eqx.field(default_factory=dict)
    kept: tuple[AnyArray, ...] | None = None

    @property
    def mask(self) -> Bool[AnyArray, "*batch nodes"]:
        """`split` as one array, from the root down."""
        nothing = self.counts.xp.zeros((*self.counts.batch_shape, 0), bool)
        return self.counts.xp.concatenate([nothing, *self.split], axis=-1)

    @property
    def num_contexts(self) -> AnyArray:
        """The number of contexts: the leaves, and the inner nodes that lack a child."""
        counts, xp = self.counts, self.counts.xp
        if not self.kept:
            return xp.asarray(1 + (counts.num_symbols - 1) * self.mask.sum(axis=-1))
        nodes = sum(kept.sum(axis=-1) for kept in self.kept)
        return xp.asarray(1 + nodes - sum(full.sum(axis=-1) for full in self._full()))

    @property
    def tree(self) -> ContextTree | ArrayTree:
        """The `ContextTree` on the alphabet 0, 1, ...; or under a trace, an `ArrayTree`."""
        if is_traced(self):
            return self._array_tree(None, None)[0]
        return self.labelled_tree(self.counts.num_symbols)

    def in_level_order(
        self, capacity: int | None = None, level: int | None = None
    ) -> tuple[AnyArray, AnyArray]:
        """The flags of the `ArrayTree`, truncated at `level`, and each node's number in the counts.

        By default, there is room for every split that the counts allow.
        """
        self._require_single()
        counts, xp, mask = self.counts, self.counts.xp, self.mask
        nodes = sum(counts.totals(depth).size for depth in range(1, counts.max_depth + 1))
        room = nodes // counts.num_symbols
        if level is not None:
            mask &= xp.arange(len(mask)) < sum(map(len, self.split[:level]))
        children = counts.children_of_splits(mask, min(capacity or room, room))
        split = gather_flags(mask, children) | ~xp.asarray(counts.complete)
        return split, xp.pad(children.ravel(), (1, 0))

    def labelled_tree(self, alphabet: Any) -> ContextTree:
        """The tree on another alphabet of the same size."""
        self._require_single()
        check_complete(self.counts.complete)
        size, height = int(self.num_contexts), sum(bool(level.any()) for level in self.split)
        check_table(
            size * (self.counts.num_symbols + height),
            f"The estimated tree, of {size:,} contexts,",
            "Lower max_depth (--max-depth), or raise the cut-off, penalty or min_count.",
        )
        if self.kept is None:
            return ContextTree.from_inner(self.inner, alphabet)
        words = {(), *self._words(self.kept, 1)} - set(self._words(self._full(), 0))
        return ContextTree.from_words(sorted(words, key=lambda word: word[::-1]), alphabet)

    @property
    def inner(self) -> list[Word]:
        """The nodes that are split, from the root down."""
        self._require_single()
        return self._words(self.split, 0)

    def look_up(self, words: Sequence[Word]) -> np.ndarray:
        """A row for each word, from the counts that selected the tree."""
        counts = self.counts if self.counts.xp is np else jax.device_get(self.counts)
        return counts.view(self.aligned).look_up(words)

    def context_counts(self) -> np.ndarray:
        """The counts that selected the tree, a row for each of its contexts."""
        return self.look_up(self.labelled_tree(self.counts.num_symbols).words)

    def model(
        self, alphabet: Any = None, pseudocount: Any = 0.5, *, max_contexts: int | None = None
    ) -> VLMC | ArrayChain:
        """The chain on the tree. Adding `pseudocount` to each count keeps all symbols possible.

        It is a `VLMC`; or under a trace, an `ArrayChain`. That has room for any tree that the
        counts allow, unless `max_contexts` lowers its capacity to save work.
        """
        if not is_traced(self, pseudocount):
            tree = self.labelled_tree(self.counts.num_symbols if alphabet is None else alphabet)
            return smoothed_chain(tree, self.look_up(tree.words), pseudocount)
        tree, nodes = self._array_tree(alphabet, max_contexts)
        nodes = jnp.asarray(nodes)
        if self.kept:
            kept = jnp.concatenate([jnp.ones(1, bool), *self.kept])
            nodes = jnp.where(kept[nodes], nodes, nodes[tree.parent])
        rows = jnp.asarray(self.counts.view(self.aligned).all_rows())
        rows = rows.at[nodes[tree.leaves]].get(mode="fill", fill_value=0)
        weights = rows + as_scalar("pseudocount", pseudocount, 0, 2.0**53)
        weights = jnp.where(weights.any(axis=1, keepdims=True), weights, 1)
        return ArrayChain(tree, logs.log_laws(weights / weights.sum(axis=1, keepdims=True)))

    def __getitem__(self, index: Any) -> "Estimate":
        """Part of a batch."""
        return jax.tree.map(lambda leaf: leaf[index], self)

    def _array_tree(self, alphabet: Any, max_contexts: int | None) -> tuple[ArrayTree, AnyArray]:
        m, depth = self.counts.num_symbols, self.counts.max_depth
        alphabet = as_alphabet(m if alphabet is None else alphabet)
        as_size("The number of labels", len(alphabet), m, m)
        capacity = None if max_contexts is None else capacity_for(max_contexts, m, depth)
        split, nodes = self.in_level_order(capacity)
        return ArrayTree(split, alphabet, depth), nodes

    def _require_single(self) -> None:
        if self.counts.batch_shape:
            raise ValueError("This is a batch of estimates. Take one first, as in `estimates[0]`.")

    def _full(self) -> list[AnyArray]:
        """For each level but the deepest, which nodes keep all their children."""
        return [
            self.counts.sum_children(depth, kept.astype(np.int32)) == self.counts.num_symbols
            for depth, kept in enumerate(self.kept or (), 1)
        ]

    def _words(self, masks: Sequence[AnyArray], first_depth: int) -> list[Word]:
        levels = enumerate(masks, first_depth)
        return [word for k, mask in levels for word in self.counts.words(k, np.flatnonzero(mask))]


def check_complete(complete: Any) -> None:
    if not complete:
        raise ValueError(
            "The counts had no room for some nodes that the estimator might split. Its "
            "`may_split` must not refuse a node for having a larger count or loss."
        )


def smoothed_chain(tree: ContextTree, rows: np.ndarray, pseudocount: float) -> VLMC:
    """Add `pseudocount` to each count and normalise. A row of zeros becomes uniform."""
    weights = rows + as_scalar("pseudocount", pseudocount, 0, 2.0**53)
    weights[weights.sum(axis=1) == 0] = 1
    return VLMC(tree, weights / weights.sum(axis=1, keepdims=True))


class AbstractEstimator(eqx.Module):
    """A rule that chooses a tree from counts.

    To make one, define `select`, or subclass `AbstractPruning`. It then works in `estimate`, `fit`
    and `study`. Compute with `counts.xp`, which is NumPy in `fit` and `jax.numpy` in a study, and
    keep parameters in fields, so that new values compile nothing.
    """

    name: ClassVar[str]
    """What results call it. By default, the name of its class."""
    aligned: ClassVar[bool] = True
    """Whether it reads aligned counts, not ragged ones."""
    storage: ClassVar[Literal["any", "dense", "sample"]] = "any"
    """Whether it needs full tables of counts, or the sample itself."""
    models_noise: ClassVar[bool] = False
    """Whether its tree is that of a hidden chain, so that a fit reports a noise too."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "name" not in {*vars(cls), *cls.__annotations__}:
            cls.name = cls.__name__

    def default_depth(self, num_symbols: int, usual: int) -> int:
        """The depth of a `fit` that is given none. `usual` suits the size of the data."""
        return usual

    def check_size(self, num_symbols: int, max_depth: int) -> None:
        """Refuse sizes beyond this rule's limits, before anything is counted."""

    def on(self, alphabet: Alphabet) -> "AbstractEstimator":
        """This rule for counts whose symbols 0, 1, ... stand for the labels of `alphabet`."""
        return self

    def may_split(self, nodes: Frontier) -> AnyArray:
        """Which nodes could be inner nodes. Deep counts grow only below these.

        Compute with `nodes.xp`. A node that passes must also pass with a larger count or loss.
        """
        return nodes.totals > 0

    def width(self, num_symbols: int, length: int) -> int:
        """The most nodes of one level that `may_split` in so many symbols."""
        return width_for(jax.tree.map(np.asarray, self).may_split, num_symbols, length)

    @abc.abstractmethod
    def select(self, counts: AbstractCounts) -> Estimate:
        """The estimate, computed in the array namespace of `counts`."""


def check_estimator(estimator: Any) -> None:
    check_kind("The estimator", estimator, AbstractEstimator, "an instance, such as jv.BIC()")


def estimate(counts: AbstractCounts | SparseCounts, estimator: AbstractEstimator) -> Estimate:
    """Choose a tree from the counts of one sample. For a batch of counts, use `jax.vmap`."""
    check_kind("counts", counts, AbstractCounts | SparseCounts, "the result of jv.count")
    check_estimator(estimator)
    if counts.x.ndim > 1 if isinstance(counts, SparseCounts) else counts.batch_shape:
        raise ValueError("These counts are a batch. Map `estimate` over them with jax.vmap.")
    if isinstance(counts, SparseCounts) and estimator.storage == "dense":
        counts = counts.dense()
    elif isinstance(counts, SparseCounts) and is_traced(counts, estimator):
        size, m, depth = len(counts.x), counts.num_symbols, counts.max_depth
        bounded = counts.weights is None and not is_traced(estimator)
        width = estimator.width(m, size) if bounded else size
        if growth_pays(m, depth, width):
            return grow_and_select(
                estimator, Sample(counts.x, counts.weights, None, m, depth), width
            )
        counts = counts.dense()
    elif isinstance(counts, SparseCounts):
        counts = counts.grow(estimator.aligned, jax.tree.map(np.asarray, estimator).may_split)
    if counts.xp is np and not is_traced(estimator):
        return jax.tree.map(np.asarray, estimator).select(counts)
    return _select(estimator, counts)


@eqx.filter_jit
def _select(estimator: AbstractEstimator, counts: AbstractCounts) -> Estimate:
    return estimator.select(counts)


@eqx.filter_jit
def grow_and_select(estimator: AbstractEstimator, sample: Sample, width: int) -> Estimate:
    """`estimate` under a trace, with room for `width` splits in each level."""
    return estimator.select(GrownCounts.grow(sample, estimator.aligned, estimator.may_split, width))
