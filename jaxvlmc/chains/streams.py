"""Random words addressed by key, stream and block, so that any stretch can be drawn alone."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import UInt32

MAX_BUCKETS = 2**16

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))


class Draw(NamedTuple):
    """The randomness of one look-up in an alias table."""

    level: jax.Array
    """32 bits, compared with a threshold."""
    bucket: jax.Array
    """Its low 16 bits choose the bucket."""


def seed_words(key: jax.Array) -> UInt32[jax.Array, " 2"]:
    """The 64 bits from which one sample's words derive."""
    return jax.random.bits(key, (2,), jnp.uint32)


def block_words(
    seed: UInt32[jax.Array, " 2"], blocks: UInt32[jax.Array, " blocks"], num_draws: int
) -> list[jax.Array]:
    """The words of the numbered blocks. Each two draws take three streams, and an odd one two."""
    streams = num_draws + (num_draws + 1) // 2
    return [threefry(seed, blocks, stream) for stream in range(streams)]


def as_draws(words: list[jax.Array], num_draws: int) -> list[Draw]:
    """Share out the result of `block_words`."""
    return [
        Draw(words[i // 2 * 3 + 1 + i % 2], words[i // 2 * 3] >> 16 * (i % 2))
        for i in range(num_draws)
    ]


def threefry(seed: jax.Array, counter: jax.Array, stream: int) -> jax.Array:
    """The first word of Threefry-2x32 with 20 rounds, the generator behind `jax.random`.

    JAX runs the rounds as a loop on CPU. Written out, they fuse into one vectorised pass.
    """
    keys = (seed[0], seed[1], seed[0] ^ seed[1] ^ 0x1BD11BDA)
    x, y = counter + keys[0], keys[1] + stream
    for group in range(1, 6):
        for rotation in _ROTATIONS[(group - 1) % 2]:
            x = x + y
            y = ((y << rotation) | (y >> (32 - rotation))) ^ x
        x, y = x + keys[group % 3], y + (keys[(group + 1) % 3] + group)
    return x
