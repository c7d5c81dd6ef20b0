"""The Bayesian information criterion, maximised over all complete trees."""

from typing import Any, ClassVar

from jaxtyping import Float

from jaxvlmc.base.checks import AnyArray, as_scalar
from jaxvlmc.counting.levels import AbstractCounts, Frontier
from jaxvlmc.estimators.fold import AbstractPruning


class BIC(AbstractPruning):
    """Maximise log-likelihood - penalty * leaves * (m - 1) / 2 * log(positions).

    Counts are aligned to the depth, leaves that never occur pay too, and a tie is not split.
    """

    name: ClassVar[str] = "bic"
    aligned: ClassVar[bool] = True

    penalty: Float[AnyArray, ""]

    def __init__(self, penalty: Any = 1.0) -> None:
        self.penalty = as_scalar("penalty", penalty)

    def may_split(self, nodes: Frontier) -> AnyArray:
        return nodes.loss > self._price(nodes.num_symbols, nodes.positions, nodes.xp)

    def combine(self, counts: AbstractCounts, total: AnyArray) -> tuple[AnyArray, AnyArray]:
        profit = total - self._price(counts.num_symbols, counts.totals(0)[0], counts.xp)
        return profit > 0, counts.xp.maximum(profit, 0)

    def _price(self, num_symbols: int, positions: Any, xp: Any) -> Any:
        """The penalty on one split, which adds m - 1 leaves."""
        return self.penalty * (num_symbols - 1) ** 2 / 2 * xp.log(xp.maximum(positions, 1))
