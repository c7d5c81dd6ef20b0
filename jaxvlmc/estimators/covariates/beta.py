"""The beta-context algorithm of Zanin Zambom, Kim and Garcia, as R's mixvlmc runs it."""

import dataclasses
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import numpy as np

from jaxvlmc.base.checks import as_scalar, as_size
from jaxvlmc.base.module import Module
from jaxvlmc.base.spans import runs_in
from jaxvlmc.counting.positions import reaches
from jaxvlmc.estimators.covariates import newton
from jaxvlmc.estimators.covariates.nodes import Sample, grow
from jaxvlmc.estimators.covariates.regressions import Candidates, Leaf, Selection, independent

MAX_NODES, MAX_TUNED_NODES = 2**13, 2**10


class BetaPruning(Module):
    """For `fit` with covariates: prune by likelihood-ratio tests, as mixvlmc's `covlmc` does.

    Counts are ragged, and a context has at most as many lags as symbols, so `max_lag` does not
    apply. A node is split if each child has `min_size` positions for each of its parameters. A
    leaf is *open* if a test removes its oldest lag. Open siblings are tested against one model,
    at their parent if they are all open. What stays open loses lags until a test refuses.

    Unlike mixvlmc, the tests count a degree of freedom for each indicator of a category.

    Args:
        alpha: The level of every test. By default 0.05, or 0.5 with `tune`.
        min_size: The positions that each parameter needs.
        tune: Lower `alpha` through every value that changes a test, and keep the model of least
            BIC, like `tune_covlmc`.
    """

    name: ClassVar[str] = "beta"

    alpha: float = eqx.field(static=True)
    min_size: int = eqx.field(static=True)
    tune: bool = eqx.field(static=True)

    def __init__(self, alpha: Any = None, min_size: int = 5, tune: bool = False) -> None:
        default = 0.5 if tune else 0.05
        self.alpha = float(as_scalar("alpha", default if alpha is None else alpha, 0, 1))
        self.min_size, self.tune = as_size("min_size", min_size, 1), bool(tune)

    def select(self, sample: Sample, max_depth: int) -> Selection:
        m, p = sample.num_symbols, sample.covariates.shape[1]
        reach = np.minimum(reaches(sample.x, max_depth), sample.complete_lags(max_depth))

        def least(depth: int) -> int:
            return self.min_size * (m - 1) * (1 + p * depth)

        nodes = grow(
            sample,
            reach,
            max_depth,
            lambda counts, depth: counts.sum(axis=1) >= m * least(depth + 1),
            lambda below, depth: (below.sum(axis=2) >= least(depth)).all(axis=1),
        )
        if len(nodes) > (limit := MAX_TUNED_NODES if self.tune else MAX_NODES):
            raise ValueError(
                f"BetaPruning would test {len(nodes):,} nodes, and the limit is {limit:,}. Raise "
                "min_size, lower max_depth, or use the default, BIC."
            )
        fits = _Fits(Candidates.of(sample, nodes, int(nodes.depth[-1])), reach[nodes.times])
        path = [_Pruning(fits, self.alpha)]
        while self.tune and (largest := max(path[-1].refusals, default=0)) > 0:
            path.append(_Pruning(fits, float(np.nextafter(largest, 0))))
        depth = path[0].height
        criteria = [fits.bic(each.leaves, depth) for each in path]
        best = len(path) - 1 - int(np.argmin(criteria[::-1]))
        chosen = path[best]
        value = sum(fits[leaf].value for leaf in chosen.leaves)
        positions = fits.positions(chosen.height)
        stats = {"max_depth": max_depth, "positions_used": positions, "log_likelihood": value}
        stats |= {"alpha": chosen.alpha}
        if self.tune:
            stats |= {"initial_depth": depth, "path_bic": criteria[best]}
        return Selection(fits.candidates, chosen.leaves, stats, add_one=True)


class _Fit(NamedTuple):
    leaf: Leaf
    theta: np.ndarray
    value: float
    parameters: int


@dataclasses.dataclass(eq=False)
class _Fits:
    """Regressions, each solved once however many levels of alpha ask for it."""

    candidates: Candidates
    reach: np.ndarray
    fits: dict[Leaf, _Fit] = dataclasses.field(default_factory=dict)
    values: dict[tuple[Leaf, Any], float] = dataclasses.field(default_factory=dict)

    def __getitem__(self, leaf: Leaf) -> _Fit:
        """With fewer lags if the design lacks full rank.

        Where only one symbol follows, there are no lags and each count is raised by 1.
        """
        if leaf in self.fits:
            return self.fits[leaf]
        candidates = self.candidates
        problems, counts = candidates.of_leaves([leaf])
        constant = np.count_nonzero(counts) < 2
        if leaf.lags and (constant or not self._has_full_rank(problems)):
            fit = self[Leaf(leaf.nodes, leaf.lags - 1)]
        else:
            if constant:
                theta = newton.starting_point(counts + 0.5, 1)
                value = newton.evaluate(candidates.design, problems, theta)[0]
            else:
                theta, value = newton.solve(candidates.design, problems, counts)
            fit = _Fit(leaf, theta, value.item(), int(candidates.parameters(leaf.lags)))
        return self.fits.setdefault(leaf, fit)

    def value_on(self, leaf: Leaf, nodes: tuple[int, ...], depth: int = 0) -> float:
        """A regression's log-likelihood on the positions of some nodes that reach this depth."""
        if (leaf, (nodes, depth)) not in self.values:
            problems = self.candidates.of_leaves([Leaf(nodes, leaf.lags)])[0]
            rows = problems.rows()
            starts, lengths = runs_in(rows[self.reach[rows] >= depth])
            problems = newton.Problems(0 * starts, starts, starts + lengths, problems.precision)
            value = newton.evaluate(self.candidates.design, problems, self[leaf].theta)[0]
            self.values[leaf, (nodes, depth)] = value.item()
        return self.values[leaf, (nodes, depth)]

    def positions(self, depth: int) -> float:
        """The weight of those that reach this depth."""
        return float(self.candidates.design.weights[: len(self.reach)] @ (self.reach >= depth))

    def bic(self, leaves: list[Leaf], depth: int) -> float:
        """On the positions that reach this depth."""
        value = sum(self.value_on(leaf, leaf.nodes, depth) for leaf in leaves)
        parameters = sum(self[leaf].parameters for leaf in leaves)
        return -2 * value + parameters * float(np.log(self.positions(depth)))

    def _has_full_rank(self, problems: newton.Problems) -> bool:
        cells = np.ix_(np.isfinite(problems.precision[0]), problems.rows())
        return bool(independent(self.candidates.design.columns[cells]).all())


class _Pruning:
    """One pass at one level. `refusals` holds the p-values of the tests that kept more."""

    def __init__(self, fits: _Fits, alpha: float) -> None:
        self.fits, self.alpha = fits, alpha
        self.refusals: list[float] = []
        self.leaves: list[Leaf] = []
        nodes = fits.candidates.nodes
        opened: dict[int, _Fit] = {}
        for node in reversed(range(len(nodes))):
            if children := nodes.children(node):
                found = self._join(node, [opened.pop(c) for c in children if c in opened])
            else:
                found = self._test_last_lag(Leaf((node,), int(nodes.depth[node])))
            if found is not None and found[1]:
                opened[node] = found[0]
            elif found is not None:
                self.leaves.append(found[0].leaf)
        self._close(*opened.values())
        self.height = max(int(nodes.depth[leaf.nodes[0]]) for leaf in self.leaves)

    def _join(self, node: int, children: list[_Fit]) -> tuple[_Fit, bool] | None:
        """The model that replaces all of a node's children, if one does, and whether it is open."""
        if len(children) < 2:
            self._close(*children)
            return None
        everyone = len(children) == self.fits.candidates.nodes.num_symbols
        members = tuple(child.leaf.nodes[0] for child in children)
        lags = max(child.leaf.lags for child in children)
        fit, is_open = self._test_last_lag(Leaf((node,) if everyone else members, lags))
        value = self.fits.value_on(fit.leaf, members)
        if not self._smaller_wins(fit._replace(value=value), children):
            self._close(*children)
        elif everyone:
            return fit, is_open
        elif is_open:
            self._close(fit)
        else:
            self.leaves.append(fit.leaf)
        return None

    def _test_last_lag(self, leaf: Leaf) -> tuple[_Fit, bool]:
        fit = self.fits[leaf]
        if fit.leaf.lags < max(leaf.lags, 1):
            return fit, True
        shorter = self.fits[Leaf(leaf.nodes, leaf.lags - 1)]
        return (shorter, True) if self._smaller_wins(shorter, [fit]) else (fit, False)

    def _close(self, *fits: _Fit) -> None:
        """Open models lose lags, oldest first, until a test refuses."""
        for fit in fits:
            is_open = True
            while is_open and fit.leaf.lags:
                fit, is_open = self._test_last_lag(fit.leaf)
            self.leaves.append(fit.leaf)

    def _smaller_wins(self, smaller: _Fit, larger: list[_Fit]) -> bool:
        from scipy.special import chdtrc

        gain = sum(fit.value for fit in larger) - smaller.value
        freedom = sum(fit.parameters for fit in larger) - smaller.parameters
        p_value = float(chdtrc(freedom, max(2 * gain, 0))) if freedom > 0 else np.inf
        if p_value <= self.alpha:
            self.refusals.append(p_value)
        return p_value > self.alpha
