"""Tables with a symbol in each row: group the rows into records, and order them in time."""

import re

import numpy as np

from jaxvlmc.data.alphabet import Coded
from jaxvlmc.data.records import Records
from jaxvlmc.io.cleaning import check_case
from jaxvlmc.io.numerals import parse_numbers
from jaxvlmc.io.options import NONE, Options
from jaxvlmc.io.roles import normalize, role_of
from jaxvlmc.io.spelling import canonical
from jaxvlmc.io.tables import Table
from jaxvlmc.io.times import Times, parse_times


def long_records(table: Table, state: int, options: Options) -> Records:
    """A record for each id, in the order in which the ids first appear."""
    layout = ["table, a symbol per row in " + table.listed([state])]
    key = _id_column(table, state, options)
    record, names = np.zeros(len(table.cells), np.int64), None
    if key is not None:
        record, names = _group(table, key, options)
        layout.append(f"a record per {table.listed([key])}")
    order, skips = np.argsort(record, kind="stable"), np.zeros(0, np.int64)
    if timing := _time_column(table, {state, key}, record, options):
        order, skips = _order_in_time(table, *timing, record)
        if key is None and options.id is None:
            _refuse_hidden_id(table, {state, timing[0]}, order)
        layout.append(f"ordered by {table.listed([timing[0]])}")
        layout += [f"a gap at each of {len(skips):,} jumps in time"] if len(skips) else []
    elif options.time is None and (calendar := _calendar(table, state)):
        order = np.lexsort([*map(_whole_numbers, table.cells[:, calendar[::-1]].T), record])
        layout.append(f"ordered by {table.listed(calendar)}")
    weights = _record_weights(table, record, options)
    record = record[order]
    cells = np.insert(table.cells[order, state], skips, "")
    lengths = np.bincount(np.insert(record, skips, record[skips]))
    return Records(Coded.of(cells.tolist()), lengths, names, weights).noting(", ".join(layout))


def parse_weights(table: Table, columns: list[int], options: Options) -> np.ndarray:
    """The sum of these columns in each row."""
    total = np.zeros(len(table.cells))
    for j in columns:
        where = f"the weights {table.listed([j])}"
        total += parse_numbers(Coded.of(table.cells[:, j].tolist()), options.decimal, where)
    if np.isnan(total).any():
        row = ", ".join(table.cells[np.isnan(total).argmax()])
        raise ValueError(f"The row {row[:60]!r} has no weight. Add it, or give --weight none.")
    return total


def _record_weights(table: Table, record: np.ndarray, options: Options) -> np.ndarray | None:
    if not options.weight_columns:
        return None
    columns = [table.find(name, "--weight") for name in options.weight_columns]
    by_row = parse_weights(table, columns, options)
    weights = np.zeros(record.max() + 1)
    weights[record] = by_row
    if (weights[record] != by_row).any():
        raise ValueError(
            f"--weight {options.weight} changes within a record. Give each record one weight."
        )
    return weights


def _id_column(table: Table, state: int, options: Options) -> int | None:
    if options.id is not None:
        return None if options.id == NONE else table.find(options.id, "--id")
    time = [table.find(options.time, "--time")] if options.time not in (None, NONE) else []
    others = [j for j in range(len(table.names)) if j not in (state, *time)]
    sizes = {j: len(set(table.cells[:, j])) for j in others if role_of(table.names[j]) != "time"}
    repeated = [j for j, size in sizes.items() if size < len(table.cells)]
    named = [j for j in repeated if role_of(table.names[j]) == "id"]
    named = [j for j in named if sizes[j] > 1] or named[:1]
    if len(named) == 1:
        return named[0]
    blocks = [j for j in repeated if 1 < sizes[j] == _runs(table, j) <= len(table.cells) / 2]
    if named or blocks:
        raise _unclear_id(table, named or blocks)
    return None


def _refuse_hidden_id(table: Table, taken: set[int], order: np.ndarray) -> None:
    """Rows that run neither forwards nor backwards in time may be those of several records."""
    others = [j for j in range(len(table.names)) if j not in taken]
    repeated = [j for j in others if 1 < len(set(table.cells[:, j])) <= len(order) / 2]
    if repeated and len(np.unique(np.diff(order))) > 1:
        raise _unclear_id(table, repeated)


def _unclear_id(table: Table, columns: list[int]) -> ValueError:
    return ValueError(
        f"{table.listed(columns)} could divide the rows into records. Give --id NAME, or "
        "--id none for one record."
    )


def _runs(table: Table, column: int) -> int:
    return 1 + int(np.count_nonzero(table.cells[1:, column] != table.cells[:-1, column]))


def _group(table: Table, key: int, options: Options) -> tuple[np.ndarray, list[str]]:
    """Each row's record, and the records' names."""
    ids = table.cells[:, key]
    given = ids != ""
    if not given.all():
        if not given[0] or len(set(ids[given])) < given.sum():
            row = ", ".join(table.cells[given.argmin()])
            raise ValueError(f"The row {row[:60]!r} has no {table.listed([key])}. Fill it in.")
        ids = ids[given][np.cumsum(given) - 1]  # named on its first row only, as in merged cells
    spelt = Coded.of(ids.tolist()).map(lambda name: options.fold(canonical(name)))
    numbers = {name: number for number, name in enumerate(dict.fromkeys(spelt.values.values()))}
    if options.case is None:
        check_case(numbers.keys(), "ids")
    return spelt.map(numbers.get).to_array(np.int64), list(numbers)


def _time_column(
    table: Table, taken: set[int | None], record: np.ndarray, options: Options
) -> tuple[int, Times] | None:
    """The column asked for, or the one whose name and values are those of times."""
    if options.time == NONE:
        return None
    if options.time is not None:
        columns = [table.find(options.time, "--time")]
    else:
        columns = [j for j, name in enumerate(table.names) if role_of(name) == "time"]
        columns = [j for j in columns if j not in taken]
        if len(columns) > 1:  # with year, month and day, none orders the rows alone
            columns = [j for j in columns if not _repeats(record, table.cells[:, j])]
    for j in columns:
        try:
            times = parse_times(table.cells[:, j], record, options.decimal)
            if times is None and options.time is not None:
                raise ValueError(f"{table.cells[0, j]!r} is neither a number nor a date.")
        except ValueError as error:
            raise ValueError(
                f"In the column {table.listed([j])}: {error} Write times as numbers or like "
                "2024-12-31, or give --time none to keep the order of the file."
            ) from None
        if times is not None:
            return j, times
    return None


def _calendar(table: Table, state: int) -> list[int]:
    """The columns of a date that is written in numbered parts, from the year down."""
    names = [normalize(name) if j != state else "" for j, name in enumerate(table.names)]
    parts = [names.index(unit) for unit in ("year", "month", "day", "hour") if unit in names]
    numbered = all(re.fullmatch("[0-9]{1,4}", cell) for cell in set(table.cells[:, parts].flat))
    return parts if numbered and {"year", "month"} <= set(names) else []


def _whole_numbers(cells: np.ndarray) -> np.ndarray:
    return Coded.of(cells.tolist()).map(int).to_array(np.int64)


def _repeats(record: np.ndarray, cells: np.ndarray) -> bool:
    codes = Coded.of(cells.tolist()).codes
    return len(np.unique(record * len(cells) + codes)) < len(cells)


def _order_in_time(
    table: Table, column: int, times: Times, record: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The order of the rows, and the places in that order before which a step is missing."""
    order = np.lexsort((times.values, record))
    same = np.diff(record[order]) == 0
    steps = np.diff(times.values[order])
    ties = same & (steps == 0)
    if ties.any() and (order != np.argsort(record, kind="stable")).any():
        value = table.cells[order[ties.argmax()], column]
        raise ValueError(
            f"The time {value!r} occurs twice in one record, and the rows are not in order. Name "
            "the column of records with --id, or sort the rows and give --time none."
        )
    if ties.any() or not same.any():
        return order, np.zeros(0, np.int64)
    unit = steps[same].min()
    jumps = same & (steps > 1.5 * unit)
    regular = 1 - jumps.sum() / same.sum() >= times.regularity
    return order, np.flatnonzero(jumps & regular) + 1
