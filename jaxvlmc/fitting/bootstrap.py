"""The parametric bootstrap: refit samples of the fitted chain, and see which nodes come back."""

from collections import Counter
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxvlmc.base.checks import AnyArray, as_size, check_key
from jaxvlmc.base.progress import progress_bar
from jaxvlmc.base.replicate import MAX_REPLICATES, run_chunks, split_evenly
from jaxvlmc.chains.blocks import MachineSampler, start
from jaxvlmc.chains.streams import as_draws, block_words
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.counting.positions import count_reaching, reaches
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.estimators.estimate import AbstractEstimator, estimate
from jaxvlmc.fitting.selection import counts_for

_MAX_POSITIONS = 10**8
_SYMBOLS_PER_CHUNK = 2**22


class Imitation(eqx.Module):
    """Draw data of the same shape: keep `x` where `given`, and simulate the rest."""

    sampler: MachineSampler
    next_state: AnyArray
    x: AnyArray
    given: AnyArray

    def __call__(self, key: jax.Array) -> jax.Array:
        buckets, next_state = self.sampler.table.buckets, jnp.asarray(self.next_state, jnp.uint32)

        def step(state: jax.Array, item: Any) -> tuple[jax.Array, jax.Array]:
            words, old, given = item
            after, drawn = self.sampler.step(state, as_draws(words))
            forced = next_state[state // buckets, jnp.maximum(old, 0)] * buckets
            return jnp.where(given, forced, after), jnp.where(given, old, drawn.astype(old.dtype))

        seed, state = start(self.sampler, key)
        words = block_words(seed, jnp.arange(len(self.x), dtype=jnp.uint32), 1)
        return lax.scan(step, state, (words, self.x, self.given))[1]


def node_stability(
    model: VLMC,
    dataset: Dataset,
    estimator: AbstractEstimator,
    max_depth: int,
    replicates: Any,
    key: jax.Array,
    progress: bool | None,
) -> Any:
    """The table that `Fit.bootstrap` describes."""
    import pandas as pd

    check_key(key)
    replicates = as_size("replicates", replicates, 1, MAX_REPLICATES)
    imitate, present, split = imitation(model, dataset), Counter(), Counter()
    width = max(1, _SYMBOLS_PER_CHUNK // len(imitate.x))
    with progress_bar("Bootstrap", replicates, progress) as advance:
        for _, samples in run_chunks(imitate, split_evenly(range(replicates), width), key, width):
            for x in samples:
                counts = counts_for(estimator, x, None, model.num_symbols, max_depth)
                tree = estimate(counts, estimator).tree
                present.update(tree.inner.union(tree.words))
                split.update(tree.inner)
                advance(1)
    roles = dict.fromkeys(model.tree.words, "leaf") | dict.fromkeys(model.tree.inner, "inner")
    words = sorted({*roles, *present}, key=lambda word: word[::-1])
    return pd.DataFrame(
        {
            "node": [model.alphabet.format(word) for word in words],
            "depth": [len(word) for word in words],
            "fitted": [roles.get(word, "absent") for word in words],
            "present": [present[word] / replicates for word in words],
            "split": [split[word] / replicates for word in words],
        }
    )


def imitation(model: VLMC, dataset: Dataset) -> Imitation:
    """A sampler of records with the data's lengths, gaps and first symbols.

    Records need not begin in the stationary law, so each stretch keeps as many symbols as the tree
    is high. At least half the positions are simulated, even if that keeps fewer.
    """
    x = _unweighted(dataset)
    positions = count_reaching(x, None, model.tree.height)
    kept = int((2 * positions[1:] >= positions[0]).sum())
    return Imitation(model.sampler(1), model.tree.nodes.next_state, x, reaches(x, kept) < kept)


def _unweighted(dataset: Dataset) -> np.ndarray:
    """The joined records, each as many times as its weight."""
    x, sizes = dataset.joined(), dataset.lengths + 1
    copies = np.ones(len(sizes), int) if dataset.weights is None else dataset.weights
    if copies.dtype.kind == "f":
        raise ValueError("The bootstrap simulates whole records. Round the weights to integers.")
    if (total := copies @ sizes.astype(float)) > _MAX_POSITIONS + len(sizes):
        raise ValueError(
            f"The bootstrap would simulate {total:,.0f} positions for each replicate, and its "
            f"limit is {_MAX_POSITIONS:,}. Fit a part of the data."
        )
    if dataset.weights is None:
        return x
    starts, sizes = np.repeat(np.cumsum(sizes) - sizes, copies), np.repeat(sizes, copies)
    return x[np.arange(sizes.sum()) + np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)]
