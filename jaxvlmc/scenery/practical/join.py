"""Edits too large for polishing: splice in a patch, remove a loop, cut a false joint."""

import itertools
from collections.abc import Iterator

import numpy as np

from jaxvlmc.scenery.practical.locate import FAR, explain
from jaxvlmc.scenery.practical.polish import Piece, polish, rebuild
from jaxvlmc.scenery.practical.readings import GROWING, Readings
from jaxvlmc.scenery.practical.strips import widen

_MAX_READINGS = 12_000  # that judge a loop
_JOINTS = 4  # the longest shared stretches, in which a patch may be joined
_APART = 6  # the fewest sites between two loops that are removed together


def splice(readings: Readings, piece: Piece, patch: Piece) -> Piece | None:
    """The most probable recombination of the two, if it is more probable than `piece`."""
    size, sites = len(piece.sites), np.append(piece.sites, patch.sites)
    inside = np.clip(piece.path, 0, size - 1)[piece.path > FAR]
    worth = np.bincount(inside, piece.fit[piece.path > FAR], size) - readings.cost(piece.sites)
    recipes, affected = {piece.sites.tobytes(): np.arange(size)}, np.zeros(size, bool)
    for recipe in _recombinations(piece.sites, patch.sites, readings.span(8)):
        dropped = ~np.isin(np.arange(size), recipe)
        if worth[dropped].sum() < patch.fit[patch.path > FAR].sum():
            affected |= dropped
            recipes.setdefault(sites[recipe].tobytes(), recipe)
    if len(recipes) == 1:
        return None
    relevant = (patch.path > FAR) | (piece.path > FAR) & affected.take(piece.path, mode="clip")
    times = widen(np.flatnonzero(relevant), 2 * readings.effort.overlap, len(readings))
    values = [log_posterior(readings, sites[recipe], times) for recipe in recipes.values()]
    if max(values) < values[0] + 1:
        return None
    recipe = list(recipes.values())[int(np.argmax(values))]
    return polish(readings, rebuild(readings, piece, patch.sites, recipe))


def sever(readings: Readings, piece: Piece) -> Piece:
    """Keep the most visited part between joints that the walk is never seen to pass."""
    size, depth = len(piece.sites), readings.span(6)
    times = np.flatnonzero(piece.path > FAR)
    path = np.clip(piece.path[times], 0, size - 1)
    breaks = readings.starts_among(times, 200)[1:] | (np.abs(np.diff(path)) > 32)
    passed = np.zeros(size, bool)
    for stay in np.split(path, np.flatnonzero(breaks) + 1) if len(path) else []:
        passed[stay.min() + depth : max(stay.max() + 1 - depth, 0)] = True
    edges = np.flatnonzero(np.diff(passed, prepend=False, append=False)).reshape(-1, 2)
    if not len(edges):
        return piece
    visits = np.append(0, np.cumsum(np.bincount(path, minlength=size)))
    low, high = edges[np.argmax(visits[edges[:, 1]] - visits[edges[:, 0]])]
    low = low - depth if low > 2 * depth else 0
    high = high + depth if high < size - 2 * depth else size
    if high - low == size:
        return piece
    return polish(readings, rebuild(readings, piece, piece.sites[:0], np.arange(low, high)))


def remove_loops(readings: Readings, piece: Piece) -> Piece:
    """Delete doubtful stretches that end as they began, where that raises the posterior.

    Growth makes these when it follows the walk back and forth instead of onwards.
    """
    sites, echo = piece.sites, readings.span(3)
    doubts = np.append(0, np.cumsum(piece.support < 5))
    found = [
        (_gain_of_deleting(readings, piece, start, start + size), start, start + size)
        for size in range(5, 25)
        for start in range(len(sites) - size - echo)
        if doubts[start + size + echo] > doubts[start]
        and np.array_equal(sites[start : start + echo], sites[start + size :][:echo])
        and (start == 0 or sites[start - 1] != sites[start + size - 1])
        and not readings.budget.used(GROWING)
    ]
    kept = np.ones(len(sites), bool)
    for gain, start, stop in sorted(found, reverse=True):
        if gain > 1 and kept[max(start - _APART, 0) : stop + _APART].all():
            kept[start:stop] = False
    return polish(readings, rebuild(readings, piece, sites[:0], np.flatnonzero(kept)))


def _gain_of_deleting(readings: Readings, piece: Piece, start: int, stop: int) -> float:
    near = np.flatnonzero((piece.path >= start - 4) & (piece.path < stop + 8))
    times = widen(near, readings.effort.overlap, len(readings))[:_MAX_READINGS]
    left, right = piece.sites[:start][-16:], piece.sites[stop:][:16]
    before = log_posterior(readings, np.concatenate([left, piece.sites[start:stop], right]), times)
    return log_posterior(readings, np.append(left, right), times) - before


def log_posterior(readings: Readings, sites: np.ndarray, times: np.ndarray) -> float:
    """The log-likelihood ratio of the readings at `times`, plus the log prior of the sites."""
    return explain(readings, sites, times).sum(dtype=float) - readings.cost(sites).sum()


def _recombinations(piece: np.ndarray, patch: np.ndarray, overlap: int) -> Iterator[np.ndarray]:
    """Indices into the piece followed by the patch: the patch, alone or continued by the piece."""
    own, others = np.arange(len(piece)), len(piece) + np.arange(len(patch))
    yield others
    for direction in (1, -1):
        indices = others[::direction]
        shared = _shared_stretches(piece, patch[::direction], overlap)[:_JOINTS]
        for i, j in shared:
            yield np.append(own[:i], indices[j:])
            yield np.append(indices[:j], own[i:])
        for (i, j), (k, m) in itertools.permutations(shared, 2):
            if i < k and j < m:
                yield np.concatenate([own[:i], indices[j:m], own[k:]])


def _shared_stretches(first: np.ndarray, second: np.ndarray, size: int) -> list[tuple[int, int]]:
    """The middles in each array of common stretches of `size` sites or more, longest first."""
    found, lengths = [], np.zeros(len(first) + 1, int)
    for j, colour in enumerate([*second, -1]):
        longer = np.append(0, np.where(first == colour, lengths[:-1] + 1, 0))
        for i in np.flatnonzero((lengths >= size) & (np.append(longer[1:], 0) == 0)):
            found.append((lengths[i], int(i - lengths[i] // 2), int(j - lengths[i] // 2)))
        lengths = longer
    return [(i, j) for _, i, j in sorted(found, reverse=True)]
