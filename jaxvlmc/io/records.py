"""What every reader produces: labels laid end to end, not yet tied to an alphabet."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxvlmc.base.alphabet import Coded


@dataclasses.dataclass(frozen=True, eq=False)
class Records:
    """Records of these `lengths`. `order`, if known, is how the labels sort."""

    labels: Coded
    lengths: np.ndarray
    names: Sequence[str] | None = None
    weights: np.ndarray | None = None
    order: Sequence[Any] | None = None
    layout: str = ""

    @classmethod
    def single(cls, sequence: Any) -> "Records":
        """One string, list, array or Series."""
        labels = Coded.of(sequence)
        return cls(labels, np.array([len(labels.codes)]))

    @classmethod
    def many(cls, parts: Sequence[Any]) -> "Records":
        """A record for each string, list, array or Series."""
        kinds = set(map(type, parts))
        if kinds <= {str}:
            whole = "".join(parts)
        elif kinds == {np.ndarray} and _alike(parts):
            whole = np.concatenate(parts)
        else:
            whole = list(itertools.chain.from_iterable(parts))
        return cls(Coded.of(whole), np.fromiter(map(len, parts), np.int64, len(parts)))

    def replace(self, **changes: Any) -> "Records":
        return dataclasses.replace(self, **changes)

    def place(self, index: int) -> str:
        """Where an entry of `labels` lies, for a message. Positions count from 0."""
        if len(self.lengths) == 1:
            return f"position {index}"
        ends = np.cumsum(self.lengths)
        record = int(np.searchsorted(ends, index, side="right"))
        name = record + 1 if self.names is None else repr(self.names[record])
        return f"position {index - ends[record] + self.lengths[record]} of record {name}"


def _alike(arrays: Sequence[np.ndarray]) -> bool:
    """Whether joining them keeps every value: numbers joined to text would become text."""
    kinds = {array.dtype.kind for array in arrays}
    return (len(kinds) == 1 or kinds <= set("iubf")) and {array.ndim for array in arrays} == {1}
