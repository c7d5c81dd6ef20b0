"""A column of times as numbers."""

import dataclasses
import re
import warnings

import numpy as np

from jaxvlmc.data.alphabet import Coded
from jaxvlmc.io.numerals import WRITTEN_NUMBER, parse_numbers

# Formats that pandas does not guess.
_FORMATS = (
    "%m/%d/%y",
    "%d/%m/%y",
    "%d.%m.%y",
    "%d-%m-%y",
    "%d-%b-%y",
    "%b-%y",
    "%H:%M:%S",
    "%H:%M",
)
_COMPACT_DATE = re.compile(r"(19|20)[0-9]{2}(0[1-9]|1[0-2])([0-3][0-9])?")
_NUMBERED = re.compile(r"[^\W\d]+[ _]?([0-9]{1,9})")


@dataclasses.dataclass(frozen=True, eq=False)
class Times:
    """A time for each row.

    Attributes:
        regularity: The share of steps that must be equal for a longer one to count as missing
            data. For dates it is above the 4/5 of working days, whose weekends are not missing.
    """

    values: np.ndarray
    regularity: float


def parse_times(cells: np.ndarray, record: np.ndarray, decimal: str | None) -> Times | None:
    """Numbers, steps such as "t12", or dates. None if the cells are words, such as "Monday"."""
    coded = Coded.of(cells.tolist())
    written = list(coded.values.values())
    if not any(re.search("[0-9]", text) for text in written[:1000]):
        return None
    if "" in written:
        raise ValueError("A row has no time.")
    if all(map(_COMPACT_DATE.fullmatch, written)):
        formats = ["%Y%m%d", "%Y%m"][len(written[0]) == 6 :][:1]
    elif all(map(WRITTEN_NUMBER.fullmatch, written)):
        return Times(parse_numbers(coded, decimal, "the times"), 2 / 3)
    elif (
        all(map(_NUMBERED.fullmatch, written))
        and len({t.rstrip("0123456789") for t in written}) == 1
    ):
        return Times(coded.map(lambda text: _NUMBERED.sub(r"\1", text)).to_array(float), 2 / 3)
    else:
        formats = _date_formats(written[0])
    readings = [seconds[coded.codes] for seconds in _date_readings(written, formats)]
    return Times(_choose(readings, record, written), 0.9)


def _date_formats(example: str) -> list[str]:
    from pandas.tseries.api import guess_datetime_format

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that the example contradicts `dayfirst`
        guesses = [guess_datetime_format(example, dayfirst=first) for first in (False, True)]
    guesses = [guess for guess in guesses if guess and not re.match("%Y.%d", guess)]
    return list(dict.fromkeys(["ISO8601", *guesses, *_FORMATS]))


def _date_readings(written: list[str], formats: list[str]) -> list[np.ndarray]:
    """The dates in seconds, under each format that fits them all."""
    import pandas

    readings, best = [], np.zeros(len(written), bool)
    for form in formats:
        if pandas.isna(pandas.to_datetime(written[0], format=form, errors="coerce")):
            continue
        dates = pandas.to_datetime(written, format=form, errors="coerce", utc=True)
        best = max(best, np.asarray(dates.notna()), key=np.count_nonzero)
        if dates.notna().all():
            readings.append(np.asarray((dates - dates[0]).total_seconds()))
    if not readings:
        raise ValueError(f"{written[best.argmin()]!r:.60} is not a time written like the others.")
    return readings


def _choose(readings: list[np.ndarray], record: np.ndarray, written: list[str]) -> np.ndarray:
    """Between day first and month first, take the one in which the rows are already in order."""
    orders = [np.lexsort((seconds, record)) for seconds in readings]
    if all(np.array_equal(order, orders[0]) for order in orders):
        return readings[0]
    for seconds, order in zip(readings, orders, strict=True):
        if np.array_equal(order, np.argsort(record, kind="stable")):
            return seconds
    raise ValueError(f"Dates such as {written[0]!r} could have the day or the month first.")
