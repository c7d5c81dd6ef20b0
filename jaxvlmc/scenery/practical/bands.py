"""Score long candidate words against one lane of excerpts, for a walk that cannot leave them.

Unlike `strips.score`, this costs in proportion to a word's length, and has no state for far away.
"""

import math
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxvlmc.scenery.practical.filtering import padded_size, spread
from jaxvlmc.scenery.practical.readings import DEAD, Readings
from jaxvlmc.scenery.practical.strips import BLOCK, RESTART, Excerpts, emission, excerpts

Scorer = Callable[[Sequence[np.ndarray]], np.ndarray]

_CAPACITY = 2**15  # the steps of a lane that are scored
_BATCH = 48
_SLIP = 1e-10  # the chance of a move between any two sites


def scorer(readings: Readings, lane: np.ndarray) -> Scorer:
    """A function from words of any lengths to their log-likelihood ratios on the lane."""
    lane = lane[: _CAPACITY - BLOCK]  # restarts fill the rest, and close the last excerpt
    data = jax.device_put(excerpts(readings, [lane], _CAPACITY))

    def scores(words: Sequence[np.ndarray]) -> np.ndarray:
        size, batches = padded_size(max(64, *map(len, words))), math.ceil(len(words) / _BATCH)
        states = np.full((batches * _BATCH, size), DEAD, np.int32)
        for row, word in zip(states, words, strict=False):
            row[: len(word)] = word
        readings.budget.spend(3e5 + states.size * len(lane) * (0.3 + len(readings.step_probs) / 25))
        values = [_forward(readings.step_probs, x.T, data) for x in np.split(states, batches)]
        return np.concatenate(values, dtype=float)[: len(words)]

    return scores


@jax.jit
def _forward(step_probs: jax.Array, states: jax.Array, data: Excerpts) -> jax.Array:
    def advance(time: jax.Array, carry: tuple[jax.Array, jax.Array]) -> tuple:
        symbol, hit, miss = (x[time] for x in data[:3])
        total = carry[0].sum(axis=0) + 1e-36
        moved = spread(carry[0], step_probs)
        weights = (moved * (1 / total) + _SLIP) * emission(states, symbol, hit, miss)
        idle = (symbol == RESTART) & (data.symbols[time - 1] == RESTART)
        value = carry[1] + jnp.where(idle, 0, jnp.log(total))
        return jnp.where(symbol == RESTART, states != DEAD, weights), value

    start = (states != DEAD).astype(jnp.float32), jnp.zeros(states.shape[1], jnp.float32)
    return lax.fori_loop(0, data.num_blocks * BLOCK + 1, advance, start)[1]
