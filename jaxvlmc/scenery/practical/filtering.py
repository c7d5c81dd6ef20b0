"""Filter the walk's position forwards and draw its path backwards, in many lanes at once.

The hidden states are a row of sites and one state for everywhere else.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxvlmc.base.checks import AnyArray
from jaxvlmc.base.scan import scan
from jaxvlmc.scenery.practical.readings import DEAD, WILD

FREE, START = -2, -3
"""In place of a pin, which is a state or -1 for far away: the walk goes on, or starts afresh."""

_RETURN = 3e-3  # the chance per step of coming back to an end
_UNSEEN = 1e-3  # the weight of each site at a start, against 1 for far away
_SLIP = 1e-5  # the chance per step of losing the walk, or finding it, away from the ends


class States(NamedTuple):
    """Each lane's sites, padded to one of a few sizes, and the chances of leaving and entering."""

    sites: AnyArray
    leave: AnyArray
    enter: AnyArray


def padded_size(states: int, unit: int = 0) -> int:
    """A multiple of `unit`, or else one of two sizes in each doubling, so that few are compiled."""
    unit = unit or (1 << (states - 1).bit_length()) // 4
    return -(-states // unit) * unit


def exits(step_probs: np.ndarray, live: int, size: int) -> np.ndarray:
    """The chances of leaving and of entering at each of `size` states, of which `live` exist."""
    beyond = np.cumsum(step_probs[:0:-1])[::-1][:live]
    edge = np.zeros(live)
    edge[: len(beyond)] = beyond
    edge = edge + edge[::-1]
    chances = np.zeros((2, size), np.float32)
    chances[:, :live] = edge + _SLIP, _RETURN * edge + _SLIP / live
    return chances


@functools.partial(jax.jit, static_argnames="modes")
def run_lanes(
    states: States,
    step_probs: jax.Array,
    data: tuple[jax.Array, ...],
    uniforms: jax.Array | None,
    modes: bool = False,
) -> tuple[jax.Array, jax.Array | None]:
    """Each reading's predictive log-weight and, given uniforms, a path that is -1 off the sites.

    `data` holds the colours, their weights on a site that agrees and on one that does not, and
    the pins, each by time and lane. With `modes`, the path is the filter's mode a step earlier.
    """
    start = (_UNSEEN * (states.sites != DEAD).astype(jnp.float32), jnp.ones_like(data[1][0]))
    # Each step puts out 256 bytes or more of each array, so this scan is linear on every JAX.
    near, sums = lax.scan(functools.partial(_advance, states, step_probs), start, data)[1]
    fit = jnp.log(jnp.roll(sums[:, 0], -1, axis=0))
    if modes:
        return fit, jnp.where(sums[:, 1] < sums[:, 3], _argmax(near), -1)
    if uniforms is None:
        return fit, None

    def retreat(position: jax.Array, time: jax.Array) -> tuple[jax.Array, jax.Array]:
        past = near, time, sums[time], data[3][time], uniforms[time]
        return _retreat(states, step_probs, position, past)

    last = jnp.where(sums[-1, 1] < sums[-1, 3], near[-1].argmax(axis=0), -1).astype(jnp.int32)
    return fit, scan(retreat, last, jnp.arange(len(near)), reverse=True)[1]


def _argmax(weights: jax.Array) -> jax.Array:
    """Each lane's heaviest site. On a CPU, two plain reductions are quicker than `argmax`."""
    size, top = weights.shape[-2], weights.max(axis=-2, keepdims=True)
    return jnp.where(weights == top, jnp.arange(size, dtype=jnp.int32)[:, None], size).min(axis=-2)


def _halved(weights: jax.Array) -> jax.Array:
    """The top 16 bits of each weight. A CPU would convert a whole bfloat16 buffer at each step."""
    return (lax.bitcast_convert_type(weights, jnp.uint32) >> 16).astype(jnp.uint16)


def _restored(bits: jax.Array) -> jax.Array:
    return lax.bitcast_convert_type(bits.astype(jnp.uint32) << 16, jnp.float32)


def spread(weights: jax.Array, step_probs: jax.Array, entering: jax.Array | float = 0) -> jax.Array:
    """The weights on a row of sites after one step of the walk. What steps off the row is lost."""
    reach, size = len(step_probs) - 1, len(weights)
    padded, moved = jnp.pad(weights, ((reach, reach), (0, 0))), step_probs[0] * weights + entering
    for d in range(1, reach + 1):
        moved += step_probs[d] * (padded[reach - d :][:size] + padded[reach + d :][:size])
    return moved


def _advance(states: States, step_probs: jax.Array, carry: tuple, reading: tuple) -> tuple:
    """Take in one reading, and put out the filter as it was before."""
    (near, far), (colour, hit, miss, pin) = carry, reading
    size, sites = len(near), states.sites
    rows = jnp.stack([jnp.ones_like(states.leave), states.leave])
    on_sites, leaving = jnp.matmul(rows, near, precision="highest")
    total, arriving = on_sites + far, leaving + far * (1 - states.enter.sum())
    moved = spread(near, step_probs, states.enter[:, None] * far)
    fit = jnp.where(sites == colour, hit, jnp.where(sites >= 0, miss, sites == WILD))
    new_near = jnp.where(pin == START, _UNSEEN, moved * (1 / total)) * fit
    new_near = jnp.where(pin < -1, new_near, jnp.arange(size)[:, None] == pin)
    new_far = jnp.where(pin == FREE, arriving / total, pin < 0)
    just_left = jnp.where(pin == START, on_sites / total, leaving / arriving)
    sums = jnp.stack([total, far, just_left, on_sites])
    return (new_near, new_far), (_halved(near), sums)


def _retreat(
    states: States, step_probs: jax.Array, position: jax.Array, past: tuple
) -> tuple[jax.Array, jax.Array]:
    """Draw the position one step earlier, given the filter at that time."""
    near, time, (_, far, just_left, _), pin, uniform = past
    position = jnp.where(pin < -1, position, pin)
    reach, (size, lanes) = len(step_probs) - 1, near.shape[1:]
    moves = jnp.arange(-reach, reach + 1, dtype=jnp.int32)[:, None]
    sources = position + moves
    weights = near[time, jnp.clip(sources, 0, size - 1), jnp.arange(lanes)]
    weights = _restored(weights) * step_probs[jnp.abs(moves)]
    totals = jnp.cumsum(jnp.where((sources >= 0) & (sources < size), weights, 0), axis=0)
    rank = (totals <= uniform * (totals[-1] + far * states.enter[position])).sum(
        axis=0, dtype=jnp.int32
    )
    from_site = jnp.where(rank > 2 * reach, -1, position + rank - reach)
    unlinked = (position < 0) | (pin == START)
    leaves = unlinked & (uniform < just_left)

    def likeliest() -> jax.Array:
        weights = _restored(near[time]) * jnp.where(pin == START, 1, states.leave[:, None])
        return _argmax(weights)

    last_site = lax.cond(leaves.any(), likeliest, lambda: position)
    return jnp.where(unlinked, jnp.where(leaves, last_site, -1), from_site), position
