"""`jaxvlmc score`."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from jaxvlmc.base.saving import finite, to_json, write_csv
from jaxvlmc.base.text import align
from jaxvlmc.chains.covariate import CovariateChain
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.cli import options, reading
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.fitting import scoring
from jaxvlmc.fitting.covariates.data import with_covariates
from jaxvlmc.io.model_file import load_model

_Columns = dict[str, list[Any]]


@reading.with_file_options
def score(
    models: Annotated[list[Path], typer.Argument(metavar="MODEL...", help="Model files (JSON).")],
    file: reading.File,
    how: reading.FileOptions,
    noise: options.Noise = None,
    zero: options.Zero = None,
    contaminant: options.Contaminant = None,
    burst_length: options.BurstLength = None,
    strand: options.Strand = "given",
    qualities: options.Qualities = True,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="CSV", help="Save the rows, and print the totals."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Print each record's natural log-probability under each model.

    Missing values are summed out. A model that was fitted through a noise is scored through it.
    One with covariates finds them among the columns of FILE.
    """
    reading.protect(output, file, *models)
    noisy = noise, zero, contaminant, burst_length
    chains: dict[str, Any] = {str(path): load_model(path) for path in models}
    needy = {name: chain for name, chain in chains.items() if isinstance(chain, CovariateChain)}
    chains |= {str(p): options.observed_source(p, *noisy) for p in models if str(p) not in needy}
    columns = [each.name for chain in needy.values() for each in chain.covariates]
    dataset = how.read(file, chains[str(models[0])].alphabet, quiet=as_json, covariates=columns)
    if found := with_covariates(needy.values(), dataset, None, strand):
        given = zip(needy, found[1], strict=True)
        chains |= {name: options.make_source(source, *noisy) for name, source in given}
    dataset = dataset if qualities else dataclasses.replace(dataset, qualities=None)
    scores = {name: _log_probs(name, chain, dataset, strand) for name, chain in chains.items()}
    records, totals = _describe(dataset, scores), _totals(dataset, scores)
    table = records | {f"log_prob {name}": column.tolist() for name, column in scores.items()}
    if output is not None:
        import pandas

        write_csv(pandas.DataFrame(table), output)
    if as_json:
        records["log_probs"] = np.column_stack(list(scores.values())).tolist()
        print(to_json({"models": _objects(totals), "records": _objects(records)}), end="")
    else:
        print("\n\n".join(map(_text, [totals] if output else [table, totals])))


def _log_probs(name: str, chain: AbstractSource, dataset: Dataset, strand: str) -> np.ndarray:
    try:
        return scoring.record_log_probs(chain, Dataset.of(dataset, chain.alphabet), strand)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _describe(dataset: Dataset, scores: dict[str, np.ndarray]) -> _Columns:
    """Each record's name and size and, among several models, the one that alone fits it best."""
    columns: _Columns = {
        "record": list(dataset.names or map(str, range(1, len(dataset.lengths) + 1))),
        "symbols": scoring.sum_by_record(dataset, dataset.joined() >= 0).tolist(),
    }
    if dataset.weights is not None:
        columns["weight"] = dataset.weights.tolist()
    if len(scores) > 1:
        table = np.column_stack(list(scores.values()))
        alone = (table == table.max(axis=1, keepdims=True)).sum(axis=1) == 1
        best = np.where(alone, table.argmax(axis=1), -1)
        columns["best"] = np.array([*scores, None], object)[best].tolist()
    return columns


def _totals(dataset: Dataset, scores: dict[str, np.ndarray]) -> _Columns:
    weights = np.ones(len(dataset.lengths)) if dataset.weights is None else dataset.weights
    used = weights > 0
    return {
        "model": list(scores),
        "log_prob": [float(weights[used] @ column[used]) for column in scores.values()],
        "log_loss": [scoring.mean_loss(dataset, column) for column in scores.values()],
    }


def _objects(columns: _Columns) -> list[dict[str, Any]]:
    """Rows for JSON, which has no infinity: the score of impossible data is null."""
    rows = zip(*columns.values(), strict=True)
    return [dict(zip(columns, map(finite, row), strict=True)) for row in rows]


def _text(columns: _Columns) -> str:
    def cell(value: Any) -> str:
        if isinstance(value, int | float):
            return f"{value:,}" if isinstance(value, int) else f"{value:,.4f}"
        return value or ""

    rows = zip(*columns.values(), strict=True)
    return align([list(columns), *(list(map(cell, row)) for row in rows)])
