"""Walker's alias method: one look-up draws from any of many finite laws."""

import functools
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Bool, Complex64, Float, UInt32

from jaxvlmc.base.branch import compiled_if_traced
from jaxvlmc.base.checks import AnyArray, is_traced
from jaxvlmc.base.devices import on_cpu, using_cpu
from jaxvlmc.base.scan import scan
from jaxvlmc.chains.streams import Draw
from jaxvlmc.machines.machine import usual_size

MAX_FAST_SLOTS = 2**18
"""Larger tables take longer to build than longer blocks save."""

_NOTHING = 2.0**-80  # far below the resolution; NumPy and XLA differ on the smallest numbers
_PACKED_BITS = 15  # of each outcome. Past as many slots, XLA would split a look-up among threads


class AliasTable(eqx.Module):
    """Equally likely buckets, each shared between two outcomes by a 32-bit threshold.

    Attributes:
        entries: Each bucket's threshold and two outcomes. A CPU's time goes by the number of
            look-ups, so a small table packs them into one complex64, the only 64-bit type in
            32-bit mode. A large one lists them in turn.
        valid: Whether it was built from laws. Under a trace, nothing else can tell.
    """

    entries: Complex64[jax.Array, " entries"] | UInt32[jax.Array, " entries"]
    valid: Bool[AnyArray, "*batch"]
    buckets: int = eqx.field(static=True)

    @classmethod
    def build(
        cls,
        probs: Float[AnyArray, "laws buckets"],
        outcomes: UInt32[AnyArray, "laws buckets"],
        bound: int,
    ) -> "AliasTable":
        """Law i gives `outcomes[i, j]`, which is below `bound`, with probability `probs[i, j]`.

        Rows are 2^k long.
        """
        masses, valid = _sorted_masses(probs, outcomes)
        if not is_traced(masses):
            rows = np.minimum(np.arange(usual_rows(*probs.shape)), len(probs) - 1)
            masses = [each[rows] for each in masses]
        packed = max(bound, masses[0].size) <= 2**_PACKED_BITS
        with using_cpu():  # a bucket is filled at each step
            entries = _fill_rows(packed, *masses)
        if not on_cpu() and not is_traced(entries):
            entries = jax.device_put(np.asarray(entries))
        return cls(entries, valid, probs.shape[1])

    @property
    def num_laws(self) -> int:
        return len(self.entries) // (self.buckets if self._packed else 3 * self.buckets)

    @property
    def _packed(self) -> bool:
        return self.entries.dtype == jnp.complex64

    def draw(self, offset: jax.Array | int, draw: Draw) -> jax.Array:
        """An outcome of law number `offset / buckets`."""
        slot = (draw.bucket & (self.buckets - 1)) | offset
        if not self._packed:
            return _take(self.entries, 3 * slot + 1 + (draw.level >= _take(self.entries, 3 * slot)))
        entry = _take(self.entries, slot)
        low, high = entry.real.view(jnp.uint32), entry.imag.view(jnp.uint32)
        is_first = draw.level < (low | high >> 31 << 30)
        return jnp.where(is_first, high, high >> _PACKED_BITS) & (2**_PACKED_BITS - 1)


def usual_rows(rows: int, buckets: int) -> int:
    """A number of laws, rounded up while that is cheap, so that small tables compile once."""
    return usual_size(rows) if usual_size(rows) * buckets <= MAX_FAST_SLOTS else rows


def as_floats(probs: Any) -> AnyArray:
    """In the precision in use, so that a table is the same whether or not it is traced."""
    return probs if is_traced(probs) else np.asarray(probs, jnp.result_type(float))


def _take(table: jax.Array, index: jax.Array) -> jax.Array:
    return table.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


@compiled_if_traced
def _sorted_masses(probs: Any, outcomes: Any) -> tuple[tuple[Any, ...], Any]:
    """The arguments of `_fill_buckets` for each row, and whether all rows are laws."""
    xp: Any = jnp if is_traced(probs, outcomes) else np
    probs, size = lax.stop_gradient(probs) if xp is jnp else as_floats(probs), probs.shape[1]
    valid = xp.asarray((probs >= 0).all() & (abs(probs.sum(axis=1) - 1) < 1e-3).all())
    probs = xp.where((probs > _NOTHING) & (probs < 2), probs, 0)
    order = xp.argsort(probs, axis=1, stable=True)
    probs, outcomes = (xp.take_along_axis(each, order, axis=1) for each in (probs, outcomes))
    whole = xp.floor(probs * size)
    fraction = xp.round((probs * size - whole) * 2.0**32)
    carry = fraction >= 2.0**32
    whole, fraction = whole.astype("i4") + carry, xp.where(carry, 0, fraction).astype("u4")
    # The heaviest outcome takes what the others leave, and with it the rounding of `probs`.
    low, high = (fraction[:, :-1] & 0xFFFF).sum(axis=1, dtype="u4"), fraction[:, :-1] >> 16
    high = high.sum(axis=1, dtype="u4") + (low >> 16)
    used = (high << 16) | (low & 0xFFFF)
    left = size - whole[:, :-1].sum(axis=1, dtype="i4") - (high >> 16).astype("i4") - (used > 0)
    return (whole, fraction, outcomes, left, -used), valid


@functools.partial(jax.jit, static_argnums=0)
def _fill_rows(packed: bool, *masses: jax.Array) -> jax.Array:
    """The `entries` of a table."""
    # Without the barrier, XLA would interpret all this if `jit` closed over the laws.
    thresholds, pairs = jax.vmap(_fill_buckets)(*lax.optimization_barrier(masses))
    if not packed:
        return jnp.concatenate([thresholds[..., None], pairs], axis=-1).ravel()
    # Bit 30 moves out of the threshold. Without it no float is NaN, so `jax_debug_nans` is quiet.
    low = thresholds & ~np.uint32(2**30)
    high = pairs[..., 0] | pairs[..., 1] << _PACKED_BITS | thresholds >> 30 << 31
    return lax.complex(low.view(jnp.float32), high.view(jnp.float32)).ravel()


def _fill_buckets(
    whole: jax.Array, fraction: jax.Array, outcomes: jax.Array, *heaviest: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Fill one bucket a step: the lightest outcome left, topped up by the heaviest.

    Masses are fixed-point numbers of buckets, a whole part and a 32-bit fraction. The arithmetic
    is exact, so an outcome of mass 0 gets threshold 0 and never tops up another.
    """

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

    start = (jnp.int32(0), jnp.int32(len(whole) - 1), *heaviest)
    return scan(fill, start, jnp.arange(len(whole)))[1]
