"""The outcomes of one source's replicates, filled in as chunks finish in any order."""

from typing import TypeAlias

import numpy as np

Columns: TypeAlias = dict[str, np.ndarray]
"""Arrays of shape (replicates, lengths, ...), named "ESTIMATOR/mask" or "ESTIMATOR/stats/NAME"."""


class Ledger:
    """Rows for the replicates in `numbers`."""

    def __init__(self, numbers: range) -> None:
        self.numbers = numbers
        self.done = np.zeros(len(numbers), bool)
        self.columns: Columns = {}

    def enter(self, span: range, columns: Columns) -> None:
        """Record the replicates of `span` that are among ours."""
        start, stop = max(span.start, self.numbers.start), min(span.stop, self.numbers.stop)
        if start >= stop:
            return
        rows = self._rows(range(start, stop))
        for name, values in columns.items():
            if name not in self.columns:
                self.columns[name] = np.zeros((len(self.done), *values.shape[1:]), values.dtype)
            self.columns[name][rows] = values[start - span.start : stop - span.start]
        self.done[rows] = True

    def read(self, span: range) -> Columns:
        return {name: values[self._rows(span)] for name, values in self.columns.items()}

    def runs(self, chosen: np.ndarray) -> list[range]:
        """The replicate numbers of the chosen rows, as runs."""
        edges = np.flatnonzero(np.diff(np.r_[False, chosen, False])).reshape(-1, 2)
        return [self.numbers[start:stop] for start, stop in edges.tolist()]

    def _rows(self, span: range) -> slice:
        return slice(span.start - self.numbers.start, span.stop - self.numbers.start)
