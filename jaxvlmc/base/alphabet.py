"""The correspondence between users' labels and the symbols 0..m-1 of the array core."""

import dataclasses
import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

_INTEGER = re.compile(r"[+-]?[0-9]+")


def label_of(value: Any) -> str | None:
    """The label that a value stands for, or None for a gap (None, NaN or an empty string)."""
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return None
        return str(int(value)) if float(value).is_integer() else str(value)
    return None if value is None else str(value) or None


@dataclasses.dataclass(frozen=True, init=False)
class Alphabet:
    """Ordered labels. Symbol i has the label `labels[i]`, which is always a string."""

    labels: tuple[str, ...]

    def __init__(self, labels: Iterable[Any]) -> None:
        named = [label_of(label) for label in labels]
        if not named or None in named:
            raise ValueError(f"An alphabet needs one or more labels, none empty, not {named}.")
        label, times = Counter(named).most_common(1)[0]
        if times > 1:
            raise ValueError(f"The alphabet lists {label!r} {times} times. List each label once.")
        object.__setattr__(self, "labels", tuple(named))

    @classmethod
    def of_size(cls, num_symbols: int) -> "Alphabet":
        """The labels "0", "1", ... ."""
        return cls(range(num_symbols))

    @classmethod
    def infer(cls, values: Iterable[Any]) -> "Alphabet":
        """The labels seen, sorted: numerically if every one is an integer."""
        labels = sorted({label for label in map(label_of, values) if label is not None})
        if all(_INTEGER.fullmatch(label) for label in labels):
            labels.sort(key=int)
        return cls(labels)

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[str]:
        return iter(self.labels)

    def __str__(self) -> str:
        shown = ", ".join(self.labels[:30])
        return shown if len(self) <= 30 else f"{shown}, ... ({len(self)} labels)"

    @functools.cached_property
    def _symbols(self) -> dict[str | None, int]:
        return {None: -1} | {label: symbol for symbol, label in enumerate(self.labels)}

    @functools.cached_property
    def separator(self) -> str:
        """What stands between labels in a written word: nothing if each is one character."""
        return "" if all(len(label) == 1 for label in self.labels) else " "

    def symbol(self, label: Any) -> int:
        """The symbol of one label."""
        symbol = self._symbols.get(label_of(label), -1)
        if symbol < 0:
            raise ValueError(f"The symbol {label!r} is not in the alphabet ({self}).")
        return symbol

    def split(self, text: str) -> list[str]:
        """The labels in a written word, the inverse of `format`."""
        if not self.separator:
            return list(text)
        return [text] if text in self._symbols else text.split()

    def encode(self, values: Iterable[Any]) -> np.ndarray:
        """Labels as an int32 array of symbols, with -1 for each gap."""
        values = self.split(values) if isinstance(values, str) else values
        items = np.asarray(values).tolist() if hasattr(values, "__array__") else list(values)
        known = {value: self._symbols.get(label_of(value), -2) for value in set(items)}
        symbols = np.fromiter(map(known.__getitem__, items), np.int32, len(items))
        if symbols.size and symbols.min() == -2:
            position = int(symbols.argmin())
            raise ValueError(
                f"The symbol {items[position]!r} at position {position} is not in the "
                f"alphabet ({self}). Add it to the alphabet, or remove it from the data."
            )
        return symbols

    def decode(self, symbols: Any) -> list[str | None]:
        """Symbols as labels, with None for each gap."""
        return [self.labels[s] if s >= 0 else None for s in np.asarray(symbols).tolist()]

    def format(self, word: Iterable[int]) -> str:
        """A word of symbols as text, oldest symbol first."""
        return self.separator.join(self.labels[symbol] for symbol in word)
