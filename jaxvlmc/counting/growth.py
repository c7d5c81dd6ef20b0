"""Growing counts under a trace: the first levels in full, and then one pass for each other level.

A pass sends each position from its node to a child, if that node has a slot, and otherwise to a
spare column. Passes stop when no node has one.
"""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Int

from jaxvlmc.base.branch import in_any
from jaxvlmc.base.checks import MAX_TABLE_ENTRIES, AnyArray, check_table
from jaxvlmc.base.devices import on_cpu
from jaxvlmc.base.flags import first_true, running_count
from jaxvlmc.counting.gains import add_rows, column_gains
from jaxvlmc.counting.levels import Frontier
from jaxvlmc.counting.numbering import level_starts
from jaxvlmc.data.symbols import BREAK

_TILE = 2048  # positions counted at once on a CPU
_ROUNDING = 1e-5  # added to the loss of each position, so that rounding never costs a slot


class Sample(eqx.Module):
    """Symbols to count to a depth.

    Attributes:
        span: If it is known that there is no break, the first position to count and the end. Later
            entries of `x` are then never read.
    """

    x: Any
    weights: AnyArray | None
    span: tuple[Any, Any] | None
    num_symbols: int = eqx.field(static=True)
    max_depth: int = eqx.field(static=True)

    def weights_at(self, times: jax.Array, x: AnyArray, weights: AnyArray | None) -> jax.Array:
        """How much these positions count, given their symbols and their entries of `weights`."""
        counted = x >= 0 if self.span is None else (times >= self.span[0]) & (times < self.span[1])
        return jnp.int32(counted) if weights is None else jnp.int32(counted) * weights

    def all_weights(self) -> jax.Array:
        return self.weights_at(jnp.arange(len(self.x)), self.x, self.weights)

    def reaches(self) -> Int[jax.Array, " time"]:
        """How many symbols in a row precede each position, up to the depth; -1 at a break."""
        times = jnp.arange(len(self.x), dtype=jnp.int32)
        return jnp.minimum(times - lax.cummax(jnp.where(self.x < 0, times, -1)) - 1, self.max_depth)

    def weighted(self, counted: AnyArray) -> "Sample":
        weights = counted if self.weights is None else counted * self.weights
        return dataclasses.replace(self, weights=weights)

    def reaching_depth(self) -> "Sample":
        """With weight only on the positions whose past reaches `max_depth`."""
        if self.span is not None:
            return dataclasses.replace(self, span=(jnp.int32(self.max_depth), self.span[1]))
        gaps = running_count(jnp.pad(self.x < 0, (self.max_depth + 1, 0), constant_values=True))
        return self.weighted(gaps[self.max_depth + 1 :] == gaps[: len(self.x)])


class Slots(NamedTuple):
    """Which nodes of a level have their children counted."""

    of_node: AnyArray
    """Each node's slot, or -1."""
    owner: AnyArray
    """Each slot's node, or -1."""
    crowded: AnyArray
    """Whether some node went without."""


def width_for(may_split: Callable[[Frontier], Any], num_symbols: int, length: int) -> int:
    """The most nodes of a level that a rule may split, from the fewest visits that one needs."""
    totals = np.unique(np.geomspace(1, max(length, 1), 4096).astype(np.int64))
    loss, width = totals * (math.log(num_symbols) + 2 * _ROUNDING), 1
    for positions in np.geomspace(1, max(length, 1), 32):  # its price may rise with their number
        allowed = may_split(Frontier(totals, loss, totals > 1, num_symbols, float(positions)))
        if np.any(allowed):
            fewest = np.r_[0, totals][np.argmax(allowed)] + 1
            width = max(width, int(positions / fewest + 1e-6))
    return width


def full_levels(num_symbols: int, max_depth: int, width: int) -> int:
    """The depth to which every node can have a slot."""
    return next(d for d in range(max_depth + 1) if d == max_depth or num_symbols**d > width)


def count_cells(num_symbols: int, max_depth: int, width: int) -> int:
    full = full_levels(num_symbols, max_depth, width)
    return num_symbols * (
        level_starts(num_symbols, full + 1)[-1] + (max_depth - full) * width * num_symbols
    )


def growth_pays(num_symbols: int, max_depth: int, width: int) -> bool:
    """Whether to grow counts, and not tabulate them all. It refuses sizes that allow neither."""
    cells, dense = count_cells(num_symbols, max_depth, width), num_symbols ** (max_depth + 1)
    if dense <= MAX_TABLE_ENTRIES:
        return 2 * cells < dense
    check_table(
        cells,
        f"The table of counts at depth {max_depth}, for an estimator that might split {width:,} "
        "nodes of each level,",
        "Lower max_depth (--max-depth) or the length, or raise the penalty, cut-off or min_count.",
    )
    return True


def grow_tables(
    sample: Sample, width: int, choice: Callable[[Frontier], Any] | Sequence[Slots]
) -> tuple[tuple[jax.Array, ...], tuple[Slots, ...], tuple[jax.Array, ...]]:
    """The parts of `GrownCounts`. Slots go where `choice` allows, or as it lists them."""
    m, depth = sample.num_symbols, sample.max_depth
    full, passes = full_levels(m, depth, width), _Passes.of(sample)
    tables, nodes = passes.count_fully(full)
    if full == depth:
        return tables, (), ()
    size, positions = width * m, tables[0].sum()

    def choose(level: jax.Array, table: jax.Array) -> Slots:
        if callable(choice):
            nodes = _frontier(table, positions, sample)
            return _assign(choice(nodes) & (nodes.totals > 0), width)
        first = choice[0]._replace(of_node=_widened(choice[0].of_node, size, -1))
        return jax.tree.map(lambda *each: jnp.stack(each)[level], first, *choice[1:])

    def deepen(carry: tuple[Any, ...], level: jax.Array) -> tuple[Any, Any]:
        above, nodes, slots = carry

        def count(nodes: jax.Array) -> tuple[Any, ...]:
            table, nodes = passes.count_below(nodes, slots.of_node, full + level + 1)
            parents = above.at[:, jnp.maximum(slots.owner, 0)].get(mode="promise_in_bounds")
            gains = column_gains(table, jnp.repeat(parents, m, axis=1))
            return table, nodes, choose(level + 1, table), gains

        def skip(nodes: jax.Array) -> tuple[Any, ...]:
            return jnp.zeros_like(above), nodes, slots, jnp.zeros(size)

        alive = in_any(slots.owner[0] >= 0)  # an accelerator would wait for the host to choose
        *below, gains = lax.cond(alive, count, skip, nodes) if on_cpu() else count(nodes)
        return tuple(below), (below[0], slots, gains)

    above = _widened(tables[-1], size, 0)
    start = (above, nodes, choose(jnp.int32(0), above))
    deep, slots, gains = lax.scan(deepen, start, jnp.arange(depth - full))[1]
    first, *others = (Slots(*level) for level in zip(*slots, strict=True))
    first = first._replace(of_node=first.of_node[: m**full])
    return (*tables, *deep), (first, *others), tuple(gains)


class _Passes(NamedTuple):
    """The sample in whole tiles, after `max_depth` breaks."""

    sample: Sample
    x: jax.Array
    weights: jax.Array | None
    tile: int
    tiles: Any

    @classmethod
    def of(cls, sample: Sample) -> "_Passes":
        size = len(sample.x)
        tile = min(size, _TILE) if on_cpu() else size
        x = jnp.pad(sample.x, (sample.max_depth, -size % tile), constant_values=BREAK)
        weights = None if sample.weights is None else jnp.pad(sample.weights, (0, -size % tile))
        end = sample.span[1] if on_cpu() and sample.span is not None else size
        return cls(sample, x, weights, tile, -(-end // tile))

    @property
    def num_symbols(self) -> int:
        return self.sample.num_symbols

    def older(self, tile: jax.Array, lag: Any) -> jax.Array:
        start = tile * self.tile + self.sample.max_depth - lag
        return lax.dynamic_slice_in_dim(self.x, start, self.tile).astype(jnp.int32)

    def count_fully(self, depth: int) -> tuple[tuple[jax.Array, ...], jax.Array]:
        """The tables to this depth, and each position's node there, or a negative number."""
        m, starts = self.num_symbols, level_starts(self.num_symbols, depth + 1)

        def deepest(tile: jax.Array, _: jax.Array) -> jax.Array:
            node, unbroken = jnp.zeros(self.tile, jnp.int32), True
            for lag in range(1, depth + 1):
                older = self.older(tile, lag)
                unbroken &= older >= 0
                node = jnp.where(unbroken, 1 + m * node + older, node)
            return node

        nodes = jnp.zeros(len(self.x) - self.sample.max_depth, jnp.int32)
        ending, nodes = self._count(deepest, nodes, starts[-1])
        tables = [ending[:, starts[-2] :]]
        for level in range(depth - 1, -1, -1):
            below = tables[-1].reshape(m, -1, m).sum(axis=2, dtype=ending.dtype)
            tables.append(ending[:, starts[level] : starts[level + 1]] + below)
        return tuple(tables[::-1]), nodes - starts[-2]

    def count_below(
        self, nodes: jax.Array, slots: jax.Array, depth: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """The table at this depth, and each position's node there, or the spare one."""
        m, spare = self.num_symbols, len(slots)
        first_child = jnp.append(jnp.where(slots < 0, spare, slots * m), spare)

        def child(tile: jax.Array, nodes: jax.Array) -> jax.Array:
            older, known = self.older(tile, depth), jnp.where(nodes < 0, spare, nodes)
            found = first_child.at[known].get(mode="promise_in_bounds") + older
            return jnp.where(older < 0, spare, jnp.minimum(found, spare))

        table, nodes = self._count(child, nodes, spare + 1)
        return table[:, :spare], nodes

    def _count(
        self, move: Callable[..., jax.Array], nodes: jax.Array, size: int
    ) -> tuple[jax.Array, jax.Array]:
        def add(tile: jax.Array, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, ...]:
            (table, nodes), start = carry, tile * self.tile
            moved = move(tile, lax.dynamic_slice_in_dim(nodes, start, self.tile))
            nodes = lax.dynamic_update_slice_in_dim(nodes, moved, start, 0)
            # Reading the nodes back lets XLA update them in place, and find them only once.
            moved = lax.dynamic_slice_in_dim(nodes, start, self.tile)
            x, weights = self.older(tile, 0), self.weights
            weights = (
                weights if weights is None else lax.dynamic_slice(weights, [start], [self.tile])
            )
            weights = self.sample.weights_at(start + jnp.arange(self.tile), x, weights)
            cells = jnp.maximum(x, 0) * size + moved
            options = {"mode": "promise_in_bounds", "wrap_negative_indices": False}
            return table.at[cells].add(weights, **options), nodes

        empty = jnp.zeros(self.num_symbols * size, jax.eval_shape(self.sample.all_weights).dtype)
        table, nodes = lax.fori_loop(0, self.tiles, add, (empty, nodes))
        return table.reshape(-1, size), nodes


def _frontier(table: jax.Array, positions: jax.Array, sample: Sample) -> Frontier:
    totals = add_rows(table)
    loss = add_rows(table * jnp.log(jnp.where(table > 0, totals / table, 1)))
    loss += (loss > 0) * totals * _ROUNDING
    once = 1 if sample.weights is None or sample.weights.dtype == bool else 0
    return Frontier(totals, loss, totals > once, len(table), positions)


def _assign(wanted: jax.Array, width: int) -> Slots:
    ranks = jnp.asarray(running_count(wanted))
    owner = jnp.where(jnp.arange(width) < ranks[-1], first_true(wanted, width), -1)
    return Slots(jnp.where(wanted & (ranks <= width), ranks - 1, -1), owner, ranks[-1] > width)


def _widened(values: AnyArray, size: int, fill: int) -> jax.Array:
    padding = [(0, 0)] * (values.ndim - 1) + [(0, size - values.shape[-1])]
    return jnp.pad(values, padding, constant_values=fill)
