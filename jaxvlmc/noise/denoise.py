"""What the hidden sequence was, given the observed one.

The hidden machine's next state follows from its symbol. So one backward pass gives, for every
time, the law of the next hidden symbol given the state and all observations, and a forward pass
then averages, maximises or samples.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float, Int

from jaxvlmc.base.checks import is_traced
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.data.symbols import as_symbols
from jaxvlmc.machines.machine import Machine
from jaxvlmc.noise.filter import Filter
from jaxvlmc.trees import lookup

MAX_MESSAGES = 2**28
_NEVER = -1e30  # the logarithm of 0, kept finite so that gradients stay finite


def opening_machine(chain: Any) -> Machine:
    """The stationary chain as a machine that always starts in state 0, the empty past.

    Each sequence then has one path of states, so the best path is the most probable sequence.
    """
    if not isinstance(chain, VLMC):
        raise ValueError("Denoising needs finite memory. Use the chain's `truncate(level)`.")
    nodes, machine = chain.tree.nodes, chain.machine()
    size = len(nodes.words)  # states below this are pasts that are known whole

    def after(word: tuple[int, ...]) -> int:
        node = nodes.longest_suffix(word)
        return node if word in nodes.index else size + int(np.searchsorted(nodes.states, node))

    early = [[after((*word, a)) for a in range(chain.num_symbols)] for word in nodes.words]
    entries = np.r_[:size, size + nodes.states]
    return Machine(
        np.eye(1, len(entries))[0],
        np.concatenate([early, size + nodes.next_state]).astype(np.int32),
        lookup.entry_probs(nodes, chain.probs, machine.initial)[entries],
    )


def posterior(hidden: Filter, z: Any) -> Float[jax.Array, "time symbols"]:
    """Row t is the law of the clean symbol at t given all of `z`."""
    return _posterior(hidden, _checked(hidden, z))


def likeliest_path(hidden: Filter, z: Any) -> Int[jax.Array, " time"]:
    """The clean symbols of the most probable hidden sequence (Viterbi)."""
    return _path(hidden, _checked(hidden, z), None)


def sample_path(hidden: Filter, z: Any, key: jax.Array) -> Int[jax.Array, " time"]:
    """One clean sequence drawn given `z`."""
    return _path(hidden, _checked(hidden, z), key)


def _checked(hidden: Filter, z: Any) -> jax.Array:
    z, states = jnp.asarray(as_symbols(z, hidden.num_symbols)), hidden.machine.num_states
    if len(z) * states > MAX_MESSAGES:
        raise ValueError(
            f"With this model ({states:,} states), at most {MAX_MESSAGES // states:,} symbols can "
            f"be denoised at once, not {len(z):,}. Cut the sequence into pieces."
        )
    if not is_traced(score := hidden.log_prob(z)) and score == -np.inf:
        rows, seen = np.asarray(hidden.predict_proba(z)), np.asarray(z)
        position = int(np.argmax((rows[np.arange(len(z)), seen] == 0) & (seen >= 0)))
        raise ValueError(
            f"The symbol at position {position} is impossible under this chain and noise. "
            "Raise eps, or make the chain's zero probabilities positive."
        )
    return z


def _weigher(hidden: Filter) -> Callable[[jax.Array, jax.Array, Any], jax.Array]:
    """A function giving the log-weight of each hidden symbol in some states, future included."""
    moves, emissions = (
        jnp.where(p > 0, jnp.log(jnp.where(p > 0, p, 1)), _NEVER)
        for p in (hidden.machine.probs, hidden.emission)
    )

    def weigh(symbol: jax.Array, future: jax.Array, states: Any) -> jax.Array:
        return moves[states] + emissions[:, symbol] + future[hidden.machine.next_state[states]]

    return weigh


def _futures(hidden: Filter, z: jax.Array, combine: Callable[..., jax.Array]) -> jax.Array:
    """Row t holds, for each state after t, the log-weight of the rest of the record."""
    weigh = _weigher(hidden)

    def back(future: jax.Array, symbol: jax.Array) -> tuple[jax.Array, jax.Array]:
        earlier = jnp.maximum(combine(weigh(symbol, future, slice(None)), axis=1), _NEVER)
        return jnp.where(symbol < 0, 0, earlier - earlier.max()), future

    return lax.scan(back, jnp.zeros(hidden.machine.num_states), z, reverse=True)[1]


@jax.jit
def _posterior(hidden: Filter, z: jax.Array) -> jax.Array:
    machine, weigh = hidden.machine, _weigher(hidden)
    clean = functools.partial(
        jax.ops.segment_sum, segment_ids=hidden.clean_symbol, num_segments=hidden.num_symbols
    )

    def forward(law: jax.Array, given: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        flow = law[:, None] * jax.nn.softmax(weigh(*given, slice(None)))
        flow, gap = flow / flow.sum(), given[0] < 0
        law = jnp.where(gap, machine.initial, jnp.zeros_like(law).at[machine.next_state].add(flow))
        return law, clean(jnp.where(gap, machine.probs[0], flow.sum(axis=0)))

    futures = _futures(hidden, z, jax.nn.logsumexp)
    rows = lax.scan(forward, jnp.asarray(machine.initial), (z, futures))[1]
    return jnp.where(hidden.log_prob(z) > -jnp.inf, rows, jnp.nan)


@jax.jit
def _path(hidden: Filter, z: jax.Array, key: jax.Array | None) -> jax.Array:
    machine, weigh = hidden.machine, _weigher(hidden)
    futures = _futures(hidden, z, jnp.max if key is None else jax.nn.logsumexp)

    def forward(state: jax.Array, given: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
        symbol, future, time = given
        weights = weigh(symbol, future, state)
        if key is None:
            choice = weights.argmax()
        else:
            choice = jax.random.categorical(jax.random.fold_in(key, time), weights, mode="high")
        return jnp.where(symbol < 0, 0, machine.next_state[state, choice]), choice

    choices = lax.scan(forward, jnp.int32(0), (z, futures, jnp.arange(len(z))))[1]
    return jnp.where((z >= 0) & (hidden.log_prob(z) > -jnp.inf), hidden.clean_symbol[choices], -1)
