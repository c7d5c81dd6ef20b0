"""How a study counts, and how many replicates it runs at once. No choice here changes a result."""

import dataclasses
from collections.abc import Sequence

from jaxvlmc.base.devices import local_devices, on_cpu
from jaxvlmc.base.replicate import Batching, chunk_memory
from jaxvlmc.base.threads import num_threads
from jaxvlmc.chains.segments import LANES, count_segments
from jaxvlmc.counting.count import should_grow
from jaxvlmc.counting.dense import check_depth
from jaxvlmc.counting.growth import count_cells, growth_pays
from jaxvlmc.counting.stored import StoragePlan, room_for
from jaxvlmc.counting.tally import TallyPlan
from jaxvlmc.estimators.estimate import AbstractEstimator

_SMALL_TABLE, _CACHED_TABLE = 2**10, 2**12
_SEARCH_WIDTH, _SMALL_SEARCH = 8, 128  # a search through noise costs far more than its sample
_ACCELERATOR_WIDTH = 4096  # with segments it fills the lanes, and a last call wastes little
_BYTES_PER_CELL = 64  # the counts at every level, and an estimator's temporaries
_WORK_PER_CHUNK = 2**25  # symbols or cells: enough to hide the cost of a call from Python
_SPARE_WORK = 2**25  # that unused lanes may waste, so that fewer replicates compile nothing
_MOST_CALLS, _BYTES_PER_CHUNK = 64, 2**22


@dataclasses.dataclass(frozen=True)
class Sizes:
    """What is compiled. On a CPU, it is the same for most lengths and numbers of replicates.

    Attributes:
        plan: A tally into dense tables, or a stored sample whose counts are grown.
        slots: For grown counts, the room that each estimator needs in a level.
        cells: The size of the largest counts.
        width: How many replicates to run side by side: a power of two.
    """

    plan: TallyPlan | StoragePlan
    slots: tuple[int, ...]
    cells: int
    width: int

    @classmethod
    def choose(
        cls,
        estimators: Sequence[AbstractEstimator],
        num_symbols: int,
        block_size: int,
        max_depth: int,
        length: int,
        replicates: int,
    ) -> "Sizes":
        slots, cells = _room_for_counts(estimators, num_symbols, max_depth, length)
        shape, blocks = (num_symbols, block_size, max_depth), -(-length // block_size)

        def at(width: int) -> Sizes:
            segments = count_segments(blocks, width)
            if any(slots):
                return cls(StoragePlan(*shape, room_for(length), segments), slots, cells, width)
            return cls(TallyPlan.choose(*shape, width, segments), slots, cells, width)

        searches = any(estimator.models_noise for estimator in estimators)
        sizes = at(at(1)._preferred_width(length, replicates, searches))
        while sizes.width > 1 and sizes.width * sizes._bytes() > chunk_memory():
            sizes = at(sizes.width // 2)
        return sizes

    @property
    def in_turn(self) -> bool:
        """Whether a CPU estimates one sample at a time, in cache, and only as deep as it needs."""
        return any(self.slots) or self.cells > _CACHED_TABLE

    def batching(self, lengths: Sequence[int], chunk_size: int | None) -> Batching:
        width = min(self.width, chunk_size or self.width)
        outputs = width * len(lengths) * (16 + self.cells // 8 // self.plan.num_symbols)
        room = min(max(_BYTES_PER_CHUNK // outputs, 1), _MOST_CALLS)
        work = max(lengths) + self.cells * len(lengths) + 1000
        calls = chunk_size // width if chunk_size else _WORK_PER_CHUNK // (work * width)
        return Batching(width, room, min(max(calls, 1), room), takes_batch=True)

    def _preferred_width(self, length: int, replicates: int, searches: bool) -> int:
        share = -(-replicates // ((num_threads() if on_cpu() else 1) * len(local_devices())))
        enough = 2 ** (share - 1).bit_length()
        if not on_cpu():
            segments = count_segments(-(-length // self.plan.block_size), _ACCELERATOR_WIDTH)
            return min(max(enough, 64), LANES // segments)
        if searches:
            return _SEARCH_WIDTH if self.cells <= _SMALL_SEARCH else 1
        table = self.plan.cells if isinstance(self.plan, TallyPlan) else _CACHED_TABLE
        width = 256 if table <= _SMALL_TABLE else 64 if table <= _CACHED_TABLE else 32
        return min(enough, width) if width * (length + 8 * self.cells) > _SPARE_WORK else width

    def _bytes(self) -> int:
        alone = self.in_turn and on_cpu()
        return self.plan.bytes + self.cells * (1 if any(self.slots) and alone else _BYTES_PER_CELL)


def _room_for_counts(
    estimators: Sequence[AbstractEstimator], m: int, max_depth: int, length: int
) -> tuple[tuple[int, ...], int]:
    """Each estimator's slots, all 0 if dense counts are cheaper; and the most cells in a table."""
    room = room_for(length)
    for estimator in estimators:
        estimator.check_size(m, max_depth)
    if should_grow(m, max_depth, room) and all(each.storage == "any" for each in estimators):
        # Rounded up, so that a slightly different penalty compiles nothing.
        slots = tuple(_rounded(each.width(m, room)) for each in estimators)
        if growth_pays(m, max_depth, max(slots)):
            return slots, count_cells(m, max_depth, max(slots))
    return (0,) * len(estimators), m ** (check_depth(m, max_depth) + 1)


def _rounded(count: int) -> int:
    unit = max(2 ** count.bit_length() // 16, 1)
    return -(-count // unit) * unit
