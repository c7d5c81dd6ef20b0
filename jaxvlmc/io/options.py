"""What a user can say about a file. Whatever is left out is worked out from the file."""

import dataclasses
import itertools
import math
from collections.abc import Sequence

from jaxvlmc.data.alphabet import Alphabet

NONE = "none"
"""The value that turns an option's detection off."""

CHARS = "chars"

MISSING = frozenset(["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null"])
"""How programs write a missing value."""

MAX_PIECES = 5 * 10**7
"""The most lines, cells or separated symbols in a file. Each is a Python string for a moment."""

_CHOICES = {
    "format": ("fasta", "fastq", "text", "table"),
    "case": ("keep", "upper", "lower"),
    "decimal": (".", ","),
}


def check_pieces(count: int, what: str) -> None:
    if count > MAX_PIECES:
        raise ValueError(
            f"The file holds about {count:,} {what}, and the limit is {MAX_PIECES:,}. Use a part, "
            "or write each symbol as one character with nothing between them."
        )


@dataclasses.dataclass(frozen=True)
class Options:
    """The arguments of `read_sequences`, checked."""

    alphabet: Alphabet | None = None
    format: str | None = None
    encoding: str | None = None
    header: bool | None = None
    column: str | None = None
    id: str | None = None
    time: str | None = None
    weight: str | None = None
    split: str | None = None
    record_separator: str | None = None
    missing: Sequence[str] = ()
    missing_as: str | None = None
    case: str | None = None
    breaks: Sequence[float] | None = None
    labels: Sequence[str] | None = None
    decimal: str | None = None
    bin_width: float | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise ValueError(f"--{name} {value} is not one of {', '.join(map(repr, choices))}.")
        if "" in (self.split, self.record_separator):
            raise ValueError("A separator cannot be empty. For characters, give --split chars.")
        if self.bin_width is not None and not 0 < self.bin_width < math.inf:
            raise ValueError(f"--bin-width must be a positive number, not {self.bin_width}.")
        if self.breaks is not None:
            self._check_breaks(list(self.breaks))
        elif self.labels is not None:
            raise ValueError("--labels names the classes of --breaks. Did you mean --alphabet?")

    def _check_breaks(self, breaks: list[float]) -> None:
        if self.bin_width is not None:
            raise ValueError("--breaks cuts values and --bin-width bins times. Give one of them.")
        edges = [-math.inf, *breaks, math.inf]
        if not breaks or not all(low < high for low, high in itertools.pairwise(edges)):
            raise ValueError(
                f"--breaks must be finite and increasing, not {breaks}. The first and last "
                "classes are open-ended."
            )
        if self.labels is not None and len(self.labels) != len(breaks) + 1:
            raise ValueError(
                f"{len(breaks)} breaks make {len(breaks) + 1} classes, but --labels names "
                f"{len(self.labels)}. Give one label for each class."
            )

    def fold(self, text: str) -> str:
        """Text in the letter case that was asked for."""
        return {"upper": str.upper, "lower": str.lower}.get(self.case or "keep", str)(text)

    @property
    def numeric(self) -> bool:
        """Whether the file holds measurements, not labels."""
        return self.breaks is not None or self.bin_width is not None

    @property
    def declared(self) -> frozenset[str]:
        """The labels that stand in the file as they are, whatever they look like."""
        return frozenset(() if self.numeric else self.alphabet or ())

    @property
    def named_columns(self) -> list[str]:
        """The columns that options ask for."""
        names = (self.column, self.id, self.time, self.weight)
        return [name for name in names if name not in (None, NONE)]

    @property
    def weight_columns(self) -> list[str]:
        """The columns whose sum is each record's weight."""
        names = [] if self.weight in (None, NONE) else self.weight.split(",")
        return [name.strip() for name in names]
