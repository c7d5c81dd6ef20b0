"""The estimator of Garcia and Moreira."""

from typing import Any, ClassVar

from jaxtyping import Float

from jaxvlmc.base.checks import AnyArray, as_scalar
from jaxvlmc.counting.levels import AbstractCounts, Frontier
from jaxvlmc.estimators.fold import AbstractPruning


class Threshold(AbstractPruning):
    """Split a node when some descendant w has Delta(w) > delta (Definition 2.4, completed).

    On ragged counts, with m symbols and suf(w) the parent of w:

        p(a|w) = (N(wa) + 1) / (N(w.) + m),    Delta(w) = max_a |p(a|w) - p(a|suf(w))|

    Args:
        delta: The threshold.
        min_count: Words with N(w.) below this are ignored. 0 is the paper's rule, under which
            rare and unseen words grow branches when the depth is large.
    """

    name: ClassVar[str] = "threshold"
    aligned: ClassVar[bool] = False

    delta: Float[AnyArray, ""]
    min_count: Float[AnyArray, ""]

    def __init__(self, delta: Any, min_count: Any = 0) -> None:
        self.delta = as_scalar("delta", delta, 0, 1)
        self.min_count = as_scalar("min_count", min_count)

    def default_depth(self, num_symbols: int, usual: int) -> int:
        raise ValueError(
            "The threshold estimator's tree depends on its depth. Give max_depth (--max-depth)."
        )

    def may_split(self, nodes: Frontier) -> AnyArray:
        # Below a node that occurs once, only an unseen word can differ from its parent.
        m = nodes.num_symbols
        gap = (nodes.totals + 1) / (nodes.totals + m) - 1 / m
        lone = (self.min_count == 0) & (gap > self.delta)
        return (nodes.totals >= self.min_count) & (nodes.repeated | lone)

    def edge(self, counts: AbstractCounts, depth: int) -> AnyArray:
        return counts.map_rows(depth, lambda child, parent: self._differs(child, parent, counts.xp))

    def unseen(self, counts: AbstractCounts, depth: int) -> Any:
        return counts.map_rows(depth - 1, lambda row, _: self._differs(0 * row, row, counts.xp))

    def combine(self, counts: AbstractCounts, total: AnyArray) -> tuple[AnyArray, AnyArray]:
        return total > 0, total

    def _differs(self, child: AnyArray, parent: AnyArray, xp: Any) -> AnyArray:
        gap = abs(_smoothed(child) - _smoothed(parent)).max(axis=-1)
        # Small counts often give Delta = delta exactly, which rounding must not turn into a split.
        exceeds = gap > self.delta + 2 * xp.finfo(gap.dtype).eps
        return (exceeds & (child.sum(axis=-1) >= self.min_count)).astype(gap.dtype)


def _smoothed(rows: AnyArray) -> AnyArray:
    return (rows + 1) / (rows.sum(axis=-1, keepdims=True) + rows.shape[-1])
