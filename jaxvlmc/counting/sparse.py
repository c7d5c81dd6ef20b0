"""Counts for deep trees and large alphabets, whose memory follows the data."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from jaxvlmc.base.checks import MAX_LENGTH, AnyArray, as_size, is_traced
from jaxvlmc.base.module import Module
from jaxvlmc.counting.dense import Counts, check_depth, count_words
from jaxvlmc.counting.levels import Frontier, as_weight, check_addable
from jaxvlmc.counting.positions import add_up, group, has_holes, reaches, times_reaching
from jaxvlmc.counting.trie import Level, Trie
from jaxvlmc.trees.nodes import Word

MAX_CELLS = 2**26
"""The most pairs of a context and a next symbol that sparse counts hold, at about 50 bytes each."""

MAX_SYMBOLS = 2**18


class SparseCounts(Module):
    """Counts that are kept as the sample itself, and tabulated when an estimator reads them.

    Only contexts that occur are tabulated, and none below a node that the estimator could never
    split. Counts add with `+`, and `*` weights them. Under a trace, the tables have a fixed
    shape, with room for as many nodes as the estimator could split.

    Attributes:
        x: The symbols, ending with a break.
        weights: The weight of each position, or None for 1.
    """

    x: Any
    weights: Any
    num_symbols: int = eqx.field(static=True)
    max_depth: int = eqx.field(static=True)

    def __check_init__(self) -> None:
        as_size("The number of symbols", self.num_symbols, 1, MAX_SYMBOLS)
        as_size("The length of the counted data", self.x.shape[-1], 1, MAX_LENGTH)

    def __add__(self, other: Any) -> "SparseCounts":
        check_addable(self, other)
        xp, weights = jnp if is_traced(self, other) else np, None
        if self.weights is not None or other.weights is not None:
            weights = xp.concatenate([self._all_weights(), other._all_weights()], axis=-1)
        return dataclasses.replace(self, x=xp.concatenate([self.x, other.x], -1), weights=weights)

    def __mul__(self, weight: Any) -> "SparseCounts":
        return dataclasses.replace(self, weights=self._all_weights() * as_weight(weight))

    __rmul__ = __mul__
    __array_ufunc__ = None  # so that a NumPy number on the left defers to `__rmul__`

    def __repr__(self) -> str:
        if is_traced(self) or self.x.ndim > 1:
            return super().__repr__()
        total = self._all_weights()[self.x >= 0].sum()
        return (
            f"SparseCounts(positions={total:,.12g}, num_symbols={self.num_symbols}, "
            f"max_depth={self.max_depth})"
        )

    def dense(self) -> Counts:
        """The same counts as full tables, if those fit in memory."""
        m, depth = self.num_symbols, check_depth(self.num_symbols, self.max_depth)
        count = functools.partial(count_words, num_symbols=m, max_depth=depth)
        for _ in self.x.shape[:-1]:
            count = jax.vmap(count)
        return count(self.x, self.weights)

    @property
    def ragged(self) -> tuple[AnyArray, ...]:
        return self.dense().ragged

    @property
    def aligned(self) -> tuple[AnyArray, ...]:
        return self.dense().aligned

    def look_up(self, words: Sequence[Word]) -> np.ndarray:
        """A row of ragged counts for each context."""
        deepest = as_size("A context's length", max(map(len, words), default=0), 0, self.max_depth)
        for symbol in {symbol for word in words for symbol in word}:
            as_size("A context's symbol", symbol, 0, self.num_symbols - 1)
        # The words join the sample with weight 0, so that those seen only once are grown too.
        asked = np.array([-1, *(symbol for word in words for symbol in (*word, 0, -1))], np.int32)
        both = self + SparseCounts(asked, None, self.num_symbols, self.max_depth) * 0
        shallow = dataclasses.replace(both, max_depth=deepest)
        return shallow.grow(False, lambda nodes: nodes.repeated).look_up(words)

    def grow(self, aligned: bool, may_split: Callable[[Frontier], Any]) -> Trie:
        """Tabulate from the root down, counting the children of the nodes that `may_split`."""
        x, m = np.asarray(self.x), self.num_symbols
        holes = aligned and has_holes(x)
        times = times_reaching(x, self.max_depth * aligned)
        parents, cells = np.zeros(1, np.int64), np.zeros(len(times), np.int32)
        keys, levels = x[times].astype(np.int64), []
        known = functools.cache(lambda: reaches(x, self.max_depth))
        for depth in range(self.max_depth + 1):
            above = levels[-1].cells[cells] if levels else None
            if levels and holes:
                above = add_up(cells, self._weights_at(times), len(levels[-1].cells))[cells]
            level, cells = self._tabulate(times, keys, parents, above)
            levels.append(level)
            _check_size(levels, 0)
            if depth == self.max_depth:
                break
            nodes = _frontier(level, cells, m, float(levels[0].totals[0]))
            chosen = may_split(nodes)
            if (lone := chosen & ~nodes.repeated).any():  # each has a chain of cells below it
                chains = known()[times[lone[level.cell_node][cells]]] - depth
                _check_size(levels, int(chains.sum(dtype=np.int64)))
            parents, older = np.flatnonzero(chosen), x[times - (depth + 1)]
            stays = chosen[level.cell_node][cells] & (older >= 0)
            if not stays.all():
                times, cells, older = times[stays], cells[stays], older[stays]
            base = (np.cumsum(chosen) - 1)[level.cell_node] * m * m + level.cell_symbol
            keys = base[cells] + older * np.int64(m)
        return Trie(tuple(levels), x, self.weights, m, aligned, holes)

    def _tabulate(
        self, times: np.ndarray, keys: np.ndarray, parents: np.ndarray, above: np.ndarray | None
    ) -> tuple[Level, np.ndarray]:
        """A level and each position's cell, from keys that spell (parent, older, next)."""
        m = self.num_symbols
        distinct, cells = group(keys, len(parents) * m * m)
        counts = add_up(cells, self._weights_at(times), len(distinct))
        cell_key, cell_symbol = np.divmod(distinct, m)
        new = np.diff(cell_key, prepend=-1) > 0
        first, cell_node = np.flatnonzero(new), np.cumsum(new, dtype=np.int32) - 1
        parent_cells = np.zeros_like(counts)
        if above is None:  # the root exists even with no data
            node_keys, first = parents, parents
        else:
            node_keys = parents[cell_key[first] // m] * m + cell_key[first] % m
            parent_cells[cells] = above
        totals, bounds = add_up(cell_node, counts, len(first)), np.r_[first, len(counts)]
        symbols = cell_symbol.astype(np.int32)
        return Level(node_keys, totals, bounds, cell_node, symbols, counts, parent_cells), cells

    def _weights_at(self, times: np.ndarray) -> np.ndarray | None:
        return None if self.weights is None else np.asarray(self.weights)[times]

    def _all_weights(self) -> Any:
        return np.ones(self.x.shape, np.int64) if self.weights is None else self.weights


def _frontier(level: Level, cells: np.ndarray, num_symbols: int, positions: float) -> Frontier:
    size, seen = len(level.keys), level.cells > 0
    odds = np.divide(level.totals[level.cell_node], level.cells, np.ones(len(seen)), where=seen)
    loss = add_up(level.cell_node, level.cells * np.log(odds), size)
    repeated = add_up(level.cell_node, add_up(cells, None, len(seen)), size) > 1
    return Frontier(level.totals, loss, repeated, num_symbols, positions)


def _check_size(levels: list[Level], to_come: int) -> None:
    if (cells := sum(len(level.cells) for level in levels) + to_come) > MAX_CELLS:
        raise ValueError(
            f"The counts are too large for memory: the contexts to depth {len(levels) - 1} call "
            f"for at least {cells:,} entries, and the limit is {MAX_CELLS:,}. Lower max_depth "
            "(--max-depth) below that depth, or raise the estimator's min_count if it has one."
        )
