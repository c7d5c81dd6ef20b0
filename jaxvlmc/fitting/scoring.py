"""Score, predict and denoise labelled data under any model, in 64 bits."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from jaxvlmc.base.checks import as_size
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.data.bases import check_strand, quality_rows, reverse_complement
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.data.symbols import BREAK, MISSING
from jaxvlmc.fitting.covariates.data import with_covariates

if TYPE_CHECKING:
    import pandas

_MAX_PREDICTIONS = 2**27
_ROWS_AT_ONCE = 2**22


def score(
    models: Any, data: Any, *, strand: str = "given", covariates: Any = None
) -> "pandas.DataFrame":
    """The log-probability of each record (row) under each model (column), as a DataFrame.

    Each entry is `log_prob` of that record, from the stationary law and with missing values summed
    out. Bases read from FASTQ are weighed by their qualities. The records' weights play no part.

    Args:
        models: A `VLMC`, a `Contaminated` or a `Fit`, a list of them, or a dict that names them.
            A fit through noise scores the data through that noise.
        data: Anything that `fit` takes. Labels are matched to each model's own alphabet.
        strand: For DNA, "both" averages the probabilities of a record and its reverse complement.
        covariates: For a `CovariateChain` or its fit, as in `fit`. Other models ignore them.
    """
    import pandas as pd

    if not isinstance(models, Mapping):
        models = dict(enumerate(models if isinstance(models, Iterable) else [models]))
    if (found := with_covariates(models.values(), data, covariates, strand)) is not None:
        data, models = found[0], dict(zip(models, found[1], strict=True))
    sources: list[Any] = [
        model if isinstance(model, AbstractSource) else getattr(model, "source", None)
        for model in models.values()
    ]
    if not sources or not all(isinstance(source, AbstractSource) for source in sources):
        raise ValueError(
            "Give one or more models, each a VLMC, a Contaminated or a Fit, before the data."
        )
    first = Dataset.of(data, sources[0].alphabet)
    recoded = functools.cache(lambda alphabet: Dataset.of(first, alphabet))
    columns = [record_log_probs(source, recoded(source.alphabet), strand) for source in sources]
    index = pd.Index(range(len(first.lengths)) if first.names is None else first.names)
    return pd.DataFrame(np.stack(columns, axis=1), index.rename("record"), pd.Index(list(models)))


def record_log_probs(source: AbstractSource, dataset: Dataset, strand: str = "given") -> np.ndarray:
    """The log-probability of each record of a data set in the source's alphabet."""
    both = check_strand(strand)
    given = sum_by_record(dataset, infer(source.pointwise_log_prob, dataset))
    if not both:
        return given
    return np.logaddexp(given, record_log_probs(source, reverse_complement(dataset))) - np.log(2)


def infer(method: Any, dataset: Dataset) -> np.ndarray:
    """A source's method at each position of `joined()`, given the symbols or their qualities."""
    x, qualities = dataset.joined(), dataset.qualities
    with jax.enable_x64(True):
        if qualities is None:
            return np.asarray(method(x))
        ends = np.cumsum(dataset.lengths + 1)
        cuts = ends[:-1][np.diff(ends // _ROWS_AT_ONCE) > 0]
        parts = zip(np.split(x, cuts), np.split(qualities, cuts), strict=True)
        rows = ((quality_rows(z, q, dataset.alphabet), z == BREAK) for z, q in parts)
        return np.concatenate([method(log_likelihoods=part, breaks=at) for part, at in rows])


def log_probs_of(source: AbstractSource, x: np.ndarray) -> np.ndarray:
    """The log-probability of each symbol given those before."""
    with jax.enable_x64(True):
        return np.asarray(source.pointwise_log_prob(x))


def sum_by_record(dataset: Dataset, values: np.ndarray) -> np.ndarray:
    """From a value for each position of `joined()`, their sum for each record."""
    starts = np.cumsum(dataset.lengths + 1) - dataset.lengths - 1
    return np.add.reduceat(values, starts, dtype=np.result_type(values, np.int64))


def laws_by_position(method: Any, dataset: Dataset) -> np.ndarray:
    """`infer` for a method that gives laws, without the rows between records."""
    times = record_times(dataset)
    return infer(method, dataset)[times]


def forecasts(source: AbstractSource, dataset: Dataset, steps: int) -> np.ndarray:
    """`[record, k]` is the law of the symbol k + 1 steps after that record."""
    steps, x = as_size("steps", steps, 1), dataset.joined()
    size = (len(x) + steps * len(dataset.lengths)) * len(dataset.alphabet)
    as_size("The number of probabilities to predict", size, 0, _MAX_PREDICTIONS)
    ends = np.repeat(np.cumsum(dataset.lengths + 1) - 1, steps)
    longer = dataclasses.replace(
        dataset,
        _symbols=np.insert(x, ends, MISSING),
        lengths=dataset.lengths + steps,
        qualities=None if dataset.qualities is None else np.insert(dataset.qualities, ends, 0),
    )
    laws = infer(source.predict_proba, longer)[ends + np.arange(len(ends))]
    return laws.reshape(-1, steps, laws.shape[1])


def record_times(dataset: Dataset) -> np.ndarray:
    """Where the records lie in `joined()`, once a row of laws for each is known to fit."""
    total = int(dataset.lengths.sum())
    if (size := total * len(dataset.alphabet)) > _MAX_PREDICTIONS:
        raise ValueError(
            f"Predicting {total:,} positions takes {size:,} probabilities, and the limit is "
            f"{_MAX_PREDICTIONS:,}. Predict the data in parts."
        )
    return np.arange(total) + np.repeat(np.arange(len(dataset.lengths)), dataset.lengths)


def mean_loss(dataset: Dataset, log_probs: np.ndarray) -> float:
    """Minus the log-probability per symbol, from one for each record, under their weights."""
    weights = np.ones(len(log_probs)) if dataset.weights is None else dataset.weights
    symbols, used = sum_by_record(dataset, dataset.joined() >= 0), weights > 0
    if not weights @ symbols:
        raise ValueError("The records of positive weight hold no symbols.")
    return float(-(weights[used] @ log_probs[used]) / (weights @ symbols))
