"""A batch of a study's replicates, from their keys to their columns."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from jaxvlmc.base.branch import one_at_a_time
from jaxvlmc.base.checks import AnyArray, as_size
from jaxvlmc.base.keys import THREEFRY, generator
from jaxvlmc.chains.blocks import Lanes
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.counting.growth import Sample
from jaxvlmc.counting.numbering import dense_nodes
from jaxvlmc.estimators.estimate import AbstractEstimator, check_complete
from jaxvlmc.studies.ledger import Columns, ColumnTypes, column_types, is_tree
from jaxvlmc.studies.metrics import Measure, Metric
from jaxvlmc.studies.panel import Panel
from jaxvlmc.studies.sizes import Sizes
from jaxvlmc.studies.truths import RandomSource, true_nodes
from jaxvlmc.trees import packed


class Trial(eqx.Module):
    """Draw samples, and estimate their trees as they reach each of the increasing `lengths`.

    Attributes:
        source: Its sampler and its `Measure`; or the function that draws one, and the metrics.
    """

    source: tuple[Any, Any]
    panel: Panel
    lengths: AnyArray
    sizes: Sizes = eqx.field(static=True)

    @classmethod
    def prepare(
        cls,
        source: AbstractSource | RandomSource,
        estimators: Sequence[AbstractEstimator],
        lengths: list[int],
        max_depth: int,
        level: int | None,
        replicates: int,
        metrics: Mapping[str, Metric],
    ) -> "Trial":
        example = source.example if isinstance(source, RandomSource) else source
        m, block_size = example.num_symbols, example.block_size
        as_size("For this source, the length", max(lengths), 1, example.max_length)
        estimators = [estimator.on(example.alphabet) for estimator in estimators]
        sizes = Sizes.choose(estimators, m, block_size, max_depth, max(lengths), replicates)
        if isinstance(source, RandomSource):
            parts = source.draw, tuple(metrics.items())
        else:
            parts = source.sampler(block_size), Measure(metrics, source)
        panel = Panel(estimators, sizes.slots, level)
        return cls(parts, panel, np.unique(lengths).astype(np.int32), sizes)

    @eqx.filter_jit  # traced once for all sources
    def __call__(self, keys: jax.Array) -> dict[str, jax.Array]:
        if is_fixed := isinstance(self.source[1], Measure):
            (sampler, measure), extra = self.source, {}
        else:
            keys, (sampler, measure, extra) = _one_source_each(self, keys)
        apply = one_at_a_time(Panel.__call__) if self.sizes.in_turn else Panel.__call__

        def use(data: Any) -> dict[str, jax.Array]:
            lanes = dataclasses.replace(data, x=0, span=None) if isinstance(data, Sample) else 0
            axes = (None, lanes, None if is_fixed else eqx.if_array(0))
            return eqx.filter_vmap(apply, in_axes=axes)(self.panel, data, measure) | extra

        sampler = Lanes(sampler, None if is_fixed else 0)
        columns = self.sizes.plan.at_lengths(sampler, keys, jnp.asarray(self.lengths), use)
        return {name: values.swapaxes(0, 1) for name, values in columns.items()}

    def columns(self, key: jax.Array) -> ColumnTypes:
        """What one replicate adds to a ledger."""
        shapes = jax.eval_shape(lambda key: self(key[None]), key)
        blank = {name: np.full(s.shape, s.dtype == bool, s.dtype) for name, s in shapes.items()}
        return column_types(self.finish(blank))

    def finish(self, columns: Columns) -> Columns:
        """The columns to keep, once it is known that nothing went wrong."""
        if not np.all(columns.pop("valid", True)):
            raise ValueError(
                "A random source was not a chain: its tree did not fit, or its rows were no laws. "
                "Raise its max_contexts, and check its parameters."
            )
        kept, plan = {}, self.sizes.plan
        for name, values in columns.items():
            owner, _, kind = name.partition("/")
            if kind == "complete":
                check_complete(values.all())
            elif kind == "mask":
                nodes = dense_nodes(plan.num_symbols, plan.max_depth, self.panel.level)
                kept[f"{owner}/tree"] = nodes.packed_trees(values)
            else:
                kept[name] = packed.trimmed(values) if is_tree(name) else values
        return kept


def _one_source_each(trial: Trial, keys: jax.Array) -> tuple[jax.Array, tuple[Any, ...]]:
    """Each lane's key for its sample; and its sampler, its metrics and its own columns."""
    draw, metrics = trial.source

    def prepare(key: jax.Array) -> tuple[jax.Array, tuple[Any, ...]]:
        source_key, sample_key = jax.random.split(key)
        source = draw(source_key)
        sampler = source.sampler(trial.sizes.plan.block_size)
        truth = true_nodes(source, trial.panel.level)
        columns = {"true/tree": jnp.packbits(truth.split), "valid": jnp.asarray(sampler.valid)}
        return sample_key, (sampler, Measure(dict(metrics), source), columns)

    if generator(keys) != THREEFRY:  # under vmap, the others draw a whole batch from one key
        raise ValueError("Random sources need JAX's default kind of key, jax.random.key(seed).")
    return eqx.filter_vmap(prepare)(keys)
