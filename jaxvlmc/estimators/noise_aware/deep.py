"""Fitting among many pasts, where only gradients are affordable, and only a few trees."""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Bool

from jaxvlmc.base.minimize import minimize
from jaxvlmc.base.status import Status
from jaxvlmc.counting.dense import accumulate
from jaxvlmc.counting.numbering import DenseNodes
from jaxvlmc.estimators.likelihood import half_deviance
from jaxvlmc.estimators.noise_aware.model import MAX_LOGIT, TreeModel

_MAX_STEPS = 100
_TOLERANCE = 0.1  # on the gradient, in standard errors
_MOVES = 4  # splits, and as many prunings, that are tried from each tree


def fit(model: TreeModel, params: jax.Array, target: jax.Array) -> tuple[jax.Array, ...]:
    """The best parameters by L-BFGS, their loss, and whether they settled."""
    import optax

    low, width = model.family.low, model.family.high - model.family.low
    odds = jnp.exp(params[:-1]).reshape(len(model.frequencies), -1)
    share, total = odds / (1 + odds.sum(axis=1, keepdims=True)), model.counts.sum()
    visits = jax.ops.segment_sum(model.visits, model.slot, len(odds))[:, None]
    scale = jnp.sqrt(jnp.append(visits * share * (1 - share), total / 4) + 1)
    # Eps is low + width sin^2, which reaches both its ends and needs no constraint.
    inside = jnp.clip((params[-1] - low) / jnp.maximum(width, 1e-9), 0.002, 0.998)
    start = params.at[-1].set(jnp.arcsin(jnp.sqrt(inside))) * scale

    def natural(point: jax.Array) -> jax.Array:
        point = point / scale
        eps = low + width * jnp.sin(point[-1]) ** 2
        return jnp.append(jnp.clip(point[:-1], -MAX_LOGIT, MAX_LOGIT), eps)

    def loss(point: jax.Array) -> jax.Array:
        return half_deviance(model.counts, model.predict(natural(point)))

    search = optax.scale_by_zoom_linesearch(5, initial_guess_strategy="one")
    optimizer = optax.lbfgs(linesearch=search)
    best = minimize(loss, start, optimizer, max_steps=_MAX_STEPS, tolerance=_TOLERANCE)
    return natural(best.params), best.loss, best.status == int(Status.OK)


def promising_moves(
    model: TreeModel, mask: Bool[jax.Array, " nodes"], kernel: jax.Array, eps: jax.Array
) -> Bool[jax.Array, " nodes"]:
    """The leaves whose split gains most, and the last splits that gain least.

    Gains are judged on the counts that the hidden chain is expected to have, given the observed.
    """
    m, depth = kernel.shape[1], model.depth
    slope = jax.grad(
        lambda logits: half_deviance(model.counts, model.observed(jax.nn.softmax(logits), eps))
    )
    expected = model.counts.sum() * model.law_of_pasts(kernel)[:, None] * kernel
    hidden = jnp.maximum(expected - slope(jnp.log(kernel)), 0)
    counts = accumulate([*(jnp.zeros((m**k, m), hidden.dtype) for k in range(depth)), hidden])
    levels, nodes = range(1, depth + 1), DenseNodes(m, depth)
    gains = jnp.concatenate([counts.sum_children(k, counts.gains(k)) for k in levels])
    parent, last = mask[nodes.parent].at[0].set(True), mask & ~nodes.with_split_child(mask)

    def best(values: jax.Array, allowed: jax.Array) -> jax.Array:
        values = jnp.where(allowed, values, -jnp.inf)
        return jnp.zeros_like(mask).at[lax.top_k(values, _MOVES)[1]].set(True) & allowed

    return best(gains, parent & ~mask) | best(-gains, last)
