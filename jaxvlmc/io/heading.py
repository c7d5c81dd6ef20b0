"""Find a file's delimiter and header, and the data between its titles and its footer.

A header has names that were asked for, that are known, or that are unlike the rows below it.
Symbols recur, so a first row or column that never does is not read as symbols without asking.
"""

import contextlib
import csv
import functools
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, dropwhile, groupby, islice, pairwise, takewhile

from jaxvlmc.data.spelling import are_lists, are_spelt
from jaxvlmc.io.options import BLANKS, CHARS, NONE, Options
from jaxvlmc.io.roles import LABELS, SYMBOLS, normalize, role_of

_ROWS, _CELLS = 200, 200  # a header lies within these
_YEARS = range(1800, 2100)
_LINE = re.compile(r"^[^\S\n]*(\S.{0,999}).*\n?", re.MULTILINE)
_LIST = re.compile(r"[\t>|]|[,;]\S")
_OTHER_MARK = re.compile(r"[\t;|]| > |,[^\W\d]")  # beside which a space is part of a label
_NUMBER = re.compile(r'[\s",;|]*[-+]?\.?\d')  # how one begins, as does a date
_NO_WORD = r"(?:[ACGTUN]+|[ACGTUNRYKMSW]{6,}|[acgtun]{5,})\b|(?<=#)[A-Z]+[!?/]"  # bases, or #REF!
_WORD = re.compile(rf"\b(?!{_NO_WORD})[^\W\d]\w+")
_AUDACITY = re.compile(r"(\d+[.,]\d{6}\t){2}\d+$")  # whose labels may be numbers too
_BASES = re.compile("[ACGTUN -]+", re.I)
_NOTE = re.compile(r"# |(sources?|notes?|totals?) ?:(?!\w)|\(?[0-9]+ rows?\b|end of \w+$", re.I)
_FOOTER = re.compile(rf"{_NOTE.pattern}|(grand )?(totals?|sum)( \w+(?=[,;\t]))?\b[\W\d]*$", re.I)
_REMARK = re.compile(r"\n([A-Z]\w*:? [a-z]+ [^\t\n]+)\s*$")
_shape = functools.partial(re.compile("[0-9]+([.,][0-9]+)?").sub, "0")
_Rows = dict[int, list[str]]  # the cells of each row, by the place where it ends
_Names = list[str] | None


def find_data(content: str, options: Options, tabular: bool) -> tuple[slice, str | None, _Names]:
    """Where the data lie, their delimiter (None for plain text), and their names.

    `tabular` says that the file is called .csv or the like.
    """
    required = options.format == "table"
    head = content[: 10**5 if content.count("\n", 0, 10**5) > 3 else 5 * 10**6]  # a wide header
    marks = "\t;,| " if options.format != "text" and ("\n" in head or head == content) else ""
    grids = {m: _rows(head, m) for m in marks if m in head and (required or m != options.split)}
    first, line, below = _below_titles(content, options)
    headers = [h for m in grids for h in _headers(grids[m], m, content, first, options, tabular)]
    if headers and options.header is not False:
        _, start, mark, names = max(headers, key=lambda header: header[0])
        return _above_footer(content, start, names, mark, options), mark, names
    named = options.header is not False and _is_header(
        content, first, line, below, options, tabular
    )
    start, names = (first.stop, [line]) if named else (first.start, None)
    data = _above_footer(content, start, names, " ", options)
    for mark, grid in grids.items():
        ends = [end for end in grid if start < end <= data.stop]
        if required and options.header is False and mark != " ":  # titles have a single cell
            ends = list(dropwhile(lambda end, grid=grid: len(grid[end]) < 2, ends))
        rows = [grid[end][:_CELLS] for end in ends if grid[end][0] != "\\"]  # Audacity
        if rows and not (names and options.asked) and _has_columns(rows, mark, options):
            return slice(max([0, *(end for end in grid if end < ends[0])]), data.stop), mark, None
    named = tabular and names and " " not in names[0] and options.format != "text"
    return data, "\x1f" if required or named else None, names  # one column has no delimiter


def _rows(head: str, mark: str) -> _Rows:
    """The first rows that hold something. A # before names is no part of them."""
    lines, rows = io.StringIO(head), {}
    trimmed = (line.strip(" ").removeprefix("# ").rstrip(" \n") + "\n" for line in lines)
    reader = csv.reader(trimmed, delimiter=mark, skipinitialspace=True)
    with contextlib.suppress(csv.Error):  # a huge field: this is not the file's delimiter
        for row in islice(filter(lambda row: "".join(row).strip(), reader), _ROWS):
            first = row[0] if row[0] in BLANKS else row[0].strip().lstrip("#") or row[0]
            rows[lines.tell()] = [first, *map(str.strip, row[1:])]
    return rows


def _headers(
    grid: _Rows, mark: str, content: str, first: slice, options: Options, tabular: bool
) -> Iterator[tuple]:
    """The rows that are plainly names, each as (rank, end, mark, names). Titles end at `first`.

    The signs are the names asked for, the names known, and being unlike the rows below. A row
    whose words recur needs two, as does one below data. Spaces rank below other delimiters.
    """
    filled, whole = [sum(map(bool, row)) for row in grid.values()], list(grid.values())
    rows = [tuple(row[:_CELLS]) for row in whole]
    counts, past_data = Counter(chain(*set(rows))), False  # a header may be repeated
    for index, (end, row) in enumerate(zip(grid, rows, strict=True)):
        names, below = grid[end], rows[index + 1 :]
        quoted = content.startswith('"', end) and content.endswith(f'"{names[-1]}"\n', 0, end)
        shifted = not past_data and _has_row_names(names, whole[index + 1 :], mark, quoted)
        row, names = ("",) * shifted + row, [""] * shifted + names
        lacking = max(filled[index : index + 4]) - filled[index] - (not row[0])
        words = [c for c in row if len(c) > 1 and not (c in BLANKS or _NUMBER.match(c))]
        asked = len(options.asked.intersection(map(normalize, row)))
        known = sum(counts[word] == 1 and bool(role_of(word)) for word in words)
        record = not below and len(set(row)) < len(row)  # the only line, as in N1,W,W,N2
        title = not asked and (record or (lacking > all(row) and known < 2))
        if title or row in rows[:index] or min(len(row), max(map(len, below[:3]), default=2)) < 2:
            continue
        plain = not (past_data or lacking > 0) and _names_numbers(row, below, counts)
        unlike = plain or (shifted and quoted) or (lacking < 1 and _unlike(row, below[:3]))
        if _NUMBER.match(row[0]) and row[:2] not in (("0", "1"), ("1", "2")):
            known *= unlike  # 0.0,start is data
        if mark == " " and not (shifted and quoted):  # phrases have spaces too, so more is needed
            even = all(len(cells) == len(row) for cells in below[:3])
            known *= known > 1 and not _OTHER_MARK.search(" ".join(row))
            even &= not any(_OTHER_MARK.search(" ".join(cells)) for cells in below[:3])
            unlike = unlike and even and (not tabular or any(map(role_of, words)))
        recurs = not plain and (any(counts[word] > 1 for word in words) or row in below[:1])
        told = options.header and not (index and (past_data or recurs or not below)) and mark != " "
        if asked or told or known + unlike > (past_data or recurs):
            yield (asked, mark != " " and bool(known or unlike), known, unlike), end, mark, names
        past_data |= end > first.start and (recurs or not words or any(map(_NUMBER.match, row)))


def _has_row_names(names: list[str], below: list[list[str]], mark: str, quoted: bool) -> bool:
    """R begins each row with a name, by default its number, and gives that column no header."""
    if len(below) < 2 or any(len(row) != len(names) + 1 or not row[-1] for row in below[:3]):
        return False
    firsts = [row[0] for row in below if len(row) > len(names)]
    counted = firsts == list(map(str, range(1, len(firsts) + 1)))
    words = not all(map(_NUMBER.match, names)) and (counted or (mark != "," and len(names) > 1))
    return len(set(firsts)) == len(firsts) and (quoted or words)


def _names_numbers(row: tuple[str, ...], below: list[tuple[str, ...]], counts: Counter) -> bool:
    """Whether different words head the columns, one of them found nowhere else, above numbers."""
    unique = (j for j, cell in enumerate(row) if counts[cell] == 1 and cell not in BLANKS)
    columns = ({cells[j] for cells in below if j < len(cells)} - BLANKS for j in unique)
    numbers = (column and all(map(_NUMBER.match, column)) for column in columns)
    return len(set(row)) == len(row) and not any(map(_NUMBER.match, row)) and any(numbers)


def _unlike(row: tuple[str, ...], below: list[tuple[str, ...]]) -> bool:
    """Words above numbers, names that count up (t1, t2, or years), or a blank above an index."""
    index = "".join(cells[0] or "?" for cells in below)  # as pandas and R number their rows
    if below and not row[0] and index in ("012"[: len(below)], "123"[: len(below)]):
        return True
    names = {j: cell for j, cell in enumerate(row) if cell not in BLANKS}
    words = {j: cell for j, cell in names.items() if not _NUMBER.match(cell)}
    under = {j: [r[j] for r in below if j < len(r) and r[j] not in BLANKS] for j in names}
    numbers = [int(cell) for cell in row[1:] if cell.isdecimal() and len(cell) < 9]
    counted = len(numbers) > 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    years = len(numbers) > 2 and numbers == sorted(set(numbers) & set(_YEARS))
    counted |= years and not any(set(map(str, _YEARS)).issuperset(r[1:3]) for r in below)
    compared = words if counted and numbers[0] > 999 else names  # years stand above numbers too
    if any(_shape(cell) in map(_shape, under[j]) for j, cell in compared.items()):
        return False
    counted |= len(set(map(_shape, words.values()))) < len(set(words.values()))
    return counted or any(under[j] and all(map(_NUMBER.match, under[j])) for j in words)


def _below_titles(content: str, options: Options) -> tuple[slice, str, list[str]]:
    """The first line that is no comment or title: its place, its text, and the lines below it."""
    footer = list(takewhile(lambda last: _FOOTER.match(last[1]), _last_lines(content, 0)))
    stop = footer[-1].start() if footer else len(content)
    runs = groupby(islice(_LINE.finditer(content, 0, stop), 10**5), lambda match: match[1])
    found = [next(run) for _, run in islice(runs, _ROWS)]  # a series may begin with years of NA
    lines = [re.sub(r'^"([^"]*)"$', r"\1", match[1].strip()) for match in found]
    if asked := [i for i, line in enumerate(lines) if normalize(line) in options.asked]:
        return slice(*found[asked[0]].span()), lines[asked[0]], []
    for index, (line, match) in enumerate(zip(lines, found, strict=True)):
        others = (s for s in lines[index + 1 :] if s != line)
        below = [s for s in others if s not in options.blanks and s[:2] != "# "]
        if (line or not index) and not _is_title(line, below, match, options):
            return slice(*match.span()), line, below
    return slice(end := found[-1].end() if found else 0, end), "", []


def _is_header(
    content: str, place: slice, line: str, below: list[str], options: Options, tabular: bool
) -> bool:
    """Whether the first line names a single column."""
    if options.header or normalize(line) in options.asked:
        return True
    recurs = re.compile(rf'\n[ "]*{re.escape(line)}[ "]*$', re.M).search(content, place.stop - 1)
    named = _is_name(line, below, options)
    unnamed = tabular and line in ("V1", "0") and not re.search(r"\d", "".join(below))
    if not recurs and (named or unnamed or content[place].strip() == '"x"'):  # pandas, R
        return True
    named &= role_of(line) not in ("event", "label")  # a page may be called "page"
    if not named and (recurs or _is_data(line, below, options, tabular)):
        return False
    split = " If its words are symbols, give --split space." * (" " in line)
    cure = f"Give --header or --no-header, or name the header with --column.{split}"
    raise ValueError(f"The line {line[:40]!r} could be a header or data. {cure}")


def _is_title(line: str, below: list[str], match: re.Match[str], options: Options) -> bool:
    """A comment, or a phrase whose words never recur, above a name or the only empty line."""
    if re.match("# |sep=", line):
        return "#" not in options.declared and (options.header, options.split) != (False, "space")
    data = below[1:] if below and (options.header or role_of(below[0]) == "symbol") else below
    words, later = set(_WORD.findall(line)), _WORD.findall(" ".join([*data, *options.declared]))
    if len(words) + (": " in line) < 2 or _LIST.search(line) or not words.isdisjoint(later):
        return False
    rest = match.string[match.end() - 1 : match.endpos]
    gap = line[0].isupper() and re.match(r'\n(.+: .+\n)*("")?\n(?=\s*\S)', rest)
    apart = gap and not role_of(line) and "\n\n" not in rest[gap.end() :].strip()
    names = enumerate(below[:9] if options.header is not False else [])
    return bool(apart) or any(_is_name(name, below[i + 1 :], options) for i, name in names)


def _is_name(line: str, below: list[str], options: Options) -> bool:
    """A name that is known, or words above nothing but numbers or bases."""
    words = set(_WORD.findall(line) or re.findall("^[xyXY]$", line)) - options.blanks
    if words <= options.declared or _LIST.search(line) or len(line.split()) > 2 * len(words):
        return False
    numbers = len(words) > 1 or all(map(_NUMBER.match, below))
    bases = all(map(_BASES.fullmatch, below)) and len(set(line.upper()) - set("ACGTUN")) > 1
    coded = options.numeric or ((numbers or bases) and not any(map(_WORD.search, below)))
    return role_of(line) in SYMBOLS or bool(below and coded)


def _is_data(line: str, below: list[str], options: Options, tabular: bool) -> bool:
    """Whether a line holds no words, is numbered like another, or is made of what follows it."""
    lines, known = [line, *below], options.blanks | options.declared
    if not below or line in known or " > " in line:
        return True
    if len(line) == 1 and line.isalpha():
        return not (tabular or line in "xyXY" or _NUMBER.match(below[0]))
    stem, digit, _ = _shape(line).partition("0")  # as in N1 and N2, or in dates
    numbered = digit and any(_shape(other).startswith(stem + digit) for other in below)
    if numbered or known.issuperset(_WORD.findall(line)):
        return True
    spelt = options.split == CHARS or options.record_separator or are_spelt(lines) is not False
    if spelt and (len(set(line) - set("".join([*below, *options.declared]))) < 2 or len(line) > 25):
        return True
    listed = options.split not in (None, NONE) or any(are_lists(lines, mark) for mark in " -:")
    counts = Counter(re.findall(r"\w+", " ".join(lines)))
    recurs = any(counts[token] > 1 for token in re.findall(r"\w+", line))
    return recurs and bool(listed or _LIST.search(line))


def _last_lines(content: str, start: int) -> list[re.Match[str]]:
    """The lines that could be a footer, from the last upward. The one at `start` cannot."""
    return list(_LINE.finditer(content, max(start + 1, len(content) - 10**4)))[::-1]


def _above_footer(content: str, start: int, names: _Names, mark: str, options: Options) -> slice:
    """The data, without notes and totals that never recur. Among labels, "total" may be one."""
    role, width, stop = role_of(names[0]) if names else None, len(names or " "), len(content)
    labels = not _NUMBER.match(content, start) and (width == 1 or role in LABELS)
    for line in _last_lines(content, start):
        if text := line[1].strip('",;|\t '):
            cells = re.split(r'[",;|\t]+| (?=\d)', text)
            footer = (_NOTE if labels and len(cells) == width else _FOOTER).match(text)
            remark = role == "id" and " " in text and mark not in text  # an id with no data
            if not (footer or remark) or cells[0].split()[0] in options.declared:
                break
            if re.search(rf"{re.escape(cells[0])}(?! ?[^\W\d])", content[start : line.start()]):
                break
            stop = line.start()
    if width == 1 and options.split is None and not options.declared:
        _refuse_closing_remark(content, start, stop)
    return slice(start, stop)


def _refuse_closing_remark(content: str, start: int, stop: int) -> None:
    """A last line that is a sentence of new words, below lines that have no spaces."""
    remark = _REMARK.search(content, max(start, stop - 1000), stop)
    above = content[start : remark.start()] if remark else ""
    if remark and " " not in above and set(above.split()).isdisjoint(remark[1].split()):
        cure = "Remove it, or give --split none if it is a symbol."
        raise ValueError(f"The last line, {remark[1][:40]!r}, could be a note or data. {cure}")


def _has_columns(rows: list[list[str]], mark: str, options: Options) -> bool:
    """Whether rows without names have columns of their own kinds, and are not lists of symbols."""
    widths, lines = set(map(len, rows)), [mark.join(row) for row in rows]
    if options.format == "table":
        return min(widths) > 1 if mark == " " else len(rows[0]) > 1
    lists = any((mark == " " and " > " in line) or line[:1] == "(" for line in lines)
    lists |= mark == " " and all(map(_OTHER_MARK.search, lines))
    if options.split or len(rows) < 2 or min(widths) < 2 or lists:
        return False
    if options.numeric:
        return len(widths) == 1 and (options.decimal != mark or widths != {2})
    columns = [set(column) - BLANKS for column in zip(*rows, strict=False)]
    kinds = [{bool(_NUMBER.match(cell)) for cell in column} for column in columns]
    if ({True} in kinds and {False} in kinds) or _AUDACITY.match(lines[0]):
        return True
    rest = {cell for row in rows for cell in row[1:]}
    pairs = [row[:2] for row in rows if not (row[1] in BLANKS and row[0].isdecimal())]
    if pairs and all(re.fullmatch(r"\d{1,30} -?\d{1,30}", " ".join(pair)) for pair in pairs):
        keys, own = [(int(first), int(second)) for first, second in pairs], columns[0] - rest
        blocks = all(a[0] <= b[0] for a, b in pairwise(keys))  # of an id
        counts = keys == sorted(set(keys)) and columns[1] - {c for row in rows for c in row[2:]}
        ids = blocks and own and (len(columns[0]) > 1 or widths == {2})
        return len(widths) == 1 and bool(ids or counts)
    return (mark != " " or len(columns[0]) == len(rows)) and columns[0].isdisjoint(rest)
