"""Context-tree weighting of a whole sequence, a level at a time and with no loop over positions.

At each level the positions are ordered by context and then by time, so that what a node has
learnt before a visit is a running sum. One level's order gives the next without a sort, since
the context of t + 1 is a shorter context of t followed by the symbol at t.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Bool, Float, Int

from jaxvlmc.base.checks import AnyArray, is_traced
from jaxvlmc.base.flags import running_count
from jaxvlmc.counting.gains import add_rows
from jaxvlmc.data.symbols import BREAK

_BLOCK = 8


class Order(NamedTuple):
    """For each position: its place, and that of its context's first visit or -1 if it has none."""

    place: AnyArray
    first: AnyArray


def weighted_laws(
    x: Int[AnyArray, " time"],
    learns: Bool[AnyArray, " time"],
    num_symbols: int,
    max_depth: int,
    before: Callable[[Any], tuple[Any, Any]],
    xp: Any,
) -> Float[AnyArray, "time symbols"]:
    """The law of each symbol, given what the earlier positions that `learns` marks have taught.

    `before(depth)` gives each position's node as it was at the start: its counts, and its
    log-odds of being split. Each may be one number.
    """
    x, learns = xp.asarray(x), learns & (x >= 0)
    if not len(x):
        return xp.zeros((0, num_symbols))
    symbols, taught = xp.maximum(x, 0)[None], xp.where(learns, x, BREAK)
    root = Order(xp.arange(len(x), dtype=np.int32), xp.zeros(len(x), np.int32))

    def deepen(order: Order, _: Any) -> tuple[Order, Order]:
        return _deeper(order, x, num_symbols), order

    def mix(carry: tuple[Any, Any], level: tuple[Any, Order]) -> tuple[tuple[Any, Any], None]:
        (below, has_child), (depth, order) = carry, level
        counts, log_odds = before(depth)
        running = _running_counts(taught, order.place, num_symbols)
        start = xp.maximum(order.first, 0)
        counts = running[:, order.place] - running[:, start] + (xp.transpose(counts) + 0.5)
        own = counts / add_rows(counts)
        ratios = xp.take_along_axis(below / own, symbols, axis=0)[0]
        log_odds = log_odds + _earlier_sums(xp.log(ratios) * (learns & has_child), order)
        return (blend(own, below, xp.where(has_child, log_odds, -np.inf)), order.first >= 0), None

    depths = np.arange(max_depth + 1)
    carry = (xp.full((num_symbols, len(x)), 1 / num_symbols, float), xp.zeros(len(x), bool))
    if xp is jnp:
        orders = lax.scan(deepen, root, depths)[1]
        return lax.scan(jax.checkpoint(mix), carry, (depths, orders), reverse=True)[0][0].T  # pyright: ignore[reportPrivateImportUsage]
    orders = [root]
    while len(orders) <= max_depth:
        orders.append(deepen(orders[-1], None)[0])
    for depth in range(max_depth, -1, -1):
        carry = mix(carry, (depth, orders.pop()))[0]
    return carry[0].T


def blend(own: AnyArray, below: AnyArray, log_odds: AnyArray) -> AnyArray:
    """A node's prediction: its own law, or with these log-odds its child's prediction."""
    if is_traced(own, below, log_odds):
        from jax.scipy.special import expit
    else:
        from scipy.special import expit
    return expit(-log_odds) * own + expit(log_odds) * below


def _deeper(order: Order, x: AnyArray, m: int) -> Order:
    """Positions without a context this long follow all the others."""
    xp = jnp if is_traced(order, x) else np
    is_last = xp.arange(len(x)) == len(x) - 1  # it wraps round to the first, which has no past
    kind = xp.where((x < 0) | (order.first < 0) | is_last, m, x)
    running = _running_counts(kind, order.place, m + 1)
    offsets = (xp.cumsum(running[:, -1]) - running[:, -1]).astype(np.int32)[kind]
    place, first = (offsets + running[kind, xp.maximum(each, 0)] for each in order)
    return Order(xp.roll(place, 1), xp.roll(xp.where(kind == m, -1, first), 1))


def _running_counts(x: AnyArray, place: AnyArray, m: int) -> Int[AnyArray, "symbols places"]:
    """Column i counts the symbols whose places are below i."""
    xp = jnp if is_traced(x, place) else np
    ordered = xp.pad(_placed(x, place), (1, 0), constant_values=BREAK)
    return running_count(ordered == np.arange(m)[:, None])


def _earlier_sums(values: AnyArray, order: Order) -> AnyArray:
    """For each visit to a node, the sum of `values` over the visits to it before."""
    ordered = _placed(values, order.place)
    if not is_traced(ordered):
        sums = np.cumsum(ordered) - ordered
        return sums[order.place] - sums[order.first]
    # In 32 bits, differences of one running sum would lose the digits of every small node.
    starts = _placed(jnp.where(order.first < 0, order.place, order.first), order.place)
    return _sums_since(ordered, starts)[order.place]


def _sums_since(values: AnyArray, starts: AnyArray) -> AnyArray:
    """Entry i is the sum of `values[starts[i] : i]`, a run whose later entries share its start.

    Each block sums its own entries, and a run that enters it brings the sum of earlier blocks.
    `lax.associative_scan` would do, but JAX 0.11.2 makes a kernel of it that crashes on an H100.
    """
    size = len(values)
    values, starts = (jnp.pad(a, (0, -size % _BLOCK)).reshape(-1, _BLOCK) for a in (values, starts))
    lanes = np.arange(_BLOCK, dtype=np.int32)
    since = starts - _BLOCK * jnp.arange(len(starts), dtype=np.int32)[:, None]
    counted = (since[..., None] <= lanes) & (lanes < lanes[:, None])
    sums = jnp.where(counted, values[:, None], 0).sum(axis=-1)
    if size > _BLOCK:
        passed_on = jnp.where(jnp.roll(since[:, :1], -1) + _BLOCK <= lanes, values, 0).sum(axis=-1)
        brought = _sums_since(passed_on, starts[:, 0] // _BLOCK)
        sums += jnp.where(since < 0, brought[:, None], 0)
    return sums.ravel()[:size]


def _placed(values: AnyArray, place: AnyArray) -> AnyArray:
    if is_traced(values, place):
        empty = jnp.zeros(values.shape, values.dtype).at[place]
        return empty.set(values, unique_indices=True, mode="promise_in_bounds")
    ordered = np.empty_like(values)
    ordered[place] = values
    return ordered
