"""FASTA and FASTQ, and the conventions of bases and amino acids."""

import io
import re
from collections.abc import Set
from typing import Any

import numpy as np

from jaxvlmc.data.records import Records
from jaxvlmc.io.options import Options

_BASES = frozenset("ACGTU")
_UNKNOWN_BASES = frozenset("NRYSWKMBDHVX-.?*~")
_UNKNOWN_RESIDUES = frozenset("XBZJ-.?*~")
_SUFFIXES = re.compile(r"\.(fast[aq]|f[aq]|fas|f[nas]a|ffn)")
_OTHER_FORMATS = re.compile(
    r"^(?:(?P<GenBank>LOCUS +\S+ +\d+ (bp|aa))|(?P<Clustal>(CLUSTAL|MUSCLE)\b.*(alignment|\n\n))"
    r"|(?P<EMBL>ID   \S+.*\n[A-Z]{2}\b)|(?P<Stockholm># STOCKHOLM)|(?P<NEXUS>#NEXUS)"
    r"|(?P<PHYLIP> *\d+ +\d+ *\n\S+ +[A-Z-]{10})|(?P<SAM>@(HD|SQ)\t))",
    re.MULTILINE,
)
_FASTA = re.compile(r"(\s*^[#;].*)*\s*^ *>(?![0-9]{40}).*\n\s*[^>\n]+$", re.MULTILINE)
_FASTQ = re.compile(r"\s*@.*\n.*\n\+")
_LETTERS = r"[ \t]*([ACGTUNacgtun-]{4,}|[A-Z*-]{20,}) *$"


def detect(content: str, suffix: str) -> str | None:
    """The format, if the file's name or first lines say that it is FASTA or FASTQ."""
    head = content[:50_000]
    if other := _OTHER_FORMATS.search(head, 0, 2000):
        raise ValueError(f"The {other.lastgroup} format is not read. Export the file as FASTA.")
    if _FASTQ.match(head) or re.search(rf"^@.*\n{_LETTERS}\n\+", head, re.MULTILINE):
        return "fastq"
    if _FASTA.match(head) or re.search(rf"^>.*\n+{_LETTERS}", head, re.MULTILINE):
        return "fasta"
    named = _SUFFIXES.fullmatch(suffix) and re.search(r"^ *[>@]", head, re.MULTILINE)
    return None if not named else "fastq" if suffix.endswith("q") else "fasta"


def read(content: str, kind: str, options: Options) -> Records:
    """A record for each entry, named by the first word of its header."""
    import dnaio

    if options.numeric or options.split or options.record_separator:
        raise ValueError(f"{kind.upper()} cannot be split, cut or binned. Try --format text.")
    reader: Any = dnaio.FastaReader if kind == "fasta" else dnaio.FastqReader
    names, sequences, qualities = [], [], []
    try:
        with reader(io.BytesIO(_entries(content, kind))) as entries:
            for entry in entries:
                names.append(entry.id.strip() or entry.name.strip())
                sequences.append(entry.sequence)
                qualities.append(entry.qualities)
    except dnaio.FileFormatError as error:
        raise ValueError(f"{str(error).rstrip('.')}. Repair it, or give --format text.") from None
    records = Records.many(sequences)
    if any(map(str.isspace, records.labels.values.values())):
        records = Records.many(["".join(sequence.split()) for sequence in sequences])
    records = records.replace(names=names, layout=kind.upper())
    if kind == "fastq":
        scores = np.frombuffer("!".join([*qualities, ""]).encode(), np.uint8)
        if len(scores) != len(records.labels.codes) + len(names) or scores.min(initial=33) < 33:
            raise ValueError("A read or its qualities hold a space. Remove it.")
        records = records.replace(qualities=scores - 33)
    return fold_letters(records, options)


def _entries(content: str, kind: str) -> bytes:
    """The file from its first header on, without what dnaio rejects and other programs allow."""
    first = re.search(r"^ *>" if kind == "fasta" else r"^@", content, re.MULTILINE)
    if first and not re.search(f"^{_LETTERS}", content[: first.start()], re.MULTILINE):
        content = content[first.start() :]
    if kind == "fasta":
        if re.search(r"\n *1 +[A-Za-z]", content[:50_000]):  # positions, as GenBank prints them
            content = re.sub(r"\n *[0-9]+ +(?=[A-Za-z])", "\n", content)
        content = content.replace("\n;", "\n#") if ";" in content else content
    elif re.search(r"\n(?<=[ \n]\n)", content):  # a read may be empty, so not every blank line goes
        entries = re.findall(r"\s*(\S.*(?:\n.*){0,3})", content.rstrip(" ") + "\n")
        content = re.sub(" +\n", "\n", "\n".join(entries) + "\n")
    return content.encode("ascii", "backslashreplace")


def need_folding(characters: Set[str]) -> bool:
    """Whether the characters of other text are bases, and not just the four in one case."""
    letters = {character.upper() for character in characters}
    tidy = characters <= _BASES or characters <= set("acgtu")
    return not tidy and letters <= _BASES | set("N-") and len(letters & _BASES) >= 3


def fold_letters(records: Records, options: Options) -> Records:
    """Fold case, and turn ambiguity codes into gaps unless they are declared."""
    declared, labels = options.declared, records.labels
    missing = {code.upper() for code in options.missing}
    unknown = missing | _unknown_letters(records, missing | {label.upper() for label in declared})
    fold = options.fold if options.case else str.upper

    def tidy(letter: str) -> str | None:
        if letter in declared:
            return letter
        if options.case != "keep" and letter.swapcase() in declared:
            return letter.swapcase()
        return options.missing_as if letter.upper() in unknown else fold(letter)

    lost = {value for value in labels.values.values() if tidy(value) == options.missing_as}
    return records.replace(labels=labels.map(tidy)).noting_missing(lost)


def _unknown_letters(records: Records, expected: set[str]) -> frozenset[str]:
    """The codes that stand for no one letter, which differ between bases and amino acids."""
    letters = {letter.upper() for letter in records.labels.values.values()}
    if not (strays := letters - _BASES - _UNKNOWN_BASES):
        return _UNKNOWN_BASES
    head = "".join(map(records.labels.values.__getitem__, records.labels.codes[:50_000].tolist()))
    runs = re.findall("[ACGTU]{16,}", head.upper())  # no protein has such a run with all four
    slip = len(letters & _BASES) > 3 and len(letters - _BASES - {"N"}) == 1
    if any(map(str.isalpha, strays)) and not (slip or any(len(set(run)) > 3 for run in runs)):
        return _UNKNOWN_RESIDUES
    if letters & _BASES and (odd := sorted(strays - expected)):
        raise ValueError(f"These look like bases but hold {odd}. Remove that, or give --missing.")
    return _UNKNOWN_BASES
