"""Records of labels, encoded for the array core."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxvlmc.base.checks import MAX_LENGTH, as_parameter
from jaxvlmc.base.text import printable
from jaxvlmc.data.alphabet import Alphabet, Coded, as_alphabet, check_label_count, label_of
from jaxvlmc.data.containers import gather
from jaxvlmc.data.covariates import Cells
from jaxvlmc.data.records import Records
from jaxvlmc.data.symbols import BREAK, MISSING


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """One or more records as symbols, with `MISSING` for each missing value. Build one with `of`.

    Attributes:
        alphabet: The label of each symbol.
        lengths: The length of each record, its missing values included.
        weights: How many times each record counts, or None for once each.
        names: The name of each record, or None.
        layout: How a file or table was read, in words.
        qualities: For FASTQ, the Phred score of each position of `joined()`. Otherwise None.
        covariates: The columns that `read_sequences` was asked to keep beside the symbols.
    """

    _symbols: np.ndarray
    alphabet: Alphabet
    lengths: np.ndarray
    weights: np.ndarray | None = None
    names: Sequence[str] | None = None
    layout: str = ""
    qualities: np.ndarray | None = None
    covariates: Cells | None = None

    @classmethod
    def of(cls, data: Any, alphabet: Any = None, weights: Any = None) -> "Dataset":
        """A string, list, array or Series as one record, or a collection of them as many.

        - A string is one record of characters, spaces included. `"0 1 1"`, `"home > cart"` and
          `"EM-EM-SC-SC"` are split. Lines count as a list.
        - Labels in a list, array, Series or column vector are one record. None, NaN, `""` and
          masked entries are missing. Ordered categories keep their order. An id that repeats in a
          Series' index divides it into records.
        - Spelt strings (`["ACGT", "TTGA"]`), sentences, lists or dicts of records, 2-D arrays and
          groupbys give a record per item, row or group.

        An `alphabet` settles how strings divide, as does nesting: `[words]` is one record.

        Args:
            data: None and NaN are missing. A list of words is one record, and a list of strings
                that are spelt from a few characters is many.
            alphabet: The labels, in order. By default, those seen, sorted.
            weights: A number for each record.
        """
        alphabet = None if alphabet is None else as_alphabet(alphabet)
        if isinstance(data, Dataset):
            dataset = data if alphabet in (None, data.alphabet) else data._recoded(alphabet)
        else:
            records = data if isinstance(data, Records) else gather(data, alphabet)
            dataset = cls._encoded(records, alphabet)
            weights = records.weights if weights is None else weights
        if weights is None:
            return dataset
        return dataclasses.replace(dataset, weights=_as_weights(weights, len(dataset.lengths)))

    @classmethod
    def _encoded(cls, records: Records, alphabet: Alphabet | None) -> "Dataset":
        size = len(records.labels.codes) + len(records.lengths)
        if size > MAX_LENGTH:
            raise ValueError(
                f"The data hold {size:,} positions, and the limit is {MAX_LENGTH:,}. Use a part."
            )
        if all(label_of(value) is None for value in records.labels.values.values()):
            raise ValueError("The data hold no symbols.")
        alphabet = alphabet or _infer_alphabet(records)
        symbols = _separated(alphabet.look_up(records.labels, records.place), records.lengths)
        beside = records.names, records.layout, records.qualities, records.covariates
        return cls(symbols, alphabet, records.lengths, None, *beside)

    def _recoded(self, alphabet: Any) -> "Dataset":
        seen = Coded.of(self._symbols).map(lambda s: self.alphabet.labels[s] if s >= 0 else None)
        place = Records(seen, self.lengths + 1, self.names).place
        symbols = np.where(self._symbols == BREAK, BREAK, alphabet.look_up(seen, place))
        symbols.flags.writeable = False
        return dataclasses.replace(self, _symbols=symbols, alphabet=alphabet)

    @functools.cached_property
    def records(self) -> tuple[np.ndarray, ...]:
        """Each record's symbols."""
        ends = np.cumsum(self.lengths + 1) - 1
        spans = map(slice, (ends - self.lengths).tolist(), ends.tolist())
        return tuple(map(self._symbols.__getitem__, spans))

    def record(self, name: str | int) -> "Dataset":
        """One record, by its name or by its number counted from 1, with the whole's alphabet."""
        names, key = list(self.names or ()), str(name)
        if names.count(key) > 1:
            raise ValueError(f"{names.count(key)} records are named {key!r}. Give a number.")
        index = names.index(key) if key in names else int(key) - 1 if key.isdecimal() else -1
        if not 0 <= index < len(self.lengths):
            example = f"a name such as {names[0]!r}, or " if names else ""
            raise ValueError(
                f"There is no record {key!r}. Give {example}a number from 1 to {len(self.lengths)}."
            )
        start = int(self.lengths[:index].sum()) + index
        span, part = slice(start, start + self.lengths[index] + 1), slice(index, index + 1)
        cells = slice(start - index, start - index + self.lengths[index])
        return dataclasses.replace(
            self,
            covariates=self.covariates and self.covariates.part(cells),
            _symbols=self._symbols[span],
            lengths=self.lengths[part],
            weights=None,
            names=names[part] or None,
            qualities=None if self.qualities is None else self.qualities[span],
        )

    def joined(self) -> np.ndarray:
        """All records in one read-only array of the narrowest type, with `BREAK` after each."""
        return self._symbols

    def __repr__(self) -> str:
        gaps = int(np.count_nonzero(self._symbols == MISSING))
        weight = "" if self.weights is None else f"total weight: {self.weights.sum():,.12g}; "
        return printable(
            f"records: {len(self.lengths):,}; symbols: {int(self.lengths.sum()) - gaps:,}; "
            f"gaps: {gaps:,}; {weight}alphabet: {self.alphabet}"
        )


def _infer_alphabet(records: Records) -> Alphabet:
    seen = {label_of(value): value for value in records.labels.values.values()}
    for label, value in seen.items():
        if label and isinstance(value, float | np.floating) and not value.is_integer():
            raise ValueError(
                f"The data hold the fraction {value}. Cut numbers into classes first, as "
                "pandas.cut does, or declare the alphabet."
            )
    check_label_count(len(seen))
    if records.order is not None:
        ranked = [label for label in map(label_of, records.order) if label in seen]
        return Alphabet(ranked + sorted(filter(None, seen.keys() - set(ranked))))
    return Alphabet.infer(seen)


def _separated(symbols: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The symbols with a break after each record."""
    joined = np.full(len(symbols) + len(lengths), BREAK, symbols.dtype)
    if len(lengths) == 1:
        joined[:-1] = symbols
    else:
        inside = np.ones(len(joined), bool)
        inside[np.cumsum(lengths + 1) - 1] = False
        joined[inside] = symbols
    joined.flags.writeable = False
    return joined


def _as_weights(weights: Any, num_records: int) -> np.ndarray:
    weights = np.asarray(as_parameter("weights", weights))
    if weights.shape != (num_records,):
        raise ValueError(
            f"Give one weight for each of the {num_records:,} records, not shape {weights.shape}."
        )
    valid = (weights >= 0) & (weights < 2**53)
    if not valid.all():
        record = int(valid.argmin())
        raise ValueError(
            f"Record {record + 1} has the weight {weights[record]:g}. Give a number from 0 to 2^53."
        )
    if not weights.any():
        raise ValueError("Every weight is 0. Give some record a positive one.")
    return weights if (weights % 1).any() else weights.astype(np.int64)
