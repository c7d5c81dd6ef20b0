"""Run a replicate study."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import jax

from jaxvlmc.base import hosts
from jaxvlmc.base.checks import MAX_LENGTH, as_size, check_key, check_kind
from jaxvlmc.base.cluster import on_termination
from jaxvlmc.base.progress import progress_bar
from jaxvlmc.base.replicate import MAX_REPLICATES, Batching, run_chunks
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.estimators.estimate import AbstractEstimator
from jaxvlmc.noise.noise import AbstractNoise
from jaxvlmc.studies import folder
from jaxvlmc.studies.ledger import Columns, Ledger, is_tree
from jaxvlmc.studies.metrics import as_metrics
from jaxvlmc.studies.result import StudyResult, assemble
from jaxvlmc.studies.settings import describe, probe, randomness, versions
from jaxvlmc.studies.trial import Trial
from jaxvlmc.studies.truths import RandomSource, label_sources, number_in
from jaxvlmc.trees.nodes import MAX_DEPTH
from jaxvlmc.trees.packed import widened


def study(
    source: Any,
    estimator: Any,
    *,
    length: Any,
    replicates: int | float,
    max_depth: int,
    key: jax.Array,
    level: int | None = None,
    metrics: Any = None,
    out: str | os.PathLike[str] | None = None,
    chunk_size: int | None = None,
    progress: bool | None = None,
) -> StudyResult:
    """Measure how often estimators recover a source's tree.

    Replicate i is `source.sample(length, key=jax.random.fold_in(key, i))` for every estimator
    and depth. A random source and its sample take the two halves of `jax.random.split` of that
    key. Work is spread over all cores and local devices, and over all hosts after `join_hosts` or
    `jax.distributed.initialize`.

    Args:
        source: A `VLMC` or `Contaminated`; or a traceable function of a key that returns one, for
            a new truth in each replicate; or a list of these, such as one per noise level.
        estimator: An estimator, or a list or dict of them to compare on the same samples.
        length: A sample length, or a list. Shorter samples are prefixes of the longest.
        replicates: The number of samples from each source.
        max_depth: The longest context that an estimator may choose.
        key: Determines every sample.
        level: Compare trees after truncation at this level. By default, whole trees.
        metrics: Graded errors, as a list or as a dict that names them. "tree_distance" is that
            to the true tree; "kl_rate" is from the true chain to `estimate.model()`; "eps_error"
            is the absolute error of an estimated eps. A traceable `fn(estimate, source)` that
            returns a number is a metric too.
        out: A folder in which to save replicates as they finish. The same call resumes it.
        chunk_size: Replicates per device in each call. It changes no result.
        progress: Whether to draw a bar. By default, only in a terminal or notebook.
    """
    check_key(key)
    given = _listed("source", source, AbstractSource)
    sources = [s if isinstance(s, AbstractSource) else RandomSource.of(s, key) for s in given]
    estimators = _listed("estimator", estimator, AbstractEstimator)
    lengths = [as_size("length", n, 1, MAX_LENGTH) for n in _listed("length", length, object)]
    replicates = as_size("replicates", replicates, 1, MAX_REPLICATES)
    level = None if level is None else as_size("level", level)
    max_depth, metrics = as_size("max_depth", max_depth, 0, MAX_DEPTH), as_metrics(metrics)
    chunk_size = None if chunk_size is None else as_size("chunk_size", chunk_size, 1)
    share = hosts.share(replicates)
    plan = (estimators, lengths, max_depth, level, len(share), metrics)
    trials = [Trial.prepare(each, *plan) for each in sources]

    sizes = {"lengths": lengths, "replicates": replicates, "max_depth": max_depth, "level": level}
    described = [
        describe(s) if isinstance(s, AbstractSource) else {"type": "random"} for s in given
    ]
    settings = {"sources": described, "estimators": describe(estimators)} | sizes
    if metrics:
        settings["metrics"] = {k: "function" if callable(m) else m for k, m in metrics.items()}
    axes = ((estimator, estimators), (source, sources), (length, lengths))
    manifest = {
        "settings": settings | randomness(key),
        "versions": versions(),
        "names": list(map(str, estimator)) if isinstance(estimator, Mapping) else None,
        "shape": [len(items) for value, items in axes if _is_many(value)],
        "methods": [{"name": rule.name, "delta": number_in(rule, "delta")} for rule in estimators],
    } | label_sources(sources, max_depth, level, key)
    out = None if out is None else Path(out)
    ledgers = [Ledger(share) for _ in sources]
    with on_termination():
        hosts.agree(manifest["settings"], "the settings of this study")
        if out is not None:
            with hosts.failing_together():
                # An estimator that refuses these counts must not claim the folder.
                columns = [trial.columns(key) for trial in trials]
                folder.claim(out, manifest, [probe(each, key) for each in given])
                folder.resume(out, manifest, ledgers, columns)
        done = sum(int(ledger.done.sum()) for ledger in ledgers)
        with progress_bar("Study", len(share) * len(sources), progress, done) as advance:
            for number, (trial, ledger) in enumerate(zip(trials, ledgers, strict=True)):
                saver = None if out is None else folder.Saver(out, number, ledger)
                _run(trial, ledger, key, trial.sizes.batching(lengths, chunk_size), saver, advance)
        result = assemble(manifest, _gathered(ledgers, replicates))
    if out is not None and jax.process_index() == 0:
        result.to_json(out / "results.json")
        result.to_csv(out / "results.csv")
    return result


def _run(
    trial: Trial,
    ledger: Ledger,
    key: jax.Array,
    batching: Batching,
    saver: folder.Saver | None,
    advance: Callable[[float], None],
) -> None:
    """Fill in the rows that one source's ledger lacks."""
    spans = [span for run in ledger.runs(~ledger.done) for span in batching.split(run)]
    with on_termination(saver.save if saver else None):
        try:
            for span, columns in run_chunks(trial, spans, key, batching):
                ledger.enter(span, trial.finish(columns))
                advance(len(span))
                if saver:
                    saver.save_if_due()
        finally:
            if saver:
                saver.save()


def _gathered(ledgers: list[Ledger], replicates: int) -> list[Columns]:
    """Every host's rows, with their packed trees made equally wide."""
    own = [ledger.columns for ledger in ledgers]
    trees = [(columns, name) for columns in own for name in sorted(columns) if is_tree(name)]
    widths = hosts.largest([columns[name].shape[-1] for columns, name in trees])
    for (columns, name), width in zip(trees, widths, strict=True):
        columns[name] = widened(columns[name], width)
    return hosts.gather(own, replicates)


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
        if kind is AbstractSource and callable(item) and not isinstance(item, type | AbstractNoise):
            continue
        check_kind(f"Each {name}", item, kind, f"an instance, {example}")
    return items
