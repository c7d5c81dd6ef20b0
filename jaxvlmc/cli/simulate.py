"""`jaxvlmc simulate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from jaxvlmc.chains.covariate import CovariateChain
from jaxvlmc.cli import options
from jaxvlmc.fitting.covariates.cells import read_columns
from jaxvlmc.io.model_file import load_model
from jaxvlmc.io.writing import write_sequences


def simulate(
    model: options.Model,
    length: Annotated[
        str | None, typer.Option(metavar="N", help="The number of symbols, such as 1e5.")
    ] = None,
    covariates: Annotated[
        Path | None,
        typer.Option(
            metavar="CSV",
            help="For a model with covariates: their table. Each row gets a symbol, in the "
            "file's order, as one record.",
        ),
    ] = None,
    noise: options.Noise = None,
    zero: options.Zero = None,
    contaminant: options.Contaminant = None,
    burst_length: options.BurstLength = None,
    seed: options.Seed = None,
) -> None:
    """Print a sample of a model, with noise if asked. Without covariates, it is stationary."""
    chain = load_model(model)
    if isinstance(chain, CovariateChain):
        if covariates is None:
            raise ValueError(f"{model} is a model with covariates. Give --covariates CSV.")
        chain = chain.given(read_columns(covariates, chain.covariates))
    elif covariates is not None:
        raise ValueError(f"{model} is a model without covariates. Leave out --covariates.")
    elif length is None:
        raise ValueError("Give the number of symbols, as in --length 1e5.")
    source = options.make_source(chain, noise, zero, contaminant, burst_length)
    size = chain.max_length if length is None else options.whole_number("--length", length, 1)
    sample = source.sample(size, key=options.seed_key(seed))
    write_sequences([sample], source.alphabet, sys.stdout)
