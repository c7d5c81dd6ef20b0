"""The nested trees that pruning by gain gives as its cut-off rises, in arrays of fixed shape."""

from typing import Any, NamedTuple

from jaxvlmc.base.checks import AnyArray
from jaxvlmc.counting.levels import AbstractCounts
from jaxvlmc.estimators.likelihood import tie_width


class Path(NamedTuple):
    """One row for each event of pruning. The rows marked `is_tree` are the distinct trees."""

    is_tree: AnyArray
    cutoff: AnyArray
    contexts: AnyArray
    loss: AnyArray
    """The log-likelihood lost since the first tree, which stays accurate in float32."""
    log_likelihood: AnyArray
    positions: Any
    num_symbols: int

    def penalty(self, criterion: str, xp: Any) -> AnyArray:
        """What the criterion adds to -2 log-likelihood."""
        price = xp.log(xp.maximum(self.positions, 1)) if criterion == "bic" else 2.0
        return self.contexts * ((self.num_symbols - 1) * price)

    def best_cutoff(self, criterion: str, xp: Any) -> Any:
        """The cut-off of the tree with the lowest criterion; of the smallest, in a tie."""
        scores = xp.where(self.is_tree, 2 * self.loss + self.penalty(criterion, xp), xp.inf)
        return self.cutoff[::-1][xp.argmin(scores[::-1])]


def exceeds(gains: AnyArray, cutoff: Any, xp: Any) -> AnyArray:
    """Whether each gain is above the cut-off by more than rounding."""
    return gains > cutoff * (1 + tie_width(gains, xp))


def trace_path(counts: AbstractCounts, gains: dict[int, AnyArray], first: Any) -> Path:
    """The path from the cut-off `first` to the root, given the gains at each depth."""
    xp, positions, critical = counts.xp, counts.positions(), _critical_cutoffs(counts, gains)
    # Every tree is scored on the positions whose past reaches the height of the first, but
    # short records must not lose more than half their positions to that rule.
    skipped = sum(
        exceeds(level, first, xp).any() & (positions[depth] >= positions[0] / 2)
        for depth, level in critical.items()
    )
    early = counts.early_cells(skipped)
    # An event: at which cut-off, what log-likelihood is lost, and how many contexts.
    events = [(xp.full(1, first, float), xp.zeros(1), 0)]
    for depth, level in critical.items():
        events.append((level, gains[depth] - _score(counts, depth, early[depth]), 1))
        weakest = -counts.max_children(depth, -level, 0.0)
        events.append((weakest, xp.zeros_like(weakest), -1))  # the parent becomes a context
    late = counts.cells(0) - early[0]
    return _sweep(events, first, _score(counts, 0, late)[0], late.sum(), counts)


def _critical_cutoffs(counts: AbstractCounts, gains: dict[int, AnyArray]) -> dict[int, AnyArray]:
    """For each node, the largest gain in its subtree: the cut-off at which it is dropped."""
    critical = dict(gains)
    for depth in range(counts.max_depth, 1, -1):
        below = counts.max_children(depth, critical[depth], 0.0)
        critical[depth - 1] = counts.xp.maximum(gains[depth - 1], below)
    return critical


def _score(counts: AbstractCounts, depth: int, cells: AnyArray) -> AnyArray:
    """What some of each node's positions gain under its law over its parent's, if it has one."""
    xp, used = counts.xp, cells > 0

    def log_law(numerators: AnyArray, totals: AnyArray) -> AnyArray:
        return xp.log(xp.where(used, numerators, 1) / xp.where(used, totals, 1))

    logs = log_law(counts.cells(depth), counts.to_cells(depth, counts.totals(depth)))
    if depth:
        above = counts.from_parent(depth, counts.totals(depth - 1))
        logs = logs - log_law(counts.parent_cells(depth), counts.to_cells(depth, above))
    return counts.sum_cells(depth, cells * logs)


def _sweep(
    events: list[Any], first: Any, root: Any, positions: Any, counts: AbstractCounts
) -> Path:
    """Apply the events in the order of their cut-offs. Those below `first` change nothing."""
    xp = counts.xp
    at, lost = (xp.concatenate([event[i] for event in events]) for i in range(2))
    gone = xp.concatenate([xp.full(len(event[0]), event[2]) for event in events])
    pending = exceeds(at, first, xp)
    order = xp.argsort(xp.where(pending, at, first))
    at = xp.where(pending, at, first)[order]
    loss, gone = (xp.cumsum(xp.where(pending, column, 0)[order]) for column in (lost, gone))
    following = xp.append(at[1:], at[-1])
    is_tree = xp.append(exceeds(at[1:], at[:-1], xp), True)
    # A tree's cut-off lies well inside its range, so that a rounded copy still gives that tree.
    cutoff = xp.where(pending[order], xp.sqrt(at * following), first)
    previous = xp.append(xp.where(is_tree, cutoff, first)[:-1], first).max()
    cutoff = xp.append(cutoff[:-1], 2 * at[-1] - previous)
    fit = root + (loss[-1] - loss)
    return Path(is_tree, cutoff, 1 + gone[-1] - gone, loss, fit, positions, counts.num_symbols)
