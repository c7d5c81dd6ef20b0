"""Tables of text, parsed and written by pandas."""

import dataclasses
import io
import os
import re
from typing import Any

import numpy as np

from jaxvlmc.data.alphabet import Coded, label_of
from jaxvlmc.io.atomic import write_atomically
from jaxvlmc.io.numerals import WRITTEN_NUMBER
from jaxvlmc.io.options import check_pieces
from jaxvlmc.io.roles import normalize

_NO_ROWS = "The table has no rows of data."
_strip = np.frompyfunc(str.strip, 1, 1)
_FOOTER = re.compile(r"(grand )?totals?\b|sum$|#|(source|notes?)\s*:|\(?[0-9]+ rows?\b", re.I)


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    """Trimmed strings, "" where blank. Without a header, the columns are named 1, 2, ... ."""

    cells: np.ndarray
    names: list[str]
    headed: bool
    layout: str

    @classmethod
    def parse(cls, body: str, delimiter: str, names: list[str] | None) -> "Table":
        """The rows below the header."""
        import pandas

        if not body.strip():
            raise ValueError(_NO_ROWS)
        check_pieces(body.count("\n"), "lines")
        lines = list(filter(None, body.split("\n")))
        width = max([len(names or ()), *(line.count(delimiter) + 1 for line in lines)])
        check_pieces(len(lines) * width, "cells")
        del lines
        try:
            frame = pandas.read_csv(
                io.StringIO(body),
                sep=r"\s+" if delimiter == " " else delimiter,
                header=None,
                names=range(width),
                dtype=object,
                na_filter=False,
                skipinitialspace=True,
            )
        except pandas.errors.ParserError as error:
            raise ValueError(f"The table is malformed ({error}). Check its quotes.") from None
        return cls._tidied(np.asarray(_strip(frame.to_numpy())), names, delimiter)

    @classmethod
    def _tidied(cls, cells: np.ndarray, names: list[str] | None, delimiter: str) -> "Table":
        """Drop empty rows and columns, repeats of the header, and a footer."""
        filled, width = cells != "", cells.shape[1]
        header = np.array([*(names or ()), *[""] * width][:width], object)
        used = filled.any(axis=0) | (header != "")
        keep = filled.any(axis=1) if used.sum() > 1 or width > 1 else np.ones(len(cells), bool)
        if names is not None:
            keep &= (cells != header).any(axis=1)
        if names is None and used.any():
            used[used.argmax() :] = np.logical_or.accumulate(used[::-1])[::-1][used.argmax() :]
        cells, header, notes = cells[keep][:, used], header[used].tolist(), []
        while len(cells) > 1 and _is_footer(cells):
            notes.insert(0, f"skipped {next(filter(None, cells[-1]))[:40]!r} below the data")
            cells = cells[:-1]
        if not cells.size:
            raise ValueError(_NO_ROWS)
        if names is not None and len(header) > 1 and used[len(names) :].any():
            cells, header = _with_extra_cells(cells, header, delimiter)
        numbered = [str(number) for number in range(1, cells.shape[1] + 1)]
        return cls(cells, header if names else numbered, names is not None, "; ".join(notes))

    @classmethod
    def of_frame(cls, frame: Any) -> "Table":
        """A DataFrame's columns, without its index."""
        if not frame.size:
            raise ValueError("The data hold no symbols.")
        columns = [
            Coded.of(frame.iloc[:, j]).map(lambda value: label_of(value) or "").to_array(object)
            for j in range(frame.shape[1])
        ]
        return cls(np.column_stack(columns), [str(name) for name in frame.columns], True, "")

    def find(self, name: str, option: str) -> int:
        """The index of a column, given its name in any letter case, or its number."""
        exact = [j for j, other in enumerate(self.names) if other == name]
        loose = [j for j, other in enumerate(self.names) if normalize(other) == normalize(name)]
        if len(found := exact or loose) > 1:
            raise ValueError(f"{len(found)} columns are named {name!r}. Give {option} a number.")
        if found:
            return found[0]
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        raise ValueError(f"{option} {name} is not one of the columns: {self.listed()}.")

    def listed(self, columns: list[int] | None = None) -> str:
        """Names for a message."""
        names = [repr(self.names[j][:40]) for j in columns or range(len(self.names))]
        return ", ".join(names if len(names) <= 12 else [*names[:9], "...", names[-1]])


def _is_footer(cells: np.ndarray) -> bool:
    """Whether the last row is a total or a note: it begins with a word that data rows do not."""
    column = int((cells[-1] != "").argmax())
    word = cells[-1, column]
    return bool(_FOOTER.match(word)) and not any(map(_FOOTER.match, cells[:-5, column][:1000]))


def _with_extra_cells(
    cells: np.ndarray, header: list[str], delimiter: str
) -> tuple[np.ndarray, list[str]]:
    """Rows longer than the header: R's row names if all are, and otherwise a fault."""
    extra = cells[:, -1] != ""
    if extra.all() and header[-2] and len(set(cells[:, 0])) == len(cells):
        counted = np.arange(1, len(cells) + 1).astype(str)
        if delimiter != "," or (cells[:, 0] == counted).all():
            return cells, ["", *header[:-1]]
    row = delimiter.join(cells[extra.argmax()])
    raise ValueError(
        f"The row {row[:60]!r} has more cells than the header has names. Put quotes round any "
        f"cell that holds {delimiter!r}, or name every column."
    )


def write_csv(frame: Any, path: str | os.PathLike[str]) -> None:
    """Write a DataFrame, without its index, atomically.

    Text that a spreadsheet would run as a formula, such as `=1+1`, gets a leading apostrophe.
    """
    safe = frame.set_axis([_as_text(name) for name in frame.columns], axis="columns")
    for j, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "iufbmM":
            safe.isetitem(j, frame.iloc[:, j].astype(object).map(_as_text))
    write_atomically(path, safe.to_csv(index=False, lineterminator="\r\n").encode())


def _as_text(value: Any) -> Any:
    if not isinstance(value, str) or WRITTEN_NUMBER.fullmatch(value):
        return value
    risky = value.startswith(("\t", "\r")) or value.lstrip().startswith(tuple("=+-@"))
    return "'" + value if risky else value
