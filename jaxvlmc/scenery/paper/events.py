"""Section 3.3: the events of Lemma 3.1, evaluated on a simulated walk."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from jaxvlmc.base.checks import AnyArray, as_size, check_table
from jaxvlmc.scenery.paper.algorithm import design, one_point, readings_after
from jaxvlmc.scenery.paper.delta_paths import is_delta_path
from jaxvlmc.scenery.paper.estimator import by_colour, colour_counts
from jaxvlmc.scenery.paper.matches import stopping_times
from jaxvlmc.scenery.steps import AbstractStepLaw
from jaxvlmc.scenery.walks import Simulation, colours_at


class Events(NamedTuple):
    """Which of the paper's events occurred."""

    a: Bool[Array, ""]
    """The one-point algorithm is right."""
    b: Bool[Array, ""]
    """The walk stays within `bound` of site 0."""
    c: Bool[Array, ""]
    """It reads the pattern inside the window at least `min_matches` times."""
    d: Bool[Array, ""]
    """Each stretch of it as long as the pattern is a delta-path."""
    f: Bool[Array, ""]
    """Every delta-path within `bound` that reads the pattern stays in I and ends in J."""
    g: Bool[Array, ""]
    """After the matches inside the window, each colour's frequency is within the margin."""
    margin: Float[AnyArray, ""]

    @property
    def premise(self) -> Bool[AnyArray, "..."]:
        """The hypothesis of Lemma 3.1, which concludes `a`."""
        return (self.margin > 0) & self.b & self.c & self.d & self.f & self.g


def evaluate_events(
    simulation: Simulation,
    steps: Any,
    parameters: Any,
    *,
    radius: int,
    budget: int,
    bound: int,
    min_matches: int = 1,
    num_colours: int = 5,
) -> Events:
    """The events for the window I = [-radius, radius], on the walk's true colours.

    The paper has radius = n, budget = delta n, bound = 2.45^n and min_matches = 1.1^n. As there,
    J runs from 21 budget before the pattern's last site to one budget after it.
    """
    scenery, path = jnp.asarray(simulation.scenery), jnp.asarray(simulation.path)
    middle, budget = len(scenery) // 2, as_size("budget", budget)
    bound = as_size("bound", bound, 1, (len(scenery) - 1) // 2)
    radius = as_size("radius", radius, 0, bound - 1)
    record, window = (
        colours_at(scenery, path + middle),
        scenery[middle - radius :][: 2 * radius + 1],
    )
    plan = design(window, steps, parameters, num_colours=num_colours)
    inside = stopping_times(record, plan.pattern, jnp.abs(path) <= radius)
    counts = colour_counts(readings_after(record, inside, parameters.offset), num_colours)
    expected = _colour_law(scenery, plan.mu, steps, parameters.offset, num_colours)
    sites, last = jnp.arange(-bound, bound + 1), radius - parameters.gap
    stayed, strayed = _reading_ends(
        scenery[sites + middle], jnp.abs(sites) > radius, plan.pattern, budget
    )
    off_target = (sites < last - 21 * budget) | (sites > last + budget)
    estimate = one_point(record, window, steps, parameters, num_colours=num_colours)
    return Events(
        a=estimate.colour == scenery[middle + radius + 1],
        b=jnp.abs(path).max() <= bound,
        c=inside.sum() >= as_size("min_matches", min_matches, 1),
        d=is_delta_path(path, budget, len(plan.pattern) - 1),
        f=~jnp.any(strayed | (stayed & off_target)),
        g=jnp.all(jnp.abs(counts / counts.sum() - expected) < plan.law.margin),
        margin=plan.law.margin,
    )


def _colour_law(
    scenery: jax.Array, mu: jax.Array, steps: AbstractStepLaw, offset: int, num_colours: int
) -> jax.Array:
    """The law of the colour read `offset` steps after a start drawn from mu."""
    spread = jnp.convolve(mu, steps.after(offset, offset * steps.reach), precision="highest")
    indices = jnp.arange(len(spread)) - len(spread) // 2 + len(scenery) // 2
    return by_colour(spread, colours_at(scenery, indices), num_colours)


def _reading_ends(
    colours: jax.Array, outside: jax.Array, pattern: jax.Array, budget: int
) -> tuple[jax.Array, jax.Array]:
    """Where delta-paths that read the pattern can end, without and with a visit to `outside`."""
    check_table((budget + 1) ** 2 * len(colours), "Event F", "Lower the budget or the bound.")

    def shifted(reached: jax.Array, step: int) -> jax.Array:
        odd, travelled = (0, 0) if abs(step) == 1 else (1, abs(step))
        widths = [(0, 0, 0), (odd, -odd, 0), (travelled, -travelled, 0), (step, -step, 0)]
        return lax.pad(reached, False, widths)

    def read(reached: jax.Array, colour: jax.Array) -> jax.Array:
        reached &= colours == colour
        return jnp.stack([reached[0] & ~outside, reached[1] | (reached[0] & outside)])

    def advance(reached: jax.Array, colour: jax.Array) -> tuple[jax.Array, None]:
        longest = min(max(budget, 1), len(colours))
        moved = jnp.stack([shifted(reached, step) for step in range(-longest, longest + 1)])
        return read(moved.any(axis=0), colour), None

    # The axes are: has strayed, steps not of size 1, the sum of their sizes, and the site.
    start = jnp.zeros((2, budget + 1, budget + 1, len(colours)), bool).at[0, 0, 0].set(True)
    stayed, strayed = lax.scan(advance, read(start, pattern[0]), pattern[1:])[0].any(axis=(1, 2))
    return stayed, strayed
