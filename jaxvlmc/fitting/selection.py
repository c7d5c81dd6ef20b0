"""From a data set to an estimate: the default depth, the storage of counts, and the call."""

from typing import Any

import numpy as np

from jaxvlmc.base.checks import as_size
from jaxvlmc.counting.dense import Counts
from jaxvlmc.counting.host import count_densely, count_on_host
from jaxvlmc.counting.positions import count_in_records, count_reaching, has_holes, trim_records
from jaxvlmc.counting.sparse import SparseCounts
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.data.symbols import BREAK
from jaxvlmc.estimators.estimate import AbstractEstimator, Estimate, check_estimator, estimate
from jaxvlmc.trees.nodes import MAX_DEPTH

_DEEPEST_DEFAULT = 10


def weighted_symbols(dataset: Dataset) -> tuple[np.ndarray, np.ndarray | None]:
    """The records joined by breaks, and each position's weight.

    Records of weight 0 become breaks, as do missing values at either end of a record.
    """
    x = trim_records(dataset.joined())
    if dataset.weights is None:
        return x, None
    weights = np.repeat(dataset.weights, dataset.lengths + 1)
    if (total := weights.sum(dtype=float)) >= 2.0**62:
        raise ValueError(f"The weighted data hold {total:.3g} positions. Scale the weights down.")
    return np.where(weights > 0, x, BREAK), weights


def choose_depth(dataset: Dataset, estimator: Any, max_depth: Any) -> int:
    """The depth given or the estimator's default, once it is known to leave something to count."""
    check_estimator(estimator)
    (x, weights), m = weighted_symbols(dataset), len(dataset.alphabet)
    if max_depth is None:
        max_depth = estimator.default_depth(m, usual_depth(x, m, weights))
    max_depth = as_size("max_depth", max_depth, 0, MAX_DEPTH)
    estimator.check_size(m, max_depth)
    positions = count_in_records(x, weights, max_depth)
    if not positions[0]:
        raise ValueError("The records of positive weight hold no symbols.")
    if estimator.aligned and not positions[-1]:
        raise ValueError(
            f"No stretch of the data is longer than the depth {max_depth}, so nothing can be "
            "counted. Lower max_depth (--max-depth)."
        )
    if weights is not None and positions[-1 if estimator.aligned else 0] <= 1:
        raise ValueError(
            "Weights count how often a record occurs, but the counted positions weigh no more "
            "than 1 in all. Scale the weights so that they sum to the number of records."
        )
    return max_depth


def usual_depth(x: np.ndarray, num_symbols: int, weights: np.ndarray | None = None) -> int:
    """The largest depth up to min(10, log_m n) that keeps at least half the positions.

    Missing symbols lower it only if no past of that length was seen whole.
    """
    kept = count_in_records(x, weights, _DEEPEST_DEFAULT).tolist()
    depth = sum(num_symbols**k <= kept[0] <= 2 * kept[k] for k in range(1, len(kept)))
    return int(np.count_nonzero(count_reaching(x, weights, depth)[1:])) if has_holes(x) else depth


def counts_for(
    estimator: AbstractEstimator,
    x: np.ndarray,
    weights: np.ndarray | None,
    num_symbols: int,
    max_depth: int,
) -> Counts | SparseCounts:
    """Counts on the host, in a form that the estimator can read."""
    if estimator.storage == "sample":
        return SparseCounts(x, weights, num_symbols, max_depth)
    count = count_densely if estimator.storage == "dense" else count_on_host
    return count(x, weights, num_symbols, max_depth, estimator.aligned)


def select(dataset: Dataset, estimator: AbstractEstimator, max_depth: int) -> Estimate:
    """Count and estimate with NumPy, in 64 bits."""
    counts = counts_for(estimator, *weighted_symbols(dataset), len(dataset.alphabet), max_depth)
    return estimate(counts, estimator)
