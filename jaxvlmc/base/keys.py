"""The kinds of JAX key, and the generator of the default kind."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp

THREEFRY = "threefry2x32"

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))


def generator(key: jax.Array) -> str:
    """The name of a key's generator. A raw uint32 key has the default one."""
    return str(jax.random.key_impl(key))


def one_key_at_a_time(fn: Callable[[jax.Array], Any], key: jax.Array) -> Callable[[jax.Array], Any]:
    """`fn`, such that `vmap` over keys of this kind gives what a loop over them would.

    Under `vmap`, the `rbg` generators draw a whole batch from its first key.
    """
    if generator(key) == THREEFRY:
        return fn

    def looped(argument: jax.Array) -> Any:  # a batching rule cannot close over traced values
        arrays, rest = eqx.partition(eqx.filter_closure_convert(fn, argument), eqx.is_array)
        call = jax.custom_batching.sequential_vmap(lambda own, x: eqx.combine(own, rest)(x))
        return call(arrays, argument)

    return looped


def fold_in_each(key: jax.Array, numbers: jax.Array) -> jax.Array:
    """`jax.random.fold_in(key, number)` for each number, in a form that is quick to compile."""
    if generator(key) != THREEFRY:
        return jax.lax.map(lambda number: jax.random.fold_in(key, number), numbers)
    words = jnp.stack(threefry(jax.random.key_data(key), jnp.uint32(0), numbers.astype("u4")), 1)
    is_raw = key.dtype == jnp.uint32
    return words if is_raw else jax.random.wrap_key_data(words, impl=THREEFRY)


def threefry(seed: jax.Array, counter: jax.Array, stream: Any) -> tuple[jax.Array, jax.Array]:
    """Threefry-2x32 with 20 rounds, the generator behind `jax.random`.

    JAX runs the rounds as a loop on CPU. Written out, they fuse into one vectorised pass.
    """
    keys = (seed[0], seed[1], seed[0] ^ seed[1] ^ 0x1BD11BDA)
    x, y = counter + keys[0], keys[1] + stream
    for group in range(1, 6):
        for rotation in _ROTATIONS[(group - 1) % 2]:
            x = x + y
            y = ((y << rotation) | (y >> (32 - rotation))) ^ x
        x, y = x + keys[group % 3], y + (keys[(group + 1) % 3] + group)
    return x, y
