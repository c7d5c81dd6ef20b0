"""A random sequence: how to sample it and, where its law is known, how to infer from it."""

import abc
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from jaxvlmc.base.checks import MAX_LENGTH, AnyArray, as_size, check_key, check_table
from jaxvlmc.base.module import Module
from jaxvlmc.chains.blocks import AbstractSampler, draw_sample
from jaxvlmc.chains.streams import Draw
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.data.symbols import MISSING
from jaxvlmc.machines import inference
from jaxvlmc.machines.filter import Filter
from jaxvlmc.machines.observations import Observations
from jaxvlmc.trees.tree import ContextTree


class AbstractSource(Module):
    """A random sequence of symbols. `alphabet`, `init`, `step` and `true_tree` define one.

    Chains and contaminated chains also know their exact law, which is stationary. In a sequence
    `z`, `MISSING` is summed out, and after `BREAK` the process starts afresh. In place of `z`,
    `log_likelihoods[t, a]` may give log P(what was seen at t | the symbol is a); `breaks` then
    marks the rows that end a record. A `past` is made of this source's own symbols.

    Noise and likelihoods take the whole filter. Outside a trace, a chain without noise filters only
    from each hole until its state is known again. On an accelerator, machines of up to 362 states
    run in parallel lanes: from 4,096 positions, or from as few as 128 for the smallest.
    """

    @property
    @abc.abstractmethod
    def alphabet(self) -> Alphabet:
        """The labels of the symbols."""

    @abc.abstractmethod
    def init(self, *, key: jax.Array) -> Any:
        """The state before the first symbol."""

    @abc.abstractmethod
    def step(self, state: Any, *, key: jax.Array) -> tuple[Any, Int[jax.Array, ""]]:
        """The next state and symbol, in the order that `lax.scan` expects."""

    @abc.abstractmethod
    def true_tree(self, level: int | None = None) -> ContextTree:
        """The tree that an estimator should find, truncated at `level` if one is given."""

    @property
    def num_symbols(self) -> int:
        return len(self.alphabet)

    # Sampling

    @property
    def max_length(self) -> int:
        """The longest sample. Covariates bound it, here or in a source that this one holds."""

        def is_inner(part: Any) -> bool:
            return part is not self and isinstance(part, AbstractSource)

        inner = filter(is_inner, jax.tree.leaves(self, is_leaf=is_inner))
        return min((source.max_length for source in inner), default=MAX_LENGTH)

    @property
    def block_size(self) -> int:
        """The most symbols that `sampler` can draw at once."""
        return 1

    def sampler(self, block_size: int) -> AbstractSampler:
        """The source prepared for sampling. Sources with a small state machine use tables."""
        return _StepSampler(self)

    def sample(self, length: int | float, *, key: jax.Array) -> Int[jax.Array, " length"]:
        """A sample. For one key, a shorter sample is a prefix of a longer one."""
        length = as_size("length", length, 0, self.max_length)
        return draw_sample(self.sampler(self.block_size), length, key)

    # The exact law

    def as_filter(self, from_start: bool = False) -> Filter:
        """The source as a machine and an emission.

        With `from_start`, the machine always begins in one state, the empty past. Each sequence
        then has one path of states, so that the best path is the most probable sequence.
        """
        raise ValueError(
            f"The exact law of a {type(self).__name__} is not known. "
            "Use a VLMC, a Renewal or an UnboundedChain."
        )

    @property
    def filter(self) -> Filter:
        """The forward filter. Its `init` and `step` run inside your own `lax.scan`."""
        return self.as_filter()

    def block_law(self, length: int) -> Float[AnyArray, "..."]:
        """The probability of every word of this length, one axis per symbol, oldest first."""
        return self.filter.block_law(length)

    def log_prob(
        self, z: Any = None, past: Any = None, *, log_likelihoods: Any = None, breaks: Any = None
    ) -> Float[jax.Array, ""]:
        """The natural logarithm of the probability of `z`; minus infinity if it is impossible."""
        seen = Observations.of(z, log_likelihoods, breaks, self.num_symbols)
        return self.infer("log_prob", seen, past)

    def pointwise_log_prob(
        self, z: Any = None, past: Any = None, *, log_likelihoods: Any = None, breaks: Any = None
    ) -> Float[jax.Array, " time"]:
        """Entry t is the log-probability of `z[t]` given `z[:t]`. They sum to `log_prob`."""
        seen = Observations.of(z, log_likelihoods, breaks, self.num_symbols)
        return self.infer("terms", seen, past)

    def predict_proba(
        self, z: Any = None, past: Any = None, *, log_likelihoods: Any = None, breaks: Any = None
    ) -> Float[jax.Array, "time symbols"]:
        """Row t is the law of `z[t]` given `z[:t]`."""
        seen = Observations.of(z, log_likelihoods, breaks, self.num_symbols)
        return self.infer("laws", seen, past)

    def forecast(
        self, past: Any = None, steps: int = 1, *, log_likelihoods: Any = None
    ) -> Float[jax.Array, "steps symbols"]:
        """Row k is the law of the symbol that comes k + 1 steps after `past`."""
        steps, m = as_size("steps", steps), self.num_symbols
        check_table(steps * m, f"A forecast of {steps:,} steps", "Lower steps.")
        if log_likelihoods is None:
            hidden, belief = self._given(past)
            ahead = Observations.of(np.full(steps, MISSING), None, None, m)
            return inference.predictions(hidden, ahead, belief)[0]
        rows = jnp.asarray(Observations.of(past, log_likelihoods, None, m).values)
        return self.predict_proba(log_likelihoods=jnp.pad(rows, ((0, steps), (0, 0))))[len(rows) :]

    def denoise(
        self, z: Any = None, *, log_likelihoods: Any = None, breaks: Any = None
    ) -> Float[jax.Array, "time clean"]:
        """Row t is the posterior law of the chain's symbol at t, given all of `z`.

        Its `argmax` along the last axis makes the fewest errors on average. For a chain without
        noise, this fills in the missing symbols. At a break it is the stationary law.
        """
        return self._posterior(Observations.of(z, log_likelihoods, breaks, self.num_symbols))

    def most_probable(
        self, z: Any = None, *, log_likelihoods: Any = None, breaks: Any = None
    ) -> Int[jax.Array, " time"]:
        """The chain's likeliest sequence; behind a noise with memory, jointly with the noise's.

        It holds `BREAK` at each break, as does the result of `sample_hidden`.
        """
        seen = Observations.of(z, log_likelihoods, breaks, self.num_symbols)
        return inference.path(self.as_filter(from_start=True), seen, None)

    def sample_hidden(
        self, z: Any = None, *, key: jax.Array, log_likelihoods: Any = None, breaks: Any = None
    ) -> Int[jax.Array, " time"]:
        """A sequence of the chain, drawn from the posterior."""
        check_key(key)
        seen = Observations.of(z, log_likelihoods, breaks, self.num_symbols)
        return inference.path(self.as_filter(from_start=True), seen, key)

    # What a source with a faster way replaces

    def _given(self, past: Any) -> tuple[Filter, AnyArray]:
        hidden = self.filter
        return hidden, hidden.init(past)

    def infer(self, wanted: inference.Wanted, seen: Observations, past: Any) -> jax.Array:
        hidden, belief = self._given(past)
        return inference.infer(wanted, hidden, seen, belief)

    def _posterior(self, seen: Observations) -> jax.Array:
        return inference.posterior(self.filter, seen)


class _StepSampler(AbstractSampler):
    source: AbstractSource

    @property
    def num_symbols(self) -> int:
        return self.source.num_symbols

    def init(self, key: jax.Array) -> Any:
        return self.source.init(key=key)

    def step(self, state: Any, draws: list[Draw]) -> tuple[Any, jax.Array]:
        key = jax.random.wrap_key_data(jnp.stack(draws[0]), impl="threefry2x32")
        state, symbol = self.source.step(state, key=key)
        return state, symbol.astype(jnp.uint32)
