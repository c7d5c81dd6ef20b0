"""The state machine to which every finite source lowers."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from jaxvlmc.base.checks import AnyArray, as_size, check_table, is_traced


class Machine(eqx.Module):
    """Start in a state drawn from `initial`; emit by `probs[state]`; move by `next_state`."""

    initial: Float[AnyArray, " states"]
    next_state: Int[AnyArray, "states symbols"]
    probs: Float[AnyArray, "states symbols"]

    @classmethod
    def independent(cls, probs: Float[AnyArray, " symbols"]) -> "Machine":
        """Independent draws from one law."""
        return cls(np.ones(1), np.zeros((1, len(probs)), np.int32), probs[None])

    @property
    def num_states(self) -> int:
        return self.probs.shape[0]

    @property
    def num_symbols(self) -> int:
        return self.probs.shape[1]

    def block_law(self, length: int) -> Float[AnyArray, "..."]:
        """The law of the first `length` symbols, with one axis per symbol, oldest first."""
        length = as_size("length", length)
        check_table(
            max(self.num_symbols**length, self.num_symbols ** max(length - 1, 0) * self.num_states),
            f"The law of words of length {length}",
            "Lower the length.",
        )
        xp = jnp if is_traced(self) else np
        next_state, probs = xp.asarray(self.next_state), xp.asarray(self.probs)
        if length == 0:
            return xp.ones(())
        law = probs  # law[state, word], grown by putting one symbol in front of the words
        for _ in range(length - 2):
            law = (probs[:, :, None] * law[next_state]).reshape(self.num_states, -1)
        start = xp.asarray(self.initial)[:, None]
        if length == 1:
            return (start * probs).sum(axis=0)
        first = [(start * probs[:, a, None] * law[next_state[:, a]]) for a in range(len(probs[0]))]
        return xp.stack([part.sum(axis=0) for part in first]).reshape((self.num_symbols,) * length)


def draw_index(probs: Float[AnyArray, " outcomes"], key: jax.Array) -> Int[jax.Array, ""]:
    """One draw from a law. An outcome of probability 0 is never drawn."""
    logits = jnp.log(jax.lax.stop_gradient(jnp.asarray(probs)))
    return jax.random.categorical(key, logits, mode="high").astype(jnp.int32)
