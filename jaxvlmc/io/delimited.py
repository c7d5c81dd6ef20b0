"""Delimited text, parsed by pandas into a table."""

import io
import re
from typing import Any

import numpy as np

from jaxvlmc.io.grid import quoting
from jaxvlmc.io.lines import NUMERAL, Names
from jaxvlmc.io.options import check_limit
from jaxvlmc.io.roles import role_of
from jaxvlmc.io.tables import Table, encode

_CASES = (str, str.lower, str.upper, str.title, str.capitalize)


def parse_table(body: str, delimiter: str, names: Names) -> Table:
    """The rows below the header, without empty rows and columns, or a repeated header."""
    cells = _cells(body, delimiter, len(names or ()))
    top = [*(names or ()), *[""] * cells.shape[1]][: cells.shape[1]]
    heads = np.array([list(map(case, top)) for case in _CASES], object)
    codes, values = encode(np.vstack([heads, cells]), typed=True)
    if names and codes[:, len(names) :].any():
        codes = _aligned(codes, values, delimiter)
    header, (heads, codes) = codes[0], np.split(codes, [len(heads)])
    used, keep = codes.any(axis=0) | (header > 0), codes.any(axis=1) | (len(top) == 1)
    empty = np.asarray(~keep)
    if names:
        keep &= ~_headers(codes, values, heads)
    else:  # only blank margins go, and the rows of frequencies among Audacity's labels
        used = np.logical_or.accumulate(used) & np.logical_or.accumulate(used[::-1])[::-1]
        keep &= (values[codes[:, 0]] != "\\") | (not NUMERAL.match(body))
    titles = values[header[used]] if names else np.arange(1, used.sum() + 1).astype(str)
    table = Table(codes[:, used], values, titles.tolist(), empty, names is not None)
    table = table.keeping(keep & used.any(), empty)
    if names and (extra := codes[keep, len(names) :].any(axis=1)).any():
        raise ValueError(
            f"The row {table.row(int(extra.argmax()))} has more cells than the header has "
            f"names. Put quotes round any cell that holds {delimiter!r}, or name every column. "
            "For plain text, give --format text and name no column."
        )
    return table


def _cells(body: str, delimiter: str, least: int) -> np.ndarray:
    """Every row but comments, as wide as the widest. Only one column loses its empty lines."""
    import pandas

    body = body.removeprefix("#\n") if least > 1 else body  # it closes a header behind a #
    if "# " in body:  # before a tag that other lines end with, # is a token
        tags = set(re.findall(r"(?m)^[^#\s\d]+ ([A-Z]+)$", body) if delimiter == " " else ())
        body = re.sub(rf"(?m)^# ([^\n{delimiter}]*)$\n?", lambda m: m[0] * (m[1] in tags), body)
    body = re.sub("\n{3,}", "\n\n", body) if "\n\n\n" in body else body
    check_limit(body.count(delimiter), "cells")
    text = np.frombuffer(raw := body.encode() + b"\n" * (body[-1:] != "\n"), np.uint8)
    marks, ends = (np.flatnonzero(text == ord(mark)) for mark in (delimiter, "\n"))
    width = max(least, int(np.diff(marks.searchsorted(ends), prepend=0).max()) + 1)
    check_limit(int(np.count_nonzero(np.diff(ends, prepend=-1) > 1)) * width, "cells")
    how: Any = {"dtype": object, "na_filter": False, "skipinitialspace": True}
    how |= {"sep": r"\s+" if delimiter == " " else delimiter, "skip_blank_lines": width == 1}
    how["quoting"] = quoting(body, delimiter)
    try:
        return pandas.read_csv(io.BytesIO(raw), names=range(width), **how).to_numpy()
    except pandas.errors.ParserError as error:
        raise ValueError(
            f"The table is malformed: {str(error).strip()}. Check its quotes."
        ) from None


def _aligned(codes: np.ndarray, values: np.ndarray, mark: str) -> np.ndarray:
    """Rows that outrun their header, without tabs that only align them or remarks after numbers."""
    width, filled = int(np.count_nonzero(codes[0])), codes > 0
    long, sizes = filled[:, width:].any(axis=1), filled.sum(axis=1)
    if mark == "\t" and (sizes == width * long)[len(_CASES) :].all():
        return np.take_along_axis(codes, np.argsort(~filled, axis=1, kind="stable"), axis=1)
    parts = np.hsplit(codes[long], [width])
    cells, remarks = ("".join(values[np.unique(part)]) for part in parts)
    numbers = mark == " " and filled[0, :width].all() and not any(map(str.isalpha, cells))
    return codes * filled[0] if numbers and remarks.isalpha() else codes


def _headers(codes: np.ndarray, values: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """Which rows repeat the header, spelt as in `heads`. Other names begin another table."""
    known = [j for j, name in enumerate(values[heads[0]]) if role_of(name)]
    again = (codes == heads[0]).all(axis=1)
    if heads.shape[1] == 1 or not known:
        return again
    rows = np.flatnonzero(np.isin(codes, heads[:, known]).any(axis=1) & ~again)
    again[rows] = (codes[rows, None] == heads).any(axis=1).all()  # else they are labels
    spellings = set(values[heads].ravel())
    for row in np.unique(codes[rows[~again[rows]][-1000:]], axis=0):
        cells = values[row[row > 0]].tolist()
        named = len(set(cells)) == len(cells) > 1 and all(
            c in spellings or role_of(c) for c in cells
        )
        if named and (codes[((codes == row) & (row > 0)).any(axis=1)] == row).all():  # labels recur
            start = ", ".join(cells)[:60]
            raise ValueError(f"A second table begins at {start!r}. Save each in its own file.")
    return again
