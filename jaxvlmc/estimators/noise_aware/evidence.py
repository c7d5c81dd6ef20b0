"""Whether the data establish a noise level. Eps absorbs any misfit, so the fit is tested too."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from jaxvlmc.base import logs
from jaxvlmc.base.checks import AnyArray, is_traced
from jaxvlmc.counting.numbering import DenseNodes
from jaxvlmc.estimators.information import covariance, standard_error
from jaxvlmc.estimators.likelihood import gain
from jaxvlmc.estimators.noise_aware.model import TreeModel
from jaxvlmc.estimators.noise_aware.stepwise import Candidate, num_contexts

TEST_LEVEL = 0.01
HOMOGENEITY_LEVEL = 0.001

_DECISIVE, _OVERWHELMING = 6, 20  # in standard deviations
_LARGE_COUNT = 30
_TERMS = 100


def weigh(
    model: TreeModel, best: Candidate, clean_score: jax.Array, run_symbol: int | None
) -> tuple[dict[str, jax.Array], jax.Array]:
    """An estimate's `stats` and its kernel's standard errors, given the best score at eps = 0."""
    params = model.params(best.kernel, best.eps)
    point, family, m = model.evaluate(params), model.family, model.counts.shape[1]
    eps, free, pasts = best.eps, family.low < family.high, len(model.slot)
    fitted = jnp.ones(len(params), bool).at[-1].set(free)
    spread = covariance(point.information * jnp.outer(fitted, fitted) + jnp.diag(~fitted))
    error = jnp.where(free, jnp.sqrt(spread[-1, -1]), 0)
    identified = error < 0.5  # otherwise every eps is within two standard errors
    parameters = (m - 1) * num_contexts(best.mask, m) + (free & identified)
    freedom = expected_deviance(model.counts, point.probs) - parameters
    p_value = _tail(2 * point.loss, freedom)
    gained = 2 * (clean_score - best.score)
    clear = (gained > jnp.log(model.counts.sum())) & (~free | (eps > 2 * error)) & best.settled
    plausible = clear & (p_value >= TEST_LEVEL) & (~free | (eps < family.high))
    memory = memory_test(model.counts[:pasts], point.probs[:pasts], model.depth - 1, run_symbol)
    shallow = ~DenseNodes(m, model.depth).by_level(best.mask)[-1].any()
    stats = {
        "eps": jnp.where(identified, eps, jnp.nan),
        "eps_error": jnp.where(identified, error, jnp.inf),
        "noise_gain": gained,
        "deviance": 2 * point.loss,
        "degrees_of_freedom": freedom,
        "p_value": p_value,
        "p_value_memory": memory,
        "noise_plausible": plausible,
        "noise_supported": plausible & (~free | (shallow & (memory < TEST_LEVEL))),
    }
    return stats, standard_error(jax.jacfwd(model.laws)(params), spread)[model.slot]


@jax.jit(static_argnums=(2, 3))
def memory_test(
    counts: Float[AnyArray, "pasts symbols"],
    probs: Float[AnyArray, "pasts symbols"],
    depth: int,
    run_symbol: int | None,
) -> Float[jax.Array, ""]:
    """The p-value of all clean chains of this depth, against the older memory that `probs` has.

    It is a one-sided score test, given the counts of the chain's own words. A clean comb also has
    old memory, along the runs of one symbol, just where inflating that symbol puts it. So for a
    `run_symbol`, runs count only if they are decisive, and least if they grow ever more stable.
    """
    m, totals = counts.shape[1], counts.sum(axis=1)
    shape = (-1, m**depth, m)
    scores, variances = _memory_scores(counts.reshape(shape), probs.reshape(shape))

    def z(used: Any) -> jax.Array:
        variance = (variances * used).sum()
        return jnp.where(variance > 1e-6, (scores * used).sum() / jnp.sqrt(variance), -jnp.inf)

    if run_symbol is None:
        return jax.scipy.special.ndtr(-z(1))
    nodes = DenseNodes(m, round(math.log(len(counts), m)))
    runs = [nodes.pasts_ending_in((run_symbol,) * k) for k in range(depth, nodes.depth + 1)]
    goes_on = jnp.stack([jnp.average(probs[:, run_symbol], 0, totals * run) for run in runs])
    in_run = DenseNodes(m, depth).pasts_ending_in((run_symbol,) * depth)
    needed = jnp.where((jnp.diff(goes_on) < 0).any(), _DECISIVE, _OVERWHELMING)
    return jax.scipy.special.ndtr(-jnp.where(z(1) > needed, z(1), z(~in_run)))


def _memory_scores(counts: Any, probs: Any) -> tuple[jax.Array, jax.Array]:
    """From tables `[older, recent, next]`, a score and its variance for each recent word."""
    memory, clean = older_memory(counts, probs)
    totals = counts.sum(axis=2, keepdims=True)
    return (counts * memory).sum(axis=(0, 2)), (totals * clean * memory**2).sum(axis=(0, 2))


@jax.jit
def older_memory(counts: Any, probs: Any) -> tuple[jax.Array, jax.Array]:
    """The part of log `probs[older, recent, next]` that is due to older symbols.

    With it come the frequencies that the counts have after the recent symbols alone.
    """
    memory = jnp.log(probs.clip(1e-18))
    totals, pooled = counts.sum(axis=2, keepdims=True), counts.sum(axis=0)
    visits = pooled.sum(axis=1, keepdims=True)
    visits = jnp.where(visits > 0, visits, 1)
    clean = pooled / visits
    memory -= (totals * memory).sum(axis=0) / visits
    return memory - (clean * memory).sum(axis=2, keepdims=True), clean


def homogeneity(
    early: Float[np.ndarray, "pasts symbols"], late: Float[np.ndarray, "pasts symbols"]
) -> np.ndarray:
    """The p-value of the hypothesis that two parts of the data follow one law."""
    whole = early + late
    probs = whole / np.where(whole.any(axis=1, keepdims=True), whole.sum(axis=1, keepdims=True), 1)
    deviance = 2 * (gain(early, whole, np) + gain(late, whole, np)).sum()
    means = [expected_deviance(counts, probs) for counts in (early, late, whole)]
    return _tail(deviance, means[0] + means[1] - means[2])


def _tail(deviance: Any, freedom: Any) -> Any:
    from scipy import special

    xp, functions = (jnp, jax.scipy.special) if is_traced(deviance) else (np, special)
    tail = functions.gammaincc(xp.maximum(freedom, 1) / 2, xp.maximum(deviance, 0) / 2)
    return xp.where(freedom >= 0.5, tail, np.nan)


def expected_deviance(
    counts: Float[AnyArray, "pasts symbols"], probs: Float[AnyArray, "pasts symbols"]
) -> Any:
    """The mean deviance of counts drawn from `probs` with the same row totals.

    Large counts give m - 1 a row. Rare words do not, so their binomial means are summed exactly.
    """
    xp: Any = jnp if is_traced(counts, probs) else np
    totals, k = counts.sum(axis=1)[:, None, None], xp.arange(1, _TERMS + 1)
    p = xp.clip(probs, 1e-18, 1 - 1e-6)[:, :, None]
    mean = xp.maximum(totals, 1) * p
    ratios = logs.log(xp.maximum(totals - k + 1, 0) / k) + xp.log(p) - xp.log1p(-p)
    masses = xp.exp(totals * xp.log1p(-p) + xp.cumsum(ratios, axis=2))
    exact = (masses * 2 * k * xp.log(k / mean)).sum(axis=2, keepdims=True)
    return xp.where(mean < _LARGE_COUNT, exact, (1 - p) + (1 - p**2) / (6 * mean)).sum()
