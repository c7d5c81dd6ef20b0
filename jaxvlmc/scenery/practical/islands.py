"""Append stretches that share no sites with the piece, on the side where the walk went to them.

The sites in between were passed too seldom to be recovered, and are left out.
"""

from typing import NamedTuple

import numpy as np

from jaxvlmc.scenery.practical.locate import FAR, locate
from jaxvlmc.scenery.practical.polish import Piece, polish, rebuild
from jaxvlmc.scenery.practical.readings import GROWING, Readings

_MIN_GAIN = 30  # in log-posterior
_PROOF = 15  # the log-likelihood ratio below which a stay may be at a similar place


class _Link(NamedTuple):
    """Sites that the walk reaches in `gap` steps from the piece's left or right end."""

    gap: int
    on_right: bool
    sites: np.ndarray
    """In order of their distance from the piece."""


def attach(readings: Readings, piece: Piece, islands: list[np.ndarray]) -> Piece:
    """Append the islands that explain lost readings, the nearest in time first."""
    while islands and not readings.budget.used(GROWING):
        links = [_link(readings, piece, sites) for sites in islands]
        useful = sorted((link.gap, k, link) for k, link in enumerate(links) if link)
        if not useful:
            break
        link, islands = useful[0][2], [islands[k] for _, k, _ in useful[1:]]
        own, new = np.split(np.arange(len(piece.sites) + len(link.sites)), [len(piece.sites)])
        recipe = np.append(own, new) if link.on_right else np.append(new[::-1], own)
        piece = polish(readings, rebuild(readings, piece, link.sites, recipe))
    return piece


def _link(readings: Readings, piece: Piece, sites: np.ndarray) -> _Link | None:
    """The stretch of `sites` that gains most on the lost readings, and how the walk got there."""
    lost = np.flatnonzero(piece.path == FAR)
    places, fit = locate(readings, sites, lost)
    on = (places >= 0) & (places < len(sites))
    worth = np.bincount(places[on], fit[on], len(sites)) - readings.cost(sites)
    totals = np.append(0, np.cumsum(worth))
    high = int(np.argmax(totals - np.minimum.accumulate(totals)))
    low = int(np.argmin(totals[: high + 1]))
    if totals[high] - totals[low] < _MIN_GAIN:
        return None
    path, fits = np.full(len(readings), FAR), np.zeros(len(readings))
    fits[lost] = fit
    path[lost] = np.where((places >= low) & (places < high), places - low, FAR)
    here, there = _sure_times(readings, piece.path, piece.fit), _sure_times(readings, path, fits)
    times = np.union1d(here, there)
    changes = np.diff(np.isin(times, there)) & (np.diff(np.cumsum(readings.starts)[times]) == 0)
    pairs = np.stack([times[:-1], times[1:]])[:, changes]
    if not pairs.size:
        return None
    gaps = pairs[1] - pairs[0]
    # At each time of a pair, one of the two paths is FAR, which is below every site.
    exit_, entry = (np.average(x[pairs].max(axis=0), weights=1 / gaps) for x in (piece.path, path))
    stretch = sites[low:high][:: 1 if entry < (high - low) / 2 else -1]
    return _Link(int(gaps.min()), bool(exit_ > len(piece.sites) / 2), stretch)


def _sure_times(readings: Readings, path: np.ndarray, fit: np.ndarray) -> np.ndarray:
    times = np.flatnonzero(path > FAR)
    stays = np.cumsum(readings.starts_among(times))
    return times[np.bincount(stays, fit[times])[stays] > _PROOF]
