"""Tables of text, parsed by pandas."""

import dataclasses
import io
import re
from typing import Any

import numpy as np

from jaxvlmc.data.alphabet import Coded, label_of
from jaxvlmc.io.cleaning import canonical
from jaxvlmc.io.options import Options, check_limit
from jaxvlmc.io.roles import UNITS, normalize, role_of


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    """Cell (i, j) is `values[codes[i, j]]`, and code 0 is blank. Unnamed columns are 1, 2, ... ."""

    codes: np.ndarray
    values: np.ndarray
    names: list[str]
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
        check_limit(int(np.count_nonzero(np.diff(ends, prepend=-1) > 1)) * width, "cells")
        separator = r"\s+" if delimiter == " " else delimiter
        plain: Any = {"dtype": object, "na_filter": False, "skipinitialspace": True}
        try:
            frame = pandas.read_csv(io.BytesIO(raw), sep=separator, names=range(width), **plain)
        except pandas.errors.ParserError as error:
            raise ValueError(f"The table is malformed ({error}). Check its quotes.") from None
        top = [*(names or ()), *[""] * width][:width]
        codes, values = _encode(np.vstack([np.array(top, object), frame.to_numpy()]), typed=True)
        header, codes = codes[0], codes[1:]
        used, keep = codes.any(axis=0) | (header > 0), codes.any(axis=1) | (width == 1)
        keep &= (codes != header).any(axis=1) if names else values[codes[:, 0]] != "\\"  # Audacity
        if names is None:  # only blank margins go
            used = np.logical_or.accumulate(used) & np.logical_or.accumulate(used[::-1])[::-1]
        titles = values[header[used]] if names else np.arange(1, used.sum() + 1).astype(str)
        table = cls(codes[keep][:, used], values, titles.tolist(), names is not None)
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
        return cls(*_encode(np.column_stack(cells), typed=False), [name for name, _ in named])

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
