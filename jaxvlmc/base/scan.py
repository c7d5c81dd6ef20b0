"""`lax.scan` for long sequences."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

STRETCH = 64
"""Steps in an inner scan: enough for outputs of four bytes to fill 256."""


def scan(
    step: Callable[[Any, Any], tuple[Any, Any]], carry: Any, xs: Any, *, reverse: bool = False
) -> tuple[Any, Any]:
    """The result of `lax.scan`, in time that is linear in the length on every JAX.

    On a CPU, jaxlib 0.11.1 copies a loop's whole output to write less than 256 bytes into it.
    So the steps run in short stretches, each of which is written at once.
    """
    length = len(jax.tree.leaves(xs)[0])
    if length <= 4 * STRETCH:
        return lax.scan(step, carry, xs, reverse=reverse)
    padding = -length % STRETCH

    def cut(x: jax.Array) -> jax.Array:
        padded = jnp.concatenate([x, jnp.repeat(x[-1:], padding, axis=0)])
        return padded.reshape(-1, STRETCH, *x.shape[1:])

    def guarded(old: Any, item: tuple[jax.Array, Any]) -> tuple[Any, Any]:
        new, y = step(old, item[1])
        return jax.tree.map(lambda a, b: jnp.where(item[0], a, b), new, old), y

    def stretch(carry: Any, xs: Any) -> tuple[Any, Any]:
        return lax.scan(guarded if padding else step, carry, xs, reverse=reverse)

    xs = jax.tree.map(cut, xs)
    if padding:
        xs = ((jnp.arange(length + padding) < length).reshape(-1, STRETCH), xs)
    carry, ys = lax.scan(stretch, carry, xs, reverse=reverse)
    return carry, jax.tree.map(lambda y: lax.collapse(y, 0, 2)[:length], ys)
