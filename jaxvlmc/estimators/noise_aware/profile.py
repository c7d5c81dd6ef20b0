"""The profile likelihood of eps over every hidden chain of one depth.

A pruned tree leaves memory unexplained, and eps takes its place. The full tree leaves none, so
what the data then say of eps comes from words that are longer than its contexts.

The higher eps is, the better the full tree can fit chance in those words: by some 15 nats at 0.1,
for 10^5 bases at depth 4. So a level below the best is rejected only if the data also have more old
memory than it predicts. That is measured along one direction, which leaves no room to fit chance.
"""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from jaxvlmc.estimators.information import normal_quantile
from jaxvlmc.estimators.noise_aware.evidence import older_memory
from jaxvlmc.estimators.noise_aware.family import NoiseFamily
from jaxvlmc.estimators.noise_aware.pasts import by_factoring, stationary

MAX_STATES = 256
"""The most pasts that the hidden chain may have."""

_FIRST_STEPS = 12  # the range of eps is first crossed in this many steps
_FARTHEST = 4.5  # in standard deviations: beyond it the profile is not followed
_FINEST = 1.5  # the most standard deviations between neighbouring points
_FREEDOM = 2  # not 1: where data are few, the ratio is a maximum over many hidden chains
_MAX_POINTS = 48
_MAX_STEPS = 2000
_FLOOR = 1e-10  # a weight that stands for 0, and keeps the stationary law unique


class _Optimum(NamedTuple):
    kernel: np.ndarray
    eps: float
    log_likelihood: float
    parameters: int
    """How many probabilities are free to move both ways."""
    probs: np.ndarray
    """The law that it gives to the observed symbol after each long past."""


@dataclasses.dataclass(frozen=True, eq=False)
class Profile:
    """Increasing levels of eps, and how the data judge each.

    Attributes:
        eps: The levels.
        log_likelihood: The best at each level, relative to the best of all.
        distance: Each level's p-value, as a number of standard deviations.
    """

    eps: np.ndarray
    log_likelihood: np.ndarray
    distance: np.ndarray

    @classmethod
    def flat(cls, family: NoiseFamily) -> "Profile":
        """The profile that rejects no level."""
        return cls(np.array([0, float(family.high)]), np.zeros(2), np.zeros(2))

    @property
    def best(self) -> float:
        return float(self.eps[self.log_likelihood.argmax()])

    def interval(self, confidence: float) -> tuple[float, float]:
        """The least and the greatest eps that are not rejected."""
        limit = normal_quantile(confidence)
        inside = np.flatnonzero(self.distance <= limit).tolist()

        def crossing(last: int, beyond: int) -> float:
            if not 0 <= beyond < len(self.eps):
                return float(self.eps[last])
            return float(np.interp(limit, self.distance[[last, beyond]], self.eps[[last, beyond]]))

        return crossing(inside[0], inside[0] - 1), crossing(inside[-1], inside[-1] + 1)


def profile(
    rows: Float[np.ndarray, "pasts symbols"],
    probs: Float[np.ndarray, "pasts symbols"],
    family: NoiseFamily,
    depth: int,
) -> Profile:
    """From the counts after pasts that are longer than `depth`, and a small tree's `probs` there.

    It needs JAX's 64-bit mode.
    """
    m, high = rows.shape[1], float(family.high)
    slot, by_age = np.arange(m**depth), (-1, m**depth, m)
    older = older_memory(rows.reshape(by_age), probs.reshape(by_age))[0]
    memory = np.asarray(older).reshape(rows.shape)
    found, excess = [], []

    def add(place: int, start: np.ndarray, eps: float) -> Profile:
        found.insert(place, _maximize(rows, family, slot, start, (eps, eps)))
        excess.insert(place, _excess(rows, found[place].probs, memory))
        return _judged(found, excess)

    observed = rows.reshape(by_age).sum(axis=0) + 0.5
    levels = add(0, observed / observed.sum(axis=1, keepdims=True), 0)
    for eps in np.linspace(0, high, _FIRST_STEPS + 1)[1:]:
        if levels.distance[-1] > 2 * _FARTHEST:
            break
        ahead = 2 * found[-1].kernel - found[-2:][0].kernel
        levels = add(len(found), np.maximum(ahead, found[-1].kernel / 10), eps)
    while len(found) < _MAX_POINTS and (place := _widest_step(levels)) is not None:
        left, right = found[place : place + 2]
        levels = add(place + 1, (left.kernel + right.kernel) / 2, (left.eps + right.eps) / 2)
    return levels


def refit_eps(
    rows: Float[np.ndarray, "pasts symbols"],
    family: NoiseFamily,
    slot: np.ndarray,
    kernel: Float[np.ndarray, "states symbols"],
) -> float:
    """The best eps on the tree that gives each past of `kernel` the context `slot`."""
    return _maximize(rows, family, slot, kernel, (float(family.low), float(family.high))).eps


def _excess(rows: np.ndarray, probs: np.ndarray, memory: np.ndarray) -> float:
    """By how many standard deviations the counts have more of `memory` than `probs` predict."""
    memory = memory - (probs * memory).sum(axis=1, keepdims=True)
    variance = rows.sum(axis=1) @ (probs * memory**2).sum(axis=1)
    return float(np.vdot(rows, memory) / np.sqrt(variance)) if variance > 1e-6 else 0.0


def _judged(found: list[_Optimum], excess: list[float]) -> Profile:
    """Test each level by its likelihood ratio and, if it is below the best, by its `_excess` too.

    A level at which more hidden probabilities are held at 0 than at the best one has a degree of
    freedom more for each, as in the conditional test of Cox and Shi.
    """
    from scipy.special import chdtrc, ndtri

    eps, values, parameters = np.transpose([(o.eps, o.log_likelihood, o.parameters) for o in found])
    best = values.argmax()
    freedom = _FREEDOM + np.maximum(parameters[best] - parameters, 0)
    tail = chdtrc(freedom, 2 * (values[best] - values))
    distance = np.abs(ndtri(np.maximum(tail, 1e-300) / 2))
    distance[:best] = np.clip(excess[:best], 0, distance[:best])
    return Profile(eps, values - values[best], distance)


def _widest_step(profile: Profile) -> int | None:
    """Where the profile is still too coarse to interpolate, if anywhere."""
    root, distance = np.sqrt(-2 * profile.log_likelihood), profile.distance
    steps = np.maximum(np.abs(np.diff(distance)), np.abs(np.diff(root)) / 2)
    # The peak may lie between two points that are level, so its neighbours count as well.
    widths = np.diff(profile.eps)
    slopes = steps / widths
    steepest = np.maximum(np.r_[0, slopes[:-1]], np.r_[slopes[1:], 0])
    at_peak = np.minimum(root[:-1], root[1:]) == 0
    steps = np.where(at_peak, np.maximum(steps, steepest * widths), steps)
    steps *= (np.minimum(distance[:-1], distance[1:]) < _FARTHEST) & (widths > 1e-5)
    return int(steps.argmax()) if steps.max(initial=0) > _FINEST else None


def _maximize(
    rows: np.ndarray,
    family: NoiseFamily,
    slot: np.ndarray,
    kernel: np.ndarray,
    levels: tuple[float, float],
) -> _Optimum:
    """Maximise over weights, not logits, so that a probability can come to rest at 0."""
    from scipy.optimize import Bounds, minimize

    states, m = kernel.shape
    seen = np.ones((states, m))
    np.add.at(seen, slot, rows.reshape(-1, states, m).sum(axis=0))
    start = np.full((states, m), 1 / m)
    start[slot] = kernel
    start = np.append(start, sum(levels) / 2)
    given = jax.tree.map(jnp.asarray, (rows, family, slot))
    # Under much noise, most pasts that are observed are rare in the hidden chain.
    _, (_, _, law, _) = _loss_and_slope(start, *given, jnp.zeros((states, 1)))
    visits = np.bincount(slot, np.maximum(np.asarray(law), 0) * rows.sum(), states)[:, None] + m
    scale = np.append(visits / np.sqrt(seen), np.sqrt(seen.sum()))  # about 1 / standard error
    fixed = (*given, jnp.asarray(visits**2 / seen.sum(axis=1, keepdims=True)))

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        both = np.asarray(_loss_and_slope(point / scale, *fixed)[0])
        return both[0], both[1:] / scale * (low < high)  # a fixed eps has no slope

    low, high = np.full(len(scale), _FLOOR), np.full(len(scale), np.inf)
    low[-1], high[-1] = levels
    # On matrices this small, BLAS's threads only spin: several times slower on a busy machine.
    with _thread_pools().limit(limits=1, user_api="blas"):
        result = minimize(
            objective,
            start * scale,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(low * scale, high * scale),  # pyright: ignore[reportArgumentType]
            options={"maxiter": _MAX_STEPS, "maxcor": 20, "ftol": 0, "gtol": 0.003},
        )
    params = result.x / scale
    _, (loss, kernel, law, joint) = jax.device_get(_loss_and_slope(params, *fixed))
    occurs = (law[:, None] * kernel * rows.sum() > 0.01) & (kernel > 100 * _FLOOR)
    parameters = int(occurs.sum() - occurs.any(axis=1).sum())
    eps, probs = float(np.clip(params[-1], *levels)), joint / joint.sum(axis=1, keepdims=True)
    return _Optimum(kernel, eps, -float(loss), parameters, probs)


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@jax.jit
def _loss_and_slope(params: jax.Array, *fixed: Any) -> tuple[jax.Array, Any]:
    """Both in one array; and the loss with the kernel and two laws."""

    def at(params: jax.Array) -> Any:
        return _loss(params[:-1], params[-1], *fixed)

    (loss, chain), slope = jax.value_and_grad(at, has_aux=True)(params)
    return jnp.append(loss, slope), (loss, *chain)


def _loss(
    weights: jax.Array,
    eps: jax.Array,
    rows: jax.Array,
    family: NoiseFamily,
    slot: jax.Array,
    stiffness: jax.Array,
) -> tuple[jax.Array, tuple[jax.Array, ...]]:
    """Half the deviance, with a term that keeps each row of weights near a sum of 1."""
    states, m = len(slot), rows.shape[1]
    weights = weights.reshape(states, m)
    sums = weights.sum(axis=1, keepdims=True)
    kernel = (weights / sums)[slot]
    hidden = law = stationary(kernel, by_factoring)
    while hidden.size < rows.size:
        hidden = (hidden.reshape(-1, states, 1) * kernel).ravel()
    length = round(np.log(rows.size) / np.log(m))
    joint = jnp.maximum(family.observe(hidden, length, eps).reshape(rows.shape), 1e-100)
    expected, ones = rows.sum() * joint, jnp.ones(m)
    loss = _log_ratio(rows, expected) - _log_ratio(rows @ ones, expected @ ones)
    return loss + (stiffness * (sums - 1) ** 2).sum() / 2, (kernel, law, joint)


def _log_ratio(counts: jax.Array, expected: jax.Array) -> jax.Array:
    return jnp.vdot(counts, jnp.log(jnp.where(counts > 0, counts / expected, 1)))
