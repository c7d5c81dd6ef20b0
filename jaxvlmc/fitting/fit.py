"""Fit a chain to raw data in one call."""

import dataclasses
from typing import Any, overload

from jaxvlmc.data.bases import both_strands, check_strand
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.estimators.bic import BIC
from jaxvlmc.estimators.covariates.beta import BetaPruning
from jaxvlmc.estimators.estimate import AbstractEstimator
from jaxvlmc.estimators.noise_aware.estimator import NoiseAware
from jaxvlmc.fitting.covariates.data import CovariateData, refuse_both_strands
from jaxvlmc.fitting.covariates.fit import fit_covariates
from jaxvlmc.fitting.covariates.result import CovariateFit
from jaxvlmc.fitting.noisy import fit_noisy
from jaxvlmc.fitting.noisy_result import NoisyFit
from jaxvlmc.fitting.result import Fit
from jaxvlmc.fitting.selection import choose_depth, select


@overload
def fit(  # pyright: ignore[reportOverlappingOverload]
    data: Any, estimator: Any = None, *, covariates: Any, **options: Any
) -> CovariateFit: ...
@overload
def fit(data: Any, estimator: NoiseAware, **options: Any) -> NoisyFit: ...  # pyright: ignore[reportOverlappingOverload]
@overload
def fit(data: Any, estimator: AbstractEstimator | None = None, **options: Any) -> Fit: ...  # pyright: ignore[reportOverlappingOverload]
def fit(  # pyright: ignore[reportInconsistentOverload]
    data: Any,
    estimator: Any = None,
    *,
    max_depth: int | None = None,
    alphabet: Any = None,
    weights: Any = None,
    pseudocount: float = 0.5,
    strand: str = "given",
    covariates: Any = None,
    max_lag: int | None = None,
) -> Fit | CovariateFit:
    """Estimate a context tree and its probabilities, in 64 bits whatever JAX's mode.

    For `NoiseAware`, the result is a `NoisyFit`, and with covariates a `CovariateFit`.

    Args:
        data: A string, list, array or Series of labels, or a collection of such records.
            None and NaN are missing values.
        estimator: By default, `BIC()`.
        max_depth: The longest context allowed. By default, the largest depth up to
            min(10, log_m n) that keeps at least half the positions, or 100 for `KLPruning`.
            `NoiseAware` goes no deeper than 6 (4 for DNA). `Threshold` requires it.
            `PeresShields` takes its `max_order`, and without one goes no deeper than 3.
        alphabet: The labels, in order. By default, those seen, sorted.
        weights: How many times each record counts.
        pseudocount: Added to each count for the model's probabilities. With 0, new data can have
            probability 0. It changes neither the tree nor `stats`.
        strand: For DNA, "both" counts each record and its reverse complement, each by half.
        covariates: A row for each symbol: an array, Series, DataFrame or dict of columns, or a
            list with one for each record. If `data` is a DataFrame, the names of its columns.
            Words and pandas Categoricals are categories, as is a column named like
            "month:category". Dates give a yearly wave, and a daily one if they have times of day.
            The estimator is `BIC` or `BetaPruning`. `CovariateFit` has the rules.
        max_lag: The most rows of covariates that a context may look back. By default 2.
    """
    if covariates is not None or (isinstance(data, Dataset) and data.covariates is not None):
        refuse_both_strands(strand)
        table = CovariateData.of(data, covariates, alphabet, weights)
        return fit_covariates(table, estimator, max_depth, max_lag, pseudocount)
    if max_lag is not None or isinstance(estimator, BetaPruning):
        raise ValueError("max_lag (--max-lag) and BetaPruning need covariates (--covariates).")
    given = Dataset.of(data, alphabet, weights)
    dataset = both_strands(given) if check_strand(strand) else given
    estimator = BIC() if estimator is None else estimator
    depth = choose_depth(dataset, estimator, max_depth)
    if estimator.models_noise:
        fitted = fit_noisy(dataset, estimator, depth, max_depth is not None, pseudocount)
    else:
        fitted = Fit.of(select(dataset, estimator, depth), dataset, estimator, pseudocount)
    return dataclasses.replace(fitted, data=given, strand=strand)
