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
from jaxvlmc.base.checks import AnyArray, check_table
from jaxvlmc.base.flags import first_true, running_count
from jaxvlmc.base.scan import repeat
from jaxvlmc.counting.levels import Frontier
from jaxvlmc.counting.numbering import level_starts
from jaxvlmc.data.symbols import BREAK

_TILE = 2048  # positions counted at once on a CPU
_ROUNDING = 1e-4  # the share by which a loss is raised, so that rounding never costs a slot


class Sample(eqx.Module):
    """Symbols to count to a depth. All from `length` on are breaks, and need not be visited."""

    x: Int[AnyArray, "*batch time"]
    weights: AnyArray | None
    length: Any
    num_symbols: int = eqx.field(static=True)
    max_depth: int = eqx.field(static=True)

    def all_weights(self) -> jax.Array:
        return (
            (jnp.asarray(self.x) >= 0)
            * jnp.int32(1)
            * (1 if self.weights is None else self.weights)
        )

    def reaches(self) -> Int[jax.Array, " time"]:
        """How many symbols in a row precede each position, up to the depth; -1 at a break."""
        times = jnp.arange(len(self.x), dtype=jnp.int32)
        return jnp.minimum(times - lax.cummax(jnp.where(self.x < 0, times, -1)) - 1, self.max_depth)

    def weighted(self, counted: AnyArray) -> "Sample":
        weights = counted if self.weights is None else counted * self.weights
        return dataclasses.replace(self, weights=weights)

    def reaching_depth(self) -> "Sample":
        """With weight only on the positions whose past reaches `max_depth`."""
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
    loss, width = totals * math.log(num_symbols) * (1 + 2 * _ROUNDING), 1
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


def check_growth(num_symbols: int, max_depth: int, width: int) -> None:
    check_table(
        count_cells(num_symbols, max_depth, width),
        f"The table of counts at depth {max_depth}, for an estimator that might split {width:,} "
        "nodes of each level,",
        "Lower max_depth (--max-depth) or the length, or raise the penalty, cut-off or min_count.",
    )


def grow_tables(
    sample: Sample, width: int, choice: Callable[[Frontier], Any] | Sequence[Slots]
) -> tuple[tuple[jax.Array, ...], tuple[Slots, ...]]:
    """The parts of `GrownCounts`. Slots go where `choice` allows, or as it lists them."""
    m, depth = sample.num_symbols, sample.max_depth
    check_growth(m, depth, width)
    full, passes = full_levels(m, depth, width), _Passes.of(sample)
    tables, nodes = passes.count_fully(full)
    if full == depth:
        return tables, ()
    size, positions = width * m, tables[0].sum()

    def choose(level: jax.Array, table: jax.Array) -> Slots:
        if callable(choice):
            nodes = _frontier(table, positions, sample)
            return _assign(choice(nodes) & (nodes.totals > 0), width)
        first = choice[0]._replace(of_node=_widened(choice[0].of_node, size, -1))
        return jax.tree.map(lambda *each: jnp.stack(each)[level], first, *choice[1:])

    def deepen(level: jax.Array, carry: tuple[Any, ...]) -> tuple[Any, ...]:
        stacked, table, nodes, _ = carry
        slots = choose(level, table)
        alive = slots.owner[0] >= 0
        table, nodes = passes.count_below(nodes, slots.of_node, full + level + 1, alive)
        stacked = jax.tree.map(lambda each, new: each.at[level].set(new), stacked, (table, slots))
        return stacked, table, nodes, alive

    none = (jnp.full((depth - full, each), -1, jnp.int32) for each in (size, width))
    empty = Slots(*none, crowded=jnp.zeros(depth - full, bool))
    stacked = (jnp.zeros((depth - full, m, size), tables[0].dtype), empty)
    carry = (stacked, _widened(tables[-1], size, 0), nodes, jnp.array(True))
    deep, slots = repeat(deepen, carry, depth - full, jnp, lambda carry: carry[-1])[0]
    first, *others = (Slots(*level) for level in zip(*slots, strict=True))
    return (*tables, *deep), (first._replace(of_node=first.of_node[: m**full]), *others)


class _Passes(NamedTuple):
    """The sample in whole tiles, after `max_depth` breaks."""

    x: jax.Array
    weights: jax.Array
    tile: int
    tiles: Any
    num_symbols: int
    max_depth: int

    @classmethod
    def of(cls, sample: Sample) -> "_Passes":
        size, on_cpu = len(sample.x), jax.default_backend() == "cpu"
        tile = min(size, _TILE) if on_cpu else size
        x = jnp.pad(sample.x, (sample.max_depth, -size % tile), constant_values=BREAK)
        weights = jnp.pad(sample.all_weights(), (0, -size % tile))
        tiles = -(-sample.length // tile) if on_cpu else 1
        return cls(x, weights, tile, tiles, sample.num_symbols, sample.max_depth)

    def older(self, tile: jax.Array, lag: Any) -> jax.Array:
        start = tile * self.tile + self.max_depth - lag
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

        nodes = jnp.zeros(len(self.weights), jnp.int32)
        ending, nodes = self._count(deepest, nodes, starts[-1], self.tiles)
        tables = [ending[:, starts[-2] :]]
        for level in range(depth - 1, -1, -1):
            below = tables[-1].reshape(m, -1, m).sum(axis=2, dtype=ending.dtype)
            tables.append(ending[:, starts[level] : starts[level + 1]] + below)
        return tuple(tables[::-1]), nodes - starts[-2]

    def count_below(
        self, nodes: jax.Array, slots: jax.Array, depth: jax.Array, alive: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """The table at this depth, and each position's node there, or the spare one."""
        m, spare = self.num_symbols, len(slots)
        first_child = jnp.append(jnp.where(slots < 0, spare, slots * m), spare)

        def child(tile: jax.Array, nodes: jax.Array) -> jax.Array:
            older, known = self.older(tile, depth), jnp.where(nodes < 0, spare, nodes)
            found = first_child.at[known].get(mode="promise_in_bounds") + older
            return jnp.where(older < 0, spare, jnp.minimum(found, spare))

        tiles = self.tiles if isinstance(self.tiles, int) else self.tiles * in_any(alive)
        table, nodes = self._count(child, nodes, spare + 1, tiles)
        return table[:, :spare], nodes

    def _count(
        self, move: Callable[..., jax.Array], nodes: jax.Array, size: int, tiles: Any
    ) -> tuple[jax.Array, jax.Array]:
        def add(tile: jax.Array, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, ...]:
            (table, nodes), start = carry, tile * self.tile
            moved = move(tile, lax.dynamic_slice_in_dim(nodes, start, self.tile))
            nodes = lax.dynamic_update_slice_in_dim(nodes, moved, start, 0)
            # Reading the nodes back lets XLA update them in place, and find them only once.
            moved = lax.dynamic_slice_in_dim(nodes, start, self.tile)
            cells = jnp.maximum(self.older(tile, 0), 0) * size + moved
            weights = lax.dynamic_slice_in_dim(self.weights, start, self.tile)
            options = {"mode": "promise_in_bounds", "wrap_negative_indices": False}
            return table.at[cells].add(weights, **options), nodes

        empty = jnp.zeros(self.num_symbols * size, self.weights.dtype)
        table, nodes = lax.fori_loop(0, tiles, add, (empty, nodes))
        return table.reshape(-1, size), nodes


def _frontier(table: jax.Array, positions: jax.Array, sample: Sample) -> Frontier:
    totals = table.sum(axis=0)
    others = totals - table
    loss = (table * jnp.log1p(others / jnp.where(table > 0, table, 1))).sum(axis=0)
    once = 1 if sample.weights is None or sample.weights.dtype == bool else 0
    return Frontier(totals, loss * (1 + _ROUNDING), totals > once, len(table), positions)


def _assign(wanted: jax.Array, width: int) -> Slots:
    ranks = jnp.asarray(running_count(wanted))
    owner = jnp.where(jnp.arange(width) < ranks[-1], first_true(wanted, width), -1)
    return Slots(jnp.where(wanted & (ranks <= width), ranks - 1, -1), owner, ranks[-1] > width)


def _widened(values: AnyArray, size: int, fill: int) -> jax.Array:
    padding = [(0, 0)] * (values.ndim - 1) + [(0, size - values.shape[-1])]
    return jnp.pad(values, padding, constant_values=fill)
