"""Fit a chain behind a noise to raw data, and check how far its eps can be believed."""

import dataclasses
from typing import Any

import jax
import numpy as np

from jaxvlmc.base.devices import using_cpu
from jaxvlmc.base.status import Status
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.counting.dense import Counts
from jaxvlmc.counting.host import count_densely
from jaxvlmc.counting.numbering import DenseNodes
from jaxvlmc.counting.positions import count_reaching
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.data.symbols import BREAK
from jaxvlmc.estimators.bic import BIC
from jaxvlmc.estimators.estimate import Estimate
from jaxvlmc.estimators.likelihood import log_likelihood
from jaxvlmc.estimators.noise_aware import evidence
from jaxvlmc.estimators.noise_aware.estimator import NoiseAware
from jaxvlmc.estimators.noise_aware.family import NoiseFamily
from jaxvlmc.estimators.noise_aware.model import scored_rows
from jaxvlmc.estimators.noise_aware.profile import MAX_STATES, Profile, profile, refit_eps
from jaxvlmc.estimators.noise_aware.residuals import residual_tests
from jaxvlmc.estimators.noise_aware.stepwise import Candidate
from jaxvlmc.fitting.noisy_result import NoisyFit, objection
from jaxvlmc.fitting.result import Fit
from jaxvlmc.fitting.selection import select, weighted_symbols
from jaxvlmc.noise.contaminated import Contaminated

_MAX_PARAMETERS = 1024
_USUAL_HIDDEN_DEPTH = 5
_OLDER_SYMBOLS = 3  # how far beyond the hidden depth the evidence for noise is sought
_MAX_WORDS = 2**14
_COUNTS_PER_CELL = 20


@dataclasses.dataclass(frozen=True, eq=False)
class _Sample:
    x: np.ndarray
    weights: np.ndarray | None
    num_symbols: int

    def rows(self, depth: int) -> np.ndarray:
        """The counts after each past of this depth that was seen whole."""
        counts = count_densely(self.x, self.weights, self.num_symbols, depth, False)
        return np.asarray(counts.ragged[-1], float)

    def halves(self) -> list["_Sample"]:
        early, late = self.x.copy(), self.x.copy()
        early[len(early) // 2 :] = late[: len(late) // 2] = BREAK
        return [dataclasses.replace(self, x=half) for half in (early, late)]

    def long_rows(self, depth: int) -> np.ndarray | None:
        """`rows` for pasts longer than `depth`, unless every hidden chain cannot be tried."""
        m, kept = self.num_symbols, count_reaching(self.x, self.weights, depth + _OLDER_SYMBOLS)
        longer = range(depth + 2, len(kept))
        fits = [k for k in longer if m ** (k + 1) <= _MAX_WORDS and 2 * kept[k] >= kept[depth]]
        return self.rows(max(fits, default=depth + 1)) if m**depth <= MAX_STATES else None


def fit_noisy(
    dataset: Dataset, estimator: NoiseAware, depth: int, depth_given: bool, pseudocount: float
) -> NoisyFit:
    """Select through the noise. A claim must hold against every clean chain of a given depth."""
    alphabet, m = dataset.alphabet, len(dataset.alphabet)
    sample, rule = _Sample(*weighted_symbols(dataset), m), estimator.on(alphabet)
    counts = count_densely(sample.x, sample.weights, m, depth, True)
    family, nodes = rule.family(m), DenseNodes(m, depth)
    levels = Profile.flat(family) if rule.estimates_eps else None

    def behind_noise(found: Estimate, best: Candidate) -> tuple[VLMC, Contaminated]:
        tree = found.labelled_tree(alphabet)
        hidden = VLMC(tree, best.kernel[nodes.past_ending_in(tree.words)])
        return hidden, Contaminated(hidden, estimator.noise(float(best.eps), alphabet))

    with using_cpu(), jax.enable_x64(True):  # an accelerator would wait for the host at each step
        found, best, errors = _select_with_room(rule, counts, family)
        hidden, source = behind_noise(found, best)
        usual = max(min(depth, _USUAL_HIDDEN_DEPTH), hidden.tree.height)
        hidden_depth = depth if depth_given else usual
        rows = sample.long_rows(hidden_depth) if rule.estimates_eps else None
        if rows is not None:
            levels = profile(rows, _laws_after(rows, source), family, hidden_depth)
            low, high = levels.interval(0.999)
            if not low <= best.eps <= high:  # eps stood in for memory that the tree lacks
                narrowed = family.between(np.array(low), np.array(high))
                found, best, errors = _select_with_room(rule, counts, narrowed)
                hidden, source = behind_noise(found, best)
        halves = [half.rows(depth) for half in sample.halves()]
        tests = found.stats | {"p_value_halves": evidence.homogeneity(*_well_filled(halves))}
        stats: Any = {k: v.item() if np.isfinite(v) else None for k, v in tests.items()}
        if levels is not None:
            stats |= _beyond_the_tree(rows, hidden_depth, source, rule, levels)
            stats["eps_halves"] = _refits(sample, rows, hidden_depth, family, hidden, depth)
        stats["noise_supported"] = objection(stats, levels) is None
        if levels is not None and stats["noise_plausible"]:
            stats |= residual_tests(source.predict_proba, sample.x, sample.weights, depth)
            stats["noise_supported"] = objection(stats, levels) is None
        through_noise = log_likelihood(np.asarray(scored_rows(counts))) - stats["deviance"] / 2

    clean = Fit.of(select(dataset, BIC(), depth), dataset, BIC(), pseudocount)
    plain = Fit.of(dataclasses.replace(found, stats={}), dataset, estimator, pseudocount)
    stats = plain.stats | stats | {"noise_removed": stats["noise_supported"] or levels is None}
    if stats["noise_removed"]:
        parameters = stats["parameters"] + rule.estimates_eps
        stats |= {
            "log_likelihood": through_noise,
            "parameters": parameters,
            "aic": 2 * (parameters - through_noise),
            "bic": parameters * float(np.log(stats["positions_used"])) - 2 * through_noise,
        }
    model = hidden if stats["noise_removed"] else plain.model
    errors = errors[nodes.past_ending_in(hidden.tree.words)]
    fields = (model, plain.counts, stats, source, errors, clean, levels)
    return NoisyFit(*fields, estimator=estimator, data=dataset)


def _select_with_room(
    rule: NoiseAware, counts: Counts, family: NoiseFamily
) -> tuple[Estimate, Candidate, Any]:
    """Raise the limit on contexts, unless the user set it, for as long as it binds."""
    m, chosen = counts.num_symbols, rule.max_contexts is not None
    while True:
        explained = rule.explain(counts, family)
        slots, most = rule.slots(m, counts.max_depth), _MAX_PARAMETERS // (m - 1)
        if chosen or explained[0].stats["status"] != Status.TOO_LARGE:
            return explained
        if slots >= most:
            raise ValueError(
                f"The tree needs more than the {slots} contexts that NoiseAware can fit on {m} "
                "symbols. Lower max_depth (--max-depth)."
            )
        rule = rule.limited_to(min(3 * slots, most))


def _beyond_the_tree(
    rows: np.ndarray | None,
    depth: int,
    source: Contaminated,
    rule: NoiseAware,
    levels: Profile,
) -> dict[str, Any]:
    """What words longer than `depth` say of eps, whatever the hidden tree."""
    stats = {"hidden_depth": depth, "p_value_drift": None, "p_value_runs": None}
    if rows is None:
        return stats | {"p_value_memory": None, "eps_full_tree": None, "eps_profile": []}
    probs = _laws_after(rows, source)
    return stats | {
        "p_value_memory": float(evidence.memory_test(rows, probs, depth, rule.run_symbol)),
        "eps_full_tree": levels.best,
        "eps_profile": np.column_stack([levels.eps, levels.log_likelihood]).tolist(),
    }


def _laws_after(rows: np.ndarray, source: Contaminated) -> np.ndarray:
    """The source's law of the next symbol, after each past that has a row."""
    length = round(np.log(rows.size) / np.log(source.num_symbols))
    joint = np.maximum(source.block_law(length), 1e-300).reshape(rows.shape)
    return joint / joint.sum(axis=1, keepdims=True)


def _well_filled(tables: list[np.ndarray]) -> list[np.ndarray]:
    """The same counts after shorter pasts, if need be. A test on sparse ones rejects too often."""
    m = tables[0].shape[1]
    while len(tables[0]) > m and sum(map(np.sum, tables)) < _COUNTS_PER_CELL * tables[0].size:
        tables = [table.reshape(m, -1, m).sum(axis=0) for table in tables]
    return tables


def _refits(
    sample: _Sample,
    rows: np.ndarray | None,
    hidden_depth: int,
    family: NoiseFamily,
    chain: VLMC,
    depth: int,
) -> list[float] | None:
    """Eps from each half of the data, on the chosen tree. The profile's sizes compile nothing."""
    m, height = chain.num_symbols, chain.tree.height
    if rows is not None and height <= hidden_depth:
        height, depth = hidden_depth, round(np.log(len(rows)) / np.log(m))
    if m**height > MAX_STATES:
        return None
    nodes, pasts = chain.tree.nodes, np.ndindex(*(m,) * height)
    slot = np.array([nodes.row[nodes.longest_suffix(past)] for past in pasts])
    kernel = np.asarray(chain.probs)[slot]
    return [refit_eps(half.rows(depth), family, slot, kernel) for half in sample.halves()]
