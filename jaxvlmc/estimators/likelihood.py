"""Log-likelihoods of counts, in forms that keep their accuracy in float32."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxvlmc.base.checks import AnyArray
from jaxvlmc.counting.gains import gain_terms


def gain(child: AnyArray, parent: AnyArray, xp: Any) -> AnyArray:
    """What each row of `child` gains in log-likelihood under its own law over its parent's."""
    above = parent.sum(axis=-1, keepdims=True)
    fraction = child.sum(axis=-1, keepdims=True) / xp.where(above > 0, above, 1)
    return gain_terms(child, parent * fraction, xp).sum(axis=-1)


def half_deviance(rows: jax.Array, probs: jax.Array) -> jax.Array:
    """The total `gain` of counts over laws, in a form that can be differentiated twice."""
    # `gain` drops terms below rounding, and their curvature with them; the plain sum keeps it.
    plain = -(rows * jnp.log(jnp.where(probs > 0, probs, 1))).sum()
    return jax.lax.stop_gradient(gain(rows, probs, jnp).sum()) + (
        plain - jax.lax.stop_gradient(plain)
    )


def tie_width(values: AnyArray, xp: Any) -> float:
    """Scores of about 1 that are closer than this differ only by rounding."""
    return max(256 * float(xp.finfo(values.dtype).eps), 1e-10)


def log_likelihood(rows: np.ndarray, laws: np.ndarray | None = None) -> float:
    """The sum of c log p over counts, with p the rows of `laws` normalised, or their own."""
    laws, seen = rows if laws is None else laws, rows > 0
    totals = np.broadcast_to(laws.sum(axis=-1, keepdims=True), rows.shape)
    return float((rows[seen] * np.log(laws[seen] / totals[seen])).sum())
