"""What every reader produces: labels laid end to end, not yet tied to an alphabet."""

import dataclasses
import itertools
from collections.abc import Sequence, Set
from typing import Any

import numpy as np

from jaxvlmc.data.alphabet import Coded
from jaxvlmc.data.spelling import pieces


@dataclasses.dataclass(frozen=True, eq=False)
class Records:
    """Records of these `lengths`. `order`, if known, is how the labels sort.

    `spelt` says that the labels are the characters of strings. Labels in `exact` were quoted
    as strings, so they are not numbers whatever they look like. `qualities` has an entry for each
    label, and one more after each record.
    """

    labels: Coded
    lengths: np.ndarray
    names: Sequence[str] | None = None
    weights: np.ndarray | None = None
    order: Sequence[Any] | None = None
    spelt: bool = False
    exact: frozenset[str] = frozenset()
    layout: str = ""
    qualities: np.ndarray | None = None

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
        lengths = np.fromiter(map(len, parts), np.int64, len(parts))
        return cls(Coded.of(whole), lengths, spelt=kinds == {str})

    @classmethod
    def split(cls, strings: Sequence[str], separator: str) -> "Records":
        """A record for each string, whose labels stand between separators."""
        if separator == " ":
            lengths = np.fromiter(map(len, map(str.split, strings)), np.int64, len(strings))
            records = cls(Coded.of(" ".join(strings).split()), lengths)
        elif len(separator) > 1:
            records = cls.many([pieces(string, separator) for string in strings])
        else:  # one split of the whole is much quicker than a list for each record
            strings = [string.rstrip(separator + " ") for string in strings]
            lengths = np.array([s.count(separator) + 1 if s else 0 for s in strings], np.int64)
            whole = separator.join(filter(None, strings))
            records = cls(Coded.of(whole.split(separator) if whole else []), lengths)
        return records.replace(labels=records.labels.map(str.strip))

    def as_column_vector(self) -> "Records":
        """One record, if each of these holds one label, as in hmmlearn's [[0], [1], [1]]."""
        if len(self.lengths) < 2 or (self.lengths != 1).any():
            return self
        return self.replace(lengths=np.array([len(self.lengths)]), layout="one record in a column")

    def replace(self, **changes: Any) -> "Records":
        return dataclasses.replace(self, **changes)

    def noting(self, *notes: str) -> "Records":
        """The same records, with more said about how they were read."""
        return self.replace(layout="; ".join(filter(None, [self.layout, *notes])))

    def noting_missing(self, values: Set[str]) -> "Records":
        listed = ", ".join(sorted(values - {""}))
        return self.noting(listed and f"{listed} read as missing")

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
