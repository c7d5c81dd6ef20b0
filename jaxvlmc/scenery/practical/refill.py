"""Draw the sites of a gap from their posterior, by sequential Monte Carlo along the gap.

Where the walk seldom went, many words fit about as well. The most probable one is then too short,
since each site pays its prior, whereas a draw sums over all the words of each length.
"""

import numpy as np

from jaxvlmc.scenery.practical.bands import Scorer, scorer
from jaxvlmc.scenery.practical.consensus import medoid
from jaxvlmc.scenery.practical.polish import Piece, crossings, rebuild
from jaxvlmc.scenery.practical.readings import WILD, Readings
from jaxvlmc.scenery.practical.strips import LEFT, RIGHT

_PARTICLES, _DRAWS = 8, 8  # in each of two runs
_FLANK, _PINS = 16, 8  # the states on each side of a gap
_AHEAD, _BEYOND = 6, 32  # the fewest wild sites after a word: before a flank, and at an end
_MAX_GROWTH = 64
_TEMPER = 0.4  # a run weighs this power of its evidence, whose estimate is rough
_NEGLIGIBLE = 5  # in log-posterior


def refill(readings: Readings, piece: Piece, old: list[np.ndarray]) -> Piece:
    """Replace each run of wild sites by a typical word. `old` are the words that stood there."""
    edges = np.flatnonzero(np.diff(piece.sites == WILD, prepend=False, append=False))
    parts = np.split(np.arange(len(piece.sites)), edges)
    for k, (start, stop) in enumerate(edges.reshape(-1, 2).tolist()):
        parts[2 * k + 1] = len(piece.sites) + _typical(readings, piece, start, stop, old[k])
    return rebuild(readings, piece, np.arange(readings.num_colours), np.concatenate(parts))


def _typical(
    readings: Readings, piece: Piece, start: int, stop: int, old: np.ndarray
) -> np.ndarray:
    """The medoid of draws for the sites start..stop-1, from a run that sets out from each flank."""
    size, flank = len(piece.sites), readings.span(_FLANK)
    low, high = max(start - flank, 0), min(stop + flank, size)
    times = np.flatnonzero((piece.path >= low) & (piece.path < high))
    scores = scorer(readings, crossings(readings, piece, times, (start, stop), low, high))
    left = np.append(np.full(_PINS * (start > 0), LEFT), piece.sites[low:start])
    right = np.append(piece.sites[stop:high], np.full(_PINS * (stop < size), RIGHT))
    draws, evidence = [], []
    for way in (1 if len(left) else -1, -1 if len(right) else 1):
        near, far = (left[::way], right[::way])[::way]  # the walk's law is symmetric
        words, weights = weighted_words(readings, scores, near, far, old[::way], stop - start)
        if readings.budget.used(1):
            return old
        evidence.append(np.logaddexp.reduce(weights))
        chosen = readings.rng.choice(len(words), _DRAWS, p=np.exp(weights - evidence[-1]))
        draws += [words[k][::way] for k in chosen]
    return medoid(draws, np.exp(_TEMPER * (evidence - np.max(evidence))).repeat(_DRAWS))


def weighted_words(
    readings: Readings,
    scores: Scorer,
    near: np.ndarray,
    far: np.ndarray,
    old: np.ndarray,
    length: int,
) -> tuple[list[np.ndarray], np.ndarray]:
    """Words to put between `near` and `far`, with log-weights that are unbiased for the posterior.

    Particles gain a site at a time, and are judged with wild sites for the rest of the `length`.
    Priority sampling (Duffield, Lund and Thorup) thins them, and always keeps the `old` word.
    With nothing `far`, a word is all that the walk visited beyond `near`.
    """
    words, lifts, shorter = np.zeros((1, 0), int), np.zeros(1), np.full(1, -np.inf)
    found, weights, masses = [], [], []
    for depth in range(len(old) + _MAX_GROWTH):
        parents, colours = np.indices((len(words), readings.num_colours)).reshape(2, -1)
        children = np.column_stack([words[parents], colours])
        wild = np.full(max(length - depth, _AHEAD) if len(far) else _BEYOND, WILD)
        rows = [np.concatenate([near, word, far]) for word in words]
        rows += [np.concatenate([near, word, wild, far]) for word in children]
        whole, ahead = np.split(scores(rows), [len(words)])
        reached = 0 if len(far) else np.log(-np.expm1(np.minimum(shorter - whole, -1e-6)))
        found.extend(words)
        weights.append(whole + reached + lifts - readings.cost(words).sum(axis=1))
        masses.append(np.logaddexp.reduce(weights[-1]))
        values = ahead + lifts[parents] - readings.cost(children).sum(axis=1)
        total = np.logaddexp.reduce(masses)
        done = max(masses[-5:]) < total - _NEGLIGIBLE and np.logaddexp.reduce(values) < total + 1
        if (done and depth >= len(old)) or readings.budget.used(1):
            break
        keys = values + readings.rng.exponential(size=len(values))
        keys[old[depth : depth + 1]] = np.inf  # it then comes first, as its parent did
        kept, dropped = np.split(np.argsort(-keys), [_PARTICLES])
        lift = np.maximum(keys[dropped].max(initial=-np.inf) - values, 0) * np.isfinite(keys)
        words, lifts, shorter = children[kept], (lifts[parents] + lift)[kept], whole[parents[kept]]
    return found, np.concatenate(weights)
