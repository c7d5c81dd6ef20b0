"""Walker's alias method: one look-up draws from any of many finite laws."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Bool, Float, UInt32

from jaxvlmc.base.scan import scan
from jaxvlmc.chains.streams import Draw


class AliasTable(eqx.Module):
    """Equally likely buckets, each shared between two outcomes by a 32-bit threshold."""

    thresholds: UInt32[jax.Array, " slots"]
    outcomes: UInt32[jax.Array, " 2*slots"]
    valid: Bool[jax.Array, ""]
    """Whether it was built from laws. Under a trace, nothing else can tell."""
    buckets: int = eqx.field(static=True)

    @classmethod
    def build(
        cls, probs: Float[jax.Array, "laws buckets"], outcomes: UInt32[jax.Array, "laws buckets"]
    ) -> "AliasTable":
        """Law i gives `outcomes[i, j]` with probability `probs[i, j]`. Rows are 2^k long."""
        # Without the barrier, XLA would interpret the whole build if `jit` closed over the laws.
        probs, outcomes = lax.optimization_barrier((lax.stop_gradient(probs), outcomes))
        thresholds, pairs = jax.vmap(_fill_buckets)(probs, outcomes)
        valid = (probs >= 0).all() & (abs(probs.sum(axis=1) - 1) < 1e-3).all()
        return cls(thresholds.ravel(), pairs.ravel(), valid, probs.shape[1])

    def draw(self, offset: jax.Array | int, draw: Draw) -> jax.Array:
        """An outcome of law number `offset / buckets`."""
        slot = (draw.bucket & (self.buckets - 1)) | offset
        return _take(self.outcomes, 2 * slot + (draw.level >= _take(self.thresholds, slot)))


def _take(table: jax.Array, index: jax.Array) -> jax.Array:
    return table.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _fill_buckets(probs: jax.Array, outcomes: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Fill one bucket a step: the lightest outcome left, topped up by the heaviest.

    Masses are fixed-point numbers of buckets, a whole part and a 32-bit fraction. The arithmetic
    is exact, so an outcome of mass 0 gets threshold 0 and never tops up another.
    """
    size = len(probs)
    probs, outcomes = lax.sort((probs, outcomes), num_keys=1)
    whole, fraction = _fixed_point(probs * size)

    def fill(carry: tuple[jax.Array, ...], _: jax.Array) -> tuple[tuple[jax.Array, ...], tuple]:
        light, heavy, left_whole, left_fraction = carry
        spent = left_whole < 1  # then the heaviest is itself light, and the next tops it up
        threshold = jnp.where(spent, left_fraction, fraction[light])
        pair = jnp.stack([jnp.where(spent, heavy, light), heavy - spent])
        heavy = heavy - spent
        total = jnp.where(spent, fraction[heavy], left_fraction) + threshold
        left_whole = jnp.where(spent, whole[heavy], left_whole) + (total < threshold) - 1
        full = ~spent & (whole[light] > 0)  # all that are left have exactly one bucket's mass
        pair = jnp.where(full, light, pair)
        return (light + ~spent, heavy, left_whole + full, total), (threshold, outcomes[pair])

    # The heaviest outcome takes what the others leave, and with it the rounding of `probs`.
    low, high = (fraction[:-1] & 0xFFFF).sum(dtype=jnp.uint32), fraction[:-1] >> 16
    high = high.sum(dtype=jnp.uint32) + (low >> 16)
    used = (high << 16) | (low & 0xFFFF)
    left = size - whole[:-1].sum(dtype=jnp.int32) - (high >> 16).astype(jnp.int32) - (used > 0)
    start = (jnp.int32(0), jnp.int32(size - 1), left, -used)
    return scan(fill, start, jnp.arange(size))[1]


def _fixed_point(mass: jax.Array) -> tuple[jax.Array, jax.Array]:
    whole = jnp.floor(mass)
    fraction = jnp.round((mass - whole) * 2.0**32)
    carry = fraction >= 2.0**32
    return whole.astype(jnp.int32) + carry, jnp.where(carry, 0, fraction).astype(jnp.uint32)
