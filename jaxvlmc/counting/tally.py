"""Count a sample while it is drawn, a tile of blocks at a time, so that it is never stored.

Words are counted only at every `stride`-th position, but `stride - 1` symbols longer than
needed; summing out the extra symbols recovers every position. The sample is taken to follow a
run of zeros. Its first `max_depth` positions, and the last few, are put right at the end.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from jaxvlmc.chains.blocks import Lanes, draw_blocks, spread, symbol_bits, unpack
from jaxvlmc.chains.segments import SEGMENT_STEPS
from jaxvlmc.counting.dense import Counts, accumulate
from jaxvlmc.counting.gains import add_rows
from jaxvlmc.counting.numbering import word_code

_SHORT_TILE, _TILE_BLOCKS, _LONG_TILE = 32, 64, 256  # longer for a large table, or for few lanes
_MAX_WIDE_CELLS = 2**12


class Tally(NamedTuple):
    """A batch of samples, counted up to some length. Blocks have the lanes last."""

    seed: jax.Array
    state: Any
    """The sampler's state before the tile that holds the next window."""
    history: jax.Array
    """The blocks just before that tile."""
    head: jax.Array
    """The sample's first blocks."""
    wide: jax.Array
    """Counts of the complete windows."""
    partial: jax.Array
    """The window in which the length falls."""
    length: jax.Array


@dataclasses.dataclass(frozen=True)
class TallyPlan:
    """The sizes of a tally. They change its speed and never its counts."""

    num_symbols: int
    block_size: int
    max_depth: int
    stride: int
    tile: int
    segments: int = 1

    @classmethod
    def choose(
        cls, num_symbols: int, block_size: int, max_depth: int, lanes: int, segments: int
    ) -> "TallyPlan":
        """A plan for any length, so that another one compiles nothing."""
        wider = [s for s in (2, 4, 8) if s <= block_size]
        fitting = [s for s in wider if max(num_symbols, 2) ** (max_depth + s) <= _MAX_WIDE_CELLS]
        tile = _TILE_BLOCKS if fitting and lanes >= _TILE_BLOCKS else _LONG_TILE
        tile = _SHORT_TILE if fitting and lanes >= _LONG_TILE else tile
        tile = SEGMENT_STEPS * segments if segments > 1 else max(tile, max_depth)
        return cls(num_symbols, block_size, max_depth, max([1, *fitting]), tile, segments)

    @property
    def bytes(self) -> int:
        """About what one replicate takes."""
        return 8 * self.cells + self.tile * (32 + 16 * self.block_size // self.stride)

    @property
    def cells(self) -> int:
        """The size of the table of windows."""
        return self.num_symbols ** (self.max_depth + self.stride)

    def at_lengths(
        self, sampler: Lanes, keys: jax.Array, lengths: jax.Array, use: Callable[[Any], Any]
    ) -> Any:
        """`use` of the batch of `Counts` at each of the increasing lengths, stacked."""

        def reach(tally: Tally, length: jax.Array) -> tuple[Tally, Any]:
            tally = self._extend(sampler, tally, length)
            wide = tally.wide.reshape(len(keys), self._row)[:, : self.cells]
            counts = jax.vmap(self._counts, (0, 1, 0, None))
            return tally, use(counts(wide, tally.head, tally.partial, length))

        history = jnp.zeros((self._reach, len(keys)), jnp.uint32)
        wide, zeros = (jnp.zeros(len(keys) * size, jnp.int32) for size in (self._row, 1))
        empty = Tally(*sampler.init(keys), history, history, wide, zeros, jnp.int32(0))
        return lax.scan(reach, empty, lengths)[1]

    def _extend(self, sampler: Lanes, tally: Tally, length: jax.Array) -> Tally:
        """Draw and count on to `length` symbols, which may be traced."""
        phases = self.block_size // self.stride
        per_tile = self.tile * phases
        done, stop = tally.length // self.stride, length // self.stride
        lanes, reach = len(tally.partial), self._reach

        def count_tile(tile: jax.Array, old: Tally) -> Tally:
            state, blocks = draw_blocks(
                sampler, old.seed, old.state, tile * self.tile, self.tile, self.segments
            )
            known, first = jnp.concatenate([old.history, blocks]), tile * per_tile

            def add(phase: jax.Array, wide: jax.Array) -> jax.Array:
                # On a CPU, this is vectorised only on flat arrays.
                places = jnp.arange(self.tile * lanes, dtype=jnp.uint32)
                # The blocks whose window at this phase lies between `done` and `stop`.
                ends = -((first + phase - jnp.stack([done, stop])) // phases)
                low, high = ends.clip(0, self.tile).astype(jnp.uint32) * lanes
                cells = (places % lanes * self._row).astype(jnp.int32)
                cells += self._windows(known.ravel(), phase, lanes)
                cells = jnp.where((places >= low) & (places < high), cells, -1)
                return wide.at[cells].add(1, mode="drop", wrap_negative_indices=False)

            last = lax.dynamic_slice_in_dim(known, stop // phases % self.tile, reach + 1)
            # A tile that the length cuts short is drawn again by the next extension.
            finished = functools.partial(jnp.where, first + per_tile <= stop)
            return old._replace(
                state=jax.tree.map(finished, state, old.state),
                history=finished(known[self.tile :], old.history),
                head=jnp.where(tile == 0, known[reach : 2 * reach], old.head),
                wide=lax.fori_loop(0, phases, add, old.wide),
                partial=self._windows(last.ravel(), stop % phases, lanes),
            )

        tiles = -(-length // (self.tile * self.block_size))
        return lax.fori_loop(done // per_tile, tiles, count_tile, tally)._replace(length=length)

    def _counts(self, wide: Any, head: Any, partial: Any, length: jax.Array) -> Counts:
        """The counts of the first `length` symbols of one lane."""
        m, depth, stride = self.num_symbols, self.max_depth, self.stride
        cells = m ** (depth + 1)
        deepest = wide.reshape(-1, cells).sum(axis=0, dtype=jnp.int32)
        for _ in range(stride - 1):  # without its newest symbol, a window ends one position earlier
            wide = add_rows(wide.reshape(-1, m).T)
            deepest += wide.reshape(-1, cells).sum(axis=0, dtype=jnp.int32)
        offsets = jnp.arange(stride, dtype=jnp.int32)
        last = partial // m ** (stride - 1 - offsets) % cells
        head = spread(head, symbol_bits(m), self.block_size).ravel().astype(jnp.int32)
        first = jnp.array([word_code(m, list(head[: t + 1])) for t in range(depth)], jnp.int32)
        present = (jnp.arange(depth) < length).astype(jnp.int32)
        changes = jnp.concatenate([(offsets < length % stride).astype(jnp.int32), -present])
        deepest = jnp.asarray(deepest).at[jnp.concatenate([last, first])].add(changes)
        own = [present[t] * (jnp.arange(m ** (t + 1)) == first[t]) for t in range(depth)]
        return accumulate([level.reshape(-1, m) for level in (*own, deepest)])

    @property
    def _row(self) -> int:
        """One lane's room. Small tables a power of two apart would compete for the same cache."""
        return self.cells + 16 * (self.cells < _MAX_WIDE_CELLS)

    @property
    def _reach(self) -> int:
        """How many earlier blocks a window can touch."""
        return -(-self.max_depth // self.block_size)

    def _windows(self, blocks: jax.Array, phase: jax.Array, lanes: int) -> jax.Array:
        """The code of the window that ends at this phase of each block but the first `_reach`."""
        bits, size, reach = symbol_bits(self.num_symbols), self.max_depth + self.stride, self._reach
        unused = (bits * (self.block_size - (phase + 1) * self.stride)).astype(jnp.uint32)
        packed = blocks[reach * lanes :] >> unused
        for age in range(1, reach + 1):
            earlier = blocks[(reach - age) * lanes : -age * lanes]
            packed |= earlier << (age * bits * self.block_size - unused)
        if self.num_symbols == 2**bits:
            return (packed & (2 ** (bits * size) - 1)).astype(jnp.int32)
        return word_code(self.num_symbols, unpack(packed, bits, size)).astype(jnp.int32)
