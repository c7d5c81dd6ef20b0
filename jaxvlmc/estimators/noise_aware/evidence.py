"""Whether the data establish a noise level. Eps absorbs any misfit, so the fit is tested too."""

import jax
import jax.numpy as jnp
from jaxtyping import Float

from jaxvlmc.estimators.information import covariance, standard_error
from jaxvlmc.estimators.likelihood import gain
from jaxvlmc.estimators.noise_aware.scoring import TreeModel
from jaxvlmc.estimators.noise_aware.search import Candidate, num_contexts

TEST_LEVEL = 0.01
HOMOGENEITY_LEVEL = 0.001

_LARGE_COUNT = 30
_TERMS = 100


def weigh(
    model: TreeModel, best: Candidate, clean_score: jax.Array
) -> tuple[dict[str, jax.Array], jax.Array]:
    """An estimate's `stats` and its kernel's standard errors, given the best score at eps = 0."""
    params = model.params(best.kernel, best.eps)
    point, family, m = model.evaluate(params), model.family, model.counts.shape[1]
    eps, free = best.eps, family.low < family.high
    fitted = jnp.ones(len(params), bool).at[-1].set(free)
    spread = covariance(point.information * jnp.outer(fitted, fitted) + jnp.diag(~fitted))
    error = jnp.where(free, jnp.sqrt(spread[-1, -1]), 0)
    identified = error < 0.5  # otherwise every eps is within two standard errors
    parameters = (m - 1) * num_contexts(best.mask, m) + (free & identified)
    freedom = expected_deviance(model.counts, point.probs) - parameters
    p_value = _tail(2 * point.loss, freedom)
    gained = 2 * (clean_score - best.score)
    inside = ~free | ((eps > 2 * error) & (eps < family.high))
    clear = gained > jnp.log(model.counts.sum())
    stats = {
        "eps": jnp.where(identified, eps, jnp.nan),
        "eps_error": jnp.where(identified, error, jnp.inf),
        "noise_gain": gained,
        "deviance": 2 * point.loss,
        "degrees_of_freedom": freedom,
        "p_value": p_value,
        "noise_supported": clear & inside & best.settled & (p_value >= TEST_LEVEL),
    }
    return stats, standard_error(jax.jacfwd(model.kernel)(params), spread)


@jax.jit
def homogeneity(
    early: Float[jax.Array, "pasts symbols"], late: Float[jax.Array, "pasts symbols"]
) -> Float[jax.Array, ""]:
    """The p-value of the hypothesis that two parts of the data follow one law."""
    whole = early + late
    probs = whole / jnp.where(whole.any(axis=1, keepdims=True), whole.sum(axis=1, keepdims=True), 1)
    deviance = 2 * (gain(early, whole, jnp) + gain(late, whole, jnp)).sum()
    means = [expected_deviance(counts, probs) for counts in (early, late, whole)]
    return _tail(deviance, means[0] + means[1] - means[2])


def _tail(deviance: jax.Array, freedom: jax.Array) -> jax.Array:
    tail = jax.scipy.special.gammaincc(jnp.maximum(freedom, 1) / 2, jnp.maximum(deviance, 0) / 2)
    return jnp.where(freedom >= 0.5, tail, jnp.nan)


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
