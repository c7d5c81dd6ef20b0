"""Choices between two ways to the same result, which differ when values are traced."""

import functools
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax

from jaxvlmc.base.checks import is_traced
from jaxvlmc.base.devices import on_cpu


def compiled_if_traced(fn: Callable[..., Any]) -> Callable[..., Any]:
    """For a function written for both NumPy and JAX, so that `grad` without `jit` compiles once."""
    compiled = eqx.filter_jit(fn)

    @functools.wraps(fn)
    def call(*arguments: Any) -> Any:
        return (compiled if is_traced(arguments) else fn)(*arguments)

    return call


def branch(needed: Any, general: Callable[[], Any], fast: Callable[[], Any]) -> Any:
    """`general()` if it is needed, and otherwise `fast()`. Where both apply they must agree.

    Under `vmap`, `lax.cond` would run both. Here the whole batch takes one or the other.
    """
    if not is_traced(needed):
        return general() if needed else fast()
    # Without a checkpoint, a gradient would fill with zeros all that `general` might have stored.
    return jax.lax.cond(in_any(needed), jax.checkpoint(general), fast)  # pyright: ignore[reportPrivateImportUsage]


@jax.custom_batching.custom_vmap
def in_any(flag: jax.Array) -> jax.Array:
    """The flag; under `vmap`, whether any member of the batch has it."""
    return flag


@in_any.def_vmap
def _(size: int, batched: list[bool], flags: jax.Array) -> tuple[jax.Array, bool]:
    return in_any(flags.any()), False


def one_at_a_time(fn: Callable[..., Any]) -> Callable[..., Any]:
    """`fn`, such that on a CPU `vmap` loops over it. It must not close over traced values."""
    if not on_cpu():
        return fn

    def call(*arguments: Any) -> Any:
        arrays, rest = eqx.partition(arguments, eqx.is_array)
        return jax.custom_batching.sequential_vmap(lambda own: fn(*eqx.combine(own, rest)))(arrays)

    return call
