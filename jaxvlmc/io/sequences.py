"""Read sequences from a file: open it, tell its format, and hand it to that format's reader."""

import csv
import dataclasses
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Sequence
from typing import Any

from jaxvlmc.data.alphabet import Alphabet, label_of
from jaxvlmc.data.containers import Frame, gather
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.data.records import Records
from jaxvlmc.io import fasta, lists, text
from jaxvlmc.io.cleaning import clean
from jaxvlmc.io.delimited import parse_table
from jaxvlmc.io.heading import find_data
from jaxvlmc.io.options import Columns, Options, check_limit
from jaxvlmc.io.roles import role_of
from jaxvlmc.io.rows import table_records
from jaxvlmc.io.tables import Table

_FENCE = re.compile(r"^```[a-z]* *$\n?", re.MULTILINE)
_RULE = re.compile(r"^(?=.*---)[-+|: ]+$\n?", re.MULTILINE)
_BOXED = re.compile(r"^ *([0-9]+\. )?\|([^|\n]*)\| *$", re.MULTILINE)  # Stata numbers the rows
_R_LABELS = re.compile(r'\s*\[1\]( +("[^"\s]{1,11}"|[^\s"[]+)){2,}+ *$', re.MULTILINE)  # as printed
_R_WRAP = re.compile(r"\n *\[(?!1\])[0-9]+\] ")
_R_MARGIN = re.compile(r"^( *\[1\] |[0-9 ]*Levels: .*)", re.MULTILINE)
_FLAT = str.maketrans("\t\n", "  ")
_OBJECT = re.compile(r'[\s\[]*\{\s*"[^"\n]*"\s*:')
_UNDERLINED = re.compile(r"\A(\s*.*[^\W\dACGTUN].*\n)(?=.*---)([-,;\t ]+\n)(?![\s\S]*\n\2)")


def read_sequences(
    path: Any,
    alphabet: Any = None,
    *,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    skip: int = 0,
    header: bool | None = None,
    column: Columns = None,
    id: Columns = None,
    time: Columns = None,
    gaps: bool | None = None,
    weight: Columns = None,
    split: str | None = None,
    record_separator: str | None = None,
    missing: Sequence[str] = (),
    missing_as: str | None = None,
    case: str | None = None,
    breaks: Sequence[float] | None = None,
    labels: Sequence[str] | None = None,
    decimal: str | None = None,
    bin_width: float | None = None,
    covariates: Sequence[str] = (),
) -> Dataset:
    """Read FASTA, FASTQ, text, JSON lists, a table or a workbook, compressed or not.

    The result's `layout` says how the file was read. Where two readings are plausible, a
    `ValueError` names the option that settles it: `--missing-as` there is `missing_as` here.

    Args:
        path: A file, "-" for standard input, or a DataFrame.
        alphabet: The labels, in order. A declared label is never read as missing.
        format: "fasta", "fastq", "text" or "table".
        encoding: By default, UTF-8.
        sheet: The sheet of a workbook that has several.
        skip: How many lines or rows to drop from the top, where titles are not recognised as such.
        header: Whether the data begin with a row of names.
        column: The column of symbols, by name or number. "FIRST:LAST" or "A,B,C" gives a record
            per row.
        id: The column that names each row's record, "A,B" for two together, or "none".
        time: The column that orders a record's rows, "A,B" for its parts, or "none".
        gaps: Whether steps that the time skips are missing values.
        weight: The column of weights, "A,B" for a sum of columns, or "none".
        split: How a line or cell divides: "chars", "space", "tab", "pairs", a separator, or "none".
        record_separator: What ends a record in place of the line's end, or "none". In a table, it
            fills a line.
        missing: Values that mean "missing", besides blanks, NA, NaN, N/A, NULL and a spreadsheet's
            errors.
        missing_as: A label for missing values, which are otherwise gaps.
        case: "keep", "upper" or "lower".
        breaks: Cut numbers into classes, each closed on the right.
        labels: The names of those classes. By default 0, 1, ... .
        decimal: The decimal mark, "." or ",".
        bin_width: Read times of events, and give 1 for each bin with an event and 0 otherwise.
        covariates: Columns to keep beside the symbols, through any sorting and gaps, for `fit`.
    """
    how = Options(**{name: value for name, value in locals().items() if name != "path"})
    exact = dataclasses.replace(how, decimal=how.decimal or ".")
    if hasattr(path, "columns"):
        path = path.iloc[skip:]
        records = clean(table_records(Table.of_frame(path, how), exact), exact, typed=False)
        return Dataset.of(records, how.alphabet)
    try:
        if (data := read_bytes(path)).startswith(b"PK\x03\x04"):
            return Dataset.of(parse(_sheet_as_text(data, how.sheet), exact, ".tsv"), how.alphabet)
        data = decode(data, how.encoding or "utf-8")
        name = re.sub(r"\.(gz|xz|bz2)$", "", os.fspath(path).lower())
        return Dataset.of(parse(data, how, os.path.splitext(name)[1]), how.alphabet)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


@gather.register(Frame)
def _gather_frame(frame: Any, alphabet: Alphabet | None) -> Records:
    """How `Dataset.of`, and so `fit`, reads a DataFrame."""
    if frame.shape[1] == 1:
        records, index = gather(frame.iloc[:, 0].reset_index(drop=True), alphabet), frame.index
        ids = [index.unique(j) for j, name in enumerate(index.names) if role_of(str(name)) == "id"]
        if len(records.lengths) > 1 or not any(1 < len(each) < len(frame) for each in ids):
            return records
    options = Options(alphabet, case="keep", decimal=".")
    try:
        return clean(table_records(Table.of_frame(frame, options), options), options, typed=False)
    except ValueError as error:
        cure = "In Python, options go to jaxvlmc.io.read_sequences(frame, column=...)."
        raise ValueError(f"{error} {cure}") from None


def parse(content: str, options: Options, suffix: str = "") -> Records:
    """The records in a file's text."""
    content = "".join(content.split("\n", options.skip)[options.skip :])
    content = _FENCE.sub("", content) if "```" in content[:5000] else content
    if options.format != "table" and not options.split and _R_LABELS.match(content):
        content = _R_MARGIN.sub("", _R_WRAP.sub(" ", content))
    if not content or content.isspace():
        raise ValueError(f"The file is empty{' below the lines skipped' * bool(options.skip)}.")
    if options.format != "text" and not options.split and _OBJECT.match(content):
        raise ValueError("JSON objects are not read. Export CSV, or pass pandas.read_json(path).")
    if (kind := options.format or fasta.detect(content, suffix)) in ("fasta", "fastq"):
        records = fasta.read(content, kind, options)
        return clean(records, fasta.with_conventions(records, options), typed=False)
    if kind is None and (records := lists.read_json(content, suffix)) is not None:
        return clean(records, options, typed=False)
    check_limit(content.count("\n"), "lines")
    content = content if "---" in (options.record_end or "") else _without_rules(content)
    span, delimiter, names = find_data(content, options, suffix in (".csv", ".tsv", ".tab"))
    data, above = content[span], content[: span.start].strip()
    if delimiter is None:
        records = text.read(data, options)
    else:
        if delimiter == "\x1f" and options.record_end == "\n\n":  # which one column would skip
            data = data.replace("\n\n", '\n""\n')
        records = table_records(parse_table(data, delimiter, names), options)
        above = above.rpartition("\n")[0] if names else above
    for place, skipped in ("above", above), ("below", content[span.stop :]):
        if words := skipped.split():
            records = records.noting(f"skipped {' '.join(words)[:60]!r} {place} the data")
    if len(records.lengths) == 1 and delimiter in (None, "\x1f") and "\n\n" in data.strip():
        records = records.noting("empty lines skipped")
    return clean(records, options, typed=True)


def _without_rules(content: str) -> str:
    """Text without the lines that Markdown, databases and Stata draw round a header."""
    if "---" not in (head := content[:5000]):
        return content
    if "|" in head and _RULE.search(head):
        content = _RULE.sub("", content)
        return _BOXED.sub(r"\2", content) if any(n for n, _ in _BOXED.findall(head)) else content
    return rule[1] + content[rule.end() :] if (rule := _UNDERLINED.match(head)) else content


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    from xopen import xopen

    source, data = sys.stdin.fileno() if os.fspath(path) == "-" else path, io.BytesIO()
    with open(source, "rb", closefd=source is path) as file:
        check_limit(os.fstat(file.fileno()).st_size, "characters")
        try:  # opened by number, so that xopen goes by the content and not by the name
            with open(file.fileno(), "rb", closefd=False) as raw, xopen(raw, "rb", threads=0) as f:
                while data.write(f.read(2**22)):
                    check_limit(data.tell(), "characters")
        except (EOFError, OSError, ImportError, zlib.error, lzma.LZMAError) as error:
            raise ValueError(f"The compressed file is damaged or cut short ({error}).") from None
    return data.getvalue()


def decode(data: bytes, encoding: str) -> str:
    try:
        if "\0" in (content := io.TextIOWrapper(io.BytesIO(data), encoding).read()):
            raise UnicodeError
    except (UnicodeError, LookupError):
        raise ValueError(
            f"This is not text in the encoding {encoding}. Give a text, CSV, .xlsx, FASTA or FASTQ "
            "file, or name a known encoding, as in --encoding cp1252 or utf-16."
        ) from None
    return content.replace("\ufeff", "").removesuffix("\x1a")  # marks of a file's start and end


def _sheet_as_text(data: bytes, name: str | None) -> str:
    import openpyxl

    lines, cells = io.StringIO(), 0
    try:
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
        check_limit(sum(part.file_size for part in parts), "characters")
        book: Any = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        filled = [sheet for sheet in book.worksheets if any(True for _ in sheet.values)]
        sheets = [s for s in filled if name is None or s.title.casefold() == name.casefold()]
        if len(sheets) != 1:
            raise ValueError(f"Give --sheet one of the sheets {[s.title for s in filled]}.")
        sheets[0].reset_dimensions()  # some programs record them wrongly
        writer = csv.writer(lines, delimiter="\t", lineterminator="\n")
        for row in sheets[0].values:
            check_limit(cells := cells + len(row) + 1, "cells")
            writer.writerow([(label_of(value) or "").translate(_FLAT) for value in row] or [""])
    except (zipfile.BadZipFile, zlib.error, KeyError, OSError, SyntaxError) as error:
        raise ValueError(f"This is not a sound .xlsx workbook ({error}). Save it as CSV.") from None
    return re.sub(r'(?<=\n)(""\n)++\Z', "", lines.getvalue())  # empty rows at the end are no data
