"""Find a first piece of scenery, and extend a piece at its right end, by beam search."""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxvlmc.scenery.practical.locate import FAR, locate
from jaxvlmc.scenery.practical.readings import WILD, Readings
from jaxvlmc.scenery.practical.strips import (
    LEFT,
    RESTART,
    Excerpts,
    excerpts,
    score,
    transitions,
    widen,
)

STEPS = 768
"""How many readings one beam search sees."""

MAX_SITES = 16_000
"""The longest piece. Positions are sorted as 16-bit integers."""


class _Search(NamedTuple):
    """How many words a beam keeps, how far it looks, and how many sites it then commits to."""

    width: int
    depth: int
    commit: int


_QUICK, _CAREFUL = _Search(6, 6, 3), _Search(10, 9, 2)
_CAREFUL_SITES = 15  # how far a second attempt goes carefully
_WINDOW = 28  # the last sites, on which the walk is located
_ANCHOR = 11  # how deep into the window a stay must go
_KNOWN = 8  # the last sites, from which a beam starts
_NEAR = 3  # the last sites, whose visits are scored
_TAIL = 28  # steps scored before and after those visits
_TRACK = 100  # steps before and after them in which the next round looks


def seed(readings: Readings, times: np.ndarray) -> tuple[np.ndarray, float]:
    """The word that best explains up to `STEPS` consecutive readings, and its score."""
    depth = readings.span(20)
    strip = np.full(depth + 6, WILD, np.int32)
    matrix = transitions(readings, len(strip), open_ended=True)
    data = excerpts(readings, [times], STEPS)
    word, value = _beam(matrix, strip, data, 3, depth, 16, readings.num_colours)
    return np.asarray(word)[5 : depth + 1], float(value)  # its ends are the least sure


def grow(readings: Readings, piece: np.ndarray, known: np.ndarray | None = None) -> np.ndarray:
    """Add sites on the right for as long as the walk is seen to go past the end.

    Growth that has turned back on itself is cut short. If `known` is given, this is a second
    attempt: it starts with a wider search, and stops on running into that scenery.
    """
    everything, start = np.arange(len(readings)), len(piece)
    unique = int(math.log(1e8) / readings.site_cost) + 2  # too long to recur by chance
    tracked, rounds_tracked = everything, 0
    while len(piece) < MAX_SITES:
        hot, chosen = _frontier(readings, piece, tracked)
        if not len(hot) and tracked is everything:
            break
        if len(hot):
            careful = known is not None and len(piece) < start + _CAREFUL_SITES
            piece = _extend(readings, piece, chosen, _CAREFUL if careful else _QUICK)
            if _occurs(piece[-unique:], piece[:-1]):
                return piece[:-unique]
            if known is not None and len(piece) > start + 20 and _occurs(piece[-unique:], known):
                break
        # Visits that come from the far side are found only by searching the whole record.
        rounds_tracked += 1
        if not len(hot) or rounds_tracked >= (3 if len(chosen) < STEPS / 2 else 12):
            tracked, rounds_tracked = everything, 0
        else:
            tracked = widen(hot[: 2 * STEPS], _TRACK, len(readings))
    return piece


def _frontier(
    readings: Readings, piece: np.ndarray, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which of `times` are at the piece's end, and a lane to score. Both are empty at a true end.

    A visit counts only within an unbroken stay that goes deep into the piece, because a distant
    place may share the last few colours.
    """
    window = piece[-readings.span(_WINDOW) :]
    path = locate(readings, window, times).path - len(window)
    on_window = path > FAR - len(window)
    times, path = times[on_window], path[on_window]
    stays = np.cumsum(np.diff(times, prepend=0) > 1)
    deep = path <= -min(readings.span(_ANCHOR), len(window) - 2)
    anchored = np.isin(stays, stays[deep])
    if not np.any(anchored & (path >= 1)):
        return times[:0], times[:0]
    hot = times[anchored & (path >= -_NEAR)]
    behind = times[anchored & (path < -readings.span(_KNOWN))]
    chosen = np.setdiff1d(widen(hot[:STEPS], _TAIL, len(readings)), behind, assume_unique=True)
    runs = np.split(chosen, np.flatnonzero(np.diff(chosen) > 1) + 1)
    firsts, lasts = np.array([(run[0], run[-1]) for run in runs]).T
    before, after = (np.where(np.isin(t, behind), LEFT, RESTART) for t in (firsts - 1, lasts + 1))
    visits = np.flatnonzero(np.searchsorted(hot, firsts) < np.searchsorted(hot, lasts, "right"))
    lane = [part for i in visits for part in ([before[i]], runs[i], [after[i], RESTART])]
    return hot, np.concatenate(lane)[:STEPS]


def _extend(readings: Readings, piece: np.ndarray, lane: np.ndarray, search: _Search) -> np.ndarray:
    """Append the first sites of the best continuation. The later ones only look ahead."""
    known, depth = piece[-readings.span(_KNOWN) :], readings.span(search.depth)
    strip = np.concatenate([[LEFT] * 2, known, [WILD] * (depth + 4)]).astype(np.int32)
    data = excerpts(readings, np.array_split(lane, 2), STEPS // 2)
    matrix = transitions(readings, len(strip), open_ended=True)
    word, _ = _beam(matrix, strip, data, len(known) + 2, depth, search.width, readings.num_colours)
    readings.tick(search.commit)
    return np.append(piece, np.asarray(word)[len(known) + 2 :][: search.commit])


def _occurs(word: np.ndarray, sites: np.ndarray) -> bool:
    """Whether `sites` holds the word or its mirror image."""
    text, pattern = sites.astype(np.uint8).tobytes(), word.astype(np.uint8).tobytes()
    return pattern in text or pattern[::-1] in text


@functools.partial(jax.jit, static_argnums=(3, 4, 5, 6))
def _beam(
    matrix: jax.Array,
    strip: jax.Array,
    data: Excerpts,
    first: int,
    depth: int,
    width: int,
    num_colours: int,
) -> tuple[jax.Array, jax.Array]:
    """Colour `depth` wild sites from `first` on, keeping the `width` best words at each."""
    colours = jnp.tile(jnp.arange(num_colours, dtype=jnp.int32), width)
    lanes = data.symbols.shape[1]

    def deepen(site: jax.Array, beam: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        words, values = (jnp.repeat(x, num_colours, axis=0) for x in beam)
        words = words.at[:, site].set(colours)
        scores = score(matrix, jnp.broadcast_to(words, (lanes, *words.shape)), data).sum(axis=0)
        values, best = lax.top_k(jnp.where(values > -jnp.inf, scores, -jnp.inf), width)
        return words[best], values

    start = jnp.tile(strip, (width, 1)), jnp.full(width, -jnp.inf, jnp.float32).at[0].set(0)
    words, values = lax.fori_loop(first, first + depth, deepen, start)
    return words[0], values[0]
