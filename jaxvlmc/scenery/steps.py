"""Laws of the walk's steps, their r-step laws, and conditions (1) to (4) of the paper."""

import abc
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxvlmc.base.checks import AnyArray, as_parameter, as_scalar, as_size, check_laws, is_traced

MIN_DECAY = math.log((1 + math.sqrt(5)) / 2)
"""Below this decay rate, the jumps of `ExponentialTail` would have more mass than eps."""

MAX_STEP = 1024
"""The longest step that a `CustomSteps` may list."""


class AbstractStepLaw(eqx.Module):
    """The law of one step. Its parameters are array leaves, so `grad` and `vmap` reach them."""

    @abc.abstractmethod
    def pmf(self, step: Any) -> Float[Array, "..."]:
        """The probability of each integer in `step`."""

    @abc.abstractmethod
    def sample(self, shape: tuple[int, ...], *, key: jax.Array) -> Int[Array, "..."]:
        """Independent steps."""

    @property
    @abc.abstractmethod
    def reach(self) -> int:
        """A static size. Longer steps have a total probability below 1e-16."""

    @property
    @eqx.filter_jit
    def variance(self) -> Float[Array, ""]:
        """The variance of one step."""
        steps = jnp.arange(-self.reach, self.reach + 1)
        probs = self.pmf(steps)
        return jnp.sum(probs * (steps - jnp.sum(probs * steps)) ** 2)

    @eqx.filter_jit
    def after(self, num_steps: int, radius: int) -> Float[Array, " sites"]:
        """The law of the position after `num_steps` steps from 0, on the sites -radius..radius.

        It is a direct convolution, so small probabilities keep their relative precision.
        """
        num_steps, radius = as_size("num_steps", num_steps), as_size("radius", radius)
        detour = self.reach * min(num_steps // 2, math.ceil(6 * math.sqrt(num_steps)))
        width = max(radius + detour, self.reach)
        kernel = self.pmf(jnp.arange(-self.reach, self.reach + 1))
        law = lax.fori_loop(
            0,
            num_steps,
            lambda _, law: jnp.convolve(law, kernel, "same", precision="highest"),
            jnp.zeros(2 * width + 1, kernel.dtype).at[width].set(1),
        )
        return law[width - radius : width + radius + 1]


class LazyWalk(AbstractStepLaw):
    """Stay put with probability `eps`, and otherwise move one site either way: equation (11)."""

    eps: AnyArray

    def __init__(self, eps: Any) -> None:
        self.eps = as_scalar("eps", eps, 0, 1)

    @eqx.filter_jit
    def pmf(self, step: Any) -> Float[Array, "..."]:
        size = jnp.abs(jnp.asarray(step))
        return jnp.where(size == 0, self.eps, jnp.where(size == 1, (1 - self.eps) / 2, 0))

    @eqx.filter_jit
    def sample(self, shape: tuple[int, ...], *, key: jax.Array) -> Int[Array, "..."]:
        sign, level = signed_exponential(key, shape)
        return jnp.where(level > -jnp.log(self.eps), 0, sign)

    @property
    def reach(self) -> int:
        return 1


class SimpleWalk(AbstractStepLaw):
    """Move one site to the left or right, with equal probability."""

    @eqx.filter_jit
    def pmf(self, step: Any) -> Float[Array, "..."]:
        return (jnp.abs(jnp.asarray(step)) == 1).astype(float) / 2

    @eqx.filter_jit
    def sample(self, shape: tuple[int, ...], *, key: jax.Array) -> Int[Array, "..."]:
        return jax.random.rademacher(key, shape, jnp.int32)

    @property
    def reach(self) -> int:
        return 1


class ExponentialTail(AbstractStepLaw):
    """The heaviest tail that conditions (1) and (2) allow. With q = exp(-decay):

        p(1) = (1 - eps) / 2,   p(i) = eps q^i / 2 for i >= 2,   p(0) = eps (1 - q^2 / (1 - q)),

    and p(-i) = p(i). Jumps are unbounded, also when sampled. `decay` must exceed 0.4812.
    """

    eps: AnyArray
    decay: AnyArray

    def __init__(self, eps: Any, decay: Any) -> None:
        self.eps = as_scalar("eps", eps, 0, 1)
        self.decay = as_scalar("decay", decay, -math.inf)
        if not is_traced(self.decay) and not MIN_DECAY < self.decay < math.inf:
            raise ValueError(
                f"decay must be finite and above {MIN_DECAY:.4f}, but it is {float(self.decay):g}: "
                "a slower decay gives the jumps more probability than eps. Use CustomSteps "
                "for a heavier tail."
            )

    @property
    def _jump_share(self) -> Float[Array, ""]:
        return jnp.exp(-2 * self.decay) / -jnp.expm1(-self.decay)

    @eqx.filter_jit
    def pmf(self, step: Any) -> Float[Array, "..."]:
        size = jnp.abs(jnp.asarray(step))
        other = jnp.where(size == 0, 1 - self._jump_share, jnp.exp(-self.decay * size) / 2)
        return jnp.where(size == 1, (1 - self.eps) / 2, self.eps * other)

    @eqx.filter_jit
    def sample(self, shape: tuple[int, ...], *, key: jax.Array) -> Int[Array, "..."]:
        sign, level = signed_exponential(key, shape)
        excess = level + jnp.log(self.eps * self._jump_share)
        jump = 2 + (jnp.maximum(excess, 0) / self.decay).astype(jnp.int32)
        return sign * jnp.where(excess > 0, jump, level <= -jnp.log(self.eps))

    @property
    def reach(self) -> int:
        return 80


class CustomSteps(AbstractStepLaw):
    """Any law of bounded steps.

    `probs` is a mapping such as `{-1: 0.4, 0: 0.2, 1: 0.4}`, or an array of odd length 2k + 1
    that lists the steps -k..k. The array may be traced.
    """

    probs: AnyArray

    def __init__(self, probs: Any) -> None:
        if isinstance(probs, Mapping):
            steps = [as_size("A step", step, -MAX_STEP, MAX_STEP) for step in probs]
            reach = max(map(abs, steps), default=0)
            probs = [probs.get(step, 0.0) for step in range(-reach, reach + 1)]
        self.probs = as_parameter("The step probabilities", probs)
        if self.probs.ndim != 1 or self.probs.size % 2 == 0 or self.reach > MAX_STEP:
            raise ValueError(
                f"The step probabilities must list the steps -k..k for some k up to {MAX_STEP}, "
                f"but their shape is {self.probs.shape}. Pass a vector of odd length, or a mapping."
            )
        check_laws(self.probs[None], lambda _: "The step probabilities")

    @eqx.filter_jit
    def pmf(self, step: Any) -> Float[Array, "..."]:
        step = jnp.asarray(step)
        listed = jnp.asarray(self.probs)[jnp.clip(step + self.reach, 0, 2 * self.reach)]
        return jnp.where(jnp.abs(step) <= self.reach, listed, 0)

    @eqx.filter_jit
    def sample(self, shape: tuple[int, ...], *, key: jax.Array) -> Int[Array, "..."]:
        # Rare steps come first, where the cumulative sums and the uniform draw are finest.
        order = jnp.argsort(self.probs)
        totals = jnp.cumsum(jnp.asarray(self.probs)[order])
        uniform = jnp.exp(-signed_exponential(key, shape)[1])
        rank = jnp.searchsorted(totals[:-1], uniform, side="right")
        return order[rank].astype(jnp.int32) - self.reach

    @property
    def reach(self) -> int:
        return self.probs.shape[-1] // 2


def signed_exponential(
    key: jax.Array, shape: tuple[int, ...], tail_bits: int = 22
) -> tuple[Int[Array, "..."], Float[Array, "..."]]:
    """Fair signs, and standard exponential variables that have no upper limit.

    One random word gives both. A draw in the last 2^-tail_bits of the law is replaced by that
    quantile plus a new draw, which has the same law because the exponential has no memory.
    """

    def draw(round_: Any) -> tuple[jax.Array, jax.Array, jax.Array]:
        words = jax.random.bits(jax.random.fold_in(key, round_), shape, jnp.uint32)
        in_tail = (words >> 1) < 2 ** (31 - tail_bits)
        level = -jnp.log(((words >> 1).astype(float) + 0.5) / 2.0**31)
        return words & 1, jnp.where(in_tail, tail_bits * math.log(2), level), in_tail

    def extend(carry: tuple[Any, jax.Array, jax.Array]) -> tuple[Any, jax.Array, jax.Array]:
        round_, level, unfinished = carry
        _, more, in_tail = draw(round_)
        return round_ + 1, level + jnp.where(unfinished, more, 0), unfinished & in_tail

    bit, level, in_tail = draw(0)
    level = lax.while_loop(lambda carry: carry[2].any(), extend, (1, level, in_tail))[1]
    return 2 * bit.astype(jnp.int32) - 1, level


def as_step_law(steps: Any) -> AbstractStepLaw:
    """Refuse anything that is not one `AbstractStepLaw`."""
    if not isinstance(steps, AbstractStepLaw):
        raise ValueError(
            f"steps must be a step law, not {steps!r}. Use SimpleWalk(), LazyWalk(eps), "
            "ExponentialTail(eps, decay) or CustomSteps(probs)."
        )
    return steps


class Conditions(NamedTuple):
    """Where a step law stands with respect to conditions (1) to (4)."""

    eps: Float[Array, ""]
    """(1): the probability of a step whose size is not 1."""
    decay: Float[Array, ""]
    """(2): the largest c with P(size = i | size != 1) <= exp(-c i); infinite without jumps."""
    symmetric: Bool[Array, ""]
    """(3): steps to the left are as likely as those to the right."""
    aperiodic: Bool[Array, ""]
    """(4): the walk can stay put."""

    @property
    def hold(self) -> Bool[AnyArray, "..."]:
        """Whether all four hold. Theorem 1.1 also needs eps small and the decay large."""
        return (self.eps > 0) & (self.decay > 0) & self.symmetric & self.aperiodic


def check_conditions(steps: Any) -> Conditions:
    """Measure a step law against conditions (1) to (4)."""
    return _conditions(as_step_law(steps))


@jax.jit
def _conditions(steps: AbstractStepLaw) -> Conditions:
    sizes = jnp.arange(2, steps.reach + 2)
    right, left = steps.pmf(jnp.arange(steps.reach + 2)), steps.pmf(-jnp.arange(steps.reach + 2))
    jumps = right[2:] + left[2:]
    eps = right[0] + jumps.sum()
    possible = jumps > 1e4 * jnp.finfo(jumps.dtype).tiny
    rates = -jnp.log(jnp.where(possible, jumps / eps, 1)) / sizes
    symmetric = jnp.allclose(right, left, rtol=1e-6, atol=0)
    return Conditions(eps, jnp.where(possible, rates, jnp.inf).min(), symmetric, right[0] > 0)


def host_pmf(steps: AbstractStepLaw) -> np.ndarray:
    """The probabilities of the steps -reach..reach of a concrete law, even inside a trace."""
    with jax.ensure_compile_time_eval():
        return np.asarray(steps.pmf(np.arange(-steps.reach, steps.reach + 1)))


def as_symmetric_law(steps: Any) -> AbstractStepLaw:
    """Refuse a concrete law that breaks condition (3)."""
    if not is_traced(as_step_law(steps)):
        probs = host_pmf(steps)
        if not np.allclose(probs, probs[::-1], rtol=1e-6, atol=0):
            raise ValueError(
                "The step law must be symmetric, as in condition (3). Give the steps i and -i "
                "the same probability."
            )
    return steps
