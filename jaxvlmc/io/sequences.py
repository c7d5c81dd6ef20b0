"""Read sequences from a file: open it, tell its format, and hand it to that format's reader."""

import contextlib
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jaxvlmc.data.alphabet import Alphabet, as_alphabet
from jaxvlmc.data.containers import Frame, gather
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.data.records import Records
from jaxvlmc.io import fasta, text
from jaxvlmc.io.cleaning import clean
from jaxvlmc.io.columns import table_records
from jaxvlmc.io.heading import find_heading
from jaxvlmc.io.options import Options
from jaxvlmc.io.tables import Table

MAX_CHARACTERS = 10**9
"""The longest file, once decompressed."""

_BLOCK = 2**22
_NOT_TEXT = (
    "This is not text in the encoding {}. Give a text, CSV, FASTA or FASTQ file, gzipped or not: "
    "save a spreadsheet as CSV UTF-8, or name the encoding, as in --encoding cp1252 or utf-16."
)


def read_sequences(
    path: Any,
    alphabet: Any = None,
    *,
    format: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    column: str | None = None,
    id: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    split: str | None = None,
    record_separator: str | None = None,
    missing: Sequence[str] = (),
    missing_as: str | None = None,
    case: str | None = None,
    breaks: Sequence[float] | None = None,
    labels: Sequence[str] | None = None,
    decimal: str | None = None,
    bin_width: float | None = None,
) -> Dataset:
    """Read FASTA, FASTQ, text, JSON lists or a table, gzipped or not.

    The result's `layout` says how the file was read. Where two readings are plausible, a
    `ValueError` names the option that settles it: `--missing-as` there is `missing_as` here.

    Args:
        path: A file, "-" for standard input, or a DataFrame.
        alphabet: The labels, in order. A declared label is never read as missing.
        format: "fasta", "fastq", "text" or "table".
        encoding: By default, UTF-8.
        header: Whether the data begin with a row of names.
        column: The column of symbols, by name or number, or "FIRST:LAST" for a record per row.
        id: The column that names each row's record, or "none".
        time: The column that orders a record's rows, or "none" for the order of the file.
        weight: The column of weights, "A,B" for a sum of columns, or "none".
        split: How a line or cell divides: "chars", "space", "tab", a separator, or "none".
        record_separator: What ends a record in text, in place of the line's end.
        missing: Values that mean "missing", besides blanks, NA, NaN, N/A and NULL.
        missing_as: A label for missing values, which are otherwise gaps.
        case: "keep", "upper" or "lower".
        breaks: Cut numbers into classes, each closed on the right.
        labels: The names of those classes. By default 0, 1, ... .
        decimal: The decimal mark, "." or ",".
        bin_width: Read times of events, and give 1 for each bin with an event and 0 otherwise.
    """
    given: dict[str, Any] = {name: value for name, value in locals().items() if name != "path"}
    given["alphabet"] = None if alphabet is None else as_alphabet(alphabet)
    given["missing"] = [missing] if isinstance(missing, str) else missing
    given["decimal"] = decimal or ("." if hasattr(path, "columns") else None)
    options = Options(**given)
    if hasattr(path, "columns"):
        records = clean(table_records(Table.of_frame(path), options), options, typed=False)
        return Dataset.of(records, options.alphabet)
    try:
        records = parse(_load(path, encoding or "utf-8"), options, Path(path).suffixes)
        return Dataset.of(records, options.alphabet)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


@gather.register(Frame)
def _gather_frame(frame: Any, alphabet: Alphabet | None) -> Records:
    """How `Dataset.of`, and so `fit`, reads a DataFrame."""
    if frame.shape[1] == 1:
        return gather(frame.iloc[:, 0], alphabet)
    options = Options(alphabet, case="keep", decimal=".")
    try:
        return clean(table_records(Table.of_frame(frame), options), options, typed=False)
    except ValueError as error:
        raise ValueError(
            f"{error} In Python, options go to jaxvlmc.io.read_sequences(frame, column=...)."
        ) from None


def parse(content: str, options: Options, suffixes: Sequence[str] = ()) -> Records:
    """The records in a file's text."""
    if not content or content.isspace():
        raise ValueError("The file is empty.")
    suffix = "".join([suffix.lower() for suffix in suffixes if suffix.lower() != ".gz"][-1:])
    kind = options.format or ("table" if options.named_columns else fasta.detect(content, suffix))
    if options.named_columns and kind != "table":
        raise ValueError(f"--column, --id, --time and --weight apply to tables, not to {kind}.")
    if kind in ("fasta", "fastq"):
        return fasta.read(content, kind, options)
    if kind is None and (records := text.read_json(content, suffix)) is not None:
        return clean(records, options, typed=False)
    if kind is None and options.record_separator is not None:
        kind = "text"
    heading = find_heading(content, options, kind, suffix in (".csv", ".tsv", ".tab"))
    body = content[heading.start :]
    if heading.delimiter is None:
        records = text.read(body, options)
    else:
        records = table_records(Table.parse(body, heading.delimiter, heading.names), options)
    if len(records.lengths) == 1 and len(heading.names or " ") == 1 and "\n\n" in body.strip():
        records = records.noting("empty lines skipped")
    return clean(records.noting(*heading.notes), options, typed=True)


def _load(path: str | os.PathLike[str], encoding: str) -> str:
    blocks, size = [], 0
    try:
        with _open(path) as stream, io.TextIOWrapper(stream, encoding) as file:
            while block := file.read(_BLOCK):
                if "\0" in block:
                    raise UnicodeError
                blocks.append(block if blocks else block.removeprefix("\ufeff"))
                if (size := size + len(block)) > MAX_CHARACTERS:
                    raise _too_long()
    except UnicodeError:
        raise ValueError(_NOT_TEXT.format(encoding)) from None
    except LookupError:
        raise ValueError(f"--encoding {encoding} is not a known text encoding.") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"The gzip file is damaged or cut short ({error}).") from None
    return "".join(blocks)


@contextlib.contextmanager
def _open(path: str | os.PathLike[str]) -> Iterator[Any]:
    source = sys.stdin.fileno() if os.fspath(path) == "-" else path
    with open(source, "rb", closefd=source is path) as file:
        if os.fstat(file.fileno()).st_size > MAX_CHARACTERS:
            raise _too_long()
        yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file


def _too_long() -> ValueError:
    return ValueError(
        f"The file holds more than {MAX_CHARACTERS:,} characters, which is the limit. Use a part."
    )
