"""The laws that one tree, with a kernel and a level of noise, gives to observed counts.

The objective is sum N(wa) log p_Z(a|w). A tree is a mask over the nodes, and its contexts take the
first of a fixed number of slots, so that one compilation serves every tree.
"""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Bool, Float

from jaxvlmc.counting.dense import Counts
from jaxvlmc.counting.numbering import DenseNodes
from jaxvlmc.estimators.likelihood import gain
from jaxvlmc.estimators.noise_aware.family import NoiseFamily
from jaxvlmc.estimators.noise_aware.pasts import advance, by_doubling, stationary

MAX_LOGIT = 20.0
FEW_PASTS = 1024
"""Up to this many pasts, matrices over pasts and over parameters are affordable."""

FEW_SLOTS = 16
"""Most trees are this small, and empty slots cost as much as full ones."""

_SETTLING_STEPS = 24


class Point(NamedTuple):
    """Parameters (the slots' logits, then eps) and the objective around them."""

    params: jax.Array
    loss: jax.Array
    """The log-likelihood of the counts' own frequencies, less this model's."""
    slope: jax.Array
    """The gradient of the log-likelihood."""
    information: jax.Array
    probs: jax.Array
    """p_Z(a|w)."""


def scored_rows(counts: Counts) -> Float[jax.Array, "rows symbols"]:
    """A row for each past of the full depth; then one for each shorter past that a hole ends."""
    levels = [jnp.asarray(level, float) for level in counts.ragged]
    early = range(counts.max_depth, 0, -1) if counts.holes else ()
    cut = [jnp.maximum(levels[k - 1] - counts.sum_children(k, levels[k]), 0) for k in early]
    return jnp.concatenate([levels[-1], *cut])


class TreeModel(eqx.Module):
    """The `scored_rows` of the counts, and a tree."""

    counts: Float[jax.Array, "rows symbols"]
    family: NoiseFamily
    slot: jax.Array
    """The slot of each past's context."""
    frequencies: Float[jax.Array, "slots symbols"]
    depth: int = eqx.field(static=True)

    def __init__(
        self,
        counts: Float[jax.Array, "rows symbols"],
        family: NoiseFamily,
        mask: Bool[jax.Array, " nodes"],
        depth: int,
        slots: int,
    ) -> None:
        self.counts, self.family, self.depth = counts, family, depth
        self.slot = jnp.asarray(DenseNodes(counts.shape[1], depth).context_of_pasts(mask))
        pooled = jax.ops.segment_sum(counts[: len(self.slot)], self.slot, slots) + 0.5
        self.frequencies = pooled / pooled.sum(axis=1, keepdims=True)

    @property
    def visits(self) -> Float[jax.Array, " pasts"]:
        """How often each past of the full depth was observed."""
        return self.counts[: len(self.slot)].sum(axis=1)

    def params(self, kernel: Float[jax.Array, "pasts symbols"], eps: jax.Array) -> jax.Array:
        """The parameters nearest to a kernel that may belong to another tree."""
        weights = self.visits[:, None] + 1
        pooled = jax.ops.segment_sum(weights * kernel, self.slot, len(self.frequencies)) + 1e-20
        logs = jnp.log(jnp.take_along_axis(pooled, self._order(1), axis=1))
        logits = jnp.clip(logs[:, 1:] - logs[:, :1], -MAX_LOGIT, MAX_LOGIT)
        return jnp.append(logits.ravel(), jnp.clip(eps, self.family.low, self.family.high))

    def laws(self, params: jax.Array) -> Float[jax.Array, "slots symbols"]:
        """The hidden chain's law after each context."""
        logits = jnp.pad(params[:-1].reshape(len(self.frequencies), -1), ((0, 0), (1, 0)))
        return jnp.take_along_axis(jax.nn.softmax(logits), self._order(-1), axis=1)

    def kernel(self, params: jax.Array) -> Float[jax.Array, "pasts symbols"]:
        return self.laws(params)[self.slot]

    def law_of_pasts(self, kernel: jax.Array) -> Float[jax.Array, " pasts"]:
        """Stationary; or among many pasts, some steps on from the observed frequencies."""
        if len(kernel) <= FEW_PASTS:
            few = len(self.frequencies) <= FEW_SLOTS  # one matrix serves any number of derivatives
            return stationary(kernel, by_doubling) if few else by_doubling(kernel)
        law = (self.visits + 1e-6) / (self.visits + 1e-6).sum()
        return lax.fori_loop(0, _SETTLING_STEPS, lambda _, law: advance(law, kernel), law)

    def observed(self, kernel: jax.Array, eps: jax.Array) -> Float[jax.Array, "rows symbols"]:
        """p_Z(a|w) under any kernel."""
        hidden, m = self.law_of_pasts(kernel)[:, None] * kernel, kernel.shape[1]
        levels = [self.family.observe(hidden.ravel(), self.depth + 1, eps).reshape(-1, m)]
        while sum(map(len, levels)) < len(self.counts):
            levels.append(levels[-1].reshape(m, -1, m).sum(axis=0))
        joint = jnp.maximum(jnp.concatenate(levels), 1e-18)
        return joint / joint.sum(axis=1, keepdims=True)

    def predict(self, params: jax.Array) -> Float[jax.Array, "rows symbols"]:
        return self.observed(self.kernel(params), params[-1])

    def evaluate(self, params: jax.Array) -> Point:
        probs, derivative = jax.linearize(self.predict, params)
        expected = self.counts.sum(axis=1, keepdims=True) * probs
        directions = jnp.eye(len(params), dtype=params.dtype)
        if len(self.slot) <= FEW_PASTS:
            scores = (jax.vmap(derivative)(directions) / probs).reshape(len(params), -1)
            slope = jnp.matmul(scores, (self.counts - expected).ravel(), precision="highest")
            information = jnp.matmul(scores * expected.ravel(), scores.T, precision="highest")
        else:  # a column at a time, and only for the slots in use
            back = jax.linear_transpose(derivative, params)
            used = (self.slot.max() + 1) * (self.counts.shape[1] - 1)

            def fill(i: jax.Array, columns: jax.Array) -> jax.Array:
                change = derivative(directions[i]) / probs
                return columns.at[i].set(back(expected * change / probs)[0])

            (slope,) = back((self.counts - expected) / probs)
            information = lax.fori_loop(-1, used, fill, 0 * directions)
        return Point(params, gain(self.counts, probs, jnp).sum(), slope, information, probs)

    def _order(self, direction: int) -> jax.Array:
        """Logits are relative to each slot's commonest symbol, whose probability is not tiny."""
        m = self.counts.shape[1]
        return (jnp.arange(m) + direction * self.frequencies.argmax(axis=1)[:, None]) % m


def pick(condition: jax.Array, chosen: Any, otherwise: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), chosen, otherwise)
