"""The Kullback-Leibler divergence per symbol between two chains."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float

from jaxvlmc.base import logs
from jaxvlmc.base.branch import branch, compiled_if_traced
from jaxvlmc.base.checks import AnyArray, check_kind, is_traced
from jaxvlmc.base.scan import repeat, scan
from jaxvlmc.chains.array_chain import ArrayChain, on_host
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.machines.machine import Machine
from jaxvlmc.trees.distance import check_same_order, symbol_order
from jaxvlmc.trees.tree import ContextTree

_CONTEXTS_AT_ONCE = 64


def kl_rate(p: Any, q: Any) -> Float[AnyArray, ""]:
    """The limit of KL(p || q) / n over n symbols of the stationary p, in nats.

    It is exact, differentiable in both chains, and works under `jit` and `vmap`. It is infinite
    if q forbids something that p does. Labels are matched by name, or by position if one chain
    has only the numbers 0, 1, ... .
    """
    p, q = on_host(p), on_host(q)
    for chain in (p, q):
        check_kind("Each chain", chain, VLMC | ArrayChain, "a chain, such as a fit's `model`")
        if chain.log_probs.ndim != 2:
            raise ValueError("These chains are a batch. Map `kl_rate` over them with jax.vmap.")
    order = symbol_order(p.alphabet, q.alphabet)
    if isinstance(q, VLMC) and order != sorted(order):
        tree = ContextTree(q.tree.contexts, p.alphabet)
        q = VLMC.from_logits(tree, q.log_probs[:, np.argsort(order)])
    else:
        check_same_order(order)
    chains = (ArrayChain.of(chain) if isinstance(chain, VLMC) else chain for chain in (p, q))
    return divergence(law_of_words(p), *chains)


def law_of_words(chain: VLMC | ArrayChain) -> Machine:
    """The machine that runs the stationary chain from the empty past, its state 0."""
    if isinstance(chain, VLMC):
        return chain.as_filter(from_start=True).machine
    return chain.states().from_start()


@compiled_if_traced
def divergence(law: Machine, p: ArrayChain, q: ArrayChain) -> Float[AnyArray, ""]:
    """`kl_rate`, given p's `law_of_words`.

    The contexts of either tree that decide the other's cover every past, once the shared ones are
    counted once. The sum is over those.
    """
    xp = jnp if is_traced(law, p, q) else np
    total = _sum_over(law, p, q, True) + _sum_over(law, q, p, False)
    return xp.where(p.nodes.fits & q.nodes.fits, total, np.nan)


def _sum_over(law: Machine, own: ArrayChain, other: ArrayChain, own_is_p: bool) -> Any:
    xp, tree = jnp if is_traced(law, own, other) else np, own.nodes
    leaves, used = xp.asarray(tree.leaves), tree.num_contexts

    def part(contexts: Any) -> Any:
        words = tree.spell(leaves.take(contexts, mode="clip"), tree.max_depth)
        code, is_shorter = _descend(other, words)
        counts = (contexts < used) & (code >= 0) & (own_is_p | is_shorter)
        ours = xp.asarray(own.log_probs).take(contexts, axis=0, mode="clip")
        theirs = xp.asarray(other.log_probs)[xp.maximum(code, 0)]
        terms, forbidden = _between(*((ours, theirs) if own_is_p else (theirs, ours)))
        mass = _log_mass(law, words)
        total = xp.where(counts, logs.exp(mass) * terms, 0).sum()
        return total + xp.where((counts & forbidden & (mass > -np.inf)).any(), np.inf, 0)

    if xp is np or len(leaves) <= _CONTEXTS_AT_ONCE:
        return part(xp.arange(len(leaves)))

    def add(total: Any, first: Any) -> tuple[Any, None]:  # most of a capacity is unused
        contexts = first + jnp.arange(_CONTEXTS_AT_ONCE)
        return total + branch(first < used, lambda: part(contexts), lambda: jnp.zeros(())), None

    return scan(add, jnp.zeros(()), jnp.arange(0, len(leaves), _CONTEXTS_AT_ONCE))[0]


def _descend(chain: ArrayChain, words: Any) -> tuple[Any, Any]:
    """The code of each word's longest suffix in the tree, and whether that is shorter."""
    xp: Any = jnp if is_traced(chain, words) else np
    codes, lengths = xp.asarray(chain.nodes.codes), (words >= 0).sum(axis=1, dtype=np.int32)

    def deeper(_: Any, carry: tuple[Any, Any]) -> tuple[Any, Any]:
        code, left = carry
        older = xp.take_along_axis(words, xp.maximum(left - 1, 0)[:, None], axis=1)[:, 0]
        goes_on = (code < 0) & (left > 0)
        return xp.where(goes_on, codes.take(older - code, mode="clip"), code), left - goes_on

    code, left = repeat(deeper, (xp.full(len(words), codes[0]), lengths), words.shape[1], xp)
    return code, left > 0


def _log_mass(law: Machine, words: Any) -> Any:
    """The stationary log-probability of each word."""
    xp = jnp if is_traced(law, words) else np
    log_probs, next_state = xp.asarray(law.log_probs), xp.asarray(law.next_state)

    def read(carry: tuple[Any, Any], symbols: Any) -> tuple[tuple[Any, Any], None]:
        (state, mass), ended = carry, symbols < 0
        mass = logs.times(mass, xp.where(ended, 0, log_probs[state, symbols]))
        return (next_state[state, symbols], mass), None

    carry = (xp.zeros(len(words), np.int32), xp.zeros(len(words)))
    if xp is jnp:
        return lax.scan(read, carry, words.T)[0][1]
    for symbols in words.T:
        carry = read(carry, symbols)[0]
    return carry[1]


def _between(log_p: Any, log_q: Any) -> tuple[Any, Any]:
    """For each pair of rows, the finite part of the divergence, and whether there is another.

    Adding q - p, which sums to 0, makes every term positive, so that none cancels.
    """
    xp = jnp if is_traced(log_p, log_q) else np
    p, q, both = logs.exp(log_p), logs.exp(log_q), (log_p != -np.inf) & (log_q != -np.inf)
    ratio = xp.where(both, log_q, 0) - xp.where(both, log_p, 0)
    near = both & (abs(ratio) < 1)
    terms = xp.where(near, p * xp.expm1(xp.where(near, ratio, 0)), q - p) - p * ratio
    return terms.sum(axis=1), ((log_p > -np.inf) & (log_q == -np.inf)).any(axis=1)
