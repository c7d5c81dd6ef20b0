"""Dates, clocks and steps as people write them, turned into numbers under the names of units."""

import contextlib
import re
import warnings
from typing import Any

import numpy as np

from jaxvlmc.data.alphabet import Coded
from jaxvlmc.io.cleaning import NUMBER, parse_numbers
from jaxvlmc.io.options import BLANKS, Options
from jaxvlmc.io.roles import UNITS, role_of

SECOND, HOUR, DAY = 10**6, 3600 * 10**6, 86_400 * 10**6  # dates and clocks are in microseconds
EPOCH = 10**8  # a larger time counts seconds, or less, since 1970
Parts = dict[str, np.ndarray]

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
DATE = re.compile(r"([0-9]{4}([-/][0-9]{1,2}){2}|([0-9]{1,2}[./]){2}(19|20)[0-9]{2})([ T].*)?")
_FORMATS = ("%m/%d/%y", "%d/%m/%y", "%d.%m.%y", "%d-%m-%y", "%d-%b-%y", "%b-%y", "%b %d %Y")
_FORMATS += ("%m/%Y", "%YM%m", "%b %Y", "%Y %b", "%m/%d/%Y", "%d/%m/%Y")
_FORMATS += ("%d%b%Y", "%d%b%y", "%d-%b-%Y")  # Stata, SAS and Oracle
_FORMATS += ("%m-%d-%y", "%y/%m/%d", "%y.%m.%d", "%y-%m-%d")
_DAYTIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p", ":%H:%M:%S")
_CLOCK = re.compile(
    r"(?:(\d+) days?,? )?(\d+):(\d+(?=:)|\d\d)(?::(\d\d))?([.,]\d+)? ?(?:([AP])\.?M\.?)?", re.I
)
_MINUTES = re.compile(r"[0-9]+:[0-9]{2}([.,][0-9]+)?")
_BEFORE_CLOCK = re.compile(r"(?<=\d)(,| @) (?=\d+:)|(?<=/\d{4}):")  # browsers and servers
_LOCAL_TIME = re.compile(r"[0-9-]{10}([ T][0-9:]+)[-+][0-9:]+")
_FIELDS = {
    "Y": "(?:1[89]|20)[0-9]{2}",
    "y": "[0-9]{2}",
    "m": "0[1-9]|1[0-2]",
    "d": "0[1-9]|[12][0-9]|3[01]",
    "j": "(?!000)[0-2][0-9]{2}|3[0-5][0-9]|36[0-6]",
    "H": "[01][0-9]|2[0-3]",
    "M": "[0-5][0-9]",
    "S": "[0-5][0-9]",
}
_IN_YEAR = {"quarter": "0?[1-4]", "week": "[0-4][0-9]|5[0-3]"}


def parse(values: list[str], name: str, options: Options) -> list[Parts]:
    """Each reading of the distinct values in the column of that name."""
    unit = role if (role := role_of(name)) in UNITS else None
    dated = unit in ("day", "month") or "date" in name.lower()  # a timestamp may count seconds
    if not BLANKS.isdisjoint(values):
        raise ValueError("A row has no time. Fill it in, or remove the row if it is a total.")
    if unit == "month" and all(v[:3].lower() in MONTHS and v.isalpha() for v in values):
        return [{unit: np.array([MONTHS.index(v[:3].lower()) + 1 for v in values])}]
    if readings := _compact_dates(values, unit, dated) or _parts_of_years(values, unit):
        return readings
    if all(map(_CLOCK.fullmatch, values)):
        return [_clocks(values)]
    if unit in ("time", "hour", None) and (readings := _compact_clocks(values)):
        return readings
    stem = re.fullmatch(r"([^\W\d]+[ _]?)[0-9]+", values[0])
    if stem and stem[1][:3].lower() not in MONTHS:  # steps such as t12
        return parse([value.removeprefix(stem[1]) for value in values], name, options)
    if not NUMBER.fullmatch(values[0]) or values[0].count(".") > 1:
        return _dates(values)
    unit = "code" if dated and _could_be_dates(values) else unit
    with contextlib.suppress(ValueError, OverflowError):  # floats would round nanoseconds
        whole = np.array(values, object).astype(np.int64)
        return [_recent(unit or "time", whole)]
    numbers = parse_numbers(Coded.of(values), options.decimal, "the times")
    if np.abs(numbers).max() < 2**53 and not (numbers % 1).any():  # a date may be 20240131.0
        return parse(list(map(str, numbers.astype(np.int64).tolist())), name, options)
    return [{unit or "time": numbers}]


def newest_year(years: np.ndarray) -> int:
    """Years of two digits end before the longest spell without data, in 1969 to 2068."""
    seen = np.unique(years % 100)
    newest = int(seen[np.diff(seen, append=seen[0] + 100).argmax()])
    return 1969 + (newest - 69) % 100


def as_moments(unit: str, key: np.ndarray) -> tuple[str, np.ndarray]:
    """Serial days and Unix times as moments, unless microseconds would round them.

    The unit of Unix times is the coarsest that keeps them within three centuries of 1970.
    """
    if unit == "date" and ((key > 20_000) & (key < 80_000)).all():
        seconds = (key - 25_569) * 86_400  # a spreadsheet saves five decimals of a day
        tick = SECOND if len(np.unique(np.rint(seconds))) == len(np.unique(key)) else 1000
        return "moment", np.rint(seconds * (SECOND / tick)).astype(np.int64) * tick
    if unit not in ("date", "time") or key.dtype == float or (size := abs(key).max()) < EPOCH:
        return unit, key
    nanoseconds = 10**9 // 1000 ** int(np.searchsorted([9e9, 9e12, 9e15], size))
    moments, rest = np.divmod(key * nanoseconds, 1000)
    grain = np.gcd.reduce(moments)
    coded = grain > 60 * SECOND and grain % (30 * SECOND)  # as a clock in digits, 2300 or 2400
    return (unit, key) if rest.any() or coded else ("moment", moments)


def _recent(unit: str, whole: np.ndarray) -> Parts:
    """Only recent Unix times outrank a day beside them. Others could be ticks within that day."""
    kind, moments = as_moments(unit, whole) if whole.min() > EPOCH else (unit, whole)
    recent = kind == "moment" and moments.min() > 10**9 * SECOND and moments.max() < 2**31 * SECOND
    return {kind: moments} if recent else {unit: whole}


def _could_be_dates(values: list[str]) -> bool:
    """Whether numbers are written like 0131, 31.01 or 2024.1, whose size is not their order."""
    day, year = _FIELDS["d"], _FIELDS["Y"]
    dotted = re.compile(rf"([1-9]|{day}|{year})\.([1-9]|{day}|{year})")
    padded = all(map(re.compile(f"({day}){{2}}").fullmatch, values)) and min(values) < "1"
    return padded or all(map(dotted.fullmatch, values))


def _compact_dates(values: list[str], unit: str | None, dated: bool) -> list[Parts]:
    """Dates without separators. A spreadsheet drops their leading zero."""
    if unit not in ("date", "day", "month", "period", "time", None):
        return []
    kinds = ["Ym", "Yj", "Ymd", "YmdH", "YmdHM", "YmdHMS"]
    if all(value[-1] in "05" for value in values):  # as a log in Unix time is not
        kinds += ["ymdHM dmyHM mdyHM", "ymdHMS dmyHMS mdyHMS"]
    for kind in kinds + ["dmY mdY", "ymd dmy mdy"] * dated:
        for form in (forms := kind.split()):
            pattern = re.compile("".join(f"({_FIELDS[field]})" for field in form))
            if all(pattern.fullmatch(v) or pattern.fullmatch("0" + v) for v in values):
                width = 2 * len(form) + 2 * ("Y" in form)
                if max(map(len, values)) >= width:  # five digits alone are serial days
                    formats = ["%" + "%".join(each) for each in forms]
                    return _dates([value.zfill(width) for value in values], formats)
    return []


def _parts_of_years(values: list[str], unit: str | None) -> list[Parts]:
    """2024Q1 and 2024-W05. A column's name, or the dash of 2024-1, can stand for the letter."""
    for part, numbers in _IN_YEAR.items():
        letter = f"[- ]?{part[0]}" + "?" * (unit in (part, "period"))
        letter += "|-(?=.$)" * (unit != "month")
        pattern = re.compile(f"({_FIELDS['Y']})(?:{letter})({numbers})", re.I)
        if all(map(pattern.fullmatch, values)):
            years, within = np.array([pattern.findall(value)[0] for value in values], int).T
            halves = part != unit and part[0] not in values[0].lower() and within.max() == 2
            return [{"year": years, part: within * (2 if halves else 1)}]
    return []


def _clocks(values: list[str]) -> Parts:
    """Hours come first, but not in 59:30.5, nor in 59:30 beside 1:00:30."""
    short = [value for value in values if _MINUTES.fullmatch(value)]
    fractions, mixed = re.search("[.,]", "".join(short)), len(short) < len(values)
    if fractions or (mixed and any(int(value[:-3]) > 24 for value in short)):
        values = ["0:" + value if _MINUTES.fullmatch(value) else value for value in values]
    clock = np.array(list(map(_clock, values)))
    return {"minute": clock / (60 * SECOND)} if fractions and not mixed else {"clock": clock}


def _clock(text: str) -> int:
    days, hour, minute, second, fraction, half = _CLOCK.findall(text)[0]
    hours = int(hour) % 12 + 12 * (half.upper() == "P") if half else int(hour)
    seconds = 86_400 * int(days or 0) + 3600 * hours + 60 * int(minute) + int(second or 0)
    return seconds * SECOND + int(fraction[1:7].ljust(6, "0"))


def _compact_clocks(values: list[str]) -> list[Parts]:
    """0830 or 083000: padded with zeros, or stepping past 59 as they step elsewhere."""
    if not all(map(re.compile("([0-9]{0,4}[0-5])?[0-9]").fullmatch, values)):
        return []
    width = 4 if max(map(len, values)) <= 4 else 6
    numbers = np.array(values, object).astype(np.int64) * 10 ** (6 - width)
    hour, minute, second = numbers // 10**4, numbers // 100 % 100, numbers % 100
    decimal = np.gcd.reduce(numbers - numbers[0]) % 10**4 in (2500, 5000)  # 0050, 0100, 0150
    if numbers.max() > 240_000 or minute.max() > 59 or decimal:
        return []
    clock = (3600 * hour + 60 * minute + second) * SECOND
    steps = np.diff(np.sort(clock))
    across = np.diff(np.sort(numbers) // (100 if second.any() else 10**4)) > 0
    padded = set(map(len, values)) == {width} and min(values) < "1"
    even = across.any() and not across.all() and steps[across].min() == steps[~across].min()
    return [{"clock": clock}] if even or (padded and across.any()) else []


def _dates(values: list[str], formats: list[str] | None = None) -> list[Parts]:
    """The moments, under each format that fits them all."""
    import pandas
    from pandas.tseries.api import guess_datetime_format

    def read(values: Any, form: str) -> Any:
        return pandas.to_datetime(values, format=form, errors="coerce", utc=True)

    if _BEFORE_CLOCK.search(values[0]):
        values = [_BEFORE_CLOCK.sub(" ", value) for value in values]
    local = _LOCAL_TIME.fullmatch(values[0])
    if local and all(_LOCAL_TIME.sub(r"\1", value) == local[1] for value in values):
        values = [value[:10] for value in values]  # days, whatever the summer time
    with warnings.catch_warnings(action="ignore"):  # that the example contradicts `dayfirst`
        guesses = [guess_datetime_format(values[0], dayfirst=first) for first in (False, True)]
    guesses = [guess for guess in guesses if guess and not re.match("%Y.%d", guess)]
    guesses += [guess.replace("%B", "%b") for guess in guesses]  # May is both
    usual = [day + daytime for day in _FORMATS for daytime in _DAYTIMES]
    formats = formats or list(dict.fromkeys(["ISO8601", *guesses, *usual]))
    readings = {}
    for form in (form for form in formats if pandas.notna(read(values[0], form))):
        readings[form] = read(values, form)
        if form == "ISO8601":  # it has no rival
            break
    if all(dates.hasnans for dates in readings.values()):
        odd = values[max((dates.isna().argmax() for dates in readings.values()), default=0)]
        raise ValueError(f"{odd!r:.60} is not a time such as 12 or 2024-12-31.")
    common, year_first = [], []  # as 31/01/24, and as 24/01/31
    for form, dates in readings.items():
        if not dates.hasnans:
            moments = (_in_century(dates) if "%y" in form else dates).as_unit("us").asi8
            (year_first if re.match("%y[-./]", form) else common).append(moments)
    rivals = [key for key in year_first if _rivals(key, common)]
    return [{"moment": key} for key in common + rivals]


def _rivals(year_first: np.ndarray, usual: list[np.ndarray]) -> bool:
    """Few begin with a short year, so that reading counts only if it is the least scattered."""
    briefest = all(np.ptp(year_first) < np.ptp(other) for other in usual)
    if all(extent(year_first) * (1 if briefest else 2) < extent(other) for other in usual):
        return True
    in_order, *others = (len(set(np.diff(key) > 0)) == 1 for key in (year_first, *usual))
    if briefest and in_order and not any(others):
        raise ValueError("The dates could have the year first or last: write 2024-12-31.")
    return False


def extent(moments: np.ndarray) -> int:
    """The span in shortest steps. Dates scatter when their fields are read in the wrong order."""
    steps = np.diff(np.sort(moments))  # np.unique hashes integers, which is far slower
    return round(steps.sum() / steps[steps > 0].min()) if steps.any() else 0


def _in_century(dates: Any) -> Any:
    import pandas

    years = dates.year.to_numpy()
    return dates.where(years <= newest_year(years), dates - pandas.DateOffset(years=100))
