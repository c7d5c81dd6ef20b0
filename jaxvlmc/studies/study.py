"""Run a replicate study."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import jax
import numpy as np

from jaxvlmc.base.checks import MAX_LENGTH, as_size
from jaxvlmc.base.progress import progress_bar
from jaxvlmc.base.replicate import MAX_REPLICATES, run_chunks, split_evenly
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.counting.dense import check_depth, level_starts
from jaxvlmc.counting.tally import TallyPlan
from jaxvlmc.estimators.estimate import AbstractEstimator
from jaxvlmc.noise.contaminated import Contaminated
from jaxvlmc.studies.cell import Cell
from jaxvlmc.studies.result import StudyResult
from jaxvlmc.studies.trial import Outcome, Panel, Trial


def study(
    source: Any,
    estimator: Any,
    *,
    length: Any,
    replicates: int | float,
    max_depth: int,
    key: jax.Array,
    level: int | None = None,
    chunk_size: int | None = None,
    progress: bool | None = None,
) -> StudyResult:
    """Measure how often estimators recover a source's tree.

    Replicate i is `source.sample(length, key=jax.random.fold_in(key, i))` for every estimator
    and depth. It is counted as it is drawn, so memory does not grow with `length`.

    Args:
        source: A `VLMC` or `Contaminated`, or a list of them, such as one per noise level.
        estimator: An estimator, or a list or dict of them to compare on the same samples.
        length: A sample length, or a list. Shorter samples are prefixes of the longest.
        replicates: The number of samples from each source.
        max_depth: The longest context that an estimator may choose.
        key: Determines every sample.
        level: Compare trees after truncation at this level. By default, whole trees.
        chunk_size: Replicates per device in each call. It changes no result.
        progress: Whether to draw a bar. By default, only in a terminal or notebook.
    """
    sources = _listed("source", source, AbstractSource)
    estimators = _listed("estimator", estimator, AbstractEstimator)
    lengths = [as_size("length", n, 1, MAX_LENGTH) for n in _listed("length", length, object)]
    replicates = as_size("replicates", replicates, 1, MAX_REPLICATES)
    level = None if level is None else as_size("level", level)
    max_depth = check_depth(max(each.num_symbols for each in sources), max_depth)
    truths = [each.true_tree(level) for each in sources]
    notes = _depth_notes(max_depth, max(truth.height for truth in truths))

    steps, panel = sorted(set(lengths)), Panel(estimators)
    trials = [_prepare(each, panel, steps, max_depth, level) for each in sources]
    with progress_bar("Study", replicates * len(sources), progress) as advance:
        outcomes = [_run(trial, replicates, key, chunk_size, advance) for trial in trials]

    names = tuple(map(str, estimator)) if isinstance(estimator, Mapping) else None
    cells = [
        Cell(
            s, names[e] if names else rule.name, n, _eps(sources[s]), _parameter(rule, "delta"),
            max_depth, level, truths[s],
            *jax.tree.map(lambda leaf, n=n: leaf[:, steps.index(n)], outcomes[s][e]),
        )
        for e, rule in enumerate(estimators)
        for s in range(len(sources))
        for n in lengths
    ]  # fmt: skip
    axes = ((estimator, estimators), (source, sources), (length, lengths))
    shape = tuple(len(items) for given, items in axes if _is_many(given))
    return StudyResult(tuple(cells), shape, names, notes)


def _prepare(
    source: AbstractSource, panel: Panel, lengths: list[int], max_depth: int, level: int | None
) -> Trial:
    m, block_size = source.num_symbols, source.block_size
    plan = TallyPlan.choose(m, block_size, max_depth, lengths[-1])
    nodes = level_starts(m, max_depth if level is None else min(level, max_depth))[-1]
    return Trial(source.sampler(block_size), panel, np.array(lengths, np.int32), plan, nodes)


def _run(
    trial: Trial,
    replicates: int,
    key: jax.Array,
    chunk_size: int | None,
    advance: Callable[[float], None],
) -> list[Outcome]:
    chunk_size = trial.chunk_size() if chunk_size is None else as_size("chunk_size", chunk_size, 1)
    spans, parts = split_evenly(range(replicates), chunk_size), []
    for span, part in run_chunks(trial, spans, key, trial.width()):
        parts.append(part)
        advance(len(span))
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)


def _is_many(value: Any) -> bool:
    return (
        isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0
    )


def _listed(name: str, value: Any, kind: type) -> list[Any]:
    value = value.values() if isinstance(value, Mapping) else value
    items = list(value) if _is_many(value) else [value]
    if not items:
        raise ValueError(f"Give at least one {name}.")
    for item in items:
        if not isinstance(item, kind):
            example = "a VLMC or a Contaminated" if kind is AbstractSource else "such as jv.BIC()"
            raise ValueError(f"Each {name} must be an instance, {example}, not {item!r}.")
    return items


def _depth_notes(max_depth: int, height: int) -> tuple[str, ...]:
    if max_depth >= height:
        return ()
    note = (
        f"The depth {max_depth} is below the true tree's height, {height}, so that tree cannot be "
        f"recovered. Raise the depth, or compare trees at level {max_depth}."
    )
    warnings.warn(note, stacklevel=3)
    return (note,)


def _eps(source: AbstractSource) -> float | None:
    return _parameter(source.noise, "eps") if isinstance(source, Contaminated) else 0.0


def _parameter(owner: Any, name: str) -> float | None:
    return float(getattr(owner, name)) if hasattr(owner, name) else None
