"""Counts of every word up to a length, in tables of fixed shape that batch under `vmap`."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Int

from jaxvlmc.base.checks import MAX_LENGTH, AnyArray, as_size, as_symbols, check_table, is_traced
from jaxvlmc.chains.nodes import Word
from jaxvlmc.counting.levels import AbstractCounts


class Counts(AbstractCounts):
    """Level k has shape (m^k, m). Context w is the row that w spells in base m, oldest first.

    Counts of separate records add with `+`.
    """

    def __add__(self, other: "Counts") -> "Counts":
        if (self.num_symbols, self.max_depth) != (other.num_symbols, other.max_depth):
            raise ValueError("Counts add only if they have the same num_symbols and max_depth.")
        if is_traced(self, other):
            return jax.tree.map(jnp.add, self, other)
        # Totals of many records can outgrow 32 bits.
        return jax.tree.map(lambda a, b: np.asarray(a, np.int64) + np.asarray(b), self, other)

    def sum_children(self, depth: int, values: AnyArray) -> AnyArray:
        batch = self.ragged[0].ndim - 2
        shape = (*values.shape[:batch], self.num_symbols, -1, *values.shape[batch + 1 :])
        return values.reshape(shape).sum(axis=batch, dtype=values.dtype)

    def from_parent(self, depth: int, values: AnyArray) -> AnyArray:
        return self.xp.tile(values, (self.num_symbols,) + (1,) * (values.ndim - 1))

    def words(self, depth: int, nodes: np.ndarray) -> list[Word]:
        return node_words(self.num_symbols, depth, nodes)

    def find(self, word: Word) -> int:
        return word_code(self.num_symbols, word)


def word_code(num_symbols: int, word: Sequence[Any]) -> Any:
    """The number that a word spells in base `num_symbols`."""
    return functools.reduce(lambda code, symbol: code * num_symbols + symbol, word, 0)


def node_words(num_symbols: int, depth: int, codes: np.ndarray) -> list[Word]:
    """The inverse of `word_code`, for words of one length."""
    digits = codes[:, None] // num_symbols ** np.arange(depth - 1, -1, -1) % num_symbols
    return list(map(tuple, digits.tolist()))


def level_starts(num_symbols: int, levels: int) -> list[int]:
    """Where each level begins when nodes are numbered from the root down, and where they end."""
    return [sum(num_symbols**k for k in range(depth)) for depth in range(levels + 1)]


def check_depth(num_symbols: int, max_depth: Any) -> int:
    """A depth whose dense table fits in memory."""
    max_depth = as_size("max_depth", max_depth, 0, 1000)
    check_table(
        num_symbols ** (max_depth + 1),
        f"The table of counts for {num_symbols} symbols at depth {max_depth}",
        "Lower max_depth (--max-depth), or use fewer symbols.",
    )
    return max_depth


def count(x: Any, num_symbols: int, max_depth: int) -> Counts:
    """Count which symbol follows each context of up to `max_depth` symbols (equation 2.4).

    A negative entry of `x` is a gap, which no context crosses. A symbol outside the alphabet
    raises; under a trace, where nothing can raise, it is a gap.
    """
    num_symbols = as_size("num_symbols", num_symbols, 1)
    max_depth = check_depth(num_symbols, max_depth)
    x = as_symbols(x, num_symbols)
    as_size("The length of the sequence", len(x), 0, MAX_LENGTH)
    return _count(x, num_symbols, max_depth)


@functools.partial(jax.jit, static_argnums=(1, 2))
def _count(x: Int[jax.Array, " time"], num_symbols: int, max_depth: int) -> Counts:
    """Enter each position once, at the deepest level that its past reaches."""
    starts = [num_symbols * start for start in level_starts(num_symbols, max_depth + 1)]
    padded = jnp.pad(jnp.where(x < num_symbols, x, -1), (max_depth, 0), constant_values=-1)
    cell = padded[max_depth:]
    unbroken = cell >= 0
    for lag in range(1, max_depth + 1):
        older = padded[max_depth - lag : len(padded) - lag]
        unbroken &= older >= 0
        # One level down is m^lag cells further on, and then comes the row of the older symbol.
        cell += jnp.where(unbroken, (older + 1) * num_symbols**lag, 0)
    flat = jnp.zeros(starts[-1], jnp.int32).at[cell].add(1, wrap_negative_indices=False)
    return accumulate([part.reshape(-1, num_symbols) for part in jnp.split(flat, starts[1:-1])])


def accumulate(deepest: Sequence[jax.Array]) -> Counts:
    """Ragged counts, from tables that hold each position only at the deepest level it reaches."""
    levels = [deepest[-1]]
    for own in reversed(deepest[:-1]):
        levels.append(own + levels[-1].reshape(-1, *own.shape).sum(axis=0, dtype=own.dtype))
    return Counts(tuple(reversed(levels)))
