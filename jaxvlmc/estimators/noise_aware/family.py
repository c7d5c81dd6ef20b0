"""A regime with eps left free, as a linear map from hidden to observed block laws."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from jaxvlmc.base.checks import AnyArray
from jaxvlmc.machines.machine import Machine

_WORDS_AT_ONCE = 8  # on a CPU, this size is faster than both 2 and 16


class NoiseFamily(eqx.Module):
    """A symbol x is seen as z while the noise moves from state s to t, by a mixture in eps.

    Attributes:
        initial: The law of the noise's state. A channel has one state.
        clean: `[s, x, z, t]` at eps = 0.
        replaced: The same at eps = 1.
        low: The least eps to consider.
        high: The greatest; equal to `low` when eps is known.
    """

    initial: Float[AnyArray, " states"]
    clean: Float[AnyArray, "states symbols symbols states"]
    replaced: Float[AnyArray, "states symbols symbols states"]
    low: Float[AnyArray, ""]
    high: Float[AnyArray, ""]

    @classmethod
    def channel(
        cls, clean: AnyArray, replaced: AnyArray, low: AnyArray, high: AnyArray
    ) -> "NoiseFamily":
        return cls(np.ones(1), clean[None, :, :, None], replaced[None, :, :, None], low, high)

    @classmethod
    def process(cls, contaminant: Machine, low: AnyArray, high: AnyArray) -> "NoiseFamily":
        m = contaminant.num_symbols
        arrives = contaminant.next_state[:, :, None] == np.arange(contaminant.num_states)
        moves = contaminant.probs[:, :, None] * arrives
        clean = np.eye(m)[None, :, :, None] * moves.sum(axis=1)[:, None, None, :]
        return cls(contaminant.initial, clean, moves[:, None].repeat(m, axis=1), low, high)

    def between(self, low: AnyArray, high: AnyArray) -> "NoiseFamily":
        return NoiseFamily(self.initial, self.clean, self.replaced, low, high)

    def observe(
        self, law: Float[jax.Array, " words"], length: int, eps: jax.Array
    ) -> Float[jax.Array, " words"]:
        """The law of the observed words of `length` symbols, from that of the hidden ones."""
        steps = [(1 - eps) * self.clean + eps * self.replaced]  # for one symbol, for two, ...
        states, m = steps[0].shape[:2]
        while len(steps) < length and states * (size := m ** (len(steps) + 1)) <= _WORDS_AT_ONCE:
            longer = jnp.einsum("sxzt,tuvr->sxuzvr", steps[-1], steps[0], precision="highest")
            steps.append(longer.reshape(states, size, size, states))
        joint = self.initial[:, None] * law
        # Each turn observes the first few symbols, and makes them the last.
        for done in range(0, length, len(steps)):
            step = steps[: length - done][-1]
            joint = joint.reshape(states, step.shape[1], -1)
            joint = jnp.einsum("sxw,sxzt->twz", joint, step, precision="highest")
        return joint.sum(axis=0).ravel()
