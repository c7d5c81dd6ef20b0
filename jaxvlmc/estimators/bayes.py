"""Bayesian context trees (Kontoyiannis, Mertzanis, Panotopoulou, Papageorgiou and Skoularidou)."""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np
from jaxtyping import Float

from jaxvlmc.base.checks import AnyArray
from jaxvlmc.chains.prior import as_beta, log_prior
from jaxvlmc.counting.levels import AbstractCounts, Frontier
from jaxvlmc.estimators.estimate import AbstractEstimator, Estimate
from jaxvlmc.estimators.fold import connect, fold
from jaxvlmc.estimators.likelihood import tie_width

_STIRLING_FROM = 10


class Branching(NamedTuple):
    """The posterior as a branching process: each node splits independently, given its parent.

    Each list has an array for each level but the deepest.
    """

    log_odds: list[AnyArray]
    """Of splitting the node."""
    best_split: list[AnyArray]
    """The log-probability of splitting the node and choosing the likeliest subtree below it."""
    log_evidence: AnyArray


class Bayes(AbstractEstimator):
    """The most probable complete tree, with Dirichlet(1/2) laws at its leaves.

    The prior has a factor 1 - beta for each inner node, and beta for each leaf above the depth
    limit. Counts are aligned, and a tie is not split. `stats` holds `log_evidence`, which is the
    context-tree weighting of Willems, Shtarkov and Tjalkens, and the tree's `posterior` and
    `log_posterior`.

    Args:
        beta: In [1/2, 1). By default, 1 - 2^(1 - m).
    """

    name: ClassVar[str] = "bayes"

    beta: Float[AnyArray, ""] | None

    def __init__(self, beta: Any = None) -> None:
        self.beta = as_beta(beta, 0.5)

    def may_split(self, nodes: Frontier) -> AnyArray:
        # Every subtree gives one position the same evidence, so there the posterior is the prior.
        return nodes.repeated & (nodes.totals > 0)

    def branching(self, counts: AbstractCounts) -> Branching:
        """The posterior. Evidence is relative to each node's own, so float32 loses nothing."""
        counts, xp = counts.view(True), counts.xp
        log_leaf, log_split = log_prior(self.beta, counts.num_symbols, xp)
        regrets = [_regret(counts, depth) for depth in range(counts.max_depth + 1)]

        def evidence(depth: int) -> AnyArray:
            saved = counts.shares(depth) * counts.from_parent(depth, regrets[depth - 1])
            saved = _parent_regret(counts, depth) if counts.holes else saved
            return counts.gains(depth) + (saved - regrets[depth])

        def weigh(_: int, total: AnyArray) -> tuple[AnyArray, AnyArray]:
            return total + (log_split - log_leaf), xp.logaddexp(log_leaf, total + log_split)

        def choose(depth: int, total: AnyArray) -> tuple[AnyArray, AnyArray]:
            best = total + log_sigmoid(odds[depth], xp)
            return best, xp.maximum(best, log_sigmoid(-odds[depth], xp))

        odds = fold(counts, evidence, weigh)
        best = fold(
            counts,
            lambda depth: xp.zeros_like(regrets[depth]),
            choose,
            lambda depth: log_leaf * (depth < counts.max_depth),
        )
        root = counts.cells(0)
        laws = xp.where(root > 0, root, 1) / xp.where(root > 0, counts.totals(0)[0], 1)
        log_evidence = (root * xp.log(laws)).sum() - regrets[0][0]
        if odds:
            log_evidence += log_leaf - log_sigmoid(-odds[0][0], xp)
        return Branching(odds, best, xp.asarray(log_evidence))

    def select(self, counts: AbstractCounts) -> Estimate:
        xp, (odds, best, log_evidence) = counts.xp, self.branching(counts)
        leaf = [log_sigmoid(-level, xp) for level in odds]
        wanted = [b > a + tie_width(a, xp) for a, b in zip(leaf, best, strict=True)]
        log_posterior = xp.maximum(leaf[0][0], best[0][0]) if odds else xp.zeros(())
        stats = {
            "log_evidence": log_evidence,
            "posterior": xp.asarray(xp.exp(log_posterior)),
            "log_posterior": xp.asarray(log_posterior),
        }
        return Estimate(counts, connect(counts, wanted), True, stats)


def log_sigmoid(log_odds: Any, xp: Any) -> Any:
    """The log-probability that has these log-odds."""
    return -xp.logaddexp(0.0, -log_odds)


def _regret(counts: AbstractCounts, depth: int) -> AnyArray:
    """Each node's maximum log-likelihood less its log-evidence: about (m - 1) / 2 log N."""
    cells = counts.sum_cells(depth, _log_rising(counts.cells(depth), 0.5, counts.xp))
    return _log_rising(counts.totals(depth), counts.num_symbols / 2, counts.xp) - cells


def _parent_regret(counts: AbstractCounts, depth: int) -> AnyArray:
    """Each node's part of the regret that its parent has on the positions of its children."""
    xp, parent = counts.xp, counts.parent_cells(depth)
    cells = counts.cells(depth) / xp.where(parent > 0, parent, 1) * _log_rising(parent, 0.5, xp)
    whole = _log_rising(counts.parent_totals(depth), counts.num_symbols / 2, xp)
    return counts.shares(depth) * whole - counts.sum_cells(depth, cells)


def _log_rising(count: AnyArray, a: float, xp: Any) -> AnyArray:
    """log(Gamma(c + a) / Gamma(a)) - (c log c - c), with the large terms cancelled by hand."""
    if xp is np:
        from scipy.special import gammaln

        if count.dtype.kind == "i" and (top := int(count.max(initial=0))) < count.size - 1:
            return _log_rising(np.arange(top + 1), a, np)[count]
    else:
        from jax.scipy.special import gammaln

    c = xp.where(count > 0, count, 1) * 1.0
    z, inverse = c + a, 1 / (c + a) ** 2
    series = (1 / 12 - (1 / 360 - (1 / 1260 - inverse / 1680) * inverse) * inverse) / z
    large = c * xp.log1p(a / c) - a + (a - 0.5) * xp.log(z) + math.log(2 * math.pi) / 2 + series
    small = gammaln(z) - c * xp.log(c) + c
    return xp.where(count > 0, xp.where(z < _STIRLING_FROM, small, large) - math.lgamma(a), 0)
