"""Covariates that were read from a file as text, as numbers, dates or labels."""

import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxvlmc.data.alphabet import Coded
from jaxvlmc.data.covariates import ISO_DATE, Cells, Covariate, split_kind
from jaxvlmc.io import stamps
from jaxvlmc.io.cleaning import NUMBER, check_case, parse_numbers, same_numbers
from jaxvlmc.io.delimited import parse_table
from jaxvlmc.io.heading import find_data
from jaxvlmc.io.options import Options
from jaxvlmc.io.roles import role_of
from jaxvlmc.io.sequences import decode, read_bytes

_DATE = re.compile(r"\w{1,9}([-/. ])\w{1,9},?\1[0-9]{1,4}([ T].*)?|[A-Za-z]{3}-[0-9]{2,4}")


def typed_columns(cells: Cells, known: Sequence[Covariate] = ()) -> dict[str, Any]:
    """Each column as the kind that a model knows it by, that its name asks for, or that it has."""
    if cells.options.bin_width is not None:
        raise ValueError(
            "Bins of --bin-width are no rows of the table, so they have no covariates."
        )
    kinds = {covariate.name: covariate.kind for covariate in known}
    return {
        full: _typed(name, kinds.get(name, kind), column, cells.options)
        for full, column in cells.columns.items()
        for name, kind in [split_kind(full)]
    }


def read_columns(path: str | os.PathLike[str], known: Sequence[Covariate]) -> dict[str, Any]:
    """A model's covariates from a CSV file that need hold no symbols, in the order of its rows."""
    options = Options(covariates=[each.name for each in known], format="table")
    content = decode(read_bytes(path), "utf-8")
    span, delimiter, names = find_data(content, options, True)
    table = parse_table(content[span], delimiter or ",", names)
    places = {name: table.find(name, "The covariate") for name in options.covariates}
    cells = {name: table.coded(table.codes[:, j]) for name, j in places.items()}
    return typed_columns(Cells(cells, options), known)


def _typed(name: str, kind: str | None, cells: Coded, options: Options) -> np.ndarray:
    blanks = options.blanks | same_numbers(cells.values.values(), options.missing)
    cells = cells.map(lambda text: None if text in blanks else text)
    texts = [text for text in cells.values.values() if text is not None]
    numbers = kind is None and all(map(NUMBER.fullmatch, texts))
    dated = kind == "date" or (kind is None and texts and role_of(name) == "date")
    dated = dated or (kind is None and not numbers and all(map(_DATE.fullmatch, texts)))
    if dated and not all(map(ISO_DATE.fullmatch, texts)):
        return _dates(name, cells, texts, options)
    if not dated and (numbers or kind == "number"):
        return parse_numbers(cells, options.decimal, f"the covariate {name!r}")
    if options.case is None:
        check_case(set(texts), f"levels of {name!r},")
    return cells.map(lambda text: text and (text if dated else options.fold(text))).to_array(object)


def _dates(name: str, cells: Coded, texts: list[str], options: Options) -> np.ndarray:
    """Of readings with the day, month or year first, the one that runs back least often."""
    try:
        readings = [each["moment"] for each in stamps.parse(texts, "date", options)]
    except (KeyError, ValueError):
        raise ValueError(
            f"The covariate {name!r} must hold dates such as 2024-12-31, but not all do. For "
            f"plain numbers, give {name}:number as its name."
        ) from None
    numbers = {text: number for number, text in enumerate(texts)}
    index = cells.map(lambda text: numbers.get(text, -1)).to_array(int)
    dates = [reading[index[index >= 0]] for reading in readings]
    falls = [int((np.diff(each) < 0).sum()) for each in dates]
    best, *tied = (each for each, count in zip(dates, falls, strict=True) if count == min(falls))
    if any((each != best).any() for each in tied):
        raise ValueError(
            f"The dates in {name!r} could have the day or the month first: write 2024-12-31."
        )
    moments = np.full(len(index), "NaT", "M8[us]")
    moments[index >= 0] = best
    return moments
