"""Probabilities held as logarithms, so that none underflows: in NumPy, or in JAX when traced.

Minus infinity is an exact zero. Its logarithm has no derivative, so it carries the derivative of
the probability itself. A gradient at eps = 0, or in a forbidden transition, is then still exact.
Between `log` and `exp`, combine such numbers only with the functions here.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxvlmc.base.branch import compiled_if_traced
from jaxvlmc.base.checks import AnyArray, is_traced

_LARGEST_RATIO = 30.0  # the logarithm of the steepest slope that a zero is given
_UNROLLED = 4  # a sum of so few terms is written out, which fuses with its neighbours
_FEW = 256  # on so few numbers, NumPy spends its time on calls


def log(probs: Any) -> AnyArray:
    if is_traced(probs):
        return _log(probs)
    with np.errstate(divide="ignore"):
        return np.log(np.asarray(probs, np.float64))


def exp(logs: Any) -> AnyArray:
    return _exp(logs) if is_traced(logs) else np.exp(np.asarray(logs, np.float64))


@compiled_if_traced
def log_laws(rows: AnyArray) -> AnyArray:
    """`log` of laws on the last axis. A probability near 1 gets its digits from the others."""
    xp = jnp if is_traced(rows) else np
    fixed = lax.stop_gradient(rows) if xp is jnp else np.asarray(rows, np.float64)
    others = xp.where(fixed > 0.5, 0, fixed).sum(axis=-1, keepdims=True)
    near_one = (others < 0.01) & (abs(fixed + others - 1) < 2e-6)
    plain = log(xp.where(near_one, rows, 1))
    exact = xp.log1p(-xp.where(near_one, others, 0))
    slope = plain - lax.stop_gradient(plain) if xp is jnp else 0
    return xp.where(near_one, exact + slope, log(rows))


def times(*factors: Any) -> AnyArray:
    """The product, with broadcasting."""
    if is_traced(factors):
        return _sum_product(_along(()), tuple(map(jnp.asarray, factors)), None)
    return np.asarray(functools.reduce(operator.add, map(np.asarray, factors)))


def divide(numerator: AnyArray, denominator: AnyArray) -> AnyArray:
    """The ratio. A denominator of zero counts as 1."""
    xp = jnp if is_traced(numerator, denominator) else np
    return times(numerator, -_or_one(denominator, xp))


def total(*factors: Any, axis: int | tuple[int, ...] | None = None) -> AnyArray:
    """The sum of the product along some axes, by default all."""
    ndim = max(map(np.ndim, factors))
    axes = range(ndim) if axis is None else np.atleast_1d(axis) % ndim
    if len(axes) == 1 and max(map(np.size, factors)) <= _FEW and not is_traced(factors):
        with np.errstate(invalid="ignore"):
            return np.asarray(np.logaddexp.reduce(times(*factors), int(axes[0])))
    return _apply(_along(tuple(map(int, axes))), factors, None)


def segment_total(*factors: Any, segments: AnyArray, size: int) -> AnyArray:
    """Sums of the product by `segments`, which gives a number below `size` on its first axes."""
    return _apply(_by_segment(size), factors, segments)


class _Sum(NamedTuple):
    """Which terms go together. Each function also takes the segments and the array namespace."""

    add: Callable[..., Any]
    largest: Callable[..., Any]
    spread: Callable[..., Any]
    """From a value for each sum, one for each term."""


@functools.cache
def _along(axes: tuple[int, ...]) -> _Sum:
    def reduce(pair: str, whole: str, terms: Any, _: None, xp: Any) -> Any:
        if len(axes) == 1 and 0 < terms.shape[axes[0]] <= _UNROLLED:
            return functools.reduce(getattr(xp, pair), xp.unstack(terms, axis=axes[0]))
        return getattr(xp, whole)(terms, axis=axes)

    return _Sum(
        functools.partial(reduce, "add", "sum"),
        functools.partial(reduce, "maximum", "max"),
        lambda values, _, xp: xp.expand_dims(values, axes),
    )


@functools.cache
def _by_segment(size: int) -> _Sum:
    def reduce(ufunc: Any, method: str, empty: float, terms: Any, segments: Any, xp: Any) -> Any:
        result = xp.full((size, *terms.shape[segments.ndim :]), empty, terms.dtype)
        if xp is jnp:
            return getattr(result.at[segments], method)(terms)
        width = result.size // max(size, 1)  # NumPy is fast only along one axis
        places = segments if width == 1 else segments[..., None] * width + np.arange(width)
        ufunc.at(result.ravel(), places.ravel(), terms.ravel())
        return result

    return _Sum(
        functools.partial(reduce, np.add, "add", 0),
        functools.partial(reduce, np.maximum, "max", -np.inf),
        lambda values, segments, _: values[segments],
    )


def _apply(how: _Sum, factors: tuple[Any, ...], segments: Any) -> AnyArray:
    if is_traced(factors, segments):
        return _sum_product(how, tuple(map(jnp.asarray, factors)), segments)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(_log_sum(how, times(*factors), segments, np))


def _log_sum(how: _Sum, terms: Any, segments: Any, xp: Any) -> Any:
    """A term that dominates is left out of the sum, so that those below its rounding count.

    A second derivative through a scan bypasses the custom rule, so this has the right one itself.
    """
    top = how.largest(lax.stop_gradient(terms) if xp is jnp else terms, segments, xp)
    below = terms - how.spread(_or_one(top, xp), segments, xp)
    whole = how.add(xp.exp(below), segments, xp)
    rest = how.add(xp.exp(below) - (below > -1), segments, xp)
    return top + xp.log1p(xp.where(whole < 1.2, rest, whole - 1))


def _or_one(logs: Any, xp: Any) -> Any:
    return xp.where(logs == -np.inf, 0, logs)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _sum_product(how: _Sum, factors: tuple[Any, ...], segments: Any) -> jax.Array:
    terms = functools.reduce(operator.add, factors)
    return terms if how is _along(()) else _log_sum(how, terms, segments, jnp)


@_sum_product.defjvp
def _sum_product_jvp(how: _Sum, primals: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    """A term moves with all its factors if none is zero, with its only zero, or not at all."""
    factors, segments = primals
    result = _sum_product(how, factors, segments)
    is_zero = [jnp.asarray(factor == -np.inf, jnp.int32) for factor in factors]
    zeros = functools.reduce(operator.add, is_zero)
    rest = functools.reduce(operator.add, (_or_one(factor, jnp) for factor in factors))
    ratio = rest - how.spread(_or_one(result, jnp), segments, jnp)
    moves = (jnp.where(zeros == own, t, 0) for own, t in zip(is_zero, tangents[0], strict=True))
    weight = jnp.exp(jnp.minimum(ratio, _LARGEST_RATIO))
    return result, how.add(weight * functools.reduce(operator.add, moves), segments, jnp)


@jax.custom_jvp
def _log(probs: jax.Array) -> jax.Array:
    return jnp.where(probs == 0, -np.inf, jnp.log(jnp.where(probs == 0, 1, probs)))


_log.defjvps(lambda tangent, _, probs: tangent / jnp.where(probs == 0, 1, probs))


@jax.custom_jvp
def _exp(logs: jax.Array) -> jax.Array:
    return jnp.exp(logs)


_exp.defjvps(lambda tangent, probs, logs: tangent * jnp.where(logs == -np.inf, 1, probs))
