"""What an estimator may ask of counts, however they are stored."""

import abc
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from jaxvlmc.base.checks import AnyArray, as_scalar, is_traced
from jaxvlmc.counting.gains import gain_terms
from jaxvlmc.trees.nodes import Word


class Frontier(NamedTuple):
    """The nodes of one level of sparse counts, before their children are counted."""

    totals: AnyArray
    """The count of each node."""
    loss: AnyArray
    """Minus its maximum log-likelihood, which no subtree can gain more than."""
    repeated: AnyArray
    """Whether it may occur at more than one position, whatever their weights."""
    num_symbols: int
    positions: Any
    """The count of the root."""

    @property
    def xp(self) -> Any:
        return jnp if is_traced(self.totals) else np


class AbstractCounts(abc.ABC):
    """A tree of counts, one level per context length.

    A *cell* is a node with a next symbol. Dense counts hold every node and cell, and sparse ones
    only those that occur. The methods hide that difference, so each estimator is written once.

    `holes` marks aligned counts of data with missing symbols. There a position stops at the level
    of its latest hole, and a node is compared with its children on their positions only.
    """

    holes: bool

    @property
    @abc.abstractmethod
    def max_depth(self) -> int: ...

    @property
    @abc.abstractmethod
    def num_symbols(self) -> int: ...

    @property
    def xp(self) -> Any:
        """`jax.numpy` or NumPy, whichever holds the counts."""
        return np

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return ()

    @property
    def complete(self) -> Any:
        """Whether there was room for every node that the estimator might split."""
        return True

    @abc.abstractmethod
    def view(self, aligned: bool) -> "AbstractCounts":
        """The counts with the cells of one convention.

        Ragged counts hold a position at every depth that its past reaches. Aligned ones hold only
        the positions whose past reaches `max_depth`, so that each node is the sum of its children.
        """

    # Cells

    @abc.abstractmethod
    def cells(self, depth: int) -> AnyArray:
        """The count of each cell."""

    @abc.abstractmethod
    def parent_cells(self, depth: int) -> AnyArray:
        """For each cell, the count of the same symbol after the parent of its node."""

    @abc.abstractmethod
    def early_cells(self, reach: Any) -> list[AnyArray]:
        """At each depth, the part of `cells` from positions with a past shorter than `reach`."""

    @abc.abstractmethod
    def sum_cells(self, depth: int, values: AnyArray) -> AnyArray:
        """From a value for each cell, their sum for each node."""

    @abc.abstractmethod
    def to_cells(self, depth: int, values: AnyArray) -> AnyArray:
        """From a value for each node, one that broadcasts against `cells`."""

    def totals(self, depth: int) -> AnyArray:
        """The count of each node."""
        return self.sum_cells(depth, self.cells(depth))

    def parent_totals(self, depth: int) -> AnyArray:
        """For each node, the sum of its `parent_cells` over all symbols."""
        own = self.sum_children(depth, self.totals(depth)) if self.holes else None
        return self.from_parent(depth, self.totals(depth - 1) if own is None else own)

    def shares(self, depth: int) -> AnyArray:
        """Each node's count as a fraction of its parent's."""
        above = self.parent_totals(depth)
        return self.totals(depth) / self.xp.where(above > 0, above, 1)

    def gains(self, depth: int) -> AnyArray:
        """What each node's counts gain in log-likelihood under their own law over its parent's."""
        fraction, parent = self.shares(depth), self.parent_cells(depth)
        expected = parent * self.to_cells(depth, fraction)
        total = self.sum_cells(depth, gain_terms(self.cells(depth), expected, self.xp))
        if self.num_absent(depth) is None:
            return total
        # Each cell that is not stored has c = 0, so its term is e.
        above = self.parent_totals(depth)
        absent = above - self.sum_cells(depth, parent)
        return total + fraction * absent * (absent > 1e-13 * above)

    @abc.abstractmethod
    def positions(self) -> AnyArray:
        """At each depth, the count of all positions, including those below nodes not grown."""

    # Nodes

    @abc.abstractmethod
    def sum_children(self, depth: int, values: AnyArray) -> AnyArray:
        """From a value for each node at `depth`, their sum for each node one level up."""

    @abc.abstractmethod
    def max_children(self, depth: int, values: AnyArray, absent: float) -> AnyArray:
        """Like `sum_children`, but the maximum. A child that is not stored has `absent`."""

    @abc.abstractmethod
    def num_absent(self, depth: int) -> AnyArray | None:
        """For each node one level up, how many children are not stored. None if all are."""

    @abc.abstractmethod
    def from_parent(self, depth: int, values: AnyArray) -> AnyArray:
        """From a value for each node one level up, the parent's for each node at `depth`."""

    @abc.abstractmethod
    def map_rows(self, depth: int, fn: Callable[[AnyArray, AnyArray], AnyArray]) -> AnyArray:
        """For each node, `fn` of its counts and its parent's, as full rows of m symbols."""

    def all_rows(self) -> AnyArray:
        """The counts of every node as a full row, from the root down."""
        return self.xp.concatenate([self.cells(depth) for depth in range(self.max_depth + 1)])

    def children_of_splits(self, mask: AnyArray, capacity: int) -> AnyArray:
        """For the first splits in the order of an `ArrayTree`, the numbers of their children.

        Those numbers, and `mask`, run through all the levels from the root down.
        """
        raise ValueError("These counts have no fixed shape, so their tree is not array data.")

    # Look-ups, on the host

    @abc.abstractmethod
    def words(self, depth: int, nodes: np.ndarray) -> list[Word]:
        """The contexts of the numbered nodes at `depth`."""

    @abc.abstractmethod
    def find(self, word: Sequence[Any]) -> Any:
        """The number of a context within its level, or -1. Each symbol may be an array."""

    @abc.abstractmethod
    def rows(self, depth: int, nodes: np.ndarray) -> np.ndarray:
        """The counts of the numbered nodes as full rows, with zeros for -1."""

    def look_up(self, words: Sequence[Word]) -> np.ndarray:
        """A row of counts for each context."""
        places = defaultdict(list)
        for place, word in enumerate(words):
            places[len(word)].append(place)
        table = np.zeros((len(words), self.num_symbols), self.cells(0).dtype)
        for depth, here in places.items():
            columns = list(np.array([words[place] for place in here], np.int64).T)
            table[here] = self.rows(depth, np.atleast_1d(self.find(columns)))
        return table


def check_addable(counts: Any, other: Any) -> None:
    """Require two counts of one kind and shape."""
    kinds = [(type(c).__name__, c.num_symbols, c.max_depth) for c in (counts, other)]
    if kinds[0] != kinds[1]:
        raise ValueError(
            "Counts add only if they have the same storage, num_symbols and max_depth, "
            f"but these have {kinds[0]} and {kinds[1]}."
        )


def as_weight(weight: Any) -> AnyArray:
    """A factor on counts. A whole number keeps them whole."""
    scalar = as_scalar("The weight", weight, 0, 2.0**53)
    return scalar if is_traced(scalar) or scalar % 1 else scalar.astype(np.int64)
