"""Deep counts of fixed shape: each level has slots for the children of a few nodes above it."""

from collections.abc import Callable, Sequence
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np

from jaxvlmc.base.checks import AnyArray
from jaxvlmc.base.flags import first_true
from jaxvlmc.counting.gains import add_rows, column_gains
from jaxvlmc.counting.growth import Sample, Slots, grow_tables
from jaxvlmc.counting.levels import AbstractCounts, Frontier
from jaxvlmc.trees.nodes import Word


class GrownCounts(eqx.Module, AbstractCounts):
    """Counts of one convention, grown under a trace as far as one estimator needs them.

    With m symbols, slot s of a level holds the nodes s m, ..., s m + m - 1, by their oldest symbol.

    Attributes:
        tables: For each level, a row for each next symbol and a column for each node.
        slots: For each of the last levels, which nodes above it have a slot. In the levels
            before those, all have.
        deep_gains: The `gains` of those last levels, found only where they have nodes.
        sample: What was counted.
        aligned: Whether only the positions whose past reaches `max_depth` were counted.
    """

    tables: tuple[AnyArray, ...]
    slots: tuple[Slots, ...]
    deep_gains: tuple[AnyArray, ...]
    sample: Sample
    aligned: bool = eqx.field(static=True)
    holes: bool = eqx.field(default=False, static=True, repr=False)

    @classmethod
    def grow(
        cls, sample: Sample, aligned: bool, may_split: Callable[[Frontier], Any], width: int
    ) -> "GrownCounts":
        """`width` is the most nodes of one level that `may_split`."""
        sample = sample.reaching_depth() if aligned else sample
        return cls(*grow_tables(sample, width, may_split), sample, aligned)

    @property
    def max_depth(self) -> int:
        return len(self.tables) - 1

    @property
    def num_symbols(self) -> int:
        return self.sample.num_symbols

    @property
    def xp(self) -> Any:
        return np if isinstance(self.tables[0], np.ndarray) else jnp

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.tables[0].shape[:-2]

    @property
    def complete(self) -> Any:
        return ~self.xp.asarray([each.crowded for each in self.slots], bool).any(axis=0)

    def view(self, aligned: bool) -> "GrownCounts":
        if aligned != self.aligned:
            raise ValueError("These counts were grown for another estimator. Use jv.count again.")
        return self

    def cells(self, depth: int) -> AnyArray:
        return self.tables[depth]

    def parent_cells(self, depth: int) -> AnyArray:
        return self.from_parent(depth, self.tables[depth - 1])

    def early_cells(self, reach: Any) -> list[AnyArray]:
        early = self.sample.weighted(self.sample.reaches() < reach)
        width = self.tables[-1].shape[-1] // self.num_symbols
        return list(grow_tables(early, width, self.slots)[0])

    def sum_cells(self, depth: int, values: AnyArray) -> AnyArray:
        return add_rows(values)

    def to_cells(self, depth: int, values: AnyArray) -> AnyArray:
        return values

    def gains(self, depth: int) -> AnyArray:
        if self._slots(depth) is not None:
            return self.deep_gains[depth - len(self.tables)]
        return column_gains(jnp.asarray(self.tables[depth]), jnp.asarray(self.parent_cells(depth)))

    def positions(self) -> AnyArray:
        reaches, weights = self.sample.reaches(), self.sample.all_weights()
        ending = jnp.zeros(self.max_depth + 2, weights.dtype).at[reaches + 1].add(weights)
        return jnp.cumsum(ending[:0:-1])[::-1]

    def sum_children(self, depth: int, values: AnyArray) -> AnyArray:
        families = values.reshape(*values.shape[:-1], -1, self.num_symbols)
        return self._to_parents(depth, add_rows(self.xp.moveaxis(families, -1, 0)), 0)

    def max_children(self, depth: int, values: AnyArray, absent: float) -> AnyArray:
        return self._to_parents(depth, values.reshape(-1, self.num_symbols).max(axis=1), absent)

    def num_absent(self, depth: int) -> AnyArray | None:
        slots = self._slots(depth)
        return None if slots is None else self.num_symbols * (slots.of_node < 0)

    def from_parent(self, depth: int, values: AnyArray) -> AnyArray:
        if (slots := self._slots(depth)) is not None:
            taken = self.xp.take(values, slots.owner, axis=-1, mode="clip")
            values = self.xp.where(slots.owner < 0, self.xp.zeros((), values.dtype), taken)
        return self.xp.repeat(values, self.num_symbols, axis=-1)

    def map_rows(self, depth: int, fn: Callable[[AnyArray, AnyArray], AnyArray]) -> AnyArray:
        return fn(self.cells(depth).T, (self.parent_cells(depth) if depth else self.cells(0)).T)

    def all_rows(self) -> AnyArray:
        return self.xp.concatenate(self.tables, axis=1).T

    def children_of_splits(self, mask: AnyArray, capacity: int) -> AnyArray:
        xp, m = self.xp, self.num_symbols
        starts = np.cumsum([table.shape[-1] for table in self.tables], dtype=np.int32)
        first_children = [xp.zeros(0, np.int32)]
        for depth in range(1, len(self.tables)):
            own = xp.arange(self.tables[depth].shape[-1] // m, dtype=np.int32) * m
            first_children.append(self._to_parents(depth, starts[depth - 1] + own, starts[-1]))
        splits = first_true(mask, capacity)
        return xp.concatenate(first_children)[splits][:, None] + np.arange(m, dtype=np.int32)

    def words(self, depth: int, nodes: np.ndarray) -> list[Word]:
        symbols = np.zeros((len(nodes), depth), np.int64)
        for age in range(depth if len(nodes) else 0):
            nodes, symbols[:, age] = np.divmod(nodes, self.num_symbols)
            if (slots := self._slots(depth - age)) is not None:
                nodes = np.asarray(slots.owner)[nodes]
        return list(map(tuple, symbols.tolist()))

    def find(self, word: Sequence[Any]) -> Any:
        nodes = np.zeros((), np.int64)
        for depth, older in enumerate(reversed(word), 1):
            slots = self._slots(depth)
            slot = nodes if slots is None else np.asarray(slots.of_node)[nodes]
            nodes = np.where((nodes < 0) | (slot < 0), -1, slot * self.num_symbols + older)
        return nodes

    def rows(self, depth: int, nodes: np.ndarray) -> np.ndarray:
        return np.asarray(self.tables[depth]).T[nodes] * (nodes >= 0)[:, None]

    def _slots(self, depth: int) -> Slots | None:
        place = depth - len(self.tables) + len(self.slots)
        return self.slots[place] if place >= 0 else None

    def _to_parents(self, depth: int, values: AnyArray, absent: Any) -> AnyArray:
        """From a value for each slot, one for each node above."""
        if (slots := self._slots(depth)) is None:
            return values
        if values.ndim > 1 or self.xp is np:
            taken = self.xp.take_along_axis(values, self.xp.maximum(slots.of_node, 0), axis=-1)
            return self.xp.where(slots.of_node < 0, absent, taken)
        above = jnp.full(slots.of_node.shape, absent, values.dtype)
        return above.at[slots.owner].set(values, mode="drop", wrap_negative_indices=False)
