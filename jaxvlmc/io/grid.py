"""A file's first rows under one delimiter: which is a header, and whether they have columns.

A header has names that were asked for, that are known, or that are unlike the rows below it.
"""

import contextlib
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

from jaxvlmc.data.spelling import are_grouped, are_lists
from jaxvlmc.io.lines import NUMERAL, ROWS, shape
from jaxvlmc.io.options import BLANKS, Options
from jaxvlmc.io.roles import normalize, role_of

CELLS = 200  # of a row, to be examined
_YEARS = frozenset(map(str, range(1800, 2100)))
_ARROW = re.compile(r" > |^\S+ ([-=]>|→) ")
_OTHER_MARK = re.compile(r"[\t;|]| > |,[^\W\d]")  # beside which a space is part of a label
_DATED = re.compile(r"[A-Z][a-z]{2}[-. ]?\d\d|\d{4}-\d\d|\d\d?/\d\d?/\d\d|\d\d?:\d\d$")
_AUDACITY = re.compile(r"(\d+[.,]\d{6}\t){2}\d+$")  # whose labels may be numbers too
_WHOLE = r"(\d{1,30}(\.0+)?|\d(\.\d+)?e\+\d\d)"
_Rows = dict[int, list[str]]  # the cells of each row, by the place where it ends


class Header(NamedTuple):
    """A row that could be the header, the signs that it is, and the place where it ends."""

    asked: int
    known: int
    unlike: bool
    end: int
    mark: str
    names: list[str]

    @property
    def rank(self) -> tuple:
        """Spaces rank below other delimiters."""
        delimited = self.mark != " " and bool(self.known or self.unlike)
        return self.asked, delimited, self.known, self.unlike

    @property
    def sure(self) -> bool:
        """Whether it is more than a key with its value, such as Station,Oxford."""
        wide = self.unlike and sum(map(bool, self.names)) > 2
        return self.known > 0 and self.asked + self.known + wide > 1


def is_comment(content: str, end: int) -> bool:
    """Whether the line that ends there begins as a comment does."""
    return content.startswith("# ", content.rfind("\n", 0, end - 1) + 1)


def first_rows(head: str, mark: str) -> _Rows:
    """The first rows that hold something. A # before names is no part of them."""
    lines, rows = io.StringIO(head), {}
    trimmed = (line.strip(" ").removeprefix("# ").rstrip(" \n") + "\n" for line in lines)
    reader = csv.reader(trimmed, delimiter=mark, skipinitialspace=True, quoting=quoting(head, mark))
    with contextlib.suppress(csv.Error):  # a huge field: this is not the file's delimiter
        for row in islice(filter(lambda row: "".join(row).strip(), reader), ROWS):
            first = row[0] if row[0] in BLANKS else row[0].strip().lstrip("#") or row[0]
            rows[lines.tell()] = [first, *map(str.strip, row[1:])]
    return rows


def quoting(text: str, mark: str) -> Any:
    """None, if a quotation mark is a token or begins one, as in tagged text, and closes no cell."""
    if mark not in "\t ":
        return csv.QUOTE_MINIMAL
    opening = rf'"(?<![^\n{mark}]")'
    unclosed = re.search(rf'{opening}[^"\s]*{mark}[^"\n]*\n', text)
    if mark == "\t" and unclosed:  # unless it closes a cell of several lines
        bare = not re.search(rf'{opening}[^"\n\t]+\n', text)
    else:
        token = unclosed or re.search(f'{opening}{mark}"{mark}', text)
        bare = token and not re.search(rf'{opening}\w[^"\n]*"(?![^\n{mark}])', text)
    return csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL


def header_rows(
    grid: _Rows, mark: str, content: str, first: slice, options: Options, tabular: bool
) -> Iterator[Header]:
    """The rows that are plainly names. Titles end at `first`.

    The signs are the names asked for, the names known, and being unlike the rows below. A row
    whose words recur needs two, as does one below data.
    """
    whole = list(grid.values())
    rows, filled = [tuple(row[:CELLS]) for row in whole], [sum(map(bool, row)) for row in whole]
    counts, past_data = Counter(chain(*set(rows))), False  # a header may be repeated
    for index, (end, row) in enumerate(zip(grid, rows, strict=True)):
        names, below, rest = grid[end], rows[index + 1 :], whole[index + 1 :]
        quoted = content.startswith('"', end) and content.endswith(f'"{names[-1]}"\n', 0, end)
        comment = is_comment(content, end)
        shifted = not (past_data or comment) and _has_row_names(names, rest, mark, quoted)
        row, names = ("",) * shifted + row, [""] * shifted + names
        lacking = max(filled[index : index + 4]) - filled[index] - (not row[0])
        words = [c for c in row if len(c) > 1 and not (c in BLANKS or NUMERAL.match(c))]
        asked = len(options.asked.intersection(map(normalize, row)))
        known = sum(counts[word] == 1 and bool(role_of(word)) for word in words)
        listed = len(set(row)) < len(row) or (options.split and known < 2)  # as in N1,W,W,N2
        record = not below and listed
        title = not asked and (record or (lacking > all(row) and known < 2))
        if title or row in rows[:index] or min(len(row), max(map(len, below[:3]), default=2)) < 2:
            continue
        plain = not (past_data or lacking > 0) and (
            _names_numbers(row, below, counts) or _numbered(row, below) or _names_steps(row, below)
        )
        unlike = plain or (shifted and quoted) or (lacking < 1 and _unlike(row, below[:3]))
        if NUMERAL.match(row[0]) and row[:2] not in (("0", "1"), ("1", "2")):
            known *= unlike  # 0.0,start is data
        if mark == " " and not (shifted and quoted):  # phrases have spaces too, so more is needed
            even = all(len(cells) == len(row) for cells in below[:3])
            known *= known > 1 and not _OTHER_MARK.search(" ".join(row))
            even &= not any(_OTHER_MARK.search(" ".join(cells)) for cells in below[:3])
            unlike = unlike and even and (not tabular or any(map(role_of, words)))
        unlike = unlike and not (comment and content.startswith("#", end))
        expected = mark != " " and (end <= first.stop or tabular or options.format == "table")
        if 0 < known < len(row) and not (expected or unlike):  # prose has such words too
            known *= _fit_under(row, below, mark)
        recurs = not plain and (any(counts[word] > 1 for word in words) or row in below[:1])
        told = options.header and not (index and (past_data or recurs or not below)) and mark != " "
        if asked or told or known + unlike > (past_data or recurs):
            yield Header(asked, known, bool(unlike), end, mark, names)
        past_data |= end > first.start and (recurs or not words or any(map(NUMERAL.match, row)))


def _fit_under(row: tuple[str, ...], below: list[tuple[str, ...]], mark: str) -> bool:
    """Whether the rows below, but for a footer, are all divided, and the widest fills the names."""
    rows = below[:-3] or below[:1] or [()]
    widths, unnamed = set(map(len, rows)), any(any(cells[len(row) :]) for cells in rows)
    return not unnamed and min(widths) > 1 and (min if mark == " " else max)(widths) >= len(row)


def _has_row_names(names: list[str], below: list[list[str]], mark: str, quoted: bool) -> bool:
    """R begins each row with a name, by default its number, and gives that column no header."""
    if len(below) < 2 or any(len(row) != len(names) + 1 or not row[-1] for row in below[:3]):
        return False
    firsts = [row[0] for row in below if len(row) > len(names)]
    counted = count_up(firsts) and firsts[0] in "01"
    named = not all(map(NUMERAL.match, names)) or (len(names) > 2 and count_up(names))
    words = named and (counted or (mark != "," and len(names) > 1))
    return len(set(firsts)) == len(firsts) and (quoted or words)


def _names_numbers(row: tuple[str, ...], below: list[tuple[str, ...]], counts: Counter) -> bool:
    """Whether different words head the columns, one of them found nowhere else, above numbers."""
    unique = (j for j, cell in enumerate(row) if counts[cell] == 1 and cell not in BLANKS)
    columns = ({cells[j] for cells in below if j < len(cells)} - BLANKS for j in unique)
    numbers = (column and all(map(NUMERAL.match, column)) for column in columns)
    return len(set(row)) == len(row) and not any(map(NUMERAL.match, row)) and any(numbers)


def _names_steps(row: tuple[str, ...], below: list[tuple[str, ...]]) -> bool:
    """Whether cells that never recur, such as months, head even rows of fewer labels."""
    labels = set(chain(*below))
    even = len(below) > 2 and set(map(len, below[:-1])) == {len(row)}
    return even and len(labels) < len(row) == len(set(row) - labels)


def _is_integer(cell: str) -> bool:
    return cell.isdecimal() and len(cell) < 9


def count_up(cells: Sequence[str]) -> bool:
    integers = len(cells) > 1 and all(map(_is_integer, cells))
    return integers and all(int(a) + 1 == int(b) for a, b in pairwise(cells))


def _numbered(row: tuple[str, ...], below: list[tuple[str, ...]]) -> bool:
    """Columns called 0, 1, 2, ..., as by pandas: above other labels, or beside a labelled index."""
    index = {cells[0] for cells in below}
    if not row[0] and len(index) < len(below):
        return False
    names, labels = list(filter(None, row)), {cell for cells in below for cell in cells[1:]}
    if not row[0] and len(below) > 1 and index.isdisjoint(labels) and min(map(len, index)) > 1:
        return True
    even = len(names) > 4 and set(map(len, below)) == {len(row)}
    apart = len(labels - BLANKS) < len(names) - 1 or (even and (labels | index).isdisjoint(names))
    return len(below) > 2 and apart and count_up(names)


def _unlike(row: tuple[str, ...], below: list[tuple[str, ...]]) -> bool:
    """Words above numbers, names that count up (t1, t2, or dates), or a blank above an index."""
    index = "".join(cells[0] or "?" for cells in below)  # as pandas and R number their rows
    if below and not row[0] and index in ("012"[: len(below)], "123"[: len(below)]):
        return True
    names = {j: cell for j, cell in enumerate(row) if cell not in BLANKS}
    words = {j: cell for j, cell in names.items() if not NUMERAL.match(cell)}
    under = {j: [r[j] for r in below if j < len(r) and r[j] not in BLANKS] for j in names}
    digits = list(filter(_is_integer, row[1:]))
    numbers = list(map(int, digits))
    rising = len(numbers) > 2 and all(a < b for a, b in pairwise(numbers))
    years = rising and _YEARS.issuperset(map(str, numbers))
    counted = count_up(digits) or (years and not any(_YEARS.issuperset(r[1:3]) for r in below))
    compared = words if counted and numbers[0] > 999 else names  # years stand above numbers too
    if any(shape(cell) in map(shape, under[j]) for j, cell in compared.items()):
        return False
    counted |= len(set(map(shape, words.values()))) < len(set(words.values()))
    dates = [j for j, cell in names.items() if _DATED.match(cell)]
    counted |= len(dates) > 1 and not any(_DATED.match(c) for j in dates for c in under[j])
    return counted or any(under[j] and all(map(NUMERAL.match, under[j])) for j in words)


def has_columns(rows: list[list[str]], mark: str, options: Options) -> bool:
    """Whether rows without names have columns of their own kinds, and are not lists of symbols."""
    widths, lines = set(map(len, rows)), [mark.join(row) for row in rows]
    if options.format == "table":
        return min(widths) > 1 if mark == " " else len(rows[0]) > 1
    lists = any((mark == " " and _ARROW.search(line)) or line[:1] == "(" for line in lines)
    lists |= mark == " " and all(map(_OTHER_MARK.search, lines))
    lists |= bool(are_grouped(lines, options.alphabet))
    if options.split or len(rows) < 2 or min(widths) < 2 or lists:
        return False
    if widths == {2} and mark == "\t":
        return True
    if options.numeric:
        return len(widths) == 1 and (options.decimal != mark or widths != {2})
    columns = [set(column) - BLANKS for column in zip(*rows, strict=False)]
    if mark == " " and len(widths) == 1 and sum(len(column) > 1 for column in columns) < 2:
        return False  # Stage 1, Stage 2
    last = (bool(NUMERAL.match(c)) == (j == len(r)) for r in rows for j, c in enumerate(r, 1))
    if len(widths) > 1 and not options.declared and all(last) and are_lists(lines, mark):
        cure = "Move it to the front and give --column 2:, or give --split if it is a symbol."
        raise ValueError(f"The number that ends each line could be a class or a count. {cure}")
    kinds = [{bool(NUMERAL.match(cell)) for cell in column} for column in columns]
    if ({True} in kinds and {False} in kinds) or _AUDACITY.match(lines[0]):
        return True
    rest = {cell for row in rows for cell in row[1:]}
    coded = all(map(str.isdecimal, columns[0])) or (max(widths) > 3 and max(map(len, rest)) == 1)
    if coded and len(columns[0]) > 1 and min(map(len, columns[0])) > max(map(len, rest)) + 1:
        return True  # too long for symbols
    tallies = all(map(str.isdecimal, columns[-1])) and any(len(cell) > 2 for cell in columns[-1])
    if tallies and all(len(cell) < 2 for row in rows for cell in row[:-1]):
        return True
    pairs = [row[:2] for row in rows if not (row[1] in BLANKS and row[0].isdecimal())]
    if pairs and all(re.fullmatch(f"{_WHOLE} -?{_WHOLE}", " ".join(pair)) for pair in pairs):
        keys, own = [tuple(map(Decimal, pair)) for pair in pairs], columns[0] - rest
        blocks = all(a[0] <= b[0] for a, b in pairwise(keys))  # of an id
        counts = keys == sorted(set(keys)) and columns[1] - {c for row in rows for c in row[2:]}
        ids = blocks and own and (len(columns[0]) > 1 or widths == {2})
        return bool(ids or counts) if len(widths) == 1 else _follow_numbers(rows, bool(ids))
    start = len(columns[0]) == 1 < len(widths) and len(rows[0][0]) <= max(map(len, rest))
    phrases = mark == " " and max(map(len, lines)) > 3  # "H A" is two columns, and no phrase
    named = len(columns[0]) == len(rows) if phrases else not start
    return named and columns[0].isdisjoint(rest)


def _follow_numbers(rows: list[list[str]], rising: bool) -> bool:
    """Whether records of different lengths each follow an id, or their length."""
    sized = [row[0] == str(len(row) - 1) for row in rows if len(row) < CELLS]
    if len(sized) > 4 and all(sized[1:]) and not sized[0] and len(rows[0]) == 2:
        cure = "Remove the first line, and give --column 2: to skip the lengths."
        raise ValueError(f"This looks like the format of PAutomaC. {cure}")
    distinct = len({row[0] for row in rows}) == len(rows)
    return (len(sized) > 3 and all(sized)) or (len(rows) > 3 and rising and distinct)
