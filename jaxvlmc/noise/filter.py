"""The exact law of a hidden state machine whose symbols are seen through a random map."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float, Int

from jaxvlmc.base.checks import AnyArray, as_size, check_table, is_traced
from jaxvlmc.base.module import Module
from jaxvlmc.data.symbols import as_symbols
from jaxvlmc.machines.machine import Machine

_CHUNK = 4096  # symbols between checkpoints, and terms in one partial sum


class Filter(Module):
    """A machine emits the hidden symbol h, and z is observed with probability `emission[h, z]`.

    A *belief* is the law of the machine's state given what has been observed. After a gap, and
    after a symbol that was impossible, it starts afresh in `machine.initial`.

    Attributes:
        machine: Behind a channel, the chain's own. Behind process contamination, the product
            with the contaminant's, whose symbol `x * m + y` is the pair (x, y).
        emission: The law of the observed symbol for each hidden symbol.
        clean_symbol: The symbol of the uncontaminated chain that each hidden symbol stands for.
    """

    machine: Machine
    emission: Float[AnyArray, "hidden symbols"]
    clean_symbol: Int[AnyArray, " hidden"]

    @classmethod
    def noiseless(cls, machine: Machine) -> "Filter":
        """The machine observed as it is."""
        size = machine.num_symbols
        return cls(machine, np.eye(size), np.arange(size, dtype=np.int32))

    def through(self, channel: Float[AnyArray, "symbols symbols"]) -> "Filter":
        """This process with each symbol sent through `channel`."""
        return Filter(self.machine, _einsum("hx,xz->hz", self.emission, channel), self.clean_symbol)

    def interleaved(self, other: "Filter", eps: Float[AnyArray, ""]) -> "Filter":
        """This process with each symbol replaced, with probability eps, by that of `other`."""
        xp = jnp if is_traced(self, other, eps) else np
        own, their = self.machine, other.machine
        states, hidden = own.num_states * their.num_states, own.num_symbols * their.num_symbols
        check_table(
            max(states, self.num_symbols) * hidden,
            f"The product of the chain and the contaminant ({states:,} states)",
            "Use smaller trees or fewer symbols.",
        )
        own_next = xp.asarray(own.next_state)[:, None, :, None]
        next_state = own_next * their.num_states + xp.asarray(their.next_state)[:, None, :]
        machine = Machine(
            xp.kron(own.initial, their.initial),
            next_state.reshape(states, hidden),
            xp.kron(own.probs, their.probs),
        )
        weight = xp.asarray(eps)
        emission = (1 - weight) * xp.asarray(self.emission)[:, None] + weight * other.emission
        clean = xp.repeat(self.clean_symbol, their.num_symbols)
        return Filter(machine, emission.reshape(hidden, -1), clean)

    @property
    def num_symbols(self) -> int:
        return self.emission.shape[1]

    def init(self, past: Any = None) -> Float[jax.Array, " states"]:
        """The belief before the first symbol, or after the observed `past`."""
        belief = jnp.asarray(self.machine.initial)
        if past is None:
            return belief
        return _belief_after(
            self, belief, jnp.asarray(as_symbols(past, self.num_symbols, "The past"))
        )

    def step(
        self, belief: Float[jax.Array, " states"], symbol: Any
    ) -> tuple[Float[jax.Array, " states"], Float[jax.Array, ""]]:
        """The next belief and the log-probability of `symbol`, as `lax.scan` expects them.

        A gap scores 0.
        """
        seen = jnp.asarray(self.emission).at[:, symbol].get(mode="fill", fill_value=jnp.nan)
        flow = belief[:, None] * self.machine.probs * seen
        prob = flow.sum()
        restart = (symbol < 0) | (prob == 0)
        safe = jnp.where(restart, 1, prob)
        moved = jnp.zeros_like(belief).at[self.machine.next_state].add(flow / safe)
        log_prob = jnp.where((symbol >= 0) & (prob == 0), -jnp.inf, jnp.log(safe))
        return jnp.where(restart, self.machine.initial, moved), log_prob

    def predict(self, belief: Float[jax.Array, " states"]) -> Float[jax.Array, " symbols"]:
        """The law of the next observed symbol."""
        hidden = (belief[:, None] * self.machine.probs).sum(axis=0)
        return (hidden[:, None] * self.emission).sum(axis=0)

    def log_prob(self, z: Any, past: Any = None) -> Float[jax.Array, ""]:
        """The natural logarithm of the probability of `z`; minus infinity if it is impossible."""
        return _log_prob(self, self.init(past), jnp.asarray(as_symbols(z, self.num_symbols)))

    def predict_proba(self, z: Any, past: Any = None) -> Float[jax.Array, "time symbols"]:
        """Row t is the law of `z[t]` given `z[:t]`."""
        return _predict_proba(self, self.init(past), jnp.asarray(as_symbols(z, self.num_symbols)))

    def block_law(self, length: int) -> Float[AnyArray, "..."]:
        """The law of the first `length` observed symbols, one axis per symbol, oldest first.

        The two halves of a word meet in the state between them, so that only tables of half the
        length are kept for each state.
        """
        length, machine, m = as_size("length", length), self.machine, self.num_symbols
        check_table(
            max(m**length, machine.probs.size * m ** (length // 2)),
            f"The law of words of length {length}",
            "Lower the length.",
        )
        xp = jnp if is_traced(self) else np
        next_state, probs = xp.asarray(machine.next_state), xp.asarray(machine.probs)
        before = xp.asarray(machine.initial)[:, None]  # P(word, then state)
        for _ in range(length // 2):
            flow = _einsum("sw,sh,hz->shwz", before, probs, self.emission)
            before = _sum_into(next_state, flow).reshape(machine.num_states, -1)
        after = xp.ones((machine.num_states, 1))  # P(word | state)
        for _ in range(length - length // 2):
            after = _einsum("shw,hz->szw", probs[:, :, None] * after[next_state], self.emission)
            after = after.reshape(machine.num_states, -1)
        return _einsum("sv,sw->vw", before, after).reshape((m,) * length)


def _einsum(formula: str, *operands: AnyArray) -> AnyArray:
    if is_traced(operands):
        return jnp.einsum(formula, *operands, precision="highest")
    return np.einsum(
        formula, *(np.asarray(operand, np.float64) for operand in operands), optimize=True
    )


def _sum_into(next_state: AnyArray, flow: AnyArray) -> AnyArray:
    """For each state, the sum of `flow[state, hidden]` over the moves that lead to it."""
    shape = (len(flow), *flow.shape[2:])
    if is_traced(next_state, flow):
        return jnp.zeros(shape, flow.dtype).at[next_state].add(flow)
    total = np.zeros(shape)
    np.add.at(total, next_state, flow)
    return total


def _scan_in_chunks(step: Callable[..., Any], belief: jax.Array, z: jax.Array) -> jax.Array:
    """The outputs of `step`, a row for each chunk, with gaps as padding.

    A gradient then stores one belief for each chunk, and sums its terms in two stages.
    """
    rounds = max(1, -(-len(z) // _CHUNK))
    chunks = jnp.pad(z, (0, -len(z) % rounds), constant_values=-1).reshape(rounds, -1)

    def run(belief: jax.Array, chunk: jax.Array) -> tuple[jax.Array, jax.Array]:
        return lax.scan(step, belief, chunk)

    return lax.scan(jax.checkpoint(run) if rounds > 1 else run, belief, chunks)[1]  # pyright: ignore[reportPrivateImportUsage]


@jax.jit
def _log_prob(filter: Filter, belief: jax.Array, z: jax.Array) -> jax.Array:
    total = _scan_in_chunks(filter.step, belief, z).sum(axis=1).sum()
    return jnp.where(total == -jnp.inf, -jnp.inf, total)  # impossible data has no gradient


@jax.jit
def _predict_proba(filter: Filter, belief: jax.Array, z: jax.Array) -> jax.Array:
    def step(belief: jax.Array, symbol: jax.Array) -> tuple[jax.Array, jax.Array]:
        return filter.step(belief, symbol)[0], filter.predict(belief)

    return _scan_in_chunks(step, belief, z).reshape(-1, filter.num_symbols)[: len(z)]


@jax.jit
def _belief_after(filter: Filter, belief: jax.Array, z: jax.Array) -> jax.Array:
    return lax.scan(lambda b, symbol: (filter.step(b, symbol)[0], None), belief, z)[0]
