"""The state machine to which every finite source lowers."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from jaxvlmc.base import logs
from jaxvlmc.base.branch import compiled_if_traced
from jaxvlmc.base.checks import AnyArray, is_traced, laws_or_nan
from jaxvlmc.data.symbols import BREAK


class Machine(eqx.Module):
    """Start in a state drawn from `initial`; emit by `probs[state]`; move by `next_state`.

    Attributes:
        log_probs: The logarithms of `probs`, which stay finite where those underflow.
        memory: A number of symbols after which the state no longer depends on the start.
    """

    log_initial: Float[AnyArray, " states"]
    next_state: Int[AnyArray, "states symbols"]
    probs: Float[AnyArray, "states symbols"]
    log_probs: Float[AnyArray, "states symbols"]
    memory: int = eqx.field(static=True)

    @property
    def initial(self) -> Float[AnyArray, " states"]:
        return logs.exp(self.log_initial)

    @property
    def num_states(self) -> int:
        return self.probs.shape[0]

    @property
    def num_symbols(self) -> int:
        return self.probs.shape[1]

    def starting_in(self, log_initial: Float[AnyArray, " states"]) -> "Machine":
        return Machine(log_initial, self.next_state, self.probs, self.log_probs, self.memory)

    def moving_by(self, log_probs: Float[AnyArray, "states symbols"]) -> "Machine":
        probs = logs.exp(log_probs)
        return Machine(self.log_initial, self.next_state, probs, log_probs, self.memory)

    def padded(self, size: int) -> "Machine":
        """A concrete machine with copies of its last state, which are never entered, added."""
        extra = (0, size - self.num_states)
        tables = (self.next_state, self.probs, self.log_probs)
        next_state, probs, log_probs = (np.pad(each, (extra, (0, 0)), "edge") for each in tables)
        log_initial = np.pad(self.log_initial, extra, constant_values=-np.inf)
        return Machine(log_initial, next_state, probs, log_probs, self.memory)

    @compiled_if_traced
    def beside(self, other: "Machine") -> "Machine":
        """Two independent machines as one, whose symbol `x * other.num_symbols + y` is a pair."""
        xp = jnp if is_traced(self, other) else np
        shape = (self.num_states * other.num_states, -1)

        def own(table: AnyArray) -> AnyArray:
            return xp.asarray(table)[:, None, :, None]

        return Machine(
            logs.times(self.log_initial[:, None], other.log_initial).ravel(),
            (own(self.next_state) * other.num_states + other.next_state[:, None]).reshape(shape),
            (own(self.probs) * other.probs[:, None]).reshape(shape),
            logs.times(own(self.log_probs), other.log_probs[:, None]).reshape(shape),
            max(self.memory, other.memory),
        )

    def step(self, state: jax.Array, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The next state and symbol. From the state -1, which is no state, come only breaks."""
        symbol = jnp.where(state < 0, BREAK, draw_index(jnp.asarray(self.probs)[state], key))
        return jnp.where(symbol < 0, -1, jnp.asarray(self.next_state)[state, symbol]), symbol


def usual_size(count: int) -> int:
    """16, 64, or a power of two from 128, so that trees of about one size compile once."""
    return next((size for size in (16, 64) if count <= size), 2 ** (count - 1).bit_length())


def draw_index(probs: Float[AnyArray, " outcomes"], key: jax.Array) -> Int[jax.Array, ""]:
    """One draw, or -1 if `probs` is no law. An outcome of probability 0 is never drawn."""
    logits = jnp.log(laws_or_nan(jax.lax.stop_gradient(jnp.asarray(probs))))
    drawn = jax.random.categorical(key, logits, mode="high").astype(jnp.int32)
    return jnp.where(jnp.isnan(logits).any(), -1, drawn)
