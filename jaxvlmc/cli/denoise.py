"""`jaxvlmc denoise`."""

import dataclasses
import sys
from typing import Annotated

import numpy as np
import typer

from jaxvlmc.base.saving import to_json
from jaxvlmc.cli import options, reading
from jaxvlmc.data.symbols import MISSING
from jaxvlmc.fitting.scoring import infer
from jaxvlmc.io.writing import write_sequences


@reading.with_file_options
def denoise(
    model: options.Model,
    file: reading.File,
    how: reading.FileOptions,
    noise: options.Noise = None,
    zero: options.Zero = None,
    contaminant: options.Contaminant = None,
    burst_length: options.BurstLength = None,
    qualities: options.Qualities = True,
    path: Annotated[
        bool, typer.Option("--path", help="Print the most probable sequence as a whole.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Print the most probable true symbol at each position, and fill in missing values.

    That makes the fewest errors. MODEL is the hidden chain. The noise is that of --noise, or else
    the one that was removed in fitting it. With --json, each symbol's posterior law is printed too.
    """
    source = options.observed_source(model, noise, zero, contaminant, burst_length)
    dataset = how.read(file, source.alphabet, quiet=True)
    dataset = dataset if qualities else dataclasses.replace(dataset, qualities=None)
    z = dataset.joined()
    posterior = infer(source.denoise, dataset) if as_json or not path else np.zeros(0)
    best = infer(source.most_probable, dataset) if path else posterior.argmax(axis=1)
    changed, missing = ((best != z) & (z >= 0)).sum(), (z == MISSING).sum()
    filled = f" Filled in {missing:,} missing values." if missing else ""
    print(f"Changed {changed:,} of {(z >= 0).sum():,} symbols.{filled}", file=sys.stderr)

    ends = np.cumsum(dataset.lengths + 1)
    records = [slice(end - n - 1, end - 1) for end, n in zip(ends, dataset.lengths, strict=True)]
    if not as_json:
        write_sequences([best[record] for record in records], source.alphabet, sys.stdout)
        return
    laws = posterior.round(6).tolist()
    entries = [{"symbols": source.alphabet.decode(best[r]), "posterior": laws[r]} for r in records]
    print(to_json({"alphabet": list(source.alphabet), "records": entries}), end="")
