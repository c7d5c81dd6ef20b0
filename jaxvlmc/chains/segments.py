"""A long scan, run exactly in segments side by side, for devices on which each step is costly."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from jaxvlmc.base.branch import in_any
from jaxvlmc.base.devices import on_cpu
from jaxvlmc.base.scan import scan

SEGMENT_STEPS = 128
LANES = 2**18
"""About as many as a large GPU runs at once."""

_FEWEST_SEGMENTS = 4
_WARM_UP = 48  # steps after which runs that share their random words have usually met

Step = Callable[[Any, Any], tuple[Any, jax.Array]]


def count_segments(steps: int, replicates: int) -> int:
    """How many segments to run at once: one on a CPU, or else a power of two."""
    segments = min(LANES // replicates, steps // SEGMENT_STEPS)
    if on_cpu() or segments < _FEWEST_SEGMENTS:
        return 1
    return 2 ** (segments.bit_length() - 1)


def scan_side_by_side(
    step: Step, state: Any, xs: Any, segments: int, unroll: int
) -> tuple[Any, jax.Array]:
    """The result of `lax.scan`, in this many segments. They must divide its length."""
    if segments == 1:
        return scan(step, state, xs) if on_cpu() else lax.scan(step, state, xs, unroll=unroll)
    return scan_in_segments(step, state, xs, segments, unroll)[:2]


def scan_in_segments(
    step: Step, state: Any, xs: Any, segments: int, unroll: int = 1
) -> tuple[Any, jax.Array, jax.Array]:
    """The result of `lax.scan(step, state, xs)`, and the number of passes that it took.

    Every segment starts from a guess, which a few steps before it improve, and then from where its
    predecessor ended, until no start changes. Each pass settles at least one more segment, so the
    result is exact. One pass usually settles all, and only the test after it waits for the host.
    """
    xs = jax.tree.map(lambda x: x.reshape(segments, -1, *x.shape[1:]), xs)
    state = jax.tree.map(jnp.asarray, state)
    run = jax.vmap(functools.partial(lax.scan, step, unroll=unroll))

    def handed_on(ends: Any) -> Any:
        return jax.tree.map(lambda s, end: jnp.concatenate([s[None], end[:-1]]), state, ends)

    def sweep(carry: tuple[Any, ...]) -> tuple[Any, ...]:
        starts, _, _, passes, _ = carry
        ends, ys = run(starts, xs)
        same = jax.tree.leaves(jax.tree.map(jnp.array_equal, starts, moved := handed_on(ends)))
        last = jax.tree.map(lambda end: end[-1], ends)
        return moved, last, ys, passes + 1, in_any(~jnp.array(same).all()) & (passes + 1 < segments)

    guess = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (segments, *jnp.shape(leaf))), state)
    guess = handed_on(run(guess, jax.tree.map(lambda x: x[:, -_WARM_UP:], xs))[0])
    ys = jnp.zeros_like(jax.eval_shape(run, guess, xs)[1])
    start = (guess, state, ys, jnp.int32(0), jnp.array(True))
    _, state, ys, passes, _ = lax.while_loop(lambda carry: carry[-1], sweep, start)
    return state, lax.collapse(ys, 0, 2), passes
