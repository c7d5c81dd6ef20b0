"""The smallest maximiser criterion (Galves, Galves, Garcia, Garcia and Leonardi)."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import numpy as np

from jaxvlmc.base.checks import AnyArray, as_scalar, as_size, check_table
from jaxvlmc.counting.levels import AbstractCounts, Frontier
from jaxvlmc.counting.positions import count_reaching, reaches
from jaxvlmc.counting.trie import Trie
from jaxvlmc.estimators.estimate import AbstractEstimator, Estimate
from jaxvlmc.estimators.fold import connect, fold
from jaxvlmc.estimators.likelihood import log_likelihood, node_gain, share

_FRACTIONS = (0.3, 0.9)  # the two lengths of a resample, as fractions of the sample's
_EXPONENT = 0.9
_DRAWS_AT_ONCE = 2**22
_MIN_BLOCKS = 10


class Champion(NamedTuple):
    """The tree that maximises the penalised likelihood from `penalty` up to the next tree's."""

    penalty: float
    leaves: int
    """Those that occur."""
    log_likelihood: float
    split: tuple[AnyArray, ...]


class SmallestMaximizer(AbstractEstimator):
    """Among the trees that BIC gives as its constant varies, the last whose gain is real.

    The candidates maximise log-likelihood - c * (m - 1) * log(n) * (leaves that occur), on aligned
    counts. A real gain grows in proportion to the length and a chance one does not, so divided by
    length^0.9 a chance gain is larger in short resamples than in long ones. From the root upwards,
    the first tree for which a t-test finds this of the step to the next is chosen.

    It resamples the sequence, so it works in `fit` and not in `study`.

    Args:
        resamples: How many resamples of each length.
        alpha: The level of each one-sided test.
        min_penalty: The least constant c. Ordinary BIC has 1/2.
        renewal: The position in the alphabet of the symbol after which blocks are cut. By default,
            the one that is a context by itself in the most candidates, and then the commonest.
        key: Determines the resamples. Without it they are still the same on every run.
    """

    name: ClassVar[str] = "smc"

    resamples: int = eqx.field(static=True)
    alpha: float = eqx.field(static=True)
    min_penalty: float = eqx.field(static=True)
    renewal: int | None = eqx.field(static=True)
    seed: tuple[int, ...] = eqx.field(static=True)

    def __init__(
        self,
        resamples: int = 200,
        *,
        alpha: float = 0.01,
        min_penalty: float = 0.1,
        renewal: Any = None,
        key: jax.Array | None = None,
    ) -> None:
        self.resamples = as_size("resamples", resamples, 2)
        self.alpha = float(as_scalar("alpha", alpha, 0, 1))
        self.min_penalty = float(as_scalar("min_penalty", min_penalty))
        self.renewal = None if renewal is None else as_size("renewal", renewal)
        self.seed = (0, 0) if key is None else tuple(jax.random.key_data(key).tolist())

    def may_split(self, nodes: Frontier) -> np.ndarray:
        return nodes.loss > self.min_penalty * _unit(nodes.num_symbols, nodes.positions)

    def select(self, counts: AbstractCounts) -> Estimate:
        if not isinstance(counts, Trie):
            raise ValueError(
                "The smallest maximiser resamples the sequence, which a study and dense counts do "
                "not keep. Use it with jv.fit (jaxvlmc fit), or study another estimator."
            )
        trees = champions(counts, self.min_penalty)
        tests = enumerate(self.p_values(counts, trees))
        chosen = trees[next((i for i, p in tests if p < self.alpha), -1)]
        stats = {"penalty": np.array(chosen.penalty), "candidates": np.array(len(trees))}
        return Estimate(counts, chosen.split, True, stats)

    def p_values(self, counts: Trie, trees: list[Champion]) -> Iterator[float]:
        """For each candidate but the largest, the test that the step to the next is chance."""
        if len(trees) == 1:
            return
        x, m = counts.x, counts.num_symbols
        times = np.flatnonzero(reaches(x, counts.max_depth) == counts.max_depth)
        cell_keys = _leaf_numbers(counts, trees[-1], times) * m + x[times]
        _, first, cells = np.unique(cell_keys, return_index=True, return_inverse=True)
        check_table(
            2 * self.resamples * len(first),
            f"The table of {self.resamples:,} resamples",
            "Lower max_depth (--max-depth) or resamples, or raise min_penalty.",
        )
        resampled = self._resample(counts, times, cells, self._renewal(counts, trees))
        scale, smaller = resampled.sum(axis=0) ** _EXPONENT, None
        for tree in trees:
            leaves = _leaf_numbers(counts, tree, times[first])
            fit = _merged(resampled, leaves * m + x[times[first]]) - _merged(resampled, leaves)
            if smaller is not None:
                yield _t_test(*((fit - smaller) / scale).reshape(2, -1))
            smaller = fit

    def _renewal(self, counts: Trie, trees: list[Champion]) -> int:
        if self.renewal is not None:
            return as_size("renewal", self.renewal, 0, counts.num_symbols - 1)
        splits = sum(t.split[1] for t in trees) if counts.max_depth > 1 else 0 * counts.totals(1)
        return int(counts.levels[1].keys[np.lexsort((-counts.totals(1), splits))[0]])

    def _resample(
        self, counts: Trie, times: np.ndarray, cells: np.ndarray, renewal: int
    ) -> np.ndarray:
        """The counts of each cell (row) in the short resamples and then the long (columns).

        A position keeps its own past, so a resample's counts are the sum of its blocks'.
        """
        from scipy.sparse import csr_array

        begins = (counts.x[times - 1] == renewal) | (np.diff(times, prepend=-2) > 1)
        table = csr_array((np.ones(len(times)), (cells, np.cumsum(begins) - 1)))
        weights = np.ones(begins.sum()) if counts.weights is None else counts.weights[times[begins]]
        if (blocks := weights.sum()) < _MIN_BLOCKS:
            raise ValueError(
                f"The renewal symbol cuts the data into {blocks:g} blocks, and the bootstrap needs "
                f"{_MIN_BLOCKS}. Choose a commoner one with `renewal`, or use BIC."
            )
        sizes = np.repeat([round(f * blocks) for f in _FRACTIONS], self.resamples)
        batches = np.array_split(sizes, 1 + len(sizes) * len(weights) // _DRAWS_AT_ONCE)
        rng = np.random.default_rng(self.seed)
        return np.hstack([table @ rng.multinomial(n, weights / blocks).T for n in batches])


def champions(counts: Trie, min_penalty: float) -> list[Champion]:
    """Every candidate, from the root up, found exactly as the corners of a convex hull."""
    length = count_reaching(counts.x, counts.weights, 0)[0]
    unit, depths = _unit(counts.num_symbols, length), range(1, counts.max_depth + 1)
    gains = {k: node_gain(counts, k) for k in depths}
    added = {k: 1 - share(counts, k) for k in depths}  # sums to the leaves that a split adds
    root = log_likelihood(counts.look_up([()]))

    def best(c: float) -> Champion:
        wanted = fold(
            counts,
            lambda k: gains[k] - c * unit * added[k],
            lambda _, total: (total > 0, np.maximum(total, 0)),
        )
        split = connect(counts, wanted)
        kept = {k: counts.from_parent(k, split[k - 1]) for k in depths}
        leaves, fit = (sum(part[k][kept[k]].sum() for k in depths) for part in (added, gains))
        return Champion(c, 1 + round(leaves), root + float(fit), split)

    nothing = tuple(np.zeros(len(counts.totals(k - 1)), bool) for k in depths)
    found, pending = [Champion(min_penalty, 1, root, nothing)], [best(min_penalty)]
    while pending and (added_leaves := pending[-1].leaves - found[-1].leaves):
        tie = (pending[-1].log_likelihood - found[-1].log_likelihood) / (added_leaves * unit)
        between = best(tie)
        if found[-1].leaves < between.leaves < pending[-1].leaves:
            pending.append(between)
        else:
            found[-1:] = [found[-1]._replace(penalty=tie), pending.pop()]
    return found


def _unit(num_symbols: int, length: Any) -> float:
    return (num_symbols - 1) * math.log(max(length, 1))


def _leaf_numbers(counts: Trie, tree: Champion, times: np.ndarray) -> np.ndarray:
    """For each time, a number that identifies the tree's context before it."""
    numbers, inside = np.zeros(len(times), np.int64), np.ones(len(times), bool)
    for depth, nodes in enumerate(counts.trace(times)):
        numbers[inside] = nodes[inside] * (counts.max_depth + 1) + depth
        if depth == counts.max_depth or not inside.any():
            break
        inside[inside] = tree.split[depth][nodes[inside]]
    return numbers


def _merged(rows: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The sum of c log c down each column, after adding up the rows that share a key."""
    from scipy.special import xlogy

    order = np.argsort(keys)
    sums = np.add.reduceat(rows[order], np.flatnonzero(np.diff(keys[order], prepend=-1)))
    return xlogy(sums, sums).sum(axis=0)


def _t_test(short: np.ndarray, long: np.ndarray) -> float:
    """Student's one-sided p-value for the mean of `short` being the larger."""
    from scipy.special import stdtr

    excess = short.mean() - long.mean()
    error = math.sqrt((short.var(ddof=1) + long.var(ddof=1)) / len(short))
    return float(stdtr(2 * len(short) - 2, -excess / error) if error else excess <= 0)
