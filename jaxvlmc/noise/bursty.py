"""Noise that comes in bursts: the channel of Gilbert and Elliott."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from jaxvlmc.base.checks import AnyArray, as_scalar, check_key, check_kind, is_traced
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.data.symbols import BREAK
from jaxvlmc.noise.noise import AbstractNoise
from jaxvlmc.noise.regimes import KernelMixture
from jaxvlmc.trees.tree import ContextTree


class Bursty(AbstractNoise):
    """The same share eps of the symbols is replaced as under `noise`, but in runs.

    Whether a position is replaced follows a two-state chain. With `mean_length=1 / (1 - eps)`,
    positions are independent and this is `noise` itself.

    Args:
        noise: `Flip`, `ZeroInflation`, `ProcessContamination`, or your own noise with an `eps`.
        mean_length: The mean length of a run, at least 1 and at least eps / (1 - eps).
    """

    noise: AbstractNoise
    mean_length: Float[AnyArray, ""]

    def __init__(self, noise: AbstractNoise, mean_length: Any) -> None:
        check_kind("noise", noise, AbstractNoise, "a noise, such as Flip(0.1)")
        if not hasattr(noise, "eps") or isinstance(noise, Bursty | KernelMixture):
            raise ValueError(
                f"A {type(noise).__name__} cannot come in bursts. Use a noise that replaces "
                "independent symbols with probability eps, such as Flip(0.1)."
            )
        self.noise, self.mean_length = noise, as_scalar("mean_length", mean_length, 1, 1e30)
        if not is_traced(self.eps, mean_length) and self.eps > (1 - self.eps) * self.mean_length:
            raise ValueError(
                f"Runs of mean length {float(self.mean_length):g} cannot cover a share of "
                f"{float(self.eps):g}. Raise mean_length to eps / (1 - eps) or more."
            )

    @property
    def eps(self) -> AnyArray:
        return self.noise.eps  # pyright: ignore[reportAttributeAccessIssue]

    def bursts(self) -> VLMC:
        """The chain that is 1 where a symbol is replaced."""
        xp = jnp if is_traced(self.eps, self.mean_length) else np
        eps, end = xp.asarray(self.eps, float), 1 / xp.asarray(self.mean_length, float)
        begin = end * eps / (1 - eps)
        return VLMC(ContextTree("01"), xp.array([[1 - begin, begin], [end, 1 - end]]))

    def drivers(self) -> tuple[AbstractSource, ...]:
        return self.bursts(), *self.noise.drivers()

    def emission(self) -> Float[AnyArray, "2 *drivers hidden observed"]:
        return self.emission_on(np.shape(self.noise.emission())[-2])

    def emission_on(self, num_symbols: int) -> Float[AnyArray, "2 *drivers hidden observed"]:
        tables = [self._at(eps).emission_on(num_symbols) for eps in (0.0, 1.0)]
        return (jnp if is_traced(tables) else np).stack(tables)

    def observed_alphabet(self, hidden: Alphabet) -> Alphabet:
        return self.noise.observed_alphabet(hidden)

    def check_chain(self, chain: AbstractSource) -> None:
        self.noise.check_chain(chain)

    def __call__(self, x: Any, *, key: jax.Array) -> Int[jax.Array, " time"]:
        check_key(key)
        burst_key, noise_key = jax.random.split(key)
        outside, inside = (self._at(eps)(x, key=noise_key) for eps in (0.0, 1.0))
        return _switch(self.bursts().sample(len(inside), key=burst_key), inside, outside)

    def step(self, state: Any, symbol: Any, *, key: jax.Array) -> tuple[Any, Int[jax.Array, ""]]:
        burst_key, noise_key = jax.random.split(key)
        own, burst = self.bursts().step(state[0], key=burst_key)
        (_, outside), (others, inside) = (
            self._at(eps).step(state[1:], symbol, key=noise_key) for eps in (0.0, 1.0)
        )
        return (own, *others), _switch(burst, inside, outside)

    def _at(self, eps: float) -> AbstractNoise:
        return eqx.tree_at(lambda noise: noise.eps, self.noise, np.array(eps))


def _switch(bursts: jax.Array, inside: jax.Array, outside: jax.Array) -> jax.Array:
    return jnp.where(bursts < 0, BREAK, jnp.where(bursts == 1, inside, outside))
