"""The observed process: a hidden chain seen through a noise."""

from collections.abc import Callable
from typing import Any

import jax
from jaxtyping import Float, Int

from jaxvlmc.base.checks import AnyArray, check_kind
from jaxvlmc.chains.blocks import AbstractSampler
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.chains.unbounded import AbstractUnbounded
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.machines.machine import Machine
from jaxvlmc.noise.denoise import likeliest_path, opening_machine, posterior, sample_path
from jaxvlmc.noise.filter import Filter
from jaxvlmc.noise.regimes import (
    AbstractChannel,
    AbstractNoise,
    KernelMixture,
    ProcessContamination,
)
from jaxvlmc.trees.tree import ContextTree


class Contaminated(AbstractSource):
    """The process Z that `noise` makes of the chain X. Its true tree is that of X.

    Z is stationary. A negative entry in a sequence is a gap: it is not scored, and the process
    starts afresh after it. A `past` is made of observed symbols.
    """

    chain: AbstractSource
    noise: AbstractNoise | KernelMixture

    def __check_init__(self) -> None:
        check_kind("chain", self.chain, AbstractSource, "a VLMC, such as a fit's `model`")
        check_kind("noise", self.noise, AbstractNoise | KernelMixture, "a noise, such as Flip(0.1)")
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

    @property
    def filter(self) -> Filter:
        """The forward filter of Z. Its `init` and `step` run inside your own `lax.scan`."""
        return filter_of(self)

    def block_law(self, length: int) -> Float[AnyArray, "..."]:
        """The probability of every observed word of this length, one axis each, oldest first."""
        return self.filter.block_law(length)

    def log_prob(self, z: Any, past: Any = None) -> Float[jax.Array, ""]:
        """The natural logarithm of the probability of `z`; minus infinity if it is impossible."""
        return self.filter.log_prob(z, past)

    def predict_proba(self, z: Any, past: Any = None) -> Float[jax.Array, "time symbols"]:
        """Row t is the law of `z[t]` given `z[:t]`. Append a gap to get the next symbol's law."""
        return self.filter.predict_proba(z, past)

    def denoise(self, z: Any) -> Float[jax.Array, "time symbols"]:
        """Row t is the posterior law of the hidden symbol at t, given all of `z`.

        Its `argmax` along the last axis makes the fewest errors on average.
        """
        return posterior(self._smoother(), z)

    def most_probable(self, z: Any) -> Int[jax.Array, " time"]:
        """The likeliest hidden sequence; with a contaminant, that of the likeliest pair."""
        return likeliest_path(self._smoother(), z)

    def sample_hidden(self, z: Any, *, key: jax.Array) -> Int[jax.Array, " time"]:
        """A hidden sequence drawn from the posterior."""
        return sample_path(self._smoother(), z, key)

    def _smoother(self) -> Filter:
        return filter_of(self, opening_machine)

    def parts(self) -> tuple[AbstractSource, AbstractNoise | None]:
        """The source that runs and the noise on its output. A kernel mixture hides nothing."""
        if isinstance(self.noise, KernelMixture):
            assert isinstance(self.chain, VLMC)
            return self.noise.mix(self.chain), None
        return self.chain, self.noise


def filter_of(
    source: AbstractSource, lower: Callable[[Any], Machine] = lambda chain: chain.machine()
) -> Filter:
    """Lower a chain, or a chain behind any number of noises, to a machine and an emission."""
    if isinstance(source, VLMC | AbstractUnbounded):
        return Filter.noiseless(lower(source))
    if not isinstance(source, Contaminated):
        raise ValueError(
            f"The exact law of a {type(source).__name__} is not known. "
            "Use a VLMC, a Renewal or an UnboundedChain."
        )
    chain, noise = source.parts()
    hidden = filter_of(chain, lower)
    if isinstance(noise, ProcessContamination):
        return hidden.interleaved(filter_of(noise.contaminant, lower), noise.eps)
    if isinstance(noise, AbstractChannel):
        return hidden.through(noise.transition(chain.num_symbols))
    if noise is not None:
        raise ValueError(
            f"The exact law behind a {type(noise).__name__} is not known. "
            "Write the noise as a Channel or a ProcessContamination."
        )
    return hidden
