"""`jaxvlmc study`."""

import warnings
from typing import Annotated

import jax
import typer

from jaxvlmc.cli import methods, options
from jaxvlmc.io.model_file import to_json
from jaxvlmc.studies.study import study as run_study


def study(
    model: options.Model,
    length: Annotated[str, typer.Option(metavar="N", help="The sample length, such as 1e5.")],
    replicates: Annotated[str, typer.Option(metavar="R", help="The number of samples.")],
    method: Annotated[str, typer.Option(metavar="M", help=", ".join(methods.METHODS) + ".")],
    max_depth: Annotated[int, typer.Option(help="The longest context to consider.")],
    noise: options.Noise = None,
    zero: options.Zero = None,
    contaminant: options.Contaminant = None,
    delta: methods.Delta = None,
    min_count: methods.MinCount = None,
    penalty: methods.Penalty = None,
    level: Annotated[
        int | None, typer.Option(help="Compare trees truncated at this level.")
    ] = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
) -> None:
    """Measure how often a model's tree is recovered from its samples.

    Methods, lengths, noise levels (zero:0,0.1,0.2) and deltas may be comma-separated lists.
    """
    sources = options.make_sources(model, noise, zero, contaminant)
    estimators = methods.make_estimators(method, delta, min_count, penalty)
    lengths = options.numbers("--length", length)
    count = options.whole_number("--replicates", replicates, 1)
    seed = options.resolve_seed(seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The depth")  # the result prints it as a note
        result = run_study(
            sources,
            estimators,
            length=lengths,
            replicates=count,
            max_depth=max_depth,
            level=level,
            key=jax.random.key(seed),
        )
    if as_json:
        cells = [cell.summary() for cell in result.cells]
        print(to_json({"seed": seed, "notes": list(result.notes), "cells": cells}), end="")
    else:
        print(result)
