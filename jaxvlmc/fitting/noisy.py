"""Fit a chain behind a noise to raw data, and check how far its eps can be believed."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from jaxvlmc.base.status import Status
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.counting.dense import Counts, accumulate, level_starts, node_words, word_code
from jaxvlmc.counting.host import count_on_host
from jaxvlmc.counting.sparse import SparseCounts
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.estimators.estimate import Estimate, smoothed_chain
from jaxvlmc.estimators.likelihood import log_likelihood
from jaxvlmc.estimators.noise_aware.estimator import NoiseAware
from jaxvlmc.estimators.noise_aware.evidence import HOMOGENEITY_LEVEL, homogeneity
from jaxvlmc.estimators.noise_aware.family import NoiseFamily
from jaxvlmc.estimators.noise_aware.scoring import TreeModel
from jaxvlmc.estimators.noise_aware.search import Candidate, penalty
from jaxvlmc.fitting.noisy_result import NoisyFit
from jaxvlmc.fitting.result import Fit
from jaxvlmc.fitting.selection import weighted_symbols
from jaxvlmc.noise.contaminated import Contaminated

_MAX_PARAMETERS = 1024
_PROFILE_POINTS = 10


def fit_noisy(dataset: Dataset, estimator: NoiseAware, clean: Fit, pseudocount: float) -> NoisyFit:
    """Select through the noise, at the depth of the plain fit `clean`."""
    alphabet, depth = dataset.alphabet, clean.stats["max_depth"]
    x, weights = weighted_symbols(dataset)
    counts = _dense_counts(x, weights, len(alphabet), depth)
    with jax.enable_x64(True):
        rule, (found, best, errors) = _select_with_room(estimator.on(alphabet), counts)
        family, slots = rule.family(len(alphabet)), rule.slots(len(alphabet), depth)
        halves = _halves(x, weights, len(alphabet), depth)
        steady = np.asarray(homogeneity(*halves))
        checks = _refits(counts, halves, family, best, slots) if rule.estimates_eps else {}

    tree = found.labelled_tree(alphabet)
    pasts = np.array([word_code(len(alphabet), word) for word in tree.words])
    hidden = VLMC(tree, best.kernel[pasts])
    source = Contaminated(hidden, estimator.noise(float(best.eps), alphabet))
    rows, stats = (
        found.look_up(tree.words),
        _plain_numbers(found.stats | {"p_value_halves": steady}),
    )
    stats["noise_supported"] &= not steady < HOMOGENEITY_LEVEL
    removed = stats["noise_supported"] or not estimator.estimates_eps
    through_noise = log_likelihood(np.asarray(counts.ragged[-1])) - stats["deviance"] / 2
    stats |= {
        "max_depth": depth,
        "positions_used": clean.stats["positions_used"],
        "log_likelihood": through_noise if removed else log_likelihood(rows),
        "depth_limit_reached": tree.height == depth,
        "noise_removed": removed,
    }
    model = hidden if removed else smoothed_chain(tree, rows, pseudocount)
    return NoisyFit(model, rows, stats | checks, source, errors[pasts], clean, estimator)


def _dense_counts(x: np.ndarray, weights: np.ndarray | None, m: int, depth: int) -> Counts:
    """The aligned counts as full tables."""
    pasts = node_words(m, depth, np.arange(m**depth))
    counts = count_on_host(x, weights, m, depth)
    if isinstance(counts, SparseCounts):  # the sample is shorter than the table
        counts = counts.grow(True, lambda nodes: nodes.totals > 0)
    rows = counts.view(True).look_up(pasts)
    return accumulate([*(np.zeros((m**k, m), rows.dtype) for k in range(depth)), rows])


def _select_with_room(
    rule: NoiseAware, counts: Counts
) -> tuple[NoiseAware, tuple[Estimate, Candidate, Any]]:
    """Raise the limit on contexts, unless the user set it, for as long as it binds."""
    m, chosen = counts.num_symbols, rule.max_contexts is not None
    while True:
        explained = rule.explain(counts)
        slots, most = rule.slots(m, counts.max_depth), _MAX_PARAMETERS // (m - 1)
        if chosen or explained[0].stats["status"] != Status.TOO_LARGE:
            return rule, explained
        if slots >= most:
            raise ValueError(
                f"The tree needs more than the {slots} contexts that NoiseAware can fit on {m} "
                "symbols. Lower max_depth (--max-depth)."
            )
        rule = rule.limited_to(min(3 * slots, most))


def _halves(x: np.ndarray, weights: np.ndarray | None, m: int, depth: int) -> list[np.ndarray]:
    """The deepest counts of the first and the second half of the data."""
    early, late = x.copy(), x.copy()
    early[len(x) // 2 :] = late[: len(x) // 2] = -1
    return [
        np.asarray(_dense_counts(h, weights, m, depth).ragged[-1], float) for h in (early, late)
    ]


def _refits(
    counts: Counts, halves: list[np.ndarray], family: NoiseFamily, best: Candidate, slots: int
) -> dict[str, Any]:
    """Eps refitted in ways that agree when it is a real error rate, and its profile likelihood."""
    rows, mask = np.asarray(counts.ragged[-1], float), np.asarray(best.mask)
    depth = counts.max_depth

    def refit(rows: np.ndarray, family: NoiseFamily, mask: np.ndarray) -> list[float]:
        return _refit(jnp.asarray(rows), family, jnp.asarray(mask), best, depth, slots).tolist()

    m = counts.num_symbols
    full = np.arange(len(mask)) < level_starts(m, depth)[-2]
    grid = np.linspace(0, float(family.high), _PROFILE_POINTS).round(4).tolist()
    gains = {eps: refit(rows, family.fixed_at(np.array(eps)), mask)[1] for eps in grid}
    return {
        "eps_halves": [refit(half, family, mask)[0] for half in halves],
        "eps_full_tree": refit(rows, family, full)[0] if m ** (depth - 1) <= slots else None,
        "eps_profile": [[eps, gain] for eps, gain in gains.items() if np.isfinite(gain)],
    }


@eqx.filter_jit
def _refit(
    rows: jax.Array, family: NoiseFamily, mask: jax.Array, best: Candidate, depth: int, slots: int
) -> jax.Array:
    """Eps and the gain in score over `best`, starting from its fit."""
    model = TreeModel(rows, family, mask, depth, slots)
    point, _ = model.fit(model.params(best.kernel, best.eps), jnp.array(jnp.inf))
    return jnp.stack([point.params[-1], best.score - point.loss - penalty(rows, mask)])


def _plain_numbers(stats: dict[str, Any]) -> dict[str, Any]:
    """Python numbers, with None for what the data do not determine."""
    return {name: value.item() if np.isfinite(value) else None for name, value in stats.items()}
