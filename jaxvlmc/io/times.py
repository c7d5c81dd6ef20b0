"""Order rows by all the columns of their time together, and count the steps that are missing."""

import contextlib
import functools
import re
import warnings
from typing import Any

import numpy as np

from jaxvlmc.data.alphabet import Coded
from jaxvlmc.io.cleaning import NUMBER, parse_numbers
from jaxvlmc.io.layout import Layout
from jaxvlmc.io.options import BLANKS, Options
from jaxvlmc.io.roles import UNITS, role_of
from jaxvlmc.io.tables import Table

_SECOND, _DAY = 10**6, 86_400 * 10**6  # dates and clocks are counted in microseconds
_LENGTHS = {"clock": 1, "hour": 3600 * _SECOND, "minute": 60 * _SECOND, "second": _SECOND}
_CYCLES = {"clock": _DAY, "quarter": 4, "month": 12, "week": 53, "day": 31, "hour": 24}
_CYCLES |= {"minute": 60, "second": 60, "year": 100}
_UNEVEN = ("day", "week", "year")  # they may be plain counters, or have cycles of varying length
_COUNTERS = {"date": (0, 0), "onset": (0, 0), "digits": (0, 0), "time": (-1e8, 1e8)}
_RANKS = (*UNITS[:4], "moment", *UNITS[4:7], "clock", *UNITS[7:], "digits")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_FORMATS = ("%m/%d/%y", "%d/%m/%y", "%d.%m.%y", "%d-%m-%y", "%d-%b-%y", "%b-%y", "%b %d %Y")
_CLOCK = re.compile(r"(\d+):(\d\d)(?::(\d\d))?([.,]\d+)? ?(?:([AP])M)?", re.I)
_COMPACT_DATE = re.compile(r"(1[89]|20)[0-9]{2}(0[1-9]|1[0-2])([0-3][0-9])?")
_LOCAL_MIDNIGHT = re.compile(r"[0-9-]{10}[ T]00:00(:00)?[-+][0-9:]+")
_Parts = dict[str, np.ndarray]


def order_rows(
    table: Table, layout: Layout, record: np.ndarray, options: Options
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The order of the rows, the number of steps missing before each in turn, and notes."""
    as_filed, names = np.argsort(record, kind="stable"), layout.time and table.listed(layout.time)
    if not layout.time:
        return as_filed, np.zeros(len(record), np.int64), []
    try:
        readings: list[_Parts] = [{}]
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
    except ValueError as error:
        raise ValueError(f"In {names}: {error} --time none keeps the order of the file.") from None
    order, skipped = min(ordered, key=lambda pair: pair[1].sum())
    return order, skipped, [f"ordered by {names}"] + ["skipped steps missing"] * int(skipped.any())


def _column(table: Table, column: int, options: Options) -> list[_Parts]:
    """Each reading of a column, row by row. Digits too fine for the numbers settle their ties."""
    (values, index), role = table.distinct(column), role_of(table.names[column])
    readings = parse(values, role if role in UNITS else None, options)
    (key,) = readings[0].values()
    if not np.diff(np.sort(key)).all() and re.search("[.,][0-9]{7}", " ".join(values)):
        digits = np.unique([value.rstrip("0") for value in values], return_inverse=True)[1]
        readings = [parts | {"digits": digits} for parts in readings]
    return [{unit: key[index] for unit, key in parts.items()} for parts in readings]


def _merged(parts: _Parts, more: _Parts) -> _Parts:
    """A second column of the same unit only settles ties."""
    return parts | {unit + " " * len(parts) * (unit in parts): key for unit, key in more.items()}


def parse(values: list[str], unit: str | None, options: Options) -> list[_Parts]:
    """Each reading of a column's values, as numbers under the name of their unit."""
    if not BLANKS.isdisjoint(values):
        raise ValueError("A row has no time.")
    if unit == "month" and all(v[:3].lower() in _MONTHS and v.isalpha() for v in values):
        return [{unit: np.array([_MONTHS.index(v[:3].lower()) + 1 for v in values])}]
    if unit in ("date", "day", "month", "time", None) and all(map(_COMPACT_DATE.fullmatch, values)):
        return _dates(values, ["%Y%m%d" if len(values[0]) == 8 else "%Y%m"])
    if all(map(_CLOCK.fullmatch, values)):
        return [{"clock": np.array(list(map(_clock, values)))}]
    stem = re.fullmatch(r"([^\W\d]+[ _]?)[0-9]+", values[0])
    if stem and stem[1][:3].lower() not in _MONTHS:  # steps such as t12
        values = [value.removeprefix(stem[1]) for value in values]
    if not NUMBER.fullmatch(values[0]) or values[0].count(".") > 1:
        return _dates(values)
    with contextlib.suppress(ValueError, OverflowError):  # floats would round nanoseconds
        return [{unit or "time": np.array(values, object).astype(np.int64)}]
    return [{unit or "time": parse_numbers(Coded.of(values), options.decimal, "the times")}]


def _clock(text: str) -> int:
    hour, minute, second, fraction, half = _CLOCK.findall(text)[0]
    hours = int(hour) % 12 + 12 * (half.upper() == "P") if half else int(hour)
    seconds = 3600 * hours + 60 * int(minute) + int(second or 0)
    return seconds * _SECOND + int(fraction[1:7].ljust(6, "0"))


def _dates(values: list[str], formats: list[str] | None = None) -> list[_Parts]:
    """The moments, under each format that fits them all."""
    import pandas
    from pandas.tseries.api import guess_datetime_format

    if all(map(_LOCAL_MIDNIGHT.fullmatch, values)):  # days, whatever the summer time
        values = [value[:10] for value in values]
    read: Any = functools.partial(pandas.to_datetime, errors="coerce", utc=True)
    with warnings.catch_warnings(action="ignore"):  # that the example contradicts `dayfirst`
        guesses = [guess_datetime_format(values[0], dayfirst=first) for first in (False, True)]
    guesses = [guess for guess in guesses if guess and not re.match("%Y.%d", guess)]
    formats = formats or list(dict.fromkeys(["ISO8601", *guesses, *_FORMATS]))
    fit = [form for form in formats if pandas.notna(read(values[0], format=form))]
    readings = [read(values, format=form) for form in (fit[:1] if "ISO8601" in fit else fit)]
    if all(dates.hasnans for dates in readings):
        odd = values[max((dates.isna().argmax() for dates in readings), default=0)]
        raise ValueError(f"{odd!r:.60} is not a time such as 12 or 2024-12-31.")
    return [{"moment": dates.as_unit("us").asi8} for dates in readings if not dates.hasnans]


def _joined(parts: _Parts) -> _Parts:
    """Year, month, day and clock as one moment, and what is left from the coarsest down."""
    day = parts.get("day", parts.get("date"))
    if "moment" not in parts and "year" in parts and ("month" in parts or day is not None):
        year = parts["year"] + (parts["year"] < 100) * np.where(parts["year"] < 69, 2000, 1900)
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
    return dict(sorted(parts.items(), key=lambda part: _RANKS.index(part[0].strip())))


def _unwrapped(written: _Parts, record: np.ndarray, trusted: bool) -> _Parts:
    """A leading part that wraps round, such as a clock, counted on through the file's order.

    If it falls in some other way, it sorts the rows only when it is `trusted` to be the whole time.
    """
    parts, as_filed = _joined(dict(written)), np.argsort(record, kind="stable")
    unit, lead = next(iter(parts.items()))
    steps = np.diff(lead[as_filed]) * (np.diff(record[as_filed]) == 0)
    falls, cycle = -steps[steps < 0], _CYCLES.get(unit, _DAY)
    wraps = ((cycle / 2 < falls) & (falls < cycle)).all()
    night = falls.size and wraps and falls.min() > 20 * _LENGTHS["hour"]
    if unit == "moment" and "clock" in written and night and not trusted:
        raise ValueError("The clock passes midnight on one date. --time A,B sorts as written.")
    if unit not in _CYCLES or lead.max() > cycle or not falls.size:
        return parts
    if wraps:
        turns = np.cumsum(np.r_[0, steps < 0])[np.argsort(as_filed)]
        return {"turn": turns} | parts if unit in _UNEVEN else parts | {unit: lead + cycle * turns}
    if trusted or unit in _UNEVEN:
        return parts
    raise ValueError(f"The {unit} runs back. To sort, give --time all the parts of the time, A,B.")


def _order(
    parts: _Parts, record: np.ndarray, as_filed: np.ndarray, gaps: bool | None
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
        regular = step >= 10 * _SECOND and step != 60 * _SECOND
    steps = np.diff(key)[within]
    step = np.gcd.reduce(steps)
    return steps // step - 1 if asked or (regular and steps.min() == step) else 0
