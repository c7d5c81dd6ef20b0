"""Stepwise selection of a tree by the BIC of its fit through the noise."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Bool, Float

from jaxvlmc.counting.numbering import DenseNodes
from jaxvlmc.estimators.noise_aware import deep, fisher
from jaxvlmc.estimators.noise_aware.family import NoiseFamily
from jaxvlmc.estimators.noise_aware.model import FEW_PASTS, FEW_SLOTS, TreeModel, pick

_EPS_STARTS = (0.05, 0.25)
_EPS_LEAP = 0.05
_MAX_FITS = 5000


class Candidate(NamedTuple):
    """A tree with its fitted parameters. `score` is its loss plus its penalty: lower is better."""

    mask: jax.Array
    kernel: jax.Array
    eps: jax.Array
    score: jax.Array
    settled: jax.Array


def num_contexts(mask: jax.Array, num_symbols: int) -> jax.Array:
    return 1 + (num_symbols - 1) * mask.sum(axis=-1)


def penalty(counts: jax.Array, mask: jax.Array) -> jax.Array:
    """(m - 1) / 2 * leaves * log(positions)."""
    m = counts.shape[1]
    return (m - 1) / 2 * num_contexts(mask, m) * jnp.log(jnp.maximum(counts.sum(), 1))


def fit_tree(
    counts: Float[jax.Array, "rows symbols"],
    family: NoiseFamily,
    mask: Bool[jax.Array, " nodes"],
    depth: int,
    slots: int,
    rival: Candidate | None = None,
    near: jax.Array | bool = False,
) -> Candidate:
    """Fit a tree, giving up once it cannot beat `rival`.

    It starts from the observed frequencies at each of two levels of eps. A large tree that is
    `near` its rival starts from the rival's fit instead, which takes far fewer steps.
    """
    m, cost = counts.shape[1], penalty(counts, mask)
    unfitted, contexts = _unfitted(m, depth, mask), num_contexts(mask, m)
    rival = unfitted if rival is None else rival
    is_deep = m**depth > FEW_PASTS
    warm = jnp.isfinite(rival.score) if is_deep else near & (contexts > FEW_SLOTS)
    starts = jnp.where(warm | (family.low == family.high), 1, len(_EPS_STARTS))
    starts *= (cost < rival.score) & (contexts <= slots)

    def with_slots(size: int) -> Candidate:
        model = TreeModel(counts, family, mask, depth, size)

        def attempt(start: jax.Array, best: Candidate) -> Candidate:
            cold = (model.frequencies[model.slot], jnp.array(_EPS_STARTS)[start])
            params = model.params(*pick(warm, (rival.kernel, rival.eps), cold))
            target = jnp.minimum(rival.score, best.score) - cost
            params, loss, settled = (deep if is_deep else fisher).fit(model, params, target)
            found = Candidate(mask, model.kernel(params), params[-1], loss + cost, settled)
            return pick(found.score < best.score, found, best)

        return lax.fori_loop(0, starts, attempt, unfitted)

    if slots <= 2 * FEW_SLOTS or m > FEW_SLOTS or is_deep:
        return with_slots(slots)
    few = contexts <= FEW_SLOTS
    return lax.cond(few, lambda: with_slots(FEW_SLOTS), lambda: with_slots(slots))


def search(
    counts: Float[jax.Array, "rows symbols"],
    family: NoiseFamily,
    seeds: Bool[jax.Array, "seeds nodes"],
    depth: int,
    slots: int,
) -> Candidate:
    """Fit the seeds, largest first; then split a leaf or prune a subtree, while that helps.

    A higher eps can mimic a whole branch. A smaller tree that needs a much higher one therefore
    saves the penalty of one split only, and for each other split what chance alone would gain.

    Among many pasts a fit is costly. There the seeds stop at the first that is worse, and only the
    most promising moves are tried.
    """
    m, size = counts.shape[1], seeds.shape[1]
    nodes = DenseNodes(m, depth)
    beyond_chance = (m - 1) ** 2 / 2 * jnp.log(jnp.maximum(counts.sum() / np.e, 1))

    def untried_moves(best: Candidate, tried: jax.Array) -> jax.Array:
        return best.mask[nodes.parent].at[0].set(True) & ~tried

    def toggled(mask: jax.Array, node: jax.Array) -> jax.Array:
        return jnp.where(mask[node], mask & ~nodes.subtree(node), mask.at[node].set(True))

    def unpromising(best: Candidate) -> jax.Array:
        if m**depth <= FEW_PASTS:
            return jnp.zeros(size, bool)
        model = TreeModel(counts, family, best.mask, depth, slots)
        return ~deep.promising_moves(model, best.mask, best.kernel, best.eps)

    def unfinished(carry: tuple) -> jax.Array:
        best, tried, _, turn = carry
        return (turn < len(seeds)) | (untried_moves(best, tried).any() & (turn < _MAX_FITS))

    def consider(carry: tuple) -> tuple:
        best, tried, last, turn = carry
        seeding = turn < len(seeds)
        # Moves go round the nodes from the deepest up, and one that helps is taken at once.
        distance = (last - 1 - jnp.arange(size)) % size
        node = jnp.where(untried_moves(best, tried), distance, size).argmin()
        mask = jnp.where(seeding, seeds[turn], toggled(best.mask, node))
        repeated = seeding & (turn > 0) & (mask == seeds[turn - 1]).all()
        margin = jnp.maximum(best.mask.sum() - mask.sum() - 1, 0) * beyond_chance
        rival = best._replace(score=jnp.where(repeated, -jnp.inf, best.score))
        found = fit_tree(counts, family, mask, depth, slots, rival, near=~seeding)
        wins = found.score < best.score - margin * (found.eps > best.eps + _EPS_LEAP)
        tried = lax.cond(wins, unpromising, lambda _: tried, found)
        tried = tried.at[node].set(tried[node] | ~seeding)
        enough = (m**depth > FEW_PASTS) & seeding & jnp.isfinite(found.score) & ~wins
        turn = jnp.where(enough, len(seeds), turn + 1)
        return pick(wins, found, best), tried, jnp.where(seeding, 0, node), turn

    nothing = jnp.zeros(size, bool)
    start = (_unfitted(m, depth, nothing), nothing, jnp.zeros((), int), jnp.zeros((), int))
    best, *_, turns = lax.while_loop(unfinished, consider, start)
    return best._replace(settled=best.settled & (turns < _MAX_FITS))


def _unfitted(num_symbols: int, depth: int, mask: jax.Array) -> Candidate:
    uniform = jnp.full((num_symbols**depth, num_symbols), 1 / num_symbols, float)
    return Candidate(mask, uniform, jnp.zeros(()), jnp.full((), jnp.inf), jnp.array(False))
