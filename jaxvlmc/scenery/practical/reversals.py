"""Find the stretches of a piece that lie the wrong way round, and reverse them.

Frequent jumps let a path cross such a stretch at little cost, so a drawn path does not show it.
But near its ends, the readings before a time and those after it put the walk at different places.
"""

import dataclasses

import numpy as np

from jaxvlmc.scenery.practical.join import log_posterior
from jaxvlmc.scenery.practical.locate import FAR, predict
from jaxvlmc.scenery.practical.polish import Piece, place, polish
from jaxvlmc.scenery.practical.readings import GROWING, Readings
from jaxvlmc.scenery.practical.strips import widen

_CLOSE, _DISTANT = 4, 20  # distances between the two places are clipped to this range
_SHORTEST = 8  # shorter stretches are left to polishing
_SEAM = 6  # sites reviewed again on each side of a cut
_MIN_GAIN = 3  # in log-posterior


def reverse_stretches(readings: Readings, piece: Piece, patience: int = 4) -> Piece:
    """Try the reversals that most reconcile past and future, and keep those that score better.

    It stops when `patience` of them in a row have failed.
    """
    times = np.arange(len(readings))
    while not readings.budget.used(GROWING):
        places = past_and_future(readings, piece.sites)
        places = places[:, (places > FAR).all(axis=0)]
        gains = reversal_gains(np.clip(places, 0, len(piece.sites) - 1), len(piece.sites))
        readings.budget.spend(3e5 * len(piece.sites))
        needed = log_posterior(readings, piece.sites, times) + _MIN_GAIN
        for _ in range(patience):
            start, stop = divmod(int(gains.argmax()), len(gains))
            if gains[start, stop] <= 0:
                return piece
            gains[max(start - _SEAM, 0) : start + _SEAM, max(stop - _SEAM, 0) : stop + _SEAM] = 0
            rival = _reversed(readings, piece, start, stop)
            if log_posterior(readings, rival.sites, times) > needed:
                piece = rival
                break
        else:
            break
    return piece


def past_and_future(readings: Readings, sites: np.ndarray) -> np.ndarray:
    """The walk's likeliest place at each time, by the earlier readings and by the later ones."""
    times = np.arange(len(readings))
    return np.stack([predict(readings, sites, times[::way])[::way] for way in (1, -1)])


def reversal_gains(pairs: np.ndarray, size: int) -> np.ndarray:
    """Entry (i, j) is how much closer the pairs of sites come, in all, if i..j-1 are reversed."""
    cuts, gains = np.arange(size + 1), np.zeros((size + 1, size + 1))
    distinct, counts = np.unique(np.sort(pairs, axis=0), axis=1, return_counts=True)
    for x, y, count in zip(*distinct.tolist(), counts.tolist(), strict=True):
        before, between, after = slice(x + 1), slice(x + 1, y + 1), slice(y + 1, None)
        for starts, stops in ((before, between), (between, after)):  # x moves, or else y
            distances = np.abs(cuts[starts, None] + cuts[stops] - 1 - x - y)
            gain = min(max(y - x, _CLOSE), _DISTANT) - distances.clip(_CLOSE, _DISTANT)
            gains[starts, stops] += count * gain
    return np.triu(gains, _SHORTEST)


def _reversed(readings: Readings, piece: Piece, start: int, stop: int) -> Piece:
    order = np.r_[:start, stop - 1 : start - 1 : -1, stop : len(piece.sites)]
    support = piece.support[order]
    support[widen(np.array([start, stop]), _SEAM, len(order))] = np.nan
    placed = place(readings, piece.sites[order])
    return polish(readings, dataclasses.replace(placed, support=support))
