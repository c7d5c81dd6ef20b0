"""Sampling a block of symbols at a time. A block is packed in an integer, oldest symbol highest."""

import abc
import functools
import operator
from collections.abc import Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Float, Int, UInt32

from jaxvlmc.base.checks import AnyArray, as_size, check_key, check_table, is_traced
from jaxvlmc.base.scan import STRETCH
from jaxvlmc.chains.alias import AliasTable
from jaxvlmc.chains.segments import SEGMENT_STEPS, count_segments, scan_side_by_side
from jaxvlmc.chains.streams import (
    MAX_BUCKETS,
    START_STREAM,
    Draw,
    as_draws,
    block_words,
    seed_words,
    threefry,
    uniform,
)
from jaxvlmc.data.symbols import BREAK
from jaxvlmc.machines.machine import Machine, usual_size

SAMPLER_VERSION = 2
"""Raise this with any change to which sample a key gives. Study folders record it."""

_MAX_BLOCK_BITS = 8
_MAX_FAST_SLOTS = 2**18  # larger tables take longer to build than longer blocks save
_MAX_BLOCKS_AT_ONCE = 2**14


def symbol_bits(num_symbols: int) -> int:
    """The width of one symbol in a packed block."""
    return max(1, (num_symbols - 1).bit_length())


def unpack(block: AnyArray, bits: int, size: int) -> list[Any]:
    """The `size` symbols of a block, oldest first."""
    return [(block >> bits * age) & (2**bits - 1) for age in reversed(range(size))]


def pack(symbols: Sequence[Any], bits: int) -> Any:
    """The inverse of `unpack`."""
    return functools.reduce(lambda block, symbol: (block << bits) | symbol, symbols)


def largest_block(num_states: int, num_symbols: int) -> int:
    """The block size for a machine: 8 for a small binary one, 4 for DNA."""
    bits = symbol_bits(num_symbols)
    fits = (s for s in (8, 4, 2) if bits * s <= _MAX_BLOCK_BITS)
    return next((s for s in fits if num_states << bits * s <= _MAX_FAST_SLOTS), 1)


class AbstractSampler(eqx.Module):
    """A source prepared for drawing blocks, each from `num_draws` look-ups."""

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
    def valid(self) -> Any:
        """Whether all its parts were built from laws. Under a trace, nothing else can tell."""

        def is_part(part: Any) -> bool:
            return part is not self and isinstance(part, AliasTable | AbstractSampler)

        parts = filter(is_part, jax.tree.leaves(self, is_leaf=is_part))
        return functools.reduce(operator.and_, (part.valid for part in parts), True)

    @abc.abstractmethod
    def init(self, key: jax.Array) -> Any:
        """The state before the first block."""

    @abc.abstractmethod
    def step(self, state: Any, draws: list[Draw]) -> tuple[Any, jax.Array]:
        """The next state and block."""


class MachineSampler(AbstractSampler):
    """One look-up gives the block in its low bits and the next state in its high bits."""

    initial: Float[jax.Array, " states"]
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
        size = usual_size(machine.num_states)
        if not is_traced(machine) and size << bits <= _MAX_FAST_SLOTS:
            machine = machine.padded(size)
        initial = jnp.asarray(machine.initial)
        table = _block_table(initial, machine.next_state, machine.probs, block_size)
        return cls(initial, table, machine.num_symbols)

    @property
    def num_symbols(self) -> int:
        return self.alphabet_size

    @property
    def block_size(self) -> int:
        return (self.table.buckets.bit_length() - 1) // symbol_bits(self.num_symbols)

    def init(self, key: jax.Array) -> UInt32[jax.Array, ""]:
        """The state whose exponential clock rings first. Added states change no other's clock."""
        states = jnp.arange(len(self.initial), dtype=jnp.uint32)
        clocks = -jnp.log1p(-uniform(threefry(seed_words(key), states, START_STREAM)[0]))
        first = (self.initial / jnp.minimum(clocks, 32)).argmax()
        return first.astype(jnp.uint32) * self.table.buckets

    def step(self, state: jax.Array, draws: list[Draw]) -> tuple[jax.Array, jax.Array]:
        last = self.table.buckets - 1
        outcome = self.table.draw(state & ~jnp.uint32(last), draws[0])
        return outcome, outcome & last


@functools.partial(jax.jit, static_argnums=3)
def _block_table(
    initial: jax.Array, next_state: jax.Array, probs: jax.Array, block_size: int
) -> AliasTable:
    states, num_symbols = probs.shape
    padding = ((0, 0), (0, 2 ** symbol_bits(num_symbols) - num_symbols))
    next_state, probs = jnp.pad(next_state, padding), jnp.pad(probs, padding)
    ends, law = next_state, probs
    for _ in range(block_size - 1):
        law = (law[:, :, None] * probs[ends]).reshape(states, -1)
        ends = next_state[ends].reshape(states, -1)
    outcomes = ends * law.shape[1] + jnp.arange(law.shape[1])
    law = jnp.where(jnp.isnan(initial).any(), jnp.nan, law)
    return AliasTable.build(law, outcomes.astype(jnp.uint32))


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
) -> tuple[Any, UInt32[jax.Array, " count"]]:
    """Blocks `first` to `first + count - 1`, and the state after them.

    `segments`, which must divide `count`, are drawn side by side. They change no block.
    """
    numbers = first.astype(jnp.uint32) + jnp.arange(count, dtype=jnp.uint32)

    def step(state: Any, words: list[jax.Array]) -> tuple[Any, jax.Array]:
        return sampler.step(state, as_draws(words))

    # Hashed outside the scan: fused with a table look-up, the hash would not be vectorised.
    words = block_words(seed, numbers, sampler.num_draws)
    return scan_side_by_side(step, state, words, segments)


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
    symbols = jnp.stack(unpack(packed, bits, sampler.block_size), axis=1).astype(jnp.int32)
    valid = packed >> bits * sampler.block_size == 0  # a source's own `step` may give a break
    return jnp.where((valid & sampler.valid)[:, None], symbols, BREAK).ravel()[:length]
