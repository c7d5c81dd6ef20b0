"""Write a sequence so that `read_sequences` reads it back exactly, and tables of results."""

import json
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from jaxvlmc.base.text import printable
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.io.atomic import write_atomically
from jaxvlmc.io.cleaning import NUMBER
from jaxvlmc.io.options import Options
from jaxvlmc.io.sequences import parse
from jaxvlmc.io.text import HEAD

_SYMBOLS_PER_WRITE = 2**20


def write_sequences(records: Any, alphabet: Alphabet, file: Any) -> None:
    """Write each record of symbols on a line. A negative symbol is a gap.

    The form is the plainest that reads back with no option: characters, then labels between
    separators with NA for a gap, and otherwise JSON lists.
    """
    records = [np.asarray(record) for record in records]
    for separator in dict.fromkeys([alphabet.separator, alphabet.separator or " "]):
        if _reads_back(records, alphabet, separator):
            return _write(records, [*alphabet, "NA"], ("", separator, "\n"), file.write)
    quoted = [json.dumps(label, ensure_ascii=not label.isprintable()) for label in alphabet]
    return _write(records, [*quoted, "null"], ("[", ", ", "]\n"), file.write)


def _write(
    records: list[np.ndarray],
    spellings: list[str],
    marks: tuple[str, str, str],
    write: Callable[[str], Any],
) -> None:
    opening, separator, closing = marks
    table = np.array(spellings, object)
    for record in records:
        write(opening)
        for start in range(0, len(record), _SYMBOLS_PER_WRITE):
            part = np.maximum(record[start : start + _SYMBOLS_PER_WRITE].astype(np.int64), -1)
            write(separator * bool(start) + separator.join(table[part].tolist()))
        write(closing)


def _reads_back(records: list[np.ndarray], alphabet: Alphabet, separator: str) -> bool:
    """Try the reader on as much as it examines to choose a reading, and on every label."""
    if any(printable(label) != label for label in alphabet):
        return False
    kept = int(np.searchsorted(np.cumsum([len(record) for record in records]), 20 * HEAD)) + 1
    probe = [record[: 20 * HEAD] for record in records[:kept]]
    if sum(map(len, probe)) < sum(map(len, records)):
        lowest = -any((record < 0).any() for record in records)
        probe[-1] = np.r_[probe[-1], lowest : len(alphabet)]
    written: list[str] = []
    _write(probe, [*alphabet, "NA"], ("", separator, "\n"), written.append)
    expected = [alphabet.decode(record) for record in probe]
    return all(_read("".join(written), declared) == expected for declared in (None, alphabet))


def _read(text: str, alphabet: Alphabet | None) -> list[list[str | None]] | None:
    try:
        dataset = Dataset.of(parse(text, Options(alphabet)), alphabet)
    except ValueError:
        return None
    return [dataset.alphabet.decode(record) for record in dataset.records]


def write_csv(frame: Any, path: str | os.PathLike[str]) -> None:
    """Write a DataFrame, without its index, atomically.

    Control characters are spelt out, and text that a spreadsheet would run as a formula, such as
    `=1+1`, gets a leading apostrophe.
    """
    safe = frame.set_axis([_as_text(name) for name in frame.columns], axis="columns")
    for j, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "iufbmM":
            safe.isetitem(j, frame.iloc[:, j].astype(object).map(_as_text))
    write_atomically(path, safe.to_csv(index=False, lineterminator="\r\n").encode())


def _as_text(value: Any) -> Any:
    if not isinstance(value, str) or NUMBER.fullmatch(value):
        return value
    return "'" * value.lstrip().startswith(tuple("=+-@")) + printable(value)
