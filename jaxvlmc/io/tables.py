"""Tables of text, parsed by pandas."""

import csv
import dataclasses
import io
import re
from typing import Any

import numpy as np

from jaxvlmc.data.alphabet import Coded, label_of
from jaxvlmc.io.cleaning import canonical
from jaxvlmc.io.options import Options, check_limit
from jaxvlmc.io.roles import TALLY, UNITS, normalize, role_of

_CASES = (str, str.lower, str.upper, str.title, str.capitalize)


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    """Cell (i, j) is `values[codes[i, j]]`, and code 0 is blank. Unnamed columns are 1, 2, ... .

    `parted` marks each row that has an empty one above it.
    """

    codes: np.ndarray
    values: np.ndarray
    names: list[str]
    parted: np.ndarray
    headed: bool = True

    @classmethod
    def parse(cls, body: str, delimiter: str, names: list[str] | None) -> "Table":
        """The rows below the header, without empty rows and columns, or a repeated header."""
        import pandas

        body = re.sub(rf"(?m)^# [^\n{delimiter}]*$", "", body) if "#" in body else body
        check_limit(body.count(delimiter), "cells")
        text = np.frombuffer(raw := body.encode() + b"\n" * (body[-1:] != "\n"), np.uint8)
        marks, ends = (np.flatnonzero(text == ord(mark)) for mark in (delimiter, "\n"))
        width = max(len(names or ()), int(np.diff(marks.searchsorted(ends), prepend=0).max()) + 1)
        check_limit(len(ends) * width, "cells")
        separator = r"\s+" if delimiter == " " else delimiter
        plain: Any = {"dtype": object, "na_filter": False, "skipinitialspace": True}
        plain["skip_blank_lines"] = width == 1  # where "" is a gap
        plain["quoting"] = (
            csv.QUOTE_NONE if _has_bare_quotes(body, delimiter) else csv.QUOTE_MINIMAL
        )
        try:
            frame = pandas.read_csv(io.BytesIO(raw), sep=separator, names=range(width), **plain)
        except pandas.errors.ParserError as error:
            raise ValueError(f"The table is malformed ({error}). Check its quotes.") from None
        top = [*(names or ()), *[""] * width][:width]
        heads = np.array([list(map(case, top)) for case in _CASES], object)
        codes, values = _encode(np.vstack([heads, frame.to_numpy()]), typed=True)
        header, (heads, codes) = codes[0], np.split(codes, [len(heads)])
        used, keep = codes.any(axis=0) | (header > 0), codes.any(axis=1) | (width == 1)
        empties = np.cumsum(~keep)
        keep &= (
            ~_headers(codes, values, heads) if names else values[codes[:, 0]] != "\\"
        )  # Audacity
        parted = np.diff(empties[keep], prepend=len(keep)) > 0
        if names is None:  # only blank margins go
            used = np.logical_or.accumulate(used) & np.logical_or.accumulate(used[::-1])[::-1]
        titles = values[header[used]] if names else np.arange(1, used.sum() + 1).astype(str)
        table = cls(codes[keep][:, used], values, titles.tolist(), parted, names is not None)
        if not table.codes.size:
            raise ValueError("The table has no rows of data.")
        if names and (extra := codes[keep, len(names) :].any(axis=1)).any():
            raise ValueError(
                f"The row {table.row(int(extra.argmax()))} has more cells than the header has "
                f"names. Put quotes round any cell that holds {delimiter!r}, or name every column. "
                "For plain text, give --format text and name no column."
            )
        return table

    @classmethod
    def of_frame(cls, frame: Any, options: Options) -> "Table":
        """A DataFrame's columns, and then the levels of its index that name an id or a time."""
        if not frame.size:
            raise ValueError("The data hold no symbols.")
        named = [(str(name), frame.iloc[:, j]) for j, name in enumerate(frame.columns)]
        for level, name in enumerate(frame.index.names):
            wanted = role_of(str(name)) in ("id", *UNITS) or normalize(str(name)) in options.asked
            if wanted and name not in frame.columns and not (options.column or "").endswith(":"):
                named.append((str(name), frame.index.get_level_values(level)))
        columns = [Coded.of(_lists_as_text(column)) for _, column in named]
        cells = [c.map(lambda value: label_of(value) or "").to_array(object) for c in columns]
        codes, values = _encode(np.column_stack(cells), typed=False)
        return cls(codes, values, [name for name, _ in named], np.zeros(len(codes), bool))

    def distinct(self, column: int) -> tuple[list[str], np.ndarray]:
        """A column's values in the order in which they appear, and each row's index into them."""
        import pandas

        index, codes = pandas.factorize(self.codes[:, column])
        return self.values[codes].tolist(), index

    def coded(self, codes: np.ndarray) -> Coded:
        """Some of the cells, given as a flat array of codes."""
        return Coded.of(codes).map(self.values.__getitem__)

    def find(self, name: str, option: str) -> int:
        """The index of a column, given its name in any letter case, or its number."""
        found = [j for j, other in enumerate(self.names) if normalize(other) == normalize(name)]
        if len(found := [j for j in found if self.names[j] == name] or found) > 1:
            raise ValueError(f"{len(found)} columns are named {name!r}. Give {option} a number.")
        if found or (name.isdecimal() and 1 <= int(name) <= len(self.names)):
            return found[0] if found else int(name) - 1
        raise ValueError(f"{option} {name} is not one of the columns: {self.listed()}.")

    def listed(self, columns: Any = None) -> str:
        """Names for a message."""
        names = [repr(self.names[j][:40]) for j in columns or range(len(self.names))]
        return ", ".join(names if len(names) <= 12 else [*names[:9], "...", names[-1]])

    def row(self, index: int) -> str:
        return repr(", ".join(self.values[self.codes[index]])[:60])


def _has_bare_quotes(body: str, delimiter: str) -> bool:
    """Whether a quotation mark is a token, as in tagged text, and no word is in quotes."""
    if delimiter not in "\t " or '"' not in body:
        return False
    return bool(re.search(r'"(?<!\S")(?!\S)', body)) and not re.search(r'"(?<!\S")\w', body)


def _headers(codes: np.ndarray, values: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """Which rows repeat the header, spelt as in `heads`. Other names begin another table."""
    known = [j for j, name in enumerate(values[heads[0]]) if role_of(name)]
    again = (codes == heads[0]).all(axis=1)
    rows = np.flatnonzero(np.isin(codes, heads[:, known]).any(axis=1) & ~again)
    again[rows] = (codes[rows, None] == heads).any(axis=1).all(axis=1) & (heads.shape[1] > 1)
    for row in np.unique(codes[rows[~again[rows]]], axis=0)[:1000]:
        cells = values[row[row > 0]].tolist()
        named = [
            cell in values[heads] or role_of(cell) or TALLY.search(cell.lower()) for cell in cells
        ]
        if len(set(cells)) == len(cells) > 1 and all(named):
            raise ValueError(
                f"A second table begins at {', '.join(cells)[:60]!r}. Save each in its own file."
            )
    return again


def _lists_as_text(column: Any) -> Any:
    """Cells that hold lists or arrays, as a CSV file has them."""
    lists = list | tuple | np.ndarray
    if column.dtype != object or not any(
        issubclass(kind, lists) for kind in set(map(type, column))
    ):
        return column
    return [
        str([label_of(v) for v in cell]) if isinstance(cell, lists) else cell for cell in column
    ]


def _encode(cells: np.ndarray, typed: bool) -> tuple[np.ndarray, np.ndarray]:
    """Codes and values. Text that was `typed` is trimmed, and its accents are written one way."""
    import pandas

    codes, values = pandas.factorize(np.append(np.array("", object), cells))
    raw = values.tolist()
    tidy = list(map(str.strip, raw)) if typed else raw
    tidy = list(map(canonical, tidy)) if typed and not "".join(tidy).isascii() else tidy
    if tidy != raw:
        merged, values = pandas.factorize(np.array(tidy, object))
        codes = merged[codes]
    return codes[1:].astype(np.int32).reshape(cells.shape), np.asarray(values)
