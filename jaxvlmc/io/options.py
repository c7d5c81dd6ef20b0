"""What a user can say about a file. Whatever is left out is worked out from the file."""

import dataclasses
import functools
import itertools
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxvlmc.data.alphabet import as_alphabet
from jaxvlmc.io.roles import normalize

NONE, CHARS, PAIRS, LISTS = "none", "chars", "pairs", "lists"
Columns = str | int | Sequence[str | int] | None
BLANKS = frozenset(["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null"])
BLANKS |= {"#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "\\N"}  # Excel, SQL
LIMITS = {"characters": 10**9, "bins": 10**9, "skipped steps": 10**8}
LIMITS |= dict.fromkeys(["lines", "cells", "separated symbols"], 5 * 10**7)  # each is an object
_MARKS: dict[str | None, str] = {"space": " ", "tab": "\t", "\\t": "\t"}
_CHOICES = {"format": "fasta fastq text table", "case": "keep upper lower", "decimal": ". ,"}


def check_limit(count: float, what: str, cure: str = "Use a part.") -> None:
    if count > LIMITS[what]:
        size = f"{count:,.0f} {what} or more"
        raise ValueError(f"The data hold {size}, and the limit is {LIMITS[what]:,}. {cure}")


@dataclasses.dataclass
class Options:
    """The arguments of `read_sequences`, checked."""

    alphabet: Any = None
    format: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    skip: int = 0
    header: bool | None = None
    column: Any = None
    id: Any = None
    time: Any = None
    gaps: bool | None = None
    weight: Any = None
    split: str | None = None
    record_separator: str | None = None
    missing: Sequence[str] = ()
    missing_as: str | None = None
    case: str | None = None
    breaks: Any = None
    labels: Any = None
    decimal: str | None = None
    bin_width: float | None = None
    covariates: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.alphabet = None if self.alphabet is None else as_alphabet(self.alphabet)
        self.missing = [self.missing] if isinstance(self.missing, str) else self.missing
        self.covariates = [self.covariates] if isinstance(self.covariates, str) else self.covariates
        for name in ("column", "id", "time", "weight"):
            if not isinstance(value := getattr(self, name), str | None):
                setattr(self, name, ",".join(map(str, np.atleast_1d(value).tolist())))
        self.split = _MARKS.get(self.split, self.split)
        if self.record_separator:
            self.record_separator = self.record_separator.replace("\\n", "\n")
        if self.named_columns and self.format not in (None, "table"):
            raise ValueError(f"Options that name columns apply to tables, not to {self.format}.")
        if self.format is None and (self.named_columns or self.record_separator):
            self.format = "table" if self.named_columns else "text"
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices.split()):
                raise ValueError(f"--{name} {value} is not one of {choices.split()}.")
        if not isinstance(self.skip, int | np.integer) or not 0 <= self.skip < 2**31:
            raise ValueError(f"--skip takes a number of lines, not {self.skip!r}.")
        if "" in (self.split, self.record_separator):
            raise ValueError("A separator cannot be empty. For characters, give --split chars.")
        width, edges = self.bin_width, [] if self.breaks is None else list(self.breaks)
        if width is not None and (edges or not 0 < width < math.inf):
            raise ValueError(f"--bin-width takes a positive number and no --breaks, not {width}.")
        rising = all(a < b for a, b in itertools.pairwise([-math.inf, *edges, math.inf]))
        if self.breaks is not None and not (edges and rising):
            raise ValueError(f"--breaks must be finite and increasing, not {edges}.")
        if self.labels is not None and (len(self.labels) != len(edges) + 1 or not edges):
            raise ValueError(f"--breaks make {len(edges) + 1} classes. Give --labels one for each.")

    def fold(self, text: str) -> str:
        """Text in the letter case that was asked for."""
        return {"upper": str.upper, "lower": str.lower}.get(self.case or "keep", str)(text)

    @property
    def numeric(self) -> bool:
        """Whether the file holds measurements, not labels."""
        return self.breaks is not None or self.bin_width is not None

    @property
    def record_end(self) -> str | None:
        """The mark that ends a record, if one was given."""
        return None if self.record_separator == NONE else self.record_separator

    @functools.cached_property
    def declared(self) -> frozenset[str]:
        """The labels that stand in the file as they are, whatever they look like."""
        return frozenset(() if self.numeric else self.alphabet or ())

    @functools.cached_property
    def blanks(self) -> frozenset[str]:
        """What stands for a missing value in typed text."""
        return BLANKS.union(self.missing)

    @property
    def named_columns(self) -> list[str]:
        """What the options for columns say."""
        names = (self.column, self.id, self.time, self.weight, *self.covariates)
        return [name for name in names if name and name != NONE]

    @functools.cached_property
    def asked(self) -> set[str]:
        """The names that a header should hold, whole and as the parts of a list or range."""
        names = [part for name in self.named_columns for part in (name, *re.split("[:,]", name))]
        return {normalize(name) for name in names if re.search(r"[^\d:, ]", name)}
