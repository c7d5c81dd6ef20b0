"""The likelihood-ratio statistic of two samples, on the host and for each resample alike."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from jaxvlmc.base.checks import AnyArray
from jaxvlmc.counting.dense import Counts, count_words
from jaxvlmc.data.symbols import BREAK
from jaxvlmc.estimators.bic import BIC
from jaxvlmc.estimators.estimate import Estimate
from jaxvlmc.estimators.likelihood import gain


def union_of_trees(first: Counts, second: Counts) -> Estimate:
    """The tree that splits what BIC splits for either sample, or for their pool.

    The pool's tree alone would miss dependences that cancel.
    """
    three = (first, second, first + second)
    if first.xp is np:
        levels = map(np.stack, zip(*(BIC().select(counts).split for counts in three), strict=True))
    else:  # as a batch, the estimator is compiled once
        stacked = jax.tree.map(lambda *parts: jnp.stack(parts), *three)
        levels = jax.vmap(lambda counts: BIC().select(counts).split)(stacked)
    return Estimate(three[2], tuple(first.xp.any(level, axis=0) for level in levels), True)


def deviances(first: AnyArray, second: AnyArray, xp: Any) -> tuple[AnyArray, AnyArray]:
    """For each pair of rows of counts, G and its degrees of freedom."""
    pool = first + second
    in_both = first.any(axis=-1) & second.any(axis=-1)
    g = 2 * (gain(first, pool, xp) + gain(second, pool, xp))
    return g * in_both, ((pool > 0).sum(axis=-1) - 1) * in_both


def statistic(first: Counts, second: Counts) -> tuple[Any, Any]:
    """G and its degrees of freedom on aligned counts, over the leaves of `union_of_trees`."""
    xp, split = first.xp, union_of_trees(first, second).split
    reached = [xp.ones(1, bool), *(first.from_parent(k, level) for k, level in enumerate(split, 1))]
    leaves = xp.concatenate([*(r & ~s for r, s in zip(reached, split, strict=False)), reached[-1]])
    g, freedom = deviances(xp.concatenate(first.ragged), xp.concatenate(second.ragged), xp)
    return (g * leaves).sum(), (freedom * leaves).sum()


def log_tail(g: Any, freedom: Any) -> Any:
    """The logarithm of the chi-squared tail probability; 0 with no degrees of freedom."""
    from scipy.special import chdtrc

    tail = chdtrc(np.maximum(freedom, 1), np.maximum(np.asarray(g, np.float64), 0))
    return np.log(np.maximum(tail, 1e-300)) * (freedom > 0)


class Counter(eqx.Module):
    """Aligned counts of a resample. With holes, `early` marks each record's uncounted start."""

    num_symbols: int = eqx.field(static=True)
    max_depth: int = eqx.field(static=True)
    early: AnyArray | None

    def __call__(self, x: AnyArray) -> Counts:
        if self.early is None:
            return self._ragged(x).view(True)
        early = self._ragged(jnp.where(self.early, x, BREAK))
        return Counts(jax.tree.map(jnp.subtract, self._ragged(x), early).ragged, holes=True)

    def _ragged(self, x: AnyArray) -> Counts:
        return count_words(x, None, self.num_symbols, self.max_depth)


class Simulation(eqx.Module):
    """The statistic of two samples of one chain. Each sampler is a function of a key."""

    samplers: tuple[Any, Any]
    counters: tuple[Counter, Counter]

    def __call__(self, key: jax.Array) -> tuple[Any, Any]:
        parts = zip(self.counters, self.samplers, jax.random.split(key), strict=True)
        return statistic(*(counter(draw(own)) for counter, draw, own in parts))


class Permutation(eqx.Module):
    """The statistic once whole records are dealt out afresh between the samples."""

    x: AnyArray
    record: AnyArray
    """Of each position."""
    in_first: AnyArray
    """For each record."""
    counter: Counter

    def __call__(self, key: jax.Array) -> tuple[Any, Any]:
        chosen = jax.random.permutation(key, self.in_first)[self.record]
        first, pool = (
            self.counter(jnp.where(chosen, self.x, BREAK)),
            self.counter(self.x),
        )
        return statistic(first, jax.tree.map(jnp.subtract, pool, first))
