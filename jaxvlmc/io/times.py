"""Order rows by all the columns of their time together, and count the steps that are missing."""

import re

import numpy as np

from jaxvlmc.io.layout import Layout
from jaxvlmc.io.options import Options
from jaxvlmc.io.roles import UNITS, role_of
from jaxvlmc.io.stamps import SECOND, Parts, newest_year, parse
from jaxvlmc.io.tables import Table

_HOUR, _DAY = 3600 * SECOND, 86_400 * SECOND
_LENGTHS = {"clock": 1, "hour": _HOUR, "minute": 60 * SECOND, "second": SECOND}
_CYCLES = {"clock": _DAY, "quarter": 4, "month": 12, "week": 53, "day": 31, "hour": 24}
_CYCLES |= {"minute": 60, "second": 60, "year": 100}
_UNEVEN = ("day", "week", "year")  # they may be plain counters, or have cycles of varying length
_COUNTERS = dict.fromkeys(["date", "onset", "digits", "code"], (0, 0)) | {"time": (-1e8, 1e8)}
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
    """Year, month, day and clock as one moment, and what is left from the coarsest down."""
    day = parts.get("day", parts.get("date"))
    if "moment" not in parts and "year" in parts and ("month" in parts or day is not None):
        if (year := parts["year"]).max() < 100:
            year = (newest := newest_year(year)) - (newest - year) % 100
        months = (12 * (year - 1970) + parts.get("month", 1) - 1).astype(np.int64).astype("M8[M]")
        days = months.astype("M8[D]").astype(np.int64) + (0 if day is None else day - 1)
        if "month" in parts or ("week" not in parts and "day" in parts):
            parts = {u: key for u, key in parts.items() if u != "date"} | {"moment": days * _DAY}
    if "moment" in parts or ("date" in parts and parts["date"].min() > 31):
        parts = {unit: key for unit, key in parts.items() if unit not in (*UNITS[:4], "day")}
    if "moment" in parts and not (parts["moment"] % _DAY).any():
        units = ["clock"] if "clock" in parts else [u for u in _LENGTHS if u in parts]
        parts["moment"] = parts["moment"] + sum(parts.pop(u) * _LENGTHS[u] for u in units)
    elif "year" in parts and "quarter" in parts:
        parts["year"] = 4 * parts["year"] + parts.pop("quarter")
    elif "year" in parts and "week" in parts and _is_weekly(parts["year"], parts["week"]):
        parts["year"] = _running_weeks(parts["year"], parts.pop("week"))
    return dict(sorted(parts.items(), key=lambda part: _RANKS.index(part[0].strip())))


def _is_weekly(year: np.ndarray, week: np.ndarray) -> bool:
    """A series of longer steps could pass over a week 53 without showing it."""
    return bool(np.ptp(year) and week.max() <= 53 and 1 in np.diff(np.unique(54 * year + week)))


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
    falls, cycle = -steps[steps < 0], _CYCLES.get(unit, _DAY)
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
        cycles["passes December within one year"] = 365 * _DAY * ("month" in written)
        cycles["passes midnight on one date"] = _DAY * bool(hours)
        cycles["passes noon without AM or PM"] = _DAY // 2 * (max(hours, default=_DAY) < 13 * _HOUR)
        cycles["has minutes but no hour"] = _HOUR * ("minute" in written and not hours)
    for cause, cycle in cycles.items():
        if ((5 * cycle <= 6 * falls) & (falls < cycle)).all():
            raise ValueError(f"The time {cause}. To sort it as written, name it all with --time.")


def _refuse_doubtful_sort(parts: Parts, names: list[str], record: np.ndarray) -> None:
    """Only what is surely the time may move rows. `parts` are in the order of the file."""
    if "code" in parts:
        raise ValueError("The numbers run back, and could be dates. --time NAME sorts by size.")
    qualified = any(role_of(n) == "time" and re.search(r"(?i)[a-z][\W_]*time", n) for n in names)
    if qualified and "time" in parts and parts["time"].max() < _COUNTERS["time"][1]:
        raise ValueError("This could be a duration, as dwell_time is. --time NAME sorts by it.")
    for unit, key in parts.items():  # beside dates, a step may only number the rows
        rival = unit.endswith(" ") or (unit == "step" and parts.keys().isdisjoint(_DATED))
        if rival and ((np.diff(key) > 0) | (np.diff(record) > 0)).all():
            raise ValueError("The columns give different orders. Choose one with --time NAME.")


def _order(
    parts: Parts, record: np.ndarray, as_filed: np.ndarray, gaps: bool | None
) -> tuple[np.ndarray, np.ndarray]:
    order = np.lexsort([*reversed(parts.values()), record])
    tied, skipped = np.diff(record[order]) == 0, np.zeros(len(order), np.int64)
    for unit, key in parts.items():  # the first part that leaves no ties counts the steps
        if not (tied & (np.diff(key[order]) == 0)).any():
            if tied.any() and gaps is not False:
                skipped[1:][tied] = _skipped(key[order], tied, unit.strip(), bool(gaps))
            return order, skipped
        tied &= np.diff(key[order]) == 0
    if np.isin(record[order[1:][tied]], record[order[order != as_filed]]).any():
        raise ValueError(
            "A time occurs twice in one record, and the rows are not in order. Name the column of "
            "records with --id, or all the columns of the time with --time A,B."
        )
    return order, skipped


def _skipped(key: np.ndarray, within: np.ndarray, unit: str, asked: bool) -> np.ndarray | int:
    """How many steps of a calendar or counter each pair of rows skips. Events skip none.

    Whole numbers count steps, unless they are onsets or seconds since 1970. Under the name of a
    date, only a spreadsheet's serial days do, as the dates that they stand for.
    """
    if unit == "date" and ((key > 20_000) & (key < 80_000)).all():
        unit, key = "moment", np.rint((key - 25_569) * (_DAY / 1000)).astype(np.int64) * 1000
    low, high = _COUNTERS.get(unit, (-np.inf, np.inf))
    regular = unit in ("moment", "clock") or (((low < key) & (key < high) & (key % 1 == 0)).all())
    key = np.rint(key * 1e6 if (key % 1).any() else key).astype(int) if key.dtype == float else key
    if unit == "moment" and not np.ptp(key % _DAY):
        days = (key // _DAY).astype("M8[D]")
        months, next_months = ((key // _DAY + k).astype("M8[D]").astype("M8[M]") for k in (0, 1))
        if not np.ptp(days - months) or (next_months > months).all():
            key = months.astype(np.int64)
        else:
            key = days.astype(np.int64)
            weekends = (np.diff(key) == 3) & (key[:-1] % 7 == 1) & within  # Friday to Monday
            if np.is_busday(days).all() and weekends.any():
                key, regular = np.busday_count(days.min(), days), False  # trading days
    elif unit in ("moment", "clock"):  # logs of events are kept to the minute or second
        step = np.gcd.reduce(np.diff(key)[within])
        regular = step >= 10 * SECOND and step != 60 * SECOND
    steps = np.diff(key)[within]
    step = np.gcd.reduce(steps)
    return steps // step - 1 if asked or (regular and steps.min() == step) else 0
