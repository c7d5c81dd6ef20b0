"""FASTA and FASTQ, and the conventions of bases and amino acids."""

import dataclasses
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
    r"|(?P<PHYLIP> *\d+ +\d+ *\n\S+ +[A-Z-]{10})|(?P<SAM>@(HD|SQ)\t)|(?P<RTF>\{\\rtf)"
    r"|(?P<HTML>\A\s*<(?i:!doctype html|html|table)\b)|(?P<XML><\?xml )|(?P<ARFF>(?i:@relation) )"
    r'|(?P<Praat>File type = "ooTextFile)|(?P<SPMF>((\d+ )+-1 ){2,}-2 *$))',
    re.MULTILINE,
)
_LETTERS = r"[ \t]*([ACGTUNacgtun-]{4,}|[A-Z*-]{20,}) *$"
_STARTS = {  # an entry at the very top, or one of unmistakable letters below a title
    "fastq": rf"\A\s*@.*\n.*\n\+|^@.*\n({_LETTERS}\n)+\+",
    "fasta": rf"\A(\s*^[#;].*)*\s*^ *>(?![0-9]{{40}}).*\n\s*[^<>\n]+$|^>.*\n+(;.*\n)*{_LETTERS}",
}


def detect(content: str, suffix: str) -> str | None:
    """The format, if the file's name or first lines say that it is FASTA or FASTQ."""
    head = content[:50_000]
    if other := _OTHER_FORMATS.search(head, 0, 2000):
        raise ValueError(f"The {other.lastgroup} format is not read. Export FASTA or CSV.")
    if _SUFFIXES.fullmatch(suffix) and (first := re.search(r"^ *([>@])", head, re.MULTILINE)):
        return "fastq" if first[1] == "@" else "fasta"
    return next((kind for kind, start in _STARTS.items() if re.search(start, head, re.M)), None)


def read(content: str, kind: str, options: Options) -> Records:
    """A record for each entry, named by the first word of its header."""
    import dnaio

    other = f", or give --format text if the file is not {kind.upper()}."
    if options.numeric or options.split or options.record_separator:
        raise ValueError(f"{kind.upper()} cannot be split, cut or binned. Drop that option{other}")
    reader: Any = dnaio.FastaReader if kind == "fasta" else dnaio.FastqReader
    names, sequences, qualities = [], [], bytearray()
    try:
        with reader(io.BytesIO(_entries(content, kind))) as entries:
            for entry in entries:
                names.append(entry.id.strip() or entry.name.strip())
                sequences.append(entry.sequence)
                qualities += entry.qualities_as_bytes() + b"!" if kind == "fastq" else b""
    except dnaio.FileFormatError as error:
        cure = "Repair it" + " so that each read has four lines" * (kind == "fastq")
        raise ValueError(f"{str(error).rstrip('.')}. {cure}{other}") from None
    records = Records.many(sequences)
    if any(map(str.isspace, records.labels.values.values())):
        records = Records.many(["".join(sequence.split()) for sequence in sequences])
    records = records.replace(names=names, layout=kind.upper())
    if kind == "fastq":
        scores = np.frombuffer(qualities, np.uint8)
        if len(scores) != len(records.labels.codes) + len(names) or scores.min(initial=33) < 33:
            raise ValueError("A read or its qualities hold a space. Remove it.")
        records = records.replace(qualities=np.subtract(scores, 33, out=scores))
    return records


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


def need_folding(records: Records, characters: Set[str], options: Options) -> bool:
    """Whether the characters of other text are bases, and not just the four in one case."""
    characters = (characters - set(options.missing)) | options.declared
    strays = {character for character in characters if character not in "ACGTUNacgtun-?"}
    if strays and not (options.split or options.declared) and _has_run_of_bases(records):
        raise _stray("bases", strays)
    tidy = characters <= _BASES or characters <= set("acgtu")
    return not (tidy or strays) and len(set(map(str.upper, characters)) & _BASES) >= 3


def with_conventions(records: Records, options: Options) -> Options:
    """The options that fold case, and make ambiguity codes missing unless they are declared."""
    asked = {code.upper() for code in options.missing}
    declared = {label.upper() for label in options.declared}
    codes = asked | _unknown_letters(records, asked | declared)
    codes -= set() if options.case == "keep" else declared
    missing = [*codes, *map(str.lower, codes)]
    return dataclasses.replace(options, missing=missing, case=options.case or "upper")


def _unknown_letters(records: Records, expected: set[str]) -> frozenset[str]:
    """The codes that stand for no one letter, which differ between bases and amino acids."""
    letters = {letter.upper() for letter in records.labels.values.values()}
    if not (strays := letters - _BASES - _UNKNOWN_BASES):
        return _UNKNOWN_BASES
    slip = len(letters & _BASES) > 3 and len(letters - _BASES - {"N"}) == 1
    bases = slip or _has_run_of_bases(records) or not any(map(str.isalpha, strays))
    odd = {stray for stray in strays - expected if bases or not stray.isalpha()}
    if odd and letters & _BASES:
        raise _stray("bases" if bases else "amino acids", odd)
    return _UNKNOWN_BASES if bases else _UNKNOWN_RESIDUES


def _has_run_of_bases(records: Records) -> bool:
    """No protein or song has a long run of the four bases and nothing else."""
    letters = map(records.labels.values.get, records.labels.codes[:50_000].tolist())
    head = "".join(filter(None, letters))
    return any(len(set(run)) > 3 for run in re.findall("[ACGTU]{16,}", head.upper()))


def _stray(kind: str, characters: Set[str]) -> ValueError:
    cure = "Remove that, or list it under --missing or --alphabet. --skip drops lines at the top."
    return ValueError(f"These look like {kind} but hold {sorted(characters)}. {cure}")
