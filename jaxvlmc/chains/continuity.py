"""How strongly the remote past can act on the next symbol (Garcia and Moreira, Definition 2.1)."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from jaxvlmc.base.checks import AnyArray, is_traced
from jaxvlmc.base.extremes import largest
from jaxvlmc.chains.vlmc import VLMC

_BELOW_ONE = 1 - 1e-12  # a rate of exactly 1 can round to just under it
_ROUNDING = 1e-13  # a smaller rate cannot be told from 0
_SETTLED = 1e-3  # the largest share of the sum that its last visible doubling may add

DENSE_LAGS = 2**16
LAGS = np.concatenate([np.arange(DENSE_LAGS), 2.0 ** np.arange(16, 53)])
"""Where we read an infinite sequence of rates: every lag at first, then each power of two."""


class Continuity(eqx.Module):
    """The constants of Definition 2.1.

    Attributes:
        alpha: The smallest transition probability. The chain is non-null if it is positive.
        beta_k: From k = 0, the largest p(a|w) / p(a|v) - 1 over pasts that share k symbols.
        tail: An upper bound on the sum of the later rates: 0 for a finite tree, and infinite if
            that sum diverges or could not be bounded.
    """

    alpha: float
    beta_k: np.ndarray
    tail: float = 0.0

    @classmethod
    def from_lags(cls, alpha: float, rates: np.ndarray, kept: int) -> "Continuity":
        """From the rates at `LAGS`, listing the first `kept`.

        Rates never increase, so each stands for all the lags up to the next one read.
        """
        rates = np.where(rates > _ROUNDING, rates, 0)
        terms = rates * np.diff(LAGS, append=2 * LAGS[-1])
        last = np.flatnonzero(rates).max(initial=0)
        settled = last < DENSE_LAGS or terms[last] <= _SETTLED * terms.sum()
        return cls(alpha, rates[:kept], float(terms[kept:].sum()) if settled else math.inf)

    @property
    def beta(self) -> float:
        """The sum of all the rates."""
        return float(self.beta_k.sum() + self.tail)

    @property
    def beta_star(self) -> float:
        """The product of 1 / (1 + beta_k), which takes the place of the printed product."""
        return float(repaired_product(self.beta_k)) * math.exp(-self.tail)

    @property
    def printed_beta_star(self) -> float:
        """The product of 1 - beta_k. It has no meaning unless `printed_valid`."""
        return math.prod((1 - self.beta_k).tolist()) * max(0.0, 1 - self.tail)

    @property
    def printed_valid(self) -> bool:
        """Whether every factor of the printed product is positive."""
        return bool((self.beta_k < _BELOW_ONE).all() and self.tail < _BELOW_ONE)


def repaired_product(beta_k: Float[AnyArray, " lags"]) -> Float[AnyArray, ""]:
    xp = jnp if is_traced(beta_k) else np
    return xp.asarray(xp.prod(1 / (1 + beta_k)))


def kernel_rates(chain: VLMC) -> tuple[Float[AnyArray, ""], Float[AnyArray, " height"]]:
    """alpha, and beta_k for k below the height. Differentiable when the kernel is positive."""
    nodes, traced = chain.tree.nodes, is_traced(chain)
    xp, (node, state) = jnp if traced else np, nodes.ancestry
    rows = xp.asarray(chain.probs, dtype=float)[nodes.row[nodes.states]]
    high = _group_maxima(rows[state], node, len(nodes.words))
    low = -_group_maxima(-rows[state], node, len(nodes.words))
    depths = np.array([len(word) for word in nodes.words])
    rates = _group_maxima(largest(spread(low, high)), depths, nodes.height + 1)
    return xp.asarray(-largest(-rows.ravel())), rates[:-1]


def spread(low: AnyArray, high: AnyArray) -> AnyArray:
    """high / low - 1, which is 0 where both vanish and infinite where only `low` does."""
    xp = jnp if is_traced(low, high) else np
    null = xp.where(high > 0, np.inf, 0)
    with np.errstate(over="ignore"):
        return xp.where(low > 0, (high - low) / xp.where(low > 0, low, 1), null)


def _group_maxima(values: AnyArray, groups: np.ndarray, size: int) -> AnyArray:
    if is_traced(values):
        return jax.ops.segment_max(values, groups, size)
    largest = np.full((size, *values.shape[1:]), -np.inf)
    np.maximum.at(largest, groups, values)
    return largest
