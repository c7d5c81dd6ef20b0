"""The bottom-up fold over levels of counts that every pruning rule shares."""

import abc
from typing import ClassVar

from jaxvlmc.base.checks import AnyArray
from jaxvlmc.counting.levels import AbstractCounts
from jaxvlmc.estimators.estimate import AbstractEstimator, Estimate


class AbstractPruning(AbstractEstimator):
    """Each node passes its parent its own value plus that of the edge between them."""

    aligned: ClassVar[bool]

    @abc.abstractmethod
    def edge(self, child: AnyArray, parent: AnyArray, counts: AbstractCounts) -> AnyArray:
        """The evidence that each row of `child` differs from the same row of `parent`."""

    @abc.abstractmethod
    def combine(self, total: AnyArray, counts: AbstractCounts) -> tuple[AnyArray, AnyArray]:
        """From the sum over each node's children: whether to split it, and its value."""

    def select(self, counts: AbstractCounts) -> Estimate:
        levels = counts.aligned if self.aligned else counts.ragged
        wanted: list[AnyArray] = []
        value = 0
        for depth in range(counts.max_depth, 0, -1):
            edges = self.edge(levels[depth], counts.from_parent(depth, levels[depth - 1]), counts)
            split, value = self.combine(counts.sum_children(depth, edges + value), counts)
            wanted.append(split)
        return Estimate(counts, connect(counts, wanted[::-1]), self.aligned)


def connect(counts: AbstractCounts, wanted: list[AnyArray]) -> tuple[AnyArray, ...]:
    """Keep the splits whose ancestors are all split."""
    split = wanted[:1]
    for depth in range(1, len(wanted)):
        split.append(wanted[depth] & counts.from_parent(depth, split[-1]))
    return tuple(split)
