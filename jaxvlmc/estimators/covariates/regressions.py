"""The regressions of candidate nodes: their design, and the estimates of those that are chosen."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxvlmc.base.checks import check_table
from jaxvlmc.estimators.covariates import newton
from jaxvlmc.estimators.covariates.nodes import Nodes, Sample

MAX_PARAMETERS = 512
MAX_DESIGN = 2**27

_PRIOR_SCALE = 2.5
_STEEP, _INFLATED = 15, 1e4  # signs of separation: a slope, and a ratio of variances


class Leaf(NamedTuple):
    """One regression: on a node, or on several siblings that share it."""

    nodes: tuple[int, ...]
    lags: int


class Estimates(NamedTuple):
    """For each leaf, in the covariates' own units. `plain` maximises the likelihood."""

    coef: np.ndarray
    standard_errors: np.ndarray
    plain: np.ndarray
    separated: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False)
class Candidates:
    """The nodes, and a standardised design whose rows are their `times`.

    Attributes:
        free: Whether each term is estimated. One that repeats earlier terms is not, like the
            second lag of a season or of a trend.
        centre: Of each covariate, as is `scale`.
    """

    nodes: Nodes
    design: newton.Design
    free: np.ndarray
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, sample: Sample, nodes: Nodes, max_lag: int) -> "Candidates":
        m, times, p = sample.num_symbols, nodes.times, sample.covariates.shape[1]
        check_size(m, p, max_lag, len(times))
        rows, centre, scale = standardize(sample.covariates, sample.weights)
        # The first spare rows hold each symbol once, at the covariates' centre, for the prior.
        spare = (0, m + newton.SPARE_ROWS)
        columns = np.zeros((1 + p * max_lag, len(times) + spare[1]))
        columns[0] = 1
        for lag in range(max_lag):
            columns[1 + p * lag :][:p, : len(times)] = rows[np.maximum(times - lag - 1, -1)].T
        complete = ~np.isnan(columns[:, : len(times)]).any(axis=0)
        free = independent(columns[:, : len(times)], complete)
        symbols = np.r_[sample.x[times], np.arange(spare[1])].astype(np.int16)
        design = newton.Design(
            np.nan_to_num(columns, False), symbols, np.pad(sample.weights[times], spare)
        )
        return cls(nodes, design, free, centre, scale)

    def used(self, lags: Any) -> np.ndarray:
        """Which terms are estimated with this many lags."""
        return self.free & (
            np.arange(len(self.free)) <= len(self.centre) * np.asarray(lags)[..., None]
        )

    def parameters(self, lags: Any) -> Any:
        return (self.nodes.num_symbols - 1) * self.used(lags).sum(axis=-1)

    def problems(self, owner: np.ndarray, nodes: np.ndarray, lags: np.ndarray) -> newton.Problems:
        """The plain fits in which `nodes[i]` belongs to problem `owner[i]`."""
        used = self.used(lags)[:, : 1 + len(self.centre) * lags.max(initial=0)]
        precision = np.where(used, newton.RIDGE, np.inf)
        return newton.Problems(owner, self.nodes.starts[nodes], self.nodes.stops[nodes], precision)

    def of_leaves(self, leaves: Sequence[Leaf]) -> tuple[newton.Problems, np.ndarray]:
        """Their plain fits, and their counts."""
        owner = np.repeat(np.arange(len(leaves)), [len(leaf.nodes) for leaf in leaves])
        nodes = np.concatenate([leaf.nodes for leaf in leaves])
        counts = np.zeros((len(leaves), self.nodes.num_symbols))
        np.add.at(counts, owner, self.nodes.counts[nodes])
        return self.problems(owner, nodes, np.array([leaf.lags for leaf in leaves])), counts

    def estimate(self, leaves: Sequence[Leaf], pseudocount: float, add_one: bool) -> Estimates:
        """Fit with the priors, or with none if `pseudocount` is 0. `Selection` has `add_one`."""
        problems, counts = self.of_leaves(leaves)
        k = (counts.shape[1] - 1) * problems.precision.shape[1]
        check_table(
            len(leaves) * k * k, "The covariance of this fit", "Lower max_depth or max_lag."
        )
        plain = newton.solve(self.design, problems, counts)[0]
        if add_one:
            constant = np.count_nonzero(counts, axis=1) < 2
            plain[constant] = newton.starting_point(counts[constant] + 0.5, plain.shape[2])
        theta, covariance = plain, _covariance(self.design, problems, plain)
        usual = _covariance(self.design, problems, newton.starting_point(counts, plain.shape[2]))
        variance, usual = (np.einsum("paii->pai", each) for each in (covariance, usual))
        inflated = variance > _INFLATED * np.maximum(usual, 0.1)
        steep = (inflated | (abs(plain) > _STEEP))[:, :, 1:].any(axis=(1, 2))
        if pseudocount:
            design, problems = self._with_priors(problems, pseudocount)
            theta = newton.solve(design, problems, counts)[0]
            covariance = _covariance(design, problems, theta)
        used = np.isfinite(problems.precision)[:, None]
        units = self._to_own_units(theta.shape[2]) * used
        errors = np.sqrt(np.einsum("pij,pajk,pik->pai", units, covariance, units, optimize=True))
        coef, plain = (each @ units.swapaxes(1, 2) for each in (theta, plain))
        separated = (steep | (counts == 0).any(axis=1)) & counts.any(axis=1)
        return Estimates(coef, np.where(used, errors, np.nan), plain, separated)

    def _with_priors(
        self, problems: newton.Problems, pseudocount: float
    ) -> tuple[newton.Design, newton.Problems]:
        size, first = len(problems.precision), len(self.nodes.times)
        weights, precision = self.design.weights.copy(), problems.precision.copy()
        weights[first:] = pseudocount
        precision[:, 1:] = np.maximum(precision[:, 1:], _PRIOR_SCALE**-2)
        ends = np.searchsorted(problems.owner, np.arange(size))
        added = np.arange(size), first, first + self.nodes.num_symbols
        owner, starts, stops = map(np.insert, problems[:3], [ends] * 3, added)
        return self.design._replace(weights=weights), newton.Problems(
            owner, starts, stops, precision
        )

    def _to_own_units(self, width: int) -> np.ndarray:
        centre, scale = np.resize(self.centre, width - 1), np.resize(self.scale, width - 1)
        matrix = np.diag(np.r_[1, 1 / scale])
        matrix[0, 1:] = -centre / scale
        return matrix


class Selection(NamedTuple):
    """The chosen regressions, and the `max_depth`, `log_likelihood` and so on of the choice.

    With `add_one`, the plain fit adds 1 to each count of a leaf that only one symbol follows.
    """

    candidates: Candidates
    leaves: list[Leaf]
    stats: dict[str, Any]
    add_one: bool = False


def check_size(num_symbols: int, columns: int, max_lag: int, positions: int) -> None:
    width = 1 + columns * max_lag
    for size, limit, what in (
        ((num_symbols - 1) * width, MAX_PARAMETERS, "parameters in a context"),
        (positions * width, MAX_DESIGN, "positions times terms"),
    ):
        if size > limit:
            raise ValueError(
                f"{num_symbols:,} symbols, {columns:,} columns of covariates and {max_lag:,} lags "
                f"make {size:,} {what}, and the limit is {limit:,}. Use fewer of one of them."
            )


def standardize(rows: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows less a centre and over a scale; the centre; the scale.

    These are the mean and standard deviation of the complete rows. But a few wild values would
    inflate them, and the prior would then flatten a real slope. So the centre stays between the
    first and last deciles, and the scale is at most their distance, unless that is 0.
    """
    complete = ~np.isnan(rows).any(axis=1)
    known, weights = rows[complete], weights[complete]
    mean = np.average(known, 0, weights)
    deviation = np.sqrt(np.average((known - mean) ** 2, 0, weights))
    low, high = np.quantile(known, [0.1, 0.9], 0, method="inverted_cdf", weights=weights)
    centre = np.where(low < high, np.clip(mean, low, high), mean)
    scale = np.where(low < high, np.minimum(deviation, high - low), deviation)
    return (rows - centre) / scale, centre, scale


def independent(columns: np.ndarray, rows: Any = None) -> np.ndarray:
    """Whether each of `columns[term, row]` is no combination of those before it, on these rows."""
    chosen = columns if rows is None or rows.all() else columns[:, rows]
    gram = chosen @ chosen.T
    floor, free = 1e-10 * np.maximum(gram.diagonal(), gram[0, 0]), np.zeros(len(gram), bool)
    for j in range(len(gram)):
        if gram[j, j] > floor[j]:
            free[j] = True
            gram -= np.outer(gram[j], gram[j] / gram[j, j])
    return free


def _covariance(design: newton.Design, problems: newton.Problems, theta: np.ndarray) -> np.ndarray:
    """`[problem, symbol - 1, term, term]`, from the inverse of the information."""
    inverse = np.linalg.inv(newton.evaluate(design, problems, theta)[2])
    return np.einsum("paiaj->paij", inverse.reshape(*theta.shape, *theta.shape[1:]))
