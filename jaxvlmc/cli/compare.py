"""`jaxvlmc compare` and `jaxvlmc distances`."""

from pathlib import Path
from typing import Annotated

import typer

from jaxvlmc.base.saving import finite, to_json, write_csv
from jaxvlmc.base.text import align
from jaxvlmc.cli import options, reading
from jaxvlmc.fitting.comparisons.compare import compare as run_compare
from jaxvlmc.fitting.comparisons.distances import METRICS
from jaxvlmc.fitting.comparisons.distances import distances as run_distances


@reading.with_file_options
def compare(
    a: Annotated[Path, typer.Argument(metavar="A", help="A file of sequences, as for fit.")],
    b: Annotated[Path, typer.Argument(metavar="B", help="Another, read with the same options.")],
    how: reading.FileOptions,
    max_depth: Annotated[int | None, typer.Option(help="The longest context to consider.")] = None,
    resamples: Annotated[int, typer.Option(help="How many calibrate the p-value.")] = 999,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="simulate|permute",
            help="How to resample. By default, permute the records if each file has 10 or more.",
        ),
    ] = None,
    alphabet: reading.Labels = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
) -> None:
    """Test whether the sequences in two files follow one chain."""
    first, second = (how.read(file, reading.label_list(alphabet), quiet=as_json) for file in (a, b))
    key = options.seed_key(seed)
    result = run_compare(
        first, second, key=key, max_depth=max_depth, resamples=resamples, method=method
    )
    print(to_json(result.document()).rstrip() if as_json else result)


def distances(
    models: Annotated[list[Path], typer.Argument(metavar="MODEL...", help="Model files (JSON).")],
    metric: Annotated[str, typer.Option(metavar="M", help=", ".join(METRICS) + ".")] = "kl",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="CSV", help="Save the matrix.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Print the distance between each pair of models.

    kl is the exact divergence rate in nats per symbol, averaged over both directions. In JSON, an
    infinite one is null.
    """
    reading.protect(output, *models)
    names, matrix = list(map(str, models)), run_distances(models, metric.lower()).tolist()
    rows = list(zip(names, matrix, strict=True))
    if output is not None:
        import pandas

        write_csv(
            pandas.DataFrame([[n, *row] for n, row in rows], columns=["model", *names]), output
        )
    if as_json:
        print(
            to_json({"metric": metric.lower(), "models": names, "matrix": finite(matrix)}), end=""
        )
    elif output is None:
        print(align([["", *names], *([n, *(f"{d:.5g}" for d in row)] for n, row in rows)]))
