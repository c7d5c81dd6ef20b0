"""`jaxvlmc denoise`."""

import sys
from typing import Annotated

import numpy as np
import typer

from jaxvlmc.cli import options, reading
from jaxvlmc.io.model_file import to_json
from jaxvlmc.io.writing import write_sequences
from jaxvlmc.noise.contaminated import Contaminated


@reading.with_file_options
def denoise(
    model: options.Model,
    file: reading.File,
    how: reading.FileOptions,
    noise: Annotated[str, typer.Option(metavar="KIND:EPS", help=options.NOISE_HELP)],
    zero: options.Zero = None,
    contaminant: options.Contaminant = None,
    path: Annotated[
        bool, typer.Option("--path", help="Print the most probable sequence as a whole.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Print the most probable hidden symbol at each position.

    That makes the fewest errors. MODEL is the hidden chain. With --json, each symbol's posterior
    law is printed too.
    """
    source = options.make_source(model, noise, zero, contaminant)
    assert isinstance(source, Contaminated)
    dataset = how.read(file, source.alphabet, quiet=True)
    z = dataset.joined()
    posterior = np.asarray(source.denoise(z))
    best = np.asarray(source.most_probable(z)) if path else posterior.argmax(axis=1)
    best = np.where(z < 0, -1, best)
    print(f"Changed {(best != z).sum():,} of {(z >= 0).sum():,} symbols.", file=sys.stderr)

    ends = np.cumsum(dataset.lengths + 1)
    records = [slice(end - n - 1, end - 1) for end, n in zip(ends, dataset.lengths, strict=True)]
    if not as_json:
        write_sequences([best[record] for record in records], source.alphabet, sys.stdout)
        return
    laws = [
        None if s < 0 else law
        for s, law in zip(z, posterior.astype(float).round(6).tolist(), strict=True)
    ]
    entries = [{"symbols": source.alphabet.decode(best[r]), "posterior": laws[r]} for r in records]
    print(to_json({"alphabet": list(source.alphabet), "records": entries}), end="")
