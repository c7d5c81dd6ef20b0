"""The backward and forward recursions over a machine, rows of log-likelihoods, and breaks.

Time is cut into stretches, so that a gradient stores one vector for each. On an accelerator it is
first cut into lanes. All lanes at once find their transfer matrix, from the state at their start
to that at their end, and then the matrices are joined.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Bool, Float

from jaxvlmc.base import logs
from jaxvlmc.base.branch import branch
from jaxvlmc.base.checks import AnyArray
from jaxvlmc.base.devices import on_cpu
from jaxvlmc.base.scan import scan
from jaxvlmc.machines.arithmetic import Arithmetic
from jaxvlmc.machines.machine import Machine
from jaxvlmc.machines.transfers import beliefs_at_starts, carry_back, identity, rescale

_FULL_DEVICE, _MAX_LANE_CELLS = 2**20, 2**23  # lanes times states squared
_SHORTEST_LANE, _FEWEST_LANES, _FEWEST_LARGE_LANES = 32, 4, 64
_STRETCH = 64
_MAX_STACKED = 256  # with more states, the beliefs of a stretch are not kept

_checkpoint = jax.checkpoint  # pyright: ignore[reportPrivateImportUsage]


class Evidence(NamedTuple):
    """`read(numbers, data[a:b])` gives the `scaled_rows` of the machine's symbols at those times.

    Rows are made a stretch at a time, and never all stored. Those at breaks are ignored. If the
    transitions vary with time, `moves(inputs[a:b])` gives the machine's `log_probs` at each.
    """

    read: Callable[[Arithmetic, Any], tuple[jax.Array, jax.Array]]
    data: Any
    breaks: Bool[jax.Array, " time"]
    moves: Callable[[Any], jax.Array | None] = lambda _: None
    inputs: Any = None


class _Times(NamedTuple):
    data: Any
    breaks: jax.Array
    restarts: jax.Array
    """Whether a break comes just before."""
    noise: jax.Array | None
    inputs: Any


def scaled_rows(numbers: Arithmetic, rows: jax.Array) -> tuple[jax.Array, jax.Array]:
    """From log-likelihoods: each row divided by its largest entry, and the logarithms of those."""
    tops = lax.stop_gradient(rows.max(axis=1))
    return numbers.from_log(logs.divide(rows, tops[:, None])), tops


def count_lanes(length: int, states: int) -> int:
    """One on a CPU, where a transfer matrix would only multiply the work by its size.

    Small matrices are enough to fill a device, but have at most a cell for each position, so that
    a batch fits in memory. Large ones are about sqrt(length) in number.
    """
    small = min(length, _FULL_DEVICE) // states**2
    large = min(math.isqrt(length), _MAX_LANE_CELLS // states**2)
    lanes = max(min(small, length // _SHORTEST_LANE), large * (large >= _FEWEST_LARGE_LANES))
    return 1 if on_cpu() or lanes < _FEWEST_LANES else lanes


def backward(
    numbers: Arithmetic,
    machine: Machine,
    start: Float[AnyArray, " states"],
    evidence: Evidence,
    *,
    anchor: bool = False,
    key: jax.Array | None = None,
) -> Float[jax.Array, ""]:
    """The log-probability of the evidence, from the log-law `start` of the first state.

    Rounding lets its gradient drift by a common factor as time goes on. `anchor` cancels that,
    and leaves errors of about 1e-6 in entries that should be 0. `key` drives random choices.
    """
    states, length = machine.num_states, len(evidence.breaks)
    lanes, noise = count_lanes(length, states), None
    if key is not None:
        within, key = jax.random.split(key)
        noise = jax.random.gumbel(within, (length, machine.num_symbols), mode="high")
    times = _arrange(evidence, lanes, noise)
    sweep = functools.partial(_sweep_back, numbers, machine, evidence, anchor)
    future = numbers.from_log(jnp.zeros(states, start.dtype))
    if lanes == 1:
        future, scale = sweep(future, jax.tree.map(lambda leaf: leaf[0], times))
    else:
        transfers, scales = jax.vmap(sweep, (None, 0))(identity(numbers, start), times)
        future, scale = carry_back(numbers, transfers, future, anchor, key)
        scale += scales.sum()
    return scale + numbers.to_log(numbers.total(numbers.from_log(start), future))


def forward(
    numbers: Arithmetic, machine: Machine, start: Float[AnyArray, " states"], evidence: Evidence
) -> tuple[Float[jax.Array, "time hidden"], Float[jax.Array, " time"], Float[jax.Array, " states"]]:
    """Each symbol's law and each row's log-probability given those before; the last log-belief."""
    length, belief = len(evidence.breaks), numbers.from_log(start)
    sweep = functools.partial(_sweep_forward, numbers, machine, evidence)

    def run(starts: jax.Array, times: _Times) -> tuple[jax.Array, ...]:
        ends, outputs = jax.vmap(sweep)(starts, times)
        return *(lax.collapse(each, 0, 3)[:length] for each in outputs), ends[-1]

    def in_turn() -> tuple[jax.Array, ...]:
        return run(belief[None], _arrange(evidence, 1))

    if (lanes := count_lanes(length, machine.num_states)) == 1:
        laws, terms, end = in_turn()
    else:
        times = _arrange(evidence, lanes)
        back = functools.partial(_sweep_back, numbers, machine, evidence, False)
        transfers, _ = jax.vmap(back, (None, 0))(identity(numbers, start), times)
        starts = beliefs_at_starts(numbers, transfers, belief)
        # After an impossible row the belief starts afresh, which no transfer matrix expresses.
        lost = numbers.to_log(starts.max(axis=1)).min() == -np.inf
        laws, terms, end = branch(lost, in_turn, lambda: run(starts, times))
    return laws, terms, jnp.where(evidence.breaks[-1], machine.log_initial, numbers.to_log(end))


def advance(
    numbers: Arithmetic, machine: Machine, belief: jax.Array, row: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """The belief after one row, and that row's probability. If it is 0, start afresh."""
    factors = (belief[:, None], numbers.from_log(machine.log_probs), row)
    after = numbers.segment_total(*factors, segments=machine.next_state, size=len(belief))
    prob = numbers.total(after)
    impossible = prob == numbers.from_log(jnp.array(-np.inf))
    initial = numbers.from_log(machine.log_initial)
    return jnp.where(impossible, initial, numbers.divide(after, prob)), prob


def _arrange(evidence: Evidence, lanes: int, noise: jax.Array | None = None) -> _Times:
    """Axes for the lane, the stretch and the step, with breaks as padding."""
    length = len(evidence.breaks)
    stretches = -(-length // (lanes * (_STRETCH if lanes > 1 else 2 * _STRETCH)))
    steps = -(-length // (lanes * stretches))

    def cut(leaf: jax.Array, fill: Any = 0) -> jax.Array:
        padding = [(0, lanes * stretches * steps - length)] + [(0, 0)] * (leaf.ndim - 1)
        padded = jnp.pad(leaf, padding, constant_values=fill)
        return padded.reshape(lanes, stretches, steps, *leaf.shape[1:])

    restarts = jnp.pad(evidence.breaks[:-1], (1, 0))
    data, *others = jax.tree.map(cut, (evidence.data, restarts, noise, evidence.inputs))
    return _Times(data, cut(evidence.breaks, True), *others)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _anchor(numbers: Arithmetic, future: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Take out a factor of exactly 1, whose derivative makes the gradient sum to 1 again."""
    return future, jnp.zeros((), future.dtype)


@_anchor.defjvp
def _anchor_jvp(numbers: Arithmetic, primals: Any, tangents: Any) -> Any:
    (future,), (change,) = primals, tangents
    drift = jax.jvp(lambda future: numbers.to_log(numbers.total(future)), primals, tangents)[1]
    zero = jnp.zeros_like(drift)
    slopes = jax.jvp(
        lambda future, drift: numbers.divide(future, numbers.from_log(drift)),
        (future, zero),
        (change, drift),
    )[1]
    return (future, zero), (slopes, drift)


def _sweep_back(
    numbers: Arithmetic,
    machine: Machine,
    evidence: Evidence,
    anchor: bool,
    future: jax.Array,
    times: _Times,
) -> tuple[jax.Array, jax.Array]:
    """Carry back the weight of the future in each state: a vector, or a matrix of such columns."""
    columns = (..., *(None,) * (future.ndim - 1))
    fixed, next_state = numbers.from_log(machine.log_probs).T[columns], machine.next_state.T
    initial = numbers.from_log(machine.log_initial)[columns]

    def step(future: jax.Array, item: Any) -> tuple[jax.Array, jax.Array]:
        row, is_break, restart, noise, log_probs = item
        moves = fixed if log_probs is None else numbers.from_log(log_probs).T[columns]
        row, noise = jax.tree.map(lambda each: each[:, None][columns], (row, noise))
        later = future.at[next_state].get(mode="promise_in_bounds", wrap_negative_indices=False)
        earlier = jnp.where(is_break, future, numbers.total(later, row, moves, axis=0, noise=noise))
        earlier = jnp.where(restart, numbers.total(initial, earlier, axis=0), earlier)
        return rescale(numbers, earlier, False)

    def stretch(future: jax.Array, times: _Times) -> tuple[jax.Array, jax.Array]:
        rows, tops = evidence.read(numbers, times.data)
        restarts = times.restarts & ~times.breaks
        items = (rows, times.breaks, restarts, times.noise, evidence.moves(times.inputs))
        lean = _checkpoint(step) if future.ndim > 1 else step
        future, scales = lax.scan(lean, future, items, reverse=True)
        scale = (numbers.to_log(scales) + jnp.where(times.breaks, 0, tops)).sum()
        future, drift = _anchor(numbers, future) if anchor else (future, 0)
        return future, scale + drift

    lean = _checkpoint(stretch) if len(times.breaks) > 1 else stretch
    future, scales = scan(lean, future, times, reverse=True)
    return future, scales.sum()


def _sweep_forward(
    numbers: Arithmetic,
    machine: Machine,
    evidence: Evidence,
    belief: jax.Array,
    times: _Times,
) -> tuple[jax.Array, tuple[jax.Array, jax.Array]]:
    initial = numbers.from_log(machine.log_initial)
    stacked = machine.num_states <= _MAX_STACKED and times.inputs is None

    def law_in(beliefs: jax.Array, machine: Machine) -> jax.Array:
        return jnp.matmul(numbers.to_plain(beliefs), machine.probs, precision="highest")

    def step(belief: jax.Array, item: Any) -> tuple[jax.Array, Any]:
        row, is_break, restart, log_probs = item
        now = machine if log_probs is None else machine.moving_by(log_probs)
        belief = jnp.where(restart, initial, belief)
        after, prob = advance(numbers, now, belief, row)
        kept = belief if stacked else law_in(belief, now)
        return jnp.where(is_break, belief, after), (kept, prob)

    def stretch(belief: jax.Array, times: _Times) -> tuple[jax.Array, Any]:
        rows, tops = evidence.read(numbers, times.data)
        items = (rows, times.breaks, times.restarts, evidence.moves(times.inputs))
        belief, (kept, probs) = lax.scan(step, belief, items)
        laws = law_in(kept, machine) if stacked else kept
        return belief, (laws, jnp.where(times.breaks, 0, numbers.to_log(probs) + tops))

    return scan(_checkpoint(stretch) if len(times.breaks) > 1 else stretch, belief, times)
