"""Random words addressed by key, stream and block, so that any stretch can be drawn alone."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import UInt32

from jaxvlmc.base.keys import THREEFRY, generator, threefry

MAX_BUCKETS = 2**16
FEW_BUCKETS = 2**8
"""Two look-ups in tables of up to this width can share one hash."""

# `jax.random` counts up from 0 with the same key, and so never meets these.
BLOCK_STREAMS, START_STREAM, PRIOR_STREAMS = (np.uint32(2**31 + k * 2**24) for k in range(3))


class Draw(NamedTuple):
    """The randomness of one look-up in an alias table."""

    level: jax.Array
    """32 bits, compared with a threshold."""
    bucket: jax.Array
    """Its low bits choose the bucket."""

    def leftover(self) -> "Draw":
        """A second draw, from the 24 bits that a table of `FEW_BUCKETS` leaves unused.

        The two levels share their low 16 bits, which decide a look-up only if the high 16 tie with
        the threshold. So each draw is exact, and they are independent unless both tie.
        """
        return Draw(self.bucket >> 16 << 16 | self.level & 0xFFFF, self.bucket >> 8)


def seed_words(key: jax.Array) -> UInt32[jax.Array, " 2"]:
    """The 64 bits from which one sample's words derive."""
    if generator(key) == THREEFRY:
        return jax.random.key_data(key)
    return jax.random.bits(key, (2,), jnp.uint32)


def uniform(words: jax.Array) -> jax.Array:
    """In (0, 1], with 32 bits near 0."""
    return (words.astype(float) + 0.5) / 2.0**32


def block_words(
    seed: UInt32[jax.Array, "2 ..."], blocks: UInt32[jax.Array, "..."], num_draws: int
) -> list[jax.Array]:
    """For each draw, the two words of each numbered block, as the bits of one complex64.

    XLA on a CPU would run the whole hash once for each array that it has to store, and 32-bit
    mode has no other 64-bit type. Nothing does arithmetic on these numbers.
    """
    pairs = (threefry(seed, blocks, BLOCK_STREAMS + stream) for stream in range(num_draws))
    return [lax.complex(x.view(jnp.float32), y.view(jnp.float32)) for x, y in pairs]


def as_draws(words: list[jax.Array]) -> list[Draw]:
    """Unpack the result of `block_words`."""
    return [Draw(pair.real.view(jnp.uint32), pair.imag.view(jnp.uint32)) for pair in words]
