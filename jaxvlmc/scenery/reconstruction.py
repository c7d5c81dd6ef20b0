"""`reconstruct`: from a colour record to the scenery, and how far to trust it."""

import dataclasses
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from jaxvlmc.base.checks import as_scalar, as_size, is_traced
from jaxvlmc.base.devices import using_cpu
from jaxvlmc.base.progress import progress_bar
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.data.symbols import as_symbols
from jaxvlmc.scenery.practical.assemble import assemble
from jaxvlmc.scenery.practical.doubts import WEAK_SUPPORT, doubts
from jaxvlmc.scenery.practical.law import NAMES, Law
from jaxvlmc.scenery.practical.readings import Budget, prepare
from jaxvlmc.scenery.steps import (
    AbstractStepLaw,
    ExponentialTail,
    as_symmetric_law,
    check_conditions,
    host_pmf,
)

MIN_READINGS = 200
MIN_LONGEST = 50
MAX_READINGS = 10**7
MAX_COLOURS = 64

_WORK = 3.6e10  # the budget for up to 10^5 readings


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
    """A posterior draw of the walk's index in `scenery` at each time; -1 if it is elsewhere.

    Several records lie end to end.
    """
    doubts: tuple[str, ...]
    """The reasons not to trust the result, as sentences."""
    steps: AbstractStepLaw | None = None
    """The step law, as it was given or learnt."""
    misread: float = 0.0
    """The probability of a misreading, as it was given or learnt."""
    standard_errors: dict[str, float] = dataclasses.field(default_factory=dict)
    """For each of `eps`, `decay` and `misread` that was learnt."""

    @property
    def learnt(self) -> dict[str, float]:
        """The parameters that were learnt, by name."""
        return {
            name: float(getattr(self if name == "misread" else self.steps, name))
            for name in self.standard_errors
        }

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
        errors = self.standard_errors
        if law := ", ".join(f"{k} {x:.4f} +/- {errors[k]:.4f}" for k, x in self.learnt.items()):
            summary += f" Learnt: {law}."
        return " ".join([summary, *["Do not trust this result."] * bool(self.doubts), *self.doubts])


def reconstruct(
    record: Any,
    steps: Any = None,
    *,
    misread: Any = None,
    num_colours: int | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> Reconstruction:
    """Recover the scenery that a walk visited from the colours that it read.

    This searches for the most probable scenery when colours are independent, and gives typical
    sites under the posterior where the walk seldom went. It steers small compiled kernels from
    the host, so it runs on the CPU, and not under `jit` or `vmap`. A result that is not `trusted`
    comes with an `UntrustedReconstruction` warning.

    Args:
        record: One walk's colours 0, 1, ..., with a negative entry for each lost reading. For
            several walks over one scenery, a list of such records, a 2-D array or a `Dataset`.
        steps: The walk's step law, which must be symmetric. By default, the eps and decay of an
            `ExponentialTail` are learnt.
        misread: The probability that a reading shows one of the other colours. By default it is
            learnt along with the step law, and 0 if that is given.
        num_colours: By default, one more than the largest colour in the record.
        seed: Fixes the search's random choices.
        progress: Whether to draw a bar. By default, only in a terminal or notebook.
    """
    if is_traced(record, steps, misread):
        raise ValueError("reconstruct cannot run under jit or vmap. Call it in a Python loop.")
    records, num_colours = _checked_records(record, num_colours)
    if misread is not None:
        misread = float(as_scalar("misread", misread, 0, 0.5))
    if steps is None:
        law = Law.guess(misread)
        pmf, misread = law.pmf, float(law.values[2])
    else:
        law, pmf, misread = None, host_pmf(_checked_steps(steps))[steps.reach :], misread or 0.0
    seed, scale = as_size("seed", seed), sum(map(len, records)) / 1e5
    with using_cpu(), progress_bar("Reconstructing", 1, progress) as advance:
        budget = Budget(_WORK * max(scale, 1) ** 0.75, _saturating(advance, 2e9 * scale**0.7))
        readings = prepare(records, num_colours, pmf, misread, seed, budget)
        readings, piece, law = assemble(readings, law)
        advance(1)
    errors = {}
    if law is not None:
        steps, misread = ExponentialTail(*law.values[:2]), float(law.values[2])
        errors = {name: float(x) for name, x in zip(NAMES, law.errors, strict=True) if x}
    result = Reconstruction(
        piece.sites.astype(np.int32),
        np.nan_to_num(piece.support, nan=0),
        np.where((piece.path >= 0) & (piece.path < len(piece.sites)), piece.path, -1),
        doubts(readings, piece, misread),
        steps,
        misread,
        errors,
    )
    if not result.trusted:
        warnings.warn(str(result), UntrustedReconstruction, stacklevel=2)
    return result


def _checked_records(record: Any, num_colours: int | None) -> tuple[list[np.ndarray], int]:
    if isinstance(record, Dataset):
        if record.weights is not None and np.any(record.weights != 1):
            raise ValueError("reconstruct counts each walk once. Give it records with no weights.")
        record, num_colours = record.records, num_colours or max(len(record.alphabet), 2)
    if num_colours is not None:
        num_colours = as_size("num_colours", num_colours, 2, MAX_COLOURS)
    if isinstance(record, list | tuple):
        several = len(record) > 0 and np.ndim(record[0]) > 0
    else:
        record = np.asanyarray(record)
        several = record.ndim == 2 and len(record) > 0
    records = [
        np.maximum(np.asarray(as_symbols(part, num_colours, "The record")), -1)
        for part in (record if several else [record])
    ]
    colours = np.concatenate(records)
    seen = colours[colours >= 0]
    if len(seen) < MIN_READINGS:
        raise ValueError(
            f"The record is too short: it has {len(seen):,} readings, and reconstruction needs "
            f"{MIN_READINGS} or more. Observe the walk for longer."
        )
    if (longest := max(map(len, records))) < MIN_LONGEST:
        raise ValueError(
            f"The longest of the {len(records):,} records has a length of {longest}, and one must "
            f"reach {MIN_LONGEST}. Give each walk as one row or line, and join those of one walk."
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
    return [part for part in records if len(part)], num_colours or int(seen.max()) + 1


def _checked_steps(steps: Any) -> AbstractStepLaw:
    conditions = check_conditions(as_symmetric_law(steps))
    if conditions.eps > 0.95:
        raise ValueError(
            f"reconstruct follows the walk by its steps of size 1, but they have probability "
            f"{max(1 - float(conditions.eps), 0):.3g}. Use a step law with eps at most 0.95."
        )
    return steps


def _saturating(advance: Callable[[float], None], typical: float) -> Callable[[float], None]:
    """The total work is unknown, so each unit fills a fixed share of what is left of the bar."""
    left = 1.0

    def tick(work: float) -> None:
        nonlocal left
        amount = left * -math.expm1(-work / typical)
        left -= amount
        advance(amount)

    return tick
