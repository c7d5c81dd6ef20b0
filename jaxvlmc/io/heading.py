"""Find a file's delimiter and header, and the data between its titles and its footer."""

import re
from collections import Counter
from itertools import dropwhile

from jaxvlmc.io.grid import CELLS, first_rows, has_columns, header_rows
from jaxvlmc.io.lines import Names, above_footer, below_titles, is_header, shape
from jaxvlmc.io.options import Options
from jaxvlmc.io.roles import normalize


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
    headers = (h for m in grids for h in header_rows(grids[m], m, content, first, options, tabular))
    if options.header is not False and (best := max(headers, key=lambda h: h[0], default=None)):
        _, start, mark, names = best
        _refuse_rows_above(content[:start].rstrip().rpartition("\n")[0], mark, options)
        return above_footer(content, start, names, mark, options), mark, names
    named = options.header is not False and is_header(content, first, line, below, options, tabular)
    start, names = (first.stop, [line]) if named else (first.start, None)
    data = above_footer(content, start, names, " ", options)
    for mark, grid in grids.items():
        ends = [end for end in grid if start < end <= data.stop]
        ends = [e for e in ends if not content.startswith("# ", content.rfind("\n", 0, e - 1) + 1)]
        if required and options.header is False and mark != " ":  # titles have a single cell
            ends = list(dropwhile(lambda end, grid=grid: len(grid[end]) < 2, ends))
        rows = [grid[end][:CELLS] for end in ends if grid[end][0] != "\\"]  # Audacity
        if rows and not (names and options.asked) and has_columns(rows, mark, options):
            return slice(max([0, *(end for end in grid if end < ends[0])]), data.stop), mark, None
    named = tabular and names and " " not in names[0] and options.format != "text"
    return data, "\x1f" if required or named else None, names  # one column has no delimiter


def _refuse_rows_above(titles: str, mark: str, options: Options) -> None:
    """Titles differ from line to line, while rows of data begin alike or share their cells."""
    lines = re.findall(rf'(?m)^"?\w[^ \n{mark}]*(?:[{mark}].*)?$', titles)
    rows = [list(enumerate(line.split(mark))) for line in lines]
    cells = Counter((j, cell if j else shape(cell)) for row in rows for j, cell in row if cell)
    names = re.findall(
        rf"[^\n{mark}]+", re.sub(r'(?m)^"?[^\n:]*:.*', "", titles)
    )  # keys have colons
    named = options.asked <= set(map(normalize, names))
    if mark != " " and named and max(cells.values(), default=0) > 2:
        raise ValueError(
            f"Rows such as {lines[1][:40]!r} stand above the header. Save each table in its own "
            "file, give --skip the number of lines above the header, or give --no-header."
        )
