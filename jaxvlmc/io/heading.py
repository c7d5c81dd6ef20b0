"""Find a file's delimiter, and where its titles and header end and its data begin."""

import contextlib
import csv
import functools
import io
import itertools
import re
from collections import Counter

from jaxvlmc.data.spelling import are_spelt
from jaxvlmc.io.cleaning import NUMBER
from jaxvlmc.io.options import BLANKS, CHARS, Options
from jaxvlmc.io.roles import SYMBOLS, normalize, role_of

_HEAD, _ROWS, _CELLS = 5 * 10**6, 300, 200  # how much is examined
_ONE_COLUMN = "\x1f"
_NO_WORD = re.compile(r"[-+0-9.,:/ TZe]*[0-9][-+0-9.,:/ TZe]*|.?|[ACGTUN-]+|[acgtun-]{5,}")
_shape = functools.partial(re.compile("[0-9]+([.,][0-9]+)?").sub, "0")


def find_heading(
    content: str, options: Options, tabular: bool
) -> tuple[int, str | None, list[str] | None, str]:
    """Where the data begin, their delimiter (None for plain text), their names, and a note.

    `tabular` says that the file is called .csv or the like.
    """
    required = options.format == "table"
    if len(content) > _HEAD and content.find("\n", 0, _HEAD) < 0 and not required:
        return 0, None, None, ""
    size = 100_000 if content.count("\n", 0, 100_000) > 3 else _HEAD  # past a very wide header
    head = content[:size]
    marks = [mark for mark in "\t;,| " if mark in head and (required or mark != options.split)]
    grids = {mark: _rows(head, mark) for mark in marks if options.format != "text"}
    grids = {mark: grid for mark, grid in grids.items() if any(len(r) > 1 for r in grid[0][-9:])}
    headers = [h for mark in grids for h in _headers(grids[mark][0], mark, options, tabular)]
    if headers and options.header is not False:
        evidence, mark, index = max(headers, key=lambda header: header[0])
        rows, ends = grids[mark]
        if required and not any(evidence) and options.header is None:
            raise _header_or_data(mark.join(rows[index]))
        if any(evidence) or tabular or required or options.split is None:
            names = _uncommented(rows[index], mark)
            return ends[index], mark, names, _skipped(rows[:index])
    if required and options.header is False and grids and (mark := next(iter(grids))) != " ":
        rows, ends = grids[mark]
        first = next(index for index, row in enumerate(rows) if len(row) > 1)
        return ends[first - 1] if first else 0, mark, None, _skipped(rows[:first])
    rows, ends = _rows(head, None)
    first, headed = _first_line([row[0] for row in rows], content, ends, options, tabular)
    start, note = ends[first - 1] if first else 0, _skipped(rows[:first])
    for mark, (grid, stops) in grids.items():
        body = [row for row, stop in zip(grid, stops, strict=True) if stop > start]
        split = body and len(body[0]) > 1 and not (headed and options.asked)
        if split and (required or (options.split is None and _has_columns(body, mark, options))):
            return start, mark, None, note
    if required or (headed and tabular and options.format != "text"):
        names = rows[first - 1] if headed else None
        return start, _ONE_COLUMN, names, _skipped(rows[: first - headed])
    return start, None, None, note


def _rows(head: str, delimiter: str | None) -> tuple[list[list[str]], list[int]]:
    """The first rows that hold something, and where each ends."""
    lines, rows, ends = io.StringIO(head), [], []
    if delimiter is None:
        reader = ([re.sub(r'^\s*"([^"]*)"\s*$', r"\1", line[:10_000])] for line in lines)
    else:
        trimmed = map(str.strip, lines) if delimiter == " " else lines
        reader = csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True)
    with contextlib.suppress(csv.Error):  # a huge field: this is not the file's delimiter
        for row in itertools.islice(filter(lambda row: "".join(row).strip(), reader), _ROWS):
            rows.append([cell.strip() for cell in row])
            ends.append(lines.tell())
    return rows, ends


def _skipped(rows: list[list[str]]) -> str:
    more = f" and {len(rows) - 1} more" if len(rows) > 1 else ""
    return f"skipped {' '.join(rows[0]).strip()[:40]!r}{more} above the data" if rows else ""


def _header_or_data(line: str) -> ValueError:
    cure = "Give --header or --no-header, or name the header with --column."
    return ValueError(f"The line {line[:40]!r} could be a header or data. {cure}")


def _uncommented(row: list[str], mark: str) -> list[str]:
    return row[1:] if (row[0], mark) == ("#", " ") else [row[0].lstrip("# ") or row[0], *row[1:]]


def _headers(rows: list[list[str]], mark: str, options: Options, tabular: bool) -> list[tuple]:
    """The rows that could be the header, each as (evidence, mark, index).

    The evidence is how many of its names were asked for, how many are known, and whether it is
    plainly unlike the rows below. A row whose words recur down their columns is data.
    """
    rows = [_uncommented(row, mark) or row for row in rows]
    widths, rows = [sum(map(bool, row)) for row in rows], [row[:_CELLS] for row in rows]
    anywhere = Counter(cell for row in rows for cell in row)
    placed = Counter(pair for row in rows for pair in enumerate(row))
    found, past_data = [], False
    for index, row in enumerate(rows[: _ROWS // 3]):
        below, copies = rows[index + 1 : index + 4], rows.count(row)
        cells = [cell for cell in row if cell not in BLANKS]
        words = {j: c for j, c in enumerate(row) if not (c in BLANKS or NUMBER.fullmatch(c))}
        names = [(j, word) for j, word in words.items() if len(word) > 1]
        lacking = max(widths[index + 1 : index + 4], default=0) - widths[index]
        wanted = len(options.asked.intersection(map(normalize, cells)))
        known = sum(anywhere[word] == copies and bool(role_of(word)) for _, word in names)
        title = lacking > (not row[0] or all(row)) and not wanted and known < 2  # R leaves one out
        if title or row in rows[:index] or min(len(row), max(map(len, below), default=2)) < 2:
            continue
        if past_data and not (wanted or known):
            continue
        alike, unlike = _compared(row, words, below)
        data = any(placed[pair] > (copies if known else 1) for pair in names)
        data |= len(set(cells)) < len(cells) and known < 2
        unlike &= lacking < 1 or not row[0]
        fresh = not alike and lacking < 1 and all(anywhere[c] == 1 and c[1:] for c in cells)
        if mark == " ":  # phrases have spaces too, so more is needed
            unlike &= lacking == 0 and (known > 0 or not tabular)
            known, fresh = known * (known > 1), False
        if wanted or (known and not data and known + unlike > past_data):
            found.append(((wanted, known, unlike), mark, index))
        elif below and not past_data and (mark != " " or lacking == 0):
            possible = options.header or (not data and (unlike or fresh))
            found += [((0, 0, unlike), mark, index)] if possible else []
        past_data |= data or alike
    return found


def _compared(row: list[str], words: dict[int, str], below: list[list[str]]) -> tuple[bool, bool]:
    """Whether some cell is written like those below it, and whether the row is plainly names."""
    cells = {j: cell for j, cell in enumerate(row) if cell not in BLANKS}
    under = {j: [r[j] for r in below if j < len(r) and r[j] not in BLANKS] for j in cells}
    alike = {j for j, cell in cells.items() if _shape(cell) in map(_shape, under[j])}
    above_numbers = any(under[j] and all(re.match(r"-?\d", c) for c in under[j]) for j in words)
    numbered = len(set(map(_shape, words.values()))) < len(words)  # t1, t2
    numbers = [int(cell) for cell in row[1:] if cell.isdecimal() and len(cell) < 9]
    counts = len(numbers) > 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    years = counts and numbers[0] > 999 and alike.isdisjoint(words)
    indexed = not row[0] and [r[0] for r in below] in (list("012"), list("123"))  # pandas and R
    return bool(alike), years or indexed or (not alike and (above_numbers or numbered or counts))


def _first_line(
    lines: list[str], content: str, ends: list[int], options: Options, tabular: bool
) -> tuple[int, bool]:
    """How many lines stand above data that have no row of names, and whether the last is a name."""
    if options.header is False:
        return 0, False
    tokens = [re.findall(r"[^\s,;|>\"-]+", line[:1000]) for line in lines]
    late = set().union(*(tokens[-3:-1] if len(lines) > 3 else tokens[1:])) - BLANKS
    coded, numbers = all(map(_NO_WORD.fullmatch, late)), all(map(NUMBER.fullmatch, late))
    if found := [i for i, line in enumerate(lines[:20]) if normalize(line) in options.asked]:
        return found[0] + 1, True
    for index, line in enumerate(lines):
        below, role = set().union(*tokens[index + 1 :]), role_of(line)
        named = role in ("sequence", "symbol") or (role in SYMBOLS and line not in below)
        if named and line not in options.declared:
            return index + 1, True
        if index + 1 == len(lines) or line in options.declared | BLANKS.union(options.missing):
            break
        words = [word for word in tokens[index] if not _NO_WORD.fullmatch(word)]
        foreign = set(filter(str.isalpha, line)) - set("".join(below | options.declared))
        cells = re.search(r"\t|[,;]\S", line)
        phrase = len(set(words)) == len(words) > 1 and below.isdisjoint(words) and not cells
        apart = (": " in line and ": " not in lines[-1]) or content.startswith("\n", ends[index])
        longest = len(words) > max(2, *map(len, tokens[index + 1 :])) and line[0].isupper()
        comment = re.match("# |sep=", line) and "#" not in options.declared
        above_name = role_of(lines[index + 1]) in SYMBOLS and lines.count(lines[index + 1]) == 1
        if (
            comment
            or (above_name and line not in below)
            or (phrase and (coded or apart or longest))
        ):
            continue
        unlike = coded and len(foreign) > (not numbers) and not re.search(r"^\d|[\t,;].*\d", line)
        unnamed = tabular and line in ("0", "x", "V1") and line not in below  # from pandas and R
        if unlike or options.header or (unnamed and not re.search("[0-9]", "".join(below))):
            return index + 1, True
        lone = len(tokens[index]) == 1 and len(set(lines)) < len(lines)
        once = words and all(map(str.isalpha, words)) and content.find(line, ends[index]) < 0
        spelt = options.split == CHARS or are_spelt(lines[index + 1 :], options.alphabet)
        if once and (lone or phrase) and not spelt:
            if lone and tabular and content.count(lines[index + 1]) > 1:
                return index + 1, True
            raise _header_or_data(line)
        break
    else:
        return len(lines), False
    return index, False


def _has_columns(rows: list[list[str]], mark: str, options: Options) -> bool:
    """Whether rows without names have columns of their own kinds, and are not lists of symbols."""
    rows = [row[:_CELLS] for row in rows if row[0] != "\\"]
    lines = [mark.join(row) for row in rows]
    lists = any((mark == " " and " > " in line) or line[:1] == "(" for line in lines)
    if len(rows) < 2 or min(map(len, rows)) < 2 or lists:
        return False
    if options.numeric:
        decimals = options.decimal == mark and all(map(NUMBER.fullmatch, lines))
        return len(set(map(len, rows))) == 1 and not decimals
    columns = [set(column) - BLANKS for column in zip(*rows, strict=False)]
    kinds = [{bool(re.search(r"\d", cell)) for cell in column} for column in columns]
    if {True} in kinds and {False} in kinds:
        return True
    rest = {cell for row in rows for cell in row[1:]}
    if all(re.fullmatch(r"\d+ -?\d+", f"{row[0]} {row[1]}") for row in rows):  # a count runs down
        keys = [(int(row[0][:18]), int(row[1][:18])) for row in rows]
        own = columns[0] - rest or columns[1] - {cell for row in rows for cell in row[2:]}
        return len(rows) > 2 and keys == sorted(set(keys)) and bool(own)
    return (
        len(rows) > 2
        and (mark != " " or len(columns[0]) == len(rows))
        and columns[0].isdisjoint(rest)
    )
