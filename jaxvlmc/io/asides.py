"""Rows of a table that are no data: units, remarks, marks between records, and summaries."""

import re

import numpy as np

from jaxvlmc.io.cleaning import parse_numbers
from jaxvlmc.io.layout import Layout
from jaxvlmc.io.lines import shape
from jaxvlmc.io.options import BLANKS, NONE, Options
from jaxvlmc.io.roles import UNITS, normalize, role_of
from jaxvlmc.io.tables import Table

_STAMP = re.compile(r"[-+]?[0-9]+([-+./:, TQW][0-9A-Za-z].*)?$")  # a number, a date or a clock
_TOTAL = re.compile("(grand )?(totals?|sum)", re.I)
_BRACKETS = re.compile(r"(\[[^][,]*\]){2,}")


def without_asides(table: Table, options: Options) -> tuple[Table, list[str]]:
    """The rows of data, parted where a record is said to end, and notes on what was skipped."""
    if mark := options.record_end:
        ending = re.compile(f"({re.escape(mark)})*")
        marks = np.array([bool(ending.fullmatch(value)) for value in table.values])
        ends = np.asarray(marks[table.codes].all(axis=1))
        ends &= table.codes.any(axis=1) | (mark == "\n\n")
        table = table.keeping(~ends, ends | (table.parted & (mark == "\n\n")))
    beside = {0: 1, -1: -2} if len(table.codes) > 2 else {}
    notes = {i: f"skipped the row {table.row(i)}" for i in beside if _is_note(table, i, beside[i])}
    kept = np.ones(len(table.codes), bool)
    kept[list(notes)] = False
    return table.keeping(kept, table.parted) if notes else table, list(notes.values())


def _is_note(table: Table, row: int, beside: int) -> bool:
    """A total, or units or a remark: words found nowhere else, where the next row has numbers."""
    cells, others = table.values[table.codes[[row, beside]]].tolist()
    if row and _TOTAL.fullmatch(cells[0]) and any(_is_sum(table, j) for j in range(len(cells))):
        return True
    stamps = [j for j, cell in enumerate(others) if _STAMP.match(cell)]
    if stamps and row == 0 and _BRACKETS.fullmatch("".join(cells)):
        return True
    words = [j for j in stamps if cells[j] not in BLANKS and re.search(r"[^\W\d]", cells[j])]
    timed = any(role_of(table.names[j]) in UNITS for j in stamps)
    dashes = stamps and row == 0 and len(cells) > 1 and set("".join(cells)) == {"-"}  # no units
    worded = len(words) >= min(2, sum(map(bool, cells)))
    if any(map(_STAMP.match, cells)) or not (worded or dashes):
        return False
    if not timed and (row or not _are_units(table, [j for j, cell in enumerate(cells) if cell])):
        return False
    return bool(((table.codes == table.codes[row]) & (table.codes > 0)).sum(axis=0).max() == 1)


def _is_sum(table: Table, column: int) -> bool:
    """Whether the last cell adds up or counts the others, unlike one beside a label "total"."""
    try:
        numbers = parse_numbers(table.coded(table.codes[:, column]), None, "a total")
    except ValueError:
        return False
    uneven = len(set(np.diff(numbers))) > 1  # unlike 1, 2, 3
    adds_up = numbers[-1] and np.isclose(np.nansum(numbers[:-1]), numbers[-1], 1e-3)
    return bool(uneven and (adds_up or numbers[-1] == len(numbers) - 1))


def _are_units(table: Table, columns: list[int]) -> bool:
    """Whether only numbers follow the first row in these columns, which are not numbered steps."""
    names = {shape(table.names[j]) for j in columns}
    if not table.headed or len(table.names) == 1 or len(names) < max(1, len(columns)):
        return False
    return all(map(_STAMP.match, set(table.values[np.unique(table.codes[1:, columns])]) - BLANKS))


def check_asides(table: Table, layout: Layout, options: Options) -> None:
    """Ask about such rows where neither a time nor an option says what they are."""
    if len(layout.symbols) > 2 and not options.declared and not options.numeric:
        _refuse_captions(table, layout)
    if layout.time or layout.split != NONE or options.id or options.record_separator:
        return
    spaced = table.parted[1:].all()
    if layout.id and table.parted.any() and not spaced:
        _refuse_appendix(table, layout)
    tagged = not table.headed or not {"word", "token"}.isdisjoint(map(normalize, table.names))
    if tagged and layout.long and not layout.id and len(table.names) > 1:
        alone = table.values[np.unique(table.codes[~table.codes[:, 1:].any(axis=1), 0])]
        marks = [mark for mark in alone if re.fullmatch(r"\W+", mark)]
        if marks := marks + ["\n\n"] * int(table.parted.sum() > 1 and not spaced):
            raise ValueError(
                "Rows without data could end records, such as sentences. Give --column, with "
                f"--record-separator {marks[0]!r:.40} if they do, or --record-separator none."
            )


def _refuse_captions(table: Table, layout: Layout) -> None:
    """A survey's export gives each step a caption, in a row below the header."""
    symbols = table.codes[:, layout.symbols]
    if len(symbols) > 3 and all(" " in cell for cell in table.values[symbols[0]]):
        counts = np.bincount(symbols.ravel())
        if counts[symbols[0]].max() == 1 < counts[symbols[-1]].min():
            cure = "Remove such rows, or give --alphabet if it is data."
            raise ValueError(f"The row {table.row(0)} could hold captions. {cure}")


def _refuse_appendix(table: Table, layout: Layout) -> None:
    """Below the last empty row, a summary or a key begins with a row like no other."""
    row, symbols = int(np.flatnonzero(table.parted)[-1]), table.codes[:, layout.symbols]
    others = np.delete(symbols, row, 0)
    if others[np.isin(others, symbols[row])].any():
        return
    ids = table.values[table.codes[:, layout.id[0]]].tolist()
    if shape(ids.pop(row)) not in map(shape, set(ids)):
        cure = "Remove it, or give --id if it is data."
        raise ValueError(f"A second table could begin at {table.row(row)}. {cure}")
