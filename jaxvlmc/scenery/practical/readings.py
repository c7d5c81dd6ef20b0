"""A record prepared for scoring: its model away from the known sites, and a forgiving step law."""

import dataclasses
import math
from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int

from jaxvlmc.scenery.steps import AbstractStepLaw

MISSING = -1
"""A reading that was lost. Every site explains it."""
WILD = -2
"""A site whose colour is unknown. It explains a reading as well as the background does."""
DEAD = -3
"""Padding that the walk cannot stand on."""

_MISREAD_FLOOR = 2e-3
_STEP_FLOOR = np.array([2e-3, 0, 5e-4, 1e-4])  # added to the steps of size 0, 1, 2 and 3


@dataclasses.dataclass(frozen=True)
class Readings:
    """What every stage needs to know about the record.

    `hit` and `miss` are the probabilities of each reading on a site of its own colour and of
    another, divided by its background probability. Scores are thus log-likelihood ratios
    against "the walk is somewhere unknown".
    """

    colours: Int[np.ndarray, " time"]
    hit: Float[np.ndarray, " time"]
    miss: Float[np.ndarray, " time"]
    num_colours: int
    step_probs: Float[np.ndarray, " sizes"]
    """The probability of a step of 0, +1, +2, ... sites. The law is symmetric."""
    rng: np.random.Generator
    tick: Callable[[int], None]
    """Told the number of sites each time that some are grown or reviewed."""
    wild: float = 1.0
    """The weight of a reading on a wild site, when words are scored."""

    def __len__(self) -> int:
        return len(self.colours)

    def at(self, times: np.ndarray) -> "Readings":
        """The readings at some times only, end to end."""
        colours, hit, miss = self.colours[times], self.hit[times], self.miss[times]
        return dataclasses.replace(self, colours=colours, hit=hit, miss=miss)

    @property
    def site_cost(self) -> float:
        """Minus the log of the prior probability of one site's colour."""
        return math.log(self.num_colours)

    def span(self, sites: int) -> int:
        """How many sites identify a place as well as `sites` do with five colours."""
        return (
            sites if self.num_colours >= 5 else round(sites * min(math.log(5) / self.site_cost, 2))
        )


def prepare(
    colours: np.ndarray,
    num_colours: int,
    steps: AbstractStepLaw,
    misread: float,
    seed: int,
    tick: Callable[[int], None],
) -> Readings:
    """Floors on misreadings, holds and jumps let a path cross a draft's errors at a finite cost."""
    misread, seen = max(misread, _MISREAD_FLOOR), colours >= 0
    hit, miss = np.ones((2, len(colours)), np.float32)
    expected = background(colours[seen], num_colours)
    hit[seen], miss[seen] = (1 - misread) / expected, misread / (num_colours - 1) / expected
    probs = np.array(steps.pmf(np.arange(max(steps.reach, 3) + 1)), np.float64)
    beyond = np.cumsum(probs[::-1])[::-1]
    reach = max(3, int(np.sum(beyond > 4e-4)) - 1)
    probs = np.append(probs[:reach], beyond[reach])
    probs[:4] = np.maximum(probs[:4], _STEP_FLOOR)
    probs = (probs / (2 * probs.sum() - probs[0])).astype(np.float32)
    return Readings(colours, hit, miss, num_colours, probs, np.random.default_rng(seed), tick)


def background(colours: np.ndarray, num_colours: int) -> Float[np.ndarray, " time"]:
    """Each reading's probability under a Markov chain fitted to the move-to-front ranks.

    A walk keeps returning to the colours it has just seen, wherever it is. Ranks capture that
    without saying anything about the place.
    """
    ranks = _recency_ranks(colours, num_colours)
    kinds = min(num_colours, 5)  # rarer ranks are alike as context
    order = max(1, int(math.log(min(len(colours) / 50, 700), kinds)))
    contexts = np.zeros(len(colours), np.int64)
    for lag in range(1, order + 1):
        contexts = contexts * kinds + np.minimum(np.roll(ranks, lag), kinds - 1)
    counts = np.bincount(contexts * num_colours + ranks, minlength=kinds**order * num_colours)
    counts = counts.reshape(-1, num_colours) + 0.5
    return (counts / counts.sum(axis=1, keepdims=True))[contexts, ranks]


def _recency_ranks(colours: np.ndarray, num_colours: int) -> np.ndarray:
    """How many other colours have been seen since each reading's colour was last seen."""
    times = np.arange(len(colours))

    def last_seen(colour: int) -> np.ndarray:
        latest = np.maximum.accumulate(np.where(colours == colour, times, -1 - colour))
        return np.append(-1 - colour, latest[:-1])

    own = np.zeros_like(times)
    for colour in range(num_colours):
        np.copyto(own, last_seen(colour), where=colours == colour)
    return sum((last_seen(colour) > own for colour in range(num_colours)), np.zeros_like(times))
