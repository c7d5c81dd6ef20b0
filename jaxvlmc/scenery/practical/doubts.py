"""Reasons not to trust a result: ways in which the fitted walk is not as the model says."""

import math

import numpy as np

from jaxvlmc.scenery.compare import longest_repeat
from jaxvlmc.scenery.practical.locate import FAR
from jaxvlmc.scenery.practical.polish import Piece
from jaxvlmc.scenery.practical.readings import GROWING, Readings

WEAK_SUPPORT = 3.0
"""Below this support, a site is wrong with a probability of about 5% or more."""


def doubts(readings: Readings, piece: Piece, misread: float) -> tuple[str, ...]:
    """A sentence for each test that the piece and its path fail."""
    size, seen = len(piece.sites), readings.colours >= 0
    placed = seen & (piece.path >= 0) & (piece.path < size)
    contradictions = np.sum(piece.sites[piece.path[placed]] != readings.colours[placed])
    mismatched = contradictions / max(placed.sum(), 1)
    lost, weak = np.sum(seen & ~placed), np.mean(~(piece.support >= WEAK_SUPPORT))
    linked = (piece.path[1:] > FAR) & (piece.path[:-1] > FAR) & ~readings.starts[1:]
    moves = np.sign(np.diff(piece.path)[linked])
    repeat = longest_repeat(piece.sites)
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
        f"{weak:.0%} of the sites are weakly supported.": (
            weak > (0.06 if readings.jumps_often else 0.2)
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


def _leaps(readings: Readings, piece: Piece) -> bool:
    """Whether the path ever gets further between two sightings than a walk could."""
    times, sizes = np.flatnonzero(piece.path > FAR), np.arange(len(readings.step_probs))
    variance = 2 * readings.step_probs @ sizes**2
    reach = 16 + sizes[-1] + 5 * np.sqrt(variance * np.diff(times))
    same_record = np.diff(np.cumsum(readings.starts)[times]) == 0
    return bool(np.any(same_record & (np.abs(np.diff(piece.path[times])) > reach)))
