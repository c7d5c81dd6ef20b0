"""Sampling a block of symbols at a time. A block is packed in an integer, oldest symbol highest."""

import abc
import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float, Int, UInt32

from jaxvlmc.base.branch import compiled_if_traced
from jaxvlmc.base.checks import AnyArray, as_size, check_key, check_table, is_traced
from jaxvlmc.base.keys import one_key_at_a_time, threefry
from jaxvlmc.base.scan import STRETCH
from jaxvlmc.chains.alias import MAX_FAST_SLOTS, AliasTable, as_floats
from jaxvlmc.chains.segments import SEGMENT_STEPS, count_segments, scan_side_by_side
from jaxvlmc.chains.streams import (
    FEW_BUCKETS,
    MAX_BUCKETS,
    START_STREAM,
    Draw,
    as_draws,
    block_words,
    seed_words,
    uniform,
)
from jaxvlmc.data.symbols import BREAK
from jaxvlmc.machines.machine import Machine

SAMPLER_VERSION = 3
"""Raise this with any change to which sample a key gives. Study folders record it."""

_MAX_BLOCK_BITS = 8
_MAX_BLOCKS_AT_ONCE = 2**14
_UNROLLED_LOOK_UPS = 8  # 16 would save few more kernels, and could double the time to compile


def symbol_bits(num_symbols: int) -> int:
    """The width of one symbol in a packed block."""
    return max(1, (num_symbols - 1).bit_length())


def unpack(block: AnyArray, bits: int, size: int) -> list[Any]:
    """The `size` symbols of a block, oldest first."""
    return [(block >> bits * age) & (2**bits - 1) for age in reversed(range(size))]


def spread(blocks: jax.Array, bits: int, size: int) -> jax.Array:
    """`unpack`, onto a new last axis."""
    return blocks[..., None] >> bits * np.arange(size, dtype=np.uint32)[::-1] & (2**bits - 1)


def pack(symbols: Sequence[Any], bits: int) -> Any:
    """The inverse of `unpack`."""
    return functools.reduce(lambda block, symbol: (block << bits) | symbol, symbols)


def largest_block(num_states: int, num_symbols: int) -> int:
    """The block size for a machine: 8 for a small binary one, 4 for DNA."""
    bits = symbol_bits(num_symbols)
    fits = (s for s in (8, 4, 2) if bits * s <= _MAX_BLOCK_BITS)
    return next((s for s in fits if num_states << bits * s <= MAX_FAST_SLOTS), 1)


class AbstractSampler(eqx.Module):
    """A source prepared for drawing blocks, each from `num_draws` hashes."""

    @property
    @abc.abstractmethod
    def num_symbols(self) -> int: ...

    @property
    def block_size(self) -> int:
        return 1

    @property
    def num_draws(self) -> int:
        return 1

    @property
    def leaves_a_draw(self) -> bool:
        """Whether another sampler may use the `leftover` of its last draw."""
        return False

    @property
    def valid(self) -> Any:
        """Whether all its parts were built from laws. Under a trace, nothing else can tell."""
        parts = self._parts(AliasTable | AbstractSampler)
        return functools.reduce(operator.and_, (part.valid for part in parts), True)

    @property
    def unroll(self) -> int:
        """The steps that an accelerator fuses. Only look-ups in tables compile quickly enough."""
        return min((part.unroll for part in self._parts(AbstractSampler)), default=1)

    def _parts(self, kind: Any) -> Iterator[Any]:
        def is_part(part: Any) -> bool:
            return part is not self and isinstance(part, kind)

        return filter(is_part, jax.tree.leaves(self, is_leaf=is_part))

    @abc.abstractmethod
    def init(self, key: jax.Array) -> Any:
        """The state before the first block."""

    @abc.abstractmethod
    def step(self, state: Any, draws: list[Draw]) -> tuple[Any, jax.Array]:
        """The next state and block."""


class MachineSampler(AbstractSampler):
    """One look-up gives the block in its low bits and the next state in its high bits."""

    initial: Float[AnyArray, " states"]
    table: AliasTable
    alphabet_size: int = eqx.field(static=True)

    @classmethod
    def build(cls, machine: Machine, block_size: int) -> "MachineSampler":
        as_size("The number of symbols", machine.num_symbols, 1, MAX_BUCKETS)
        bits = symbol_bits(machine.num_symbols) * block_size
        check_table(
            machine.num_states << bits,
            f"The sampling table of {machine.num_states:,} states",
            "Use a smaller tree or fewer symbols.",
        )
        initial, probs = as_floats(machine.initial), as_floats(machine.probs)
        laws = _block_laws(initial, machine.next_state, probs, block_size)
        table = AliasTable.build(*laws, bound=machine.num_states << bits)
        if spare := table.num_laws - len(initial):
            initial = np.append(initial, np.zeros(spare, initial.dtype))
        return cls(initial, table, machine.num_symbols)

    @property
    def num_symbols(self) -> int:
        return self.alphabet_size

    @property
    def block_size(self) -> int:
        return (self.table.buckets.bit_length() - 1) // symbol_bits(self.num_symbols)

    @property
    def leaves_a_draw(self) -> bool:
        return self.table.buckets <= FEW_BUCKETS

    @property
    def unroll(self) -> int:
        return _UNROLLED_LOOK_UPS

    def init(self, key: jax.Array) -> UInt32[jax.Array, ""]:
        """The state whose exponential clock rings first. Added states change no other's clock."""
        states = jnp.arange(len(self.initial), dtype=jnp.uint32)
        clocks = -jnp.log1p(-uniform(threefry(seed_words(key), states, START_STREAM)[0]))
        speeds = self.initial / jnp.minimum(clocks, 32)
        # Fused with an `argmax`, the hash would not be vectorised.
        return jnp.where(speeds == speeds.max(), states, 0).max() * self.table.buckets

    def step(self, state: jax.Array, draws: list[Draw]) -> tuple[jax.Array, jax.Array]:
        last = self.table.buckets - 1
        outcome = self.table.draw(state & ~jnp.uint32(last), draws[0])
        return outcome, outcome & last


class Lanes(AbstractSampler):
    """A batch of samples, drawn side by side. With the lanes on the last axis, none is transposed.

    Attributes:
        sampler: One for all lanes; or if `axis` is 0, a stack with one for each.
    """

    sampler: AbstractSampler
    axis: int | None = eqx.field(static=True)

    @property
    def num_symbols(self) -> int:
        return self.sampler.num_symbols

    @property
    def num_draws(self) -> int:
        return self.sampler.num_draws

    def init(self, key: jax.Array) -> tuple[jax.Array, Any]:
        """For a batch of keys, the result of `start`."""

        def begin(sampler: AbstractSampler, key: jax.Array) -> tuple[jax.Array, Any]:
            return one_key_at_a_time(lambda key: start(sampler, key), key)(key)

        seeds, states = self._each(begin, key)
        return seeds.T, states

    def step(self, state: Any, draws: list[Draw]) -> tuple[Any, jax.Array]:
        return self._each(lambda sampler, *lane: sampler.step(*lane), state, draws)

    def _each(self, fn: Callable[..., Any], *lanes: Any) -> Any:
        axes = (None if self.axis is None else eqx.if_array(0), *(0 for _ in lanes))
        return eqx.filter_vmap(fn, in_axes=axes)(self.sampler, *lanes)


@compiled_if_traced
def _block_laws(initial: Any, next_state: Any, probs: Any, block_size: int) -> tuple[Any, Any]:
    """For each state, the law of a block, and each block with the state after it."""
    xp, (states, m) = jnp if is_traced(initial, next_state, probs) else np, probs.shape
    if spare := 2 ** symbol_bits(m) - m:
        next_state, probs = (xp.pad(each, ((0, 0), (0, spare))) for each in (next_state, probs))
    next_state, probs = xp.asarray(next_state), xp.asarray(probs)
    ends, law = next_state, probs
    for _ in range(block_size - 1):
        law = (law[:, :, None] * probs[ends]).reshape(states, -1)
        ends = next_state[ends].reshape(states, -1)
    outcomes = ends * law.shape[1] + xp.arange(law.shape[1])
    return xp.where(xp.isnan(initial).any(), np.nan, law), outcomes.astype(np.uint32)


def start(sampler: AbstractSampler, key: jax.Array) -> tuple[jax.Array, Any]:
    """The seed of a sample's random words, and its first state."""
    return seed_words(key), sampler.init(key)


def draw_blocks(
    sampler: AbstractSampler,
    seed: jax.Array,
    state: Any,
    first: jax.Array,
    count: int,
    segments: int = 1,
) -> tuple[Any, UInt32[jax.Array, "count *lanes"]]:
    """Blocks `first` to `first + count - 1`, and the state after them.

    `segments`, which must divide `count`, are drawn side by side. They change no block.
    """
    numbers = first.astype(jnp.uint32) + jnp.arange(count, dtype=jnp.uint32)
    numbers = numbers.reshape(count, *(1 for _ in seed.shape[1:]))

    def step(state: Any, words: list[jax.Array]) -> tuple[Any, jax.Array]:
        return sampler.step(state, as_draws(words))

    # Hashed outside the scan: fused with a table look-up, the hash would not be vectorised.
    words = block_words(seed, numbers, sampler.num_draws)
    return scan_side_by_side(step, state, words, segments, sampler.unroll)


def draw_sample(sampler: AbstractSampler, length: int, key: jax.Array) -> Int[jax.Array, " length"]:
    """The first `length` symbols for this key; all breaks if a traced parameter is invalid."""
    check_key(key)
    blocks = max(1, -(-length // sampler.block_size))
    segments = count_segments(blocks, replicates=1)
    rounds = -(-blocks // max(_MAX_BLOCKS_AT_ONCE, segments * SEGMENT_STEPS))
    unit = segments if segments > 1 or blocks <= 4 * STRETCH else STRETCH
    count = -(-blocks // (rounds * unit)) * unit
    return _draw_rounds(sampler, key, length, rounds, count, segments)


@eqx.filter_jit
def _draw_rounds(
    sampler: AbstractSampler, key: jax.Array, length: int, rounds: int, count: int, segments: int
) -> jax.Array:
    seed, state = start(sampler, key)
    _, packed = lax.scan(
        lambda state, first: draw_blocks(sampler, seed, state, first, count, segments),
        state,
        jnp.arange(rounds) * count,
    )
    packed, bits = packed.ravel(), symbol_bits(sampler.num_symbols)
    symbols = spread(packed, bits, sampler.block_size).astype(jnp.int32)
    valid = packed >> bits * sampler.block_size == 0  # a source's own `step` may give a break
    return jnp.where((valid & sampler.valid)[:, None], symbols, BREAK).ravel()[:length]
