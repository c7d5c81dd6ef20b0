"""Log-likelihoods of counts, in forms that keep their accuracy in float32."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxvlmc.base.checks import AnyArray
from jaxvlmc.counting.levels import AbstractCounts


def share(counts: AbstractCounts, depth: int) -> AnyArray:
    """Each node's count as a fraction of its parent's."""
    above = counts.parent_totals(depth)
    return counts.totals(depth) / counts.xp.where(above > 0, above, 1)


def gain(child: AnyArray, parent: AnyArray, xp: Any) -> AnyArray:
    """What each row of `child` gains in log-likelihood under its own law over its parent's."""
    above = parent.sum(axis=-1, keepdims=True)
    fraction = child.sum(axis=-1, keepdims=True) / xp.where(above > 0, above, 1)
    return _gain_terms(child, parent * fraction, xp).sum(axis=-1)


def half_deviance(rows: jax.Array, probs: jax.Array) -> jax.Array:
    """The total `gain` of counts over laws, in a form that can be differentiated twice."""
    # `gain` drops terms below rounding, and their curvature with them; the plain sum keeps it.
    plain = -(rows * jnp.log(jnp.where(probs > 0, probs, 1))).sum()
    return jax.lax.stop_gradient(gain(rows, probs, jnp).sum()) + (
        plain - jax.lax.stop_gradient(plain)
    )


def node_gain(counts: AbstractCounts, depth: int) -> AnyArray:
    """The `gain` of each node at a depth, from only the cells that are stored."""
    xp, fraction, parent = counts.xp, share(counts, depth), counts.parent_cells(depth)
    expected = parent * counts.to_cells(depth, fraction)
    total = counts.sum_cells(depth, _gain_terms(counts.cells(depth), expected, xp))
    if counts.num_absent(depth) is None:
        return total
    # Each cell that is not stored has c = 0, so its term is e.
    above = counts.parent_totals(depth)
    absent = above - counts.sum_cells(depth, parent)
    return total + fraction * absent * (absent > 1e-13 * above)


def _gain_terms(child: AnyArray, expected: AnyArray, xp: Any) -> AnyArray:
    """c log(c / e) - (c - e), with e the count that the parent's law expects.

    The terms c - e add to zero over a row; subtracting them leaves terms that are small where c
    is close to e, so the error does not grow with the counts.
    """
    excess, seen, rounding = child - expected, child > 0, xp.finfo(expected.dtype).eps
    # The floor keeps the logarithm finite when c / e is below rounding.
    terms = child * xp.log1p(xp.maximum(excess * seen / (expected + ~seen), rounding - 1)) - excess
    return terms * (abs(excess) > 2 * rounding * expected)


def tie_width(values: AnyArray, xp: Any) -> float:
    """Scores of about 1 that are closer than this differ only by rounding."""
    return max(256 * float(xp.finfo(values.dtype).eps), 1e-10)


def log_likelihood(rows: np.ndarray, laws: np.ndarray | None = None) -> float:
    """The sum of c log p over counts, with p the rows of `laws` normalised, or their own."""
    laws, seen = rows if laws is None else laws, rows > 0
    totals = np.broadcast_to(laws.sum(axis=-1, keepdims=True), rows.shape)
    return float((rows[seen] * np.log(laws[seen] / totals[seen])).sum())
