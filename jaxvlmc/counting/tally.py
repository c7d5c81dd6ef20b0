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

from jaxvlmc.chains.blocks import AbstractSampler, draw_blocks, symbol_bits, unpack
from jaxvlmc.chains.segments import SEGMENT_STEPS
from jaxvlmc.counting.dense import Counts, accumulate
from jaxvlmc.counting.numbering import word_code

_TILE_BLOCKS = 128
_MAX_WIDE_CELLS = 2**12


class Tally(NamedTuple):
    """A sample counted up to some length."""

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
        cls, num_symbols: int, block_size: int, max_depth: int, segments: int = 1
    ) -> "TallyPlan":
        """A plan for any length, so that another one compiles nothing."""
        wider = [s for s in (2, 4, 8) if s <= block_size]
        fitting = [s for s in wider if max(num_symbols, 2) ** (max_depth + s) <= _MAX_WIDE_CELLS]
        tile = max(SEGMENT_STEPS * segments if segments > 1 else _TILE_BLOCKS, max_depth)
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
        self,
        sampler: AbstractSampler,
        start: tuple[jax.Array, Any],
        lengths: jax.Array,
        use: Callable[[Any], Any],
    ) -> Any:
        """`use` of the `Counts` at each of the increasing lengths, stacked."""

        def reach(tally: Tally, length: jax.Array) -> tuple[Tally, Any]:
            tally = self.extend(sampler, tally, length)
            return tally, use(self.counts(tally))

        return lax.scan(reach, self.begin(*start), lengths)[1]

    def begin(self, seed: jax.Array, state: Any) -> Tally:
        """The tally of no symbols, from a sampler's `start`."""
        history = jnp.zeros(-(-self.max_depth // self.block_size), jnp.uint32)
        wide = jnp.zeros(self.cells, jnp.int32)
        return Tally(seed, state, history, history, wide, jnp.int32(0), jnp.int32(0))

    def extend(self, sampler: AbstractSampler, tally: Tally, length: jax.Array) -> Tally:
        """Draw and count on to `length` symbols, which may be traced."""
        phases = self.block_size // self.stride
        per_tile = self.tile * phases
        done, stop = tally.length // self.stride, length // self.stride
        order = (
            jnp.arange(self.tile, dtype=jnp.int32) * phases
            + jnp.arange(phases, dtype=jnp.int32)[:, None]
        )

        def count_tile(tile: jax.Array, old: Tally) -> Tally:
            state, blocks = draw_blocks(
                sampler, old.seed, old.state, tile * self.tile, self.tile, self.segments
            )
            known = jnp.concatenate([old.history, blocks])
            windows, numbers = self._windows(known), tile * per_tile + order
            fresh = ((numbers >= done) & (numbers < stop)).astype(jnp.int32)
            wide = old.wide.at[windows].add(
                fresh, mode="promise_in_bounds", wrap_negative_indices=False
            )
            # A tile that the length cuts short is drawn again by the next extension.
            finished = functools.partial(jnp.where, (tile + 1) * per_tile <= stop)
            return old._replace(
                state=jax.tree.map(finished, state, old.state),
                history=finished(known[self.tile :], old.history),
                head=jnp.where(tile == 0, blocks[: len(old.head)], old.head),
                wide=wide,
                partial=windows[stop % phases, stop // phases % self.tile],
            )

        tiles = -(-length // (self.tile * self.block_size))
        return lax.fori_loop(done // per_tile, tiles, count_tile, tally)._replace(length=length)

    def counts(self, tally: Tally) -> Counts:
        """The counts of the first `tally.length` symbols."""
        m, depth, stride = self.num_symbols, self.max_depth, self.stride
        cells = m ** (depth + 1)
        deepest = sum(
            tally.wide.reshape(m**i, cells, -1).sum(axis=(0, 2), dtype=jnp.int32)
            for i in range(stride)
        )
        offsets = jnp.arange(stride, dtype=jnp.int32)
        last = tally.partial // m ** (stride - 1 - offsets) % cells
        symbols = unpack(tally.head.astype(jnp.int32), symbol_bits(m), self.block_size)
        head = jnp.stack(symbols, axis=1).ravel()
        first = jnp.array([word_code(m, list(head[: t + 1])) for t in range(depth)], jnp.int32)
        present = (jnp.arange(depth) < tally.length).astype(jnp.int32)
        changes = jnp.concatenate([(offsets < tally.length % stride).astype(jnp.int32), -present])
        deepest = jnp.asarray(deepest).at[jnp.concatenate([last, first])].add(changes)
        own = [present[t] * (jnp.arange(m ** (t + 1)) == first[t]) for t in range(depth)]
        return accumulate([level.reshape(-1, m) for level in (*own, deepest)])

    def _windows(self, known: jax.Array) -> jax.Array:
        """The code of each window that ends in the tile, by its phase within the block."""
        bits, size = symbol_bits(self.num_symbols), self.max_depth + self.stride
        reach = len(known) - self.tile
        unused = bits * jnp.arange(self.block_size - self.stride, -1, -self.stride, jnp.uint32)
        packed = known[reach:] >> unused[:, None]
        for age in range(1, reach + 1):
            packed |= known[reach - age : -age] << (age * bits * self.block_size - unused[:, None])
        if self.num_symbols == 2**bits:
            return (packed & (2 ** (bits * size) - 1)).astype(jnp.int32)
        return word_code(self.num_symbols, unpack(packed, bits, size)).astype(jnp.int32)
