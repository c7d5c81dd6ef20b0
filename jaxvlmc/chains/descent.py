"""Sampling by descending an `ArrayTree` at each symbol, which needs no table of states."""

import itertools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from jaxvlmc.base.checks import AnyArray
from jaxvlmc.base.scan import repeat
from jaxvlmc.chains.blocks import AbstractSampler, symbol_bits
from jaxvlmc.chains.streams import Draw
from jaxvlmc.machines.machine import draw_index
from jaxvlmc.trees.arrays import ArrayTree


class DescentSampler(AbstractSampler):
    """Its state is the last `max_depth` symbols, packed into words with the newest lowest.

    Attributes:
        past: The symbols before the sample, oldest first. Those not known are negative.
        endings: If some may be negative, a tree and the log-law of the leaf that fills them in.
    """

    tree: ArrayTree
    log_probs: Float[AnyArray, "contexts symbols"]
    past: Int[AnyArray, " depth"]
    endings: tuple[ArrayTree, Float[AnyArray, " states"]] | None = None

    @property
    def num_symbols(self) -> int:
        return self.tree.num_symbols

    @property
    def valid(self) -> Any:
        lawful = self.endings is None or ~jnp.isnan(self.endings[1]).any()
        lawful &= ~jnp.isnan(self.log_probs).any() & (self.past < self.num_symbols).all()
        return self.tree.fits & lawful

    def init(self, key: jax.Array) -> jax.Array:
        return self.packed(self.first_past(key))

    def packed(self, past: jax.Array) -> jax.Array:
        bits, size = self._packing
        newest_first = jnp.pad(past[::-1].astype(jnp.uint32), (0, -len(past) % size))
        shifts = bits * np.arange(size, dtype=np.uint32)
        return (newest_first.reshape(-1, size) << shifts).sum(axis=1, dtype=jnp.uint32)

    def first_past(self, key: jax.Array) -> Int[jax.Array, " depth"]:
        if self.endings is None:
            return jnp.asarray(self.past)
        tree, log_law = self.endings
        leaf = jnp.asarray(tree.leaves)[draw_index(jnp.exp(log_law), key)]
        word = tree.spell(leaf[None], len(self.past))[0]
        drawn = jnp.roll(word, (word < 0).sum())
        return jnp.maximum(jnp.where(drawn < 0, self.past, drawn), 0)

    def step(self, state: jax.Array, draws: list[Draw]) -> tuple[jax.Array, jax.Array]:
        codes, (bits, size) = jnp.asarray(self.tree.codes), self._packing

        def deeper(age: jax.Array, code: jax.Array) -> jax.Array:
            older = state[age // size] >> (bits * (age % size)).astype(jnp.uint32) & (2**bits - 1)
            child = jnp.maximum(older.astype(jnp.int32) - code, 0)
            return jnp.where(code < 0, codes.at[child].get(mode="clip"), code)

        context = repeat(deeper, codes[0], self.tree.max_depth, jnp, lambda code: code < 0)
        log_law = jax.lax.stop_gradient(jnp.asarray(self.log_probs)).at[context].get(mode="clip")
        symbol = _invert(log_law, (draws[0].level >> 8).astype(log_law.dtype) / 2**24)
        carried = jnp.append(symbol, state >> bits * (size - 1) & (2**bits - 1))[:-1]
        return state << bits | carried, symbol

    @property
    def _packing(self) -> tuple[int, int]:
        """The bits of a symbol, and the symbols of a word."""
        return symbol_bits(self.num_symbols), 32 // symbol_bits(self.num_symbols)


def _invert(log_law: jax.Array, uniform: jax.Array) -> jax.Array:
    """The symbol in whose share of [0, 1) the number falls. A few sums, written out, fuse."""
    if len(log_law) > 4:
        sums = jnp.cumsum(jnp.exp(log_law))
        return (sums[:-1] <= uniform * sums[-1]).sum(dtype=jnp.uint32)
    *sums, total = itertools.accumulate(map(jnp.exp, log_law))
    return jnp.uint32(sum(jnp.uint32(each <= uniform * total) for each in sums))
