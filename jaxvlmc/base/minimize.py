"""The optax loop: minimise a function with any optimiser, under `jit` and `vmap`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
from jax import lax

from jaxvlmc.base.status import Status

if TYPE_CHECKING:
    import optax

Optimizer: TypeAlias = "optax.GradientTransformation | None"


class Minimum(NamedTuple):
    """The best point visited, its loss, the gradients taken, and a `Status`."""

    params: Any
    loss: jax.Array
    steps: jax.Array
    status: jax.Array


def minimize(
    loss: Callable[[Any], jax.Array],
    params: Any,
    optimizer: Optimizer,
    *,
    max_steps: int,
    tolerance: float | jax.Array,
) -> Minimum:
    """Descend from `params` until no entry of the gradient exceeds `tolerance` in size.

    Optimisers that search along a line, such as the default `optax.lbfgs`, are handed the loss.
    """
    import optax  # slow to import, and most commands never need it

    optimizer = optax.with_extra_args_support(optax.lbfgs() if optimizer is None else optimizer)
    params = jax.tree.map(lambda leaf: jnp.asarray(leaf, dtype=float), params)

    state = optimizer.init(params)

    def evaluate(point: Any, state: Any) -> tuple[jax.Array, Any]:
        """A line search has usually evaluated the point at which it stopped."""
        if any(optax.tree.get(state, name) is None for name in ("value", "grad")):
            return jax.value_and_grad(loss)(point)
        return optax.value_and_grad_from_state(loss)(point, state=state)  # pyright: ignore[reportReturnType]

    def unfinished(carry: tuple[Any, Any, Minimum]) -> jax.Array:
        best = carry[2]
        return (best.status == int(Status.MAX_STEPS)) & (best.steps < max_steps)

    def descend(carry: tuple[Any, Any, Minimum]) -> tuple[Any, Any, Minimum]:
        point, state, best = carry
        value, grad = evaluate(point, state)
        slope = jnp.abs(jnp.concatenate([g.ravel() for g in jax.tree.leaves(grad)])).max(initial=0)
        finite = jnp.isfinite(value) & jnp.isfinite(slope)
        status = jnp.where(slope <= tolerance, int(Status.OK), int(Status.MAX_STEPS))
        status = jnp.where(finite, status, int(Status.NOT_FINITE)).astype(jnp.int32)
        # Near a minimum, rounding can rank an earlier point above the converged one.
        rounding = 8 * jnp.finfo(best.loss.dtype).eps * jnp.abs(value)
        better = finite & (value <= best.loss + rounding)
        kept = jax.tree.map(lambda new, old: jnp.where(better, new, old), point, best.params)
        best = Minimum(kept, jnp.where(better, value, best.loss), best.steps + 1, status)
        updates, state = optimizer.update(grad, state, point, value=value, grad=grad, value_fn=loss)
        return optax.apply_updates(point, updates), state, best

    start = Minimum(params, jnp.asarray(jnp.inf, float), jnp.int32(0), jnp.int32(Status.MAX_STEPS))
    return lax.while_loop(unfinished, descend, (params, state, start))[2]
