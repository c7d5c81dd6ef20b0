"""`jaxvlmc scenery simulate` and `jaxvlmc scenery reconstruct`."""

import io
import json
import sys
import warnings
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from jaxvlmc import scenery
from jaxvlmc.base.checks import as_size
from jaxvlmc.cli import options, reading
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.io.atomic import write_atomically
from jaxvlmc.io.writing import write_sequences
from jaxvlmc.scenery.reconstruction import MAX_COLOURS, WEAK_SUPPORT

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Simulate a walk over a scenery, or recover the scenery.",
)

Eps = Annotated[float, typer.Option(metavar="E", help="The chance of a step whose size is not 1.")]
Decay = Annotated[
    float, typer.Option(metavar="C", help="A jump of i sites has probability E exp(-C i).")
]
Misread = Annotated[float, typer.Option(metavar="P", help="The chance of reading a wrong colour.")]


@app.command()
def simulate(
    length: Annotated[
        str, typer.Option(metavar="N", help="The number of readings, such as 1e5.")
    ] = "1e4",
    eps: Eps = 0.1,
    decay: Decay = 1.5,
    colours: Annotated[int, typer.Option(metavar="N", help="The number of colours.")] = 5,
    misread: Misread = 0.0,
    seed: options.Seed = None,
    truth: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the visited scenery here.")
    ] = None,
) -> None:
    """Print the colours that a walk reads on a random scenery."""
    steps, size = scenery.ExponentialTail(eps, decay), options.whole_number("--length", length, 1)
    alphabet = Alphabet.of_size(as_size("--colours", colours, 1, MAX_COLOURS))
    key = options.seed_key(seed)
    walk = scenery.simulate(steps, size, key=key, num_colours=colours, misread=misread)
    visited = walk.visited  # raises if the walk left its scenery
    if truth is not None:
        text = io.StringIO()
        write_sequences([visited], alphabet, text)
        write_atomically(truth, text.getvalue().encode())
    write_sequences([walk.record], alphabet, sys.stdout)


@app.command()
@reading.with_file_options
def reconstruct(
    file: reading.File,
    eps: Eps,
    decay: Decay,
    how: reading.FileOptions,
    misread: Misread = 0.0,
    alphabet: reading.Labels = None,
    seed: Annotated[int, typer.Option(help="Fixes the search's random choices.")] = 0,
    as_json: options.Json = False,
) -> None:
    """Print the scenery behind a record, up to reflection."""
    steps = scenery.ExponentialTail(eps, decay)
    data = how.read(file, reading.label_list(alphabet), quiet=True)
    if len(data.lengths) > 1:
        raise ValueError(
            f"{file} holds {len(data.lengths):,} records, and reconstruct takes one walk. Choose "
            "one with --record, or join the lines if they are all one walk."
        )
    with warnings.catch_warnings(action="ignore", category=scenery.UntrustedReconstruction):
        result = scenery.reconstruct(
            data.records[0],
            steps,
            misread=misread,
            num_colours=max(len(data.alphabet), 2),
            seed=seed,
        )
    print(result, file=sys.stderr)
    weak = np.flatnonzero(result.support < WEAK_SUPPORT)
    if as_json:
        report = {
            "scenery": data.alphabet.decode(result.scenery),
            "support": result.support.round(2).tolist(),
            "explained": result.explained,
            "trusted": result.trusted,
            "doubts": result.doubts,
        }
        print(json.dumps(report))
        return
    if weak.size:
        print(f"Weak sites, counting from 1: {' '.join(map(str, weak + 1))}", file=sys.stderr)
    write_sequences([result.scenery], data.alphabet, sys.stdout)
