"""The states of an `ArrayTree`. `NodeTable` has the same construction for a tree on the host."""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Int

from jaxvlmc.trees.arrays import ArrayTree

_CHEAP_CELLS = 2**17


def close(tree: ArrayTree) -> ArrayTree:
    """The tree that also splits every stretch of a split node.

    Its leaves are states: a leaf and the next symbol determine the next leaf. It has room for any
    such tree while that is cheap, and otherwise for as many splits as `tree` has room for.
    """
    m, depth = tree.num_symbols, tree.max_depth
    most = sum(min(m**level, tree.capacity) for level in range(depth))
    capacity = min(most, max(tree.capacity, _CHEAP_CELLS // m**2))
    parent, symbol, depths = map(jnp.asarray, (tree.parent, tree.symbol, tree.depths))

    # The first d symbols of a node are its oldest, before the first d - 1 of its parent.
    def add_level(level: jax.Array, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, ...]:
        split, beginnings = carry
        marked = jnp.where(tree.split & (depths >= level), beginnings, len(split))
        split = split.at[marked].set(True, mode="drop")
        first_child = -ArrayTree(split, tree.alphabet, depth).codes[beginnings[parent]]
        return split, first_child + symbol

    start = (jnp.zeros(1 + m * capacity, bool), jnp.zeros(len(parent), jnp.int32))
    return ArrayTree(lax.fori_loop(0, depth, add_level, start)[0], tree.alphabet, depth)


def next_nodes(closed: ArrayTree) -> Int[jax.Array, "nodes symbols"]:
    """For a closed tree, the deepest node that ends each node followed by each symbol."""
    codes, parent, oldest = map(jnp.asarray, (closed.codes, closed.parent, closed.symbol))
    symbols, oldest = jnp.arange(closed.num_symbols, dtype=jnp.int32), oldest[:, None]

    def deeper(_: jax.Array, after: jax.Array) -> jax.Array:
        shorter = jnp.where(oldest < 0, 0, after[parent])
        older = jnp.where(oldest < 0, symbols, oldest)
        return jnp.where(codes[shorter] < 0, older - codes[shorter], shorter)

    start = jnp.zeros((len(codes), len(symbols)), jnp.int32)
    return lax.fori_loop(0, closed.max_depth + 1, deeper, start)
