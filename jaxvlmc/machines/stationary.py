"""The stationary law of a state machine: in float64 when concrete, differentiable when traced."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float, Int

from jaxvlmc.base.checks import AnyArray, is_traced

_MAX_SQUARED_STATES = 1024
_MAX_FACTORED_STATES = 4096
_SQUARINGS = 48  # 2^48 steps: enough to forget the start when rates are as low as 1e-12


def stationary_law(
    next_state: Int[AnyArray, "states symbols"],
    probs: Float[AnyArray, "states symbols"],
    memory: int,
) -> Float[AnyArray, " states"]:
    """The law that one step leaves unchanged; all NaN if there is more than one.

    `memory` is the number of symbols that determine the state.
    """
    if not is_traced(next_state, probs):
        tables = np.asarray(next_state, np.int32).tobytes(), np.asarray(probs, np.float64).tobytes()
        return _remembered(*tables, probs.shape, memory).copy()
    if len(probs) <= _MAX_SQUARED_STATES:
        return _by_squaring(jnp.asarray(next_state), jnp.asarray(probs))
    return _by_gmres(jnp.asarray(next_state), jnp.asarray(probs), memory)


@functools.lru_cache(maxsize=2)  # a study asks for one chain's law twice for each noise level
def _remembered(next_state: bytes, probs: bytes, shape: tuple[int, ...], memory: int) -> np.ndarray:
    return _on_host(
        np.ndarray(shape, np.int32, next_state), np.ndarray(shape, np.float64, probs), memory
    )


def _on_host(next_state: np.ndarray, probs: np.ndarray, memory: int) -> np.ndarray:
    from scipy.sparse import csgraph, csr_array

    size = len(probs)
    source, symbol = np.nonzero(probs)
    target = next_state[source, symbol]
    weights = probs[source, symbol] / probs.sum(axis=1)[source]
    matrix = csr_array((weights, (source, target)), shape=(size, size))
    count, component = csgraph.connected_components(matrix, connection="strong")
    leaky = component[source][component[source] != component[target]]
    closed = np.setdiff1d(np.arange(count), leaky)
    if len(closed) > 1:
        return np.full(size, np.nan)
    recurrent = np.flatnonzero(component == closed[0])
    law = np.zeros(size)
    law[recurrent] = _solve_irreducible(matrix[recurrent][:, recurrent], memory)
    return law


def _solve_irreducible(matrix: Any, memory: int) -> np.ndarray:
    """Solve the balance equations with the mass of one likely state fixed."""
    from scipy.sparse import diags_array, linalg

    forward = matrix.T

    def advance(law: np.ndarray) -> np.ndarray:
        for _ in range(memory):
            law = forward @ law
        return law / law.sum()

    law = advance(np.ones(matrix.shape[0]))
    if len(law) == 1:
        return law
    # Summing the exits gives 1 - P[s, s] without cancellation when a state is sticky.
    moves = matrix - diags_array(matrix.diagonal())
    balance = (diags_array(moves.sum(axis=1)) - moves).T.tocsr()
    pivot = int(law.argmax())
    rest = np.arange(len(law)) != pivot
    system, inflow = balance[rest][:, rest], moves[[pivot]].toarray()[0, rest] * law[pivot]
    failed = True
    if len(law) > _MAX_FACTORED_STATES:  # factors of a large machine fill in
        law[rest], failed = linalg.lgmres(system, inflow, law[rest], rtol=1e-13, maxiter=200)
    if failed:
        law[rest] = linalg.spsolve(system, inflow)
    # The solver's error is absolute. Stepping rebuilds tiny entries from large ones.
    return advance(np.maximum(law, 0))


@jax.jit
def _by_squaring(next_state: jax.Array, probs: jax.Array) -> jax.Array:
    """Square the lazy transition matrix. Nothing is subtracted, so small entries stay accurate."""
    size = len(probs)
    lazy = jnp.eye(size, dtype=probs.dtype).at[jnp.arange(size)[:, None], next_state].add(probs)

    def square(matrix: jax.Array, _: None) -> tuple[jax.Array, None]:
        matrix = jnp.matmul(matrix, matrix, precision="highest")
        return matrix / matrix.sum(axis=1, keepdims=True), None

    limit, _ = lax.scan(square, lazy / 2, length=_SQUARINGS)
    return jnp.where(jnp.abs(limit - limit[0]).sum(axis=1).max() < 1e-3, limit[0], jnp.nan)


def _by_gmres(next_state: jax.Array, probs: jax.Array, memory: int) -> jax.Array:
    size = len(probs)
    probs = probs / probs.sum(axis=1, keepdims=True)
    precision = float(jnp.finfo(probs.dtype).eps)

    def step(law: jax.Array) -> jax.Array:
        return jnp.zeros_like(law).at[next_state].add(law[:, None] * probs)

    def balance(law: jax.Array) -> jax.Array:
        return law - step(law) + law.mean()

    ones = jnp.ones(size, probs.dtype)
    law, _ = jax.scipy.sparse.linalg.gmres(balance, ones, tol=8 * precision, maxiter=50)
    law = lax.fori_loop(0, memory, lambda _, law: step(law), jnp.maximum(law, 0) / law.sum())

    def spread(search: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        reaches = search[0] | (search[0][next_state] & (probs > 0)).any(axis=1)
        return reaches, (reaches != search[0]).any()

    start = (jnp.arange(size) == law.argmax(), jnp.array(True))
    unique = lax.while_loop(lambda search: search[1], spread, start)[0].all()
    return jnp.where(unique & (jnp.abs(step(law) - law).sum() < 1e3 * precision), law, jnp.nan)
