"""The stationary law of all pasts of one length, from a kernel with a row for each and no zeros.

The searches need it thousands of times, with derivatives. Most chains forget their start within
a few dozen steps, which cost far less than a matrix over the pasts. The others need the matrix.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float

from jaxvlmc.base.devices import on_cpu

_SMALL_MATRIX = 64  # over so few pasts, it is no dearer than steps
_MAX_STEPS = 128
_MAX_DOUBLINGS = 40

Law = Float[jax.Array, " pasts"]
Kernel = Float[jax.Array, "pasts symbols"]


def advance(law: Law, kernel: Kernel) -> Law:
    """The law one symbol later."""
    return (law[:, None] * kernel).reshape(kernel.shape[::-1]).sum(axis=0)


def stationary(kernel: Kernel, by_matrix: Callable[[Kernel], Law]) -> Law:
    """On a CPU, by steps if they settle. Otherwise `by_doubling` or `by_factoring`."""
    if len(kernel) <= _SMALL_MATRIX or not on_cpu():
        return by_matrix(kernel)
    fixed, tolerance = lax.stop_gradient(kernel), float(jnp.finfo(kernel.dtype).eps) ** 0.75

    def balance(law: Law) -> Law:
        return law - advance(law, fixed) + law.mean()

    def settle(linear: Callable[[Law], Law], target: Law) -> tuple[Law, jax.Array]:
        """Solve `linear(x) = target` by adding residuals, and say whether they died away."""
        limit = tolerance * jnp.abs(target).sum()

        def step(carry: tuple[Any, ...]) -> tuple[Any, ...]:
            residual = target - linear(carry[0])
            return carry[0] + residual, jnp.abs(residual).sum() <= limit, carry[2] + 1

        start = (target, limit == 0, jnp.int32(0))
        return lax.while_loop(lambda c: ~c[1] & (c[2] < _MAX_STEPS), step, start)[:2]

    law, settled = settle(balance, jnp.full(len(kernel), 1 / len(kernel), kernel.dtype))

    def by_steps(kernel: Kernel) -> Law:
        def solve(linear: Any, target: Law) -> Law:
            return settle(linear, target)[0]

        return law + lax.custom_linear_solve(balance, _change(law, kernel), solve, solve)

    return lax.cond(settled, by_steps, by_matrix, kernel)


def by_doubling(kernel: Kernel) -> Law:
    """From products of matrices, which keep their digits in 32 bits and are safe under `vmap`."""
    fixed, (pasts, m) = lax.stop_gradient(kernel), kernel.shape

    # Rows of `power` are the laws after 2^j steps; `memory` sums those of the steps before.
    def double(carry: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        power, memory, rounds = carry
        memory += jnp.matmul(power, memory, precision="highest")
        power = jnp.matmul(power, power, precision="highest")
        return power / power.sum(axis=1, keepdims=True), memory - memory[0], rounds + 1

    def unmixed(carry: tuple[jax.Array, ...]) -> jax.Array:
        spread = jnp.abs(carry[0] - carry[0][0]).sum(axis=1).max()
        return (spread > jnp.sqrt(jnp.finfo(kernel.dtype).eps)) & (carry[2] < _MAX_DOUBLINGS)

    # Single steps are cheap, so twice the length of a past is taken one at a time.
    step, eye = jax.vmap(lambda law: advance(law, fixed)), jnp.eye(pasts, dtype=kernel.dtype)
    single = 2 * round(np.log(pasts) / np.log(m))
    start = lax.fori_loop(0, single, lambda _, c: (step(c[0]), c[1] + c[0]), (eye, 0 * eye))
    power, memory, _ = lax.while_loop(unmixed, double, (*start, jnp.int32(0)))
    law = (power[0][:, None] * power).sum(axis=0)
    return law + jnp.matmul(_change(law, kernel), memory, precision="highest")


def by_factoring(kernel: Kernel) -> Law:
    """From LU factors, which are several times cheaper but need 64 bits."""
    (pasts, m), cells = kernel.shape, np.arange(kernel.size)
    moves = jnp.zeros((pasts, pasts)).at[cells % pasts, cells // m].add(kernel.ravel())
    factors = jax.scipy.linalg.lu_factor(jnp.eye(pasts) - lax.stop_gradient(moves) + 1)
    law = jax.scipy.linalg.lu_solve(factors, jnp.ones(pasts))
    return law + jax.scipy.linalg.lu_solve(factors, _change(law, kernel))


def _change(law: Law, kernel: Kernel) -> Law:
    """Zero in value. Balancing its derivative gives that of the stationary law."""
    return advance(law, kernel - lax.stop_gradient(kernel))
