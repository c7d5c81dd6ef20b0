"""Read sequences from FASTA and plain text."""

import os
from pathlib import Path
from typing import Any

from jaxvlmc.io.dataset import Dataset

_BASES = set("ACGTU")
_AMBIGUOUS = set("NRYSWKMBDHV-.")
_LONGEST_TOKEN = 40


def read_sequences(path: str | os.PathLike[str], alphabet: Any = None) -> Dataset:
    """Read a FASTA file, or text with a record on each line or a single symbol on each line."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if text.lstrip().startswith(">"):
        return Dataset.of(_fasta_records(text, alphabet), alphabet)
    return Dataset.of(_text_records(text), alphabet)


def _fasta_records(text: str, alphabet: Any) -> list[list[str | None]]:
    from io import BytesIO

    import dnaio

    with dnaio.FastaReader(BytesIO(text.strip().encode("ascii", "replace"))) as reader:
        records = ["".join(record.sequence.upper().split()) for record in reader]
    nucleotides = set().union(*records) <= _BASES | _AMBIGUOUS
    gaps = _AMBIGUOUS - set(alphabet or ()) if nucleotides else set()
    return [[None if letter in gaps else letter for letter in record] for record in records]


def _text_records(text: str) -> list[list[str]]:
    lines = [line.split() for line in text.splitlines() if line.strip()]
    if all(len(pieces) == 1 and len(pieces[0]) == 1 for pieces in lines):
        return [[pieces[0] for pieces in lines]]
    spaced = any(len(pieces) > 1 for pieces in lines)
    if spaced and all(len(piece) <= _LONGEST_TOKEN for pieces in lines for piece in pieces):
        return lines
    return [list("".join(pieces)) for pieces in lines]
