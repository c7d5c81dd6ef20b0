"""Sections 3 and 5: the one-point algorithm with its constants set free, and its induction."""

import itertools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from jaxvlmc.base.checks import as_size, is_traced
from jaxvlmc.data.symbols import as_symbols
from jaxvlmc.scenery.paper.estimator import ColourEstimate, SiteLaw, decide, flight, law_after
from jaxvlmc.scenery.paper.matches import MAX_ENUMERATED, false_match_chance, match_ends
from jaxvlmc.scenery.steps import AbstractStepLaw, as_symmetric_law
from jaxvlmc.scenery.walks import as_scenery, colours_at

_LENGTHS, _GAPS, _LEADS = range(4, MAX_ENUMERATED + 1), range(3), range(1, 4)


class Parameters(NamedTuple):
    """The paper has pattern_length = n + 1, gap = 61 delta n and offset = 90 delta n."""

    pattern_length: Any
    gap: Any = 0
    """The number of known sites between the pattern and the target."""
    offset: Any = 1
    """How many steps after a match the colour is read."""


class Design(NamedTuple):
    """All that the algorithm works out from the window, before it looks at the record."""

    pattern: Int[Array, " pattern"]
    mu: Float[Array, " sites"]
    """The stationary law of the site at which a match inside the window ends."""
    rate: Float[Array, ""]
    """The total probability of the paths in the window that read the pattern."""
    law: SiteLaw
    """The law of the site `offset` steps later, with the margin (21)."""


def design(window: Any, steps: Any, parameters: Any, *, num_colours: int = 5) -> Design:
    """The pattern, mu and the margin for estimating the site to the right of the window.

    Counting measure is invariant for the walk. So mu(y) is proportional to the total probability
    of the paths in the window that read the pattern and end at y, which is a forward recursion.
    """
    window, steps = as_scenery(window, num_colours, "The window"), as_symmetric_law(steps)
    length, gap, offset = _checked(parameters, len(window))
    pattern = window[len(window) - gap - length : len(window) - gap]
    return _design(window, pattern, steps, flight(steps, offset, len(window)), num_colours)


def choose_parameters(
    window: Any, steps: Any, horizon: int | float, *, num_colours: int = 5
) -> Parameters:
    """The pattern length in 4..10, gap in 0..2 and offset in gap + 1..3 that promise the most.

    They maximise margin * N / sqrt(N + F + F^2), where N and F are the expected numbers of true
    and of false matches in `horizon` steps. The margin alone favours patterns that are never seen.
    """
    window, steps = as_scenery(window, num_colours, "The window"), as_symmetric_law(steps)
    return _choose(window, steps, as_size("horizon", horizon, 1), num_colours)[0]


def one_point(
    record: Any,
    window: Any,
    steps: Any,
    parameters: Any = None,
    *,
    side: str = "right",
    num_colours: int = 5,
) -> ColourEstimate:
    """Section 3.2: estimate the colour next to a known window, on its "left" or "right".

    By default the parameters are those of `choose_parameters` for the record's length.
    """
    if side not in ("left", "right"):
        raise ValueError(f'side must be "left" or "right", not {side!r}.')
    record, steps = (
        jnp.asarray(as_symbols(record, num_colours, "The record")),
        as_symmetric_law(steps),
    )
    window = as_scenery(window, num_colours, "The window")[:: 1 if side == "right" else -1]
    fixed = None if parameters is None else _checked(parameters, len(window))
    return _one_point(record, window, steps, fixed, num_colours)


def extend(
    record: Any,
    window: Any,
    steps: Any,
    num_sites: int,
    parameters: Any = None,
    *,
    sides: str = "both",
    num_colours: int = 5,
) -> Int[Array, " sites"]:
    """Section 5: add `num_sites` sites on the "left", "right" or "both", each from those before.

    A site for which nothing matches is -1, as are all beyond it. One error spoils all that
    follows, and comes after a few sites at feasible lengths: use `reconstruct` for real work.
    """
    if sides not in ("left", "right", "both"):
        raise ValueError(f'sides must be "left", "right" or "both", not {sides!r}.')
    record, steps = (
        jnp.asarray(as_symbols(record, num_colours, "The record")),
        as_symmetric_law(steps),
    )
    window = as_scenery(window, num_colours, "The window")
    num_sites = as_size("num_sites", num_sites)
    fixed = None if parameters is None else _checked(parameters, len(window))
    directions = {"left": [-1], "right": [1], "both": [1, -1]}[sides]
    sites = jnp.pad(window, [num_sites * (x in directions) for x in (-1, 1)], constant_values=-1)

    def add_sites(done: jax.Array, sites: jax.Array) -> jax.Array:
        for direction in directions:
            target = len(sites) - num_sites + done
            known = colours_at(sites[::direction], jnp.arange(-len(sites), 0) + target)
            colour = _one_point(record, known, steps, fixed, num_colours).colour
            colour = jnp.where(known[-1] < 0, -1, colour)
            sites = sites[::direction].at[target].set(colour)[::direction]
        return sites

    return lax.fori_loop(0, num_sites, add_sites, sites)


def readings_after(record: jax.Array, matches: jax.Array, offset: Any) -> jax.Array:
    """The colour `offset` steps after each match, and -1 at other times or past the record."""
    in_time = jnp.arange(len(record)) < len(record) - offset
    return jnp.where(matches & in_time, jnp.roll(record, -offset), -1)


def _checked(parameters: Any, size: int) -> Parameters:
    if not isinstance(parameters, Parameters):
        raise ValueError(
            f"parameters must be a Parameters, as in Parameters(6), not {parameters!r}."
        )
    if is_traced(parameters):
        raise ValueError("parameters must be static under jit. Pass None to have them chosen.")
    length = as_size("pattern_length", parameters.pattern_length, 1, size)
    gap = as_size("gap", parameters.gap, 0, size - length)
    return Parameters(length, gap, as_size("offset", parameters.offset, 1))


@jax.jit(static_argnums=(3, 4))
def _one_point(
    record: jax.Array,
    window: jax.Array,
    steps: AbstractStepLaw,
    fixed: Parameters | None,
    num_colours: int,
) -> ColourEstimate:
    if fixed is None:
        parameters, chosen = _choose(window, steps, len(record), num_colours)
    else:
        parameters, chosen = fixed, design(window, steps, fixed, num_colours=num_colours)
    matches = match_ends(record, chosen.pattern)
    return decide(readings_after(record, matches, parameters.offset), chosen.law)


@jax.jit(static_argnums=4)
def _design(
    window: jax.Array,
    pattern: jax.Array,
    steps: AbstractStepLaw,
    moves: jax.Array,
    num_colours: int,
) -> Design:
    """Negative entries at the pattern's start are padding."""
    sites = jnp.arange(len(window))
    matrix = steps.pmf(sites - sites[:, None])

    def read(carry: tuple[jax.Array, ...], colour: jax.Array) -> tuple[tuple[jax.Array, ...], None]:
        mu, rate, started = carry
        weights = jnp.where(started, jnp.matmul(mu, matrix, precision="highest"), 1)
        weights *= window == colour
        total = jnp.where(weights.sum() > 0, weights.sum(), 1)
        return (weights / total, jnp.where(started, rate, 1) * weights.sum(), colour >= 0), None

    start = (jnp.zeros_like(matrix[0]), jnp.ones((), matrix.dtype), jnp.array(False))
    mu, rate, _ = lax.scan(read, start, pattern)[0]
    return Design(pattern, mu, rate, law_after(mu, window, moves, num_colours))


@jax.jit(static_argnums=(2, 3))
def _choose(
    window: jax.Array, steps: AbstractStepLaw, horizon: int, num_colours: int
) -> tuple[Parameters, Design]:
    """Negative entries at the window's start are sites that are not known."""
    if len(window) < _LENGTHS[0]:
        raise ValueError(
            f"The window has {len(window)} sites, and choosing parameters needs {_LENGTHS[0]}. "
            "Give a longer window, or give the parameters."
        )
    grid = np.array([(m, g, g + r) for m, g, r in itertools.product(_LENGTHS, _GAPS, _LEADS)])
    lengths, gaps, offsets = grid.T
    back = np.arange(MAX_ENUMERATED)[::-1]
    patterns = colours_at(window, jnp.asarray(len(window) - 1 - gaps[:, None] - back))
    patterns = jnp.where(back < lengths[:, None], patterns, -1)
    flights = jnp.stack([flight(steps, r + 1, len(window)) for r in range(offsets.max())])
    plan = jax.vmap(lambda pattern, moves: _design(window, pattern, steps, moves, num_colours))
    designs = plan(patterns, flights[offsets - 1])
    chance = jax.vmap(lambda pattern: false_match_chance(pattern, steps, num_colours))
    each = patterns[:: len(_LEADS)].reshape(len(_LENGTHS), len(_GAPS), -1)
    chances = jnp.concatenate([chance(x[:, -m:]) for m, x in zip(_LENGTHS, each, strict=True)])
    false = float(horizon) * jnp.repeat(chances, len(_LEADS))
    true = designs.rate * math.sqrt(2 * horizon / math.pi) / jnp.sqrt(steps.variance)
    promise = designs.law.margin * true / jnp.sqrt(true + false + false**2)
    fits = ((patterns >= 0).sum(axis=1) == lengths) & (true > 0)
    best = jnp.where(fits, promise, -jnp.inf).argmax()
    return Parameters(*jnp.asarray(grid)[best]), jax.tree.map(lambda x: x[best], designs)
