"""Loops: `lax.scan` for long sequences, and one that serves NumPy and JAX alike."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from jaxvlmc.base.branch import in_any
from jaxvlmc.base.devices import on_cpu

STRETCH = 64
"""Steps in an inner scan: enough for outputs of four bytes to fill 256."""

_UNROLLED = 32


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


def repeat(
    step: Callable[[Any, Any], Any],
    carry: Any,
    times: int,
    xp: Any,
    needed: Callable[[Any], Any] | None = None,
) -> Any:
    """`carry = step(i, carry)` for i below `times`.

    Steps after `needed(carry)` turns false must change nothing, so that they may be skipped. An
    accelerator takes them all, fused, since it would wait for the host at each test.
    """
    if xp is not jnp:
        for i in range(times):
            if needed is None or needed(carry):
                carry = step(i, carry)
        return carry
    if not times:
        return carry
    if needed is None or not on_cpu():
        return lax.fori_loop(0, times, step, carry, unroll=1 if needed is None else _UNROLLED)
    return lax.while_loop(
        lambda state: (state[0] < times) & in_any(needed(state[1])),
        lambda state: (state[0] + 1, step(*state)),
        (jnp.int32(0), carry),
    )[1]
