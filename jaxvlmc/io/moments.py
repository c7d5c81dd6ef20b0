"""Join the parts of a time, such as year, month, day and hour, into one number."""

import numpy as np

from jaxvlmc.io.roles import UNITS
from jaxvlmc.io.stamps import DAY, HOUR, SECOND, Parts, newest_year

LENGTHS = {"day": DAY, "clock": 1, "hour": HOUR, "minute": 60 * SECOND, "second": SECOND}
CYCLES = {"clock": DAY, "quarter": 4, "month": 12, "week": 53, "day": 366, "hour": 24}
CYCLES |= {"minute": 60, "second": 60, "year": 100}
_RANKS = (*UNITS[:4], "moment", "code", *UNITS[4:7], "clock", *UNITS[7:], "digits")


def joined(parts: Parts) -> Parts:
    """Year, month, day and clock as one moment, and what is left from the coarsest down.

    A part that counts on past its cycle, as a month 13 does, is not added to the part above it.
    """
    parts = dict(parts)
    if "day" in parts and parts["day"].max() > 31:  # of the year
        parts.pop("month", None)
        if "week" in parts and ((parts["day"] / 7 - parts["week"] + 2) % 52 < 4).all():
            del parts["week"]
    inner = {unit for unit, key in parts.items() if key.max() <= CYCLES.get(unit, -1)}
    daily = "day" in inner and parts.keys().isdisjoint(["month", "week"])
    if daily and "year" in parts and _counts_on(parts["year"], parts["day"]):
        del parts["year"]
    if "moment" not in parts and "year" in parts and ("month" in inner or daily):
        if (year := parts["year"]).max() < 100:
            year = (newest := newest_year(year)) - (newest - year) % 100
        day = parts.get("day", parts.pop("date", 1))
        days = _days(year // 1, month := parts.get("month", 1), day)
        overrun = "month" in parts and (days >= _days(year // 1, month + 1, 1)).any()
        if overrun and np.max(day) <= 31:
            raise ValueError("A day lies past the end of its month. Remove such rows.")
        parts["moment"] = _microseconds(days * DAY)
    if "moment" in parts or ("date" in parts and parts["date"].min() > 31):
        parts = {unit: key for unit, key in parts.items() if unit not in (*UNITS[:4], "day")}
    if "moment" in parts and not (parts["moment"] % DAY).any():
        parts["moment"] = parts["moment"] + _pop_span(parts, DAY)
    elif "year" in parts and "quarter" in inner:
        parts["year"] = 4 * parts["year"] + parts.pop("quarter")
    elif "year" in parts and "week" in inner and _is_weekly(parts["year"], parts["week"]):
        parts["year"] = _running_weeks(parts["year"], parts.pop("week"))
    return dict(sorted(parts.items(), key=lambda part: _RANKS.index(part[0].strip())))


def _counts_on(year: np.ndarray, day: np.ndarray) -> bool:
    """Whether the days are counted from the first, and on through New Year."""
    years, days = np.divmod(np.unique(1000 * year + day), 1000)
    return bool(days[0] <= 1 and np.ptp(years) and (np.diff(days)[np.diff(years) > 0] == 1).all())


def _days(year: np.ndarray | int, month: np.ndarray | int, day: np.ndarray | int) -> np.ndarray:
    months = np.asarray(12 * (year - 1970) + month - 1, np.int64).astype("M8[M]")
    return months.astype("M8[D]").astype(np.int64) + day - 1


def _pop_span(parts: Parts, limit: float) -> np.ndarray | int:
    """Take out the parts of fixed length, as microseconds, if each lies within the one above."""
    units = [u for u in LENGTHS if u in parts and ("clock" not in parts or u in ("day", "clock"))]
    limits = zip(units, [limit, *(LENGTHS[unit] for unit in units)], strict=False)
    inside = all(float(parts[unit].max()) * LENGTHS[unit] <= most for unit, most in limits)
    return sum(_microseconds(parts.pop(unit) * LENGTHS[unit]) for unit in units if inside)


def _microseconds(span: np.ndarray) -> np.ndarray:
    return np.rint(span).astype(np.int64) if span.dtype == float else span


def one_clock(parts: Parts) -> np.ndarray | None:
    """Without a year, days count on across a month's or week's end, and hours across a day's."""
    parts = dict(parts)
    if "month" in parts and "day" in parts:
        leap = parts["month"][(parts["month"] % 12 == 2) & (parts["day"] == 29)]
        year = 2000 - int(leap[0]) // 12 if leap.size else 2001
        parts["day"] = _days(year, parts.pop("month"), parts["day"])
    elif "week" in parts and "day" in parts and (span := np.ptp(parts["day"])) >= 6:
        week = parts.pop("week")
        if span == 6:  # days of the week; any others already count on
            parts["day"] = parts["day"] + 7 * week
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
