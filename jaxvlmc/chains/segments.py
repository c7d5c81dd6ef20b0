"""A long scan, run exactly in segments side by side, for devices on which each step is costly."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

SEGMENT_STEPS = 128
_LANES = 2**15  # about as many as a large GPU runs at once
_FEWEST_SEGMENTS = 8  # each is drawn about twice, so fewer would gain little


def count_segments(steps: int, replicates: int) -> int:
    """How many segments to run at once: one on a CPU, or when the replicates fill the device."""
    segments = min(_LANES // replicates, steps // SEGMENT_STEPS)
    return 1 if jax.default_backend() == "cpu" or segments < _FEWEST_SEGMENTS else segments


def scan_in_segments(
    step: Callable[[Any, Any], tuple[Any, jax.Array]], state: Any, xs: Any, segments: int
) -> tuple[Any, jax.Array, jax.Array]:
    """The result of `lax.scan(step, state, xs)`, and the number of passes that it took.

    Every segment starts from a guessed state, and then from where its predecessor ended, until
    no start changes. Each pass settles at least one more segment, so the result is exact. Runs
    that share their random words soon reach the same state, so two passes usually settle all.
    """
    xs = jax.tree.map(lambda x: x.reshape(segments, -1), xs)
    run = jax.vmap(functools.partial(lax.scan, step))

    def sweep(carry: tuple[Any, ...]) -> tuple[Any, ...]:
        starts, _, _, passes, _ = carry
        ends, ys = run(starts, xs)
        moved = jax.tree.map(lambda s, e: jnp.concatenate([s[:1], e[:-1]]), starts, ends)
        same = jax.tree.leaves(jax.tree.map(jnp.array_equal, starts, moved))
        last = jax.tree.map(lambda end: end[-1], ends)
        return moved, last, ys, passes + 1, jnp.array(same).all() | (passes + 1 >= segments)

    guess = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (segments, *jnp.shape(leaf))), state)
    ys = jnp.zeros_like(jax.eval_shape(run, guess, xs)[1])
    start = (guess, state, ys, jnp.int32(0), jnp.array(False))
    _, state, ys, passes, _ = lax.while_loop(lambda carry: ~carry[-1], sweep, start)
    return state, ys.ravel(), passes
