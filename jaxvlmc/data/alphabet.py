"""The correspondence between users' labels and the symbols 0..m-1 of the array core."""

import dataclasses
import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from jaxvlmc.base.checks import as_size
from jaxvlmc.data.symbols import BREAK, MISSING

MAX_LABELS = 2**20
"""The most distinct labels that data may hold."""

_INTEGER = re.compile(r"[+-]?[0-9]{1,100}")
_CHUNK = 2**16  # NumPy widens indices to 64 bits, so long arrays are looked up in pieces
_LARGEST_CODE = 2**21  # above every Unicode character
_UNKNOWN = -3


def label_of(value: Any) -> str | None:
    """The label that a value stands for, or None if it is missing (None, NaN or "")."""
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return None
        return str(int(value)) if float(value).is_integer() else str(value)
    if value is None or type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return None
    return (value.decode() if isinstance(value, bytes) else str(value)) or None


@dataclasses.dataclass(frozen=True, eq=False)
class Coded:
    """A long sequence of few distinct values. Position i holds `values[codes[i]]`.

    Whatever is done to labels (trimming, folding case, cutting into classes) is done to `values`,
    so Python never visits the positions.
    """

    values: dict[int, Any]
    codes: np.ndarray

    @classmethod
    def of(cls, sequence: Any) -> "Coded":
        """The characters of a string, or the items of a list, flat array or Series."""
        if isinstance(sequence, str):
            codec, dtype = ("ascii", "u1") if sequence.isascii() else ("utf-32-le", "<u4")
            return cls.of(np.frombuffer(sequence.encode(codec), dtype)).map(chr)
        if hasattr(sequence, "factorize"):
            codes, values = sequence.factorize()
            return cls({-1: None} | dict(enumerate(values.tolist())), np.asarray(codes))
        if np.ma.is_masked(sequence):
            sequence = sequence.tolist()
        if hasattr(sequence, "__array__"):
            array = np.asarray(sequence)
            if array.ndim != 1:
                raise ValueError(f"A sequence has one axis, but this one has shape {array.shape}.")
            if array.size and array.dtype.kind in "iubfUS":
                return cls._of_array(array)
            sequence = array.tolist()
        return cls._of_items(sequence if isinstance(sequence, list) else list(sequence))

    @classmethod
    def _of_array(cls, array: np.ndarray) -> "Coded":
        if array.dtype.kind == "b":
            array = array.view(np.uint8)
        if array.dtype.kind in "iu":
            low, high = min(int(array.min()), 0), max(int(array.max()), 0)
            if high - low < _LARGEST_CODE:
                seen = np.zeros(high - low + 1, bool)
                for part in _chunks(array):
                    seen[array[part].astype(np.intp, copy=False)] = True
                codes = np.flatnonzero(seen)
                codes[codes > high] -= len(seen)
                return cls({code: code for code in codes.tolist()}, array)
        distinct = array[:0]
        for part in _chunks(array, MAX_LABELS):
            distinct = np.union1d(distinct, array[part])
            check_label_count(len(distinct))
        codes = np.empty(len(array), np.min_scalar_type(len(distinct)))
        for part in _chunks(array):
            codes[part] = np.searchsorted(distinct, array[part])
        return cls(dict(enumerate(distinct)), codes)

    @classmethod
    def _of_items(cls, items: list[Any]) -> "Coded":
        index = defaultdict(itertools.count().__next__)  # numbers each value as it first appears
        try:
            codes = np.fromiter(map(index.__getitem__, items), np.uint32, len(items))
        except TypeError as error:
            raise ValueError(f"A label must be a string or a number ({error}).") from None
        return cls(dict(enumerate(index)), codes.astype(np.min_scalar_type(len(index))))

    def map(self, function: Callable[[Any], Any]) -> "Coded":
        """The sequence with `function` applied to each value."""
        return Coded({code: function(value) for code, value in self.values.items()}, self.codes)

    def to_array(self, dtype: Any) -> np.ndarray:
        """The values, which must be numbers, position by position."""
        table = np.zeros(max([0, *self.values]) - min([0, *self.values]) + 1, dtype)
        table[list(self.values)] = list(self.values.values())
        result = np.empty(len(self.codes), dtype)
        for part in _chunks(self.codes):
            table.take(self.codes[part].astype(np.intp, copy=False), out=result[part], mode="wrap")
        return result


def check_label_count(count: int) -> None:
    if count > MAX_LABELS:
        raise ValueError(
            f"The data hold more than {MAX_LABELS:,} distinct labels, which is the limit. "
            "Merge rare labels, or cut numbers into classes (--breaks)."
        )


def _chunks(array: np.ndarray, size: int = _CHUNK) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, len(array), size))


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
        return cls(range(as_size("The number of symbols", num_symbols, 1, MAX_LABELS)))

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
        return {None: MISSING} | {label: symbol for symbol, label in enumerate(self.labels)}

    @functools.cached_property
    def separator(self) -> str:
        """What stands between labels in a written word: nothing if each is one character."""
        if all(len(label) == 1 for label in self.labels):
            return ""
        text = "".join(self.labels)
        if len(text.split()) == 1 and text == text.strip():
            return " "
        marks = itertools.chain(">|/;", (">" * times for times in itertools.count(2)))
        return f" {next(mark for mark in marks if mark not in text)} "

    def symbol(self, label: Any) -> int:
        """The symbol of one label."""
        symbol = self._symbols.get(label_of(label), BREAK)
        if symbol < 0:
            raise ValueError(f"The symbol {label!r} is not in the alphabet ({self}).")
        return symbol

    def split(self, text: str) -> list[str]:
        """The labels in a written word, the inverse of `format`."""
        if not self.separator:
            return list(text)
        if text in self._symbols:
            return [text]
        listed = self.separator != " " and self.separator in text
        return text.split(self.separator) if listed else text.split()

    def encode(self, values: Iterable[Any]) -> np.ndarray:
        """Labels as an int32 array of symbols, with `MISSING` for None and NaN."""
        values = self.split(values) if isinstance(values, str) and self.separator else values
        return self.look_up(Coded.of(values), "position {}".format).astype(np.int32)

    def look_up(self, sequence: Coded, place: Callable[[int], str]) -> np.ndarray:
        """Symbols in the narrowest signed type. `place(i)` names position i in a message."""
        known = sequence.map(lambda value: self._symbols.get(label_of(value), _UNKNOWN))
        symbols = known.to_array(np.min_scalar_type(-len(self)))
        if _UNKNOWN in known.values.values() and symbols.min(initial=0) == _UNKNOWN:
            position = int(symbols.argmin())
            label = label_of(sequence.values[int(sequence.codes[position])])
            raise ValueError(
                f"The symbol {label!r:.80} at {place(position)} is not in the alphabet ({self}). "
                "Add it to the alphabet, or remove it from the data."
            )
        return symbols

    def decode(self, symbols: Any) -> list[str | None]:
        """Symbols as labels, with None for each negative one."""
        return [self.labels[s] if s >= 0 else None for s in np.asarray(symbols).tolist()]

    def format(self, word: Iterable[int]) -> str:
        """A word of symbols as text, oldest symbol first."""
        return self.separator.join(self.labels[symbol] for symbol in word)


def as_alphabet(alphabet: Any) -> Alphabet:
    """An alphabet from its size or its labels."""
    if isinstance(alphabet, Alphabet):
        return alphabet
    return Alphabet(alphabet) if isinstance(alphabet, Iterable) else Alphabet.of_size(alphabet)
