"""A regime with eps left free, as a linear map from hidden to observed block laws."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from jaxvlmc.base.checks import AnyArray
from jaxvlmc.machines.machine import Machine


class NoiseFamily(eqx.Module):
    """A symbol x is seen as z while the noise moves from state s to t, by a mixture in eps.

    Attributes:
        initial: The law of the noise's state. A channel has one state.
        spared: `[s, x, z, t]` at eps = 0.
        struck: The same at eps = 1.
        low: The least eps to consider.
        high: The greatest; equal to `low` when eps is known.
    """

    initial: Float[AnyArray, " states"]
    spared: Float[AnyArray, "states symbols symbols states"]
    struck: Float[AnyArray, "states symbols symbols states"]
    low: Float[AnyArray, ""]
    high: Float[AnyArray, ""]

    @classmethod
    def channel(
        cls, spared: AnyArray, struck: AnyArray, low: AnyArray, high: AnyArray
    ) -> "NoiseFamily":
        return cls(np.ones(1), spared[None, :, :, None], struck[None, :, :, None], low, high)

    @classmethod
    def process(cls, contaminant: Machine, low: AnyArray, high: AnyArray) -> "NoiseFamily":
        m = contaminant.num_symbols
        arrives = contaminant.next_state[:, :, None] == np.arange(contaminant.num_states)
        moves = contaminant.probs[:, :, None] * arrives
        spared = np.eye(m)[None, :, :, None] * moves.sum(axis=1)[:, None, None, :]
        return cls(contaminant.initial, spared, moves[:, None].repeat(m, axis=1), low, high)

    def fixed_at(self, eps: AnyArray) -> "NoiseFamily":
        return NoiseFamily(self.initial, self.spared, self.struck, eps, eps)

    def observe(
        self, law: Float[jax.Array, " words"], length: int, eps: jax.Array
    ) -> Float[jax.Array, " words"]:
        """The law of the observed words of `length` symbols, from that of the hidden ones."""
        step = (1 - eps) * self.spared + eps * self.struck
        states, m = step.shape[:2]
        joint = self.initial[:, None] * law
        for _ in range(length):  # each turn observes the first symbol and makes it the last
            joint = joint.reshape(states, m, -1)
            joint = jnp.einsum("sxw,sxzt->twz", joint, step, precision="highest")
        return joint.sum(axis=0).ravel()
