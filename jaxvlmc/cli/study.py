"""`jaxvlmc study`."""

import warnings
from pathlib import Path
from typing import Annotated

import jax
import typer

from jaxvlmc.base.cluster import join_hosts
from jaxvlmc.cli import methods, options
from jaxvlmc.io.model_file import to_json
from jaxvlmc.studies.folder import stored_seed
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
            out=out,
            key=jax.random.key(seed),
        )
    if jax.process_index() == 0:
        print(to_json(result.document()).rstrip() if as_json else result)
