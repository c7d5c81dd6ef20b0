"""The estimator of Buehlmann and Wyner."""

import math
from typing import Any, ClassVar

import equinox as eqx
import numpy as np
from jaxtyping import Float

from jaxvlmc.base.checks import AnyArray, as_scalar
from jaxvlmc.counting.levels import AbstractCounts, Frontier
from jaxvlmc.estimators.cutoffs import Path, exceeds, trace_path
from jaxvlmc.estimators.estimate import AbstractEstimator, Estimate
from jaxvlmc.estimators.fold import fold

CRITERIA = ("bic", "aic")


class KLPruning(AbstractEstimator):
    """Keep a node if its gain, or a descendant's, exceeds the cut-off.

    On ragged counts, with v the parent of w: gain(w) = sum_a N(wa) log(p(a|w) / p(a|v)).
    Siblings are kept or dropped separately, so an inner node may stand for its missing children.
    A gain that equals the cut-off, up to rounding, drops its node.

    Args:
        cutoff: A number, on the scale of the log-likelihood. "bic" or "aic" chooses the best
            tree on the pruning path, which starts at a cut-off of log(n) / 4 for BIC and of 1 for
            AIC. By default, half the upper `alpha` quantile of chi-squared. The number used is
            `stats["cutoff"]`.
        min_count: Contexts seen fewer times are not candidates.
        alpha: The level of the default cut-off, with m - 1 degrees of freedom.
    """

    name: ClassVar[str] = "kl"
    aligned: ClassVar[bool] = False

    cutoff: Float[AnyArray, ""] | None
    min_count: Float[AnyArray, ""]
    criterion: str | None = eqx.field(static=True)
    alpha: float = eqx.field(static=True)

    def __init__(self, cutoff: Any = None, min_count: Any = 2, *, alpha: float = 0.05) -> None:
        self.criterion = cutoff.lower() if isinstance(cutoff, str) else None
        if self.criterion not in (None, *CRITERIA):
            raise ValueError(f'cutoff must be a number, "bic" or "aic", not {cutoff!r}.')
        given = cutoff is not None and self.criterion is None
        self.cutoff = as_scalar("cutoff", cutoff, 0, 1e30) if given else None
        self.min_count = as_scalar("min_count", min_count)
        self.alpha = float(as_scalar("alpha", alpha, 1e-300, 1))

    def default_depth(self, num_symbols: int, usual: int) -> int:
        return 100

    def first_cutoff(self, num_symbols: int, positions: Any, xp: Any) -> Any:
        """The cut-off, or where the search for it starts."""
        if self.criterion is not None:
            return xp.log(xp.maximum(positions, 1)) / 4 if self.criterion == "bic" else 1.0
        if self.cutoff is not None:
            return self.cutoff
        from scipy.special import chdtri

        return float(chdtri(max(num_symbols - 1, 1), self.alpha)) / 2

    def may_split(self, nodes: Frontier) -> AnyArray:
        # A descendant w of v gains at most N(w) log(N(v) / N(w)), and so at most N(v) / e.
        cutoff = self.first_cutoff(nodes.num_symbols, nodes.positions, nodes.xp)
        most = nodes.xp.minimum(nodes.loss, nodes.totals / math.e)
        return (nodes.totals >= self.min_count) & (most > cutoff)

    def select(self, counts: AbstractCounts) -> Estimate:
        counts, xp = counts.view(False), counts.xp
        gains = self._gains(counts)
        cutoff = self.first_cutoff(counts.num_symbols, counts.totals(0)[0], xp)
        if self.criterion is not None:
            cutoff = trace_path(counts, gains, cutoff).best_cutoff(self.criterion, xp)
        edges = {k: exceeds(g, cutoff, xp).astype(np.int32) for k, g in gains.items()}
        below = fold(counts, edges.__getitem__, lambda _, total: (total, total))
        kept = tuple(edges[k] + total > 0 for k, total in enumerate([*below, 0]) if k)
        stats = {"cutoff": xp.asarray(cutoff, float)}
        return Estimate(counts, tuple(total > 0 for total in below), False, stats, kept)

    def path(self, counts: AbstractCounts) -> Path:
        """The nested trees that cut-offs from `first_cutoff` upwards give."""
        first = self.first_cutoff(counts.num_symbols, counts.totals(0)[0], counts.xp)
        return trace_path(counts, self._gains(counts), first)

    def _gains(self, counts: AbstractCounts) -> dict[int, AnyArray]:
        depths = range(1, counts.max_depth + 1)
        return {k: counts.gains(k) * (counts.totals(k) >= self.min_count) for k in depths}
