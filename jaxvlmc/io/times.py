"""Order rows by all the columns of their time together."""

import re
from typing import NamedTuple

import numpy as np

from jaxvlmc.io.gaps import are_rounded, count_gaps
from jaxvlmc.io.layout import Layout
from jaxvlmc.io.moments import CYCLES, LENGTHS, joined, one_clock
from jaxvlmc.io.options import Options
from jaxvlmc.io.roles import UNITS, role_of
from jaxvlmc.io.sorting import check_counters, check_sort, check_years, sure_times
from jaxvlmc.io.stamps import DAY, EPOCH, HOUR, SECOND, Parts, as_moments, extent, parse
from jaxvlmc.io.tables import Table

_UNEVEN = ("day", "week", "year")  # they may be plain counters, or have cycles of varying length


class Ordering(NamedTuple):
    """The order of the rows, the steps missing before each in turn, and their time as filed."""

    order: np.ndarray
    skipped: np.ndarray
    time: Parts
    notes: list[str]


def order_rows(table: Table, layout: Layout, record: np.ndarray, options: Options) -> Ordering:
    times, doubtful = (
        (layout.time, False) if options.time else sure_times(table, layout.time, record)
    )
    as_filed, names = np.argsort(record, kind="stable"), times and table.listed(times)
    if not times and options.gaps:
        raise ValueError(f"--gaps needs a time. Give --time one of the columns {table.listed()}.")
    if not times:
        if options.time is None:
            check_counters(table, layout, record, layout.events or options.gaps is False)
        return Ordering(as_filed, np.zeros(len(record), np.int64), {}, [])
    try:
        columns = {j: _column(table, j, options) for j in times}
        written = _likeliest(list(columns.values()), record, as_filed)
        roles = list(map(role_of, table.full_names))
        unranked = any("time" in columns[j][0] and roles[j] not in UNITS for j in times)
        left = {role for j, role in enumerate(roles) if j not in times} & set(UNITS)
        trusted = options.time is not None and not left
        given = {roles[j] for j in times}  # a step that repeats is another record's
        told = bool(options.id and options.time) and left <= given and "step" not in given
        gaps = False if layout.events and options.gaps is None else options.gaps
        parts = _ranked(written, record, as_filed) if unranked and times[1:] else joined(written)
        whole = _unwrapped(parts, written, record, as_filed, trusted)
        order = _sorted(whole, record, as_filed, told)
        in_order = {unit: key[order] for unit, key in whole.items()}
        skipped = count_gaps(in_order, record[order], gaps, table.names[times[-1]])
        if options.time is None and gaps is None and record.any() and not skipped.any():
            check_years(table, times, record)
        if options.time is None and (order != as_filed).any():
            if doubtful:
                raise ValueError("This could be a measurement. --time NAME sorts by it.")
            filed = {unit: key[as_filed] for unit, key in written.items()}
            heads, column = [table.full_names[j] for j in times], layout.symbols[0]
            symbols = table.codes[as_filed, column]
            check_sort(filed, heads, record[as_filed], symbols, trailing=max(times) > column)
    except ValueError as error:
        cure = "--time none keeps the order of the file."
        choice = " --time A,B chooses among the columns." * (len(times) > 1)
        raise ValueError(f"In {names}: {error} {cure}{choice}") from None
    notes = [f"ordered by {names}"] + ["skipped steps missing"] * int(skipped.any())
    return Ordering(order, skipped, whole, notes)


def is_log(ordering: Ordering, shared: bool, options: Options) -> bool:
    """Whether the rows, as one record, come at odd seconds or uneven minutes.

    Even steps make a series, unless the rows could be `shared` among several sources.
    """
    parts, order = ordering.time, ordering.order
    if {"hour", "minute"} <= parts.keys() and (clock := one_clock(parts)) is not None:
        parts = {"clock": clock}
    for unit, key in (as_moments(unit.strip(), key[order]) for unit, key in parts.items()):
        steps = np.diff(key) % DAY if unit == "clock" else np.diff(key)
        if not (steps := steps[steps > 0]).size or not (shared or np.ptp(steps)):
            continue
        finer = unit in ("date", "time") and key.min() > EPOCH  # than a moment can hold
        timed = unit in ("moment", "clock")
        if finer or (timed and (key % (5 * SECOND)).any()):
            return True
        if timed and not options.gaps and are_rounded(steps):
            return True
    return False


def _column(table: Table, column: int, options: Options) -> list[Parts]:
    """Each reading of a column, row by row. Digits too fine for the numbers settle their ties."""
    values, index = table.distinct(column)
    readings = parse(values, table.full_names[column], options)
    key = next(iter(readings[0].values()))
    if not np.diff(np.sort(key)).all() and re.search("[.,][0-9]{7}", " ".join(values)):
        digits = np.unique([value.rstrip("0") for value in values], return_inverse=True)[1]
        readings = [parts | {"digits": digits} for parts in readings]
    return [{unit: key[index] for unit, key in parts.items()} for parts in readings]


def _running(columns: list[list[Parts]], record: np.ndarray) -> list[list[Parts]]:
    """Without facts about whole records, such as an age, or a date of birth beside the calendar."""
    if len(columns) == 1:
        return columns
    dated = sum(not found[0].keys().isdisjoint(["moment", *UNITS[:6]]) for found in columns)
    facts, last = {"period", "onset", *["moment"] * (dated > 1)}, np.zeros(record.max() + 1, int)
    last[record] = np.arange(len(record))

    def is_fact(parts: Parts) -> bool:
        return all(u in facts and (key == key[last[record]]).all() for u, key in parts.items())

    return [found for found in columns if not is_fact(found[0])] or columns


def _merged(parts: Parts, more: Parts) -> Parts:
    """A second column of the same unit only settles ties."""
    return parts | {unit + " " * len(parts) * (unit in parts): key for unit, key in more.items()}


def _likeliest(columns: list[list[Parts]], record: np.ndarray, as_filed: np.ndarray) -> Parts:
    """The least scattered reading of the columns together.

    If the readings' orders differ, it must also run forward, or newest first.
    """
    readings: list[Parts] = [{}]
    for found in _running(columns, record):
        readings = [_merged(parts, more) for parts in readings for more in found]
    if len(readings) == 1:
        return readings[0]
    readings = sorted(
        readings, key=lambda parts: (extent(parts["moment"]), np.ptp(parts["moment"]))
    )
    dates, record = [parts["moment"][as_filed] for parts in readings], record[as_filed]
    if len({np.lexsort([key, record]).tobytes() for key in dates}) == 1:
        return readings[0]
    steps = [np.diff(key)[np.diff(record) == 0] for key in dates]
    if ordered := [i for way in (1, -1) for i, step in enumerate(steps) if (way * step >= 0).all()]:
        return readings[ordered[0]]
    raise ValueError("The dates could have the day or the month first: write 2024-12-31.")


def _ranked(written: Parts, record: np.ndarray, as_filed: np.ndarray) -> Parts:
    """Parts of unknown size rank as --time lists them, unless a year or the file says otherwise."""
    parts = joined(written)
    filed = (np.lexsort([*reversed(parts.values()), record]) == as_filed).all()
    return parts if filed or {"year", "moment"} & set(list(written)[1:]) else written


def _unwrapped(
    parts: Parts, written: Parts, record: np.ndarray, as_filed: np.ndarray, trusted: bool
) -> Parts:
    """A leading part that wraps round, such as a clock, counted on through the file's order.

    If it falls in some other way, it sorts the rows only when it is `trusted` to be the whole time.
    """
    within = np.diff(record[as_filed]) == 0
    unit, lead = next(iter(parts.items()))
    steps = np.diff(lead[as_filed]) * within
    falls = -steps[steps < 0]
    cycle = CYCLES.get(unit, DAY)
    if unit == "day" and (lead.max() <= 31 or not ((steps > 0) & (steps <= 31)).any()):
        cycle = 31  # not days of the year, which would rise in short steps
    if falls.size and not trusted:
        _refuse_hidden_wrap(unit, falls, written)
    elif not trusted and list(parts)[1:] in (["clock"], ["hour"]):  # the night of a numbered day
        _, (fine, clock) = parts.items()
        ticks = np.diff(clock[as_filed])[within & (steps == 0)]
        _refuse_hidden_wrap("moment", -ticks[ticks < 0] * LENGTHS[fine], {fine: clock})
    if unit not in CYCLES or lead.max() > cycle or not falls.size:
        return parts
    if ((cycle / 2 < falls) & (falls < cycle)).all():
        turns = np.cumsum(np.r_[0, steps < 0])[np.argsort(as_filed)]
        return {"turn": turns} | parts if unit in _UNEVEN else parts | {unit: lead + cycle * turns}
    if trusted or unit in _UNEVEN:
        return parts
    raise ValueError(f"The {unit} runs back. To sort, give --time all the parts of the time, A,B.")


def _refuse_hidden_wrap(unit: str, falls: np.ndarray, written: Parts) -> None:
    """Rows that are in order, but for a part that starts afresh while nothing above it moves on."""
    hours = [float(written[u].max()) * LENGTHS[u] for u in ("clock", "hour") if u in written]
    cycles = {}
    if unit == "time" and (top := written[unit].max()) <= 2400:
        cycles["could be a clock that passes midnight"] = 24 if top <= 24 else 2400
    elif unit == "day" and written[unit].max() <= 7 and "time" not in written:
        cycles["could be a day of the week"] = 7
    elif unit == "moment":
        cycles["passes December within one year"] = 365 * DAY * ("month" in written)
        cycles["passes midnight on one date"] = DAY * bool(hours)
        cycles["passes noon without AM or PM"] = DAY // 2 * (max(hours, default=DAY) < 13 * HOUR)
        cycles["has minutes but no hour"] = HOUR * ("minute" in written and not hours)
    for cause, cycle in cycles.items():
        if falls.size and ((5 * cycle <= 6 * falls) & (falls < cycle)).all():
            raise ValueError(f"The time {cause}. To sort it as written, name it all with --time.")


def _sorted(parts: Parts, record: np.ndarray, as_filed: np.ndarray, told: bool) -> np.ndarray:
    """If the id and the time were `told`, ties keep their order, or reverse it if all else does."""
    keys = [*reversed(parts.values()), record]
    if ((order := np.lexsort(keys)) == as_filed).all():
        return order
    if told:
        backward = np.lexsort([-np.arange(len(record)), *keys])
        return backward if (np.diff(backward) < 0)[np.diff(record[order]) == 0].all() else order
    twice = np.all([np.diff(key[order]) == 0 for key in keys], axis=0)
    if np.isin(record[order[1:][twice]], record[order[order != as_filed]]).any():
        raise ValueError(
            "A time occurs twice in one record, and the rows are not in order. Give both --id "
            "(every column that names a record, or none) and --time (every column of the time)."
        )
    return order
