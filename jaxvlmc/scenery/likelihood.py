"""The likelihood of a record given a scenery, the walk's posterior, and fitting the step law."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from jaxvlmc.base.checks import as_scalar, as_size, check_table, is_traced
from jaxvlmc.base.minimize import Optimizer, minimize
from jaxvlmc.base.scan import scan
from jaxvlmc.data.symbols import as_symbols
from jaxvlmc.scenery.steps import MIN_DECAY, ExponentialTail, as_step_law
from jaxvlmc.scenery.walks import as_scenery

_BLOCK = 256  # steps whose states a gradient recomputes instead of storing
_PADDING = -2  # a time that does not exist; -1 is a step whose reading was lost


class _Model(NamedTuple):
    """A hidden Markov model whose states are the sites. A walk that steps off them is lost."""

    scenery: jax.Array
    kernel: jax.Array
    hit: jax.Array
    miss: jax.Array
    start: jax.Array

    def emit(self, colour: jax.Array) -> jax.Array:
        return jnp.where(colour < 0, 1, jnp.where(self.scenery == colour, self.hit, self.miss))


def log_likelihood(
    record: Any,
    scenery: Any,
    steps: Any,
    *,
    misread: Any = 0.0,
    num_colours: int | None = None,
    start: Any = None,
) -> Float[Array, ""]:
    """The log-probability that the walk stays on `scenery` and reads `record`.

    It is differentiable in the step law and in `misread`, and minus infinity for an impossible
    record. To compare sceneries that may hold errors, give `misread` a small positive value.

    Args:
        record: Colours, with a negative entry for each lost reading.
        scenery: Consecutive sites, which must include all that the walk visited.
        steps: The step law.
        misread: The probability that a reading shows one of the other colours.
        num_colours: Needed with `misread`.
        start: The index in `scenery` at time 0. By default it is uniform.
    """
    return _filter(*_model(record, scenery, steps, misread, num_colours, start), _BLOCK)[1].sum()


def position_posterior(
    record: Any,
    scenery: Any,
    steps: Any,
    *,
    misread: Any = 0.0,
    num_colours: int | None = None,
    start: Any = None,
    every: int = 1,
) -> Float[Array, "times sites"]:
    """The law of the walk's index at the times 0, every, 2 every, ..., given the whole record.

    The other arguments are those of `log_likelihood`. An impossible record gives NaN.
    """
    record, model = _model(record, scenery, steps, misread, num_colours, start)
    every = min(as_size("every", every, 1), len(record))
    entries = math.ceil(len(record) / every) * len(model.scenery)
    check_table(entries, "The posterior", "Pass every=100, say, for every hundredth time.")
    return _smooth(record, model, every)


class StepFit(NamedTuple):
    """The fitted law, the record's log-likelihood under it, and a `Status`."""

    steps: ExponentialTail
    log_likelihood: Float[Array, ""]
    status: Int[Array, ""]


def fit_steps(
    record: Any,
    scenery: Any,
    optimizer: Optimizer = None,
    *,
    misread: Any = 0.0,
    num_colours: int | None = None,
    max_steps: int = 200,
) -> StepFit:
    """Fit the eps and decay of an `ExponentialTail` by maximum likelihood, by default with L-BFGS.

    Only jumps tell of the decay, so it is poorly determined when the record holds few.
    """

    def law(params: jax.Array) -> ExponentialTail:
        return ExponentialTail(jax.nn.sigmoid(params[0]), MIN_DECAY + jax.nn.softplus(params[1]))

    def loss(params: jax.Array) -> jax.Array:
        options = {"misread": misread, "num_colours": num_colours}
        return -log_likelihood(record, scenery, law(params), **options) / len(record)

    best = minimize(
        loss,
        jnp.array([-2.0, 0.5]),
        optimizer,
        max_steps=as_size("max_steps", max_steps, 1),
        tolerance=0.01 / math.sqrt(max(len(record), 1)),  # a small part of the sampling error
    )
    return StepFit(law(best.params), -best.loss * len(record), best.status)


def _model(
    record: Any, scenery: Any, steps: Any, misread: Any, num_colours: int | None, start: Any
) -> tuple[jax.Array, _Model]:
    misread = as_scalar("misread", misread, 0, 1)
    if num_colours is None and (is_traced(misread) or misread > 0):
        raise ValueError("Misreadings are spread over the other colours, so pass num_colours too.")
    num_colours = None if num_colours is None else as_size("num_colours", num_colours, 2)
    record = jnp.asarray(as_symbols(record, num_colours, "The record"))
    scenery = as_scenery(scenery, num_colours)
    if not record.size:
        raise ValueError("The record is empty. Give it one reading or more.")
    size = len(scenery)
    reach = max(min(as_step_law(steps).reach, size - 1), 1)
    kernel = steps.pmf(jnp.arange(-reach, reach + 1))
    if start is None:
        law = jnp.full(size, 1 / size, kernel.dtype)
    else:
        start = start if is_traced(start) else as_size("start", start, 0, size - 1)
        law = (jnp.arange(size) == start).astype(kernel.dtype)
    hit, miss = jnp.array([1 - misread, misread / ((num_colours or 2) - 1)])
    return jnp.maximum(record, -1), _Model(scenery, kernel, hit, miss, law)


def _band(kernel: jax.Array) -> jax.Array:
    """The chance of a step to each site of a tile, from each site of it and its two neighbours."""
    reach = len(kernel) // 2
    moves = jnp.arange(reach) - jnp.arange(-reach, 2 * reach)[:, None]
    return jnp.where(jnp.abs(moves) <= reach, kernel[jnp.clip(moves + reach, 0, 2 * reach)], 0)


def _move(weights: jax.Array, band: jax.Array) -> jax.Array:
    """Convolve with the step law, as one matrix product over tiles of sites."""
    reach = band.shape[1]
    tiles = jnp.pad(weights, (reach, reach + -len(weights) % reach)).reshape(-1, reach)
    triples = jnp.concatenate([tiles[:-2], tiles[1:-1], tiles[2:]], axis=1)
    return jnp.matmul(triples, band, precision="highest").ravel()[: len(weights)]


def _blocks(record: jax.Array, size: int) -> jax.Array:
    return jnp.pad(record, (0, -len(record) % size), constant_values=_PADDING).reshape(-1, size)


@jax.jit(static_argnums=2)
def _filter(record: jax.Array, model: _Model, size: int) -> tuple[jax.Array, jax.Array]:
    """For each block of readings, the predicted position at its start and its log-probability."""
    band = _band(model.kernel)

    def advance(predicted: jax.Array, colour: jax.Array) -> tuple[jax.Array, jax.Array]:
        joint = predicted * model.emit(colour)
        possible = joint.sum() > 0
        total = jnp.where(possible, joint.sum(), 1)
        log_total = jnp.where(possible, jnp.log(total), -jnp.inf)
        return _move(joint / total, band), jnp.where(colour == _PADDING, 0, log_total)

    @jax.checkpoint  # pyright: ignore[reportPrivateImportUsage]
    def advance_block(predicted: jax.Array, colours: jax.Array) -> tuple:
        after, log_totals = scan(advance, predicted, colours)
        return after, (predicted, log_totals.sum())

    return scan(advance_block, model.start, _blocks(record, size))[1]


@jax.jit(static_argnums=2)
def _smooth(record: jax.Array, model: _Model, every: int) -> jax.Array:
    band = _band(model.kernel[::-1])

    def retreat(later: jax.Array, reading: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
        colour, is_last = reading
        weights = jnp.where(is_last, 1, _move(later, band)) * model.emit(colour)
        return weights / weights.sum(), None

    def retreat_block(later: jax.Array, block: tuple[jax.Array, jax.Array]) -> tuple:
        later = lax.scan(retreat, later, block, reverse=True)[0]
        return later, later

    colours = _blocks(record, every)
    is_last = jnp.arange(colours.size).reshape(colours.shape) >= len(record) - 1
    backward = scan(retreat_block, model.start, (colours, is_last), reverse=True)[1]
    joint = _filter(record, model, every)[0] * backward
    return joint / joint.sum(axis=1, keepdims=True)
