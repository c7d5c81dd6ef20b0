"""The Bayesian information criterion, maximised over all complete trees."""

from typing import Any, ClassVar

from jaxtyping import Float

from jaxvlmc.base.checks import AnyArray, as_scalar
from jaxvlmc.counting.levels import AbstractCounts
from jaxvlmc.estimators.fold import AbstractPruning
from jaxvlmc.estimators.likelihood import gain


class BIC(AbstractPruning):
    """Maximise log-likelihood - penalty * leaves * (m - 1) / 2 * log(positions).

    Counts are aligned to the depth, leaves that never occur pay too, and a tie is not split.
    """

    name: ClassVar[str] = "bic"
    aligned: ClassVar[bool] = True

    penalty: Float[AnyArray, ""]

    def __init__(self, penalty: Any = 1.0) -> None:
        self.penalty = as_scalar("penalty", penalty)

    def edge(self, child: AnyArray, parent: AnyArray, counts: AbstractCounts) -> AnyArray:
        return gain(child, parent, counts.xp)

    def combine(self, total: AnyArray, counts: AbstractCounts) -> tuple[AnyArray, AnyArray]:
        xp = counts.xp
        positions = xp.maximum(counts.ragged[-1].sum(), 1)
        profit = total - self.penalty * (counts.num_symbols - 1) ** 2 / 2 * xp.log(positions)
        return profit > 0, xp.maximum(profit, 0)
