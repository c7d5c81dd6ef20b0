"""Maximum likelihood on a given tree, with any optax optimiser."""

from collections.abc import Callable, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

from jaxvlmc.base.checks import as_scalar, as_size, check_kind, is_traced
from jaxvlmc.base.minimize import Optimizer, minimize
from jaxvlmc.base.status import Status
from jaxvlmc.chains.array_chain import ArrayChain, on_host
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.counting.count import count
from jaxvlmc.counting.dense import Counts
from jaxvlmc.counting.sparse import SparseCounts
from jaxvlmc.estimators.information import covariance, standard_error
from jaxvlmc.estimators.likelihood import half_deviance
from jaxvlmc.machines.arithmetic import needs_logarithms
from jaxvlmc.machines.observations import Observations
from jaxvlmc.noise.contaminated import Contaminated

_PARTS: dict[str, Callable[[Any], Any]] = {
    "kernel": lambda source: getattr(source, "chain", source).probs,
    "eps": lambda source: source.noise.eps,
    "mean_length": lambda source: source.noise.mean_length,
    "channel": lambda source: source.noise.matrix,
    "contaminant": lambda source: getattr(source.noise, "noise", source.noise).contaminant.probs,
}
_MAX_PARAMETERS = 4096
_USUAL_CELLS = 2**12
_DIRECTIONS_AT_ONCE = 16
_SETTLED = 0.05  # nats still to gain, which puts every parameter within a third of its error


class KernelFit(eqx.Module):
    """The result of `fit_kernel`.

    Attributes:
        model: The source with its trained parts replaced.
        log_likelihood: The maximum reached, of the likelihood that was chosen.
        standard_errors: For each trained part, an array of its shape, from the observed
            information. Infinite where the data do not determine the value.
        steps: The gradients taken.
        status: A `Status`; OK when less than 0.05 nats remain to be gained.
    """

    model: VLMC | Contaminated
    log_likelihood: jax.Array
    standard_errors: dict[str, jax.Array]
    steps: jax.Array
    status: jax.Array

    @property
    def converged(self) -> jax.Array:
        return self.status == int(Status.OK)

    def interval(self, part: str, confidence: float = 0.95) -> tuple[jax.Array, jax.Array]:
        """The lower and upper ends of the normal interval for each entry of a trained part."""
        if part not in self.standard_errors:
            raise ValueError(f"{part!r} was not trained; {list(self.standard_errors)} were.")
        quantile = jax.scipy.special.ndtri((1 + as_scalar("confidence", confidence, 0, 1)) / 2)
        value, half = _PARTS[part](self.model), quantile * self.standard_errors[part]
        low, high = (1, jnp.inf) if part == "mean_length" else (0, 1)
        return jnp.maximum(value - half, low), jnp.minimum(value + half, high)


def fit_kernel(
    source: VLMC | ArrayChain | Contaminated,
    z: Any = None,
    optimizer: Optimizer = None,
    *,
    log_likelihoods: Any = None,
    breaks: Any = None,
    train: str | Sequence[str] = "kernel",
    likelihood: str | None = None,
    max_depth: int | None = None,
    max_steps: int = 2000,
) -> KernelFit:
    """Train the probabilities of `source` on the sequence `z`. It runs under `jit` and `vmap`.

    Args:
        source: The tree, the regime and the starting values. Zero probabilities stay zero.
        z: A sequence of symbols, with `BREAK` between records and `MISSING` ones summed
            out; or its `Counts`.
        optimizer: Any optax optimiser. By default, `optax.lbfgs()`.
        log_likelihoods: In place of `z`, with `breaks`, as for `log_prob`.
        train: One or more of "kernel", "eps", "channel", "contaminant" and "mean_length".
        likelihood: "exact" runs the filter over `z` at every step. "block" counts once and
            maximises sum N(wa) log p_Z(a|w), so a step costs the same at any length.
            By default "exact" for a sequence and "block" for counts.
        max_depth: For "block", the length of w. By default the tree's height plus 3, or less
            if the table would pass 4,096 cells.
        max_steps: The most gradients to take.
    """
    source = on_host(source)
    check_kind("source", source, VLMC | Contaminated, "a VLMC or a Contaminated, to start from")
    parts = tuple(dict.fromkeys([train] if isinstance(train, str) else train))
    _check_parts(source, parts)
    if not is_traced(source):
        source.block_law(0)  # raises if the stationary law is not unique
    if log_likelihoods is None and breaks is None:
        data = _prepare(source, z, likelihood, max_depth)
    elif likelihood in (None, "exact") and max_depth is None:
        data = Observations.of(z, log_likelihoods, breaks, source.num_symbols)
    else:
        raise ValueError("log_likelihoods cannot be counted. Use the exact likelihood.")
    settings = (optimizer, parts, as_size("max_steps", max_steps, 1))
    # Most fits never need logarithms, and compiling for both kinds of number takes far longer.
    if isinstance(data, Observations) and not is_traced(source, data) and _is_plain(source):
        fitted = _fit(source, data._replace(plain=True), *settings)
        if (data.complete and isinstance(source, VLMC)) or _is_plain(fitted.model):
            return fitted
    return _fit(source, data, *settings)


def _is_plain(source: Any) -> bool:
    machine = source.filter.machine
    return not is_traced(machine) and not needs_logarithms(machine.log_probs, machine.memory)


def _check_parts(source: Any, parts: tuple[str, ...]) -> None:
    available = {}
    for name, part in _PARTS.items():
        try:
            available[name] = np.size(part(source))
        except AttributeError:
            continue
    if not parts or not set(parts) <= set(available):
        raise ValueError(f"train is {list(parts)}, but this source offers {list(available)}.")
    as_size("The number of values to train", sum(map(available.get, parts)), 1, _MAX_PARAMETERS)  # pyright: ignore


def _prepare(source: Any, z: Any, likelihood: str | None, max_depth: int | None) -> Any:
    """A sequence for the exact likelihood, or counts for the block likelihood."""
    z = z.dense() if isinstance(z, SparseCounts) else z
    m, counted = source.num_symbols, isinstance(z, Counts)
    if likelihood not in (None, "block") and (counted or likelihood != "exact"):
        raise ValueError(
            f'likelihood must be "block", or "exact" on a sequence, not {likelihood!r}.'
        )
    if max_depth is not None and (counted or likelihood != "block"):
        raise ValueError('max_depth applies only to a sequence with likelihood="block".')
    if not counted and likelihood != "block":
        return Observations.of(z, None, None, m)
    height = getattr(source, "chain", source).tree.height
    usual = height + sum(m ** (height + extra + 1) <= _USUAL_CELLS for extra in (1, 2, 3))
    depth = usual if max_depth is None else max_depth
    counts = z if counted else count(z, m, depth, sparse=False)
    as_size("The counts' number of symbols", counts.num_symbols, m, m)
    as_size(f"For a tree of height {height}, the counts' depth", counts.max_depth, height)
    return counts


@eqx.filter_jit
def _fit(
    source: Any,
    data: Any,
    optimizer: Optimizer,
    parts: tuple[str, ...],
    steps: int,
) -> KernelFit:
    start = {name: _as_laws(name, _PARTS[name](source)) for name in parts}
    first, unravel = ravel_pytree(jax.tree.map(lambda p: jnp.log(jnp.where(p > 0, p, 1)), start))

    def values(logits: jax.Array) -> dict[str, jax.Array]:
        laws = jax.tree.map(lambda x, p: jax.nn.softmax(x, where=p > 0), unravel(logits), start)
        return {name: _from_laws(name, law) for name, law in laws.items()}

    def model(logits: jax.Array) -> Any:
        trained = values(logits)
        return eqx.tree_at(
            lambda s: [_PARTS[n](s) for n in trained], source, list(trained.values())
        )

    def loss(logits: jax.Array) -> jax.Array:
        return _loss(model(logits), data)

    size = jnp.maximum(
        data.ragged[-1].sum() if isinstance(data, Counts) else (~data.breaks).sum(), 1
    )
    tolerance = jnp.maximum(1e-3 / jnp.sqrt(size), 2 * jnp.finfo(first.dtype).eps)
    best = minimize(
        lambda x: loss(x) / size, first, optimizer, max_steps=steps, tolerance=tolerance
    )

    # Adding one number to a row of logits changes nothing, so each row's largest is held fixed.
    rows = jax.tree.map(lambda x, p: jnp.where(p > 0, x, -jnp.inf), unravel(best.params), start)
    free = ravel_pytree(jax.tree.map(_free_entries, rows))[0]
    slope, hessian = _slope_and_hessian(loss, best.params)
    spread = covariance(hessian * free * free[:, None] + jnp.diag(~free))
    spread = spread * free * free[:, None]
    jacobians = jax.jacfwd(values)(best.params)
    units = {
        name: value if name == "mean_length" else 1 for name, value in values(best.params).items()
    }
    errors = {
        name: unit * standard_error(jacobians[name] / unit, spread) for name, unit in units.items()
    }
    settled = (slope * (spread * slope).sum(axis=1)).sum() / 2 < _SETTLED
    status = jnp.where(settled & jnp.isfinite(best.loss), int(Status.OK), best.status)
    return KernelFit(
        model(best.params), _ceiling(data) - best.loss * size, errors, best.steps, status
    )


def _slope_and_hessian(
    loss: Callable[[jax.Array], jax.Array], point: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """A few directions at a time, in equal batches, so that one program serves all."""
    size = len(point)
    batches = -(-size // _DIRECTIONS_AT_ONCE)
    directions = jnp.eye(batches * -(-size // batches), size, dtype=point.dtype)
    curve = jax.vmap(lambda d: jax.jvp(jax.grad(loss), (point,), (d,)), out_axes=(None, 0))
    slopes, rows = jax.lax.map(curve, directions.reshape(batches, -1, size))
    return slopes[0], rows.reshape(-1, size)[:size]


def _as_laws(name: str, part: Any) -> jax.Array:
    """Eps, or the chance that a burst ends, is the law (1 - p, p). It may move off 0 and 1."""
    if np.ndim(part):
        return part
    p = 1 / part if name == "mean_length" else part
    p = jnp.where(p == 0, 0.01, jnp.where(p == 1, 0.99, p))
    return jnp.stack([1 - p, p])


def _from_laws(name: str, law: jax.Array) -> jax.Array:
    return law if law.ndim > 1 else 1 / law[1] if name == "mean_length" else law[1]


def _free_entries(logits: jax.Array) -> jax.Array:
    return (logits > -jnp.inf) & (jnp.arange(logits.shape[-1]) != logits.argmax(-1, keepdims=True))


def _loss(model: Any, data: Any) -> jax.Array:
    """`_ceiling` less the log-likelihood: for counts a small number, which float32 resolves."""
    if not isinstance(data, Counts):
        return -model.infer("log_prob", data._replace(offsets=None), None)
    rows = jnp.asarray(data.ragged[-1])
    joint = model.block_law(data.max_depth + 1).reshape(rows.shape)
    impossible = ((joint == 0) & (rows > 0)).any()
    probs = joint / jnp.where(joint.any(axis=1, keepdims=True), joint.sum(axis=1, keepdims=True), 1)
    return jnp.where(impossible, jnp.inf, half_deviance(rows, probs))


def _ceiling(data: Any) -> jax.Array:
    """The block likelihood of the full chain of the counts' depth, or what rows were lowered by."""
    if not isinstance(data, Counts):
        return jnp.zeros(()) if data.offsets is None else data.offsets.sum()
    rows = data.ragged[-1].astype(float)
    return jax.scipy.special.xlogy(
        rows, rows / jnp.maximum(rows.sum(axis=1, keepdims=True), 1)
    ).sum()
