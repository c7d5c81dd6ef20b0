"""From data with covariates to a `CovariateFit`."""

from typing import Any

import numpy as np

from jaxvlmc.base.checks import as_scalar, as_size
from jaxvlmc.chains.covariate import CovariateChain
from jaxvlmc.data.covariates import Covariate, columns_of
from jaxvlmc.data.symbols import BREAK
from jaxvlmc.estimators.bic import BIC
from jaxvlmc.estimators.covariates.beta import BetaPruning
from jaxvlmc.estimators.covariates.bic import select_by_bic, usable
from jaxvlmc.estimators.covariates.nodes import Sample
from jaxvlmc.estimators.covariates.regressions import (
    Selection,
    check_size,
    independent,
    standardize,
)
from jaxvlmc.fitting.conventions import Likelihood
from jaxvlmc.fitting.covariates.data import CovariateData
from jaxvlmc.fitting.covariates.result import CovariateFit
from jaxvlmc.fitting.selection import usual_depth, weighted_symbols
from jaxvlmc.trees.nodes import MAX_DEPTH
from jaxvlmc.trees.tree import ContextTree

_USUAL_LAG, _USUAL_BETA_DEPTH = 2, 100


def fit_covariates(
    data: CovariateData, estimator: Any, max_depth: Any, max_lag: Any, pseudocount: Any
) -> CovariateFit:
    estimator = BIC() if estimator is None else estimator
    if not isinstance(estimator, BIC | BetaPruning):
        raise ValueError(
            "With covariates, the estimator is jv.BIC() or jv.BetaPruning() (--method bic or "
            f"beta), not {type(estimator).__name__}."
        )
    pseudocount = float(as_scalar("pseudocount", pseudocount, 0, 1e15))
    depth = None if max_depth is None else as_size("max_depth", max_depth, 0, MAX_DEPTH)
    lags = as_size("max_lag", _USUAL_LAG if max_lag is None else max_lag, 0, MAX_DEPTH)
    if isinstance(estimator, BetaPruning):
        if max_lag is not None:
            raise ValueError(
                "Under BetaPruning, a context's length bounds its lags. Give max_depth "
                "(--max-depth) and not max_lag."
            )
        covariates, sample = _sample(data, 1)
        _check_positions(sample, 0, 0)
        found = estimator.select(sample, _USUAL_BETA_DEPTH if depth is None else depth)
    else:
        covariates, sample = _sample(data, lags)
        depth = _usual_depth(sample, lags) if depth is None else depth
        _check_positions(sample, depth, lags)
        found = select_by_bic(sample, depth, lags, float(estimator.penalty))
    return _result(found, data, covariates, estimator, pseudocount)


def _sample(data: CovariateData, max_lag: int) -> tuple[list[Covariate], Sample]:
    dataset, table = data.dataset, columns_of(data.table)
    m = as_size("With covariates, the number of distinct symbols", len(dataset.alphabet), 2)
    covariates = [Covariate.describe(name, column) for name, column in table.items()]
    names = [column for covariate in covariates for column in covariate.columns]
    check_size(m, len(names), max(max_lag, 1), int(dataset.lengths.sum()))
    pairs = zip(covariates, table.values(), strict=True)
    rows = data.with_breaks(np.hstack([covariate.encode(column) for covariate, column in pairs]))
    x, weights = weighted_symbols(dataset)
    weights = np.ones(len(x)) if weights is None else weights.astype(np.float64)
    rows[weights == 0] = np.nan
    _check_columns(rows, weights, names)
    return covariates, Sample(np.where(x < 0, BREAK, x).astype(np.int32), rows, weights, m)


def _check_columns(rows: np.ndarray, weights: np.ndarray, names: list[str]) -> None:
    """Refuse covariates whose coefficients nothing could tell apart."""
    missing = np.isnan(rows)
    if not (complete := ~missing.any(axis=1)).any():
        name = names[int(missing.sum(axis=0).argmax())]
        raise ValueError(f"No row has every covariate. {name!r} is missing most often: drop it.")
    rows, weights = rows[complete], weights[complete]
    if (constant := np.ptp(rows, axis=0) <= 1e-14 * abs(rows).max(axis=0) + 1e-100).any():
        raise ValueError(
            f"The covariate {names[int(constant.argmax())]!r} is constant, and each context "
            "already has an intercept. Drop it."
        )
    columns = np.vstack([np.ones(len(rows)), standardize(rows, weights)[0].T])
    if not (free := independent(columns)).all():
        j = int(free.argmin()) - 1
        shares = abs(np.linalg.lstsq(columns[: j + 1].T, columns[j + 1])[0][1:])
        others = ", ".join(repr(names[i]) for i in np.flatnonzero(shares > 1e-4)[:8])
        raise ValueError(
            f"The covariates are collinear: {names[j]!r} is determined by {others}. Drop one."
        )


def _usual_depth(sample: Sample, max_lag: int) -> int:
    """The usual one, or less if missing values would then leave under half of the positions."""
    depth, weights = usual_depth(sample.x, sample.num_symbols, sample.weights), sample.weights
    half = weights @ usable(sample, 0, max_lag) / 2
    while depth and weights @ usable(sample, depth, max_lag) <= half:
        depth -= 1
    return depth


def _check_positions(sample: Sample, max_depth: int, max_lag: int) -> None:
    if sample.weights @ usable(sample, max_depth, max_lag) <= 1:
        raise ValueError(
            f"At most one position, by weight, follows {max_depth} symbols and {max_lag} rows of "
            "covariates with none missing. Lower max_depth (--max-depth) or max_lag (--max-lag)."
        )


def _result(
    found: Selection,
    data: CovariateData,
    covariates: list[Covariate],
    estimator: Any,
    pseudocount: float,
) -> CovariateFit:
    candidates, nodes = found.candidates, found.candidates.nodes
    estimates = candidates.estimate(found.leaves, pseudocount, found.add_one)
    members = [(nodes.word(n), n, i) for i, leaf in enumerate(found.leaves) for n in leaf.nodes]
    words, node, owner = zip(*sorted(members, key=lambda member: member[0][::-1]), strict=True)
    lags, owner = np.array([leaf.lags for leaf in found.leaves]), np.array(owner)
    tree = ContextTree.from_words(words, data.dataset.alphabet)
    coef, errors, plain, separated = (each[owner] for each in estimates)
    model = CovariateChain(tree, coef, lags[owner], covariates, nodes.counts[list(node)])
    stats, k = dict(found.stats), int(candidates.parameters(lags).sum())
    criteria = Likelihood(stats["log_likelihood"], k, stats["positions_used"], nodes.counts)
    stats |= {"parameters": k, "aic": criteria.aic, "bic": criteria.bic}
    stats |= {"depth_limit_reached": tree.height == stats["max_depth"]}
    merged = np.bincount(owner)[owner] > 1
    return CovariateFit(model, errors, plain, separated, merged, stats, estimator, data)
