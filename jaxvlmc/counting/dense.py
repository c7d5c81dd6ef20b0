"""Counts of every word up to a length, in tables of fixed shape that batch under `vmap`."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Int

from jaxvlmc.base.checks import (
    AnyArray,
    as_size,
    check_table,
    is_traced,
)
from jaxvlmc.counting.gains import FEW_NODES, column_gains
from jaxvlmc.counting.levels import AbstractCounts, as_weight, check_addable
from jaxvlmc.counting.numbering import DenseNodes, level_starts, node_words, word_code
from jaxvlmc.trees.nodes import MAX_DEPTH, Word


# Not an equinox module, whose every method call costs as much as a small level's arithmetic.
@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Counts(AbstractCounts):
    """`ragged[k]` has shape (m^k, m). Context w is the row that w spells in base m, oldest first.

    Counts of separate records add with `+`, and `*` weights them.
    """

    ragged: tuple[Any, ...]
    holes: bool = dataclasses.field(default=False, repr=False, metadata={"static": True})

    def __eq__(self, other: object) -> Any:
        return eqx.tree_equal(self, other)

    def __repr__(self) -> str:
        return eqx.tree_pformat(self)

    def __add__(self, other: Any) -> "Counts":
        check_addable(self, other)
        return jax.tree.map(lambda a, b: _widened(a, b) + _widened(b, a), self, other)

    def __mul__(self, weight: Any) -> "Counts":
        weight = as_weight(weight)
        return jax.tree.map(lambda level: _widened(level, weight) * weight, self)

    __rmul__ = __mul__
    __array_ufunc__ = None  # so that a NumPy number on the left defers to `__rmul__`

    @property
    def max_depth(self) -> int:
        return len(self.ragged) - 1

    @property
    def num_symbols(self) -> int:
        return self.ragged[0].shape[-1]

    @property
    def xp(self) -> Any:
        return jnp if isinstance(self.ragged[0], jax.Array) else np

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.ragged[0].shape[:-2]

    @property
    def aligned(self) -> tuple[AnyArray, ...]:
        """Like `ragged`, for only the positions whose past reaches `max_depth`."""
        if self.holes:
            return self.ragged
        levels = [self.ragged[-1]]
        for depth in range(self.max_depth, 0, -1):
            levels.append(self.sum_children(depth, levels[-1]))
        return tuple(reversed(levels))

    def view(self, aligned: bool) -> "Counts":
        return Counts(self.aligned, self.holes) if aligned else self

    def cells(self, depth: int) -> AnyArray:
        return self.ragged[depth]

    def parent_cells(self, depth: int) -> AnyArray:
        if self.holes:
            return self.from_parent(depth, self.sum_children(depth, self.ragged[depth]))
        return self.from_parent(depth, self.ragged[depth - 1])

    def early_cells(self, reach: Any) -> list[AnyArray]:
        late = [self.ragged[-1]]
        for depth in range(self.max_depth, 0, -1):
            below = self.sum_children(depth, late[-1])
            late.append(self.xp.where(depth > reach, self.ragged[depth - 1], below))
        return [every - some for every, some in zip(self.ragged, reversed(late), strict=True)]

    def sum_cells(self, depth: int, values: AnyArray) -> AnyArray:
        # On a CPU, `sum` along a short last axis is several times slower than either of these.
        if self.xp is np:
            return np.einsum("...a->...", values)
        return jnp.matmul(values, jnp.ones(self.num_symbols, values.dtype), precision="highest")

    def to_cells(self, depth: int, values: AnyArray) -> AnyArray:
        return values[..., None]

    def gains(self, depth: int) -> AnyArray:
        if self.xp is np or self.holes:
            return super().gains(depth)
        # With the nodes on the last axis, every operation is vectorised.
        m = self.num_symbols
        small = [k for k in range(1, self.max_depth + 1) if m**k <= FEW_NODES]
        if depth not in small:
            table, parents = (self.ragged[depth - k].T for k in (0, 1))
            return column_gains(jnp.reshape(table, (m, m, -1)), jnp.expand_dims(parents, 1)).ravel()
        # XLA finds that the small levels all ask for the same thing, and compiles it once.
        starts = level_starts(m, len(small) + 1)
        return _gains_of_levels(self.ragged[: len(small) + 1])[
            :, starts[depth - 1] : starts[depth]
        ].ravel()

    def positions(self) -> AnyArray:
        return self.xp.stack([level.sum() for level in self.ragged])

    def sum_children(self, depth: int, values: AnyArray) -> AnyArray:
        batch = len(self.batch_shape)
        shape = (*values.shape[:batch], self.num_symbols, -1, *values.shape[batch + 1 :])
        return values.reshape(shape).sum(axis=batch, dtype=values.dtype)

    def max_children(self, depth: int, values: AnyArray, absent: float) -> AnyArray:
        return values.reshape(self.num_symbols, -1).max(axis=0)

    def num_absent(self, depth: int) -> None:
        return None

    def from_parent(self, depth: int, values: AnyArray) -> AnyArray:
        return self.xp.tile(values, (self.num_symbols,) + (1,) * (values.ndim - 1))

    def map_rows(self, depth: int, fn: Callable[[AnyArray, AnyArray], AnyArray]) -> AnyArray:
        return fn(self.cells(depth), self.parent_cells(depth))

    def children_of_splits(self, mask: AnyArray, capacity: int) -> AnyArray:
        return DenseNodes(self.num_symbols, self.max_depth).children_of_splits(mask, capacity)

    def words(self, depth: int, nodes: np.ndarray) -> list[Word]:
        return node_words(self.num_symbols, depth, nodes)

    def find(self, word: Sequence[Any]) -> Any:
        return word_code(self.num_symbols, word)

    def rows(self, depth: int, nodes: np.ndarray) -> np.ndarray:
        return np.asarray(self.ragged[depth])[nodes]


@jax.jit
def _gains_of_levels(levels: Sequence[AnyArray]) -> jax.Array:
    """A row for each oldest symbol, and a column for each parent."""
    m = levels[0].shape[1]
    children = jnp.concatenate([level.reshape(m, -1, m) for level in levels[1:]], axis=1)
    parents = jnp.concatenate(levels[:-1]).T[:, None]
    return column_gains(children.transpose(2, 0, 1), parents)


def _widened(level: AnyArray, other: AnyArray) -> AnyArray:
    """Totals of many records can outgrow 32 bits, so concrete counts move to the host."""
    return (
        level if is_traced(level, other) else np.asarray(level, np.result_type(level.dtype, "i8"))
    )


def check_depth(num_symbols: int, max_depth: Any) -> int:
    """A depth whose dense table fits in memory."""
    max_depth = as_size("max_depth", max_depth, 0, MAX_DEPTH)
    check_table(
        num_symbols ** (max_depth + 1),
        f"The table of counts for {num_symbols} symbols at depth {max_depth}",
        "Lower max_depth (--max-depth), or use fewer symbols.",
    )
    return max_depth


@functools.partial(jax.jit, static_argnames=("num_symbols", "max_depth"))
def count_words(
    x: Int[AnyArray, " time"], weights: AnyArray | None, num_symbols: int, max_depth: int
) -> Counts:
    """Enter each position once, at the deepest level that its past reaches."""
    starts = [num_symbols * start for start in level_starts(num_symbols, max_depth + 1)]
    x, amounts = x.astype(jnp.int32), jnp.asarray(np.int32(1) if weights is None else weights)
    padded = jnp.pad(jnp.where(x < num_symbols, x, -1), (max_depth, 0), constant_values=-1)
    cell = padded[max_depth:]
    unbroken = cell >= 0
    for lag in range(1, max_depth + 1):
        older = padded[max_depth - lag : len(padded) - lag]
        unbroken &= older >= 0
        # One level down is m^lag cells further on, and then comes the row of the older symbol.
        cell += jnp.where(unbroken, (older + 1) * num_symbols**lag, 0)
    flat = jnp.zeros(starts[-1], amounts.dtype).at[cell].add(amounts, wrap_negative_indices=False)
    return accumulate([part.reshape(-1, num_symbols) for part in jnp.split(flat, starts[1:-1])])


def accumulate(deepest: Sequence[AnyArray]) -> Counts:
    """Ragged counts, from tables that hold each position only at the deepest level it reaches."""
    levels = [deepest[-1]]
    for own in reversed(deepest[:-1]):
        levels.append(own + levels[-1].reshape(-1, *own.shape).sum(axis=0, dtype=own.dtype))
    return Counts(tuple(reversed(levels)))
