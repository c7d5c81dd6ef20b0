"""Whether the data establish a noise level. Eps absorbs any misfit, so the fit is tested too."""

import jax
import jax.numpy as jnp
from jaxtyping import Float

from jaxvlmc.estimators.information import covariance
from jaxvlmc.estimators.noise_aware.scoring import TreeModel
from jaxvlmc.estimators.noise_aware.search import Candidate, num_contexts

TEST_LEVEL = 0.01

_LARGE_COUNT = 30
_TERMS = 100


def weigh(model: TreeModel, best: Candidate, clean_score: jax.Array) -> dict[str, jax.Array]:
    """The `stats` of a noise-aware estimate, given the best score with eps = 0."""
    point, family, m = model.evaluate(best.params), model.family, model.counts.shape[1]
    eps, free = best.params[-1], family.low < family.high
    error = jnp.where(free, jnp.sqrt(covariance(point.information)[-1, -1]), 0)
    identified = error < 0.5  # otherwise every eps is within two standard errors
    parameters = (m - 1) * num_contexts(best.mask, m) + (free & identified)
    freedom = expected_deviance(model.counts, model.predict(best.params)) - parameters
    tail = jax.scipy.special.gammaincc(jnp.maximum(freedom, 1) / 2, jnp.maximum(point.loss, 0))
    p_value = jnp.where(freedom >= 0.5, tail, jnp.nan)
    gained = 2 * (clean_score - best.score)
    inside = ~free | ((eps > 2 * error) & (eps < family.high))
    clear = gained > jnp.log(model.counts.sum())
    return {
        "eps": jnp.where(identified, eps, jnp.nan),
        "eps_error": jnp.where(identified, error, jnp.inf),
        "noise_gain": gained,
        "deviance": 2 * point.loss,
        "degrees_of_freedom": freedom,
        "p_value": p_value,
        "noise_supported": clear & inside & best.settled & (p_value >= TEST_LEVEL),
    }


def expected_deviance(
    counts: Float[jax.Array, "pasts symbols"], probs: Float[jax.Array, "pasts symbols"]
) -> Float[jax.Array, ""]:
    """The mean deviance of counts drawn from `probs` with the same row totals.

    Large counts give m - 1 a row. Rare words do not, so their binomial means are summed exactly.
    """
    totals, k = counts.sum(axis=1)[:, None, None], jnp.arange(1, _TERMS + 1)
    p = jnp.clip(probs, 1e-18, 1 - 1e-6)[:, :, None]
    mean = jnp.maximum(totals, 1) * p
    ratios = jnp.log(jnp.maximum(totals - k + 1, 0) / k) + jnp.log(p) - jnp.log1p(-p)
    masses = jnp.exp(totals * jnp.log1p(-p) + jnp.cumsum(ratios, axis=2))
    exact = (masses * 2 * k * jnp.log(k / mean)).sum(axis=2, keepdims=True)
    return jnp.where(mean < _LARGE_COUNT, exact, (1 - p) + (1 - p**2) / (6 * mean)).sum()
