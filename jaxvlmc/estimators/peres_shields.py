"""The fluctuation estimator of Peres and Shields, in Dalevi and Dubhashi's form for trees."""

import math
from typing import Any, ClassVar

import equinox as eqx
import numpy as np
from jaxtyping import Float

from jaxvlmc.base.checks import AnyArray, as_scalar, as_size, check_table
from jaxvlmc.counting.levels import AbstractCounts, Frontier
from jaxvlmc.estimators.estimate import AbstractEstimator, Estimate

_ORDER_FROM = tuple(math.exp(math.exp(k)) for k in (1, 2, 3))  # order 4 takes 5e23 positions
_MAX_ORDER = 100


class PeresShields(AbstractEstimator):
    """Keep a node if its counts, or a descendant's, stray far from what its parent predicts.

    On aligned counts of S positions, for a word v and a suffix w of it,

        delta(v, w) = max_a |N(v, a) - N(v) N(w, a) / N(w)|.

    A child u of a kept node w is kept if some v that ends in u, and is no longer than
    `max_order`, has delta(v, w) >= S^exponent. Siblings are decided separately, so an inner node
    may stand for its missing children. `stats` holds the `threshold` and `max_order` used.

    The defaults are the published ones, and they are severe: a context of frequency f needs a
    difference in probability of S^(-1/4) / f.

    Args:
        exponent: In [1/2, 1]. Above 1/2, chance fluctuations stay below the threshold as S grows.
        max_order: The longest context, up to 100. By default floor(log log S), which is 1 from
            16 positions, 2 from 1,619 and 3 from 5.3e8. It never exceeds `max_depth`.
    """

    name: ClassVar[str] = "peres-shields"

    exponent: Float[AnyArray, ""]
    max_order: int | None = eqx.field(static=True)

    def __init__(self, exponent: Any = 0.75, max_order: int | None = None) -> None:
        self.exponent = as_scalar("exponent", exponent, 0.5, 1)
        given = max_order is not None
        self.max_order = as_size("max_order", max_order, 0, _MAX_ORDER) if given else None

    def default_depth(self, num_symbols: int, usual: int) -> int:
        return min(usual, len(_ORDER_FROM)) if self.max_order is None else self.max_order

    def may_split(self, nodes: Frontier) -> AnyArray:
        # delta(v, w) is less than N(v), and no descendant is commoner than its ancestor.
        return nodes.totals > nodes.positions**self.exponent

    def select(self, counts: AbstractCounts) -> Estimate:
        view, xp = counts.view(True), counts.xp
        positions = view.totals(0)[0] * 1.0
        threshold = positions**self.exponent
        deepest = len(_ORDER_FROM) if self.max_order is None else self.max_order
        order = deepest = min(deepest, view.max_depth)
        if self.max_order is None:
            order = sum(positions >= start for start in _ORDER_FROM[:deepest])
        rows = [_full_rows(view, depth) for depth in range(1, deepest + 1)]
        rows = [level.sum(axis=0, keepdims=True) for level in rows[:1]] + rows  # the root's first
        kept = [xp.ones(1, bool)]
        for depth in range(1, view.max_depth + 1):
            strays = _strays(view, rows, depth, threshold, order)
            kept.append(strays & view.from_parent(depth, kept[-1]))
        split = tuple(_any_child(view, depth, kept[depth]) for depth in range(1, len(kept)))
        stats = {"threshold": xp.asarray(threshold), "max_order": xp.asarray(order)}
        return Estimate(counts, split, True, stats, tuple(kept[1:]))


def _strays(
    counts: AbstractCounts, rows: list[AnyArray], depth: int, threshold: Any, order: Any
) -> AnyArray:
    """For each node at `depth`, whether it or a descendant strays from its parent's law."""
    xp = counts.xp
    if depth >= len(rows):
        return xp.zeros_like(counts.totals(depth), bool)
    total = rows[depth - 1].sum(axis=-1, keepdims=True)
    laws, found = rows[depth - 1] / xp.where(total > 0, total, 1), []
    # Small counts can reach the threshold exactly, which rounding must not undo.
    least = threshold * (1 - 4 * xp.finfo(laws.dtype).eps)
    for level in range(depth, len(rows)):
        laws = laws[counts.from_parent(level, xp.arange(len(laws)))]
        delta = abs(rows[level] - rows[level].sum(axis=-1, keepdims=True) * laws).max(axis=-1)
        found.append((delta > least) & (level <= order))
    strays = found.pop()
    for level in range(len(rows) - 1, depth, -1):
        strays = found.pop() | _any_child(counts, level, strays)
    return strays


def _any_child(counts: AbstractCounts, depth: int, flags: AnyArray) -> AnyArray:
    return counts.sum_children(depth, flags.astype(np.int32)) > 0


def _full_rows(counts: AbstractCounts, depth: int) -> AnyArray:
    check_table(
        len(counts.totals(depth)) * counts.num_symbols,
        f"Peres and Shields's table of the contexts of length {depth}",
        "Merge rare symbols, or use BIC.",
    )
    return counts.map_rows(depth, lambda own, _: own)
