"""Sections 2.1 and 2.2: the colour next to a known window, from readings at sites of known law."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from jaxvlmc.base.checks import AnyArray, as_parameter, as_size, check_table, is_traced
from jaxvlmc.data.symbols import as_symbols
from jaxvlmc.scenery.steps import AbstractStepLaw, as_step_law
from jaxvlmc.scenery.walks import as_scenery


class SiteLaw(NamedTuple):
    """What the estimator needs of the law of a site Y, given the window I = [a, b]."""

    known: Float[Array, "*batch colours"]
    """P(Y is in I and has colour e), for each e."""
    target: Float[Array, "*batch"]
    """P(Y = b + 1)."""
    outside: Float[Array, "*batch"]
    """P(Y is not in [a, b + 1])."""

    @property
    def margin(self) -> Float[AnyArray, "..."]:
        """(18) and (21): the estimate is right if no frequency is this far from its mean."""
        return (self.target - self.outside) / 2


class ColourEstimate(NamedTuple):
    """The estimate of the colour at b + 1."""

    colour: Int[Array, ""]
    """The colour of the largest score, or -1 if there was no reading to go by."""
    scores: Float[Array, " colours"]
    """The estimates of q_e in (8): each colour's frequency, less its part from the window."""
    margin: Float[AnyArray, ""]
    """If it is negative, even unlimited readings can give the wrong colour."""
    num_readings: Int[Array, ""]


def estimate_from_samples(
    colours: Any, window: Any, law: Any, *, num_colours: int = 5
) -> ColourEstimate:
    """Section 2.1: `colours` were read at independent sites Y.

    `law` lists P(Y = y) for each site of the window and then the site after it. Whatever it
    lacks of 1 lies elsewhere. Negative colours are ignored.
    """
    window, law = as_scenery(window, num_colours, "The window"), as_parameter("law", law)
    if law.shape != (len(window) + 1,):
        raise ValueError(
            f"law must list the window's {len(window)} sites and the next one, but its shape is "
            f"{law.shape}."
        )
    if not is_traced(law) and not (law.min() >= 0 and law.sum() <= 1 + 1e-6):
        raise ValueError(f"law must hold probabilities with a sum of at most 1, not {law}.")
    law = jnp.asarray(law)
    site_law = SiteLaw(by_colour(law[:-1], window, num_colours), law[-1], 1 - law.sum())
    return decide(jnp.asarray(as_symbols(colours, num_colours, "colours")), site_law)


def estimate_from_walks(
    records: Any, window: Any, steps: Any, *, start: int, offset: int, num_colours: int = 5
) -> ColourEstimate:
    """Section 2.2: read each row of `records` at time `offset`; all start at `window[start]`.

    Look at the margin. The paper's range for `offset` does not always make it positive.
    """
    window, records = as_scenery(window, num_colours, "The window"), jnp.asarray(records)
    if records.ndim != 2:
        raise ValueError(f"records must have a row for each walk, not the shape {records.shape}.")
    offset = as_size("offset", offset, 0, records.shape[1] - 1)
    origin = jnp.zeros(len(window)).at[as_size("start", start, 0, len(window) - 1)].set(1)
    site_law = law_after(
        origin, window, flight(as_step_law(steps), offset, len(window)), num_colours
    )
    return decide(jnp.asarray(as_symbols(records[:, offset], num_colours, "records")), site_law)


@jax.jit(static_argnums=(1, 2))
def flight(steps: AbstractStepLaw, offset: int, size: int) -> Float[Array, "size destinations"]:
    """From each site of a window, the law `offset` steps later: the sites, b + 1, and the rest.

    The rest is summed from the tails, since it can be far smaller than the rounding error of 1.
    """
    check_table(size * size, "The window", "Use a shorter one.")
    radius = size + 1 + offset * steps.reach
    law, sites = steps.after(offset, radius), jnp.arange(size)
    near = law[radius + jnp.arange(size + 1) - sites[:, None]]
    below, above = jnp.cumsum(law), jnp.cumsum(law[::-1])[::-1]
    rest = below[radius - 1 - sites] + above[radius + size + 1 - sites]
    return jnp.column_stack([near, rest])


@jax.jit(static_argnums=3)
def law_after(origin: jax.Array, window: jax.Array, moves: jax.Array, num_colours: int) -> SiteLaw:
    """The law of Y for a start drawn from `origin`. Negative sites of the window are unknown."""
    law = jnp.matmul(origin, moves, precision="highest")
    unknown = jnp.where(window < 0, law[:-2], 0).sum()
    return SiteLaw(by_colour(law[:-2], window, num_colours), law[-2], law[-1] + unknown)


def by_colour(weights: jax.Array, colours: jax.Array, num_colours: int) -> jax.Array:
    """The total weight of each colour."""
    return jnp.where(colours == jnp.arange(num_colours)[:, None], weights, 0).sum(axis=1)


def colour_counts(colours: jax.Array, num_colours: int) -> Int[Array, " colours"]:
    """How often each colour occurs."""
    return lax.map(lambda colour: (colours == colour).sum(dtype=jnp.int32), jnp.arange(num_colours))


@jax.jit
def decide(colours: jax.Array, law: SiteLaw) -> ColourEstimate:
    """The colour whose frequency most exceeds what the window accounts for."""
    counts = colour_counts(colours, len(law.known))
    total = counts.sum(dtype=jnp.int32)
    scores = counts / jnp.maximum(total, 1) - law.known
    colour = jnp.where(total > 0, scores.argmax(), -1).astype(jnp.int32)
    return ColourEstimate(colour, scores, law.margin, total)
