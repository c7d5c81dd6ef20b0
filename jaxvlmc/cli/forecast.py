"""`jaxvlmc forecast`."""

from typing import Annotated

import typer

from jaxvlmc.base.saving import to_json
from jaxvlmc.base.text import align
from jaxvlmc.cli import options, reading
from jaxvlmc.fitting.scoring import forecasts


@reading.with_file_options
def forecast(
    model: options.Model,
    file: reading.File,
    how: reading.FileOptions,
    steps: Annotated[int, typer.Option(help="How many steps to look ahead.")] = 1,
    noise: options.Noise = None,
    zero: options.Zero = None,
    contaminant: options.Contaminant = None,
    burst_length: options.BurstLength = None,
    as_json: options.Json = False,
) -> None:
    """Print the law of each of the next symbols after every record."""
    source = options.observed_source(model, noise, zero, contaminant, burst_length)
    dataset = how.read(file, source.alphabet, quiet=as_json)
    names = dataset.names or map(str, range(1, len(dataset.lengths) + 1))
    records = list(zip(names, forecasts(source, dataset, steps).tolist(), strict=True))
    if as_json:
        entries = [{"record": name, "forecast": laws} for name, laws in records]
        print(to_json({"alphabet": list(source.alphabet), "records": entries}), end="")
        return
    rows = [
        [name, str(step), *(f"{p:.4f}" for p in law)]
        for name, laws in records
        for step, law in enumerate(laws, 1)
    ]
    print(align([["record", "step", *(f"P({label})" for label in source.alphabet)], *rows]))
