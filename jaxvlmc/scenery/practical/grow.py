"""Find a first piece of scenery, and extend a piece at its right end, by beam search."""

import functools
import math
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxvlmc.scenery.practical.locate import FAR, MARGIN, locate
from jaxvlmc.scenery.practical.readings import GROWING, WILD, Readings
from jaxvlmc.scenery.practical.strips import (
    LEFT,
    RESTART,
    Excerpts,
    excerpts,
    score,
    transitions,
    widen,
)

MAX_SITES = 16_000
"""The longest piece. Positions are sorted as 16-bit integers."""

_COMMIT = 3  # the sites that a round adds
_CAREFUL_SITES = 15  # how far a second attempt goes with a wider beam
_ANCHOR = 11  # how deep into the window a stay must go
_NEAR = 3  # the last sites, whose visits are scored


def seed(readings: Readings, start: int) -> tuple[np.ndarray, float]:
    """The word that best explains the readings that follow time `start`, and its score."""
    depth, steps = readings.span(20), readings.effort.steps
    strip = np.full(depth + 6, WILD, np.int32)
    data = excerpts(readings, [np.arange(start, min(start + steps, len(readings)))], steps)
    word, value = _fill(readings, strip, data, 3, depth, 16)
    return word[5 : depth + 1], value  # its ends are the least sure


def grow(
    readings: Readings, piece: np.ndarray, known: np.ndarray | None = None, most: int = MAX_SITES
) -> np.ndarray:
    """Add up to `most` sites on the right, for as long as the walk is seen to go past the end.

    A reading that has been placed well behind the end is never used again, so growth cannot go on
    by copying what it has found. If `known` is given, this is a second attempt: it starts with a
    wider search, and stops on running into that scenery.
    """
    start, settled, steps = len(piece), np.zeros(len(readings), bool), readings.effort.steps
    unique = int(math.log(1e8, readings.variety)) + 2  # too long to recur by chance
    hot, rounds_tracked = np.arange(0), 0
    while len(piece) < min(start + most, MAX_SITES) and not readings.budget.used(GROWING):
        last, lane = hot[: 2 * steps], hot[:0]
        if len(last):
            times = widen(last, 3 * readings.effort.overlap, len(readings))
            hot, lane = _frontier(readings, piece, times, settled)
        rounds_tracked += 1
        # Visits that come from the far side are found only by a wider search.
        if len(lane) < steps and (not len(lane) or rounds_tracked >= 3 + 9 * len(lane) / steps):
            for times in _wider(readings, last, settled):
                hot, lane = _frontier(readings, piece, times, settled)
                if len(lane) == steps:
                    break
            rounds_tracked = 0
        if not len(hot):
            break
        careful = known is not None and len(piece) < start + _CAREFUL_SITES
        piece = _extend(readings, piece, lane, careful)
        if occurs(piece[-unique:], piece[:-1]):
            return piece[:-unique]
        if known is not None and len(piece) > start + 20 and occurs(piece[-unique:], known):
            break
    return piece


def _wider(readings: Readings, hot: np.ndarray, settled: np.ndarray) -> Iterator[np.ndarray]:
    """On a long record, the times around `hot`. Then all that are not settled."""
    around = widen(hot, 10_000, len(settled))
    if 0 < len(around) < len(settled) / 4:
        yield around
    yield widen(np.flatnonzero(~settled), 3 * readings.effort.overlap, len(settled))


def _frontier(
    readings: Readings, piece: np.ndarray, times: np.ndarray, settled: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which of `times` are at the piece's end, and a lane to score. Both are empty at a true end.

    A visit counts only within an unbroken stay that goes deep into the piece and is explained
    well, because a distant place may look alike. Readings far behind the end become `settled`.
    """
    effort = readings.effort
    window = piece[-effort.window :]
    path, fit = locate(readings, np.append(window, [WILD] * 8), times)
    times, fit, path = times[path > FAR], fit[path > FAR], path[path > FAR] - len(window)
    stays = np.cumsum(readings.starts_among(times))
    deep = path <= -min(readings.span(_ANCHOR), len(window) - 2)
    at_end = (path >= -_NEAR) & (path < MARGIN)
    anchored = np.isin(stays, np.intersect1d(stays[deep], stays[at_end]))
    anchored &= np.bincount(stays, fit)[stays] > effort.proof
    far_behind = path < -readings.span(2) - max(effort.known, readings.span(12))
    settled[times[anchored & far_behind & (path >= -len(window))]] = True
    anchored &= ~settled[times]
    if not np.any(anchored & at_end & (path >= 1)):
        return times[:0], times[:0]
    hot, behind = (
        times[anchored & at_end],
        times[settled[times] | anchored & (path < -effort.known)],
    )
    around = widen(hot[: effort.steps], readings.span(5) ** 2, len(readings))
    chosen = np.setdiff1d(around, behind, assume_unique=True)
    runs = np.split(chosen, np.flatnonzero(np.diff(chosen) > 1) + 1)
    firsts, lasts = np.array([(run[0], run[-1]) for run in runs]).T
    before, after = (np.where(np.isin(t, behind), LEFT, RESTART) for t in (firsts - 1, lasts + 1))
    visits = np.flatnonzero(np.searchsorted(hot, firsts) < np.searchsorted(hot, lasts, "right"))
    lane = [part for i in visits for part in ([before[i]], runs[i], [after[i], RESTART])]
    return hot, np.concatenate(lane)[: effort.steps]


def _extend(readings: Readings, piece: np.ndarray, lane: np.ndarray, careful: bool) -> np.ndarray:
    """Append the first sites of the best continuation. The later ones only look ahead."""
    effort = readings.effort
    width, depth = max(effort.width, 10 * careful), max(effort.depth, 10 * careful)
    known = np.append([LEFT] * (2 + effort.known), piece[-effort.known :])[-2 - effort.known :]
    strip = np.append(known, [WILD] * (depth + 4)).astype(np.int32)
    data = excerpts(readings, np.array_split(lane, 2), effort.steps // 2)
    word, _ = _fill(readings, strip, data, len(known), depth, width)
    return np.append(piece, word[len(known) :][: _COMMIT - careful])


def _fill(
    readings: Readings, strip: np.ndarray, data: Excerpts, first: int, depth: int, width: int
) -> tuple[np.ndarray, float]:
    matrix = transitions(readings, len(strip), open_ended=True)
    prior = np.log(readings.frequencies, dtype=np.float32)
    readings.budget.spend(depth * data.work(width * len(prior), len(strip)))
    word, value = _beam(matrix, prior, strip, data, first, depth, width)
    return np.asarray(word), float(value)


def occurs(word: np.ndarray, sites: np.ndarray) -> bool:
    """Whether `sites` holds the word or its mirror image."""
    text, pattern = sites.astype(np.uint8).tobytes(), word.astype(np.uint8).tobytes()
    return pattern in text or pattern[::-1] in text


@functools.partial(jax.jit, static_argnums=6)
def _beam(
    matrix: jax.Array,
    prior: jax.Array,
    strip: jax.Array,
    data: Excerpts,
    first: int | jax.Array,
    depth: int | jax.Array,
    width: int,
) -> tuple[jax.Array, jax.Array]:
    """Colour `depth` wild sites from `first` on, keeping the `width` best words at each."""
    num_colours = len(prior)
    colours = jnp.tile(jnp.arange(num_colours, dtype=jnp.int32), width)
    lanes = data.symbols.shape[1]

    def deepen(site: jax.Array, beam: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        words, values = (jnp.repeat(x, num_colours, axis=0) for x in beam)
        words = words.at[:, site].set(colours)
        scores = score(matrix, jnp.broadcast_to(words, (lanes, *words.shape)), data).sum(axis=0)
        scores += jnp.where(words >= 0, prior[words], 0).sum(axis=1)
        values, best = lax.top_k(jnp.where(values > -jnp.inf, scores, -jnp.inf), width)
        return words[best], values

    start = jnp.tile(strip, (width, 1)), jnp.full(width, -jnp.inf, jnp.float32).at[0].set(0)
    words, values = lax.fori_loop(first, first + depth, deepen, start)
    return words[0], values[0]
