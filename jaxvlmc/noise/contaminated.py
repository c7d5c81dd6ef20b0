"""The observed process: a hidden chain seen through a noise."""

from typing import Any

import jax
from jaxtyping import Int

from jaxvlmc.base.alphabet import Alphabet
from jaxvlmc.chains.blocks import AbstractSampler
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.chains.tree import ContextTree
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.noise.regimes import AbstractNoise, KernelMixture, ProcessContamination


class Contaminated(AbstractSource):
    """The process Z that `noise` makes of the chain X. Its true tree is that of X."""

    chain: AbstractSource
    noise: AbstractNoise | KernelMixture

    def __check_init__(self) -> None:
        self.noise.check_alphabet(self.chain.alphabet)
        if isinstance(self.noise, KernelMixture) and not isinstance(self.chain, VLMC):
            raise ValueError("KernelMixture mixes two kernels, so the chain must be a VLMC.")

    @property
    def alphabet(self) -> Alphabet:
        return self.chain.alphabet

    def true_tree(self, level: int | None = None) -> ContextTree:
        return self.chain.true_tree(level)

    def init(self, *, key: jax.Array) -> Any:
        chain, noise = self.parts()
        if noise is None:
            return chain.init(key=key)
        chain_key, noise_key = jax.random.split(key)
        return chain.init(key=chain_key), noise.init(key=noise_key)

    def step(self, state: Any, *, key: jax.Array) -> tuple[Any, Int[jax.Array, ""]]:
        chain, noise = self.parts()
        if noise is None:
            return chain.step(state, key=key)
        chain_key, noise_key = jax.random.split(key)
        chain_state, x = chain.step(state[0], key=chain_key)
        noise_state, z = noise.step(state[1], x, key=noise_key)
        return (chain_state, noise_state), z

    @property
    def block_size(self) -> int:
        chain, noise = self.parts()
        if isinstance(noise, ProcessContamination):
            return min(chain.block_size, noise.contaminant.block_size)
        return chain.block_size

    def sampler(self, block_size: int) -> AbstractSampler:
        chain, noise = self.parts()
        hidden = chain.sampler(block_size)
        return hidden if noise is None else noise.observe(hidden)

    def parts(self) -> tuple[AbstractSource, AbstractNoise | None]:
        """The source that runs and the noise on its output. A kernel mixture hides nothing."""
        if isinstance(self.noise, KernelMixture):
            assert isinstance(self.chain, VLMC)
            return self.noise.mix(self.chain), None
        return self.chain, self.noise
