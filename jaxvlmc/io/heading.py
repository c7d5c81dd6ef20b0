"""Find a file's delimiter, and where its titles and header end and its data begin."""

import contextlib
import csv
import dataclasses
import io
import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from jaxvlmc.io.numerals import WRITTEN_NUMBER
from jaxvlmc.io.options import MISSING, Options
from jaxvlmc.io.roles import normalize, role_of
from jaxvlmc.io.spelling import spell_records

_HEAD = 100_000  # characters examined
_MOST_TITLES = 20
_DELIMITERS = "\t;,|"
_Row = list[str]
_T = TypeVar("_T")


@dataclasses.dataclass(frozen=True)
class Heading:
    """The data begin at the character `start`. Without a `delimiter` they are plain text."""

    start: int
    delimiter: str | None
    names: list[str] | None
    notes: list[str]


def find_heading(content: str, options: Options, kind: str | None, named_table: bool) -> Heading:
    """Examine the first lines. `named_table` says that the file is called .csv or .tsv."""
    head = _head(content)
    tabular = kind == "table" or (kind is None and named_table)
    delimiter = None if kind == "text" else _find_delimiter(head, options, tabular)
    rows, ends = _rows(head, delimiter)
    if delimiter is not None:
        first, header = _first_of_table(rows, options)
        if not (header or tabular or _is_grid(rows[first:])) or _is_one_list(rows, first):
            return find_heading(content, options, "text", named_table)
    else:
        first, header = _first_of_column([row[0] for row in rows], options, tabular)
        if kind == "table" or (tabular and header):
            delimiter = "\t"
    titles = [" ".join(filter(None, row)) for row in rows[: first - bool(header and delimiter)]]
    notes = [f"skipped {titles[0][:40]!r}" + _and_more(len(titles) - 1)] if titles else []
    names = rows[first - 1] if header else None
    return Heading(ends[first - 1] if first else 0, delimiter, names, notes)


def _head(content: str) -> str:
    """The beginning, which reaches past a header even if that names many thousands of columns."""
    cells = re.split("[\t;,]", content[: _HEAD // 10])[:-1]
    if len(cells) == len(set(cells)) > 100:
        return "\n".join(content[: 50 * _HEAD].split("\n")[:10])
    return content[:_HEAD]


def _and_more(count: int) -> str:
    return f" and {count} more above the data" if count else " above the data"


def _rows(head: str, delimiter: str | None) -> tuple[list[_Row], list[int]]:
    """The rows that hold something, and where each ends."""
    lines = io.StringIO(head)
    if delimiter is None:
        reader = ([re.sub(r'^\s*"([^"]*)"\s*$', r"\1", line)] for line in lines)
    else:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, ends = [], []
    with contextlib.suppress(csv.Error):  # a huge field: this is not the file's delimiter
        for row in itertools.islice(reader, 5000):
            if any(cells := [cell.strip() for cell in row]):
                rows.append(cells)
                ends.append(lines.tell())
    return rows, ends


def _find_delimiter(head: str, options: Options, tabular: bool) -> str | None:
    """The one that gives the most rows one width, or None if the file has a single column."""
    best, found = 0.0, None
    for delimiter in _DELIMITERS + " ":
        if delimiter not in head or (delimiter == options.split and not options.named_columns):
            continue
        rows, _ = _rows(head, delimiter)
        wide = [row for row in rows if len(row) > 1]
        if len(rows) == 1 and not _names_columns(rows[0], options, tabular):
            continue
        if 2 * len(wide) <= len(rows) or _one_named_column(rows, delimiter):
            continue
        if delimiter == " " and not any(_names_columns(row, options) for row in rows[:5]):
            continue
        regular = max(Counter(map(len, wide)).values()) / len(rows)
        if regular > best + 0.1:
            best, found = regular, delimiter
    if found == "," and options.numeric and not tabular and options.decimal == ",":
        return None
    return found


def _one_named_column(rows: list[_Row], delimiter: str) -> bool:
    """Whether the delimiter belongs to the cells of one column, as in "rain" above "0,5"."""
    headed = any(len(row) == 1 and re.search(r"[^\W\d]", row[0]) for row in rows[:3])
    body = [delimiter.join(row) for row in rows if len(row) > 1]
    return headed and all(map(WRITTEN_NUMBER.fullmatch, body))


def _names_columns(row: _Row, options: Options, likely: bool = False) -> bool:
    if len(set(row)) < len(row):
        return False
    asked = set(map(normalize, options.named_columns))
    known = sum(normalize(cell) in asked or role_of(cell) is not None for cell in row)
    return known >= (1 if likely else max(2, len(row) / 2) - len(asked))


def _is_one_list(rows: list[_Row], first: int) -> bool:
    """Whether the data are one line of symbols, with nothing above it wide enough to name them."""
    *above, last = rows
    repeats = len(above) == first and len(set(last)) < len(last)
    return repeats and not (above and len(above[-1]) >= len(last))


def _is_grid(rows: list[_Row]) -> bool:
    return len(rows) > 2 and len(set(map(len, rows[:-1]))) == 1


def _first_of_table(rows: list[_Row], options: Options) -> tuple[int, bool]:
    """The index of the first row of data, and whether the row above it is a header."""
    width = sorted(map(_filled, rows))[len(rows) // 2]
    asked = {normalize(part) for name in options.named_columns for part in re.split("[:,]", name)}
    asked = {name for name in asked if not name.isdigit()}
    candidates, titles = [], 0
    for index, row in enumerate(rows[:_MOST_TITLES]):
        roles = sum(role_of(cell) is not None for cell in set(row))
        below = _Columns([other for other in _below(rows, index) if other != row or not roles])
        if titles == index < len(rows) - 1 and below.titled_by(row):
            titles += 1
        elif (is_asked := bool(asked & set(map(normalize, set(row))))) or below.headed_by(row):
            if (below.values or roles) and row not in rows[:index]:
                full = _filled(row) >= width
                candidates.append((is_asked, full, roles, below.count_foreign(row), index))
        elif _filled(row) >= width and (candidates or index >= titles + 3):
            break
    if candidates and options.header is not False:
        is_asked, _, roles, _, index = max(candidates)
        if is_asked or roles or all(map(_is_phrase, rows[titles:index])):
            return index + 1, True
    return titles + bool(options.header), bool(options.header)


def _below(rows: Sequence[_T], index: int) -> Sequence[_T]:
    """Rows to compare this one with: far enough down to be past any other title."""
    return rows[max(index + 1, min(_MOST_TITLES, len(rows) // 2)) :]


def _is_phrase(row: _Row) -> bool:
    return bool(re.search(r"[^\W\d]{3}[ :]|^#", " ".join(row) + " " * (_filled(row) == 1)))


def _filled(row: _Row) -> int:
    return sum(map(bool, row))


def _characters(strings: Sequence[str] | set[str]) -> set[str]:
    return set(re.sub("[0-9]", "0", "".join(strings)))


class _Columns:
    """What the cells of each column look like, to tell a name from a value."""

    def __init__(self, body: list[_Row]) -> None:
        columns = [list(filter(None, cells)) for cells in itertools.zip_longest(*body)]
        self.indexed = len(body) > 2 and len(set(columns[0])) == len(body)
        self.values = set().union(*columns)
        self.anywhere = _characters(self.values)
        self.characters = [_characters(column) for column in columns]
        self.closed = [len(column) >= 5 * len(set(column)) > 0 for column in columns]

    def _foreign(self, index: int, cell: str) -> bool:
        if cell in self.values:
            return False
        if index >= len(self.closed):
            return not _characters([cell]) <= self.anywhere
        return self.closed[index] or not _characters([cell]) <= self.characters[index]

    def count_foreign(self, row: _Row) -> int:
        return sum(self._foreign(index, cell) for index, cell in enumerate(row) if cell)

    def headed_by(self, row: _Row) -> bool:
        if self.indexed and not row[0]:  # how pandas and R head the column of row names
            return True
        cells = [(index, cell) for index, cell in enumerate(row) if cell]
        new = {cell for _, cell in cells} - self.values
        evidence = self.count_foreign(row)
        evidence += 2 * sum(len(cell) > 1 and role_of(cell) is not None for cell in new)
        numbers = [int(cell) for cell in row[1:] if cell.isdecimal() and len(cell) < 9]
        counts_up = len(numbers) == len(row) - 1 > 1 and numbers == sorted(set(numbers))
        steps = counts_up and numbers[-1] - numbers[0] == len(numbers) - 1
        if steps and (not row[0] or new - {row[0]} or self._foreign(0, row[0])):
            return True
        return 2 * len({cell for _, cell in cells}) > len(cells) and 2 * evidence > len(cells)

    def titled_by(self, row: _Row) -> bool:
        first = next((j for j, characters in enumerate(self.characters) if characters), 0)
        alone = (
            _filled(row) == 1 and any(row[: first + 1]) and not _characters(row) <= self.anywhere
        )
        comment = row[0].startswith("#") and "#" not in self.anywhere and role_of(row[-1]) is None
        return (alone and sum(map(bool, self.characters)) > 1) or comment


def _first_of_column(lines: list[str], options: Options, tabular: bool) -> tuple[int, bool]:
    """The same for a file whose lines have no columns."""
    if options.header is False or len(lines) < 2:
        return 0, False
    above = []
    for index, line in enumerate(lines[: min(_MOST_TITLES, len(lines) - 1)]):
        if not _is_label(line, _below(lines, index), options):
            break
        above.append(line)
    body = lines[len(above) :]
    named = [i for i, line in enumerate(above) if _is_name(line, options)]
    named.sort(key=lambda i: normalize(above[i]) != normalize(options.column or ""))
    words = [i for i, line in enumerate(above) if not _is_title(line, body)]
    if tabular and len(words) > 1 and not (named or options.header):
        raise ValueError(
            f"The header could be {above[words[0]][:40]!r} or {above[words[1]][:40]!r}. Name it "
            "with --column."
        )
    if named or (words and (tabular or options.header)):
        return (named or words)[0] + 1, True
    if words and _has_words(body):
        raise ValueError(
            f"The line {above[words[0]][:40]!r} could be a header or data. Give --header or "
            "--no-header."
        )
    if options.header and not above:
        return 1, True
    return len(above), bool(above) and tabular and not above[-1].startswith("#")


def _has_words(lines: Sequence[str]) -> bool:
    cells = set(re.split(r"[\s,;]+", " ".join(set(lines)))) - MISSING
    return any(re.search(r"[^\W\d]", c) and not WRITTEN_NUMBER.fullmatch(c) for c in cells)


def _is_name(line: str, options: Options) -> bool:
    return role_of(line) is not None or normalize(line) == normalize(options.column or "")


def _is_title(line: str, body: list[str]) -> bool:
    """Whether a line that is unlike the data is a phrase, and not a word."""
    longest = max(len(other.split()) for other in body)
    return line.startswith(("#", "sep=")) or 1 < len(line.split()) != longest or ":" in line


def _is_label(line: str, body: Sequence[str], options: Options) -> bool:
    """Whether a line is unlike the data below it."""
    values = set(body)
    if line in values or line in options.declared or line in MISSING:
        return False
    characters = _characters(values) | _characters(list(options.declared))
    if (len(line) > 1 and _is_name(line, options)) or (line[:1] == "#" and "#" not in characters):
        return True
    if line == "0" and "0" not in characters:  # how pandas heads a Series without a name
        return len(body) >= 5 * len(values)
    letters = set(filter(str.isalpha, line.lower()))
    new = letters - {character.lower() for character in characters}
    if not _has_words(body):
        return bool(new) and (" " in line or 2 * sum(map(str.isalpha, line)) >= len(line))
    if len(body) >= 5 * len(values):
        return bool(new or (len(letters) > 1 and not spell_records(body, None) and line.isalpha()))
    return len(new) >= 3 and 2 * len(new) > len(letters) and 5 * len(line) < sum(map(len, body))
