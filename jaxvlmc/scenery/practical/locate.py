"""Place the walk on a piece of scenery, by drawing its path from the posterior.

The piece gets a few wild sites at each end. The record is cut into overlapping lanes that run side
by side, since the filter soon forgets its start. On a long piece, a lane sees a band of sites.
"""

from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int

from jaxvlmc.base.threads import map_ahead, num_threads
from jaxvlmc.scenery.practical.filtering import FREE, START, States, exits, padded_size, run_lanes
from jaxvlmc.scenery.practical.readings import DEAD, WILD, Readings
from jaxvlmc.scenery.practical.strips import widen

FAR = -(2**14)
"""The position of a walk that is neither on the piece nor on the wild sites at its ends."""
MARGIN = 4
"""Wild sites at each end."""

_MAX_THREADS = 4  # each holds the filter of all its lanes
_BAND = 128  # the states that a lane sees of a long piece


class Placement(NamedTuple):
    """Where the walk was, and how well the piece explains what it read."""

    path: Int[np.ndarray, " times"]
    """An index in the piece, one just outside it for a wild site, or `FAR`."""
    fit: Float[np.ndarray, " times"]
    """Each reading's log-probability given the earlier ones, less that under the background."""


def locate(readings: Readings, piece: np.ndarray, times: np.ndarray | None = None) -> Placement:
    """Place the walk at the given times, by default all."""
    if times is not None or not _banded(readings, piece):
        return _place(readings, piece, np.arange(len(readings)) if times is None else times)
    # A short probe in the middle of each lane finds its band. Lanes that leave it are done again.
    length, (kept, size) = len(readings), _long_lanes(readings)
    middles = np.minimum(np.arange(0, length, kept) + kept // 2, length - 1)
    probes = np.clip(middles[:, None] + np.arange(size) - size // 2, 0, length - 1)
    centres = locate(readings, piece, probes.ravel()).path[size // 2 :: size]
    path, fit = _place(readings, piece, np.arange(length), centres=centres)
    lost = np.logical_or.reduceat(path == FAR, np.arange(0, length, kept))
    return _place_again(readings, piece, Placement(path, fit), np.repeat(lost, kept)[:length])


def explain(
    readings: Readings, piece: np.ndarray, times: np.ndarray, guess: np.ndarray | None = None
) -> Float[np.ndarray, " times"]:
    """The `fit` of `locate` alone, which is quicker, and more so with a guess of the path."""
    if guess is None or not _banded(readings, piece):
        return _place(readings, piece, times, draw=False).fit
    edges = np.arange(0, len(guess), _long_lanes(readings)[0])
    low = np.minimum.reduceat(np.where(guess > FAR, guess, len(piece)), edges)
    centres = (low + np.maximum(np.maximum.reduceat(guess, edges), 0)) // 2
    return _place(readings, piece, times, centres=centres, draw=False).fit


def predict(readings: Readings, piece: np.ndarray, times: np.ndarray) -> Int[np.ndarray, " times"]:
    """The walk's likeliest place just before each of `times`, from the readings at earlier ones."""
    return _place(readings, piece, times, draw=False, modes=True).path


def relocate(readings: Readings, piece: np.ndarray, old: Placement, stale: np.ndarray) -> Placement:
    """Place the walk again where `stale` is true, or everywhere if that is less work."""
    if _banded(readings, piece) and stale.mean() > 0.1 + 1.5 * _BAND / len(piece):
        return locate(readings, piece)
    return _place_again(readings, piece, old, stale)


def _long_lanes(readings: Readings) -> tuple[int, int]:
    """The steps that are kept of a lane over many sites, and those dropped at each end."""
    overlap = max(readings.effort.overlap, 64)
    return max(readings.effort.lane, 768) - 2 * overlap, overlap


def _banded(readings: Readings, piece: np.ndarray) -> bool:
    """Whether the piece is long, and a lane too short to leave its band often."""
    short = readings.effort.lane < 1000 and WILD not in piece
    return len(piece) > 2 * _BAND and short and len(readings) > 15_000


def _place_again(
    readings: Readings, piece: np.ndarray, old: Placement, stale: np.ndarray
) -> Placement:
    """Each stale stretch is widened, and pinned to the old path at both ends."""
    times = widen(np.flatnonzero(stale), max(readings.effort.overlap // 4, 24), len(readings))
    skips = np.diff(times, prepend=-2, append=len(readings) + 1) > 1
    pinned = (skips[:-1] | skips[1:]) & ~stale[times]
    pins = np.where(readings.starts_among(times), START, FREE)
    pins[pinned] = np.maximum(old.path[times[pinned]] + MARGIN, -1)
    path, fit, new = old.path.copy(), old.fit.copy(), _place(readings, piece, times, pins)
    path[times], fit[times[~pinned]] = new.path, new.fit[~pinned]
    return Placement(path, fit)


def _place(
    readings: Readings,
    piece: np.ndarray,
    times: np.ndarray,
    pins: np.ndarray | None = None,
    centres: np.ndarray | None = None,
    draw: bool = True,
    modes: bool = False,
) -> Placement:
    """Run the lanes in batches. With `centres`, lane i sees a band around `centres[i]`."""
    if not len(times):
        return Placement(np.zeros(0, int), np.zeros(0, np.float32))
    pins = np.where(readings.starts_among(times), START, FREE) if pins is None else pins
    sites = np.pad(piece.astype(np.int32), MARGIN, constant_values=WILD)
    live = len(sites) if centres is None else _BAND
    (kept, overlap), effort = _long_lanes(readings), readings.effort
    size, lanes = padded_size(live, 0 if live > 512 else _BAND), 16
    if live <= effort.window + 16:
        kept, overlap, size = effort.lane - 2 * effort.overlap, effort.overlap, effort.window + 16
        lanes = 64 if len(times) > 48 * kept and kept < 256 else 16
    elif WILD in piece:  # only a long lane can tell which gap the walk is in
        kept, overlap, lanes = 2560, 1024, 4
    length, (leave, enter) = kept + 2 * overlap, exits(readings.step_probs, live, size)
    shifts = np.zeros(1, np.int32) if centres is None else centres + MARGIN - _BAND // 2
    shifts = np.clip(shifts, 0, len(sites) - live)
    sites = np.pad(sites, (0, size - live), constant_values=DEAD)
    grid = np.arange(length)[:, None] - overlap + kept * np.arange(lanes)

    def run(batch: tuple[int, np.ndarray | None]) -> tuple[np.ndarray, np.ndarray]:
        indices, uniforms = batch[0] + grid, batch[1]
        shift = shifts.take(batch[0] // kept + np.arange(lanes), mode="clip")
        states = States(sites[np.arange(size)[:, None] + shift], leave, enter)
        marks = np.where(indices < len(times), pins.take(indices, mode="clip"), START)
        data = *readings.emissions(times.take(indices, mode="clip")), marks.astype(np.int32)
        fit, path = jax.device_get(run_lanes(states, readings.step_probs, data, uniforms, modes))
        path = np.full(fit.shape, -1) if path is None else path
        path = np.where(path < 0, FAR, path + shift - MARGIN)
        return path[overlap:-overlap].T.ravel(), fit[overlap:-overlap].T.ravel()

    starts = range(0, len(times), kept * lanes)
    per_step = 2000 + lanes * (size + 30) * (0.8 + len(readings.step_probs) / 15)
    readings.budget.spend(len(starts) * (1e6 + length * per_step * (1 + draw)))
    batches = ((x, readings.rng.random(grid.shape, np.float32) if draw else None) for x in starts)
    threads = min(num_threads(), len(starts), _MAX_THREADS)
    parts = map_ahead(run, batches, threads) if threads > 1 else map(run, batches)
    return Placement(*(np.concatenate(x)[: len(times)] for x in zip(*parts, strict=True)))
