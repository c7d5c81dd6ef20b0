"""How dense tables number their nodes. Outside this folder, a node's number is only a name."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Int

from jaxvlmc.base.checks import AnyArray, is_traced
from jaxvlmc.base.flags import first_true
from jaxvlmc.trees.nodes import Word


def word_code(num_symbols: int, word: Sequence[Any]) -> Any:
    """The row of a word within its level: the number that it spells in base `num_symbols`."""
    return functools.reduce(lambda code, symbol: code * num_symbols + symbol, word, 0)


def node_words(num_symbols: int, depth: int, codes: np.ndarray) -> list[Word]:
    """The inverse of `word_code`, for words of one length."""
    digits = codes[:, None] // num_symbols ** np.arange(depth - 1, -1, -1) % num_symbols
    return list(map(tuple, digits.tolist()))


def level_starts(num_symbols: int, levels: int) -> list[int]:
    """Where each level begins when nodes are numbered from the root down, and where they end."""
    return [sum(num_symbols**k for k in range(depth)) for depth in range(levels + 1)]


@dataclasses.dataclass(frozen=True)
class DenseNodes:
    """The nodes above `depth` of the full tree, level after level.

    A *mask* has a flag for each, and a *past* is a word of length `depth`.
    """

    num_symbols: int
    depth: int

    @functools.cached_property
    def starts(self) -> np.ndarray:
        return np.array(level_starts(self.num_symbols, self.depth + 1), np.int32)

    @property
    def size(self) -> int:
        return int(self.starts[-2])

    @functools.cached_property
    def level(self) -> Int[np.ndarray, " nodes"]:
        return np.repeat(np.arange(self.depth), np.diff(self.starts[:-1]))

    @functools.cached_property
    def parent(self) -> Int[np.ndarray, " nodes"]:
        """The root is its own."""
        above = np.maximum(self.level - 1, 0)
        return self.starts[above] + self._code % self.num_symbols**above

    def by_level(self, mask: AnyArray) -> tuple[AnyArray, ...]:
        """A mask cut into its levels."""
        return tuple(
            mask[..., a:b] for a, b in zip(self.starts[:-2], self.starts[1:], strict=False)
        )

    def subtree(self, node: Int[AnyArray, ""]) -> Bool[AnyArray, " nodes"]:
        """The mask of a node and all below it."""
        level, code = jnp.asarray(self.level)[node], jnp.asarray(self._code)[node]
        return (self.level >= level) & (self._code % self.num_symbols**level == code)

    def with_split_child(self, mask: Bool[AnyArray, " nodes"]) -> Bool[AnyArray, " nodes"]:
        levels = self.by_level(mask)
        below = [level.reshape(self.num_symbols, -1).any(axis=0) for level in levels[1:]]
        return jnp.concatenate([*below, jnp.zeros_like(levels[-1])])

    def context_of_pasts(self, mask: Bool[AnyArray, " nodes"]) -> Int[AnyArray, " pasts"]:
        """For each past, its leaf in the tree that splits `mask`. Leaves are numbered from 0."""
        m, pasts = self.num_symbols, jnp.arange(self.num_symbols**self.depth)
        levels = self.by_level(mask)
        length = sum(jnp.tile(level, len(pasts) // len(level)).astype(int) for level in levels)
        context = pasts % jnp.asarray(m ** np.arange(self.depth + 1))[length]
        return (jnp.cumsum(context == pasts) - 1)[context]

    def past_ending_in(self, words: Sequence[Word]) -> Int[np.ndarray, " words"]:
        """For each word, one such past."""
        return np.array([word_code(self.num_symbols, word) for word in words])

    def pasts_ending_in(self, word: Word) -> Bool[np.ndarray, " pasts"]:
        m = self.num_symbols
        return np.arange(m**self.depth) % m ** len(word) == word_code(m, word)

    def children_of_splits(
        self, mask: Bool[AnyArray, " nodes"], capacity: int
    ) -> Int[AnyArray, "capacity symbols"]:
        """For the first splits in the order of an `ArrayTree`, the numbers of their children."""
        xp, m = jnp if is_traced(mask) else np, self.num_symbols
        order = xp.asarray(self._order)
        nodes = order[first_true(mask[order], capacity)] if self.depth else xp.zeros(0, np.int32)
        width = xp.asarray(np.diff(self.starts))[(nodes[:, None] >= self.starts[1:]).sum(axis=1)]
        return nodes[:, None] + width[:, None] * xp.arange(1, m + 1, dtype=np.int32)

    def packed_trees(self, masks: np.ndarray) -> np.ndarray:
        """From masks to the flags of their `ArrayTree`s, both eight to a byte on the last axis."""
        m, rows = self.num_symbols, masks.reshape(math.prod(masks.shape[:-1]), masks.shape[-1])
        new = np.r_[True, (rows[1:] != rows[:-1]).any(axis=1)]  # most replicates agree
        row, byte = np.nonzero(rows := rows[new])
        which, bit = np.nonzero(np.unpackbits(rows[row, byte][:, None], axis=1))
        # In the full tree's level order, the children of node k are 1 + k m, ..., m + k m.
        first = row[which] * self.size
        splits = np.sort(first + self._place.take(8 * byte[which] + bit, mode="clip"))
        parent, oldest = np.divmod(splits - first - 1, m)
        rank = splits.searchsorted(first + parent) - splits.searchsorted(first)
        nodes = np.where(parent < 0, 0, 1 + rank * m + oldest)
        trees = np.zeros((len(rows), nodes.max(initial=0) // 8 + 1), np.uint8)
        np.add.at(trees, (row[which], nodes // 8), (128 >> nodes % 8).astype(np.uint8))
        return trees[np.cumsum(new) - 1].reshape(*masks.shape[:-1], -1)

    @functools.cached_property
    def _place(self) -> np.ndarray:
        return np.argsort(self._order)

    @functools.cached_property
    def _code(self) -> np.ndarray:
        return np.arange(self.size) - self.starts[self.level]

    @functools.cached_property
    def _order(self) -> np.ndarray:
        """A child is one level's width on from its parent, and one more for each older symbol."""
        m, levels = self.num_symbols, [np.zeros(1, np.int32)]
        for depth in range(self.depth - 1):
            levels.append(
                (levels[-1][:, None] + m**depth * np.arange(1, m + 1, dtype="i4")).ravel()
            )
        return np.concatenate(levels)[: self.size]


@functools.lru_cache(maxsize=2)
def dense_nodes(num_symbols: int, max_depth: int, level: int | None) -> DenseNodes:
    """Those that a tree truncated at `level` may split, with their tables kept for the next use."""
    return DenseNodes(num_symbols, max_depth if level is None else min(level, max_depth))
