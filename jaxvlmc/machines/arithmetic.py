"""The kinds of number in which a recursion over time can run."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxvlmc.base import logs
from jaxvlmc.base.branch import branch, compiled_if_traced
from jaxvlmc.base.checks import AnyArray, is_traced
from jaxvlmc.machines.machine import Machine

_WIDEST_RANGE = math.log(1e-30)
_NEAR_ONE = math.log(0.999)  # above this, a probability's rounding is large beside its logarithm


class Arithmetic(NamedTuple):
    """`total(*factors, axis, noise)` sums a product. Only a random choice reads `noise`."""

    from_log: Callable[[AnyArray], Any]
    to_log: Callable[[jax.Array], Any]
    to_plain: Callable[[jax.Array], Any]
    divide: Callable[[jax.Array, jax.Array], Any]
    total: Callable[..., Any]
    segment_total: Callable[..., Any]


def _plain_total(*factors: Any, axis: Any = None, noise: Any = None) -> jax.Array:
    return jnp.sum(math.prod(factors), axis=axis)


def _plain_segment_total(*factors: Any, segments: jax.Array, size: int) -> jax.Array:
    terms = jnp.asarray(math.prod(factors))
    return jnp.zeros(size, terms.dtype).at[segments].add(terms, mode="promise_in_bounds")


def _log_total(*factors: Any, axis: Any = None, noise: Any = None) -> Any:
    return logs.total(*factors, axis=axis)


def _choice(*factors: Any, axis: int = 0, noise: Any = None) -> jax.Array:
    """The largest term; or with Gumbel noise, the sum. Its derivative follows the term chosen."""
    terms = jnp.asarray(sum(factors))
    fixed = lax.stop_gradient(terms)
    value = fixed.max(axis=axis) if noise is None else jax.nn.logsumexp(fixed, axis=axis)
    ranks = fixed if noise is None else fixed + noise
    index = lax.broadcasted_iota(jnp.int32, terms.shape, axis)
    first = ranks.argmax(axis=axis, keepdims=True)
    chosen = jnp.where((index == first) & (fixed > -np.inf), terms, 0).sum(axis=axis)
    return value + (chosen - lax.stop_gradient(chosen))


PROBABILITIES = Arithmetic(
    logs.exp,
    logs.log,
    jnp.asarray,
    lambda top, bottom: top / jnp.where(bottom == 0, 1, bottom),
    _plain_total,
    _plain_segment_total,
)
LOGARITHMS = Arithmetic(
    jnp.asarray, jnp.asarray, logs.exp, logs.divide, _log_total, logs.segment_total
)
CHOICES = LOGARITHMS._replace(
    divide=lambda top, bottom: top - jnp.where(bottom == -np.inf, 0, bottom), total=_choice
)


@compiled_if_traced
def needs_logarithms(log_probs: AnyArray, memory: int) -> Any:
    """Whether plain probabilities, which are several times faster, could lose digits that matter.

    Two states that emit the same `memory` symbols meet. So the probabilities that they give any
    future differ by at most the smallest transition to that power, whatever is observed.
    """
    return ~(((memory + 1) * log_probs.min() > _WIDEST_RANGE) & (log_probs.max() < _NEAR_ONE))


def in_safe_arithmetic(machine: Machine, run: Callable[..., Any], *arguments: Any) -> Any:
    """`run(numbers, *arguments)`, compiled: in probabilities if that is safe, else in logs."""
    needed = needs_logarithms(machine.log_probs, machine.memory)
    return _run(run, needed if is_traced(needed) else bool(needed), arguments)


@eqx.filter_jit
def _run(run: Callable[..., Any], needed: Any, arguments: tuple[Any, ...]) -> Any:
    return branch(
        needed, lambda: run(LOGARITHMS, *arguments), lambda: run(PROBABILITIES, *arguments)
    )
