"""The length of sample at which recovery reaches a given rate."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from jaxvlmc.base.checks import as_scalar
from jaxvlmc.studies.cell import Cell


class RequiredLength(NamedTuple):
    """Where recovery first reaches a rate. Infinity means beyond the lengths studied.

    Attributes:
        length: Interpolated between two studied lengths, in log-odds against log-length. It is the
            shortest one studied if that already reaches the rate.
        low: The last studied length before it at which recovery is surely lower, or 0.
        high: The first studied length at which recovery is surely as high. Studying more lengths
            and more replicates narrows the interval.
    """

    length: Any
    low: Any
    high: Any


def check_lengths(rate: Any, lengths: Sequence[Any]) -> float:
    """The rate, if a study of these lengths can say where it is reached."""
    if len(set(lengths)) < 2:
        raise ValueError("A required length needs a study of several, such as 1e3, 3e3 and 1e4.")
    return float(as_scalar("The rate of recovery", rate, 0, 1))


def required_length(cells: Sequence[Cell], rate: float, confidence: float) -> RequiredLength:
    """From the cells of one estimator and one source."""
    cells = sorted({cell.length: cell for cell in cells}.values(), key=lambda cell: cell.length)
    first = next((i for i, c in enumerate(cells) if c.recovered.mean() >= rate), len(cells))
    low = max((c.length for c in cells[:first] if c.interval(confidence)[1] < rate), default=0)
    high = min((c.length for c in cells if c.interval(confidence)[0] >= rate), default=math.inf)
    if first in (0, len(cells)):
        return RequiredLength(
            math.inf if first else float(cells[0].length), float(low), float(high)
        )
    before, after = cells[first - 1 : first + 1]

    def log_odds(share: float) -> float:  # half a replicate on each side keeps it finite
        return math.log((share * after.replicates + 0.5) / ((1 - share) * after.replicates + 0.5))

    start, end = (log_odds(float(cell.recovered.mean())) for cell in (before, after))
    part = (log_odds(rate) - start) / (end - start)
    length = before.length * (after.length / before.length) ** part
    return RequiredLength(length, float(low), float(high))
