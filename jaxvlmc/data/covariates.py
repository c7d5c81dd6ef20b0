"""Covariates as users hold them (numbers, categories and dates), and as columns of numbers."""

import dataclasses
import datetime
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jaxvlmc.data.alphabet import Alphabet, Coded, label_of

KINDS = ("number", "category", "date")
MAX_LEVELS = 256

_DAY = 86_400 * 10**6  # in microseconds
_PERIODS = {"year": round(365.2425 * _DAY), "day": _DAY}
ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}(-[0-9]{2}([ T].*)?)?")
_ZONE = re.compile(r"(?<=:[0-9]{2})(\.[0-9]*)? ?(Z|[-+][0-9:]{2,5})$")


@dataclasses.dataclass(frozen=True)
class Covariate:
    """How one covariate becomes columns of numbers. A missing value is NaN in each.

    Attributes:
        name: Its column's name.
        kind: "number" stands as it is. "category" gives an indicator for each level but the
            first. "date" gives the sine and cosine of its angle in each cycle.
        levels: A category's labels, or a date's cycles: "year", "day" or both.
    """

    name: str
    kind: str = "number"
    levels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        cycles = self.kind != "date" or set(self.levels) <= set(_PERIODS)
        if self.kind not in KINDS or not cycles or not self.columns:
            raise ValueError(
                f"The covariate {self.name!r} must be a number, a category with two or more "
                f"levels, or a date whose levels are among {list(_PERIODS)}."
            )

    @classmethod
    def describe(cls, name: str, values: Any) -> "Covariate":
        """The coding that suits these values, or that the name asks for, as in "month:category"."""
        name, kind = split_kind(name)
        kind = kind or _kind(name, values)
        if kind == "number":
            return cls(name)
        if kind == "date":
            return cls(name, kind, _cycles(name, _moments(name, values)))
        labels = set(map(label_of, Coded.of(values).values.values())) - {None}
        if not 1 < len(labels) <= MAX_LEVELS:
            cure = (
                "Merge rare ones, or make them numbers or dates"
                if len(labels) > 1
                else "It is constant: drop it"
            )
            raise ValueError(
                f"The covariate {name!r} has {len(labels):,} distinct labels, and a category "
                f"takes 2 to {MAX_LEVELS}. {cure}."
            )
        return cls(name, kind, Alphabet.infer(labels).labels)

    @property
    def columns(self) -> list[str]:
        """The names of its columns."""
        if self.kind == "category":
            return [f"{self.name}={level}" for level in self.levels[1:]]
        if self.kind == "date":
            return [f"{self.name} {f}({cycle})" for cycle in self.levels for f in ("sin", "cos")]
        return [self.name]

    def encode(self, values: Any) -> np.ndarray:
        """A row for each value."""
        if self.kind == "number":
            return _numbers(self.name, values)[:, None]
        if self.kind == "date":
            moments, periods = _moments(self.name, values), [_PERIODS[c] for c in self.levels]
            angles = 2 * np.pi * (moments.astype(np.int64)[:, None] % periods) / periods
            waves = np.stack([np.sin(angles), np.cos(angles)], axis=2)
            return np.where(np.isnat(moments)[:, None], np.nan, waves.reshape(-1, 2 * len(periods)))
        labels = Coded.of(values).map(label_of)
        if unknown := set(labels.values.values()) - {None, *self.levels}:
            raise ValueError(
                f"The covariate {self.name!r} holds {min(unknown)!r:.60}, which is not among the "
                f"model's levels ({Alphabet(self.levels)}). Make it missing, or fit again with it."
            )
        index = labels.map(lambda label: self.levels.index(label) if label else -1).to_array(int)
        return np.where(
            index[:, None] < 0, np.nan, index[:, None] == np.arange(1, len(self.levels))
        )


@dataclasses.dataclass(frozen=True, eq=False)
class Cells:
    """Columns of a file as text, a cell for each symbol, and the reader's options."""

    columns: dict[str, Coded]
    options: Any

    def part(self, span: slice) -> "Cells":
        parts = {n: Coded.of(c.codes[span]).map(c.values.get) for n, c in self.columns.items()}
        return Cells(parts, self.options)


def split_kind(name: str) -> tuple[str, str | None]:
    """The name and the kind in "month:category". The kind is optional."""
    bare, _, kind = name.rpartition(":")
    return (bare, kind) if bare and kind in KINDS else (name, None)


def is_named(table: Any) -> bool:
    return hasattr(table, "columns") or isinstance(table, Mapping)


def columns_of(table: Any) -> dict[str, Any]:
    """The columns of a DataFrame, dict, Series or array. Unnamed ones are u1, u2, ... ."""
    if is_named(table):
        names = list(table.columns if hasattr(table, "columns") else table)
        if len(set(map(str, names))) < len(names):
            raise ValueError("Two covariates have the same name. Rename or drop one.")
        columns = {str(name): _column(table[name]) for name in names}
    elif hasattr(table, "factorize"):
        columns = {getattr(table, "name", None) or "u1": _column(table)}
    else:
        array = _column(table)
        array = array[:, None] if array.ndim == 1 else array
        columns = {f"u{j + 1}": each for j, each in enumerate(array.T)} if array.ndim == 2 else {}
    shapes = {np.shape(column) for column in columns.values()}
    if len(shapes) != 1 or len(shapes.pop()) != 1:
        raise ValueError(
            "The covariates must be one or more columns of equal length, with a row for each "
            "symbol: an array, a Series, a DataFrame or a dict of columns."
        )
    return {str(name): column for name, column in columns.items()}


def encode(covariates: Sequence[Covariate], table: Any) -> np.ndarray:
    """The columns of numbers. Those of a DataFrame or dict go by name, and others by position."""
    columns = {split_kind(name)[0]: column for name, column in columns_of(table).items()}
    names = [covariate.name for covariate in covariates]
    unnamed = names == [f"u{j + 1}" for j in range(len(names))] and not set(names) & set(columns)
    if len(columns) == len(names) and (unnamed or not is_named(table)):
        columns = dict(zip(names, columns.values(), strict=True))
    elif not (is_named(table) and set(names) <= set(columns)):
        raise ValueError(
            f"The model needs the covariates {names!r:.200}, but was given {list(columns)!r:.200}."
        )
    return np.hstack([covariate.encode(columns[covariate.name]) for covariate in covariates])


def _column(values: Any) -> Any:
    if hasattr(values, "factorize"):
        return values
    if np.ma.is_masked(values):
        return np.array(values.tolist(), object)
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError("The rows of covariates differ in length. Give each the same.") from None
    mixed = array.dtype.kind == "U" and not isinstance(values, np.ndarray)  # NaN would be "nan"
    return np.array(values, object) if mixed else array


def _kind(name: str, values: Any) -> str:
    if hasattr(values.dtype, "categories"):
        return "category"
    if values.dtype.kind in "iufbM":
        return "date" if values.dtype.kind == "M" else "number"
    present = [value for value in np.asarray(values).tolist() if label_of(value) is not None]
    distinct = list(dict.fromkeys(present))
    if distinct and all(
        isinstance(v, datetime.date) or ISO_DATE.fullmatch(str(v)) for v in distinct
    ):
        return "date"
    words = [value for value in distinct if not _is_number(value)]
    if words and len(words) < len(distinct):
        raise ValueError(
            f"The covariate {name!r} holds both numbers and {words[0]!r:.60}. Correct that or "
            f"make it missing. For a category, give {name}:category as its name."
        )
    return "category" if words else "number"


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True


def _numbers(name: str, values: Any) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind not in "iufb":
        items = [np.nan if label_of(value) is None else value for value in array.tolist()]
        if array.dtype.kind in "Mm" or not all(map(_is_number, items)):
            raise ValueError(f"The covariate {name!r} must hold numbers, as it did in the model.")
        array = np.array(items, object)
    array = array.astype(np.float64)
    if (large := np.abs(array) > 1e30).any():
        raise ValueError(
            f"The covariate {name!r} is {array[large][0]:g} in row {int(large.argmax())}. Give "
            "numbers of at most 1e30, or NaN for a missing value."
        )
    return array


def _moments(name: str, values: Any) -> np.ndarray:
    """Local times, since a day's cycle follows the clock on the wall."""
    import pandas

    if values.dtype.kind == "M":
        return pandas.DatetimeIndex(values).tz_localize(None).to_numpy("M8[us]")
    texts = Coded.of(values).map(lambda value: _ZONE.sub("", label_of(value) or "NaT"))
    odd = [text for text in texts.values.values() if text != "NaT" and not ISO_DATE.match(text)]
    try:
        if odd:
            raise ValueError(f"{odd[0]!r:.60} is none")
        return texts.map(lambda text: np.datetime64(text, "us")).to_array("M8[us]")
    except ValueError as error:
        problem = f"The covariate {name!r} must hold dates such as 2024-12-31: {error}."
        raise ValueError(problem) from None


def _cycles(name: str, moments: np.ndarray) -> tuple[str, ...]:
    """Those that the dates cover well enough for a wave to be told from a trend."""
    times = moments[~np.isnat(moments)].astype(np.int64)
    year = len(times) and np.ptp(times) >= _PERIODS["year"] / 2
    year = year and abs(np.exp(2j * np.pi * times / _PERIODS["year"]).mean()) < 0.999
    day = len(np.unique(times % _DAY)) > 2
    if not (year or day):
        raise ValueError(
            f"The dates in {name!r} span less than half a year or fall on one day of it, and have "
            "no time of day, so they show no season. Drop them, or give numbers for a trend."
        )
    return ("year",) * bool(year) + ("day",) * day
