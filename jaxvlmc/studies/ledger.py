"""The outcomes of one source's replicates, filled in as chunks finish in any order."""

from typing import TypeAlias

import numpy as np

from jaxvlmc.trees.packed import widened

Columns: TypeAlias = dict[str, np.ndarray]
"""Arrays of shape (replicates, lengths, ...).

They are named "ESTIMATOR/tree", "ESTIMATOR/stats/NAME", "ESTIMATOR/metrics/NAME" and, for a random
source, "true/tree". Packed trees are only as wide as they need to be.
"""

ColumnTypes: TypeAlias = dict[str, tuple[tuple[int, ...], np.dtype]]
"""For each column, the shape and type of one replicate's entry. Trees count as one byte wide."""


def is_tree(column: str) -> bool:
    return column.partition("/")[2] == "tree"


def column_types(columns: Columns) -> ColumnTypes:
    narrow = {name: v[..., :1] if is_tree(name) else v for name, v in columns.items()}
    return {name: (values.shape[1:], values.dtype) for name, values in narrow.items()}


def differing(old: ColumnTypes, new: ColumnTypes) -> list[str]:
    """The columns that are missing on one side, or have another shape or type."""
    return sorted(name for name in old | new if old.get(name) != new.get(name))


class Ledger:
    """Rows for the replicates in `numbers`.

    A column that some rows lack is never filled in: it moves from `columns` to `incomplete`.
    """

    def __init__(self, numbers: range) -> None:
        self.numbers = numbers
        self.done = np.zeros(len(numbers), bool)
        self.columns: Columns = {}
        self.incomplete: set[str] = set()

    def enter(self, span: range, columns: Columns) -> None:
        """Record the replicates of `span` that are among ours."""
        start, stop = max(span.start, self.numbers.start), min(span.stop, self.numbers.stop)
        if start >= stop:
            return
        rows, types = self._rows(range(start, stop)), column_types(columns)
        if not self.columns:
            size = len(self.done)
            self.columns = {k: np.zeros((size, *shape), kind) for k, (shape, kind) in types.items()}
        for name in differing(column_types(self.columns), types):
            self.columns.pop(name, None)
            self.incomplete.add(name)
        for name, values in self.columns.items():
            new = columns[name][start - span.start : stop - span.start]
            if is_tree(name):
                self.columns[name] = values = widened(values, new.shape[-1])
                new = widened(new, values.shape[-1])
            values[rows] = new
        self.done[rows] = True

    def read(self, span: range) -> Columns:
        return {name: values[self._rows(span)] for name, values in self.columns.items()}

    def runs(self, chosen: np.ndarray) -> list[range]:
        """The replicate numbers of the chosen rows, as runs."""
        edges = np.flatnonzero(np.diff(np.r_[False, chosen, False])).reshape(-1, 2)
        return [self.numbers[start:stop] for start, stop in edges.tolist()]

    def _rows(self, span: range) -> slice:
        return slice(span.start - self.numbers.start, span.stop - self.numbers.start)
