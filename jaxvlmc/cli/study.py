"""`jaxvlmc study`."""

import sys
import warnings
from pathlib import Path
from typing import Annotated, Any, Literal

import jax
import typer

from jaxvlmc.base.cluster import join_hosts
from jaxvlmc.base.saving import finite, to_json
from jaxvlmc.base.text import align
from jaxvlmc.cli import methods, options
from jaxvlmc.studies import tables
from jaxvlmc.studies.folder import stored_seed
from jaxvlmc.studies.metrics import BUILT_IN
from jaxvlmc.studies.required import check_lengths
from jaxvlmc.studies.result import StudyResult
from jaxvlmc.studies.study import study as run_study

_METHODS = [name for name in methods.METHODS if name != "smc"]


def study(
    model: options.Model,
    length: Annotated[str, typer.Option(metavar="N", help="The sample length, such as 1e5.")],
    replicates: Annotated[str, typer.Option(metavar="R", help="The number of samples.")],
    method: Annotated[str, typer.Option(metavar="M", help=", ".join(_METHODS) + ".")],
    max_depth: Annotated[int, typer.Option(help="The longest context to consider.")],
    noise: options.Noise = None,
    zero: options.Zero = None,
    contaminant: options.Contaminant = None,
    burst_length: options.BurstLength = None,
    delta: methods.Delta = None,
    min_count: methods.MinCount = None,
    penalty: methods.Penalty = None,
    cutoff: methods.Cutoff = None,
    level: Annotated[
        int | None, typer.Option(help="Compare trees truncated at this level.")
    ] = None,
    metrics: Annotated[
        str | None, typer.Option(metavar="LIST", help=f"Graded errors: {', '.join(BUILT_IN)}.")
    ] = None,
    required: Annotated[
        float | None,
        typer.Option(metavar="RATE", help="Also give the length at which recovery reaches this."),
    ] = None,
    table: Annotated[
        Literal["text", "markdown", "latex"], typer.Option(help="How to print the table.")
    ] = "text",
    seed: options.Seed = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Save progress and results here. A rerun resumes."),
    ] = None,
    distributed: Annotated[
        bool, typer.Option("--distributed", help="Share the work among a Slurm or MPI job's tasks.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Measure how often a model's tree is recovered from its samples.

    Methods, lengths, noise levels (zero:0,0.1,0.2) and deltas may be comma-separated lists.
    The method noise-aware is told the kind of noise, and estimates its level.
    """
    if distributed:
        if seed is None:
            raise ValueError("--distributed needs --seed, so that every task uses the same one.")
        join_hosts()
    sources = options.make_sources(model, noise, zero, contaminant, burst_length)
    aware = methods.noise_aware(noise, zero, contaminant, eps_known=False)
    estimators = methods.make_estimators(method, delta, min_count, penalty, cutoff, aware)
    lengths = options.numbers("--length", length)
    if required is not None:
        check_lengths(required, lengths)
    count = options.whole_number("--replicates", replicates, 1)
    seed = options.resolve_seed(stored_seed(out) if seed is None else seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The depth")  # the result prints it as a note
        result = run_study(
            sources,
            estimators,
            length=lengths,
            replicates=count,
            max_depth=max_depth,
            level=level,
            metrics=metrics
            and [name.strip() for name in metrics.lower().replace("-", "_").split(",")],
            out=out,
            key=jax.random.key(seed),
        )
    if jax.process_index() == 0:
        print(_report(result, required, "json" if as_json else table).rstrip())


def _report(result: StudyResult, rate: float | None, form: str) -> str:
    needed = [] if rate is None else result.required_lengths(rate)
    if form == "json":
        rows: Any = [
            {
                name: getattr(cell, name)
                for name in ("method", "eps", "delta", "source", "estimator")
            }
            | found._asdict()
            for cell, found in needed
        ]
        return to_json(result.document() | ({"required_lengths": finite(rows)} if rows else {}))
    draw = {"text": align, "markdown": tables.as_markdown, "latex": tables.as_latex}[form]
    parts = [str(result) if form == "text" else draw(tables.readable(result.cells))]
    if form != "text":
        print(*result.notes, sep="\n", end="\n" * bool(result.notes), file=sys.stderr)
    if rate is not None:
        parts.append(draw(tables.required(needed, rate)))
    return "\n\n".join(part.rstrip() for part in parts)
