"""Place the walk on a piece of scenery, by drawing its path from the posterior.

The hidden states are the piece's sites, a few wild sites at each end, and one state for
everywhere else. The record is cut into overlapping lanes that run side by side: the filter
forgets its start within a few dozen steps.
"""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float, Int

from jaxvlmc.base.checks import AnyArray
from jaxvlmc.base.replicate import map_ahead, num_threads
from jaxvlmc.scenery.practical.readings import DEAD, MISSING, WILD, Readings

FAR = -(2**14)
"""The position of a walk that is neither on the piece nor on the wild sites at its ends."""
MARGIN = 4
"""Wild sites at each end."""

_MAX_THREADS = 4  # each holds the filter of all its lanes
_FREE = -2  # no pin
_RETURN = 0.01  # the chance per step of coming back to an end
_SLIP = 1e-5  # the chance per step of losing the walk, or finding it, away from the ends


class Placement(NamedTuple):
    """Where the walk was, and how well the piece explains what it read."""

    path: Int[np.ndarray, " times"]
    """An index in the piece, one just outside it for a wild site, or `FAR`."""
    fit: Float[np.ndarray, " times"]
    """Each reading's log-probability given the earlier ones, less that under the background."""


def locate(
    readings: Readings,
    piece: np.ndarray,
    times: np.ndarray | None = None,
    known: np.ndarray | None = None,
) -> Placement:
    """Place the walk at the given times, by default all.

    If `known` gives a position for each of them, the path keeps it on both sides of every skip.
    """
    times = np.arange(len(readings)) if times is None else times
    series = [
        (readings.colours[times], MISSING),
        (readings.hit[times], 1),
        (readings.miss[times], 1),
    ]
    if known is not None:
        edges = (np.diff(times, prepend=-1) > 1) | (np.diff(times, append=len(readings)) > 1)
        pins = np.where((known >= -MARGIN) & (known < len(piece) + MARGIN), known + MARGIN, -1)
        series.append((np.where(edges, pins, _FREE).astype(np.int32), _FREE))
    length, overlap = (256, 32) if len(piece) <= 56 else (768, 80)
    lanes = 64 if len(piece) <= 56 and len(times) > 8000 else 16
    kept, states = length - 2 * overlap, _states(readings, piece)
    padded = [
        np.pad(x, (overlap, kept * lanes + overlap), constant_values=fill) for x, fill in series
    ]
    grid = np.arange(length)[:, None] + kept * np.arange(lanes)

    def draw(batch: tuple[int, np.ndarray]) -> list[np.ndarray]:
        start, uniforms = batch
        data = [x[start:][grid] for x in padded]
        drawn = _draw_paths(states, readings.step_probs, uniforms, *data)
        return [np.asarray(x)[overlap:-overlap].T.ravel() for x in drawn]

    starts = range(0, max(len(times), 1), kept * lanes)
    batches = ((start, readings.rng.random(grid.shape, np.float32)) for start in starts)
    threads = min(num_threads(), len(starts), _MAX_THREADS)
    parts = map_ahead(draw, batches, threads) if threads > 1 else map(draw, batches)
    path, fit = (np.concatenate(x)[: len(times)] for x in zip(*parts, strict=True))
    return Placement(np.where(path < 0, FAR, path - MARGIN), fit)


class _States(NamedTuple):
    """Sites padded to one of a few sizes, and the chance of leaving and of entering at each."""

    sites: AnyArray
    leave: AnyArray
    enter: AnyArray


def _states(readings: Readings, piece: np.ndarray) -> _States:
    live = len(piece) + 2 * MARGIN
    unit = 2 ** math.ceil(math.log2(live)) // 4 if live > 512 else 128
    size = 40 if live <= 40 else 64 if live <= 64 else unit * math.ceil(live / unit)
    sites = np.full(size, DEAD, np.int32)
    sites[:live] = np.pad(piece, MARGIN, constant_values=WILD)
    beyond = np.cumsum(readings.step_probs[:0:-1])[::-1][:live]
    edge = np.pad(beyond, (0, live - len(beyond)))
    edge = edge + edge[::-1]
    leave, enter = edge + _SLIP, _RETURN * edge + _SLIP / live
    return _States(sites, *(np.pad(x, (0, size - live)).astype(np.float32) for x in (leave, enter)))


@jax.jit
def _draw_paths(
    states: _States,
    step_probs: jax.Array,
    uniforms: jax.Array,
    colours: jax.Array,
    hit: jax.Array,
    miss: jax.Array,
    pins: jax.Array | None = None,
) -> tuple[jax.Array, jax.Array]:
    """Filter forwards and sample backwards, in every lane. Off the sites, the path is -1."""
    lanes = jnp.ones(colours.shape[1], jnp.float32)
    start = (jnp.outer(states.enter + 1e-3 * (states.sites != DEAD), lanes), lanes)
    advance = functools.partial(_advance, states, step_probs)
    total, near, far, just_left = lax.scan(advance, start, (colours, hit, miss, pins))[1]
    last = jnp.where(2 * far[-1] < total[-1], near[-1].argmax(axis=0), -1).astype(jnp.int32)
    retreat = functools.partial(_retreat, states, step_probs)
    path = lax.scan(retreat, last, (near, far, just_left, pins, uniforms), reverse=True)[1]
    return path, jnp.log(jnp.roll(total, -1, axis=0))


def _advance(states: _States, step_probs: jax.Array, carry: tuple, reading: tuple) -> tuple:
    """Take in one reading, and put out the filter as it was before."""
    (near, far), (colour, hit, miss, pin) = carry, reading
    reach, size, sites = len(step_probs) - 1, len(near), states.sites[:, None]
    sums = jnp.stack([jnp.ones_like(states.leave), states.leave])
    on_sites, leaving = jnp.matmul(sums, near, precision="highest")
    total, arriving = on_sites + far, leaving + far * (1 - states.enter.sum())
    padded = jnp.pad(near, ((reach, reach), (0, 0)))
    moved = step_probs[0] * near + states.enter[:, None] * far
    for d in range(1, reach + 1):
        moved += step_probs[d] * (padded[reach - d :][:size] + padded[reach + d :][:size])
    fit = jnp.where(sites == colour, hit, jnp.where(sites >= 0, miss, sites == WILD))
    new_near, new_far = moved * fit * (1 / total), arriving / total
    if pin is not None:
        new_near = jnp.where(pin == _FREE, new_near, jnp.arange(size)[:, None] == pin)
        new_far = jnp.where(pin == _FREE, new_far, pin < 0)
    return (new_near, new_far), (total, near, far, leaving / arriving)


def _retreat(
    states: _States, step_probs: jax.Array, position: jax.Array, past: tuple
) -> tuple[jax.Array, jax.Array]:
    """Draw the position one step earlier, given the filter at that time."""
    near, far, just_left, pin, uniform = past
    if pin is not None:
        position = jnp.where(pin == _FREE, position, pin)
    reach, (size, lanes) = len(step_probs) - 1, near.shape
    moves = jnp.arange(-reach, reach + 1, dtype=jnp.int32)[:, None]
    sources = position + moves
    weights = near[jnp.clip(sources, 0, size - 1), jnp.arange(lanes)] * step_probs[jnp.abs(moves)]
    totals = jnp.cumsum(jnp.where((sources >= 0) & (sources < size), weights, 0), axis=0)
    rank = (totals <= uniform * (totals[-1] + far * states.enter[position])).sum(
        axis=0, dtype=jnp.int32
    )
    from_site = jnp.where(rank > 2 * reach, -1, position + rank - reach)
    leaves = (position < 0) & (uniform < just_left)
    exits = lax.cond(
        leaves.any(),
        lambda: (near * states.leave[:, None]).argmax(axis=0).astype(jnp.int32),
        lambda: position,
    )
    return jnp.where(position < 0, jnp.where(leaves, exits, -1), from_site), position
