"""Score labelled data under fitted chains, on the host and in 64 bits."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.trees.lookup import entry_probs
from jaxvlmc.trees.nodes import NodeTable

_CHUNK = 2**18
_MAX_PREDICTIONS = 2**27


def score(models: Any, data: Any) -> Any:
    """The log-probability of each record (row) under each model (column), as a DataFrame.

    Each entry is `model.log_prob` of that record: the chain starts in its stationary law, and
    again after each gap. The records' weights play no part.

    Args:
        models: A `VLMC` or a `Fit`, a list of them, or a dict that names them.
        data: Anything that `fit` takes. Labels are matched to each model's own alphabet.
    """
    import pandas as pd

    if not isinstance(models, Mapping):
        models = dict(enumerate(models if isinstance(models, Iterable) else [models]))
    chains = [getattr(model, "model", model) for model in models.values()]
    if not chains or not all(isinstance(chain, VLMC) for chain in chains):
        raise ValueError("Give one or more models, each a VLMC or a Fit, before the data.")
    first = Dataset.of(data, chains[0].alphabet)
    recoded = functools.cache(lambda alphabet: Dataset.of(first, alphabet))
    columns = [record_log_probs(chain, recoded(chain.alphabet)) for chain in chains]
    index = pd.Index(range(len(first.lengths)) if first.names is None else first.names)
    return pd.DataFrame(np.stack(columns, axis=1), index.rename("record"), pd.Index(list(models)))


def record_log_probs(model: VLMC, dataset: Dataset) -> np.ndarray:
    """The log-probability of each record of a data set in the model's alphabet."""
    x = dataset.joined()
    with np.errstate(divide="ignore"):
        logs = np.log(_laws(model))
    terms = np.where(x >= 0, logs[descend(model.tree.nodes, x), x], 0)
    return sum_by_record(dataset, terms)


def sum_by_record(dataset: Dataset, values: np.ndarray) -> np.ndarray:
    """From a value for each position of `joined()`, their sum for each record."""
    starts = np.cumsum(dataset.lengths + 1) - dataset.lengths - 1
    return np.add.reduceat(values, starts, dtype=np.result_type(values, np.int64))


def predictions(model: VLMC, dataset: Dataset) -> np.ndarray:
    """The law of the symbol at each position of the records, given those before it."""
    times = record_times(dataset)
    return _laws(model)[descend(model.tree.nodes, dataset.joined())[times]]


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


def descend(nodes: NodeTable, x: np.ndarray) -> np.ndarray:
    """`lookup.entries` without compilation, for an `x` that ends with a gap.

    Only the positions still inside the tree go a level deeper, so a tall thin tree costs little.
    """
    entries, size = np.zeros(len(x), np.int32), len(nodes.words)
    for start in range(0, len(x), _CHUNK):
        times = np.arange(start, min(start + _CHUNK, len(x)))
        here = entries[times]
        for depth in range(1, nodes.height + 1):
            older = x[times - depth]
            child = nodes.children[here, older]
            entries[times] = np.where(older < 0, here, np.where(child < 0, here + size, child))
            inside = (older >= 0) & (child >= 0)
            times, here = times[inside], child[inside]
    return entries


def _laws(model: VLMC) -> np.ndarray:
    probs = np.asarray(model.probs, np.float64)
    return np.asarray(entry_probs(model.tree.nodes, probs, model.machine().initial))
