"""The observed process: a hidden chain seen through a noise."""

from typing import Any

import jax
from jaxtyping import Int

from jaxvlmc.base.checks import check_kind
from jaxvlmc.chains.blocks import AbstractSampler
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.machines.filter import Filter
from jaxvlmc.noise.noise import AbstractNoise
from jaxvlmc.trees.tree import ContextTree


class Contaminated(AbstractSource):
    """The process Z that `noise` makes of the chain X. Its true tree is that of X.

    Its `alphabet` is that of Z. `AbstractSource` describes its likelihood, its predictions, and
    the denoising that recovers X.
    """

    chain: AbstractSource
    noise: AbstractNoise

    def __check_init__(self) -> None:
        check_kind("chain", self.chain, AbstractSource, "a VLMC, such as a fit's `model`")
        check_kind("noise", self.noise, AbstractNoise, "a noise, such as Flip(0.1)")
        self.noise.check_chain(self.chain)

    @property
    def alphabet(self) -> Alphabet:
        return self.noise.observed_alphabet(self.chain.alphabet)

    def true_tree(self, level: int | None = None) -> ContextTree:
        return self.chain.true_tree(level)

    def init(self, *, key: jax.Array) -> Any:
        chain_key, noise_key = jax.random.split(key)
        return self._carrier().init(key=chain_key), self.noise.init(key=noise_key)

    def step(self, state: Any, *, key: jax.Array) -> tuple[Any, Int[jax.Array, ""]]:
        chain_key, noise_key = jax.random.split(key)
        chain_state, x = self._carrier().step(state[0], key=chain_key)
        noise_state, z = self.noise.step(state[1], x, key=noise_key)
        return (chain_state, noise_state), z

    @property
    def block_size(self) -> int:
        return self.noise.block_size(self._carrier())

    def sampler(self, block_size: int) -> AbstractSampler:
        return self.noise.observe(self._carrier().sampler(block_size))

    def as_filter(self, from_start: bool = False) -> Filter:
        return self.noise.as_filter(self._carrier().as_filter(from_start), from_start)

    def _carrier(self) -> AbstractSource:
        return self.noise.carrier(self.chain)
