"""Score many short candidate words against excerpts of the record, by the forward algorithm.

A strip is a row of states: one that restarts the walk between excerpts, one for "far away",
and then sites. A site holds a colour, `WILD`, `DEAD`, or a pin. A pin stands for everything on
one side of the word: an excerpt that begins and ends with pins fixes where the walk came from
and where it went, so that words of different lengths compare fairly.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float

from jaxvlmc.base.spans import positions_in
from jaxvlmc.scenery.practical.readings import WILD, Readings

RESTART, LEFT, RIGHT = -4, -5, -6
"""Marks that stand among the times of an excerpt, and the states that alone explain them."""

BLOCK = 8
"""Steps between normalisations. Excerpts are padded to a multiple of it."""

_LANES, _BATCH = 2, 32
_RETURN = 0.02  # the chance per step of coming back from far away
_SLIP = 1e-6  # the chance of a move between any two sites


class Excerpts(NamedTuple):
    """Readings and marks, by time and lane, and the number of blocks that hold any."""

    symbols: np.ndarray | jax.Array
    hit: np.ndarray | jax.Array
    miss: np.ndarray | jax.Array
    num_blocks: np.ndarray | jax.Array

    def work(self, num_words: int, num_sites: int) -> float:
        """What it costs to score words on every lane, in the units of `Budget`."""
        per_step = 1000 + self.symbols.shape[1] * num_words * num_sites * (0.5 + num_sites / 40)
        return 5e5 + int(self.num_blocks) * BLOCK * per_step


def excerpts(readings: Readings, lanes: list[np.ndarray], capacity: int) -> Excerpts:
    """Look up lanes of times and marks, each cut to `capacity`."""
    times = np.full((capacity, len(lanes)), RESTART)
    for index, lane in enumerate(lanes):
        times[: len(lane), index] = lane[:capacity]
    safe = np.maximum(times, 0)
    times[(times >= 0) & readings.starts[safe]] = RESTART
    marked, (colours, hit, miss) = times < 0, readings.emissions(safe)
    return Excerpts(
        np.where(marked, times, colours).astype(np.int32),
        np.where(marked, np.float32(1), hit),
        np.where(marked, np.float32(0), miss),
        np.asarray(-(-min(max(map(len, lanes)), capacity) // BLOCK), np.int32),
    )


def transitions(readings: Readings, num_sites: int, open_ended: bool) -> np.ndarray:
    """The strip's transition weights, to a row from a column. Only an open strip can be left."""
    distances = np.abs(np.arange(num_sites)[:, None] - np.arange(num_sites))
    moves = np.pad(readings.step_probs.astype(float), (0, 1)).take(distances, mode="clip")
    matrix = np.zeros((num_sites + 2, num_sites + 2), np.float32)
    matrix[2:, 2:] = moves + _SLIP
    matrix[0], matrix[2:, 0] = 1, 1
    if open_ended:
        leave = np.maximum(1 - moves.sum(axis=0), 0)
        matrix[1, 2:], matrix[2:, 1] = leave, _RETURN * leave
        matrix[1, :2] = 4, 1 - _RETURN * leave.sum()
    return matrix


def emission(states: jax.Array, symbol: jax.Array, hit: jax.Array, miss: jax.Array) -> jax.Array:
    """The weight of a reading or a mark in each state. A wild site explains any reading."""
    other = jnp.where(states >= 0, miss, (states == WILD) & (symbol > RESTART))
    return jnp.where(states == symbol, hit, other)


@jax.jit
def score(
    matrix: jax.Array, words: jax.Array, data: Excerpts
) -> Float[jax.Array, "lanes candidates"]:
    """The log-likelihood ratio of each of `words[lane, candidate]` on its lane of excerpts."""
    states = jnp.moveaxis(words, 2, 0)
    states = jnp.concatenate([jnp.full_like(states[:1], x) for x in (RESTART, WILD)] + [states])

    def advance(weights: jax.Array, reading: tuple[jax.Array, ...]) -> tuple[jax.Array, None]:
        moved = jnp.tensordot(matrix, weights, 1, precision="highest")
        return moved * emission(states, *(x[:, None] for x in reading)), None

    def advance_block(index: jax.Array, carry: tuple[jax.Array, jax.Array]) -> tuple:
        block = tuple(lax.dynamic_slice_in_dim(x, index * BLOCK, BLOCK) for x in data[:3])
        weights = lax.scan(advance, carry[0], block)[0]
        total = weights.sum(axis=0) + 1e-36
        return weights / total, carry[1] + jnp.log(total)

    start = (states == RESTART).astype(jnp.float32)
    return lax.fori_loop(0, data.num_blocks, advance_block, (start, jnp.zeros_like(start[0])))[1]


def score_all(
    readings: Readings, words: list[np.ndarray], lanes: list[np.ndarray]
) -> list[np.ndarray]:
    """Score each array of equally long words on its own lane, in batches of one fixed shape."""
    scores = [np.zeros(len(group)) for group in words]
    jobs = [
        (i, slice(k, k + _BATCH)) for i, x in enumerate(words) for k in range(0, len(x), _BATCH)
    ]
    jobs.sort(key=lambda job: len(lanes[job[0]]))
    for start in range(0, len(jobs), _LANES):
        batch = [jobs[min(start + lane, len(jobs) - 1)] for lane in range(_LANES)]
        shape = (_BATCH, words[0].shape[1])
        stacked = np.stack([np.resize(words[i][part], shape) for i, part in batch])
        data = excerpts(readings, [lanes[i] for i, _ in batch], 4 * readings.effort.steps)
        values = np.asarray(score(transitions(readings, shape[1], open_ended=False), stacked, data))
        readings.budget.spend(data.work(*shape))
        for (i, part), row in zip(batch, values, strict=True):
            scores[i][part] = row[: len(scores[i][part])]
    return scores


def widen(times: np.ndarray, distance: int, length: int) -> np.ndarray:
    """All times in 0..length-1 within `distance` of one of the increasing `times`."""
    if not len(times):
        return times
    breaks = np.flatnonzero(np.diff(times) > 2 * distance)
    starts = np.maximum(times[np.append(0, breaks + 1)] - distance, 0)
    stops = np.minimum(times[np.append(breaks, -1)] + distance + 1, length)
    return positions_in(starts, stops - starts)
