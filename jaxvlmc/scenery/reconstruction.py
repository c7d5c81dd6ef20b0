"""`reconstruct`: from a colour record and its step law to the scenery, and how far to trust it."""

import dataclasses
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from jaxvlmc.base.checks import as_scalar, as_size, is_traced
from jaxvlmc.base.progress import progress_bar
from jaxvlmc.data.symbols import as_symbols
from jaxvlmc.scenery.practical.assemble import assemble
from jaxvlmc.scenery.practical.polish import Piece
from jaxvlmc.scenery.practical.readings import Readings, prepare
from jaxvlmc.scenery.steps import AbstractStepLaw, as_symmetric_law, check_conditions

MIN_READINGS = 200
MAX_READINGS = 10**7
MAX_COLOURS = 64

WEAK_SUPPORT = 3.0
"""Below this support, a site is wrong with a probability of about 5% or more."""


class UntrustedReconstruction(UserWarning):
    """`reconstruct` has reason to think that its result is largely wrong or incomplete."""


@dataclasses.dataclass(frozen=True)
class Reconstruction:
    """An estimate of the visited stretch of scenery, up to shift and reflection."""

    scenery: Int[np.ndarray, " sites"]
    support: Float[np.ndarray, " sites"]
    """The log posterior odds against the local edits that would change each site.

    As in `Alignment.wrong`, an omission counts against the site before it, and a doubt about the
    length of a repeat against the repeat's start.
    """
    path: Int[np.ndarray, " time"]
    """A posterior draw of the walk's index in `scenery` at each time; -1 if it is elsewhere."""
    doubts: tuple[str, ...]
    """The reasons not to trust the result, as sentences."""

    @property
    def trusted(self) -> bool:
        """Whether there are no doubts. A trusted result can still be wrong at weak sites."""
        return not self.doubts

    @property
    def explained(self) -> float:
        """The share of the record during which the walk is placed on `scenery`."""
        return float(np.mean(self.path >= 0))

    def __str__(self) -> str:
        summary = (
            f"{len(self.scenery):,} sites, {np.sum(self.support < WEAK_SUPPORT):,} of them weakly "
            f"supported, explain {self.explained:.1%} of {len(self.path):,} readings."
        )
        return " ".join([summary, *["Do not trust this result."] * bool(self.doubts), *self.doubts])


def reconstruct(
    record: Any,
    steps: Any,
    *,
    misread: Any = 0.0,
    num_colours: int | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> Reconstruction:
    """Recover the scenery that a walk visited from the colours that it read.

    This searches for the most probable scenery when colours are independent and uniform. It
    steers compiled kernels from the host, so it cannot run under `jit` or `vmap`. A result that
    is not `trusted` comes with an `UntrustedReconstruction` warning.

    Args:
        record: One walk's colours 0, 1, ..., with a negative entry for each lost reading.
        steps: The walk's step law, which must be symmetric.
        misread: The probability that a reading shows one of the other colours.
        num_colours: By default, one more than the largest colour in the record.
        seed: Fixes the search's random choices.
        progress: Whether to draw a bar. By default, only in a terminal or notebook.
    """
    if is_traced(record, steps, misread):
        raise ValueError("reconstruct cannot run under jit or vmap. Call it in a Python loop.")
    colours, num_colours = _checked_record(record, num_colours)
    steps, misread = _checked_steps(steps), float(as_scalar("misread", misread, 0, 0.5))
    seed = as_size("seed", seed)
    expected_range = 1.6 * math.sqrt(float(steps.variance) * len(colours))
    with progress_bar("Reconstructing", 1, progress) as advance:
        tick = _saturating(advance, 3 * expected_range)
        readings = prepare(colours, num_colours, steps, misread, seed, tick)
        piece = assemble(readings)
        advance(1)
    path = np.where((piece.path >= 0) & (piece.path < len(piece.sites)), piece.path, -1)
    doubts = _doubts(readings, piece, path, misread)
    result = Reconstruction(piece.sites.astype(np.int32), piece.support, path, doubts)
    if doubts:
        warnings.warn(str(result), UntrustedReconstruction, stacklevel=2)
    return result


def _checked_record(record: Any, num_colours: int | None) -> tuple[np.ndarray, int]:
    if num_colours is not None:
        num_colours = as_size("num_colours", num_colours, 2, MAX_COLOURS)
    colours = np.maximum(np.asarray(as_symbols(record, num_colours, "The record")), -1)
    seen = colours[colours >= 0]
    if len(seen) < MIN_READINGS:
        raise ValueError(
            f"The record is too short: it has {len(seen):,} readings, and reconstruction needs "
            f"{MIN_READINGS} or more. Observe the walk for longer."
        )
    if len(colours) > MAX_READINGS:
        raise ValueError(
            f"The record has {len(colours):,} readings, and the limit is {MAX_READINGS:,}. "
            "Reconstruct from a part of it."
        )
    if seen.min() == seen.max():
        raise ValueError(
            "The record has only one colour, so it says nothing about where the walk went. "
            "Reconstruction needs two colours or more."
        )
    if seen.max() >= MAX_COLOURS:
        raise ValueError(
            f"The record has {seen.max() + 1:,} colours (counting from 0), and the limit is "
            f"{MAX_COLOURS}. Number the colours without skips, or merge some."
        )
    return colours, num_colours or int(seen.max()) + 1


def _checked_steps(steps: Any) -> AbstractStepLaw:
    conditions = check_conditions(as_symmetric_law(steps))
    if conditions.eps > 0.95:
        raise ValueError(
            f"reconstruct follows the walk by its steps of size 1, but they have probability "
            f"{max(1 - float(conditions.eps), 0):.3g}. Use a step law with eps at most 0.95."
        )
    return steps


def _saturating(advance: Callable[[float], None], typical: float) -> Callable[[int], None]:
    """The total work is unknown, so each unit fills a fixed share of what is left of the bar."""
    left = 1.0

    def tick(work: int) -> None:
        nonlocal left
        amount = left * -math.expm1(-work / typical)
        left -= amount
        advance(amount)

    return tick


def _doubts(readings: Readings, piece: Piece, path: np.ndarray, misread: float) -> tuple[str, ...]:
    """Compare the fitted walk with what the model says that it should look like."""
    placed = (path >= 0) & (readings.colours >= 0)
    mismatched = np.sum(piece.sites[path[placed]] != readings.colours[placed]) / max(
        placed.sum(), 1
    )
    lost, weak = np.mean(path < 0), np.mean(piece.support < WEAK_SUPPORT)
    tests = {
        "With two colours, wrong sceneries explain a record almost as well as the right one.": (
            len(np.unique(readings.colours[readings.colours >= 0])) == 2
        ),
        f"The walk cannot be placed on this scenery for {lost:.1%} of the record.": (
            lost > max(0.002, 20 / len(path))
        ),
        f"{weak:.0%} of the sites are weakly supported.": weak > 0.5,
        f"{mismatched:.1%} of the readings contradict the scenery, but misread is {misread:g}.": (
            mismatched > 1.5 * misread + 0.005
        ),
    }
    return tuple(doubt for doubt, holds in tests.items() if holds)
