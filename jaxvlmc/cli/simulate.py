"""`jaxvlmc simulate`."""

import sys
from typing import Annotated

import typer

from jaxvlmc.cli import options
from jaxvlmc.io.writing import write_sequences


def simulate(
    model: options.Model,
    length: Annotated[str, typer.Option(metavar="N", help="The number of symbols, such as 1e5.")],
    noise: options.Noise = None,
    zero: options.Zero = None,
    contaminant: options.Contaminant = None,
    burst_length: options.BurstLength = None,
    seed: options.Seed = None,
) -> None:
    """Print a stationary sample of a model, with noise if asked."""
    source = options.make_source(model, noise, zero, contaminant, burst_length)
    size = options.whole_number("--length", length, 1)
    sample = source.sample(size, key=options.seed_key(seed))
    write_sequences([sample], source.alphabet, sys.stdout)
