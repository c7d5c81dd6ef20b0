"""Log-likelihoods of counts, in forms that keep their accuracy in float32."""

from typing import Any

import numpy as np

from jaxvlmc.base.checks import AnyArray


def gain(child: AnyArray, parent: AnyArray, xp: Any) -> AnyArray:
    """What each child's symbols gain in log-likelihood under its own law over its parent's.

    With e the counts that the parent's law expects, this is sum_a c log(c / e). The terms
    c - e add to zero; subtracting them leaves terms that are small where c is close to e, so
    the error does not grow with the counts.
    """
    share = child.sum(axis=-1, keepdims=True) / xp.maximum(parent.sum(axis=-1, keepdims=True), 1)
    expected = parent * share
    excess = child - expected
    ratio = xp.where(child > 0, excess, 0) / xp.where(child > 0, expected, 1)
    terms = child * xp.log1p(ratio) - excess
    same = abs(excess) <= 2 * xp.finfo(expected.dtype).eps * expected
    return xp.where(same, 0, terms).sum(axis=-1)


def max_log_likelihood(rows: np.ndarray) -> float:
    """The sum over rows of sum_a c log(c / sum c)."""
    totals = np.broadcast_to(rows.sum(axis=-1, keepdims=True), rows.shape)
    seen = rows > 0
    return float((rows[seen] * np.log(rows[seen] / totals[seen])).sum())
