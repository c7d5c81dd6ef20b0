"""One replicate of a study, and how many of them to run at once."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxvlmc.base.checks import AnyArray
from jaxvlmc.base.keys import one_key_at_a_time
from jaxvlmc.base.replicate import chunk_memory
from jaxvlmc.chains.blocks import AbstractSampler
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.counting.dense import Counts
from jaxvlmc.counting.numbering import level_starts
from jaxvlmc.counting.tally import Tally, TallyPlan
from jaxvlmc.estimators.estimate import AbstractEstimator
from jaxvlmc.studies.ledger import ColumnTypes

_CPU_WIDTH = 64  # wide enough to vectorise, narrow enough for the count tables to stay in cache
_ACCELERATOR_WIDTH = 2**15
_BYTES_PER_CELL = 64  # the counts at every level, and an estimator's temporaries
_SYMBOLS_PER_CHUNK = 2**24  # enough work to hide the cost of a call from Python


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

    def judge(self, counts: Counts, nodes: int) -> dict[str, jax.Array]:
        """Each estimator's `stats`, and its mask of the first `nodes` nodes, eight to a byte."""

        def apply(item: tuple[AbstractEstimator, jax.Array]) -> dict[str, Any]:
            estimate = item[0].select(counts)
            stats = {f"stats/{name}": value for name, value in estimate.stats.items()}
            return {"mask": jnp.packbits(estimate.mask[:nodes])} | stats

        columns = {}
        for stack, places in zip(self.stacks, self.places, strict=True):
            for name, values in lax.map(apply, (stack, jnp.arange(len(places)))).items():
                columns |= {f"{place}/{name}": values[i] for i, place in enumerate(places)}
        return columns


class Trial(eqx.Module):
    """Draw one sample, and estimate its tree as it reaches each of the increasing `lengths`."""

    sampler: AbstractSampler
    panel: Panel
    lengths: AnyArray
    plan: TallyPlan = eqx.field(static=True)
    nodes: int = eqx.field(static=True)

    @classmethod
    def prepare(
        cls,
        source: AbstractSource,
        estimators: Sequence[AbstractEstimator],
        lengths: list[int],
        max_depth: int,
        level: int | None,
        replicates: int,
    ) -> "Trial":
        m, block_size = source.num_symbols, source.block_size
        panel = Panel([estimator.on(source.alphabet) for estimator in estimators])
        plan = TallyPlan.choose(m, block_size, max_depth, max(lengths), replicates)
        nodes = level_starts(m, max_depth if level is None else min(level, max_depth))[-1]
        return cls(
            source.sampler(block_size), panel, np.unique(lengths).astype(np.int32), plan, nodes
        )

    @eqx.filter_jit  # traced once for all sources and sizes of chunk
    def __call__(self, key: jax.Array) -> dict[str, jax.Array]:
        def reach(tally: Tally, length: jax.Array) -> tuple[Tally, Any]:
            tally = self.plan.extend(self.sampler, tally, length)
            return tally, self.panel.judge(self.plan.counts(tally), self.nodes)

        begin = one_key_at_a_time(lambda key: self.plan.begin(self.sampler, key), key)
        return lax.scan(reach, begin(key), jnp.asarray(self.lengths))[1]

    def columns(self, key: jax.Array) -> ColumnTypes:
        """What one replicate adds to a ledger."""
        outcome = jax.eval_shape(lambda key: self(key), key)
        return {name: (value.shape, np.dtype(value.dtype)) for name, value in outcome.items()}

    def width(self) -> int:
        """How many replicates to give one `vmap` call."""
        preferred = _CPU_WIDTH if jax.default_backend() == "cpu" else _ACCELERATOR_WIDTH
        needed = _BYTES_PER_CELL * (self.plan.cells + self.plan.tile * self.plan.block_size)
        return max(1, min(preferred, chunk_memory() // needed))

    def chunk_size(self) -> int:
        """How many replicates to give a device in one call from Python."""
        work = int(self.lengths[-1]) + self.plan.cells * len(self.lengths) + 1000
        return self.width() * max(1, _SYMBOLS_PER_CHUNK // (work * self.width()))
