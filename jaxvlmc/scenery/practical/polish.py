"""Correct a piece by local edits, each judged on every crossing of its place."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxvlmc.scenery.practical.edits import CORE, MAX_GROWTH, Changes, rivals
from jaxvlmc.scenery.practical.locate import FAR, MARGIN, Placement, locate, relocate
from jaxvlmc.scenery.practical.readings import DEAD, WILD, Readings
from jaxvlmc.scenery.practical.strips import LEFT, RESTART, RIGHT, score_all, widen

_FLANK = 7  # sites between a core and its pins
_NEAR = 2  # a stay counts if it comes this close to the core
_DECISIVE = 12  # a lead in log-posterior that ends a contest
_SEAM = 4  # sites reviewed again on each side of a change
_MIN_GAIN = 0.2
_MAX_SWEEPS = 8


@dataclasses.dataclass(frozen=True)
class Piece:
    """A stretch of scenery, the walk's index in it at each time, and each site's support."""

    sites: Int[np.ndarray, " sites"]
    path: Int[np.ndarray, " time"]
    fit: Float[np.ndarray, " time"]
    support: Float[np.ndarray, " sites"]
    """The log-odds against the rivals that blame each site; NaN where a review is due."""


class _Window(NamedTuple):
    """A strip whose index 0 is the site `offset`, its rivals, and the times that test them."""

    core: int
    offset: int
    words: np.ndarray
    changes: Changes
    lane: np.ndarray


class _Edit(NamedTuple):
    """Replacing `removed` sites from `site` on by `new` raises the log-posterior by `gain`."""

    gain: float
    site: int
    removed: int
    new: np.ndarray


def place(readings: Readings, sites: np.ndarray) -> Piece:
    """The sites with the walk placed on them, and none of them reviewed."""
    return Piece(sites, *locate(readings, sites), np.full(len(sites), np.nan))


def polish(readings: Readings, piece: Piece) -> Piece:
    """Review the sites that lack support, make the edits that raise the posterior, and repeat."""
    for sweep in range(_MAX_SWEEPS + 1):
        if not np.isnan(piece.support).any() or readings.budget.used(1):
            break
        support, proposals = _review(readings, piece)
        piece = dataclasses.replace(piece, support=support)
        if proposals and sweep < _MAX_SWEEPS:
            piece = _apply(readings, piece, proposals)
    return piece


def reviewed(readings: Readings, piece: Piece) -> Piece:
    """The same sites, with the support that they lacked."""
    return dataclasses.replace(piece, support=_review(readings, piece)[0])


def rebuild(readings: Readings, piece: Piece, extra: np.ndarray, recipe: np.ndarray) -> Piece:
    """The sites that `recipe` picks from the piece's followed by `extra`, due a review at seams."""
    size, old = len(piece.sites), recipe < len(piece.sites)
    sites = np.append(piece.sites, extra)[recipe]
    order = np.concatenate([[-1], np.where(old, recipe, -3), [size]])
    seams = np.flatnonzero(np.diff(order) != 1)
    support = piece.support.take(recipe, mode="clip")
    support[widen(seams, _SEAM, len(sites))] = np.nan
    # The new index of each old site, wild ones included, from which the walk need not move.
    sources = np.r_[-MARGIN:0, recipe, size : size + MARGIN] + MARGIN
    steady = np.ones(len(sources), bool)
    steady[widen(seams + MARGIN, readings.span(_FLANK), len(sources))] = False
    moved = np.full(size + 2 * MARGIN, FAR, np.int32)
    moved[sources[steady]] = np.flatnonzero(steady) - MARGIN
    path = np.where(piece.path > FAR, moved.take(piece.path + MARGIN, mode="clip"), FAR)
    stale = (path == FAR) & ((piece.path > FAR) | (len(seams) > 0 and np.sum(~old) > 12))
    return Piece(sites, *relocate(readings, sites, Placement(path, piece.fit), stale), support)


def _review(readings: Readings, piece: Piece) -> tuple[np.ndarray, list[_Edit]]:
    """The support of every site, and the best edit near each unreviewed one, if it gains."""
    cores = []
    for site in np.flatnonzero(np.isnan(np.append(piece.support, piece.support[-1]))):
        if not cores or site >= cores[-1] + CORE:
            cores.append(int(site))
    support, proposals = piece.support.copy(), []
    for window, gains in _contests(readings, piece, cores):
        due = support[window.core : window.core + CORE]
        due[np.isnan(due)] = np.inf
        start, removed, added = (x[1:] for x in window.changes)
        blamed = np.clip(window.offset + start - (removed == 0), 0, len(support) - 1)
        sites = np.arange(blamed.min(), (blamed + np.maximum(removed, 1)).max())[:, None]
        blames = (sites >= blamed) & (sites < blamed + np.maximum(removed, 1))
        odds = -np.logaddexp.reduce(np.where(blames, gains[1:], -np.inf), axis=1)
        support[sites[:, 0]] = np.fmin(support[sites[:, 0]], odds)
        best = int(gains[1:].argmax())
        if gains[1 + best] > _MIN_GAIN:
            new = window.words[1 + best, start[best] :][: added[best]]
            site = window.offset + int(start[best])
            proposals.append(_Edit(gains[1 + best], site, int(removed[best]), new))
    return support, proposals


def _contests(
    readings: Readings, piece: Piece, cores: list[int]
) -> Iterator[tuple[_Window, np.ndarray]]:
    """Each core's window and the gains of its words, for as long as the budget lasts."""
    order = np.argsort(piece.path.astype(np.int16), kind="stable")
    ordered = piece.path[order]
    for start in range(0, len(cores), 64):
        if readings.budget.used(1):
            return
        windows = [_window(readings, piece, x, order, ordered) for x in cores[start : start + 64]]
        yield from zip(windows, _gains(readings, windows), strict=True)


def _window(
    readings: Readings, piece: Piece, core: int, order: np.ndarray, ordered: np.ndarray
) -> _Window:
    flank, size = min(readings.span(_FLANK), 10), len(piece.sites)
    low, high = core - flank, core + CORE + flank
    zone = np.pad(piece.sites, flank + CORE, constant_values=WILD)[low + flank + CORE :]
    left = [LEFT] * 2 if low > 0 else [WILD] * 2
    right = [RIGHT] * 2 + [DEAD] * MAX_GROWTH if high < size else [WILD] * (2 + MAX_GROWTH)
    strip = np.concatenate([left, zone[: high - low], right])
    words, changes = rivals(strip, flank + 2, readings.num_colours)
    first, last = np.searchsorted(ordered, np.array([low, high], ordered.dtype))
    readings.budget.spend(5e5 + 3000 * len(words))
    lane = crossings(readings, piece, np.sort(order[first:last]), (core, core + CORE), low, high)
    return _Window(core, low - 2, words, changes, lane)


def crossings(
    readings: Readings, piece: Piece, times: np.ndarray, core: tuple[int, int], low: int, high: int
) -> np.ndarray:
    """The stays in low..high-1 that come near the core, each pinned to the side it opens on.

    Those that go from one side to the other tell the most, and come first.
    """
    if not len(times):
        return np.array([RESTART])
    path, starts = piece.path, np.flatnonzero(readings.starts_among(times))
    near = (path[times] >= core[0] - _NEAR) & (path[times] < core[1] + _NEAR)
    kept = np.logical_or.reduceat(near, starts)
    firsts, lasts = times[starts][kept], times[np.append(starts[1:], 0) - 1][kept]
    outside = path.take(np.stack([firsts - 1, lasts + 1]), mode="clip")
    pins = np.full(outside.shape, RESTART)
    pins[(outside > FAR) & (outside < low) & (low > 0)] = LEFT
    pins[(outside >= high) & (high < len(piece.sites))] = RIGHT
    pins[readings.starts.take(np.stack([firsts, lasts + 1]), mode="wrap")] = RESTART
    order = np.argsort(pins[0] == pins[1], kind="stable")
    order = order[
        : 1 + np.searchsorted(np.cumsum((lasts - firsts)[order]), 4 * readings.effort.steps)
    ]
    stays = (
        [pins[0, i], *range(firsts[i], lasts[i] + 1), pins[1, i], RESTART] for i in order.tolist()
    )
    return np.array([RESTART, *itertools.chain.from_iterable(stays)])


def _gains(readings: Readings, windows: list[_Window]) -> list[np.ndarray]:
    """Each word's log-posterior less that of word 0. Close contests get more of the record."""
    gains = [np.zeros(len(window.words)) for window in windows]
    contests = {index: np.arange(len(window.words)) for index, window in enumerate(windows)}
    for steps in readings.effort.steps * np.array([1, 3, 12]) // 3:
        words = [windows[i].words[rows] for i, rows in contests.items()]
        scores = score_all(readings, words, [windows[i].lane[:steps] for i in contests])
        for (i, rows), values in zip(list(contests.items()), scores, strict=True):
            values = values - readings.cost(windows[i].words[rows]).sum(axis=1)
            gains[i][rows] = values - values[0]
            close = gains[i] > gains[i].max() - _DECISIVE
            contests[i] = np.union1d(0, np.flatnonzero(close))
            if len(windows[i].lane) <= steps or close.sum() == 1:
                del contests[i]
    return gains


def _apply(readings: Readings, piece: Piece, proposals: list[_Edit]) -> Piece:
    """Make the best edits that are apart from each other, and place the walk again near them."""
    flank, support, chosen = readings.span(_FLANK), piece.support.copy(), []
    for edit in sorted(proposals, key=lambda edit: -edit.gain):
        support[max(edit.site - 1, 0) : edit.site + edit.removed + 1] = np.nan
        gaps = (
            max(edit.site - x.site - x.removed, x.site - edit.site - edit.removed) for x in chosen
        )
        if min(gaps, default=flank) >= flank:
            chosen.append(edit)
    size = len(piece.sites)
    recipe = np.arange(size)
    for _, site, removed, new in sorted(chosen, key=lambda edit: -edit.site):
        recipe = np.concatenate([recipe[:site], size + new, recipe[site + removed :]])
    piece = dataclasses.replace(piece, support=support)
    return rebuild(readings, piece, np.arange(readings.num_colours), recipe)
