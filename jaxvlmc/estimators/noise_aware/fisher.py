"""Fit one tree's kernel, and eps, by damped Fisher scoring."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from jaxvlmc.estimators.noise_aware.model import MAX_LOGIT, Point, TreeModel, pick

_MAX_STEPS = 200  # most fits take under 10, but a barely identified eps leaves a long ridge
_TOLERANCE = 0.002  # nats still to gain
_MAX_LOGIT_STEP, _MAX_EPS_STEP = 2.0, 0.1


class _Descent(NamedTuple):
    point: Point
    proposal: jax.Array
    damping: jax.Array
    steps: jax.Array
    went_uphill: jax.Array
    done: jax.Array


def fit(model: TreeModel, params: jax.Array, target: jax.Array) -> tuple[jax.Array, ...]:
    """The best parameters, their loss, and whether they settled. It gives up far from `target`."""

    def improve(old: _Descent) -> _Descent:
        trial = model.evaluate(old.proposal)
        usable = jnp.isfinite(trial.loss) & jnp.isfinite(trial.information).all()
        better = usable & (trial.loss < old.point.loss)
        # A step along a curved ridge lands beside it, so one step uphill gets a second chance.
        uphill = usable & ~better & ~old.went_uphill
        damping = old.damping * jnp.where(better, 0.1, jnp.where(uphill, 1, 30))
        damping = damping.clip(1e-5)
        proposal, promise = _propose(model, pick(better | uphill, trial, old.point), damping)
        hopeless = better & (old.steps > 0) & (trial.loss - 4 * promise - 2 > target)
        done = (~uphill & (promise < _TOLERANCE)) | hopeless
        point = pick(better, trial, old.point)
        return _Descent(point, proposal, damping, old.steps + 1, uphill, done)

    nowhere = Point(params, jnp.full((), jnp.inf), 0 * params, jnp.eye(len(params)), model.counts)
    no = jnp.array(False)
    start = _Descent(nowhere, params, jnp.array(0.01), jnp.array(0), no, no)
    end = lax.while_loop(lambda now: ~now.done & (now.steps < _MAX_STEPS), improve, start)
    return end.point.params, end.point.loss, end.done


def _propose(model: TreeModel, point: Point, damping: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The next parameters to try, and the gain that the quadratic model promises."""
    import lineax as lx

    ones = jnp.ones(len(point.params) - 1)
    low = jnp.append(-MAX_LOGIT * ones, model.family.low)
    high = jnp.append(MAX_LOGIT * ones, model.family.high)
    free = jnp.where(point.slope > 0, point.params < high, point.params > low)
    scale = free / jnp.sqrt(jnp.diagonal(point.information) + 1e-6)
    # In units of the damping no eigenvalue is below 1. lineax takes a small one for a breakdown.
    system = point.information * jnp.outer(scale, scale) / damping + jnp.eye(len(scale))
    operator = lx.MatrixLinearOperator(system, lx.positive_semidefinite_tag)
    solver = lx.CG(1e-2, 1e-4, stabilise_every=None, max_steps=2 * len(scale))
    solution = lx.linear_solve(operator, scale * point.slope, solver, throw=False).value
    step = scale * solution / damping
    promise = (step * point.slope).sum() / 2
    room = jnp.where(step[-1] > 0, high[-1] - point.params[-1], point.params[-1] - low[-1])
    # Kernel and eps move together along a ridge, so a step too long in eps shrinks whole.
    reach = jnp.where(room > 0, jnp.minimum(room * 1.001, _MAX_EPS_STEP), jnp.inf)
    step *= jnp.minimum(1, reach / jnp.abs(step[-1]))
    step = jnp.clip(step, -_MAX_LOGIT_STEP, _MAX_LOGIT_STEP)
    return jnp.clip(point.params + step, low, high), promise
