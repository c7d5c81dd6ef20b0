"""Checks on concrete input. Traced values pass unchecked, since they cannot be read."""

import math
import numbers
from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

AnyArray: TypeAlias = jax.Array | np.ndarray
"""A JAX array, a tracer or a NumPy array."""

MAX_TABLE_ENTRIES = 2**25
"""The largest dense table that we allocate. Work on one takes several copies of it."""

MAX_LENGTH = 2**31 - 2**20
"""The longest sample. Positions and counts are 32-bit integers."""

_MAX_FLOAT = 10**308
_SUM_TOLERANCE = 2e-6  # passes rows that were normalised in float32
_TRACED_TOLERANCE = 1e-4  # and those that were multiplied or solved for in float32


def is_traced(*trees: Any) -> bool:
    """Whether any leaf is a tracer, so that its value is not available on the host."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(trees))  # pyright: ignore[reportAttributeAccessIssue]


def as_parameter(name: str, value: Any) -> AnyArray:
    """A float leaf: NumPy float64 when concrete, so that no precision is lost to 32-bit mode."""
    if is_traced(value):
        return jnp.asarray(value, dtype=float)
    try:
        return np.array(value, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a number or a regular array, not {value!r}.") from None
    except OverflowError:
        raise ValueError(f"{name} holds a number above 1e308, which is too large.") from None


def as_scalar(name: str, value: Any, low: float = 0.0, high: float = math.inf) -> AnyArray:
    """A scalar parameter in [low, high]."""
    scalar = as_parameter(name, value)
    if scalar.ndim:
        raise ValueError(f"{name} must be one number, not {value!r}. Use jax.vmap for a batch.")
    if not is_traced(scalar) and not low <= scalar <= high:
        limits = f"be at least {low:g}" if high == math.inf else f"lie in [{low:g}, {high:g}]"
        raise ValueError(f"{name} must {limits}, but it is {float(scalar):g}.")
    return scalar


def as_size(name: str, value: Any, low: int = 0, high: float = math.inf) -> int:
    """A whole number in [low, high]. `1e5` counts as one."""
    if is_traced(value):
        raise ValueError(f"{name} sets the shape of an array, so it must be static under jit.")
    number = value.item() if getattr(value, "ndim", None) == 0 else value
    if isinstance(number, numbers.Rational) and abs(int(number.numerator)) > _MAX_FLOAT:
        raise ValueError(f"{name} has over 300 digits, which is far too large.")
    if not isinstance(number, numbers.Real) or not float(number).is_integer():
        raise ValueError(f"{name} must be a whole number, not {value!r}.")
    size = int(float(number))
    if size < low:
        raise ValueError(f"{name} must be at least {low}, but it is {size:,}.")
    if size > high:
        raise ValueError(f"{name} must be at most {int(high):,}, but it is {size:,}.")
    return size


def check_kind(name: str, value: Any, kind: Any, wanted: str) -> None:
    """Require an instance of `kind`. `wanted` says how to make one."""
    if not isinstance(value, kind):
        plain = isinstance(value, str | numbers.Real | type)
        given = f"{value!r:.60}" if plain else f"a {type(value).__name__}"
        raise ValueError(f"{name} must be {wanted}, not {given}.")


def check_key(key: Any) -> None:
    """Refuse a seed that stands where a key should."""
    check_kind("key", key, AnyArray, "a JAX key, as in key=jax.random.key(0)")


def check_laws(rows: AnyArray, describe: Callable[[int], str]) -> None:
    """Require each row to be a probability law. `describe(i)` names row i in the message."""
    if is_traced(rows):
        return
    rows = np.asarray(rows)
    in_range = np.all((rows >= 0) & (rows <= 1 + _SUM_TOLERANCE), axis=1)
    if not in_range.all():
        i = int(np.argmin(in_range))
        raise ValueError(f"{describe(i)} must lie in [0, 1], but they are {rows[i].tolist()}.")
    totals = rows.sum(axis=1)
    wrong = np.abs(totals - 1) > _SUM_TOLERANCE
    if wrong.any():
        i = int(np.argmax(wrong))
        raise ValueError(
            f"{describe(i)} must sum to 1, but they sum to {totals[i]:.8g}. "
            "Correct them, or divide them by their sum."
        )


def laws_or_nan(rows: AnyArray) -> AnyArray:
    """`check_laws` under a trace: all NaN unless each row on the last axis is a law."""
    xp = jnp if is_traced(rows) else np
    rows = xp.asarray(rows)
    valid = (rows >= 0).all() & (abs(rows.sum(axis=-1) - 1) < _TRACED_TOLERANCE).all()
    return rows * xp.where(valid, 1, np.nan).astype(rows.dtype)


def check_table(entries: int, what: str, cure: str) -> None:
    """Refuse a dense table that is too large, before it is allocated."""
    if entries > MAX_TABLE_ENTRIES:
        size = f"{entries:,}" if entries < 10**15 else f"about 10^{math.log10(entries):.0f}"
        raise ValueError(
            f"{what} is too large for memory: it needs {size} entries, and the limit is "
            f"{MAX_TABLE_ENTRIES:,}. {cure}"
        )
