"""Write a sequence so that `read_sequences` reads it back exactly."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from jaxvlmc.base.text import printable
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.data.symbols import MISSING
from jaxvlmc.io.options import Options
from jaxvlmc.io.sequences import parse
from jaxvlmc.io.text import WIDTH

_SYMBOLS_PER_WRITE = 2**20


def write_sequences(records: Any, alphabet: Alphabet, file: Any) -> None:
    """Write each record of symbols on a line. A negative symbol is a gap.

    The form is the plainest that reads back with no option: characters, then labels between
    separators with NA for a gap, and otherwise JSON lists.
    """
    records = [np.asarray(record) for record in records]
    separators = dict.fromkeys([alphabet.separator, alphabet.separator or " "])
    plain = next((mark for mark in separators if _reads_back(records, alphabet, mark)), None)
    for piece in _as_lines(records, alphabet, plain):
        file.write(piece)


def _as_lines(records: list[np.ndarray], alphabet: Alphabet, mark: str | None) -> Iterator[str]:
    """The text, in pieces: labels with `mark` between them, or JSON lists if it is None."""
    opening, closing, labels = "", "\n", [*alphabet, "NA"]
    if mark is None:
        quoted = [json.dumps(label, ensure_ascii=not label.isprintable()) for label in alphabet]
        opening, mark, closing, labels = "[", ", ", "]\n", [*quoted, "null"]
    table = np.array(labels, object)
    for record in records:
        yield opening
        for start in range(0, len(record), _SYMBOLS_PER_WRITE):
            part = np.maximum(record[start : start + _SYMBOLS_PER_WRITE].astype(np.int64), -1)
            yield mark * bool(start) + mark.join(table[part].tolist())
        yield closing


def _reads_back(records: list[np.ndarray], alphabet: Alphabet, mark: str) -> bool:
    """Try the reader on as much as it examines to choose a reading, and on every label."""
    if any(printable(label) != label for label in alphabet):
        return False
    labels = np.arange(-any((record < 0).any() for record in records), len(alphabet))
    probe = [r if len(r) <= WIDTH else np.r_[r[:WIDTH], labels] for r in records]
    text = "".join(_as_lines(probe, alphabet, mark))
    try:
        readings = (Dataset.of(parse(text, Options(given)), alphabet) for given in (None, alphabet))
        expected = [np.where(r < 0, MISSING, r.astype(int)).tolist() for r in probe]
        return all([record.tolist() for record in data.records] == expected for data in readings)
    except ValueError:
        return False
