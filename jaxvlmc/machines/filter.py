"""A hidden state machine whose symbols are seen through a random map, and its exact law."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from jaxvlmc.base import logs
from jaxvlmc.base.checks import AnyArray, as_size, check_table, is_traced
from jaxvlmc.base.devices import on_cpu
from jaxvlmc.base.module import Module
from jaxvlmc.data.symbols import BREAK, as_symbols
from jaxvlmc.machines.arithmetic import LOGARITHMS, Arithmetic, in_safe_arithmetic
from jaxvlmc.machines.machine import Machine
from jaxvlmc.machines.observations import Observations
from jaxvlmc.machines.recursions import Evidence, advance, forward, scaled_rows
from jaxvlmc.machines.regressions import Regressions

_FEW_SYMBOLS = 257


class Filter(Module):
    """A machine emits the hidden symbol h, and z is observed with probability `emission[h, z]`.

    A *belief* holds the log-probability of each of the machine's states, given what has been
    observed. After a break, and after a symbol that was impossible, it starts afresh.

    Attributes:
        machine: Behind a channel, the chain's own. Behind a noise with memory, the product with
            the noise's, whose symbol `x * k + y` is the pair (x, y).
        log_emission: The logarithms of `emission`, or None if each symbol is seen as it is.
        clean_symbol: The symbol of the uncontaminated chain that each hidden symbol stands for.
        num_clean: The number of those symbols.
        regressions: For a chain with covariates, its transitions at each time. They multiply the
            machine's. Such a filter takes whole sequences only.
    """

    machine: Machine
    log_emission: Float[AnyArray, "hidden symbols"] | None
    clean_symbol: Int[AnyArray, " hidden"]
    num_clean: int = eqx.field(static=True)
    regressions: Regressions | None = None

    @classmethod
    def noiseless(cls, machine: Machine) -> "Filter":
        """The machine observed as it is."""
        size = machine.num_symbols
        return cls(machine, None, np.arange(size, dtype=np.int32), size)

    def through(self, emission: AnyArray, drivers: Sequence["Filter"] = ()) -> "Filter":
        """This process seen through `emission[y, ..., x, z]`, where each driver supplies a y."""
        machine = self.machine
        table = _einsum("hx,...xz->...hz", self.emission, emission)
        for driver in drivers:
            driver._require_constant("serve as a noise")
            states = machine.num_states * driver.machine.num_states
            check_table(
                max(states, table.size // table.shape[-2] // len(table))
                * (machine.num_symbols * driver.machine.num_symbols),
                f"The product of the chain and the noise ({states:,} states)",
                "Use smaller trees or fewer symbols.",
            )
            table = _einsum("gy,y...hz->...hgz", driver.emission, table)
            table = table.reshape(*table.shape[:-3], -1, table.shape[-1])
            machine = machine.beside(driver.machine)
        clean = self.clean_symbol.repeat(machine.num_symbols // self.machine.num_symbols)
        return Filter(machine, logs.log_laws(table), clean, self.num_clean, self.regressions)

    @property
    def emission(self) -> Float[AnyArray, "hidden symbols"]:
        """The law of the observed symbol for each hidden symbol."""
        return np.eye(self.num_clean) if self.log_emission is None else logs.exp(self.log_emission)

    @property
    def num_symbols(self) -> int:
        return self.num_clean if self.log_emission is None else self.log_emission.shape[1]

    def init(self, past: Any = None) -> Float[jax.Array, " states"]:
        """The belief before the first symbol, or after the observed `past`."""
        belief = jnp.asarray(self.machine.log_initial)
        if past is None:
            return belief
        self._require_constant("start from a past")
        past = as_symbols(past, self.num_symbols, "The past")
        seen = Observations(past, past == BREAK).padded()
        last = np.int32(max(len(past) - 1, 0))
        return in_safe_arithmetic(self.machine, _after, self, seen, last)

    def step(
        self, belief: Float[jax.Array, " states"], symbol: Any
    ) -> tuple[Float[jax.Array, " states"], Float[jax.Array, ""]]:
        """The next belief and the log-probability of `symbol`, as `lax.scan` expects them.

        A break and a missing symbol score 0. A row of log-likelihoods may stand for the symbol.
        """
        self._require_constant("be filtered a step at a time")
        one = (jnp if is_traced(symbol) else np).asarray(symbol)[None]
        z, rows = (one, None) if one.ndim == 1 else (None, one)
        return _step(self, belief, Observations.of(z, rows, None, self.num_symbols))

    def predict(self, belief: Float[jax.Array, " states"]) -> Float[jax.Array, " symbols"]:
        """The law of the next observed symbol."""
        self._require_constant("be filtered a step at a time")
        law = _einsum("s,sh->h", logs.exp(belief), self.machine.probs)
        return jnp.asarray(self.observed("h,hz->z", law))

    def observed(self, formula: str, hidden: AnyArray) -> AnyArray:
        """`einsum` of a table with the emission, whose result has z in the place of h."""
        return hidden if self.log_emission is None else _einsum(formula, hidden, self.emission)

    def block_law(self, length: int) -> Float[AnyArray, "..."]:
        """The law of the first `length` observed symbols, one axis per symbol, oldest first.

        The two halves of a word meet in the state between them, so that only tables of half the
        length are kept for each state.
        """
        self._require_constant("give one law for all times")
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
            after = self.observed("shw,hz->szw", probs[:, :, None] * after[next_state])
            after = after.reshape(machine.num_states, -1)
        return _einsum("sv,sw->vw", before, after).reshape((m,) * length)

    def evidence(self, seen: Observations) -> Evidence:
        """Observations as rows over the hidden symbols."""
        table = None if self.log_emission is None else jnp.asarray(self.log_emission)

        def look_up(numbers: Arithmetic, z: jax.Array) -> tuple[jax.Array, jax.Array]:
            if table is None:
                allowed = (z[:, None] < 0) | (z[:, None] == np.arange(self.num_symbols))
                return numbers.from_log(jnp.where(allowed, 0.0, -np.inf)), jnp.zeros(len(z))
            rows, tops = scaled_rows(numbers, jnp.pad(table.T, ((1, 0), (0, 0))))
            codes = jnp.maximum(z + 1, 0)
            return _rows_at(rows, codes), tops.take(codes, mode="clip")

        def mix(numbers: Arithmetic, rows: jax.Array) -> tuple[jax.Array, jax.Array]:
            mixed = rows if table is None else logs.total(table, rows[:, None], axis=2)
            return scaled_rows(numbers, jnp.asarray(mixed))

        read = look_up if seen.are_symbols else mix
        evidence = Evidence(read, jnp.asarray(seen.values), jnp.asarray(seen.breaks))
        if (regressions := self.regressions) is None:
            return evidence

        def moves(inputs: Any) -> jax.Array:
            own = regressions.log_probs(inputs)[:, :, self.clean_symbol]
            own = own.repeat(self.machine.num_states // own.shape[1], axis=1)
            return jnp.asarray(logs.times(own, self.machine.log_probs))

        return evidence._replace(moves=moves, inputs=regressions.inputs(evidence.breaks))

    def padded(self, seen: Observations) -> tuple["Filter", Observations]:
        """`seen.padded()`, and the filter with covariates as long."""
        padded = seen.padded()
        if self.regressions is None:
            return self, padded
        longer = self.regressions.padded(seen.length, padded.length)
        return dataclasses.replace(self, regressions=longer), padded

    def _require_constant(self, action: str) -> None:
        if self.regressions is not None:
            raise ValueError(
                f"A chain with covariates cannot {action}. Give it a whole sequence, with "
                "jv.MISSING for the symbols to forecast."
            )


@jax.jit
def _step(filter: Filter, belief: jax.Array, seen: Observations) -> tuple[jax.Array, jax.Array]:
    read, data, (is_break,), *_ = filter.evidence(seen)
    (row,), (top,) = read(LOGARITHMS, data)
    if seen.are_symbols:
        row = jnp.where(data[0] < filter.num_symbols, row, np.nan)
    after, log_prob = advance(LOGARITHMS, filter.machine, belief, row)
    if seen.offsets is None:
        log_prob = jnp.where(data[0] < 0, 0, log_prob + top)
    else:
        log_prob += top + seen.offsets[0]
    return jnp.where(is_break, filter.machine.log_initial, after), log_prob


def _after(numbers: Arithmetic, filter: Filter, seen: Observations, last: Any) -> jax.Array:
    """The padding moves to the front, where it changes nothing."""
    seen = jax.tree.map(lambda leaf: jnp.roll(leaf, seen.length - 1 - last), seen)
    belief = forward(numbers, filter.machine, filter.machine.log_initial, filter.evidence(seen))[2]
    return jnp.where((seen.values < filter.num_symbols).all(), belief, np.nan)


def _rows_at(table: jax.Array, codes: jax.Array) -> jax.Array:
    """A look-up's gradient adds its terms one by one. Across many lanes, that would lose digits."""
    if on_cpu() or len(table) > _FEW_SYMBOLS:
        return table.take(codes, axis=0, mode="clip")
    chosen = jnp.minimum(codes, len(table) - 1)[:, None] == np.arange(len(table))
    return jnp.where(chosen[:, :, None], table, 0).sum(axis=1)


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
