"""Whether columns that could be the time may move rows."""

import re
from typing import Any

import numpy as np

from jaxvlmc.io.gaps import runs
from jaxvlmc.io.grid import count_up
from jaxvlmc.io.layout import Layout, has_fractions
from jaxvlmc.io.moments import CYCLES
from jaxvlmc.io.options import BLANKS
from jaxvlmc.io.roles import normalize, role_of
from jaxvlmc.io.stamps import DAY, EPOCH, Parts
from jaxvlmc.io.tables import Table

_AS_TIME = {"T": r".*\d[-:/]\d.*", "dy": r"\d+(\.0*)?"}  # how these are written when they are times
_AS_TIME["hr"] = r"([01]?\d|2[0-4])(\.\d*|:?[0-5]\d.*)?"
_COUNTER = re.compile(  # with the spaces taken out; unlike a step, these may also name things
    r"(frame|trial|visit|round|turn|cycle|tick|iteration|time(step|point))(number|num|no|index)?"
    r"|(step|seq|sequence|event|hit|day|week)(number|num|no|index|order)"
)


def check_counters(table: Table, layout: Layout, record: np.ndarray, gapless: bool) -> None:
    """Without a time, rows stand as filed, unless a column numbers them in some other way."""
    for j, name in enumerate(table.names):
        named = j not in layout.symbols and _COUNTER.fullmatch(normalize(name).replace(" ", ""))
        if named and (rows := _counter(table, j, record)) is not None:
            shared = (np.diff(rows["number"]) == 1).all()  # one count runs through all the records
            by_block = "trial" in name.lower()  # as in 101, 102, 201
            skips = (
                not (gapless or shared or by_block) and len(rows) == len(record) and _skips(rows)
            )
            if skips or rows.groupby("record")["number"].diff().min() < 0:
                raise ValueError(
                    f"{table.listed([j])} numbers the rows in another order than the file's, or "
                    "skips some. Give --time NAME to follow it, or --time none."
                )


def check_years(table: Table, times: tuple[int, ...], record: np.ndarray) -> None:
    """A panel that meets once a year has a gap for a year missed, though its dates show none."""
    years = [j for j in times if role_of(table.names[j]) == "year" and len(times) > 1]
    if years and (rows := _counter(table, years[0], record)) is not None and _skips(rows):
        cure = "If those are gaps, give --time the year alone. If not, give --no-gaps."
        raise ValueError(f"No record has two rows in a year, and some years are skipped. {cure}")


def _counter(table: Table, column: int, record: np.ndarray) -> Any:
    """A frame of records and numbers, without odd cells, if these are whole and never repeat."""
    import pandas

    values, index = table.distinct(column)
    numbers = np.asarray(pandas.to_numeric(values, errors="coerce"), float)[index]
    rows = pandas.DataFrame({"record": record, "number": numbers})[np.isfinite(numbers)]
    return None if (rows["number"] % 1).any() or rows.duplicated().any() else rows


def _skips(rows: Any) -> bool:
    steps = rows.sort_values("number").groupby("record")["number"].diff()
    return bool(steps.min() == 1 < steps.max())


def sure_times(
    table: Table, times: tuple[int, ...], record: np.ndarray
) -> tuple[tuple[int, ...], bool]:
    """Without what could be a measurement, if the rest order every row. Whether any is left.

    A wave that never repeats in a record is a panel's step, whatever the day of the visit.
    """
    wave = tuple(j for j in times if normalize(table.names[j]) == "wave")[:1]
    panel = wave and len(times) > 1 and record.any()
    if panel and not (has_fractions(table, *wave) or table.repeats(wave, record)):
        return wave, False
    if (sure := tuple(j for j in times if not _could_be_measured(table, j))) == times:
        return times, False
    if not sure and table.repeats(times, record):
        return (), False
    return (times, True) if table.repeats(sure, record) else (sure or times, False)


def _could_be_measured(table: Table, column: int) -> bool:
    """Whether a time's name could be that of a temperature, a heart rate or a step's length."""
    name = re.sub(r"[\W_].*", "", table.names[column])
    if form := _AS_TIME.get(name if name == "T" else name.lower()):
        values = table.distinct(column)[0]
        counter = values[0] in ("0", "1") and count_up(values)
        return not (counter or all(map(re.compile(form).fullmatch, set(values) - BLANKS)))
    counts = role_of(table.names[column]) in ("step", "period") and name.lower() != "age"
    return counts and has_fractions(table, column)


def check_sort(
    parts: Parts, names: list[str], record: np.ndarray, symbols: np.ndarray, trailing: bool
) -> None:
    """The rows are in the order of the file. A `trailing` time stands right of the symbols."""
    _refuse_restart(parts, symbols, record)
    if "code" in parts:
        raise ValueError("The numbers run back, and could be dates. --time NAME sorts by size.")
    within = np.diff(record) == 0
    newest_first = "moment" in parts and (np.diff(parts["moment"])[within] < 0).all()
    if "time" in parts and parts["time"].max() < EPOCH and not newest_first:
        named = any(role_of(n) == "time" and re.search(r"(?i)[a-z][\W_]*time", n) for n in names)
        if named or (trailing and _zigzags(parts["time"], symbols, record)):
            raise ValueError("This could be a duration, as dwell_time is. --time NAME sorts by it.")
    if "moment" in parts and _is_typical_year(parts["moment"]):
        raise ValueError("The rows make one year from parts of several. --time NAME sorts them.")
    if _has_rival(parts, within, unnamed=not all(map(role_of, names))):
        raise ValueError("The columns give different orders. Choose one with --time NAME.")


def _zigzags(key: np.ndarray, symbols: np.ndarray, record: np.ndarray) -> bool:
    """Whether numbers rise and fall by turns, in rows that are not grouped by symbol."""
    rises, groups = np.diff(key) > 0, record * (int(symbols.max()) + 1) + symbols
    turns = np.diff(rises) & (record[2:] == record[:-2])
    grouped = np.count_nonzero(np.diff(groups)) < len(np.unique(groups))
    return not grouped and bool(runs(turns, 3).any())


def _is_typical_year(moments: np.ndarray) -> bool:
    """Whether the days run once through the calendar, while their years lie far apart."""
    days = (moments // DAY).astype("M8[D]")
    onward = np.isin(np.diff(days - days.astype("M8[Y]")).astype(int), [0, 1, 2]).all()
    return bool(onward and 1 in np.diff(days).astype(int) and np.ptp(days) > 730)


def _has_rival(parts: Parts, within: np.ndarray, unnamed: bool) -> bool:
    """Whether one part has the rows in order as they are. Beside dates, it may only number them."""
    steps = {unit: np.diff(key)[within] for unit, key in parts.items()}
    dated = "moment" in parts or "date" in parts or ("year" in parts and (steps["year"] < 0).any())
    for place, (unit, step) in enumerate(steps.items()):
        runs_on = not dated and parts[unit].max() > CYCLES.get(unit, 0)
        ways = (1, -1) if unnamed and place else (1,)  # a date without a name comes first
        if (unnamed or unit[-1] == " " or runs_on) and any((way * step > 0).all() for way in ways):
            return True
        if not dated and "period" in parts and unit != "period":  # the ages may be of visitors
            forward = step % DAY < DAY // 2 if unit == "clock" else step >= 0
            if forward.all() and step.any():
                return True
    return False


def _refuse_restart(parts: Parts, symbols: np.ndarray, record: np.ndarray) -> None:
    """Two songs make rising runs that overlap. Shuffled rows, or one out of place, do not."""
    key = parts.get("onset", parts.get("time"))
    if key is None or len(parts) > 1 or key.max() > EPOCH:
        return
    fall = int(((np.diff(key) < 0) & (np.diff(record) == 0)).argmax()) + 1
    start, stop = np.searchsorted(record, [record[fall], record[fall] + 1])
    run, after = key[start:fall], key[fall:stop]
    if min(len(run), len(after)) > 4 and (np.diff(after[:5]) > 0).all():
        overlap = after[0] < run[-3] and after[2] < run[-1] and run[0] < after.max()
        if overlap and np.ptp(symbols[start:fall]):  # else the rows are grouped by symbol
            raise ValueError("The time starts again. Give the records' --id, or sort with --time.")
