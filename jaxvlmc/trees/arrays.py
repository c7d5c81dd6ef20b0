"""A context tree as array data, so that different trees stack under `vmap`."""

from collections.abc import Iterable
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Bool, Int

from jaxvlmc.base.checks import AnyArray, as_size, check_table, is_traced
from jaxvlmc.base.flags import first_true, running_count
from jaxvlmc.base.module import Module
from jaxvlmc.base.scan import repeat
from jaxvlmc.base.status import Status
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.data.symbols import BREAK
from jaxvlmc.trees.nodes import Word
from jaxvlmc.trees.tree import ContextTree


class ArrayTree(Module):
    """A complete tree at a fixed capacity: one flag for each node, which says if it is split.

    Nodes are numbered level by level from the root, 0. With m symbols, the children of the k-th
    split node are 1 + k m, ..., m + k m, by their oldest symbol. So equal trees have equal flags,
    and a tree that does not fit shows it, by more splits than there is room for.

    Args:
        split: The flags, false beyond the tree's own nodes.
        alphabet: The labels of the symbols.
        max_depth: No context is longer.
    """

    codes: Int[AnyArray, "*batch nodes"]
    """For a leaf, its number among the contexts. For a split node, minus its first child."""
    alphabet: Alphabet = eqx.field(static=True)
    max_depth: int = eqx.field(static=True)

    def __init__(self, split: Bool[AnyArray, " nodes"], alphabet: Alphabet, max_depth: int) -> None:
        xp, m = jnp if is_traced(split) else np, len(alphabet)
        capacity, splits = (len(split) - 1) // m, running_count(split)
        first_child = 1 + m * (xp.minimum(splits, capacity) - 1)
        leaf = xp.minimum(xp.arange(len(split), dtype=np.int32) - splits, (m - 1) * capacity)
        self.codes = xp.where(split, -first_child, leaf)
        self.alphabet, self.max_depth = alphabet, max_depth

    @classmethod
    def of(
        cls, tree: ContextTree, capacity: int | None = None, max_depth: int | None = None
    ) -> "ArrayTree":
        """The tree with room for `capacity` splits, by default its own."""
        m, inner = tree.num_symbols, tree.inner
        capacity = len(inner) if capacity is None else capacity
        check_table(capacity * m * m, "This tree, once completed,", "Use a smaller one.")
        flags = [word in inner for word in _in_level_order(inner, m)][: 1 + m * capacity]
        split = np.pad(flags, (0, 1 + m * capacity - len(flags)))
        return cls(split, tree.alphabet, tree.height if max_depth is None else max_depth)

    @property
    def split(self) -> Bool[AnyArray, "*batch nodes"]:
        return (self.codes if is_traced(self) else np.asarray(self.codes)) < 0

    @property
    def num_symbols(self) -> int:
        return len(self.alphabet)

    @property
    def capacity(self) -> int:
        """The most nodes that can be split."""
        return (self.codes.shape[-1] - 1) // self.num_symbols

    @property
    def max_contexts(self) -> int:
        return 1 + (self.num_symbols - 1) * self.capacity

    @property
    def num_contexts(self) -> Int[AnyArray, "*batch"]:
        """The number of leaves; or some number above `max_contexts`, if the tree does not fit."""
        return self.xp.asarray(1 + (self.num_symbols - 1) * self.split.sum(axis=-1))

    @property
    def status(self) -> Int[AnyArray, "*batch"]:
        """`Status.TOO_LARGE` if the tree does not fit, and otherwise `Status.OK`."""
        return self.xp.where(self.fits, int(Status.OK), int(Status.TOO_LARGE))

    @property
    def fits(self) -> Bool[AnyArray, "*batch"]:
        return self.xp.asarray(self.split.sum(axis=-1) <= self.capacity)

    @property
    def xp(self) -> Any:
        return jnp if is_traced(self) else np

    # On the host

    def words(self) -> list[Word]:
        """The nodes, in their order."""
        if is_traced(self) or self.codes.ndim != 1:
            raise ValueError("This needs one concrete tree. Take it from its batch, outside jit.")
        if not self.fits:
            raise ValueError(
                f"This tree has more than the {self.max_contexts:,} contexts that it has room "
                "for. Raise max_contexts."
            )
        words: list[Word] = [()]
        for node in np.flatnonzero(self.split):
            words += [(older, *words[node]) for older in range(self.num_symbols)]
        return words

    def inner_words(self) -> list[Word]:
        words = self.words()
        return [words[node] for node in np.flatnonzero(self.split)]

    def to_context_tree(self) -> ContextTree:
        """The same tree on the host. It lists its contexts in the order of their nodes."""
        nodes = zip(self.words(), self.split, strict=False)
        return ContextTree.from_words([word for word, split in nodes if not split], self.alphabet)

    def concrete_or_self(self) -> "ContextTree | ArrayTree":
        """A `ContextTree`, unless this is traced or a batch."""
        return self if is_traced(self) or self.codes.ndim != 1 else self.to_context_tree()

    # Nodes. Entries beyond the tree's own nodes, splits or contexts are valid but mean nothing.

    @property
    def inner(self) -> Int[AnyArray, " capacity"]:
        """The nodes that are split."""
        return first_true(self.split, self.capacity)

    @property
    def leaves(self) -> Int[AnyArray, " contexts"]:
        """The node of each context."""
        return first_true(~self.split, self.max_contexts)

    @property
    def parent(self) -> Int[AnyArray, " nodes"]:
        """The root is its own."""
        return self.xp.pad(self.xp.repeat(self.inner, self.num_symbols), (1, 0))

    @property
    def symbol(self) -> Int[AnyArray, " nodes"]:
        """Each node's oldest symbol; `BREAK` for the root."""
        symbols = self.xp.tile(self.xp.arange(self.num_symbols, dtype=np.int32), self.capacity)
        return self.xp.pad(symbols, (1, 0), constant_values=BREAK)

    def spell(self, nodes: Int[AnyArray, " words"], width: int) -> Int[AnyArray, "words width"]:
        """The word of each node, oldest symbol first, and then `BREAK` up to this width."""
        xp = jnp if is_traced(self, nodes) else np
        parent, symbol, nodes = map(xp.asarray, (self.parent, self.symbol, nodes))
        if xp is jnp:
            return lax.scan(lambda at, _: (parent[at], symbol[at]), nodes, length=width)[1].T
        words = np.empty((len(nodes), width), np.int32)
        for place in range(width):
            words[:, place], nodes = symbol[nodes], parent[nodes]
        return words

    def locate(self, x: Int[AnyArray, " time"], fill: int = BREAK) -> Int[AnyArray, " time+1"]:
        """The deepest node that ends the past before each position, and after the last.

        A missing symbol ends a past. So does a break, unless a run of `fill` stands before it.
        """
        xp, depth, length = jnp if is_traced(self, x) else np, self.max_depth, len(x) + 1
        codes, padded = xp.asarray(self.codes), xp.pad(x, (depth, 0), constant_values=BREAK)

        def deeper(level: Any, carry: Any) -> Any:
            node, first_child, started = carry
            start = depth - 1 - level
            older = (
                lax.dynamic_slice_in_dim(padded, start, length)
                if xp is jnp
                else padded[start : start + length]
            )
            started &= older != BREAK
            older = xp.where(started, older, fill)
            goes_on = (first_child > 0) & (older >= 0)
            node = xp.where(goes_on, first_child + older, node)
            return node, xp.where(goes_on, -codes.take(node, mode="clip"), 0), started

        root = (xp.zeros(length, np.int32), xp.full(length, -codes[0]), xp.ones(length, bool))
        return repeat(deeper, root, depth, xp, lambda carry: (carry[1] > 0).any())[0]

    def suffixes_in(self, other: "ArrayTree") -> Int[AnyArray, " nodes"]:
        """For each of our nodes, its longest suffix among the nodes of `other`."""
        xp = jnp if is_traced(self, other) else np
        parent, symbol, codes = map(xp.asarray, (self.parent, self.symbol, other.codes))

        def deeper(_: Any, found: Any) -> Any:
            above = found[parent]
            return xp.where((codes[above] < 0) & (symbol >= 0), symbol - codes[above], above)

        return repeat(deeper, xp.zeros(len(symbol), np.int32), self.max_depth, xp)

    @property
    def depths(self) -> Int[AnyArray, " nodes"]:
        xp = self.xp
        parent, nodes = self.parent, xp.arange(len(self.split), dtype=np.int32)
        return repeat(lambda _, found: found[parent] + (nodes > 0), 0 * nodes, self.max_depth, xp)

    # Other trees

    def truncate(self, level: int) -> "ArrayTree":
        """Keep the last `level` symbols of every context. One that does not fit stays so."""
        level = min(as_size("level", level), self.max_depth)
        return ArrayTree(self.split & ((self.depths < level) | ~self.fits), self.alphabet, level)

    def pruned(self, kept: Bool[AnyArray, " nodes"]) -> "ArrayTree":
        """The tree of the splits that are `kept`, which include their ancestors."""
        xp, kept = jnp if is_traced(self, kept) else np, self.split & kept
        first_child = -xp.asarray(self.codes)[first_true(kept, self.capacity)]
        split = gather_flags(kept, first_child[:, None] + np.arange(self.num_symbols))
        return ArrayTree(xp.where(self.fits, split, self.split), self.alphabet, self.max_depth)


def gather_flags(
    split: Bool[AnyArray, " candidates"], children: Int[AnyArray, "capacity symbols"]
) -> Bool[AnyArray, " nodes"]:
    """A tree's flags, from those of candidates: the root, 0, and the `children` of each split."""
    xp = jnp if is_traced(split, children) else np
    padded = xp.pad(split, (0, 1))  # children beyond the candidates are leaves
    used = xp.arange(len(children))[:, None] < split.sum()
    return xp.append(padded[0], padded.take(children, mode="clip") & used)


def capacity_for(max_contexts: Any, num_symbols: int, max_depth: int) -> int:
    """The number of splits that gives at most `max_contexts`, and at most the full tree."""
    splits = (as_size("max_contexts", max_contexts, num_symbols) - 1) // max(num_symbols - 1, 1)
    return min(splits, most_splits(num_symbols, max_depth))


def most_splits(num_symbols: int, max_depth: int) -> int:
    return sum(num_symbols**depth for depth in range(max_depth))


def _in_level_order(inner: Iterable[Word], num_symbols: int) -> list[Word]:
    ordered = sorted(inner, key=lambda word: (len(word), word[::-1]))
    return [(), *((older, *word) for word in ordered for older in range(num_symbols))]
