"""One replicate of a study, and how many of them to run at once."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxvlmc.base.checks import AnyArray
from jaxvlmc.base.replicate import chunk_memory
from jaxvlmc.chains.blocks import AbstractSampler
from jaxvlmc.counting.dense import Counts
from jaxvlmc.counting.tally import Tally, TallyPlan
from jaxvlmc.estimators.estimate import AbstractEstimator

_CPU_WIDTH = 64  # wide enough to vectorise, narrow enough for the count tables to stay in cache
_ACCELERATOR_WIDTH = 2**15
_BYTES_PER_CELL = 64  # the counts at every level, and an estimator's temporaries
_SYMBOLS_PER_CHUNK = 2**24  # enough work to hide the cost of a call from Python


class Outcome(NamedTuple):
    """What an estimator found: its mask of split nodes, eight to a byte, and its `stats`."""

    mask: AnyArray
    stats: dict[str, AnyArray]


class Panel(eqx.Module):
    """Estimators, with those that differ only in their parameters stacked to compile once."""

    stacks: tuple[AbstractEstimator, ...]
    places: tuple[tuple[int, ...], ...] = eqx.field(static=True)

    def __init__(self, estimators: Sequence[AbstractEstimator]) -> None:
        groups = defaultdict(list)
        for place, estimator in enumerate(estimators):
            leaves, structure = jax.tree.flatten(estimator)
            groups[structure, tuple(map(np.shape, leaves))].append(place)
        self.places = tuple(map(tuple, groups.values()))
        self.stacks = tuple(
            jax.tree.map(lambda *leaves: np.stack(leaves), *(estimators[i] for i in places))
            for places in self.places
        )

    def judge(self, counts: Counts, nodes: int) -> list[Outcome]:
        """Each estimator's outcome, with its mask cut to the first `nodes` nodes."""

        def apply(item: tuple[AbstractEstimator, jax.Array]) -> Outcome:
            estimate = item[0].select(counts)
            return Outcome(jnp.packbits(estimate.mask[:nodes]), estimate.stats)

        outcomes = {}
        for stack, places in zip(self.stacks, self.places, strict=True):
            stacked = lax.map(apply, (stack, jnp.arange(len(places))))
            for i, place in enumerate(places):
                outcomes[place] = jax.tree.map(lambda leaf, i=i: leaf[i], stacked)
        return [outcomes[place] for place in sorted(outcomes)]


class Trial(eqx.Module):
    """Draw one sample, and estimate its tree as it reaches each of the increasing `lengths`."""

    sampler: AbstractSampler
    panel: Panel
    lengths: AnyArray
    plan: TallyPlan = eqx.field(static=True)
    nodes: int = eqx.field(static=True)

    def __call__(self, key: jax.Array) -> list[Outcome]:
        def reach(tally: Tally, length: jax.Array) -> tuple[Tally, Any]:
            tally = self.plan.extend(self.sampler, tally, length)
            return tally, self.panel.judge(self.plan.counts(tally), self.nodes)

        return lax.scan(reach, self.plan.begin(self.sampler, key), jnp.asarray(self.lengths))[1]

    def width(self) -> int:
        """How many replicates to give one `vmap` call."""
        preferred = _CPU_WIDTH if jax.default_backend() == "cpu" else _ACCELERATOR_WIDTH
        needed = _BYTES_PER_CELL * (self.plan.cells + self.plan.tile * self.plan.block_size)
        return max(1, min(preferred, chunk_memory() // needed))

    def chunk_size(self) -> int:
        """How many replicates to give a device in one call from Python."""
        work = int(self.lengths[-1]) + 8 * self.plan.cells * len(self.lengths) + 1000
        return self.width() * max(1, _SYMBOLS_PER_CHUNK // (work * self.width()))
