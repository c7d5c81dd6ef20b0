"""Counting and finding the true entries of an array of flags."""

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Bool, Int

from jaxvlmc.base.checks import AnyArray, is_traced

_LANES = np.arange(32, dtype=np.uint32)


def running_count(flags: Bool[AnyArray, "*batch items"]) -> Int[AnyArray, "*batch items"]:
    """`cumsum` along the last axis. Under a trace it counts bits, which is several times faster."""
    if not is_traced(flags):
        return np.cumsum(flags, axis=-1, dtype=np.int32)
    *batch, size = flags.shape
    padded = jnp.pad(flags, [(0, 0)] * len(batch) + [(0, -size % 32)])
    bits = padded.reshape(*batch, -(-size // 32), 32).astype(jnp.uint32) << _LANES
    words = bits.sum(axis=-1, dtype=jnp.uint32)
    totals = lax.population_count(words)
    before = jnp.cumsum(totals, axis=-1, dtype=jnp.uint32) - totals
    counts = before[..., None] + lax.population_count(words[..., None] << (31 - _LANES))
    return counts.reshape(padded.shape)[..., :size].astype(jnp.int32)


def first_true(flags: Bool[AnyArray, " items"], size: int) -> Int[AnyArray, " size"]:
    """The places of the first `size` true flags, and then zeros."""
    if not is_traced(flags):
        places = np.flatnonzero(flags)[:size].astype(np.int32)
        return np.pad(places, (0, size - len(places)))
    ranks = jnp.where(flags, running_count(flags) - 1, size)
    places = jnp.arange(len(flags), dtype=np.int32)
    return jnp.zeros(size, np.int32).at[ranks].set(places, mode="drop")
