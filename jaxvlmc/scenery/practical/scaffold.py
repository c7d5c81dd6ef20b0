"""Cut a piece into well supported contigs, and find their order and the gaps between them.

An order lists the contigs by numbers from 1, negative for one that is reversed. A joint is a pair
of neighbours in it, with 0 beyond the ends.
"""

import itertools

import numpy as np

from jaxvlmc.scenery.practical.bands import Scorer, scorer
from jaxvlmc.scenery.practical.doubts import WEAK_SUPPORT
from jaxvlmc.scenery.practical.locate import FAR
from jaxvlmc.scenery.practical.polish import Piece, rebuild
from jaxvlmc.scenery.practical.readings import GROWING, WILD, Readings
from jaxvlmc.scenery.practical.reversals import past_and_future
from jaxvlmc.scenery.practical.strips import widen

_SHORTEST = 8  # the fewest sites in a contig
_MAX_CONTIGS = 14  # to be ordered, at a cost that grows as the fourth power
_AT_ODDS = 0.33  # the disagreement above which a site is erased
_NEARBY = 22  # the readings made within this many sites of a gap judge the order
_SEEN = 32  # the sites at each end of a contig that those readings can reach
_LENGTHS = (4, 10, 18, 30, 48, 72)  # of a gap
_NEW, _OUTSIDE = 24, 70  # the wild sites at a new joint, and at each end
_KEPT = 80  # over a gap's length, the log-likelihood that its erased word is taken to be worth

_Order = tuple[int, ...]
_Gaps = dict[_Order, int]


def scaffold(readings: Readings, piece: Piece) -> tuple[Piece, list[np.ndarray]]:
    """The contigs with wild sites around and between them, and the word that stood in each gap."""
    size = len(piece.sites)
    parts = np.split(np.arange(size), _cuts(readings, piece))
    if not (order := tuple(range(1, len(parts) // 2 + 1))):
        return piece, []
    old = {joint: piece.sites[part] for joint, part in zip(_joints(order), parts[::2], strict=True)}
    old |= {_reversed(joint): word[::-1] for joint, word in old.items()}
    gaps = {joint: len(word) for joint, word in old.items()}
    if len(order) > 1:
        nearby, seen = readings.span(_NEARBY), readings.span(_SEEN)
        near = np.isin(piece.path, widen(np.concatenate(parts[::2]), nearby, size))
        wanted = np.flatnonzero(near | (piece.path < 0) | (piece.path >= size))
        local = readings.at(widen(wanted, 16, len(readings)))
        scores = scorer(local, np.arange(len(local)))
        ends = [np.delete(piece.sites[part], slice(seen, -seen)) for part in parts[1::2]]
        gaps = _fit_gaps(scores, ends, order, gaps)
        if order != (order := _best_order(readings, scores, ends, order, gaps)):
            gaps = _fit_gaps(scores, ends, order, gaps)
    laid = rebuild(readings, piece, np.array([WILD]), _laid_out(parts[1::2], order, gaps, size))
    return laid, [old.get(joint, piece.sites[:0]) for joint in _joints(order)]


def _cuts(readings: Readings, piece: Piece) -> np.ndarray:
    """Where each contig starts and stops."""
    size, support = len(piece.sites), np.nan_to_num(piece.support).clip(0, 2 * WEAK_SUPPORT)
    if readings.jumps_often:  # jumps hide a false joint from the support
        shares = _disagreement(readings, piece.sites)
        support[shares > max(_AT_ODDS, float(np.median(shares)))] = 0
    lost = np.flatnonzero(np.diff(piece.path == FAR) & ~readings.starts[1:])
    last_seen = np.maximum(piece.path[lost], piece.path[lost + 1]).clip(0, size - 1)
    support[widen(np.unique(last_seen), 1, size)] = 0
    weak = np.convolve(support, np.ones(5) / 5)[2:-2] < WEAK_SUPPORT
    erased = widen(np.r_[0, np.flatnonzero(weak), size - 1], 1, size)
    before = np.flatnonzero(np.diff(erased) > readings.span(_SHORTEST))
    return np.column_stack([erased[before] + 1, erased[before + 1]]).ravel()


def _disagreement(readings: Readings, sites: np.ndarray) -> np.ndarray:
    """Of the times that past or future puts near each site, the share that the other does not."""
    size, places = len(sites), past_and_future(readings, sites)
    at_odds, visits = (
        np.convolve(np.bincount(places[x].clip(0, size - 1), minlength=size), np.ones(7))[3:-3]
        for x in ((places > FAR) & (np.abs(places[0] - places[1]) > 10), places > FAR)
    )
    return at_odds / np.maximum(visits, 1)


def _joints(order: _Order) -> list[_Order]:
    return list(itertools.pairwise((0, *order, 0)))


def _reversed(order: _Order) -> _Order:
    return tuple(-k for k in order[::-1])


def _laid_out(
    contigs: list[np.ndarray], order: _Order, gaps: _Gaps, wild: int = WILD
) -> np.ndarray:
    parts = []
    for a, b in _joints(order):
        parts.append(np.full(gaps.get((a, b), _NEW) if a and b else _OUTSIDE, wild))
        parts += [contigs[abs(b) - 1][:: np.sign(b)]] if b else []
    return np.concatenate(parts)


def _fit_gaps(scores: Scorer, contigs: list[np.ndarray], order: _Order, gaps: _Gaps) -> _Gaps:
    joints = _joints(order)[1:-1]
    words = [_laid_out(contigs, order, gaps | {joint: n}) for joint in joints for n in _LENGTHS]
    best = np.take(_LENGTHS, scores(words).reshape(len(joints), -1).argmax(axis=1)).tolist()
    return gaps | dict(zip([*joints, *map(_reversed, joints)], best * 2, strict=True))


def _best_order(
    readings: Readings, scores: Scorer, contigs: list[np.ndarray], order: _Order, gaps: _Gaps
) -> _Order:
    """Make the best move for as long as one gains. The words that stood in short gaps count too."""
    kept = {joint: _KEPT / max(length, 10) for joint, length in gaps.items()}
    while len(order) <= _MAX_CONTIGS and not readings.budget.used(GROWING):
        rivals = [order, *_moves(order)]
        values = scores([_laid_out(contigs, rival, gaps) for rival in rivals])
        values += [sum(kept.get(joint, 0) for joint in itertools.pairwise(x)) for x in rivals]
        if values.max() <= values[0]:
            break
        order = rivals[values.argmax()]
    return order


def _moves(order: _Order) -> list[_Order]:
    """Reverse a run of contigs, take it to an end or, if it is short, take it anywhere."""
    found = set()
    for i, j in itertools.combinations(range(len(order) + 1), 2):
        run, rest = order[i:j], order[:i] + order[j:]
        for k in range(len(rest) + 1) if j - i <= 2 else (0, i, len(rest)):
            found |= {rest[:k] + way + rest[k:] for way in (run, _reversed(run))}
    return sorted({min(x, _reversed(x)) for x in found} - {order, _reversed(order)})
