"""Keep a sample as it is drawn, for counts that grow in several passes."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxvlmc.chains.blocks import Lanes, draw_blocks, spread, symbol_bits
from jaxvlmc.chains.segments import SEGMENT_STEPS
from jaxvlmc.counting.growth import Sample

_LONG = 2**17  # above this, room costs more than compiling for another length does


def room_for(length: int) -> int:
    """One of a few sizes that is at least the length."""
    unit = max(2 ** (length - 1).bit_length() // (1 if length <= _LONG else 16), 1024)
    return -(-length // unit) * unit


@dataclasses.dataclass(frozen=True)
class StoragePlan:
    """Like a `TallyPlan`, for samples of up to `room` symbols."""

    num_symbols: int
    block_size: int
    max_depth: int
    room: int
    segments: int = 1

    @property
    def tile(self) -> int:
        return SEGMENT_STEPS * self.segments

    @property
    def bytes(self) -> int:
        """About what one replicate takes."""
        return 3 * self.room + 64 * self.tile

    def at_lengths(
        self, sampler: Lanes, keys: jax.Array, lengths: jax.Array, use: Callable[[Any], Any]
    ) -> Any:
        """`use` of the batch of `Sample`s at each of the increasing lengths, stacked."""
        (seed, state), size = sampler.init(keys), self.tile * self.block_size
        bits, kind = symbol_bits(self.num_symbols), np.min_scalar_type(-self.num_symbols)

        def draw(tile: jax.Array, carry: tuple[Any, jax.Array]) -> tuple[Any, jax.Array]:
            first = tile * self.tile
            state, blocks = draw_blocks(sampler, seed, carry[0], first, self.tile, self.segments)
            symbols = spread(blocks.T, bits, self.block_size).astype(kind)
            symbols = symbols.reshape(len(keys), size)
            return state, lax.dynamic_update_slice_in_dim(carry[1], symbols, tile * size, 1)

        empty = jnp.zeros((len(keys), -(-self.room // size) * size), kind)
        x = lax.fori_loop(0, -(-lengths[-1] // size), draw, (state, empty))[1]

        def reach(length: jax.Array) -> Any:
            return use(Sample(x, None, (jnp.int32(0), length), self.num_symbols, self.max_depth))

        return lax.map(reach, lengths)
