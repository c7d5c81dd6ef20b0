"""Find a file's delimiter and header, and the data between its titles and its footer."""

import re
from collections import Counter
from itertools import dropwhile

from jaxvlmc.io.grid import CELLS, Header, first_rows, has_columns, header_rows, is_comment
from jaxvlmc.io.lines import Names, above_footer, below_titles, is_header, shape
from jaxvlmc.io.options import Options


def find_data(content: str, options: Options, tabular: bool) -> tuple[slice, str | None, Names]:
    """Where the data lie, their delimiter (None for plain text), and their names.

    `tabular` says that the file is called .csv or the like.
    """
    required = options.format == "table"
    head = content[: 10**5 if content.count("\n", 0, 10**5) > 3 else 5 * 10**6]  # a wide header
    marks = "\t;,| " if options.format != "text" and ("\n" in head or head == content) else ""
    marks = [mark for mark in marks if required or mark == " " or mark != options.split]
    grids = {mark: first_rows(head, mark) for mark in marks if mark in head}
    first, line, below = below_titles(content, options)
    found = (h for m in grids for h in header_rows(grids[m], m, content, first, options, tabular))
    if options.header is not False and (headers := list(found)):
        best = max(headers, key=lambda header: header.rank)
        _refuse_rows_above(content, best, headers)
        return (
            above_footer(content, best.end, best.names, best.mark, options),
            best.mark,
            best.names,
        )
    named = options.header is not False and is_header(content, first, line, below, options, tabular)
    start, names = (first.stop, [line]) if named else (first.start, None)
    data = above_footer(content, start, names, " ", options)
    for mark, grid in grids.items():
        ends = [end for end in grid if start < end <= data.stop and not is_comment(content, end)]
        if required and options.header is False and mark != " ":  # titles have a single cell
            ends = list(dropwhile(lambda end, grid=grid: len(grid[end]) < 2, ends))
        rows = [grid[end][:CELLS] for end in ends if grid[end][0] != "\\"]  # Audacity
        rows = [row for row in rows if len(row) > 1 or row[0].strip(options.record_end or "")]
        if rows and not (names and options.asked) and has_columns(rows, mark, options):
            return slice(max([0, *(end for end in grid if end < ends[0])]), data.stop), mark, None
    named = tabular and names and " " not in names[0] and options.format != "text"
    return data, "\x1f" if required or named else None, names  # one column has no delimiter


def _refuse_rows_above(content: str, best: Header, headers: list[Header]) -> None:
    """Titles differ from line to line. Data have a header, begin alike, or differ in numbers."""
    mark = best.mark
    rivals = (h.end for h in headers if (h.asked, h.mark) == (best.asked, mark) and h.sure)
    rival = min(rivals, default=best.end)
    if mark == " " or (best.asked and rival >= best.end):
        return
    headed = content.count("\n", rival, best.end) > 3
    rows = re.findall(rf'(?m)^("?\w[^ \n{mark}]*)([{mark}].*)?$', content[: best.end])
    alike = Counter(key for first, rest in rows for key in {first, shape(first + rest)})
    if rows and (headed or max(alike.values()) > 2):
        row = max(rows, key=lambda row: alike[row[0]] + alike[shape("".join(row))])
        raise ValueError(
            f"Rows such as {''.join(row)[:40]!r} stand above the header. Save each table in its "
            "own file, give --skip the number of lines above the header, or give --no-header."
        )
