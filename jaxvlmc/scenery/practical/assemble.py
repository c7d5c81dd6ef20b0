"""The search: build one piece, then draft again wherever it explains the record badly."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxvlmc.scenery.practical.grow import STEPS, grow, seed
from jaxvlmc.scenery.practical.join import remove_loops, sever, splice
from jaxvlmc.scenery.practical.locate import FAR
from jaxvlmc.scenery.practical.polish import Piece, polish
from jaxvlmc.scenery.practical.readings import Readings
from jaxvlmc.scenery.practical.strips import widen

_PATIENCE = 12  # failed drafts allowed, besides one for every 50 sites
_MISFIT = -7  # the log-likelihood ratio of 8 readings below which they are badly explained
_DOUBT = 8  # the support below which a site may be to blame for that
_NEARBY = 64  # a draft sees the readings made within this many sites of its place
_CLOSED = 0.05  # the weight of a reading beyond the ends, once the search is over


class _Job(NamedTuple):
    """A place to draft again: from a flank that leads to `site`, or else from a seed at `time`."""

    weight: float
    flank: np.ndarray
    site: int = -1
    time: int = -1


def assemble(readings: Readings) -> Piece:
    """The most probable scenery that the search finds, with every site reviewed."""
    times = np.arange(len(readings))
    seeds = (
        seed(readings, part[:STEPS])
        for part in np.array_split(times, min(3, 1 + len(times) // STEPS))
    )
    sites = _grow_both_ways(readings, max(seeds, key=lambda found: found[1])[0], None)
    piece, tried, failures = sever(readings, polish(readings, sites)), set(), 0.0
    while failures < _PATIENCE + len(piece.sites) / 50:
        jobs = sorted(_jobs(readings, piece), key=lambda job: -job.weight)
        job = next((job for job in jobs if (job.flank.tobytes(), job.time) not in tried), None)
        if job is None:
            break
        tried.add((job.flank.tobytes(), job.time))
        mended = splice(readings, piece, _draft(readings, piece, job))
        piece = piece if mended is None else sever(readings, mended)
        failures += 1 if mended is None else 0.25
    piece = remove_loops(readings, piece)
    # A wild site would stand in for a true end site that was visited only once or twice.
    support = np.where(piece.support < 0, np.nan, piece.support)
    support[:6] = support[-6:] = np.nan
    return polish(dataclasses.replace(readings, wild=_CLOSED), piece.sites, support)


def _grow_both_ways(readings: Readings, sites: np.ndarray, known: np.ndarray | None) -> np.ndarray:
    for _ in range(2):
        longer = grow(readings, sites, known)
        sites = max(sites, longer[min(4, max(len(longer) - len(sites), 0)) :], key=len)[::-1]
    return sites


def _draft(readings: Readings, piece: Piece, job: _Job) -> Piece:
    """Grow and polish a patch, on the readings that are unexplained or made near its place."""
    places = [job.site] if job.time < 0 else [0, len(piece.sites)]
    nearby = np.any([np.abs(piece.path - place) < readings.span(_NEARBY) for place in places], 0)
    times = widen(np.flatnonzero(nearby | (piece.path == FAR)), 32, len(readings))
    local = readings.at(times)
    if job.time < 0:
        sites = max(job.flank, grow(local, job.flank, piece.sites), key=len)
    else:
        sites = seed(readings, np.arange(job.time, min(job.time + STEPS, len(readings))))[0]
        sites = _grow_both_ways(local, sites, piece.sites)
    patch = polish(local, sites)
    path, fit = np.full_like(piece.path, FAR), np.zeros_like(piece.fit)
    path[times], fit[times] = patch.path, patch.fit
    return dataclasses.replace(patch, path=path, fit=fit)


def _jobs(readings: Readings, piece: Piece) -> Iterator[_Job]:
    """Approach each troubled place from both sides, and seed in each long unexplained time."""
    size = readings.span(20)
    lost = np.flatnonzero(np.diff(piece.path == FAR, prepend=False, append=False)).reshape(-1, 2)
    for site, weight in _trouble(piece, lost):
        for back, share in ((4, 1), (10, 1 / 4)):
            left, right = piece.sites[: max(site - back + 1, 0)], piece.sites[site + back :][::-1]
            for side in (left, right):
                if len(side) >= readings.span(12):
                    yield _Job(weight * share, side[-size:], site=site)
    for start, stop in lost[lost[:, 1] - lost[:, 0] > 150].tolist():
        yield _Job((stop - start) / 3, piece.sites[:0], time=(start + stop) // 2 // STEPS * STEPS)


def _trouble(piece: Piece, lost: np.ndarray) -> Iterator[tuple[int, float]]:
    """Where the walk gets lost or doubtful sites explain it badly, and for how many steps."""
    size = len(piece.sites)
    places = np.clip(piece.path, 0, size - 1)
    misfit = (np.convolve(piece.fit, np.ones(8), "same") < _MISFIT) & (piece.path > FAR)
    doubtful = np.convolve(piece.support < _DOUBT, np.ones(9))[4:-4] > 0
    weights = np.bincount(places[misfit], minlength=size) * doubtful
    for neighbours in (lost[:, 0] - 1, lost[:, 1]):
        exists = (neighbours >= 0) & (neighbours < len(places))
        np.add.at(weights, places[neighbours[exists]], np.diff(lost)[exists, 0])
    while weights.max() > 0:
        site = int(weights.argmax())
        around = slice(max(site - 6, 0), site + 7)
        yield site, float(weights[around].sum())
        weights[around] = 0
