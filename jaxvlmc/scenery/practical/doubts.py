"""Reasons not to trust a result: ways in which the fitted walk is not as the model says."""

import math

import numpy as np

from jaxvlmc.scenery.compare import longest_repeat
from jaxvlmc.scenery.practical.locate import FAR
from jaxvlmc.scenery.practical.polish import Piece
from jaxvlmc.scenery.practical.readings import GROWING, Readings

WEAK_SUPPORT = 3.0
"""Below this support, a site is wrong with a probability of about 5% or more."""

_ASIDE = 4  # how far the walk must get from a site to have crossed it


def doubts(readings: Readings, piece: Piece, misread: float) -> tuple[str, ...]:
    """A sentence for each test that the piece and its path fail."""
    size, seen = len(piece.sites), readings.colours >= 0
    placed = seen & (piece.path >= 0) & (piece.path < size)
    contradictions = np.sum(piece.sites[piece.path[placed]] != readings.colours[placed])
    mismatched = contradictions / max(placed.sum(), 1)
    lost, weak = np.sum(seen & ~placed), np.mean(~(piece.support >= WEAK_SUPPORT))
    linked = (piece.path[1:] > FAR) & (piece.path[:-1] > FAR) & ~readings.starts[1:]
    moves = np.sign(np.diff(piece.path)[linked])
    repeat, once = longest_repeat(piece.sites), np.mean(crossed_once(piece.path[placed], size))
    # With frequent jumps or three colours, more errors are too large for the support to see.
    most_weak = 0.06 if readings.jumps_often else 0.12 if readings.variety == 3 else 0.2
    tests = {
        "The search reached its limit on work before it had finished.": readings.budget.used(
            GROWING
        ),
        "With two colours, or one that prevails, wrong sceneries fit almost as well.": (
            readings.variety == 2
        ),
        f"The walk cannot be placed on this scenery for {lost / seen.sum():.1%} of the record.": (
            lost > max(0.002 * seen.sum(), 20)
        ),
        "The walk leaps between places that are far apart on this scenery.": _leaps(
            readings, piece
        ),
        "Some records share no stretch with the rest, so their place is unknown.": (
            _falls_apart(readings, piece)
        ),
        f"{weak:.0%} of the sites are weakly supported.": weak > most_weak,
        f"The walk crossed {once:.0%} of the sites only once, which may hide missing stretches.": (
            once > 0.3 and np.mean(piece.support < 2 * WEAK_SUPPORT) > 0.2
        ),
        f"{mismatched:.1%} of the readings contradict the scenery, but misread is {misread:g}.": (
            mismatched > 1.5 * misread + 0.005
        ),
        "The walk drifts one way, but its step law is taken to be symmetric.": (
            abs(moves.sum()) > 3 * math.sqrt(np.abs(moves).sum())
        ),
        f"A stretch of {repeat} sites occurs twice, so the walk's place is ambiguous.": (
            repeat > math.log(1000 * size**2, readings.variety)
        ),
    }
    return tuple(doubt for doubt, holds in tests.items() if holds)


def crossed_once(path: np.ndarray, size: int) -> np.ndarray:
    """Whether all times well to one side of each site come before all those well to the other.

    On one crossing, a stretch that reads like the walk turning back can be left out at little cost,
    and it may be too long for the local edits that give the support. Drift makes this common.
    """
    times = np.arange(len(path))
    first, last = np.full(size + 2 * _ASIDE, np.inf), np.full(size + 2 * _ASIDE, -np.inf)
    np.minimum.at(first, path + _ASIDE, times)
    np.maximum.at(last, path + _ASIDE, times)

    def rightwards(order: int) -> np.ndarray:
        left = np.maximum.accumulate(last[::order])[:size]
        right = np.minimum.accumulate(first[::-order])[:size][::-1]
        return ((left < right) & np.isfinite(right - left))[::order]

    return rightwards(1) | rightwards(-1)


def _leaps(readings: Readings, piece: Piece) -> bool:
    """Whether the path ever gets further between two sightings than a walk could."""
    times, sizes = np.flatnonzero(piece.path > FAR), np.arange(len(readings.step_probs))
    variance = 2 * readings.step_probs @ sizes**2
    reach = 4 + sizes[-1] + 4 * np.sqrt(variance * np.diff(times))
    same_record = np.diff(np.cumsum(readings.starts)[times]) == 0
    return bool(np.any(same_record & (np.abs(np.diff(piece.path[times])) > reach)))


def _falls_apart(readings: Readings, piece: Piece) -> bool:
    """Whether the ranges of the records, less their weak sites, leave a gap between them."""
    sure = np.flatnonzero(piece.support >= WEAK_SUPPORT)
    times = np.flatnonzero(np.isin(piece.path, sure))
    firsts = np.flatnonzero(np.diff(np.cumsum(readings.starts)[times], prepend=0))
    ranks = np.searchsorted(sure, piece.path[times])
    low, high = np.minimum.reduceat(ranks, firsts), np.maximum.reduceat(ranks, firsts)
    low, high = (x[high - low > 2 * _ASIDE] for x in (low, high))
    order = np.argsort(low)
    return bool(np.any(low[order][1:] > np.maximum.accumulate(high[order])[:-1] - _ASIDE))
