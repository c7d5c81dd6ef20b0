"""Find what is known of the past before each position of a sequence, with no loop over time.

The answer is one of a `NodeTable`'s *entries*, or `num_entries` if a missing symbol hides it.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float, Int

from jaxvlmc.base import logs
from jaxvlmc.base.checks import AnyArray, is_traced
from jaxvlmc.data.symbols import BREAK, MISSING
from jaxvlmc.trees.nodes import NodeTable

_CHUNK = 2**14  # positions that descend together on the host, until the deepest is done


def entries(nodes: NodeTable, x: Int[AnyArray, " time"]) -> Int[AnyArray, " time+1"]:
    """The entry for the past before each position, and for the past after the last."""
    xp, height, length = jnp if is_traced(x) else np, nodes.height, len(x) + 1
    if not height:
        return xp.zeros(length, np.int32)
    table, padded = nodes.descent.ravel(), xp.pad(x, (height, 0), constant_values=BREAK)

    def deeper(code: Any, older: Any) -> Any:
        return xp.where(code < 0, xp.take(table, (~code - MISSING) + older, mode="clip"), code)

    if xp is jnp:

        def level(depth: jax.Array, code: jax.Array) -> jax.Array:
            return deeper(code, lax.dynamic_slice_in_dim(padded, height - 1 - depth, length))

        return lax.fori_loop(0, height, level, jnp.full(length, ~0, jnp.int32))
    found = np.full(length, ~0, np.int32)
    for start in range(0, length, _CHUNK):
        code = found[start : start + _CHUNK]
        for first in range(start + height - 1, start - 1, -1):
            code[:] = deeper(code, padded[first : first + len(code)])
            if code.min() >= 0:
                break
    return found


def settle_past(nodes: NodeTable, past: Int[AnyArray, " time"]) -> Int[AnyArray, " time+1"]:
    """Put before a short past a symbol that leaves the tree, if one does, to fix its state."""
    xp, entry = jnp if is_traced(past) else np, entries(nodes, past)[-1]
    padded, times = xp.pad(past, (1, 0), constant_values=BREAK), xp.arange(len(past) + 1)
    children = xp.asarray(nodes.children)[xp.take(nodes.entry_node, entry, mode="clip")]
    leaves = (entry < len(nodes.branching)) & (children.min() < 0)
    last_break = xp.where(padded == BREAK, times, 0).max()
    return xp.where(leaves & (times == last_break), children.argmin(), padded).astype(past.dtype)


def averaged_laws(
    nodes: NodeTable,
    log_probs: Float[AnyArray, "states symbols"],
    log_law: Float[AnyArray, " states"],
) -> Float[AnyArray, "branching symbols"]:
    """log p(a|v) = log mu(va) / mu(v) for each node v that has a child.

    Where mu(v) = 0, the states that end in v count equally.
    """
    xp, size = jnp if is_traced(log_probs, log_law) else np, len(nodes.branching)
    node, state = nodes.ancestry
    entry, state = (each[nodes.entry[node] < size] for each in (nodes.entry[node], state))
    weights = xp.asarray(log_law)[state]
    mass = logs.segment_total(weights, segments=entry, size=size)
    weights = xp.where(mass[entry] == -np.inf, 0, weights)
    joint = logs.segment_total(weights[:, None], log_probs[state], segments=entry, size=size)
    return logs.divide(joint, logs.total(joint, axis=1)[:, None])


def sum_cells(table: Float[AnyArray, " cells"], cells: Int[jax.Array, " time"]) -> jax.Array:
    """The sum of a table of logarithms over the cells that are not negative.

    A long sequence is counted first, in integers, so the sum does not lose precision with length.
    """
    terms, times = jnp.asarray(table), (cells >= 0).astype(jnp.int32)
    if len(cells) > len(table):
        times = jnp.zeros(len(table), jnp.int32).at[jnp.maximum(cells, 0)].add(times)
    else:
        terms = terms.at[cells].get(mode="fill", fill_value=jnp.nan)
    impossible = (times > 0) & (terms == -np.inf)
    total = (times * jnp.where((times == 0) | impossible, 0, terms)).sum()
    return jnp.where(impossible.any(), -jnp.inf, total)
