"""`jaxvlmc simulate`."""

from typing import Annotated

import numpy as np
import typer

from jaxvlmc.cli import options

_SYMBOLS_PER_WRITE = 2**20


def simulate(
    model: options.Model,
    length: Annotated[str, typer.Option(metavar="N", help="The number of symbols, such as 1e5.")],
    noise: options.Noise = None,
    zero: options.Zero = None,
    contaminant: options.Contaminant = None,
    seed: options.Seed = None,
) -> None:
    """Print a stationary sample of a model, with noise if asked, in a form that fit reads."""
    source = options.make_source(model, noise, zero, contaminant)
    size = options.whole_number("--length", length, 1)
    sample = np.asarray(source.sample(size, key=options.seed_key(seed)))
    for start in range(0, size, _SYMBOLS_PER_WRITE):
        stop = start + _SYMBOLS_PER_WRITE
        end = source.alphabet.separator if stop < size else "\n"
        print(source.alphabet.format(sample[start:stop].tolist()), end=end)
