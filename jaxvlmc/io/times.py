"""Order rows by all the columns of their time together."""

import re

import numpy as np

from jaxvlmc.io.gaps import EPOCH, skipped_steps
from jaxvlmc.io.layout import Layout
from jaxvlmc.io.options import Options
from jaxvlmc.io.roles import UNITS, role_of
from jaxvlmc.io.stamps import DAY, HOUR, SECOND, Parts, newest_year, parse
from jaxvlmc.io.tables import Table

_LENGTHS = {"day": DAY, "clock": 1, "hour": HOUR, "minute": 60 * SECOND, "second": SECOND}
_CYCLES = {"clock": DAY, "quarter": 4, "month": 12, "week": 53, "day": 366, "hour": 24}
_CYCLES |= {"minute": 60, "second": 60, "year": 100}
_UNEVEN = ("day", "week", "year")  # they may be plain counters, or have cycles of varying length
_DATED = ("moment", "year", "date")
_RANKS = (*UNITS[:4], "moment", "code", *UNITS[4:7], "clock", *UNITS[7:], "digits")


def order_rows(
    table: Table, layout: Layout, record: np.ndarray, options: Options
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The order of the rows, the number of steps missing before each in turn, and notes."""
    as_filed, names = np.argsort(record, kind="stable"), layout.time and table.listed(layout.time)
    if not layout.time:
        return as_filed, np.zeros(len(record), np.int64), []
    try:
        readings: list[Parts] = [{}]
        for j in layout.time:
            found = _column(table, j, options)
            readings = [_merged(parts, more) for parts in readings for more in found]
        others = [name for j, name in enumerate(table.names) if j not in layout.time]
        trusted = options.time is not None and not any(role_of(name) in UNITS for name in others)
        gaps = False if layout.events and options.gaps is None else options.gaps
        ordered = [_order(_unwrapped(p, record, trusted), record, as_filed, gaps) for p in readings]
        if any((order != ordered[0][0]).any() for order, _ in ordered):
            ordered = [pair for pair in ordered if (pair[0] == as_filed).all()]
        if not ordered:
            raise ValueError("The dates could have the day or the month first: write 2024-12-31.")
        if options.time is None and (ordered[0][0] != as_filed).any():
            filed = {unit: key[as_filed] for unit, key in readings[0].items()}
            _refuse_restart(filed, table.codes[as_filed, layout.symbols[0]], record[as_filed])
            _refuse_doubtful_sort(filed, [table.names[j] for j in layout.time], record[as_filed])
    except ValueError as error:
        raise ValueError(f"In {names}: {error} --time none keeps the order of the file.") from None
    order, skipped = min(ordered, key=lambda pair: pair[1].sum())
    return order, skipped, [f"ordered by {names}"] + ["skipped steps missing"] * int(skipped.any())


def _column(table: Table, column: int, options: Options) -> list[Parts]:
    """Each reading of a column, row by row. Digits too fine for the numbers settle their ties."""
    values, index = table.distinct(column)
    readings = parse(values, table.names[column], options)
    key = next(iter(readings[0].values()))
    if not np.diff(np.sort(key)).all() and re.search("[.,][0-9]{7}", " ".join(values)):
        digits = np.unique([value.rstrip("0") for value in values], return_inverse=True)[1]
        readings = [parts | {"digits": digits} for parts in readings]
    return [{unit: key[index] for unit, key in parts.items()} for parts in readings]


def _merged(parts: Parts, more: Parts) -> Parts:
    """A second column of the same unit only settles ties."""
    return parts | {unit + " " * len(parts) * (unit in parts): key for unit, key in more.items()}


def _joined(parts: Parts) -> Parts:
    """Year, month, day and clock as one moment, and what is left from the coarsest down.

    A part that counts on past its cycle, as a month 13 does, is not added to the part above it.
    """
    if "day" in parts and parts["day"].max() > 31:  # of the year
        parts.pop("month", None)
    inner = {unit for unit, key in parts.items() if key.max() <= _CYCLES.get(unit, -1)}
    daily = "day" in inner and parts.keys().isdisjoint(["month", "week"])
    if "moment" not in parts and "year" in parts and ("month" in inner or daily):
        if (year := parts["year"]).max() < 100:
            year = (newest := newest_year(year)) - (newest - year) % 100
        day = parts.get("day", parts.pop("date", 1))
        parts["moment"] = _days(year, parts.get("month", 1), day) * DAY
    if "moment" in parts or ("date" in parts and parts["date"].min() > 31):
        parts = {unit: key for unit, key in parts.items() if unit not in (*UNITS[:4], "day")}
    if "moment" in parts and not (parts["moment"] % DAY).any():
        parts["moment"] = parts["moment"] + _pop_span(parts, DAY)
    elif "year" in parts and "quarter" in inner:
        parts["year"] = 4 * parts["year"] + parts.pop("quarter")
    elif "year" in parts and "week" in inner and _is_weekly(parts["year"], parts["week"]):
        parts["year"] = _running_weeks(parts["year"], parts.pop("week"))
    return dict(sorted(parts.items(), key=lambda part: _RANKS.index(part[0].strip())))


def _days(year: np.ndarray | int, month: np.ndarray | int, day: np.ndarray | int) -> np.ndarray:
    months = np.asarray(12 * (year - 1970) + month - 1, np.int64).astype("M8[M]")
    return months.astype("M8[D]").astype(np.int64) + day - 1


def _pop_span(parts: Parts, limit: float) -> np.ndarray | int:
    """Take out the parts of fixed length, as microseconds, if each lies within the one above."""
    units = [u for u in _LENGTHS if u in parts and ("clock" not in parts or u in ("day", "clock"))]
    limits = zip(units, [limit, *map(_LENGTHS.get, units)], strict=False)
    inside = all(float(parts[unit].max()) * _LENGTHS[unit] <= most for unit, most in limits)
    return sum(parts.pop(unit) * _LENGTHS[unit] for unit in units if inside)


def _one_clock(parts: Parts) -> np.ndarray | None:
    """Without a year, days still count on across a month's end, and hours across a day's."""
    if "month" in parts and "day" in parts:
        leap = parts["month"][(parts["month"] % 12 == 2) & (parts["day"] == 29)]
        year = 2000 - leap[0] // 12 if leap.size else 2001
        parts["day"] = _days(year, parts.pop("month"), parts["day"])
    clock = _pop_span(parts, 2**62)
    return None if parts else np.asarray(clock)


def _is_weekly(year: np.ndarray, week: np.ndarray) -> bool:
    """A series of longer steps could pass over a week 53 without showing it."""
    return bool(np.ptp(year) and 1 in np.diff(np.unique(54 * year + week)))


def _running_weeks(year: np.ndarray, week: np.ndarray) -> np.ndarray:
    """Calendars differ on which years have a week 0 or 53, so those count where they occur."""
    weeks = 54 * year + week
    extra = np.unique(weeks[(week == 0) | (week == 53)])
    return 52 * year + np.minimum(week, 52) + np.searchsorted(extra, weeks - (week == 0), "right")


def _unwrapped(written: Parts, record: np.ndarray, trusted: bool) -> Parts:
    """A leading part that wraps round, such as a clock, counted on through the file's order.

    If it falls in some other way, it sorts the rows only when it is `trusted` to be the whole time.
    """
    parts, as_filed = _joined(dict(written)), np.argsort(record, kind="stable")
    unit, lead = next(iter(parts.items()))
    steps = np.diff(lead[as_filed]) * (np.diff(record[as_filed]) == 0)
    falls = -steps[steps < 0]
    cycle = 31 if unit == "day" and lead.max() <= 31 else _CYCLES.get(unit, DAY)
    if falls.size and not trusted:
        _refuse_hidden_wrap(unit, falls, written)
    if unit not in _CYCLES or lead.max() > cycle or not falls.size:
        return parts
    if ((cycle / 2 < falls) & (falls < cycle)).all():
        turns = np.cumsum(np.r_[0, steps < 0])[np.argsort(as_filed)]
        return {"turn": turns} | parts if unit in _UNEVEN else parts | {unit: lead + cycle * turns}
    if trusted or unit in _UNEVEN:
        return parts
    raise ValueError(f"The {unit} runs back. To sort, give --time all the parts of the time, A,B.")


def _refuse_hidden_wrap(unit: str, falls: np.ndarray, written: Parts) -> None:
    """Rows that are in order, but for a part that starts afresh while nothing above it moves on."""
    hours = [float(written[u].max()) * _LENGTHS[u] for u in ("clock", "hour") if u in written]
    cycles = {}
    if unit == "time" and (top := written[unit].max()) <= 2400:
        cycles["could be a clock that passes midnight"] = 24 if top <= 24 else 2400
    elif unit == "moment":
        cycles["passes December within one year"] = 365 * DAY * ("month" in written)
        cycles["passes midnight on one date"] = DAY * bool(hours)
        cycles["passes noon without AM or PM"] = DAY // 2 * (max(hours, default=DAY) < 13 * HOUR)
        cycles["has minutes but no hour"] = HOUR * ("minute" in written and not hours)
    for cause, cycle in cycles.items():
        if ((5 * cycle <= 6 * falls) & (falls < cycle)).all():
            raise ValueError(f"The time {cause}. To sort it as written, name it all with --time.")


def _refuse_doubtful_sort(parts: Parts, names: list[str], record: np.ndarray) -> None:
    """Only what is surely the time may move rows. `parts` are in the order of the file."""
    if "code" in parts:
        raise ValueError("The numbers run back, and could be dates. --time NAME sorts by size.")
    qualified = any(role_of(n) == "time" and re.search(r"(?i)[a-z][\W_]*time", n) for n in names)
    if qualified and "time" in parts and parts["time"].max() < EPOCH:
        raise ValueError("This could be a duration, as dwell_time is. --time NAME sorts by it.")
    for unit, key in parts.items():  # beside dates, a step may only number the rows
        rival = unit.endswith(" ") or (unit == "step" and parts.keys().isdisjoint(_DATED))
        if rival and ((np.diff(key) > 0) | (np.diff(record) > 0)).all():
            raise ValueError("The columns give different orders. Choose one with --time NAME.")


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


def _order(
    parts: Parts, record: np.ndarray, as_filed: np.ndarray, gaps: bool | None
) -> tuple[np.ndarray, np.ndarray]:
    order = np.lexsort([*reversed(parts.values()), record])
    within, skipped = np.diff(record[order]) == 0, np.zeros(len(order), np.int64)
    tied = within.copy()
    for unit, key in parts.items():  # the first part that leaves no ties counts the steps
        if not (tied & (np.diff(key[order]) == 0)).any():
            clock = None if unit == next(iter(parts)) else _one_clock(dict(parts))
            if clock is not None and (np.diff(clock[order]) > 0)[within].all():
                unit, key, tied = "clock", clock, within
            if tied.any() and gaps is not False:
                skipped[1:][tied] = skipped_steps(key[order], tied, unit.strip(), bool(gaps))
            return order, skipped
        tied &= np.diff(key[order]) == 0
    if np.isin(record[order[1:][tied]], record[order[order != as_filed]]).any():
        raise ValueError(
            "A time occurs twice in one record, and the rows are not in order. Name the column of "
            "records with --id, or all the columns of the time with --time A,B."
        )
    return order, skipped
