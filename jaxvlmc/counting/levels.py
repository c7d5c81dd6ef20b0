"""What an estimator may ask of counts, however they are stored."""

import abc
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from jaxvlmc.base.checks import AnyArray
from jaxvlmc.chains.nodes import Word


class AbstractCounts(eqx.Module):
    """A tree of counts, one level per context length: `ragged[k][node, symbol]`.

    `ragged` counts a position at every depth that its past reaches. `aligned` counts only the
    positions whose past reaches `max_depth`, so that each node is the sum of its children.
    """

    ragged: tuple[AnyArray, ...]

    @property
    def max_depth(self) -> int:
        return len(self.ragged) - 1

    @property
    def num_symbols(self) -> int:
        return self.ragged[0].shape[-1]

    @property
    def xp(self) -> Any:
        """`jax.numpy` or NumPy, whichever holds the counts."""
        return jnp if isinstance(self.ragged[0], jax.Array) else np

    @property
    def aligned(self) -> tuple[AnyArray, ...]:
        levels = [self.ragged[-1]]
        for depth in range(self.max_depth, 0, -1):
            levels.append(self.sum_children(depth, levels[-1]))
        return tuple(reversed(levels))

    @abc.abstractmethod
    def sum_children(self, depth: int, values: AnyArray) -> AnyArray:
        """From a value for each node at `depth`, their sum for each node one level up."""

    @abc.abstractmethod
    def from_parent(self, depth: int, values: AnyArray) -> AnyArray:
        """From a value for each node one level up, the parent's for each node at `depth`."""

    @abc.abstractmethod
    def words(self, depth: int, nodes: np.ndarray) -> list[Word]:
        """The contexts of the numbered nodes at `depth`."""

    @abc.abstractmethod
    def find(self, word: Word) -> int:
        """The number of a context within its level."""
