"""FASTA and FASTQ, and the conventions of bases and amino acids."""

import io
import re
from collections import Counter
from collections.abc import Set
from typing import Any

import numpy as np

from jaxvlmc.data.alphabet import Coded
from jaxvlmc.data.records import Records
from jaxvlmc.io.options import Options
from jaxvlmc.io.spelling import SAMPLE

_BASES = frozenset("ACGTU")
_UNKNOWN_BASES = frozenset("NRYSWKMBDHVX-.?*~")
_UNKNOWN_RESIDUES = frozenset("XBZJ-.?*~")
_SUFFIXES = {
    **dict.fromkeys([".fasta", ".fa", ".fas", ".fna", ".faa", ".ffn", ".fsa"], "fasta"),
    **dict.fromkeys([".fastq", ".fq"], "fastq"),
}
_FASTA = re.compile(r"(\s*^[#;].*)*\s*^ *>(?![0-9]{40}).*\n\s*[^>\n]+$", re.MULTILINE)
_FASTQ = re.compile(r"\s*@.*\n.*\n\+")
_SEQUENCE_LINE = re.compile(r"^\s*([ACGTUNacgtun]{4,}|[A-Z]{20,})\s*$", re.MULTILINE)


def detect(content: str, suffix: str) -> str | None:
    """The format, if the file's name or first lines say that it is FASTA or FASTQ."""
    head = content[:SAMPLE]
    if _FASTQ.match(head):
        return "fastq"
    if _FASTA.match(head):
        return "fasta"
    return _SUFFIXES.get(suffix) if re.search(r"^ *[>@]", head, re.MULTILINE) else None


def read(content: str, kind: str, options: Options) -> Records:
    """A record for each entry, named by the first word of its header."""
    import dnaio

    if options.numeric or options.split or options.record_separator:
        raise ValueError(
            f"This is {kind.upper()}, which holds letters: it cannot be split, cut or binned. "
            "If it is not, give --format text."
        )
    reader: Any = dnaio.FastaReader if kind == "fasta" else dnaio.FastqReader
    names, sequences, qualities = [], [], []
    try:
        with reader(io.BytesIO(_entries(content, kind))) as entries:
            for entry in entries:
                names.append(entry.id.strip() or entry.name.strip())
                sequences.append("".join(entry.sequence.split()))
                qualities.append(entry.qualities)
    except dnaio.FileFormatError as error:
        raise ValueError(f"{str(error).rstrip('.')}. Repair it, or give --format text.") from None
    records = Records.many(sequences).replace(names=names, layout=kind.upper())
    if kind == "fastq":
        scores = np.frombuffer("".join(qualities).encode(), np.uint8)
        if len(scores) != len(records.labels.codes) or scores.min(initial=33) < 33:
            raise ValueError(
                "A read or its qualities hold a space or control character. Remove it."
            )
        records = records.replace(qualities=scores - 33)
    return fold_letters(records, options)


def _entries(content: str, kind: str) -> bytes:
    """The file from its first header on, without what dnaio rejects and other programs allow."""
    first = re.search(r"^ *>" if kind == "fasta" else r"^@", content, re.MULTILINE)
    if first and not _SEQUENCE_LINE.search(content, 0, first.start()):
        content = content[first.start() :]
    content = content.replace("\n;", "\n#") if kind == "fasta" else content
    data = content.encode("ascii", "backslashreplace")
    return data if kind == "fasta" else _without_blank_lines(data)


def _without_blank_lines(fastq: bytes) -> bytes:
    """A read may be empty, so a blank line is dropped only where a header is due."""
    if b"\n\n" not in fastq and b" \n" not in fastq:
        return fastq
    entries = re.finditer(rb"\s*(\S.*(?:\n.*){0,3})", fastq.rstrip(b" ") + b"\n")
    return re.sub(rb" +\n", b"\n", b"".join(entry[1] + b"\n" for entry in entries))


def are_bases(labels: Set[str]) -> bool:
    """Whether the characters of a file that is not FASTA are DNA or RNA all the same."""
    letters = {label.upper() for label in labels}
    return letters <= _BASES | {"N", "-"} and len(letters & _BASES) >= 3


def fold_letters(records: Records, options: Options) -> Records:
    """Fold case, and turn ambiguity codes into gaps unless they are declared."""
    declared, labels = options.declared, records.labels
    missing = {code.upper() for code in options.missing}
    unknown = missing | _unknown_letters(labels, missing | {label.upper() for label in declared})
    fold = options.fold if options.case else str.upper

    def tidy(letter: str) -> str | None:
        if letter in declared:
            return letter
        if options.case != "keep" and letter.swapcase() in declared:
            return letter.swapcase()
        return options.missing_as if letter.upper() in unknown else fold(letter)

    lost = {value for value in labels.values.values() if tidy(value) == options.missing_as}
    return records.replace(labels=labels.map(tidy)).noting_missing(lost)


def _unknown_letters(labels: Coded, expected: Set[str]) -> Set[str]:
    """The codes that stand for no one letter, which differ between bases and amino acids."""
    letters = {letter.upper() for letter in labels.values.values()}
    strays = letters - _BASES - _UNKNOWN_BASES
    if not strays:
        return _UNKNOWN_BASES
    head = Counter(labels.values[code].upper() for code in labels.codes[:SAMPLE].tolist())
    if sum(head[base] for base in _BASES | {"N"}) <= 0.9 * head.total():
        return _UNKNOWN_RESIDUES
    if strays - expected:
        raise ValueError(
            f"These sequences look like bases but hold {sorted(strays - expected)}. Remove that, "
            "or list it under --missing or --alphabet."
        )
    return _UNKNOWN_BASES
