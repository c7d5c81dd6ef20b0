"""The stationary law of a state machine: in float64 when concrete, differentiable when traced."""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float, Int

from jaxvlmc.base import logs
from jaxvlmc.base.branch import compiled_if_traced
from jaxvlmc.base.checks import AnyArray, is_traced

_MAX_ELIMINATED_STATES = 1024
_FEW_STATES = 8  # so few are eliminated before a sparse solver is set up
_MAX_FACTORED_STATES = 4096
_RARE = math.log(1e-9)  # with rarer moves than this, a solver that subtracts loses its digits


def log_stationary_law(
    next_state: Int[AnyArray, "states symbols"],
    log_probs: Float[AnyArray, "states symbols"],
    memory: int,
) -> Float[AnyArray, " states"]:
    """The law that one step leaves unchanged; all NaN if there is more than one.

    `memory` is the number of symbols that determine the state.
    """
    size = len(log_probs)
    if is_traced(next_state, log_probs):
        if size <= _MAX_ELIMINATED_STATES:
            return _by_elimination(next_state, log_probs)
        return _by_iteration(next_state, log_probs, memory)
    next_state, log_probs = np.asarray(next_state), np.asarray(log_probs, np.float64)
    has_rare_moves = log_probs[log_probs > -np.inf].min() < _RARE
    if size <= (_MAX_ELIMINATED_STATES // 4 if has_rare_moves else _FEW_STATES):
        return _by_elimination(next_state, log_probs)
    return logs.log(_by_sparse_solver(next_state, np.exp(log_probs), memory))


@compiled_if_traced
def _by_elimination(next_state: Any, log_probs: Any) -> Any:
    """The method of Grassmann, Taksar and Heyman, in logarithms. It never subtracts.

    Each step removes the state that is easiest to leave, and reroutes the paths through it. If
    none of several can be left, the law is not unique.
    """
    xp, size = jnp if is_traced(log_probs) else np, len(log_probs)
    states = xp.arange(size)

    def eliminate(moves: Any, _: Any) -> tuple[Any, Any]:
        moves = xp.where(states[:, None] == states, -np.inf, moves)
        state = moves.max(axis=1).argmax()
        exits = logs.total(moves[state])
        inflow = logs.divide(moves[:, state], exits)
        detours = logs.times(inflow[:, None], moves[state])
        moves = logs.total(xp.stack([moves, detours]), axis=0)
        moves = xp.where((states[:, None] == state) | (states == state), -np.inf, moves)
        return moves, (xp.where(exits > -np.inf, state, -1), inflow)

    def restore(law: Any, removed: Any) -> tuple[Any, None]:
        return xp.where(states == removed[0], logs.total(law, removed[1]), law), None

    cells = states[:, None] * size + next_state
    moves = logs.segment_total(log_probs, segments=cells, size=size**2).reshape(size, size)
    if size == 1:
        return xp.where(xp.isnan(moves[0]), np.nan, xp.zeros_like(moves[0]))
    order, inflows = _repeat(eliminate, moves, size - 1)
    law = xp.where((states[:, None] == order).any(axis=1), -np.inf, xp.zeros(size, moves.dtype))
    if xp is jnp:
        law = lax.scan(restore, law, (order, inflows), reverse=True)[0]
    else:
        for removed in zip(order[::-1], inflows[::-1], strict=True):
            law = restore(law, removed)[0]
    return xp.where((order >= 0).all(), logs.divide(law, logs.total(law)), np.nan)


def _repeat(step: Any, carry: Any, times: int) -> Any:
    """The outputs of a scan, whose gradient stores about 2 sqrt(times) carries."""
    if not is_traced(carry):
        outputs = []
        for _ in range(times):
            carry, output = step(carry, None)
            outputs.append(output)
        return [np.stack(column) for column in zip(*outputs, strict=True)]
    if times <= 64:
        return lax.scan(step, carry, length=times)[1]
    inner = math.isqrt(times)
    rounds = jax.checkpoint(lambda carry, _: lax.scan(step, carry, length=inner))  # pyright: ignore[reportPrivateImportUsage]
    outputs = lax.scan(rounds, carry, length=-(-times // inner))[1]
    return [lax.collapse(column, 0, 2)[:times] for column in outputs]


def _by_sparse_solver(next_state: np.ndarray, probs: np.ndarray, memory: int) -> np.ndarray:
    from scipy.sparse import csgraph, csr_array

    size = len(probs)
    source, symbol = np.nonzero(probs)
    target = next_state[source, symbol]
    weights = probs[source, symbol] / probs.sum(axis=1)[source]
    matrix = csr_array((weights, (source, target)), shape=(size, size))
    count, component = csgraph.connected_components(matrix, connection="strong")
    if count == 1:
        return _solve_irreducible(matrix, memory)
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


@functools.partial(jax.jit, static_argnums=2)
def _by_iteration(next_state: jax.Array, log_probs: jax.Array, memory: int) -> jax.Array:
    import lineax as lx

    size, probs = len(log_probs), logs.exp(log_probs)
    probs = probs / probs.sum(axis=1, keepdims=True)
    precision = float(jnp.finfo(probs.dtype).eps)

    def step(law: jax.Array) -> jax.Array:
        return jnp.zeros_like(law).at[next_state].add(law[:, None] * probs)

    def log_step(_: jax.Array, law: jax.Array) -> Any:
        return logs.segment_total(law[:, None], log_probs, segments=next_state, size=size)

    # Any positive sum on the right will do. This one has left the states that nothing leads to.
    guess = lax.fori_loop(0, memory, lambda _, law: step(law), jnp.ones(size, probs.dtype))
    guess = lax.stop_gradient(guess / guess.mean())
    balance = lx.FunctionLinearOperator(lambda law: law - step(law) + guess * law.mean(), guess)
    solver = lx.GMRES(8 * precision, 8 * precision, max_steps=50)
    law = jnp.maximum(lx.linear_solve(balance, guess, solver, throw=False).value, 0)
    law = law / law.sum()

    def spread(search: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        reaches = search[0] | (search[0][next_state] & (log_probs > -np.inf)).any(axis=1)
        return reaches, (reaches != search[0]).any()

    start = (jnp.arange(size) == law.argmax(), jnp.array(True))
    unique = lax.while_loop(lambda search: search[1], spread, start)[0].all()
    solved = unique & (jnp.abs(step(law) - law).sum() < 1e3 * precision)
    return jnp.where(solved, lax.fori_loop(0, memory, log_step, logs.log(law)), jnp.nan)
