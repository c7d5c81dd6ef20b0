"""One replicate of a study, and how many of them to run at once."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from jaxvlmc.base.branch import one_at_a_time
from jaxvlmc.base.checks import MAX_TABLE_ENTRIES, AnyArray
from jaxvlmc.base.keys import one_key_at_a_time
from jaxvlmc.base.replicate import Batching, chunk_memory, num_threads
from jaxvlmc.chains.blocks import start
from jaxvlmc.chains.segments import LANES, count_segments
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.counting.count import should_grow
from jaxvlmc.counting.dense import check_depth
from jaxvlmc.counting.growth import check_growth, count_cells
from jaxvlmc.counting.stored import StoragePlan, room_for
from jaxvlmc.counting.tally import TallyPlan
from jaxvlmc.estimators.estimate import AbstractEstimator
from jaxvlmc.studies.ledger import Columns, ColumnTypes, column_types, is_tree
from jaxvlmc.studies.metrics import Measure, Metric
from jaxvlmc.studies.panel import Panel
from jaxvlmc.studies.truths import RandomSource, true_nodes
from jaxvlmc.trees import packed

_CPU_WIDTH = 64  # wide enough to vectorise, narrow enough for the count tables to stay in cache
_SEARCH_WIDTH, _SMALL_SEARCH = 8, 128  # a search through noise costs far more than its sample
_BYTES_PER_CELL = 64  # the counts at every level, and an estimator's temporaries
_WORK_PER_CHUNK = 2**24  # symbols or cells: enough to hide the cost of a call from Python
_SPARE_WORK = 2**28  # that unused lanes may waste, so that fewer replicates compile nothing
_MOST_CALLS, _BYTES_PER_CHUNK = 256, 2**22


class Trial(eqx.Module):
    """Draw one sample, and estimate its tree as it reaches each of the increasing `lengths`.

    Attributes:
        source: Its sampler and metrics; or the function that draws a source, and the metrics.
        width: How many replicates to give one `vmap` call.
        cells: The size of the largest counts.
    """

    source: tuple[Any, Any]
    panel: Panel
    lengths: AnyArray
    plan: TallyPlan | StoragePlan = eqx.field(static=True)
    width: int = eqx.field(static=True)
    cells: int = eqx.field(static=True)

    @classmethod
    def prepare(
        cls,
        source: AbstractSource | RandomSource,
        estimators: Sequence[AbstractEstimator],
        lengths: list[int],
        max_depth: int,
        level: int | None,
        replicates: int,
        metrics: Mapping[str, Metric] | None = None,
    ) -> "Trial":
        example = source.example if isinstance(source, RandomSource) else source
        m, block_size, length = example.num_symbols, example.block_size, max(lengths)
        estimators = [estimator.on(example.alphabet) for estimator in estimators]
        widths, cells = _room_for_counts(estimators, m, max_depth, length)

        def plan_for(width: int) -> TallyPlan | StoragePlan:
            segments = count_segments(-(-length // block_size), width)
            if any(widths):
                return StoragePlan(m, block_size, max_depth, room_for(length), segments)
            return TallyPlan.choose(m, block_size, max_depth, segments)

        width = _preferred_width(estimators, replicates, length, cells)
        while width > 1 and width * _bytes_needed(plan_for(width), cells) > chunk_memory():
            width //= 2
        measure = Measure(metrics or {}, example)
        if isinstance(source, RandomSource):
            parts = source.draw, tuple((metrics or {}).items())
        else:
            parts = source.sampler(block_size), measure
        panel = Panel(estimators, widths, level)
        return cls(parts, panel, np.unique(lengths).astype("i4"), plan_for(width), width, cells)

    @eqx.filter_jit  # traced once for all sources and sizes of chunk
    def __call__(self, key: jax.Array) -> dict[str, jax.Array]:
        sampler, measure, beginning, extra = self._begin(key)
        apply: Callable[..., Any] = Panel.__call__
        if isinstance(self.plan, StoragePlan):  # each sample stops growing at its own depth
            apply = one_at_a_time(apply)

        def use(data: Any) -> dict[str, jax.Array]:
            return apply(self.panel, data, measure) | extra

        return self.plan.at_lengths(sampler, beginning, jnp.asarray(self.lengths), use)

    def _begin(self, key: jax.Array) -> tuple[Any, Measure, Any, dict[str, jax.Array]]:
        if isinstance(measure := self.source[1], Measure):
            beginning = one_key_at_a_time(lambda key: start(self.source[0], key), key)(key)
            return self.source[0], measure, beginning, {}
        source_key, sample_key = jax.random.split(key)
        source = self.source[0](source_key)
        sampler, truth = source.sampler(self.plan.block_size), true_nodes(source, self.panel.level)
        extra = {"true/tree": jnp.packbits(truth.split), "valid": jnp.asarray(sampler.valid)}
        return sampler, Measure(dict(measure), source), start(sampler, sample_key), extra

    def columns(self, key: jax.Array) -> ColumnTypes:
        """What one replicate adds to a ledger."""
        outcome = jax.eval_shape(lambda key: self(key), key)
        rows = {name: np.ones((1, *value.shape), value.dtype) for name, value in outcome.items()}
        return column_types(checked(rows))

    def batching(self, chunk_size: int | None) -> Batching:
        """Its compiled sizes depend on neither the length nor the number of replicates."""
        width = min(self.width, chunk_size or self.width)
        outputs = width * len(self.lengths) * (16 + self.cells // 8 // self.plan.num_symbols)
        most = min(max(_BYTES_PER_CHUNK // outputs, 1), _MOST_CALLS)
        work = int(self.lengths[-1]) + self.cells * len(self.lengths) + 1000
        calls = chunk_size // width if chunk_size else _WORK_PER_CHUNK // (work * width)
        any_key = isinstance(self.source[1], Measure)
        return Batching(width, most, min(max(calls, 1), most), any_key)


def checked(columns: Columns) -> Columns:
    """The columns to keep, from those of replicates in which nothing went wrong."""
    if not np.all(columns.pop("valid", True)):
        raise ValueError(
            "A random source was not a chain: its tree did not fit, or its rows were no laws. "
            "Raise its max_contexts, and check its parameters."
        )
    if not columns.pop("complete").all():
        raise ValueError(
            "The counts had no room for some nodes that an estimator might split. Its "
            "`may_split` must not refuse a node for having a larger count or loss."
        )
    return {k: packed.trimmed(v) if is_tree(k) else v for k, v in columns.items()}


def _room_for_counts(
    estimators: Sequence[AbstractEstimator], m: int, max_depth: int, length: int
) -> tuple[list[int], int]:
    """Each estimator's width, all 0 if dense counts are cheaper; and the most cells in a table."""
    dense, room = m ** (max_depth + 1), room_for(length)
    for estimator in estimators:
        estimator.check_size(m, max_depth)
    if should_grow(m, max_depth, room) and all(each.storage == "any" for each in estimators):
        widths = [each.width(m, room) for each in estimators]
        cells = count_cells(m, max_depth, max(widths))
        if 2 * cells < dense or dense > MAX_TABLE_ENTRIES:
            check_growth(m, max_depth, max(widths))
            return widths, cells
    return [0] * len(estimators), m ** (check_depth(m, max_depth) + 1)


def _preferred_width(
    estimators: Sequence[AbstractEstimator], replicates: int, length: int, cells: int
) -> int:
    """A power of two."""
    each = 2 ** (-(-replicates // (num_threads() * jax.local_device_count())) - 1).bit_length()
    if jax.default_backend() != "cpu":  # segments fill the lanes, and a last call wastes little
        return min(max(each, 64), LANES // count_segments(length // 8, 4096))
    if any(estimator.models_noise for estimator in estimators):
        return _SEARCH_WIDTH if cells <= _SMALL_SEARCH else 1
    wasteful = _CPU_WIDTH * (length + 16 * cells) > _SPARE_WORK
    return min(each, _CPU_WIDTH) if wasteful else _CPU_WIDTH


def _bytes_needed(plan: TallyPlan | StoragePlan, cells: int) -> int:
    in_turn = isinstance(plan, StoragePlan) and jax.default_backend() == "cpu"
    return plan.bytes + cells * (1 if in_turn else _BYTES_PER_CELL)
