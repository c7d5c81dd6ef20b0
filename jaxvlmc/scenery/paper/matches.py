"""Section 2.3: finding the window again by a pattern, and how often the pattern misleads."""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jaxvlmc.base.checks import as_size
from jaxvlmc.data.symbols import as_symbols
from jaxvlmc.scenery.steps import AbstractStepLaw, as_symmetric_law
from jaxvlmc.scenery.walks import as_scenery

MAX_ENUMERATED = 10
"""The longest pattern whose 5^(m-1) paths `false_match_chance` enumerates."""


def stopping_times(record: Any, pattern: Any, inside: Any = None) -> Bool[Array, " time"]:
    """Whether a reading of the pattern ends at each time: the tau of (13) and (14).

    If `inside` says at which times the walk was in the window, only readings made wholly inside
    count: the unobservable nu of (19) and (20).
    """
    record, pattern = (
        jnp.asarray(as_symbols(record, None, "The record")),
        as_scenery(pattern, None, "pattern"),
    )
    if inside is not None:
        if np.shape(inside) != record.shape:
            raise ValueError(f"inside must have the shape {record.shape}, not {np.shape(inside)}.")
        record = jnp.where(inside, record, -1)
    return match_ends(record, pattern)


@jax.jit
def match_ends(record: jax.Array, pattern: jax.Array) -> jax.Array:
    """`stopping_times` for a pattern that may be padded in front with negative entries."""
    padded = jnp.pad(record, (len(pattern) - 1, 0), constant_values=-1)
    fits = ((padded[k : k + len(record)] == x) | (x < 0) for k, x in enumerate(pattern))
    return functools.reduce(jnp.logical_and, fits)


def false_match_bound(num_steps: int, num_colours: int = 5) -> float:
    """Section 2.3: 2^n / C^(n+1) bounds the chance of a simple path from a far site reading w."""
    num_steps, num_colours = as_size("num_steps", num_steps), as_size("num_colours", num_colours, 2)
    return (2 / num_colours) ** num_steps / num_colours


def false_match_chance(pattern: Any, steps: Any, num_colours: int = 5) -> Float[Array, ""]:
    """The chance that the walk reads the pattern on fresh scenery, in steps of at most 2 sites.

    A path can read it if it sees one colour whenever it returns to a site. It then does so with
    probability C^-(number of its sites).
    """
    pattern = as_scenery(pattern, num_colours, "pattern")
    as_size("The pattern's length", len(pattern), 1, MAX_ENUMERATED)
    return _false_match_chance(pattern, as_symmetric_law(steps), num_colours)


@jax.jit(static_argnums=2)
def _false_match_chance(pattern: jax.Array, steps: AbstractStepLaw, num_colours: int) -> jax.Array:
    size = len(pattern)
    returns, holds, jumps, sites, counts = _path_classes(size)
    earlier, later = np.triu_indices(size, 1)
    clashes = jnp.pad(pattern[earlier] != pattern[later], (0, 64 - len(earlier))).reshape(2, 32)
    clashes = (clashes.astype(jnp.uint32) << jnp.arange(32, dtype=jnp.uint32)).sum(1, jnp.uint32)
    stay, move, jump = steps.pmf(jnp.arange(3))

    def powers(base: jax.Array) -> jax.Array:
        return jnp.cumprod(jnp.full(size, base).at[0].set(1))

    weights = powers(stay)[holds] * powers(jump)[jumps] * powers(move)[size - 1 - holds - jumps]
    weights *= counts * np.exp(-sites * math.log(num_colours))
    return jnp.where(((returns[0] & clashes[0]) | (returns[1] & clashes[1])) == 0, weights, 0).sum()


@functools.cache
def _path_classes(size: int) -> tuple[np.ndarray, ...]:
    """Paths of `size` sites, grouped by the pairs of times that coincide and by their steps."""
    moves = np.indices((5,) * (size - 1), np.int8).reshape(size - 1, 5 ** (size - 1)) - 2
    paths = np.vstack([np.zeros((1, moves.shape[1]), np.int8), moves.cumsum(0, np.int8)])
    codes, revisit = np.zeros(paths.shape[1], np.int64), np.zeros(paths.shape, bool)
    for bit, (earlier, later) in enumerate(zip(*np.triu_indices(size, 1), strict=True)):
        same = paths[earlier] == paths[later]
        np.bitwise_or(codes, 1 << bit, out=codes, where=same)
        revisit[later] |= same
    codes, first, counts = np.unique(codes << 4 | (abs(moves) == 2).sum(0), True, False, True)
    returns = np.stack([codes >> 4 & (2**32 - 1), codes >> 36]).astype(np.uint32)
    return (
        returns,
        (moves[:, first] == 0).sum(0),
        codes & 15,
        size - revisit[:, first].sum(0),
        counts,
    )
