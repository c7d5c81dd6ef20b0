"""Sampling by descending an `ArrayTree` at each symbol, which needs no table of states."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Float, Int

from jaxvlmc.base.checks import AnyArray
from jaxvlmc.base.scan import repeat
from jaxvlmc.chains.blocks import AbstractSampler
from jaxvlmc.chains.streams import Draw
from jaxvlmc.machines.machine import draw_index
from jaxvlmc.trees.arrays import ArrayTree

_LEVELS_AT_ONCE = 4  # between tests of whether a whole batch has reached its leaves


class DescentSampler(AbstractSampler):
    """Its state is the last `max_depth` symbols, oldest first.

    Attributes:
        past: The first state, as far as it is known. Its older symbols are negative.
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

    def init(self, key: jax.Array) -> Int[jax.Array, " depth"]:
        if self.endings is None:
            return jnp.asarray(self.past)
        tree, log_law = self.endings
        leaf = jnp.asarray(tree.leaves)[draw_index(jnp.exp(log_law), key)]
        word = tree.spell(leaf[None], len(self.past))[0]
        drawn = jnp.roll(word, (word < 0).sum())
        return jnp.maximum(jnp.where(drawn < 0, self.past, drawn), 0)

    def step(self, state: jax.Array, draws: list[Draw]) -> tuple[jax.Array, jax.Array]:
        codes, depth = jnp.asarray(self.tree.codes), len(state)

        def deeper(turn: jax.Array, code: jax.Array) -> jax.Array:
            for offset in range(min(_LEVELS_AT_ONCE, depth)):
                level = jnp.minimum(turn * _LEVELS_AT_ONCE + offset, depth - 1)
                child = jnp.maximum(state[depth - 1 - level] - code, 0)
                code = jnp.where(code < 0, codes.at[child].get(mode="clip"), code)
            return code

        context = repeat(deeper, codes[0], -(-depth // _LEVELS_AT_ONCE), jnp, lambda code: code < 0)
        row = jnp.exp(jnp.asarray(self.log_probs).at[context].get(mode="clip"))
        sums = jnp.cumsum(jax.lax.stop_gradient(row))
        uniform = (draws[0].level >> 8).astype(sums.dtype) / 2**24
        symbol = (sums[:-1] <= uniform * sums[-1]).sum(dtype=jnp.int32)
        return jnp.append(state, symbol)[1:], symbol.astype(jnp.uint32)
