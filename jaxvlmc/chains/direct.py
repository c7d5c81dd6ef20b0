"""Inference for a chain that is seen without noise, which needs a filter only around its holes."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from jaxvlmc.base import logs
from jaxvlmc.base.branch import branch, compiled_if_traced
from jaxvlmc.base.checks import AnyArray, is_traced
from jaxvlmc.chains.holes import Stretches, cut_long_runs
from jaxvlmc.machines import inference
from jaxvlmc.machines.filter import Filter
from jaxvlmc.machines.inference import Wanted
from jaxvlmc.machines.machine import Machine
from jaxvlmc.machines.observations import Observations
from jaxvlmc.machines.shortcut import look_up_or_filter
from jaxvlmc.trees import lookup
from jaxvlmc.trees.nodes import NodeTable

# For each result: how many ends of a long run of holes matter, and how the host finds it.
_ON_HOST = {
    "log_prob": (0, Stretches.terms),
    "terms": (0, Stretches.terms),
    "laws": (1, Stretches.predictions),
    "posterior": (2, Stretches.posterior),
}


class Direct(eqx.Module):
    """The nodes of a chain's tree, and its machine on their states. A NaN law is passed on."""

    nodes: NodeTable = eqx.field(static=True)
    machine: Machine

    @compiled_if_traced
    def from_start(self) -> Machine:
        """The machine on the entries, which begins with the empty past."""
        nodes, machine = self.nodes, self.machine
        xp, early = jnp if is_traced(machine) else np, nodes.branching
        averaged = lookup.averaged_laws(nodes, machine.log_probs, machine.log_initial)
        decided = nodes.decided[:, None]
        example = np.zeros(len(nodes.words), np.int32)  # a state that ends in each node
        example[nodes.ancestry[0]] = nodes.ancestry[1]

        def table(own: AnyArray, average: AnyArray) -> AnyArray:
            return xp.concatenate([xp.where(decided, own[example[early]], average), own])

        return Machine(
            logs.log(np.eye(1, nodes.num_entries)[0]),
            nodes.next_entry,
            table(machine.probs, logs.exp(averaged)),
            table(machine.log_probs, averaged),
            machine.memory + 1,
        )

    def belief(self, past: AnyArray | None) -> AnyArray:
        """The log-law of the state: one state, unless the past is too short or has holes."""
        if past is None:
            return self.machine.log_initial
        entry = lookup.entries(self.nodes, past)[-1]
        belief = branch(
            entry == self.nodes.num_entries,
            lambda: Filter.noiseless(self.machine).init(past),
            lambda: self._belief_at(entry),
        )
        xp = jnp if is_traced(past, belief) else np
        return xp.where((past < self.nodes.num_symbols).all(), belief, np.nan)

    def infer(self, wanted: Wanted, seen: Observations, past: AnyArray | None) -> jax.Array:
        def filtered() -> jax.Array:
            return inference.infer(wanted, Filter.noiseless(self.machine), seen, self.belief(past))

        def look_up(whole: AnyArray) -> jax.Array:
            return _look_up(self.from_start(), self.nodes, whole, len(whole) - seen.length, wanted)

        if seen.are_symbols and not is_traced(self, seen, past):
            return self._on_host(wanted, seen, past, filtered)
        return look_up_or_filter(seen, past, look_up, filtered)

    def posterior(self, seen: Observations) -> jax.Array:
        def filtered() -> jax.Array:
            return inference.posterior(Filter.noiseless(self.machine), seen)

        if seen.are_symbols and not is_traced(self, seen):
            return self._on_host("posterior", seen, None, filtered)
        return filtered()

    def _on_host(
        self, wanted: str, seen: Observations, past: AnyArray | None, filtered: Callable[[], Any]
    ) -> jax.Array:
        """Look-ups, and trellises around the holes, unless the filter is cheaper."""
        x = np.asarray(seen.after(past))
        holes = past is not None or not seen.complete
        ends, infer = _ON_HOST[wanted]
        stretches = Stretches(self.nodes, cut_long_runs(x, self.machine, ends) if holes else x)
        if not stretches.beat_the_filter():
            return filtered()
        found = infer(stretches, self.from_start())[len(x) - seen.length :]
        found = found.sum() if wanted == "log_prob" else found
        return jax.device_put(np.asarray(found, jnp.result_type(float)))

    @compiled_if_traced
    def _belief_at(self, entry: Any) -> AnyArray:
        nodes, (node, state) = self.nodes, self.nodes.ancestry
        xp = jnp if is_traced(entry, self) else np
        known = np.arange(len(nodes.branching), nodes.num_entries) == entry
        last = xp.take(nodes.entry_node, entry, mode="clip")
        ending = xp.where(node == last, xp.asarray(self.machine.log_initial)[state], -np.inf)
        weights = logs.segment_total(ending, segments=state, size=len(known))
        mass = logs.total(weights)
        weights = xp.where(mass > -np.inf, logs.divide(weights, mass), np.nan)
        return xp.where(known.any(), xp.where(known, 0.0, -np.inf), weights)


@jax.jit(static_argnums=(1, 3, 4))
def _look_up(
    machine: Machine, nodes: NodeTable, whole: Any, skipped: int, wanted: str
) -> jax.Array:
    entries, x = lookup.entries(nodes, whole)[skipped:-1], whole[skipped:]
    if wanted == "log_prob":
        cells = jnp.where(x < 0, -1, entries * nodes.num_symbols + x)
        found = lookup.sum_cells(machine.log_probs.ravel(), cells)
    elif wanted == "terms":
        found = jnp.where(x < 0, 0, machine.log_probs[entries, x])
    else:
        found = machine.probs[entries]
    valid = (whole < nodes.num_symbols).all() & ~jnp.isnan(
        machine.probs[-1 if skipped else 0]
    ).any()
    return jnp.where(valid, found, np.nan)
