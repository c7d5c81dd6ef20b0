"""The nodes and cells that occur in a sample, as sorted arrays for each level."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxvlmc.base.checks import AnyArray
from jaxvlmc.base.spans import positions_in
from jaxvlmc.counting.levels import AbstractCounts
from jaxvlmc.counting.positions import add_up, count_reaching, reaches, times_reaching
from jaxvlmc.trees.nodes import Word

_ROW_CELLS = 2**18  # full rows are built this many entries at a time


class Level(NamedTuple):
    """With m symbols, a node's key is parent * m + its oldest symbol."""

    keys: np.ndarray
    totals: np.ndarray
    first_cell: np.ndarray
    """Where each node's cells begin, and where the last end."""
    cell_node: np.ndarray
    cell_symbol: np.ndarray
    cells: np.ndarray
    parent_cells: np.ndarray


@dataclasses.dataclass(eq=False, repr=False)
class Trie(AbstractCounts):
    """Sparse counts of one convention, grown as far as one estimator needs them."""

    levels: tuple[Level, ...]
    x: np.ndarray
    weights: np.ndarray | None
    alphabet_size: int
    aligned: bool
    holes: bool

    @property
    def max_depth(self) -> int:
        return len(self.levels) - 1

    @property
    def num_symbols(self) -> int:
        return self.alphabet_size

    def view(self, aligned: bool) -> "Trie":
        if aligned != self.aligned:
            raise ValueError("These counts were grown for another estimator. Use jv.count again.")
        return self

    def cells(self, depth: int) -> np.ndarray:
        return self.levels[depth].cells

    def parent_cells(self, depth: int) -> np.ndarray:
        return self.levels[depth].parent_cells

    def early_cells(self, reach: Any) -> list[AnyArray]:
        m, times = self.num_symbols, self.counted_times()
        times = times[reaches(self.x, self.max_depth)[times] < reach]
        early: list[AnyArray] = []
        for level, nodes in zip(self.levels, self.trace(times), strict=True):
            here, nodes = times[nodes >= 0], nodes[nodes >= 0]
            keys = level.cell_node.astype(np.int64) * m + level.cell_symbol
            cells = np.searchsorted(keys, nodes * m + self.x[here])
            weights = None if self.weights is None else self.weights[here]
            early.append(add_up(cells, weights, len(keys)))
        return early

    def sum_cells(self, depth: int, values: AnyArray) -> np.ndarray:
        level = self.levels[depth]
        return add_up(level.cell_node, np.asarray(values), len(level.keys))

    def to_cells(self, depth: int, values: AnyArray) -> AnyArray:
        return values[self.levels[depth].cell_node]

    def totals(self, depth: int) -> np.ndarray:
        return self.levels[depth].totals

    def positions(self) -> np.ndarray:
        reaching = count_reaching(self.x, self.weights, self.max_depth)
        return np.full_like(reaching, reaching[-1]) if self.aligned else reaching

    def sum_children(self, depth: int, values: AnyArray) -> np.ndarray:
        return add_up(self._parents(depth), np.asarray(values), len(self.totals(depth - 1)))

    def max_children(self, depth: int, values: AnyArray, absent: float) -> np.ndarray:
        largest = np.where(self.num_absent(depth) > 0, absent, -np.inf)
        np.maximum.at(largest, self._parents(depth), values)
        return largest

    def num_absent(self, depth: int) -> np.ndarray:
        return self.num_symbols - add_up(self._parents(depth), None, len(self.totals(depth - 1)))

    def from_parent(self, depth: int, values: AnyArray) -> AnyArray:
        return values[self._parents(depth)]

    def map_rows(self, depth: int, fn: Callable[[AnyArray, AnyArray], AnyArray]) -> np.ndarray:
        parents = self._parents(depth)
        pieces = 1 + len(parents) * self.num_symbols // _ROW_CELLS
        return np.concatenate(
            [
                fn(self.rows(depth, nodes), self.rows(max(depth - 1, 0), parents[nodes]))
                for nodes in np.array_split(np.arange(len(parents)), pieces)
            ]
        )

    def words(self, depth: int, nodes: np.ndarray) -> list[Word]:
        symbols = np.zeros((len(nodes), depth), np.int64)
        for age in range(depth if len(nodes) else 0):
            keys = self.levels[depth - age].keys[nodes]
            nodes, symbols[:, age] = np.divmod(keys, self.num_symbols)
        return list(map(tuple, symbols.tolist()))

    def find(self, word: Sequence[Any]) -> Any:
        nodes = np.zeros((), np.int64)
        for depth, older in enumerate(reversed(word), 1):
            nodes = self._child(depth, nodes, older)
        return nodes

    def rows(self, depth: int, nodes: np.ndarray) -> np.ndarray:
        level, (stored,) = self.levels[depth], np.nonzero(nodes >= 0)
        first = level.first_cell[nodes[stored]]
        sizes = level.first_cell[nodes[stored] + 1] - first
        cells = positions_in(first, sizes)
        table = np.zeros((len(nodes), self.num_symbols), level.cells.dtype)
        table[np.repeat(stored, sizes), level.cell_symbol[cells]] = level.cells[cells]
        return table

    def counted_times(self) -> np.ndarray:
        """The positions of `x` that the root counts."""
        return times_reaching(self.x, self.max_depth * self.aligned)

    def trace(self, times: np.ndarray) -> Iterator[np.ndarray]:
        """At each depth, the node of the past before each time, or -1."""
        yield (nodes := np.zeros(len(times), np.int64))
        for depth in range(1, self.max_depth + 1):
            # Index -1 is the final gap, which also stands before the first symbol.
            yield (nodes := self._child(depth, nodes, self.x[np.maximum(times - depth, -1)]))

    def _parents(self, depth: int) -> np.ndarray:
        return self.levels[depth].keys // self.num_symbols

    def _child(self, depth: int, nodes: np.ndarray, older: Any) -> np.ndarray:
        keys, wanted = self.levels[depth].keys, nodes * self.num_symbols + older
        if not len(keys):
            return np.full(np.shape(wanted), -1)
        found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.where((keys[found] == wanted) & (older >= 0), found, -1)
