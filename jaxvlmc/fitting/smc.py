"""The smallest maximiser criterion (Galves, Galves, Garcia, Garcia and Leonardi)."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, ClassVar, Literal, NamedTuple

import equinox as eqx
import jax
import numpy as np

from jaxvlmc.base.checks import AnyArray, as_scalar, as_size
from jaxvlmc.counting.levels import AbstractCounts, Frontier
from jaxvlmc.counting.positions import count_reaching
from jaxvlmc.counting.trie import Trie
from jaxvlmc.estimators.estimate import AbstractEstimator, Estimate
from jaxvlmc.estimators.fold import connect, fold
from jaxvlmc.estimators.likelihood import log_likelihood
from jaxvlmc.fitting.resamples import Resamples

_EXPONENT = 0.9
_BISECT_FROM = 400.0  # as the g4l package does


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

    The short and long resamples have 30% and 90% of the data's length. They are made of blocks that
    end in a *renewal* symbol. The blocks are independent if that symbol is a context by itself. If
    no symbol is, the resampling is only approximate.

    Args:
        resamples: How many resamples of each length. With few, the test misses chance gains.
        alpha: The level of each one-sided test.
        min_penalty: The least constant c. Ordinary BIC has 1/2.
        resolution: Candidates are those that bisecting c to this resolution meets, which can pass
            over a tree that is best only in a narrower range. 0 gives all of them.
        renewal: The position in the alphabet of the symbol after which blocks are cut. By default,
            the one that is a context by itself in the most candidates, and then the commonest.
        key: Determines the resamples. Without it they are still the same on every run.
    """

    name: ClassVar[str] = "smc"
    storage: ClassVar[Literal["any", "dense", "sample"]] = "sample"

    resamples: int = eqx.field(static=True)
    alpha: float = eqx.field(static=True)
    min_penalty: float = eqx.field(static=True)
    resolution: float = eqx.field(static=True)
    renewal: int | None = eqx.field(static=True)
    seed: tuple[int, ...] = eqx.field(static=True)

    def __init__(
        self,
        resamples: int = 1000,
        *,
        alpha: float = 0.01,
        min_penalty: float = 0.1,
        resolution: float = 0.01,
        renewal: Any = None,
        key: jax.Array | None = None,
    ) -> None:
        self.resamples = as_size("resamples", resamples, 2, 10_000)
        self.alpha = float(as_scalar("alpha", alpha, 0, 1))
        self.min_penalty = float(as_scalar("min_penalty", min_penalty))
        self.resolution = float(as_scalar("resolution", resolution, 0, 1))
        self.renewal = None if renewal is None else as_size("renewal", renewal)
        self.seed = (0, 0) if key is None else tuple(jax.random.key_data(key).tolist())

    def may_split(self, nodes: Frontier) -> AnyArray:
        return nodes.loss > self.min_penalty * _unit(nodes.num_symbols, nodes.positions)

    def select(self, counts: AbstractCounts) -> Estimate:
        if not isinstance(counts, Trie):
            raise ValueError(
                "The smallest maximiser resamples the sequence, which a study and dense counts do "
                "not keep. Use it with jv.fit (jaxvlmc fit), or study another estimator."
            )
        trees = self.candidates(counts)
        tests = enumerate(self.p_values(counts, trees))
        chosen = trees[next((i for i, p in tests if p < self.alpha), -1)]
        stats: Any = {"penalty": np.array(chosen.penalty), "candidates": np.array(len(trees))}
        return Estimate(counts, chosen.split, True, stats)

    def candidates(self, counts: Trie) -> list[Champion]:
        """The trees to choose among, from the root up."""
        trees = _champions(counts, self.min_penalty)
        if self.resolution < 1e-9:
            return trees
        met, c = [len(trees) - 1], self.min_penalty
        while met[-1]:
            low, c = c, max(_BISECT_FROM, 2 * trees[0].penalty)
            for _ in range(math.ceil(math.log2((c - low) / self.resolution))):
                middle = (low + c) / 2
                low, c = (middle, c) if middle < trees[met[-1] - 1].penalty else (low, middle)
            met.append(sum(tree.penalty > c for tree in trees))
        return [trees[i] for i in reversed(met)]

    def p_values(self, counts: Trie, trees: list[Champion]) -> Iterator[float]:
        """For each candidate but the largest, the test that the step to the next is chance."""
        if len(trees) == 1:
            return
        m, times = counts.num_symbols, counts.counted_times()
        leaves = _leaf_numbers(counts, trees[-1], times)
        times, keys = times[leaves >= 0], (leaves * m + counts.x[times])[leaves >= 0]
        _, first, cells = np.unique(keys, return_index=True, return_inverse=True)
        resamples = Resamples.draw(
            counts, times, cells, self._renewal(counts, trees), self.resamples, self.seed
        )
        symbols, scale = counts.x[times[first]], resamples.lengths() ** _EXPONENT
        leaves = (_leaf_numbers(counts, tree, times[first]) for tree in trees)
        for smaller, larger in itertools.pairwise(leaves):
            (moved,) = np.nonzero(smaller != larger)
            before, after = (
                resamples.sum_xlogx(moved, leaf * m + symbols[moved])
                - resamples.sum_xlogx(moved, leaf)
                for leaf in (smaller[moved], larger[moved])
            )
            yield _t_test(*((after - before) / scale).reshape(2, -1))

    def _renewal(self, counts: Trie, trees: list[Champion]) -> int:
        if self.renewal is not None:
            return as_size("renewal", self.renewal, 0, counts.num_symbols - 1)
        splits = np.zeros(len(counts.totals(1)))
        if counts.max_depth > 1:
            splits = np.sum([tree.split[1] for tree in trees], axis=0)
        return int(counts.levels[1].keys[np.lexsort((-counts.totals(1), splits))[0]])


def _champions(counts: Trie, min_penalty: float) -> list[Champion]:
    """Every tree that some constant makes best, from the root up."""
    length = count_reaching(counts.x, counts.weights, 0)[0]
    unit, depths = _unit(counts.num_symbols, length), range(1, counts.max_depth + 1)
    gains = {k: counts.gains(k) for k in depths}
    added = {k: 1 - counts.shares(k) for k in depths}  # sums to the leaves that a split adds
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
        return Champion(c, 1 + round(float(leaves)), root + float(fit), split)

    # They are the corners of a convex hull. Where two tie, any corner between them is best.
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
    """For each time, a number for the tree's context before it; negative if a hole hides it."""
    numbers, inside = np.zeros(len(times), np.int64), np.ones(len(times), bool)
    for depth, nodes in enumerate(counts.trace(times)):
        numbers[inside] = nodes[inside] * (counts.max_depth + 1) + depth
        if depth == counts.max_depth or not inside.any():
            break
        inside &= nodes >= 0
        inside[inside] = tree.split[depth][nodes[inside]]
    return numbers


def _t_test(short: np.ndarray, long: np.ndarray) -> float:
    """Student's one-sided p-value for the mean of `short` being the larger."""
    from scipy.special import stdtr

    excess = short.mean() - long.mean()
    error = math.sqrt((short.var(ddof=1) + long.var(ddof=1)) / len(short))
    return float(stdtr(2 * len(short) - 2, -excess / error) if error else excess <= 0)
