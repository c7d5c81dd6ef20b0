"""Keep a sample as it is drawn, for counts that grow in several passes."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxvlmc.chains.blocks import AbstractSampler, draw_blocks, symbol_bits, unpack
from jaxvlmc.chains.segments import SEGMENT_STEPS
from jaxvlmc.counting.growth import Sample
from jaxvlmc.data.symbols import BREAK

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
        self,
        sampler: AbstractSampler,
        start: tuple[jax.Array, Any],
        lengths: jax.Array,
        use: Callable[[Any], Any],
    ) -> Any:
        """`use` of the `Sample` at each of the increasing lengths, stacked."""
        (seed, state), size = start, self.tile * self.block_size
        kind = np.min_scalar_type(-self.num_symbols)

        def draw(tile: jax.Array, carry: tuple[Any, jax.Array]) -> tuple[Any, jax.Array]:
            first = tile * self.tile
            state, blocks = draw_blocks(sampler, seed, carry[0], first, self.tile, self.segments)
            return state, carry[1].at[tile].set(blocks.astype(carry[1].dtype))

        bits = symbol_bits(self.num_symbols)
        packed = np.min_scalar_type(2 ** (bits * self.block_size) - 1)
        empty = jnp.zeros((-(-self.room // size), self.tile), packed)
        blocks = lax.fori_loop(0, -(-lengths[-1] // size), draw, (state, empty))[1].ravel()
        x = jnp.stack(unpack(blocks, bits, self.block_size), axis=1).astype(kind).ravel()

        def reach(length: jax.Array) -> Any:
            prefix = jnp.where(jnp.arange(self.room) < length, x[: self.room], BREAK)
            return use(Sample(prefix, None, length, self.num_symbols, self.max_depth))

        return lax.map(reach, lengths)
