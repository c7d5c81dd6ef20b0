"""The parametric bootstrap: refit samples of the fitted chain, and see which nodes come back."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from jaxvlmc.base.checks import AnyArray, as_size, check_key
from jaxvlmc.base.devices import on_cpu
from jaxvlmc.base.progress import progress_bar
from jaxvlmc.base.replicate import MAX_REPLICATES, run_chunks, split_evenly
from jaxvlmc.base.spans import positions_in
from jaxvlmc.chains.blocks import AbstractSampler, MachineSampler, draw_sample, start
from jaxvlmc.chains.segments import LANES, SEGMENT_STEPS, count_segments, scan_side_by_side
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.chains.streams import as_draws, block_words
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.counting.positions import ages, count_in_records, trim_records
from jaxvlmc.data.bases import both_strands
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.data.symbols import MISSING
from jaxvlmc.estimators.estimate import AbstractEstimator, estimate
from jaxvlmc.fitting.selection import counts_for
from jaxvlmc.trees.tree import ContextTree

if TYPE_CHECKING:
    import pandas

_MAX_POSITIONS = 10**8
_SYMBOLS_PER_CHUNK = 2**22


class Resampler(eqx.Module):
    """Draw data with the breaks and holes of `x`. Where `given`, the chain is made to follow it."""

    sampler: AbstractSampler
    x: AnyArray
    given: AnyArray | None = None
    next_state: AnyArray | None = None

    def __call__(self, key: jax.Array) -> jax.Array:
        drawn = (
            draw_sample(self.sampler, len(self.x), key) if self.given is None else self._led(key)
        )
        return jnp.where(self.x < 0, self.x, drawn.astype(self.x.dtype))

    def _led(self, key: jax.Array) -> jax.Array:
        assert isinstance(self.sampler, MachineSampler)
        buckets, next_state = self.sampler.table.buckets, jnp.asarray(self.next_state, jnp.uint32)

        def step(state: jax.Array, item: Any) -> tuple[jax.Array, jax.Array]:
            words, old, given = item
            after, drawn = self.sampler.step(state, as_draws(words))
            forced = next_state[state // buckets, jnp.maximum(old, 0)] * buckets
            return jnp.where(given, forced, after), jnp.where(given, old, drawn.astype(old.dtype))

        seed, state = start(self.sampler, key)
        size, segments = len(self.x), count_segments(len(self.x), _replicates_at_once(len(self.x)))
        padding = (0, -size % segments)
        words = block_words(seed, jnp.arange(size + padding[1], dtype=jnp.uint32), 1)
        items = (words, jnp.pad(self.x, padding), jnp.pad(jnp.asarray(self.given), padding))
        return scan_side_by_side(step, state, items, segments, self.sampler.unroll)[1][:size]


def _replicates_at_once(length: int) -> int:
    symbols = _SYMBOLS_PER_CHUNK if on_cpu() else LANES * SEGMENT_STEPS
    return max(1, symbols // length)


def node_stability(
    source: AbstractSource,
    tree: ContextTree,
    dataset: Dataset,
    estimator: AbstractEstimator,
    mirrored: bool,
    max_depth: int,
    replicates: Any,
    key: jax.Array,
    progress: bool | None,
) -> "pandas.DataFrame":
    """The table that `Fit.bootstrap` describes."""
    import pandas as pd

    check_key(key)
    replicates = as_size("replicates", replicates, 1, MAX_REPLICATES)
    resample, present, split = resampler(source, dataset), Counter(), Counter()
    estimator = estimator.on(source.alphabet)
    width = _replicates_at_once(len(resample.x))
    with progress_bar("Bootstrap", replicates, progress) as advance:
        for _, samples in run_chunks(resample, split_evenly(range(replicates), width), key, width):
            for x in samples:
                weights = None
                if mirrored:
                    both = both_strands(Dataset(x, tree.alphabet, np.array([len(x) - 1])))
                    x, weights = both.joined(), np.full(2 * len(x), 0.5)
                counts = counts_for(estimator, x, weights, source.num_symbols, max_depth)
                found = estimate(counts, estimator).labelled_tree(source.num_symbols)
                present.update(found.inner.union(found.words))
                split.update(found.inner)
                advance(1)
    roles = dict.fromkeys(tree.words, "leaf") | dict.fromkeys(tree.inner, "inner")
    words = sorted({*roles, *present}, key=lambda word: word[::-1])
    return pd.DataFrame(
        {
            "node": [tree.alphabet.format(word) for word in words],
            "depth": [len(word) for word in words],
            "fitted": [roles.get(word, "absent") for word in words],
            "present": [present[word] / replicates for word in words],
            "split": [split[word] / replicates for word in words],
        }
    )


def resampler(source: AbstractSource, dataset: Dataset) -> Resampler:
    """A sampler of records with the data's lengths and holes and, without noise, first symbols.

    Records need not begin in the stationary law, so each keeps as many symbols as the tree is
    high. At least half the positions are simulated, even if that keeps fewer.
    """
    x = unweighted(dataset).joined()
    if not isinstance(source, VLMC):
        return Resampler(source.sampler(source.block_size), x)
    positions = count_in_records(x, None, source.tree.height)
    kept = int((2 * positions[1:] >= positions[0]).sum())
    given = (ages(x, kept) < kept) & (x != MISSING)
    return Resampler(source.sampler(1), x, given, source.tree.nodes.next_state)


def unweighted(dataset: Dataset) -> Dataset:
    """Each record as many times as its weight, with breaks for the holes at its ends."""
    x, sizes = trim_records(dataset.joined()), dataset.lengths + 1
    copies = np.ones(len(sizes), int) if dataset.weights is None else dataset.weights
    if copies.dtype.kind == "f":
        raise ValueError(
            "Resampling takes each weight as the number of times that a record occurred, which a "
            "fraction cannot be. Round the weights to integers, or leave them out (--weight none)."
        )
    if (total := copies @ sizes.astype(float)) > _MAX_POSITIONS + len(sizes):
        raise ValueError(
            f"Each resample would have {total:,.0f} positions, and the limit is "
            f"{_MAX_POSITIONS:,}. Use a part of the data."
        )
    records = np.repeat(np.arange(len(sizes)), copies)
    if dataset.weights is not None:
        x = x[positions_in((np.cumsum(sizes) - sizes)[records], sizes[records])]
    return Dataset(x, dataset.alphabet, dataset.lengths[records])
