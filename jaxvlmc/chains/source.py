"""What a study needs of a random sequence."""

import abc
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Int

from jaxvlmc.base.checks import MAX_LENGTH, as_size
from jaxvlmc.base.module import Module
from jaxvlmc.chains.blocks import AbstractSampler, draw_sample
from jaxvlmc.chains.streams import Draw
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.trees.tree import ContextTree


class AbstractSource(Module):
    """A random sequence of symbols. `alphabet`, `init`, `step` and `true_tree` define one."""

    @property
    @abc.abstractmethod
    def alphabet(self) -> Alphabet:
        """The labels of the symbols."""

    @abc.abstractmethod
    def init(self, *, key: jax.Array) -> Any:
        """The state before the first symbol."""

    @abc.abstractmethod
    def step(self, state: Any, *, key: jax.Array) -> tuple[Any, Int[jax.Array, ""]]:
        """The next state and symbol, in the order that `lax.scan` expects."""

    @abc.abstractmethod
    def true_tree(self, level: int | None = None) -> ContextTree:
        """The tree that an estimator should find, truncated at `level` if one is given."""

    @property
    def num_symbols(self) -> int:
        return len(self.alphabet)

    @property
    def block_size(self) -> int:
        """The most symbols that `sampler` can draw at once."""
        return 1

    def sampler(self, block_size: int) -> AbstractSampler:
        """The source prepared for sampling. Sources with a small state machine use tables."""
        return _StepSampler(self)

    def sample(self, length: int | float, *, key: jax.Array) -> Int[jax.Array, " length"]:
        """A sample. For one key, a shorter sample is a prefix of a longer one."""
        length = as_size("length", length, 0, MAX_LENGTH)
        return draw_sample(self.sampler(self.block_size), length, key)


class _StepSampler(AbstractSampler):
    source: AbstractSource

    @property
    def num_symbols(self) -> int:
        return self.source.num_symbols

    def init(self, key: jax.Array) -> Any:
        return self.source.init(key=key)

    def step(self, state: Any, draws: list[Draw]) -> tuple[Any, jax.Array]:
        key = jax.random.wrap_key_data(jnp.stack(draws[0]), impl="threefry2x32")
        state, symbol = self.source.step(state, key=key)
        return state, symbol.astype(jnp.uint32)
