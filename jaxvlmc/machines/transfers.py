"""Join the transfer matrices of consecutive lanes, in a number of steps that grows like their log.

Entry (i, j) of a matrix weighs the paths from state i at the lane's start to state j at its end.
Short runs of matrices are multiplied side by side, then runs of their products, and so on.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Float

from jaxvlmc.machines.arithmetic import Arithmetic

_RUN = 32

Transfers = Float[jax.Array, "lanes states states"]


def identity(numbers: Arithmetic, like: Any) -> Float[jax.Array, "states states"]:
    return numbers.from_log(jnp.log(jnp.eye(like.shape[-1], dtype=like.dtype)))


def rescale(numbers: Arithmetic, values: jax.Array, anchor: bool) -> tuple[jax.Array, jax.Array]:
    scale = numbers.total(values) if anchor else lax.stop_gradient(values.max())
    return numbers.divide(values, scale), scale


def carry_back(
    numbers: Arithmetic,
    transfers: Transfers,
    future: Float[jax.Array, "states *columns"],
    anchor: bool,
    key: jax.Array | None,
) -> tuple[Float[jax.Array, "states *columns"], Float[jax.Array, ""]]:
    """The product of all the matrices and `future`, and the logarithm of a factor taken out."""
    if len(transfers) > _RUN:
        key, within = (None, None) if key is None else jax.random.split(key)
        products, scales = _products(numbers, _in_runs(numbers, transfers), anchor, within)
        future, scale = carry_back(numbers, products, future, anchor, key)
        return future, scale + scales.sum()
    columns = (..., *(None,) * (future.ndim - 1))

    def join(future: jax.Array, lane: Any) -> tuple[jax.Array, jax.Array]:
        transfer, noise = jax.tree.map(lambda each: each[columns], lane)
        return rescale(numbers, numbers.total(transfer, future, axis=1, noise=noise), anchor)

    noise = None if key is None else jax.random.gumbel(key, transfers.shape[:2], mode="high")
    lean = jax.checkpoint(join) if future.ndim > 1 else join  # pyright: ignore[reportPrivateImportUsage]
    future, scales = lax.scan(lean, future, (transfers, noise), reverse=True)
    return future, numbers.to_log(scales).sum()


def beliefs_at_starts(
    numbers: Arithmetic, transfers: Transfers, belief: Float[jax.Array, " states"]
) -> Float[jax.Array, "lanes states"]:
    """The belief at the start of each lane, from that at the start of the first."""
    if len(transfers) > _RUN:
        runs = _in_runs(numbers, transfers)
        beliefs = beliefs_at_starts(numbers, _products(numbers, runs, False, None)[0], belief)
        within = jax.vmap(lambda *run: beliefs_at_starts(numbers, *run))(runs, beliefs)
        return lax.collapse(within, 0, 2)[: len(transfers)]

    def join(belief: jax.Array, transfer: jax.Array) -> tuple[jax.Array, jax.Array]:
        after = numbers.total(belief[:, None], transfer, axis=0)
        return numbers.divide(after, numbers.total(after)), belief

    return lax.scan(join, belief, transfers)[1]


def _in_runs(numbers: Arithmetic, transfers: Transfers) -> jax.Array:
    """Runs as short as the fewest rounds allow. Identities fill the last."""
    lanes, *shape = transfers.shape
    size = min(math.ceil(lanes ** (1 / math.ceil(math.log(lanes - 0.5, _RUN)))), _RUN)
    filling = jnp.broadcast_to(identity(numbers, transfers), (-lanes % size, *shape))
    return jnp.concatenate([transfers, filling]).reshape(-1, size, *shape)


def _products(
    numbers: Arithmetic, runs: jax.Array, anchor: bool, key: jax.Array | None
) -> tuple[jax.Array, jax.Array]:
    def multiply(run: jax.Array, key: jax.Array | None) -> tuple[jax.Array, jax.Array]:
        return carry_back(numbers, run, identity(numbers, run), anchor, key)

    return jax.vmap(multiply)(runs, None if key is None else jax.random.split(key, len(runs)))
