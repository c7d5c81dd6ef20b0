"""Likelihood, prediction, smoothing and paths, for any filter and any observations.

The posterior of a symbol is the derivative of the log-likelihood in that symbol's row. If every
sum is replaced by a choice of one term, the same derivative marks a path. So the backward
recursion, which needs only gathers and runs in lanes on an accelerator, gives all three.
"""

from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from jaxvlmc.base.checks import AnyArray, is_traced
from jaxvlmc.data.symbols import BREAK, MISSING
from jaxvlmc.machines.arithmetic import (
    CHOICES,
    LOGARITHMS,
    PROBABILITIES,
    Arithmetic,
    in_safe_arithmetic,
)
from jaxvlmc.machines.filter import Filter
from jaxvlmc.machines.observations import Observations
from jaxvlmc.machines.recursions import backward, forward

MAX_MESSAGES = 2**34
"""The most positions times states that can be smoothed. One vector in 64 is stored."""

Wanted = Literal["log_prob", "terms", "laws"]
"""The log-probability of all the observations, that of each, or the law of each."""


def infer(wanted: Wanted, hidden: Filter, seen: Observations, belief: AnyArray) -> jax.Array:
    """`log_prob`, or one of the results of `predictions`."""
    if wanted == "log_prob":
        return log_prob(hidden, seen, belief)
    laws, terms = predictions(hidden, seen, belief)
    return laws if wanted == "laws" else terms


def log_prob(hidden: Filter, seen: Observations, belief: AnyArray) -> Float[jax.Array, ""]:
    """The log-probability of all the observations, starting from `belief`."""
    hidden, padded = hidden.padded(seen)
    if seen.plain:
        total = jax.jit(_log_prob, static_argnums=0)(PROBABILITIES, hidden, padded, belief)
    else:
        total = _run(_log_prob, hidden, padded, belief)
    return total if seen.offsets is None else total + seen.offsets.sum()


def predictions(
    hidden: Filter, seen: Observations, belief: AnyArray
) -> tuple[Float[jax.Array, "time symbols"], Float[jax.Array, " time"]]:
    """Given those before it: the law of each observed symbol, and its log-probability."""
    found = _run(_predictions, *hidden.padded(seen), belief)
    laws, terms = (each[: seen.length] for each in found)
    return laws, terms if seen.offsets is None else terms + seen.offsets


def posterior(hidden: Filter, seen: Observations) -> Float[jax.Array, "time clean"]:
    """Row t is the law of the clean symbol at t given all the observations."""
    total, rows = _run(_posterior, *hidden.padded(_within_limit(hidden, seen)))
    _check_possible(total, hidden, seen)
    return rows[: seen.length]


def path(hidden: Filter, seen: Observations, key: jax.Array | None) -> Int[jax.Array, " time"]:
    """The clean symbols of the likeliest path of states, or with a key, of one that is drawn."""
    total, symbols = _path(*hidden.padded(_within_limit(hidden, seen)), key)
    _check_possible(total, hidden, seen)
    return symbols[: seen.length]


def impossible_at(terms: AnyArray) -> ValueError:
    """The error for data that have no posterior, from the log-probability of each position."""
    return ValueError(
        f"The symbol at position {int(np.argmin(terms))} is impossible under this model. "
        "Allow more noise, or make the chain's zero probabilities positive."
    )


def _run(run: Any, hidden: Filter, *arguments: Any) -> Any:
    """Covariates can make any transition rare, so they always take logarithms."""
    if hidden.regressions is None:
        return in_safe_arithmetic(hidden.machine, run, hidden, *arguments)
    return jax.jit(run, static_argnums=0)(LOGARITHMS, hidden, *arguments)


def _within_limit(hidden: Filter, seen: Observations) -> Observations:
    if seen.length * (states := hidden.machine.num_states) > MAX_MESSAGES:
        raise ValueError(
            f"With this model ({states:,} states), at most {MAX_MESSAGES // states:,} symbols can "
            f"be denoised at once, not {seen.length:,}. Cut the sequence into pieces."
        )
    return seen


def _check_possible(total: jax.Array, hidden: Filter, seen: Observations) -> None:
    if not is_traced(total) and total == -np.inf:
        raise impossible_at(predictions(hidden, seen, hidden.machine.log_initial)[1])


def _is_valid(hidden: Filter, seen: Observations) -> jax.Array:
    """Whether the input is fit to score. A NaN in the recursion itself could meet a zero."""
    tables = jax.tree.leaves((hidden.machine.log_probs, hidden.log_emission))
    broken = jnp.array([jnp.isnan(table).any() for table in tables]).any()
    bound = hidden.num_symbols if seen.are_symbols else np.inf
    if hidden.regressions is not None:
        broken |= ~hidden.regressions.is_valid()
    return ~broken & (seen.values < bound).all()


def _log_prob(numbers: Arithmetic, hidden: Filter, seen: Observations, belief: Any) -> jax.Array:
    # A chain with several stationary laws can still run from a past, as far as the first break.
    lawless = jnp.isnan(hidden.machine.log_initial).any()
    machine = hidden.machine.starting_in(jnp.where(lawless, 0, hidden.machine.log_initial))
    total = backward(numbers, machine, belief, hidden.evidence(seen), anchor=True)
    total = jnp.where(total == -np.inf, -np.inf, total)  # impossible data have no gradient
    restarts = (seen.breaks[:-1] & ~seen.breaks[1:]).any()
    valid = _is_valid(hidden, seen) & ~(lawless & restarts)
    return jnp.where(valid, jnp.where(seen.breaks.all(), 0, total), np.nan)


def _predictions(
    numbers: Arithmetic, hidden: Filter, seen: Observations, belief: Any
) -> tuple[jax.Array, jax.Array]:
    laws, terms, _ = forward(numbers, hidden.machine, belief, hidden.evidence(seen))
    laws = hidden.observed("th,hz->tz", laws)
    terms = jnp.where(seen.values == MISSING, 0, terms) if seen.are_symbols else terms
    valid = _is_valid(hidden, seen)
    return jnp.where(valid, laws, np.nan), jnp.where(valid, terms, np.nan)


def _marks(
    numbers: Arithmetic, hidden: Filter, seen: Observations, key: jax.Array | None
) -> tuple[jax.Array, jax.Array]:
    """The recursion's result, and its derivative in the rows of each clean symbol."""
    machine, given = hidden.machine, hidden.evidence(seen)

    def run(weights: jax.Array) -> jax.Array:
        def weighted(numbers: Arithmetic, part: Any) -> tuple[jax.Array, jax.Array]:
            rows, tops = given.read(numbers, part[0])
            return numbers.divide(rows, numbers.from_log(-part[1])[:, hidden.clean_symbol]), tops

        evidence = given._replace(read=weighted, data=(given.data, weights))
        return backward(numbers, machine, machine.log_initial, evidence, key=key)

    total, marks = jax.value_and_grad(run)(jnp.zeros((seen.length, hidden.num_clean)))
    return jnp.where(_is_valid(hidden, seen), total, np.nan), marks


def _posterior(
    numbers: Arithmetic, hidden: Filter, seen: Observations
) -> tuple[jax.Array, jax.Array]:
    total, marks = _marks(numbers, hidden, seen, None)
    usual = (hidden.machine.initial[:, None] * hidden.machine.probs).sum(axis=0)
    usual = jax.ops.segment_sum(usual, hidden.clean_symbol, hidden.num_clean)
    marks = jnp.where(seen.breaks[:, None], usual, marks)
    return total, jnp.where(total > -np.inf, marks / marks.sum(axis=1, keepdims=True), np.nan)


@jax.jit
def _path(hidden: Filter, seen: Observations, key: jax.Array | None) -> tuple[jax.Array, jax.Array]:
    total, marks = _marks(CHOICES, hidden, seen, key)
    symbols = marks.argmax(axis=1).astype(jnp.int32)
    return total, jnp.where(seen.breaks | ~(total > -np.inf), BREAK, symbols)
