"""Random sceneries, walks over them, and the colour records that they leave."""

import math
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from jaxvlmc.base.checks import MAX_LENGTH, AnyArray, as_scalar, as_size, check_key, is_traced
from jaxvlmc.base.module import Module
from jaxvlmc.base.status import Status
from jaxvlmc.data.symbols import as_symbols
from jaxvlmc.scenery.steps import AbstractStepLaw, as_step_law, host_pmf


class WalkState(NamedTuple):
    """The walk's site, and a `Status` that stays `LEFT_BUFFER` once it has read off the scenery."""

    position: Int[Array, ""]
    status: Int[Array, ""]


class Simulation(NamedTuple):
    """A scenery, the sites visited from site 0 at its middle, the colours read, and a `Status`."""

    scenery: AnyArray
    path: AnyArray
    record: AnyArray
    status: AnyArray

    @property
    def visited(self) -> Int[np.ndarray, " sites"]:
        """The scenery from the leftmost site visited to the rightmost. Not for use under `jit`."""
        if self.path.ndim != 1:
            raise ValueError("visited needs one simulation, not a batch. Index each field first.")
        if self.status != Status.OK:
            raise ValueError("The walk left its scenery. Simulate again with a larger radius.")
        path = np.asarray(self.path) + len(self.scenery) // 2
        return np.asarray(self.scenery)[path.min() : path.max() + 1]


class Walk(Module):
    """A random walk that reads the colours of a scenery, whose site 0 is `scenery[len // 2]`.

    With probability `misread`, a reading is replaced by one of the other colours, chosen
    uniformly. Off the scenery the walk carries on, reads -1, and reports `Status.LEFT_BUFFER`.
    """

    scenery: jax.Array
    steps: AbstractStepLaw
    misread: AnyArray
    num_colours: int = eqx.field(static=True)

    def __init__(self, scenery: Any, steps: Any, *, num_colours: int, misread: Any = 0.0) -> None:
        self.num_colours = as_size("num_colours", num_colours, 1)
        self.scenery = as_scenery(scenery, self.num_colours)
        self.steps = as_step_law(steps)
        self.misread = as_scalar("misread", misread, 0, 1 if self.num_colours > 1 else 0)

    def init(self) -> WalkState:
        """The state at time 0."""
        return WalkState(jnp.int32(0), jnp.int32(Status.OK))

    def step(self, state: WalkState, key: jax.Array) -> tuple[WalkState, Int[Array, ""]]:
        """Read the colour underfoot, then move."""
        move_key, read_key = jax.random.split(key)
        colour, status = self._read(state.position, read_key)
        position = state.position + self.steps.sample((), key=move_key)
        return WalkState(position, jnp.maximum(state.status, status)), colour

    def sample(self, length: int | float, *, key: jax.Array) -> Simulation:
        """The first `length` readings, with no loop over time."""
        length = as_size("length", length, 1, MAX_LENGTH)
        move_key, read_key = jax.random.split(key)
        moves = self.steps.sample((length,), key=move_key).at[0].set(0)
        path = jnp.cumsum(moves, dtype=jnp.int32)
        return Simulation(self.scenery, path, *self._read(path, read_key))

    def _read(self, sites: jax.Array, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        colours = colours_at(self.scenery, sites + len(self.scenery) // 2)
        status = jnp.where((colours < 0).any(), int(Status.LEFT_BUFFER), int(Status.OK))
        if is_traced(self.misread) or self.misread > 0:
            when_key, which_key = jax.random.split(key)
            wrong = jax.random.bernoulli(when_key, self.misread, sites.shape, mode="high")
            shift = jax.random.randint(which_key, sites.shape, 1, self.num_colours, jnp.int32)
            colours = jnp.where(
                wrong & (colours >= 0), (colours + shift) % self.num_colours, colours
            )
        return colours, status.astype(jnp.int32)


def as_scenery(scenery: Any, num_colours: int | None, name: str = "The scenery") -> jax.Array:
    """One or more sites as int32, each with a colour."""
    sites = jnp.asarray(as_symbols(scenery, num_colours, name))
    if not sites.size:
        raise ValueError(f"{name} is empty. Give it one site or more.")
    if not is_traced(scenery) and np.min(scenery) < 0:
        raise ValueError(
            f"{name} holds {np.min(scenery)} at index {np.argmin(scenery)}. "
            "Give every site a colour from 0 up."
        )
    return sites


def colours_at(colours: jax.Array, indices: jax.Array) -> jax.Array:
    """`colours[indices]`, with -1 for an index past either end."""
    return colours.at[indices].get(mode="fill", fill_value=-1, wrap_negative_indices=False)


def random_scenery(
    num_sites: int | float, num_colours: int = 5, *, key: jax.Array
) -> Int[Array, " sites"]:
    """Independent, uniform colours 0..num_colours-1."""
    shape = (as_size("num_sites", num_sites, 1, MAX_LENGTH),)
    return jax.random.randint(key, shape, 0, as_size("num_colours", num_colours, 1), jnp.int32)


def simulate(
    steps: Any,
    length: int | float,
    *,
    key: jax.Array,
    num_colours: int = 5,
    misread: Any = 0.0,
    radius: int | None = None,
) -> Simulation:
    """Draw a scenery on the sites -radius..radius, and `length` readings of a walk over it.

    The default radius is over 6 standard deviations of the last position. It depends on the
    step law, so give it yourself if that law is traced.
    """
    length = as_size("length", length, 1, MAX_LENGTH)
    check_key(key)
    if radius is None:
        radius = _safe_radius(as_step_law(steps), length)
    scenery_key, walk_key = jax.random.split(key)
    scenery = random_scenery(2 * as_size("radius", radius) + 1, num_colours, key=scenery_key)
    walk = Walk(scenery, steps, num_colours=num_colours, misread=misread)
    return walk.sample(length, key=walk_key)


def _safe_radius(steps: AbstractStepLaw, length: int) -> int:
    if is_traced(steps):
        raise ValueError("A traced step law cannot size the scenery. Pass radius to simulate.")
    sizes, probs = np.arange(-steps.reach, steps.reach + 1), host_pmf(steps)
    drift = float(probs @ sizes)
    variance = float(probs @ (sizes - drift) ** 2)
    return round(abs(drift) * length + 6.5 * math.sqrt(variance * length)) + 4 * steps.reach
