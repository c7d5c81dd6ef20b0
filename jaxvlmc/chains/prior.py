"""The prior over trees and laws that `Bayes`, `CTW` and `random_chain` share."""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxvlmc.base.checks import (
    AnyArray,
    as_scalar,
    as_size,
    check_key,
    check_table,
    is_traced,
)
from jaxvlmc.base.devices import on_cpu
from jaxvlmc.base.flags import running_count
from jaxvlmc.base.keys import threefry
from jaxvlmc.base.scan import repeat
from jaxvlmc.chains.array_chain import ArrayChain
from jaxvlmc.chains.streams import PRIOR_STREAMS, seed_words, uniform
from jaxvlmc.data.alphabet import Alphabet, as_alphabet
from jaxvlmc.trees.arrays import ArrayTree, capacity_for, most_splits
from jaxvlmc.trees.nodes import MAX_DEPTH

_OVERFLOW = 1e-9  # the chance that a tree does not fit the default capacity is below this
_NODES_AT_ONCE, _CONTEXTS_AT_ONCE = 256, 64
_GAMMA_ROUNDS = 8  # each accepts at least 95% of its candidates


def log_prior(beta: Any, num_symbols: int, xp: Any) -> tuple[Any, Any]:
    """log beta and log(1 - beta). With many symbols, the default beta itself rounds to 1."""
    if beta is not None:
        return xp.log(beta), xp.log1p(-beta)
    log_split = -max(num_symbols - 1, 1) * math.log(2)
    return math.log1p(-math.exp(log_split)), log_split


def as_beta(beta: Any, low: float = 0.0) -> AnyArray | None:
    """The prior probability that a node is a leaf."""
    beta = None if beta is None else as_scalar("beta", beta, low, 1)
    if isinstance(beta, np.ndarray) and beta in (0, 1):
        raise ValueError("beta must lie between 0 and 1, or every node would be the same kind.")
    return beta


def random_chain(
    num_symbols: Any,
    max_depth: int,
    beta: Any = None,
    concentration: Any = 0.5,
    *,
    key: jax.Array,
    max_contexts: int | None = None,
) -> ArrayChain:
    """A chain drawn from the prior of `Bayes` and `CTW`. It works under `jit` and `vmap`.

    Without a `past`, and after a break, the chain starts as if after a run of symbol 0.

    Args:
        num_symbols: The number of symbols, or their labels.
        max_depth: The longest context.
        beta: The probability that a shallower node is a leaf. By default, 1 - 2^(1 - m).
        concentration: That of the symmetric Dirichlet law from which each context's is drawn.
        key: Determines the chain, whatever its capacity.
        max_contexts: The capacity. By default, fewer than one tree in 10^9 is larger, and has
            `Status.TOO_LARGE`. A traced beta needs one.
    """
    check_key(key)
    alphabet, max_depth = as_alphabet(num_symbols), as_size("max_depth", max_depth, 0, MAX_DEPTH)
    m, beta = as_size("num_symbols", len(alphabet), 2), as_beta(beta)
    concentration = as_scalar("concentration", concentration, 1e-6, 1e12)
    if max_contexts is not None:
        capacity = capacity_for(max_contexts, m, max_depth)
    elif is_traced(beta):
        raise ValueError("With a traced beta, give max_contexts: room for the largest tree.")
    else:
        capacity = _likely_capacity(m, max_depth, *map(float, log_prior(beta, m, np)))
    check_table(
        capacity * m * m,
        f"A tree from this prior, at depth {max_depth},",
        "Raise beta, or lower max_depth or max_contexts.",
    )
    split = 0.5 ** (m - 1) if beta is None else 1 - beta
    half = not is_traced(concentration) and concentration == 0.5
    return _draw(key, split, None if half else concentration, alphabet, max_depth, capacity)


@functools.cache
def _likely_capacity(m: int, max_depth: int, log_leaf: float, log_split: float) -> int:
    """By Chernoff's bound on the number of splits, from its generating function."""
    rates, moments = np.geomspace(1e-9, 30, 2000), 0.0
    with np.errstate(over="ignore"):
        for _ in range(max_depth):
            moments = np.logaddexp(log_leaf, log_split + rates + m * moments)
        bound = min(((moments - math.log(_OVERFLOW)) / rates).min(), 1e18)
    return min(max(int(bound), 1), most_splits(m, max_depth))


@functools.partial(jax.jit, static_argnums=(3, 4, 5))
def _draw(
    key: jax.Array, split: Any, concentration: Any, alphabet: Alphabet, depth: int, capacity: int
) -> ArrayChain:
    """Each node, and each context, has its own random words, found from its number."""
    seed = seed_words(key)
    tree = ArrayTree(_draw_splits(seed, split, len(alphabet), depth, capacity), alphabet, depth)
    valid = (split >= 0) & (split <= 1)
    return ArrayChain(tree, _draw_laws(seed, concentration, tree, valid), stationary=False)


def _draw_splits(seed: jax.Array, split: Any, m: int, depth: int, capacity: int) -> jax.Array:
    """Independent flags, as far as the last node above `depth`."""
    size = 1 + m * capacity
    width = _at_once(size, _NODES_AT_ONCE)
    turns = -(-size // width)

    def draw(turn: jax.Array, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        nodes = (turn * width + jnp.arange(width)).astype(jnp.uint32)
        flags = uniform(threefry(seed, nodes, PRIOR_STREAMS)[0]) < split
        return lax.dynamic_update_slice_in_dim(carry[0], flags, turn * width, 0), carry[1]

    flags = repeat(draw, (jnp.zeros(turns * width, bool), 0), turns, jnp)[0][:size]
    splits = jnp.asarray(running_count(flags))
    # A level ends where the children of the levels above it end.
    end = lax.fori_loop(1, depth, lambda _, end: m * splits.at[end].get(mode="clip"), 0)
    return flags & (jnp.arange(size) <= end) & (depth > 0)


def _at_once(size: int, few: int) -> int:
    return min(size, few) if on_cpu() else size


def _draw_laws(seed: jax.Array, concentration: Any, tree: ArrayTree, valid: Any) -> jax.Array:
    """On a CPU, rows are drawn a few at a time, for as long as any tree of a batch has more."""
    m, size, needed = tree.num_symbols, tree.max_contexts, tree.num_contexts
    rows = _at_once(size, _CONTEXTS_AT_ONCE)

    def fill(turn: jax.Array, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        first = jnp.minimum(turn * rows, size - rows)
        contexts = first + jnp.arange(rows)
        cells = (contexts * m + jnp.arange(m)[:, None]).astype(jnp.uint32)
        laws = jax.nn.log_softmax(_log_gamma(seed, cells, concentration), axis=0)
        laws = jnp.where(contexts < needed, jnp.where(valid, laws, np.nan), -math.log(m))
        return lax.dynamic_update_slice_in_dim(carry[0], laws.T, first, 0), jnp.int32(first + rows)

    start = (jnp.full((size, m), -math.log(m), float), jnp.int32(0))
    return repeat(fill, start, -(-size // rows), jnp, lambda carry: carry[1] < needed)[0]


def _log_gamma(seed: jax.Array, cells: jax.Array, shape: Any) -> jax.Array:
    """Logarithms of gamma variates, up to a constant. A shape of None means 1/2."""
    first, second = threefry(seed, cells, PRIOR_STREAMS + 1)
    if shape is None:
        return 2 * jnp.log(abs(_normal(first)))
    # Marsaglia and Tsang's method draws the shape a + 1, and a power of a uniform lowers it to a.
    d = lax.stop_gradient(shape) + 2 / 3

    def attempt(turn: jax.Array, found: jax.Array) -> jax.Array:
        words = threefry(seed, cells, PRIOR_STREAMS + 2 + turn.astype(jnp.uint32))
        z = _normal(words[0])
        log_v = 3 * jnp.log1p(z / jnp.sqrt(9 * d))
        accepted = jnp.log(uniform(words[1])) < z**2 / 2 + d * (log_v - jnp.expm1(log_v))
        return jnp.where(jnp.isnan(found) & accepted, log_v, found)

    start = jnp.full(cells.shape, np.nan, float)
    found = repeat(attempt, start, _GAMMA_ROUNDS, jnp, lambda found: jnp.isnan(found).any())
    return jnp.where(shape > 0, jnp.nan_to_num(found) + jnp.log(uniform(second)) / shape, np.nan)


def _normal(words: jax.Array) -> jax.Array:
    """Never 0, and with 32 bits near it."""
    signed = (words.view(jnp.int32).astype(float) + 0.5) / 2.0**31
    return math.sqrt(2) * lax.erf_inv(jnp.clip(signed, 2**-24 - 1, 1 - 2**-24))
