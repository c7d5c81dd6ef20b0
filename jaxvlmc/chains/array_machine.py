"""The state machine of a kernel on an `ArrayTree`, built under a trace."""

import functools

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float, Int

from jaxvlmc.base import logs
from jaxvlmc.base.branch import branch
from jaxvlmc.base.checks import AnyArray
from jaxvlmc.machines.machine import Machine
from jaxvlmc.machines.stationary import log_stationary_law
from jaxvlmc.trees.arrays import ArrayTree
from jaxvlmc.trees.closure import close, next_nodes

_SOLVER_SIZES = (256, 64, 16)  # most machines are far smaller than their capacity
_NEGLIGIBLE = -1000.0  # the log-mass of a state that never occurs, so that averages exist


class States(eqx.Module):
    """The leaves of the `closed` tree, with the context that each uses and its law."""

    closed: ArrayTree
    after: Int[jax.Array, "nodes symbols"]
    context: Int[jax.Array, " states"]
    log_probs: Float[jax.Array, "states symbols"]

    @staticmethod
    @jax.jit
    def of(tree: ArrayTree, log_probs: Float[AnyArray, "contexts symbols"]) -> "States":
        closed = close(tree)
        context = jnp.maximum(tree.codes[closed.suffixes_in(tree)[closed.leaves]], 0)
        rows = jnp.where(tree.fits & closed.fits, log_probs[context], np.nan)
        return States(closed, next_nodes(closed), context, rows)

    @property
    def next_state(self) -> Int[jax.Array, "states symbols"]:
        return jnp.maximum(self.closed.codes, 0)[self.after[self.closed.leaves]]

    def machine(self, log_initial: Float[AnyArray, " states"]) -> Machine:
        probs = logs.exp(self.log_probs)
        return Machine(log_initial, self.next_state, probs, self.log_probs, self.closed.max_depth)

    def certain(self, node: Int[AnyArray, ""]) -> Float[jax.Array, " states"]:
        """The log-law of being at this leaf."""
        state = jnp.asarray(self.closed.codes)[node]
        return jnp.where(jnp.arange(len(self.context)) == state, 0.0, -np.inf)

    @jax.jit
    def log_stationary_law(self) -> Float[jax.Array, " states"]:
        """Unused states come last, and lead only to used ones, so most can be left out."""
        size, next_state = len(self.context), self.next_state

        def among(first: int) -> jax.Array:
            tables = (next_state[:first], self.log_probs[:first])
            law = log_stationary_law(*tables, self.closed.max_depth)
            return jnp.pad(law, (0, size - first), constant_values=-np.inf)

        solve = functools.partial(among, size)
        for first in (each for each in _SOLVER_SIZES if 2 * each <= size):
            too_few = self.closed.num_contexts > first
            solve = functools.partial(branch, too_few, solve, functools.partial(among, first))
        return solve()

    def from_start(self) -> Machine:
        """The stationary machine on all nodes. A split one stands for that past and no more."""
        log_probs = laws_of_nodes(self.closed, self.log_stationary_law(), self.log_probs)
        empty_past = jnp.where(jnp.arange(len(log_probs)) == 0, 0.0, -np.inf)
        memory = self.closed.max_depth + 1
        return Machine(empty_past, self.after, logs.exp(log_probs), log_probs, memory)


@jax.jit
def laws_of_nodes(
    tree: ArrayTree,
    log_law: Float[AnyArray, " contexts"],
    log_probs: Float[AnyArray, "contexts symbols"],
) -> Float[jax.Array, "nodes symbols"]:
    """log p(a|v) = log mu(va) / mu(v) for every node v, from the law mu of the contexts."""
    m, codes, split = tree.num_symbols, jnp.asarray(tree.codes), tree.split[:, None]
    own = log_probs[jnp.maximum(codes, 0)]
    mass = jnp.where(log_law == -np.inf, _NEGLIGIBLE, log_law)[jnp.maximum(codes, 0), None]
    joint = jnp.asarray(logs.times(mass, own))

    def gather(joint: jax.Array, _: None) -> tuple[jax.Array, None]:
        sums = logs.total(joint[1:].reshape(-1, m, m), axis=1)
        return jnp.where(split, sums[jnp.maximum(-codes - 1, 0) // m], joint), None

    if tree.capacity:
        joint = lax.scan(gather, joint, length=tree.max_depth)[0]
    return jnp.where(split, logs.divide(joint, logs.total(joint, axis=1)[:, None]), own)
