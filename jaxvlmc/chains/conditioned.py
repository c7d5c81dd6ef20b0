"""A chain with covariates, once their values are given."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Int

from jaxvlmc.base import logs
from jaxvlmc.base.branch import branch
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.data.symbols import BREAK, MISSING
from jaxvlmc.machines.filter import Filter
from jaxvlmc.machines.machine import Machine, draw_index
from jaxvlmc.machines.observations import Observations
from jaxvlmc.machines.regressions import Regressions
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

    def log_prob_of(self, seen: Observations, past: Any) -> jax.Array:
        general = super().log_prob_of
        return self._by_best_method(seen, past, general, lambda _, terms: terms.sum())

    def _terms(self, seen: Observations, past: Any) -> jax.Array:
        return self._by_best_method(seen, past, super()._terms, lambda _, terms: terms)

    def _predictions(self, seen: Observations, past: Any) -> jax.Array:
        return self._by_best_method(seen, past, super()._predictions, lambda laws, _: laws)

    def _by_best_method(
        self, seen: Observations, past: Any, general: Callable[..., Any], pick: Callable[..., Any]
    ) -> jax.Array:
        """A look-up if every symbol is seen, and otherwise the filter."""
        if past is not None or not seen.are_symbols:
            return general(seen, past)

        def fast() -> jax.Array:
            padded = seen.padded()
            regressions = self.regressions.padded(seen.length, padded.length)
            found = _look_up(self.tree, regressions, padded.values)
            return pick(*(each[: seen.length] for each in found))

        return branch((seen.values == MISSING).any(), lambda: general(seen, None), fast)


@jax.jit
def _look_up(tree: ContextTree, regressions: Regressions, x: Any) -> tuple[jax.Array, jax.Array]:
    """Each symbol's law and log-probability."""
    entries = jnp.asarray(lookup.entries(tree.nodes, x))[:-1]
    log_laws = regressions.log_probs_in(entries, regressions.inputs(x == BREAK))
    terms = jnp.where(x[:, None] == np.arange(tree.num_symbols), log_laws, 0).sum(axis=1)
    valid = regressions.is_valid() & (x < tree.num_symbols).all()
    return jnp.where(valid, jnp.exp(log_laws), np.nan), jnp.where(valid, terms, np.nan)
