"""The constants of a chain that the theorems use. Equation numbers are Garcia and Moreira's."""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from jaxvlmc.base.checks import AnyArray, as_size, is_traced
from jaxvlmc.base.extremes import largest
from jaxvlmc.chains.array_chain import on_host
from jaxvlmc.chains.continuity import Continuity, kernel_rates
from jaxvlmc.chains.unbounded import AbstractUnbounded
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.trees.nodes import Word, proper_suffixes

ZERO = 1e-12
"""A difference of probabilities below this is rounding."""


class Separation(NamedTuple):
    """C_k and D_k (2.2 and 2.3).

    Attributes:
        contexts: C_k, the leaves at level k whose law differs from their parent's.
        value: D_k, the smallest of those differences; infinite if there is none.
    """

    contexts: tuple[str, ...]
    value: float


def as_chain(chain: object) -> VLMC | AbstractUnbounded:
    chain = on_host(chain)
    if not isinstance(chain, VLMC | AbstractUnbounded):
        raise ValueError(
            f"The theory needs a VLMC, a Renewal or an UnboundedChain, not a "
            f"{type(chain).__name__}. For a Contaminated source, pass its `chain`."
        )
    return chain


def continuity(chain: object) -> Continuity:
    """alpha, beta_k, beta and beta* of a chain (Definition 2.1)."""
    chain = as_chain(chain)
    if isinstance(chain, AbstractUnbounded):
        return chain.continuity
    alpha, beta_k = kernel_rates(chain)
    return Continuity(float(alpha), np.asarray(beta_k))


def separation(chain: object, level: int) -> Separation:
    """C_k and D_k for k = `level`, on the chain's minimal tree."""
    chain = as_chain(chain)
    gaps = _revealing(chain, as_size("level", level, 1))
    contexts = tuple(map(chain.alphabet.format, sorted(gaps)))
    return Separation(contexts, min(gaps.values(), default=math.inf))


def required_depth(
    chain: object, level: int | None = None, *, as_printed: bool = False
) -> int | None:
    """The depth d at which Theorems 3.2 and 3.5 run the estimator to recover the tree at `level`.

    It is the least k such that every inner node above `level` is a proper suffix of a word in
    C_k. None if there is no such node, or no such k.

    Args:
        chain: The hidden chain.
        level: K. By default, the whole tree.
        as_printed: Let each node choose its own k and take the largest, which can be too small.
    """
    chain = as_chain(chain)
    inner = hidden = chain.true_tree(level).inner
    deepest = chain.tree.height if isinstance(chain, VLMC) else chain.max_level
    if not inner:
        return None
    for k in range(1 if as_printed else max(map(len, inner)) + 1, deepest + 1):
        hidden = (hidden if as_printed else inner) - proper_suffixes(_revealing(chain, k))
        if not hidden:
            return k
    return None


def leaf_gaps(chain: VLMC) -> Float[AnyArray, " contexts"]:
    """max_a |p(a|u) - p(a|suf(u))| for each context u of a complete tree."""
    xp, nodes = jnp if is_traced(chain) else np, chain.tree.nodes
    laws = chain.as_filter(from_start=True).machine.probs
    parents = np.array([nodes.index[word[1:]] for word in nodes.contexts])
    return largest(xp.abs(chain.probs - laws[nodes.entry[parents]]))


def _revealing(chain: VLMC | AbstractUnbounded, level: int) -> dict[Word, float]:
    """The words of C_k, each with its distance from its parent."""
    cut = chain.truncate(level).on_tree(chain.true_tree(level))
    gaps = np.where(cut.stationary_law() > 0, leaf_gaps(cut), 0).tolist()
    return {word: gap for word, gap in zip(cut.tree.words, gaps, strict=True) if gap > ZERO}
