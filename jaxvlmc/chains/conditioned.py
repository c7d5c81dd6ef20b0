"""A chain with covariates, once their values are given."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Int

from jaxvlmc.base import logs
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.data.symbols import BREAK
from jaxvlmc.machines.filter import Filter
from jaxvlmc.machines.inference import Wanted
from jaxvlmc.machines.machine import Machine, draw_index
from jaxvlmc.machines.observations import Observations
from jaxvlmc.machines.regressions import Regressions
from jaxvlmc.machines.shortcut import from_log_laws, look_up_or_filter
from jaxvlmc.trees import lookup
from jaxvlmc.trees.tree import ContextTree


class ConditionedChain(AbstractSource):
    """What `CovariateChain.given` returns: a source as long as its covariates.

    It has the methods of `AbstractSource` and goes into `Contaminated`, but it is not stationary.
    It starts from the empty past and takes no `past`. To forecast, end the sequence with `MISSING`
    and call `predict_proba`.
    """

    tree: ContextTree
    regressions: Regressions

    @property
    def alphabet(self) -> Alphabet:
        return self.tree.alphabet

    @property
    def max_length(self) -> int:
        return len(self.regressions.covariates)

    def true_tree(self, level: int | None = None) -> ContextTree:
        return self.tree if level is None else self.tree.truncate(level)

    def init(self, *, key: jax.Array) -> Any:
        """The time and the entry of the tree, before the first symbol."""
        return jnp.int32(0), jnp.int32(0)

    def step(self, state: Any, *, key: jax.Array) -> tuple[Any, Int[jax.Array, ""]]:
        time, entry = state
        log_law = self.regressions.log_probs_in(entry, self.regressions.inputs_at(time))
        symbol = draw_index(jnp.exp(log_law), key)
        return (time + 1, jnp.asarray(self.tree.nodes.next_entry)[entry, symbol]), symbol

    def sample(self, length: int | float, *, key: jax.Array) -> Int[jax.Array, " length"]:
        return jnp.where(self.regressions.is_valid(), super().sample(length, key=key), BREAK)

    def as_filter(self, from_start: bool = False) -> Filter:
        nodes = self.tree.nodes
        start, ones = logs.log(np.eye(1, nodes.num_entries)[0]), np.ones(nodes.next_entry.shape)
        machine = Machine(start, nodes.next_entry, ones, np.log(ones), nodes.height + 1)
        return dataclasses.replace(Filter.noiseless(machine), regressions=self.regressions)

    def infer(self, wanted: Wanted, seen: Observations, past: Any) -> jax.Array:
        filtered = functools.partial(super().infer, wanted, seen, past)

        def look_up(_: Any) -> jax.Array:
            padded = seen.padded()
            regressions = self.regressions.padded(seen.length, padded.length)
            log_laws = _log_laws(self.tree, regressions, padded.values)
            return from_log_laws(wanted, log_laws[: seen.length], seen.values)

        return look_up_or_filter(seen, None, look_up, filtered) if past is None else filtered()


@jax.jit
def _log_laws(tree: ContextTree, regressions: Regressions, x: Any) -> jax.Array:
    """The law from which each symbol came."""
    entries = jnp.asarray(lookup.entries(tree.nodes, x))[:-1]
    log_laws = regressions.log_probs_in(entries, regressions.inputs(x == BREAK))
    return jnp.where(regressions.is_valid() & (x < tree.num_symbols).all(), log_laws, np.nan)
