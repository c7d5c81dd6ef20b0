"""Records of labels, encoded for the array core."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from jaxvlmc.base.alphabet import Alphabet, label_of
from jaxvlmc.chains.tree import as_alphabet


@dataclasses.dataclass(frozen=True, eq=False)
class Dataset:
    """One or more records as arrays of symbols, with -1 for each missing value."""

    records: tuple[np.ndarray, ...]
    alphabet: Alphabet

    @classmethod
    def from_records(cls, records: Sequence[Sequence[Any]], alphabet: Any = None) -> "Dataset":
        """Encode records of labels. The alphabet defaults to the labels seen, sorted."""
        seen = set().union(*records)
        if all(label_of(value) is None for value in seen):
            raise ValueError("The data hold no symbols.")
        if alphabet is None:
            _refuse_fractions(seen)
        alphabet = Alphabet.infer(seen) if alphabet is None else as_alphabet(alphabet)
        return cls(tuple(alphabet.encode(list(record)) for record in records), alphabet)

    @classmethod
    def of(cls, data: Any, alphabet: Any = None) -> "Dataset":
        """A string, list, array or Series as one record, or a collection of them as many."""
        if isinstance(data, Dataset):
            if alphabet is None:
                return data
            return cls.from_records([data.alphabet.decode(r) for r in data.records], alphabet)
        items = _as_list(data)
        nested = any(isinstance(item, Iterable) and not isinstance(item, str) for item in items)
        return cls.from_records([_as_list(item) for item in items] if nested else [items], alphabet)

    def joined(self) -> np.ndarray:
        """All records in one array, with a gap after each."""
        gap = np.full(1, -1, np.int32)
        return np.concatenate([part for record in self.records for part in (record, gap)])

    def __str__(self) -> str:
        gaps = sum(int((record < 0).sum()) for record in self.records)
        symbols = sum(map(len, self.records)) - gaps
        return (
            f"records: {len(self.records):,}; symbols: {symbols:,}; gaps: {gaps:,}; "
            f"alphabet: {self.alphabet}"
        )


def _as_list(values: Any) -> list[Any]:
    return np.asarray(values).tolist() if hasattr(values, "__array__") else list(values)


def _refuse_fractions(values: set[Any]) -> None:
    for value in values:
        if isinstance(value, float) and label_of(value) is not None and not value.is_integer():
            raise ValueError(f"The data hold the fraction {value}. Cut numbers into classes first.")
