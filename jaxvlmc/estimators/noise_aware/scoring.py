"""Fit one tree's kernel, and eps, to observed counts by damped Fisher scoring.

The objective is sum N(wa) log p_Z(a|w) over the words w of the full depth. A tree is a mask
over the nodes, and its contexts take the first of a fixed number of slots, so that one
compilation serves every tree.
"""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Bool, Float

from jaxvlmc.counting.dense import level_starts
from jaxvlmc.estimators.likelihood import gain
from jaxvlmc.estimators.noise_aware.family import NoiseFamily

_MAX_STEPS = 200  # most fits take under 10, but a barely identified eps leaves a long ridge
_MAX_DOUBLINGS = 40
_TOLERANCE = 0.002  # nats still to gain
_MAX_LOGIT = 20.0
_MAX_LOGIT_STEP, _MAX_EPS_STEP = 2.0, 0.1


class Point(NamedTuple):
    """Parameters (the slots' logits, then eps) and the objective around them."""

    params: jax.Array
    loss: jax.Array
    """The log-likelihood of the full chain of this depth, less this model's."""
    slope: jax.Array
    """The gradient of the log-likelihood."""
    information: jax.Array
    probs: jax.Array
    """p_Z(a|w)."""


class _Descent(NamedTuple):
    point: Point
    proposal: jax.Array
    damping: jax.Array
    steps: jax.Array
    astray: jax.Array
    done: jax.Array


class TreeModel(eqx.Module):
    """The observed counts, and the laws that one tree can give them."""

    counts: Float[jax.Array, "pasts symbols"]
    family: NoiseFamily
    slot: jax.Array
    """The slot of each past's context."""
    frequencies: Float[jax.Array, "slots symbols"]
    depth: int = eqx.field(static=True)

    def __init__(
        self,
        counts: Float[jax.Array, "pasts symbols"],
        family: NoiseFamily,
        mask: Bool[jax.Array, " nodes"],
        depth: int,
        slots: int,
    ) -> None:
        self.counts, self.family, self.depth = counts, family, depth
        m, pasts = counts.shape[1], np.arange(len(counts))
        ancestors = np.array(level_starts(m, depth)[:-1]) + pasts[:, None] % m ** np.arange(depth)
        context = pasts % m ** mask[ancestors].sum(axis=1)
        self.slot = (jnp.cumsum(context == pasts) - 1)[context]
        pooled = jax.ops.segment_sum(counts, self.slot, slots) + 0.5
        self.frequencies = pooled / pooled.sum(axis=1, keepdims=True)

    def params(self, kernel: Float[jax.Array, "pasts symbols"], eps: jax.Array) -> jax.Array:
        """The parameters nearest to a kernel that may belong to another tree."""
        weights = self.counts.sum(axis=1, keepdims=True) + 1
        pooled = jax.ops.segment_sum(weights * kernel, self.slot, len(self.frequencies)) + 1e-20
        logs = jnp.log(jnp.take_along_axis(pooled, self._order(1), axis=1))
        logits = jnp.clip(logs[:, 1:] - logs[:, :1], -_MAX_LOGIT, _MAX_LOGIT)
        return jnp.append(logits.ravel(), jnp.clip(eps, self.family.low, self.family.high))

    def kernel(self, params: jax.Array) -> Float[jax.Array, "pasts symbols"]:
        """The hidden chain's law after each past."""
        logits = jnp.pad(params[:-1].reshape(len(self.frequencies), -1), ((0, 0), (1, 0)))
        return jnp.take_along_axis(jax.nn.softmax(logits), self._order(-1), axis=1)[self.slot]

    def predict(self, params: jax.Array) -> Float[jax.Array, "pasts symbols"]:
        """p_Z(a|w)."""
        hidden = _block_law(self.kernel(params), self.depth)
        joint = self.family.observe(hidden, self.depth + 1, params[-1]).reshape(self.counts.shape)
        joint = jnp.maximum(joint, 1e-18)
        return joint / joint.sum(axis=1, keepdims=True)

    def evaluate(self, params: jax.Array) -> Point:
        jacobian, probs = jax.jacfwd(lambda p: (self.predict(p),) * 2, has_aux=True)(params)
        totals = self.counts.sum(axis=1, keepdims=True)
        scores = (jacobian / probs[:, :, None]).reshape(-1, len(params))
        expected = (totals * probs).ravel()
        slope = jnp.matmul(self.counts.ravel() - expected, scores, precision="highest")
        information = jnp.matmul(scores.T * expected, scores, precision="highest")
        loss = gain(self.counts, probs, jnp).sum()
        return Point(params, loss, slope, information, probs)

    def fit(self, params: jax.Array, target: jax.Array) -> tuple[Point, Bool[jax.Array, ""]]:
        """The best point from `params`, and whether it settled. It gives up far from `target`."""

        def improve(old: _Descent) -> _Descent:
            trial = self.evaluate(old.proposal)
            usable = jnp.isfinite(trial.loss) & jnp.isfinite(trial.information).all()
            better = usable & (trial.loss < old.point.loss)
            # A step along a curved ridge lands beside it, so one step uphill gets a second chance.
            astray = usable & ~better & ~old.astray
            damping = old.damping * jnp.where(better, 0.1, jnp.where(astray, 1, 30))
            damping = damping.clip(1e-5)
            proposal, promise = self._propose(pick(better | astray, trial, old.point), damping)
            hopeless = better & (old.steps > 0) & (trial.loss - 4 * promise - 2 > target)
            done = (~astray & (promise < _TOLERANCE)) | hopeless
            point = pick(better, trial, old.point)
            return _Descent(point, proposal, damping, old.steps + 1, astray, done)

        nowhere = Point(
            params, jnp.full((), jnp.inf), 0 * params, jnp.eye(len(params)), self.counts
        )
        no = jnp.array(False)
        start = _Descent(nowhere, params, jnp.array(0.01), jnp.array(0), no, no)
        end = lax.while_loop(lambda now: ~now.done & (now.steps < _MAX_STEPS), improve, start)
        return end.point, end.done

    def _propose(self, point: Point, damping: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The next parameters to try, and the gain that the quadratic model promises."""
        ones = jnp.ones(len(point.params) - 1)
        low = jnp.append(-_MAX_LOGIT * ones, self.family.low)
        high = jnp.append(_MAX_LOGIT * ones, self.family.high)
        free = jnp.where(point.slope > 0, point.params < high, point.params > low)
        scale = free / jnp.sqrt(jnp.diagonal(point.information) + 1e-6)
        system = point.information * jnp.outer(scale, scale) + damping * jnp.eye(len(scale))
        solution, _ = jax.scipy.sparse.linalg.cg(
            system, scale * point.slope, maxiter=2 * len(scale)
        )
        step = scale * solution
        promise = (step * point.slope).sum() / 2
        room = jnp.where(step[-1] > 0, high[-1] - point.params[-1], point.params[-1] - low[-1])
        # Kernel and eps move together along a ridge, so a step too long in eps shrinks whole.
        reach = jnp.where(room > 0, jnp.minimum(room * 1.001, _MAX_EPS_STEP), jnp.inf)
        step *= jnp.minimum(1, reach / jnp.abs(step[-1]))
        step = jnp.clip(step, -_MAX_LOGIT_STEP, _MAX_LOGIT_STEP)
        return jnp.clip(point.params + step, low, high), promise

    def _order(self, direction: int) -> jax.Array:
        """Logits are relative to each slot's commonest symbol, whose probability is not tiny."""
        m = self.counts.shape[1]
        return (jnp.arange(m) + direction * self.frequencies.argmax(axis=1)[:, None]) % m


def pick(condition: jax.Array, chosen: Any, otherwise: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), chosen, otherwise)


def _block_law(kernel: jax.Array, depth: int) -> jax.Array:
    """The stationary law of the words of `depth + 1` symbols, from a kernel with no zeros."""
    pasts, m = kernel.shape
    fixed = lax.stop_gradient(kernel)

    def advance(law: jax.Array, kernel: jax.Array) -> jax.Array:
        return (law[:, None] * kernel).reshape(m, pasts).sum(axis=0)

    # Rows of `power` are the laws after 2^j steps; `memory` sums those of the steps before.
    # A product of matrices, unlike a LAPACK solve, is safe under vmap and starts no threads.
    def double(carry: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        power, memory, rounds = carry
        memory += jnp.matmul(power, memory, precision="highest")
        power = jnp.matmul(power, power, precision="highest")
        return power / power.sum(axis=1, keepdims=True), memory - memory[0], rounds + 1

    def unmixed(carry: tuple[jax.Array, ...]) -> jax.Array:
        spread = jnp.abs(carry[0] - carry[0][0]).sum(axis=1).max()
        return (spread > jnp.sqrt(jnp.finfo(kernel.dtype).eps)) & (carry[2] < _MAX_DOUBLINGS)

    # Single steps are cheap, so the first `2 * depth` are taken one at a time.
    step, eye = jax.vmap(lambda law: advance(law, fixed)), jnp.eye(pasts, dtype=kernel.dtype)
    start = lax.fori_loop(0, 2 * depth, lambda _, c: (step(c[0]), c[1] + c[0]), (eye, 0 * eye))
    power, memory, _ = lax.while_loop(unmixed, double, (*start, jnp.int32(0)))
    law = (power[0][:, None] * power).sum(axis=0)
    # Zero in value. Its derivative is that of the stationary law.
    law += jnp.matmul(advance(law, kernel - fixed), memory, precision="highest")
    return (law[:, None] * kernel).ravel()
