"""From an information matrix to a covariance, and to the width of an interval."""

from statistics import NormalDist

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Float

from jaxvlmc.base.checks import as_scalar


def covariance(information: Float[jax.Array, "params params"]) -> Float[jax.Array, "params params"]:
    """The inverse. A direction that the data do not determine gets an enormous variance.

    This is Gauss-Jordan elimination written out, because LAPACK calls under `vmap` can stall
    XLA's thread pool on a CPU with few cores.
    """
    floor = 100 * jnp.finfo(information.dtype).eps
    scale = jnp.sqrt(jnp.maximum(jnp.diagonal(information), 1e-12))
    index = jnp.arange(len(scale))

    def sweep(k: jax.Array, matrix: jax.Array) -> jax.Array:
        flat = matrix[k, k] < floor
        pivot = jnp.where(flat, floor**2, matrix[k, k])
        # What is left of a flat direction's ties to later parameters is rounding error.
        column = jnp.where(flat & (index > k), 0, matrix[k]).at[k].set(-1)
        return matrix.at[k].set(0).at[:, k].set(0) - jnp.outer(column, column) / pivot

    swept = lax.fori_loop(0, len(scale), sweep, information / jnp.outer(scale, scale))
    return -swept / jnp.outer(scale, scale)


def standard_error(jacobian: jax.Array, spread: Float[jax.Array, "params params"]) -> jax.Array:
    """Those of probabilities with this Jacobian in the parameters; infinite where they pass 1."""
    error = jnp.sqrt((jnp.matmul(jacobian, spread, precision="highest") * jacobian).sum(axis=-1))
    return jnp.where(error < 1, error, jnp.inf)


def normal_quantile(confidence: float) -> float:
    """How many standard errors a two-sided interval reaches."""
    confidence = float(as_scalar("confidence", confidence, 0, 1))
    return NormalDist().inv_cdf(min((1 + confidence) / 2, 1 - 1e-16))
