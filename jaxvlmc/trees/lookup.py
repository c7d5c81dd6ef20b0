"""Find the node that predicts each position of a sequence, with no loop over time.

Of N nodes, entry v < N stands for "the known past is exactly v": older symbols are missing,
and the stationary law averages over them. Entry N + v stands for "the state is v".
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float, Int

from jaxvlmc.base.checks import AnyArray, is_traced
from jaxvlmc.trees.nodes import NodeTable


def entries(nodes: NodeTable, x: Int[jax.Array, " time"]) -> Int[jax.Array, " time+1"]:
    """The entry for the past before each position, and for the past after the last."""
    return _descend(nodes.children, jnp.pad(x, (nodes.height, 0), constant_values=-1), nodes.height)


@jax.jit(static_argnums=2)
def _descend(children: jax.Array, padded: jax.Array, height: int) -> jax.Array:
    size, length = len(children), len(padded) - height + 1

    def deeper(depth: jax.Array, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        entry, walking = carry
        older = lax.dynamic_slice_in_dim(padded, height - 1 - depth, length)
        walking &= older >= 0
        child = children.at[entry, older].get(mode="clip")
        entry = jnp.where(walking, jnp.where(child >= 0, child, entry + size), entry)
        return entry, walking & (child >= 0)

    start = (jnp.zeros(length, jnp.int32), jnp.ones(length, bool))
    return lax.fori_loop(0, height, deeper, start)[0] if height else start[0]


def settle_past(nodes: NodeTable, past: Int[jax.Array, " time"]) -> Int[jax.Array, " time+1"]:
    """Put before a short past a symbol that leaves the tree, if one does, to fix its state."""
    padded = jnp.pad(past, (1, 0), constant_values=-1)
    children = jnp.asarray(nodes.children)[entries(nodes, past)[-1] % len(nodes.words)]
    last_gap = jnp.where(padded < 0, jnp.arange(len(padded)), 0).max()
    leaving = jnp.where(children.min() < 0, children.argmin(), -1)
    return padded.at[last_gap].set(leaving.astype(padded.dtype))


def entry_probs(
    nodes: NodeTable, probs: Float[AnyArray, "contexts symbols"], law: Float[AnyArray, " states"]
) -> Float[AnyArray, "entries symbols"]:
    """The law of the next symbol for every entry: p(a|v) = mu(va) / mu(v), then the kernel rows.

    Where mu(v) = 0, the states that end in v count equally.
    """
    xp = jnp if is_traced(probs, law) else np
    own = xp.asarray(probs)[nodes.row]
    rows = own[nodes.states]
    joint = _sum_states(nodes, law[:, None] * rows)
    mass = _sum_states(nodes, law[:, None])
    even = _sum_states(nodes, rows) / np.bincount(nodes.ancestry[0])[:, None]
    averaged = xp.where(mass == 0, even, joint / xp.where(mass == 0, 1, mass))
    decided = np.array([word not in nodes.inner for word in nodes.words])
    return xp.concatenate([xp.where(decided[:, None], own, averaged), own])


def _sum_states(nodes: NodeTable, values: AnyArray) -> AnyArray:
    """For each node, the sum of `values` over the states that end in it."""
    node, state = nodes.ancestry
    if is_traced(values):
        return jax.ops.segment_sum(values[state], node, len(nodes.words))
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(node)), (node, state))) @ values


def sum_logs(table: Float[AnyArray, " cells"], cells: Int[jax.Array, " time"]) -> jax.Array:
    """The sum of `log(table[cell])` over the cells that are not negative.

    A long sequence is counted first, in integers, so the sum does not lose precision with length.
    """
    probs, times = jnp.asarray(table), (cells >= 0).astype(jnp.int32)
    if len(cells) > len(table):
        times = jnp.zeros(len(table), jnp.int32).at[jnp.maximum(cells, 0)].add(times)
    else:
        probs = probs.at[cells].get(mode="fill", fill_value=jnp.nan)
    impossible = (times > 0) & (probs == 0)
    total = (times * jnp.log(jnp.where((times == 0) | impossible, 1, probs))).sum()
    return jnp.where(impossible.any(), -jnp.inf, total)
