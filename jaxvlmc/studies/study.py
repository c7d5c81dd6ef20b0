"""Run a replicate study."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxvlmc.base import hosts
from jaxvlmc.base.checks import MAX_LENGTH, as_size, check_key, check_kind
from jaxvlmc.base.cluster import on_termination
from jaxvlmc.base.progress import progress_bar
from jaxvlmc.base.replicate import MAX_REPLICATES, run_chunks, split_evenly
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.chains.unbounded import AbstractUnbounded
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.counting.dense import check_depth
from jaxvlmc.estimators.estimate import AbstractEstimator
from jaxvlmc.noise.contaminated import Contaminated
from jaxvlmc.studies import folder
from jaxvlmc.studies.ledger import Ledger
from jaxvlmc.studies.result import StudyResult, assemble
from jaxvlmc.studies.settings import describe, probe, randomness, versions
from jaxvlmc.studies.trial import Trial


def study(
    source: Any,
    estimator: Any,
    *,
    length: Any,
    replicates: int | float,
    max_depth: int,
    key: jax.Array,
    level: int | None = None,
    out: str | os.PathLike[str] | None = None,
    chunk_size: int | None = None,
    progress: bool | None = None,
) -> StudyResult:
    """Measure how often estimators recover a source's tree.

    Replicate i is `source.sample(length, key=jax.random.fold_in(key, i))` for every estimator
    and depth. It is counted as it is drawn, so memory does not grow with `length`. Work is spread
    over all cores and local devices, and over all hosts after `join_hosts` or
    `jax.distributed.initialize`.

    Args:
        source: A `VLMC` or `Contaminated`, or a list of them, such as one per noise level.
        estimator: An estimator, or a list or dict of them to compare on the same samples.
        length: A sample length, or a list. Shorter samples are prefixes of the longest.
        replicates: The number of samples from each source.
        max_depth: The longest context that an estimator may choose.
        key: Determines every sample.
        level: Compare trees after truncation at this level. By default, whole trees.
        out: A folder in which to save replicates as they finish. The same call resumes it.
        chunk_size: Replicates per device in each call. It changes no result.
        progress: Whether to draw a bar. By default, only in a terminal or notebook.
    """
    check_key(key)
    sources = _listed("source", source, AbstractSource)
    estimators = _listed("estimator", estimator, AbstractEstimator)
    lengths = [as_size("length", n, 1, MAX_LENGTH) for n in _listed("length", length, object)]
    replicates = as_size("replicates", replicates, 1, MAX_REPLICATES)
    level = None if level is None else as_size("level", level)
    max_depth = check_depth(max(each.num_symbols for each in sources), max_depth)
    chunk_size = None if chunk_size is None else as_size("chunk_size", chunk_size, 1)
    share = hosts.share(replicates)
    trials = [Trial.prepare(s, estimators, lengths, max_depth, level, len(share)) for s in sources]

    sizes = {"lengths": lengths, "replicates": replicates, "max_depth": max_depth, "level": level}
    settings = {"sources": describe(sources), "estimators": describe(estimators)} | sizes
    axes = ((estimator, estimators), (source, sources), (length, lengths))
    manifest = {
        "settings": settings | randomness(key),
        "versions": versions(),
        "names": list(map(str, estimator)) if isinstance(estimator, Mapping) else None,
        "shape": [len(items) for given, items in axes if _is_many(given)],
    } | _labels(sources, estimators, max_depth, level)
    out = None if out is None else Path(out)
    ledgers = [Ledger(share) for _ in sources]
    with on_termination():
        hosts.agree(manifest["settings"], "the settings of this study")
        if out is not None:
            with hosts.failing_together():
                # An estimator that refuses these counts must not claim the folder.
                columns = [trial.columns(key) for trial in trials]
                folder.claim(out, manifest, [probe(each, key) for each in sources])
                folder.resume(out, manifest, ledgers, columns)
        done = sum(int(ledger.done.sum()) for ledger in ledgers)
        with progress_bar("Study", len(share) * len(sources), progress, done) as advance:
            for number, (trial, ledger) in enumerate(zip(trials, ledgers, strict=True)):
                saver = None if out is None else folder.Saver(out, number, ledger)
                _run(trial, ledger, key, chunk_size or trial.chunk_size(), saver, advance)
        result = assemble(manifest, hosts.gather([each.columns for each in ledgers], replicates))
    if out is not None and jax.process_index() == 0:
        result.to_json(out / "results.json")
        result.to_csv(out / "results.csv")
    return result


def _run(
    trial: Trial,
    ledger: Ledger,
    key: jax.Array,
    chunk_size: int,
    saver: folder.Saver | None,
    advance: Callable[[float], None],
) -> None:
    """Fill in the rows that one source's ledger lacks."""
    spans = [span for run in ledger.runs(~ledger.done) for span in split_evenly(run, chunk_size)]
    with on_termination(saver.save if saver else None):
        try:
            for span, columns in run_chunks(trial, spans, key, trial.width(), any_key=True):
                ledger.enter(span, columns)
                advance(len(span))
                if saver:
                    saver.save_if_due()
        finally:
            if saver:
                saver.save()


def _labels(
    sources: list[AbstractSource],
    estimators: list[AbstractEstimator],
    max_depth: int,
    level: int | None,
) -> dict[str, Any]:
    """What the results show of each source and estimator."""
    truths = [source.true_tree(level) for source in sources]
    for source, truth in zip(sources, truths, strict=True):
        if truth.num_symbols != source.num_symbols:
            raise ValueError(
                f"This source shows {source.num_symbols} symbols, and its true tree has "
                f"{truth.num_symbols}, so no estimate could equal it. Use jv.replicate."
            )
    height, notes = max(truth.height for truth in truths), []
    if max_depth < height:
        notes.append(
            f"The depth {max_depth} is below the true tree's height, {height}, so that tree cannot "
            f"be recovered. Raise the depth, or compare trees at level {max_depth}."
        )
        warnings.warn(notes[0], stacklevel=3)
    return {
        "methods": [{"name": rule.name, "delta": _number(rule, "delta")} for rule in estimators],
        "eps": list(map(_noise_level, sources)),
        "truths": describe(truths),
        "notes": notes,
    }


def _noise_level(source: AbstractSource) -> float | None:
    """None where it is not known, as for a source of the user's own."""
    if isinstance(source, Contaminated):
        return _number(source.noise, "eps")
    return 0.0 if isinstance(source, VLMC | AbstractUnbounded) else None


def _number(owner: Any, name: str) -> float | None:
    value = np.asarray(getattr(owner, name, None))
    return float(value) if value.ndim == 0 and value.dtype.kind in "iuf" else None


def _is_many(value: Any) -> bool:
    return (
        isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0
    )


def _listed(name: str, value: Any, kind: type) -> list[Any]:
    value = value.values() if isinstance(value, Mapping) else value
    items = list(value) if _is_many(value) else [value]
    if not items:
        raise ValueError(f"Give at least one {name}.")
    example = "a VLMC or a Contaminated" if kind is AbstractSource else "such as jv.BIC()"
    for item in items:
        check_kind(f"Each {name}", item, kind, f"an instance, {example}")
    return items
