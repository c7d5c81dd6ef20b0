"""Find where a sequence passes from one chain to another."""

import math
from typing import Any

import numpy as np

from jaxvlmc.base.checks import as_scalar, as_size
from jaxvlmc.counting.positions import times_reaching
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.estimators.bayes import Bayes
from jaxvlmc.fitting.changes.candidates import MAX_CHANGES, search
from jaxvlmc.fitting.changes.evidence import Evidence
from jaxvlmc.fitting.changes.result import Segmentation
from jaxvlmc.fitting.selection import choose_depth, weighted_symbols

_DEFAULT_CONTEXTS = 4096
_CONCENTRATIONS = np.array([2, 8, 32, 1024])
_MAX_SYMBOLS, _MAX_DEPTH, _MAX_CANDIDATES = 256, 100, 10_000
_MAX_POSITIONS, _MAX_WORK = 5 * 10**7, 2**31


def segment(
    data: Any,
    *,
    max_depth: int | None = None,
    max_changes: int | None = None,
    alphabet: Any = None,
    beta: float | None = None,
    min_bayes_factor: float = 20,
    max_candidates: int = 4000,
) -> Segmentation:
    """The posterior over change points of Lungu, Papageorgiou and Kontoyiannis, without MCMC.

    Each segment has its own tree and laws, under the prior of `Bayes`. Its contexts reach back
    into the segment before. The number of cuts is uniform up to `max_changes`, and their places
    have a prior that is proportional to the product of the segments' lengths.

    Short data are solved exactly. On longer data the candidates for a cut are a grid, with extra
    points round short stretches that stand out. Cells are divided where the posterior is large,
    until another round moves no number's probability by more than 0.005. The best cuts are then
    moved to their best single positions. The work is in 64 bits, on the host.

    Args:
        data: As for `fit`. Several records are laid end to end in their order, and no context
            crosses from one to the next. To cut each by itself, call this on each. A position
            whose context has a missing value counts as deep as its past was seen. Weights are
            refused, since a record that counts twice has no one place in time.
        max_depth: The longest context. By default that of `fit`, lowered until there are at most
            4,096 contexts of that length: 6 for DNA.
        max_changes: The most cuts, up to 100. By default 10, doubled for as long as the limit is
            the likeliest number.
        alphabet: The labels, in order. By default, those seen, sorted.
        beta: As for `Bayes`.
        min_bayes_factor: No cut is reported unless the likeliest number has this Bayes factor
            over no change. With 0, half of the steady sequences of 50 symbols can get cuts.
            It does not alter the posterior.
        max_candidates: Data with no more positions are solved exactly, and a grid grows no
            larger. From 300 to 10,000; memory and time grow with its square.
    """
    dataset, prior = Dataset.of(data, alphabet), Bayes(beta)
    if dataset.weights is not None and (dataset.weights != 1).any():
        raise ValueError(
            "Change points need records in the order of time, where a weighted record has no one "
            "place. Leave the weights out (--weight none), or choose one record (--record)."
        )
    if max_changes is not None:
        max_changes = as_size("max_changes", max_changes, 0, MAX_CHANGES)
    max_candidates = as_size("max_candidates", max_candidates, 300, _MAX_CANDIDATES)
    least = as_scalar("min_bayes_factor", min_bayes_factor)
    m, depth = len(dataset.alphabet), _depth(dataset, prior, max_depth)
    x = weighted_symbols(dataset)[0]
    times = times_reaching(x, depth)
    solution = search(Evidence(x, times, m, depth, prior.beta), max_changes, max_candidates)
    evidence = solution.posterior.log_evidence
    steady = max(evidence[0], _near_uniform_evidence(np.bincount(x[times], minlength=m)))
    log_factor = float(evidence[1:].max(initial=-np.inf) - steady)
    if least and log_factor < math.log(least):
        solution = solution._replace(cuts=solution.cuts[:0])
    return Segmentation(dataset, prior, depth, times, solution, log_factor)


def _near_uniform_evidence(counts: np.ndarray) -> float:
    """That of independent symbols, under the best of some priors that favour the uniform law.

    Many short segments predict nearly that law too, and so can beat one segment with no change.
    """
    from scipy.special import gammaln

    each, total = _CONCENTRATIONS[:, None], _CONCENTRATIONS * len(counts)
    cells = (gammaln(counts + each) - gammaln(each)).sum(axis=1)
    return float((cells + gammaln(total) - gammaln(total + counts.sum())).max())


def _depth(dataset: Dataset, prior: Bayes, max_depth: Any) -> int:
    """The depth given or the default, once the work is known to be within the limits."""
    m = as_size("The number of symbols", len(dataset.alphabet), 1, _MAX_SYMBOLS)
    size = as_size("The number of positions", np.sum(dataset.lengths), 1, _MAX_POSITIONS)
    depth = as_size("max_depth", choose_depth(dataset, prior, max_depth), 0, _MAX_DEPTH)
    if max_depth is None:
        depth = min(depth, int(math.log(_DEFAULT_CONTEXTS + 0.5, max(m, 2))))
    if (work := size * m * (depth + 1)) > _MAX_WORK:
        raise ValueError(
            f"Positions times symbols times (depth + 1) come to {work:,}, and the limit for change "
            f"points is {_MAX_WORK:,}. Lower max_depth (--max-depth), or take a part of the data."
        )
    return depth
