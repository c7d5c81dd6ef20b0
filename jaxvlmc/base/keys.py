"""The kinds of JAX key."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax

THREEFRY = "threefry2x32"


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
