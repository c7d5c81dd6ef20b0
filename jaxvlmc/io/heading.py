"""Find a file's delimiter, and where its titles and header end and its data begin."""

import contextlib
import csv
import functools
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator

from jaxvlmc.data.spelling import are_lists, are_spelt
from jaxvlmc.io.cleaning import NUMBER
from jaxvlmc.io.options import BLANKS, CHARS, NONE, Options
from jaxvlmc.io.roles import SYMBOLS, normalize, role_of
from jaxvlmc.io.tables import FOOTER

_ROWS, _CELLS = 200, 200  # a header lies within these
_ONE_COLUMN = "\x1f"
_LIST = re.compile(r"[\t>|]|[,;]\S")
_WORD = re.compile(r"\b(?!(?:[ACGTUN]+|[ACGTUNRYKMSW]{6,}|[acgtun]{5,})\b)[^\W\d]\w+")
_shape = functools.partial(re.compile("[0-9]+([.,][0-9]+)?").sub, "0")
_Rows = dict[int, list[str]]  # the cells of each row, by the place where it ends


def find_heading(
    content: str, options: Options, tabular: bool
) -> tuple[int, str | None, list[str] | None]:
    """Where the data begin, their delimiter (None for plain text), and their names.

    `tabular` says that the file is called .csv or the like.
    """
    required = options.format == "table"
    head = content[: 10**5 if content.count("\n", 0, 10**5) > 3 else 5 * 10**6]  # a wide header
    marks = "\t;,| " if options.format != "text" and ("\n" in head or head == content) else ""
    grids = {m: _rows(head, m) for m in marks if m in head and (required or m != options.split)}
    headers = [h for mark in grids for h in _headers(grids[mark], mark, options, tabular)]
    if headers and options.header is not False:
        _, end, mark = max(headers, key=lambda header: header[0])
        return end, mark, grids[mark][end]
    start, name = (0, None) if options.header is False else _preamble(content, options, tabular)
    for mark, rows in grids.items():
        ends = [end for end in rows if end > start]
        if required and options.header is False and mark != " ":  # below any titles
            ends = list(itertools.dropwhile(lambda end, rows=rows: len(rows[end]) < 2, ends))
        if ends and not (name and options.asked) and _has_columns(rows, ends, mark, options):
            return max((end for end in rows if end < ends[0]), default=0), mark, None
    if required or (name and tabular and options.format != "text"):
        return start, _ONE_COLUMN, [name] if name else None
    return start, None, None


def _rows(head: str, mark: str) -> _Rows:
    """The first rows that hold something. A # before names is no part of them."""
    lines, rows = io.StringIO(head), {}
    trimmed = (line.strip(" ").removeprefix("# ").rstrip(" \n") + "\n" for line in lines)
    reader = csv.reader(trimmed, delimiter=mark, skipinitialspace=True)
    with contextlib.suppress(csv.Error):  # a huge field: this is not the file's delimiter
        for row in itertools.islice(filter(lambda row: "".join(row).strip(), reader), _ROWS):
            rows[lines.tell()] = [row[0].strip().lstrip("#") or row[0], *map(str.strip, row[1:])]
    return rows


def _headers(grid: _Rows, mark: str, options: Options, tabular: bool) -> Iterator[tuple]:
    """The rows that are plainly names, each as (evidence, end, mark).

    The evidence is how many of its names were asked for, how many are known, and whether it is
    unlike the rows below. A row whose words recur needs two such signs, as does one below data.
    """
    widths = [sum(map(bool, row)) for row in grid.values()]
    rows = [tuple(row[:_CELLS]) for row in grid.values()]
    counts, past_data = Counter(itertools.chain(*set(rows))), False  # a header may be repeated
    for index, (end, row) in enumerate(zip(grid, rows, strict=True)):
        below, lacking = rows[index + 1 : index + 4], max(widths[index : index + 4]) - widths[index]
        words = [c for c in row if len(c) > 1 and not (c in BLANKS or NUMBER.fullmatch(c))]
        wanted = len(options.asked.intersection(map(normalize, row)))
        known = sum(counts[word] == 1 and bool(role_of(word)) for word in words)
        title = lacking > (not row[0] or all(row)) and not wanted and known < 2  # R leaves one out
        if title or row in rows[:index] or min(len(row), max(map(len, below), default=2)) < 2:
            continue
        alike, unlike = _compared(row, below)
        unlike &= not lacking or not row[0]
        if mark == " ":  # phrases have spaces too, so more is needed
            known, unlike = known * (known > 1), unlike and not lacking and (known or not tabular)
        recurs = any(counts[word] > 1 for word in words) or row in below[:1]
        told = options.header and not (index and (past_data or recurs)) and mark != " "
        if wanted or told or known + bool(unlike) > (past_data or recurs):
            yield (wanted, known, bool(unlike)), end, mark
        past_data |= recurs or alike


def _compared(row: tuple[str, ...], below: list[tuple[str, ...]]) -> tuple[bool, bool]:
    """Whether some cell is written like those below it, and whether the row is plainly names."""
    cells = {j: cell for j, cell in enumerate(row) if cell not in BLANKS}
    words = {j: cell for j, cell in cells.items() if not NUMBER.fullmatch(cell)}
    under = {j: [r[j] for r in below if j < len(r) and r[j] not in BLANKS] for j in cells}
    alike = {j for j, cell in cells.items() if _shape(cell) in map(_shape, under[j])}
    above_numbers = any(under[j] and all(re.match(r"-?\d", c) for c in under[j]) for j in words)
    numbered = len(set(map(_shape, words.values()))) < len(set(words.values()))  # t1, t2
    numbers = [int(cell) for cell in row[1:] if cell.isdecimal() and len(cell) < 9]
    counts = len(numbers) > 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    years = counts and numbers[0] > 999 and alike.isdisjoint(words)
    index = "".join(r[0] or "?" for r in below)  # as pandas and R number their rows
    indexed = not row[0] and bool(below) and index in ("012"[: len(below)], "123"[: len(below)])
    return bool(alike), years or indexed or (not alike and (above_numbers or numbered or counts))


def _preamble(content: str, options: Options, tabular: bool) -> tuple[int, str | None]:
    """Where the comments and titles end, and the name of a single column that may follow them."""
    found = list(itertools.islice(re.finditer(r"(?m)^[^\S\n]*(\S.{0,999}).*\n?", content), _ROWS))
    lines = [re.sub(r'^"([^"]*)"$', r"\1", match[1].strip()) for match in found]
    if asked := [i for i, line in enumerate(lines) if normalize(line) in options.asked]:
        return found[asked[0]].end(), lines[asked[0]]
    last = len(list(itertools.dropwhile(FOOTER.match, reversed(lines))))
    for index, (line, match) in enumerate(zip(lines, found, strict=True)):
        below = [s for s in lines[index + 1 : last] if s not in options.blanks and s[:2] != "# "]
        rest = content[match.end() - 1 :]
        if (index and not line) or _is_title(line, below, rest, options):
            continue
        again = re.search(rf'\n[ "]*{re.escape(line)}[ "]*$', rest, re.MULTILINE)
        unnamed = tabular and line in ("V1", "0") and not re.search(r"\d", "".join(below))
        if options.header or (not again and (unnamed or match[1] == '"x"')):  # from pandas and R
            return match.end(), line
        if (named := _is_name(line, below, bool(again), options, tabular)) is None:
            split = " If its words are symbols, give --split space." * (" " in line)
            cure = f"Give --header or --no-header, or name the header with --column.{split}"
            raise ValueError(f"The line {line[:40]!r} could be a header or data. {cure}")
        return (match.end(), line) if named else (match.start(), None)
    return found[-1].end(), None


def _is_title(line: str, below: list[str], rest: str, options: Options) -> bool:
    """A comment, or words that never recur above a known name, codes or the only empty line."""
    if re.match("# |sep=", line):
        return "#" not in options.declared
    words, later = set(_WORD.findall(line)), list(map(_WORD.findall, below))
    if len(words) + (": " in line) < 2 or not below or role_of(line) or _LIST.search(line):
        return False
    coded = not later[-1] and not any(itertools.dropwhile(bool, later))
    gap = line[0].isupper() and re.match(r'\n(.+: .+\n)*("")?\n', rest)
    apart = gap and "\n\n" not in rest[gap.end() :].strip()
    new = words.isdisjoint(itertools.chain(options.declared, *later))
    return new and bool(coded or apart or role_of(below[0]) in SYMBOLS)


def _is_name(
    line: str, below: list[str], again: bool, options: Options, tabular: bool
) -> bool | None:
    """Whether a first line is a name, or None if only the user can tell.

    A name is known, or is a word above numbers or bases. Data come `again`, or their symbols do.
    """
    below, role = [s for s in below if s != line], role_of(line)
    words, tokens = set(_WORD.findall(line)) - options.blanks, re.findall(r"\w+", line)
    if line in options.declared | options.blanks or (words and words <= options.declared):
        return False
    plain = bool(below) and not any(map(_WORD.search, below))
    numbers = options.numeric or (plain and all(s[-1].isdigit() for s in below))
    if again:
        return None if role in ("sequence", "symbol") or (words and numbers) else False
    if len(line) == 1 and line.isalpha() and below:
        return (line in "xyXY" or None) if numbers else (None if tabular else False)
    foreign = set(filter(str.isalpha, line)) - set("".join([*below, *options.declared]))
    bases = plain and len(foreign) > 1 and re.fullmatch("[ACGTUN-]+", "".join(below), re.I)
    if role in SYMBOLS or (
        words and (numbers or bases) and len(tokens) < 3 and not _LIST.search(line)
    ):
        return True
    lines, stem = [line, *below], re.match(r"\D*(?=\d)", line)  # as in N1 and N2, or in dates
    numbered = stem and any(re.match(re.escape(stem[0]) + r"\d", s) for s in below)
    spelt = options.split == CHARS or options.record_separator or are_spelt(lines) is not False
    if not (words and below) or numbered or (spelt and (len(foreign) < 2 or len(line) > 25)):
        return False
    listed = _LIST.search(line) or options.split not in (None, NONE)
    counts = Counter(re.findall(r"\w+", " ".join(lines)))
    recurs = " > " in line or any(counts[token] > 1 for token in tokens)
    return False if recurs and (listed or any(are_lists(lines, mark) for mark in " -:")) else None


def _has_columns(grid: _Rows, ends: list[int], mark: str, options: Options) -> bool:
    """Whether rows without names have columns of their own kinds, and are not lists of symbols."""
    rows = [grid[end][:_CELLS] for end in ends if grid[end][0] != "\\"]
    widths, lines = set(map(len, rows)), [mark.join(row) for row in rows]
    if options.format == "table":
        return min(widths) > 1 if mark == " " else len(rows[0]) > 1
    lists = any((mark == " " and " > " in line) or line[:1] == "(" for line in lines)
    if options.split or len(rows) < 2 or min(widths) < 2 or lists:
        return False
    if options.numeric:
        return len(widths) == 1 and not (
            options.decimal == mark and all(map(NUMBER.fullmatch, lines))
        )
    columns = [set(column) - BLANKS for column in zip(*rows, strict=False)]
    kinds = [{bool(re.match(r"-?\d", cell)) for cell in column} for column in columns]
    if {True} in kinds and {False} in kinds:
        return True
    rest = {cell for row in rows for cell in row[1:]}
    if all(re.fullmatch(r"\d+ -?\d+", f"{row[0]} {row[1]}") for row in rows):  # a count runs down
        keys = [(int(row[0][:18]), int(row[1][:18])) for row in rows]
        own = columns[0] - rest or columns[1] - {cell for row in rows for cell in row[2:]}
        return len(widths) == 1 and keys == sorted(set(keys)) and bool(own)
    return (mark != " " or len(columns[0]) == len(rows)) and columns[0].isdisjoint(rest)
