"""What counts gain in log-likelihood under their own law, in a form that is accurate in float32."""

from typing import Any

import jax
import jax.numpy as jnp

from jaxvlmc.base.checks import AnyArray
from jaxvlmc.base.devices import on_cpu

FEW_NODES = 64
"""A level of up to this size takes longer to compile than to compute."""


def gain_terms(counts: AnyArray, expected: AnyArray, xp: Any) -> AnyArray:
    """c log(c / e) - (c - e), with e the count that another law expects.

    The terms c - e add to zero over a row. Subtracting them leaves terms that are small where c is
    close to e, and that rounding c / e does not change, so the error does not grow with the counts.
    """
    seen, limits = counts > 0, xp.finfo(expected.dtype)
    ratio = counts / (expected + ~seen)
    excess = xp.minimum(ratio, limits.max) - 1
    terms = counts * xp.log(xp.maximum(ratio, limits.tiny)) - expected * excess
    return terms * (abs(excess) > 2 * limits.eps)


def column_gains(table: jax.Array, parents: jax.Array) -> jax.Array:
    """The gain of each column of counts over that of `parents`. A row is a next symbol."""
    table, parents = table.astype(float), parents.astype(float)
    above = add_rows(parents)
    fraction = add_rows(table) / jnp.where(above > 0, above, 1)
    if not on_cpu() or fraction.size <= 2 * FEW_NODES:
        return gain_terms(table, parents * fraction, jnp).sum(axis=0)  # pyright: ignore[reportReturnType]

    def add(symbol: jax.Array, total: jax.Array) -> jax.Array:
        return total + gain_terms(table[symbol], parents[symbol] * fraction, jnp)

    # Fused with the sum over symbols, the logarithms would not be vectorised.
    return jax.lax.fori_loop(0, len(table), add, jnp.zeros_like(fraction))


def add_rows(table: Any) -> Any:
    """The sum along the first axis. On a CPU, a few rows add far faster when written out."""
    return sum(table[1:], table[0]) if len(table) <= 4 else table.sum(axis=0, dtype=table.dtype)
