"""A table whose cells are codes for text."""

import dataclasses
import functools
from typing import Any

import numpy as np

from jaxvlmc.data.alphabet import Coded, label_of
from jaxvlmc.io.cleaning import canonical
from jaxvlmc.io.options import Options
from jaxvlmc.io.roles import UNITS, normalize, role_of, spelt_out

DATED_INDEX = "dated index"  # a frame's dates that have no name


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    """Cell (i, j) is `values[codes[i, j]]`, and code 0 is blank. Unnamed columns are 1, 2, ... .

    `parted` marks each row that has an empty one above it, or the mark that ends a record.
    """

    codes: np.ndarray
    values: np.ndarray
    names: list[str]
    parted: np.ndarray
    headed: bool = True

    @classmethod
    def of_frame(cls, frame: Any, options: Options) -> "Table":
        """A DataFrame's columns, and then the levels of its index that name an id or a time."""
        if not frame.size:
            raise ValueError("The data hold no symbols.")
        named = [(str(name), frame.iloc[:, j]) for j, name in enumerate(frame.columns)]
        for level, name in enumerate(frame.index.names):
            wanted = role_of(str(name)) in ("id", *UNITS) or normalize(str(name)) in options.asked
            index = frame.index.get_level_values(level)
            if name is None and index.dtype.kind == "M" and frame.index.nlevels == 1:
                name, wanted = DATED_INDEX, True
            if wanted and name not in frame.columns and not (options.column or "").endswith(":"):
                named.append((str(name), index))
        columns = [Coded.of(_lists_as_text(column)) for _, column in named]
        cells = [c.map(lambda value: label_of(value) or "").to_array(object) for c in columns]
        codes, values = encode(np.column_stack(cells), typed=False)
        return cls(codes, values, [name for name, _ in named], np.zeros(len(codes), bool))

    @functools.cached_property
    def full_names(self) -> list[str]:
        """The names by which the parts of a time are known."""
        return spelt_out(self.names)

    def keeping(self, rows: np.ndarray, ends: np.ndarray) -> "Table":
        """The rows in a mask, parted where `ends` marks one or a dropped row above it."""
        if not rows.any():
            raise ValueError("The table has no rows of data.")
        parted = np.diff(np.cumsum(ends)[rows], prepend=len(rows)) > 0
        return dataclasses.replace(self, codes=self.codes[rows], parted=parted)

    def distinct(self, column: int) -> tuple[list[str], np.ndarray]:
        """A column's values in the order in which they appear, and each row's index into them."""
        import pandas

        index, codes = pandas.factorize(self.codes[:, column])
        return self.values[codes].tolist(), index

    def repeats(self, columns: tuple[int, ...], record: np.ndarray) -> bool:
        """Whether two rows of one record agree in all these columns."""
        import pandas

        rows = pandas.DataFrame(self.codes[:, columns]).assign(record=record)
        return bool(rows.duplicated().any())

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
        cure = " If titles stand above the table, give --skip their number of lines."
        cure += " If its first row holds the names, give --header." * (not self.headed)
        raise ValueError(f"{option} {name} is not one of the columns: {self.listed()}.{cure}")

    def listed(self, columns: Any = None) -> str:
        """Names for a message."""
        names = [repr(self.names[j][:40]) for j in columns or range(len(self.names))]
        return ", ".join(names if len(names) <= 50 else [*names[:47], "...", names[-1]])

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


def encode(cells: np.ndarray, typed: bool) -> tuple[np.ndarray, np.ndarray]:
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
