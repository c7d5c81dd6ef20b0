"""Contaminating a packed block of symbols at a time."""

import abc
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from jaxvlmc.base.branch import compiled_if_traced
from jaxvlmc.base.checks import AnyArray, is_traced
from jaxvlmc.chains.alias import AliasTable, as_floats
from jaxvlmc.chains.blocks import AbstractSampler, pack, symbol_bits, unpack
from jaxvlmc.chains.streams import FEW_BUCKETS, Draw


class AbstractObserver(AbstractSampler):
    """The sampler of a hidden source, seen through a noise that takes one look-up in `table`."""

    hidden: AbstractSampler
    table: AliasTable

    @property
    def num_symbols(self) -> int:
        return self.hidden.num_symbols

    @property
    def block_size(self) -> int:
        return self.hidden.block_size

    @property
    def num_draws(self) -> int:
        return self.hidden.num_draws + (not self._borrows)

    @property
    def _borrows(self) -> bool:
        return self.hidden.leaves_a_draw and self.table.buckets <= FEW_BUCKETS

    def _deal(self, draws: list[Draw]) -> tuple[list[Draw], Draw]:
        """The draws of the hidden source, and that for `table`."""
        count = self.hidden.num_draws
        return draws[:count], draws[count - 1].leftover() if self._borrows else draws[count]


class AbstractMemoryless(AbstractObserver):
    """An observer with no state of its own."""

    def init(self, key: jax.Array) -> Any:
        return self.hidden.init(key)

    def step(self, state: Any, draws: list[Draw]) -> tuple[Any, jax.Array]:
        hidden_draws, own = self._deal(draws)
        state, block = self.hidden.step(state, hidden_draws)
        return state, self.observe(block, own)

    @abc.abstractmethod
    def observe(self, block: jax.Array, draw: Draw) -> jax.Array:
        """The observed block."""


class Overwrite(AbstractMemoryless):
    """`table` draws a mask, and the masked symbols become those of `pattern`."""

    pattern: AnyArray

    def observe(self, block: jax.Array, draw: Draw) -> jax.Array:
        return _select(self.table.draw(0, draw), self.pattern, block)


class Shift(AbstractMemoryless):
    """`table` draws an offset for each symbol."""

    def observe(self, block: jax.Array, draw: Draw) -> jax.Array:
        offsets, bits = self.table.draw(0, draw), symbol_bits(self.num_symbols)
        if self.num_symbols == 2**bits:
            return block ^ offsets  # like adding, a uniform offset reaches every other symbol
        pairs = zip(*(unpack(b, bits, self.block_size) for b in (block, offsets)), strict=True)
        return pack([(symbol + offset) % self.num_symbols for symbol, offset in pairs], bits)


class Transmit(AbstractMemoryless):
    """`table` holds the law of the observed block for each hidden block."""

    def observe(self, block: jax.Array, draw: Draw) -> jax.Array:
        return self.table.draw(block * self.table.buckets, draw)


class Interleave(AbstractObserver):
    """`table` draws a mask, and the masked symbols come from an independent source."""

    contaminant: AbstractSampler

    @property
    def num_draws(self) -> int:
        return super().num_draws + self.contaminant.num_draws

    def init(self, key: jax.Array) -> Any:
        return self.hidden.init(key), self.contaminant.init(jax.random.fold_in(key, self.num_draws))

    def step(self, state: Any, draws: list[Draw]) -> tuple[Any, jax.Array]:
        hidden_draws, own = self._deal(draws)
        hidden_state, block = self.hidden.step(state[0], hidden_draws)
        other_state, other = self.contaminant.step(state[1], draws[-self.contaminant.num_draws :])
        return (hidden_state, other_state), _select(self.table.draw(0, own), other, block)


class Steered(AbstractSampler):
    """One symbol from each source picks the row of `table` from which the observed one is drawn."""

    sources: tuple[AbstractSampler, ...]
    table: AliasTable
    alphabet_size: int = eqx.field(static=True)

    @property
    def num_symbols(self) -> int:
        return self.alphabet_size

    @property
    def num_draws(self) -> int:
        return sum(source.num_draws for source in self.sources) + 1

    def init(self, key: jax.Array) -> Any:
        keys = jax.random.split(jax.random.fold_in(key, self.num_draws), len(self.sources))
        return [source.init(own) for source, own in zip(self.sources, keys, strict=True)]

    def step(self, state: Any, draws: list[Draw]) -> tuple[Any, jax.Array]:
        states, row = [], 0
        for source, own in zip(self.sources, state, strict=True):
            own, symbol = source.step(own, draws[: source.num_draws])
            draws, row = draws[source.num_draws :], row * source.num_symbols + symbol
            states.append(own)
        return states, self.table.draw(row * self.table.buckets, draws[0])


def _select(mask: jax.Array, masked: AnyArray, unmasked: jax.Array) -> jax.Array:
    return (mask & masked) | (unmasked & ~mask)


@compiled_if_traced
def mask_table(eps: Any, num_symbols: int, block_size: int) -> AliasTable:
    """Masks that cover each symbol of a block with probability eps."""
    bits, eps, xp = symbol_bits(num_symbols), as_floats(eps), jnp if is_traced(eps) else np
    covered = unpack(np.arange(2**block_size, dtype=np.uint32), 1, block_size)
    masks = pack([bit * (2**bits - 1) for bit in covered], bits)
    law = _of_blocks(xp.stack([1 - eps, eps])[None], block_size)
    return AliasTable.build(law, masks[None], bound=2 ** (bits * block_size))


@compiled_if_traced
def block_table(laws: Float[AnyArray, "inputs symbols"], block_size: int) -> AliasTable:
    """Blocks of independent symbols: from the one law given, or from a channel's rows."""
    width, xp = 2 ** symbol_bits(laws.shape[1]), jnp if is_traced(laws) else np
    rows = 1 if len(laws) == 1 else width
    padded = xp.pad(laws, ((0, rows - len(laws)), (0, 0)), mode="edge")
    return row_table(_of_blocks(_widened(padded), block_size))


def row_table(laws: Float[AnyArray, "inputs symbols"]) -> AliasTable:
    """One symbol from any of the laws."""
    laws, xp = _widened(laws), jnp if is_traced(laws) else np
    symbols = xp.broadcast_to(xp.arange(laws.shape[1], dtype="u4"), laws.shape)
    return AliasTable.build(laws, symbols, bound=laws.shape[1])


def _of_blocks(laws: AnyArray, block_size: int) -> AnyArray:
    """The Kronecker power. NumPy's `kron` spends several times as long on its arguments."""
    power = laws
    for _ in range(block_size - 1):
        power = (power[:, None, :, None] * laws[:, None]).reshape(len(power) * len(laws), -1)
    return power


def _widened(laws: AnyArray) -> AnyArray:
    xp, extra = jnp if is_traced(laws) else np, 2 ** symbol_bits(laws.shape[1]) - laws.shape[1]
    return xp.pad(as_floats(laws), ((0, 0), (0, extra)))
