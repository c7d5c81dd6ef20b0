"""The bottom-up fold over levels of counts that every estimator shares."""

import abc
from collections.abc import Callable
from typing import Any

from jaxvlmc.base.checks import AnyArray
from jaxvlmc.counting.levels import AbstractCounts
from jaxvlmc.estimators.estimate import AbstractEstimator, Estimate


def fold(
    counts: AbstractCounts,
    edge: Callable[[int], AnyArray],
    combine: Callable[[int, AnyArray], tuple[Any, AnyArray]],
    unseen: Callable[[int], Any] | None = None,
) -> list[Any]:
    """Pass values up the tree, and return what was decided at each level but the deepest.

    Args:
        counts: The tree.
        edge: For the nodes at a depth, what each adds to its own value for its parent.
        combine: From a depth and the sum over each node's children: a decision, and its value.
        unseen: What a child at a depth passes up if it never occurs. By default, 0. Dense counts
            hold such nodes as rows of zeros, on which `edge` and `combine` must agree with it.
    """
    decisions, value = [], 0
    for depth in range(counts.max_depth, 0, -1):
        total = counts.sum_children(depth, edge(depth) + value)
        if unseen is not None and (absent := counts.num_absent(depth)) is not None:
            total = total + absent * unseen(depth)
        decision, value = combine(depth - 1, total)
        decisions.append(decision)
    return decisions[::-1]


def connect(counts: AbstractCounts, wanted: list[AnyArray]) -> tuple[AnyArray, ...]:
    """Keep the splits whose ancestors are all split."""
    split = wanted[:1]
    for depth in range(1, len(wanted)):
        split.append(wanted[depth] & counts.from_parent(depth, split[-1]))
    return tuple(split)


class AbstractPruning(AbstractEstimator):
    """An estimator that passes values up the tree, and decides at each node whether to split it.

    Define `combine`. A leaf at the depth limit has the value 0.
    """

    def edge(self, counts: AbstractCounts, depth: int) -> AnyArray:
        """The evidence that each node at `depth` differs from its parent.

        By default, what its counts gain in log-likelihood under their own law.
        """
        return counts.gains(depth)

    @abc.abstractmethod
    def combine(self, counts: AbstractCounts, total: AnyArray) -> tuple[AnyArray, AnyArray]:
        """From the sum of its children's edges and values: whether to split a node, and its value.

        `counts.totals(0)[0]` is the number of positions.
        """

    def unseen(self, counts: AbstractCounts, depth: int) -> Any:
        """For each node one level up, the `edge` to a child that never occurs."""
        return 0

    def select(self, counts: AbstractCounts) -> Estimate:
        view = counts.view(self.aligned)
        wanted = fold(
            view,
            lambda depth: self.edge(view, depth),
            lambda _, total: self.combine(view, total),
            lambda depth: self.unseen(view, depth),
        )
        return Estimate(counts, connect(counts, wanted), self.aligned)
