"""The search: build one piece, mend it, and resample the stretches that stay weak."""

import dataclasses
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxvlmc.scenery.practical.consensus import consensus
from jaxvlmc.scenery.practical.doubts import WEAK_SUPPORT
from jaxvlmc.scenery.practical.grow import MAX_SITES, grow, seed
from jaxvlmc.scenery.practical.islands import attach
from jaxvlmc.scenery.practical.join import remove_loops, sever, splice
from jaxvlmc.scenery.practical.law import Law, learn
from jaxvlmc.scenery.practical.locate import FAR, Placement, relocate
from jaxvlmc.scenery.practical.polish import Piece, place, polish, rebuild, reviewed
from jaxvlmc.scenery.practical.readings import GROWING, MENDING, Budget, Readings, frequencies
from jaxvlmc.scenery.practical.refill import refill
from jaxvlmc.scenery.practical.reversals import reverse_stretches
from jaxvlmc.scenery.practical.scaffold import scaffold
from jaxvlmc.scenery.practical.strips import widen

_PATIENCE = 12  # failed drafts allowed, besides one for every 50 sites
_MISFIT = -7  # the log-likelihood ratio of 8 readings below which they are badly explained
_DOUBT = 8  # the support below which a site may be to blame for that
_NEARBY = 64  # a draft sees the readings made within this many sites of its place
_ISLAND = 30  # a patch with more sites is kept, in case nothing else explains its readings
_ROUNDS = 3, 7  # of resampling: if few sites are erased, and otherwise
_FEW = 20
_VOTERS = 5  # the last drafts, whose consensus is the result
_WITH_ROUNDS = 1.25  # the limit on work for the search and the rounds, over that for the search
_SHORT = 30_000  # with more readings, the rounds get only what the search left


class _Job(NamedTuple):
    """A place to draft again: from a flank that leads to `site`, or else from a seed at `time`."""

    weight: float
    flank: np.ndarray
    site: int = -1
    time: int = -1


def assemble(readings: Readings, law: Law | None) -> tuple[Readings, Piece, Law | None]:
    """The scenery that the search ends with. A `law` is learnt along with it."""
    sites = _best_seed(readings)
    if law is not None:
        piece = polish(readings, place(readings, _grow_both_ways(readings, sites, None, 18)))
        readings, law = _adapt(readings, piece, law, 20_000)
        sites = max(sites, piece.sites[4:-4], key=len)
    piece = polish(readings, place(readings, _grow_both_ways(readings, sites, None)))
    readings, law = _adapt(readings, piece, law, 20_000)
    piece = remove_loops(readings, _mend(readings, piece))
    readings, law = _adapt(readings, piece, law, 110_000)
    piece = resample(readings, piece)
    placement = Placement(piece.path, piece.fit)
    for _ in range(2):  # one draw can put the walk far away by chance, when it lingers near an end
        placement = relocate(readings, piece.sites, placement, placement.path == FAR)
    return readings, Piece(piece.sites, *placement, piece.support), law


def _best_seed(readings: Readings) -> np.ndarray:
    """The best of a few seeds at evenly spaced times."""
    count = min(3, 1 + len(readings) // readings.effort.steps)
    seeds = (seed(readings, len(readings) * k // count) for k in range(count))
    return max(seeds, key=lambda found: found[1])[0]


def resample(readings: Readings, piece: Piece) -> Piece:
    """Order the sure stretches and draw the weak ones again, in rounds, and take the consensus."""
    share = _WITH_ROUNDS if len(readings) <= _SHORT else 1
    left = share * readings.budget.limit - readings.budget.spent
    rounds = dataclasses.replace(readings, budget=Budget(left, readings.budget.report))
    drafts, erased = [piece.sites], 0
    while len(drafts) <= _ROUNDS[erased > _FEW] and not rounds.budget.used(GROWING):
        piece = polish(rounds, piece)
        if readings.jumps_often and len(drafts) > 1:
            piece = reverse_stretches(rounds, piece, patience=2)
        laid, old = scaffold(rounds, piece)
        piece, erased = refill(rounds, laid, old), sum(map(len, old))
        drafts.append(piece.sites)
    recipe = consensus(drafts[-_VOTERS:], readings.variety)
    return reviewed(readings, rebuild(readings, piece, np.arange(readings.num_colours), recipe))


def _adapt(
    readings: Readings, piece: Piece, law: Law | None, size: int
) -> tuple[Readings, Law | None]:
    """Take the colours' frequencies from the piece, and the law from `size` readings on it."""
    if len(piece.sites) > math.sqrt(len(readings)) / 2:
        counts = np.bincount(piece.sites, minlength=readings.num_colours)
        readings = dataclasses.replace(readings, frequencies=frequencies(counts))
    if law is None:
        return readings, None
    law = learn(readings, piece, law, size)
    return readings.under(law.pmf, law.values[2]), law


def _mend(readings: Readings, piece: Piece) -> Piece:
    """Splice in new drafts of the worst places, until too many have failed.

    With frequent jumps, growth often cannot cross a thinly visited stretch. What was found beyond
    it is then kept, as is what gets severed, and attached at the end.
    """
    islands, piece = [piece.sites], sever(readings, piece)
    tried, failures, seeded = set(), 0.0, np.zeros(len(readings), bool)
    patience = _PATIENCE * (3 if readings.jumps_often else 1)
    while failures < patience + len(piece.sites) / 50 and not readings.budget.used(MENDING):
        jobs = (job for job in _jobs(readings, piece) if job.time < 0 or not seeded[job.time])
        jobs = [job for job in jobs if (job.flank.tobytes(), job.time) not in tried]
        if not jobs:
            break
        job = max(jobs, key=lambda job: job.weight)
        tried.add((job.flank.tobytes(), job.time))
        patch = _draft(readings, piece, job)
        mended = splice(readings, piece, patch)
        if readings.jumps_often and len(patch.sites) > _ISLAND:
            islands.append(patch.sites)
            seeded |= patch.path > FAR
        failures += 1 if mended is None else 0.25
        if mended is None:
            continue
        if readings.jumps_often:
            mended = reverse_stretches(readings, mended, patience=1)
        piece = sever(readings, mended)
        if len(piece.sites) < len(mended.sites) - _ISLAND:
            islands.append(mended.sites)
    if not readings.jumps_often:
        return piece
    return reverse_stretches(readings, attach(readings, piece, islands))


def _grow_both_ways(
    readings: Readings, sites: np.ndarray, known: np.ndarray | None, most: int = MAX_SITES
) -> np.ndarray:
    for _ in range(2):
        longer = grow(readings, sites, known, most)
        sites = max(sites, longer[min(4, max(len(longer) - len(sites), 0)) :], key=len)[::-1]
    return sites


def _draft(readings: Readings, piece: Piece, job: _Job) -> Piece:
    """Grow and polish a patch, on the readings that are unexplained or made near its place."""
    places = [job.site] if job.time < 0 else [0, len(piece.sites)]
    nearby = np.any([np.abs(piece.path - place) < readings.span(_NEARBY) for place in places], 0)
    wanted = np.flatnonzero(nearby | (piece.path == FAR))
    times = widen(wanted, readings.effort.overlap, len(readings))
    local = readings.at(times)
    if job.time < 0:
        sites = max(job.flank, grow(local, job.flank, piece.sites), key=len)
    else:
        sites = seed(readings, job.time)[0]
        sites = _grow_both_ways(local, sites, piece.sites)
    patch = polish(local, place(local, sites))
    path, fit = np.full_like(piece.path, FAR), np.zeros_like(piece.fit)
    path[times], fit[times] = patch.path, patch.fit
    return dataclasses.replace(patch, path=path, fit=fit)


def _jobs(readings: Readings, piece: Piece) -> Iterator[_Job]:
    """Approach each troubled place from both sides, and seed in each long unexplained time."""
    size, steps = readings.span(20), readings.effort.steps
    lost = np.flatnonzero(np.diff(piece.path == FAR, prepend=False, append=False)).reshape(-1, 2)
    for site, weight in _trouble(readings, piece, lost):
        for back, share in ((4, 1), (10, 1 / 4)):
            left, right = piece.sites[: max(site - back + 1, 0)], piece.sites[site + back :][::-1]
            for side in (left, right):
                if len(side) >= readings.span(12):
                    yield _Job(weight * share, side[-size:], site=site)
    for start, stop in lost[lost[:, 1] - lost[:, 0] > 150].tolist():
        yield _Job((stop - start) / 3, piece.sites[:0], time=(start + stop) // 2 // steps * steps)


def _trouble(readings: Readings, piece: Piece, lost: np.ndarray) -> Iterator[tuple[int, float]]:
    """Where the walk gets lost or doubtful sites explain it badly, and for how many steps."""
    size = len(piece.sites)
    places = np.clip(piece.path, 0, size - 1)
    misfit = (np.convolve(piece.fit, np.ones(8), "same") < _MISFIT) & (piece.path > FAR)
    doubtful = np.convolve(piece.support < _DOUBT, np.ones(9))[4:-4] > 0
    weights = np.bincount(places[misfit], minlength=size) * doubtful
    if readings.jumps_often:  # jumps hide a wrong stretch, which then shows only as weak
        weights += 2 * (piece.support < WEAK_SUPPORT)
    for neighbours in (lost[:, 0] - 1, lost[:, 1]):
        exists = (neighbours >= 0) & (neighbours < len(places))
        np.add.at(weights, places[neighbours[exists]], np.diff(lost)[exists, 0])
    while weights.max() > 0:
        site = int(weights.argmax())
        around = slice(max(site - 6, 0), site + 7)
        yield site, float(weights[around].sum())
        weights[around] = 0
