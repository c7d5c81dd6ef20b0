"""The `CTW` predictor."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Bool, Float, Int

from jaxvlmc.base.branch import compiled_if_traced
from jaxvlmc.base.checks import MAX_LENGTH, AnyArray, as_size, is_traced
from jaxvlmc.base.module import Module
from jaxvlmc.base.status import Status
from jaxvlmc.chains.prior import as_beta, log_prior
from jaxvlmc.data.symbols import BREAK, as_symbols
from jaxvlmc.estimators.ctw.levels import weighted_laws
from jaxvlmc.estimators.ctw.table import CTWState
from jaxvlmc.trees.nodes import MAX_DEPTH

_MAX_VISITS = 2**29  # positions times levels, at 8 bytes each
_MAX_PREDICTIONS = 2**27


class CTW(Module):
    """Context-tree weighting (Willems, Shtarkov and Tjalkens), which learns as it reads.

    It averages over all trees and laws under the prior of `Bayes`. Given the same `past` of
    `max_depth` symbols, it is the Bayes predictor of a `random_chain`. A `past` only supplies
    contexts: to learn from it too, put it in front of `x`.

    At the start, after a `BREAK` and after a `MISSING` symbol, the past is short. The deepest node
    that it reaches then stands for all below it, and only the nodes reached learn. What has been
    learnt is kept across a break.

    Args:
        num_symbols: The size of the alphabet.
        max_depth: The longest context.
        beta: The prior probability that a node is a leaf. By default, 1 - 2^(1 - m).
    """

    num_symbols: int = eqx.field(static=True)
    max_depth: int = eqx.field(static=True)
    beta: Float[AnyArray, "*batch"] | None

    def __init__(self, num_symbols: int, max_depth: int, beta: Any = None) -> None:
        self.num_symbols = as_size("num_symbols", num_symbols, 1)
        self.max_depth = as_size("max_depth", max_depth, 0, MAX_DEPTH)
        self.beta = as_beta(beta)

    def predict_proba(self, x: Any, past: Any = None) -> Float[jax.Array, "time symbols"]:
        """Row t is the law of `x[t]` given `x[:t]`."""
        return _on_device(self._predictions(as_symbols(x, self.num_symbols), self._recent(past)))

    def pointwise_log_prob(self, x: Any, past: Any = None) -> Float[jax.Array, " time"]:
        """Entry t is the log-probability of `x[t]` given `x[:t]`, or 0 if it is no symbol."""
        return _on_device(self._terms(as_symbols(x, self.num_symbols), self._recent(past)))

    def log_prob(self, x: Any, past: Any = None) -> Float[jax.Array, ""]:
        """The natural logarithm of the probability of `x`."""
        return _on_device(self._terms(as_symbols(x, self.num_symbols), self._recent(past)).sum())

    def init(self, past: Any = None, *, max_length: int | float = 4096) -> CTWState:
        """The state before the first symbol, with room for the contexts of `max_length` symbols.

        A depth takes at most m^depth rows, so a shallow tree never runs out. Once a deep one has,
        the state's `status` says so, and results are NaN.
        """
        length = as_size("max_length", max_length, 0, MAX_LENGTH) + self.max_depth
        return _after(CTWState.empty(self.num_symbols, self.max_depth, length), self._recent(past))

    def predict(self, state: CTWState) -> Float[jax.Array, " symbols"]:
        """The law of the next symbol."""
        return _step(self, state, np.int32(BREAK))[1]

    def step(self, state: CTWState, symbol: Any) -> tuple[CTWState, Float[jax.Array, ""]]:
        """The state that has learnt `symbol`, and its log-probability, as `lax.scan` expects."""
        xp = jnp if is_traced(symbol) else np
        (symbol,) = as_symbols(xp.asarray(symbol)[None], self.num_symbols)
        state, law = _step(self, state, symbol)
        return state, jnp.where(symbol < 0, 0, jnp.log(law.at[symbol].get(mode="fill")))

    def laws(
        self,
        x: Int[AnyArray, " time"],
        learns: Bool[AnyArray, " time"],
        known: Callable[[Any], tuple[Any, Any]] | None = None,
    ) -> Float[AnyArray, "time symbols"]:
        """`predict_proba`, learning only where `learns`; concrete input stays in NumPy's 64 bits.

        In place of the prior, `known(depth)` may give each position's node as earlier data left
        it: its counts, and its log-odds of being split.
        """
        m, depth, xp = self.num_symbols, self.max_depth, jnp if is_traced(self, x) else np
        most = min(_MAX_VISITS // (depth + 1), _MAX_PREDICTIONS // m)
        as_size(f"For CTW on {m} symbols at depth {depth}, the length", len(x), 0, most)
        prior = self.log_odds
        laws = weighted_laws(x, learns, m, depth, known or (lambda _: (0, prior)), xp)
        return xp.where((x < m).all(), laws, np.nan)

    @property
    def log_odds(self) -> Any:
        """The prior log-odds that a node is split."""
        beta = self.beta if is_traced(self) or self.beta is None else np.float64(self.beta)
        log_leaf, log_split = log_prior(beta, self.num_symbols, jnp if is_traced(self) else np)
        return log_split - log_leaf

    def _recent(self, past: Any) -> AnyArray:
        past = as_symbols([] if past is None else past, self.num_symbols, "The past")
        return past[max(len(past) - self.max_depth, 0) :]

    @compiled_if_traced
    def _predictions(self, x: AnyArray, past: AnyArray) -> AnyArray:
        whole = (jnp if is_traced(x, past) else np).concatenate([past, x])
        return self.laws(whole, np.arange(len(whole)) >= len(past))[len(past) :]

    @compiled_if_traced
    def _terms(self, x: AnyArray, past: AnyArray) -> AnyArray:
        laws = self._predictions(x, past)
        xp: Any = jnp if is_traced(laws) else np
        seen = xp.take_along_axis(laws, xp.clip(x, 0, self.num_symbols - 1)[:, None], axis=1)
        return xp.where(x < 0, 0, xp.log(seen[:, 0]))


def _on_device(values: Any) -> jax.Array:
    if is_traced(values):
        return values
    return jax.device_put(np.asarray(values, jnp.result_type(float)))


@jax.jit
def _after(state: CTWState, past: jax.Array) -> CTWState:
    return lax.scan(lambda state, symbol: (state.after(symbol, None), None), state, past)[0]


@jax.jit
def _step(ctw: CTW, state: CTWState, symbol: jax.Array) -> tuple[CTWState, jax.Array]:
    own, mixed = state.laws(ctw.log_odds)
    law = jnp.where(state.status == int(Status.OK), mixed[0], np.nan)
    return state.after(symbol, (own, mixed)), law
