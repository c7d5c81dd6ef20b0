"""Fit a chain to raw data in one call."""

from typing import Any

from jaxvlmc.data.dataset import Dataset
from jaxvlmc.estimators.bic import BIC
from jaxvlmc.estimators.estimate import AbstractEstimator, smoothed_chain
from jaxvlmc.estimators.noise_aware.estimator import NoiseAware
from jaxvlmc.fitting.conventions import selected_likelihood
from jaxvlmc.fitting.noisy import fit_noisy
from jaxvlmc.fitting.result import Fit
from jaxvlmc.fitting.selection import choose_depth, select


def fit(
    data: Any,
    estimator: Any = None,
    *,
    max_depth: int | None = None,
    alphabet: Any = None,
    weights: Any = None,
    pseudocount: float = 0.5,
) -> Any:
    """Estimate a context tree and its probabilities, in 64 bits whatever JAX's mode.

    The result is a `Fit`, or for `NoiseAware` a `NoisyFit`.

    Args:
        data: A string, list, array or Series of labels, or a collection of such records.
            None and NaN are gaps.
        estimator: By default, `BIC()`.
        max_depth: The longest context allowed. By default, the largest depth up to
            min(10, log_m n) that keeps at least half the positions, or 100 for `KLPruning`.
            `NoiseAware` goes no deeper than 6 (4 for DNA). `Threshold` requires it.
        alphabet: The labels, in order. By default, those seen, sorted.
        weights: How many times each record counts.
        pseudocount: Added to each count for the model's probabilities. With 0, new data can have
            probability 0. It changes neither the tree nor `stats`.
    """
    dataset = Dataset.of(data, alphabet, weights)
    estimator = BIC() if estimator is None else estimator
    max_depth = choose_depth(dataset, estimator, max_depth)
    if isinstance(estimator, NoiseAware):
        clean = _fit(dataset, BIC(), max_depth, pseudocount)
        return fit_noisy(dataset, estimator, clean, pseudocount)
    return _fit(dataset, estimator, max_depth, pseudocount)


def _fit(dataset: Dataset, estimator: AbstractEstimator, max_depth: int, pseudocount: float) -> Fit:
    found = select(dataset, estimator, max_depth)
    tree = found.labelled_tree(dataset.alphabet)
    rows = found.look_up(tree.words)
    likelihood = selected_likelihood(found, tree, rows)
    stats = {
        "max_depth": max_depth,
        "positions_used": likelihood.positions,
        "log_likelihood": likelihood.value,
        "parameters": likelihood.parameters,
        "aic": likelihood.aic,
        "bic": likelihood.bic,
        "depth_limit_reached": tree.height == max_depth,
    } | {name: value.item() for name, value in found.stats.items()}
    model = smoothed_chain(tree, rows, pseudocount)
    return Fit(model, rows, stats, estimator=estimator, data=dataset)
