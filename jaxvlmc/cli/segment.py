"""`jaxvlmc segment`."""

from typing import Annotated

import typer

from jaxvlmc.base.saving import to_json
from jaxvlmc.cli import options, reading
from jaxvlmc.fitting.changes.segment import segment as run_segment


@reading.with_file_options
def segment(
    file: reading.File,
    how: reading.FileOptions,
    max_depth: Annotated[int | None, typer.Option(help="The longest context to consider.")] = None,
    max_changes: Annotated[
        int | None, typer.Option(help="The most cuts. By default 10, or more if the data need it.")
    ] = None,
    min_bayes_factor: Annotated[
        float, typer.Option(help="The evidence over no change that it takes to report cuts.")
    ] = 20,
    max_candidates: Annotated[
        int,
        typer.Option(help="The most positions to try as cuts. Shorter data are solved exactly."),
    ] = 4000,
    alphabet: reading.Labels = None,
    as_json: options.Json = False,
) -> None:
    """Find where a sequence passes from one chain to another.

    A cut is the first position of a new segment, counted from 0. Several records are laid end to
    end; choose one with --record.
    """
    dataset = how.read(file, reading.label_list(alphabet), quiet=as_json)
    found = run_segment(
        dataset,
        max_depth=max_depth,
        max_changes=max_changes,
        min_bayes_factor=min_bayes_factor,
        max_candidates=max_candidates,
    )
    print(to_json(found.document()).rstrip() if as_json else found)
