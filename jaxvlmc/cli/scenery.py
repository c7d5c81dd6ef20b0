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
from jaxvlmc.base.saving import write_atomically
from jaxvlmc.cli import options, reading
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.io.writing import write_sequences
from jaxvlmc.scenery.practical.doubts import WEAK_SUPPORT
from jaxvlmc.scenery.reconstruction import MAX_COLOURS

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Simulate a walk over a scenery, or recover the scenery.",
)

_EPS = typer.Option(metavar="E", help="The chance of a step whose size is not 1.")
_DECAY = typer.Option(metavar="C", help="A jump of i sites has probability E exp(-C i).")
_MISREAD = typer.Option(metavar="P", help="The chance of reading a wrong colour.")


@app.command()
def simulate(
    length: Annotated[
        str, typer.Option(metavar="N", help="The number of readings, such as 1e5.")
    ] = "1e4",
    eps: Annotated[float, _EPS] = 0.1,
    decay: Annotated[float, _DECAY] = 1.5,
    colours: Annotated[int, typer.Option(metavar="N", help="The number of colours.")] = 5,
    misread: Annotated[float, _MISREAD] = 0.0,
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
    how: reading.FileOptions,
    eps: Annotated[float | None, _EPS] = None,
    decay: Annotated[float | None, _DECAY] = None,
    misread: Annotated[float | None, _MISREAD] = None,
    alphabet: reading.Labels = None,
    seed: Annotated[int, typer.Option(help="Fixes the search's random choices.")] = 0,
    as_json: options.Json = False,
) -> None:
    """Print the scenery behind one or more records, up to reflection.

    Without --eps and --decay, the step law is learnt, and so is --misread unless it is given.
    """
    if (eps is None) != (decay is None):
        raise ValueError("Give both --eps and --decay, or neither to have them learnt.")
    steps = None if eps is None else scenery.ExponentialTail(eps, decay)
    data = how.read(file, reading.label_list(alphabet), quiet=True)
    with warnings.catch_warnings(action="ignore", category=scenery.UntrustedReconstruction):
        result = scenery.reconstruct(data, steps, misread=misread, seed=seed)
    if len(data.lengths) > 1:
        print(f"Took {len(data.lengths):,} records as walks over one scenery.", file=sys.stderr)
    print(result, file=sys.stderr)
    weak = np.flatnonzero(result.support < WEAK_SUPPORT)
    if as_json:
        report = {
            "scenery": data.alphabet.decode(result.scenery),
            "support": result.support.round(2).tolist(),
            "explained": result.explained,
            "trusted": result.trusted,
            "doubts": result.doubts,
            "learnt": result.learnt,
            "standard_errors": result.standard_errors,
        }
        print(json.dumps(report))
        return
    if weak.size:
        print(f"Weak sites, counting from 1: {' '.join(map(str, weak + 1))}", file=sys.stderr)
    write_sequences([result.scenery], data.alphabet, sys.stdout)
