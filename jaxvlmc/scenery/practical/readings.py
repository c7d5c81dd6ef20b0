"""A record prepared for scoring: its model away from the known sites, and a forgiving step law."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

WILD = -2
"""A site whose colour is unknown. It explains a reading as well as the background does."""
DEAD = -3
"""Padding that the walk cannot stand on."""

MENDING, GROWING = 0.5, 0.75
"""The shares of the budget at which no new draft is begun, and at which only polishing goes on."""

_MISREAD_FLOOR = 2e-3
_STEP_FLOOR = np.array([2e-3, 0, 5e-4, 1e-4])  # added to the steps of size 0, 1, 2 and 3


class Effort(NamedTuple):
    """How hard to look. The less a reading says about the walk's place, the more are needed."""

    lane: int
    """The steps that one filter reads, when the walk is located."""
    overlap: int
    """The steps in which a filter finds the walk, and which are thus dropped at a lane's ends."""
    proof: float
    """The log-likelihood ratio by which a stay shows that it is not at a similar place."""
    window: int
    """The last sites of a growing piece, on which the walk is located."""
    known: int
    """The last sites, from which a beam starts."""
    width: int
    """The words that a beam keeps."""
    depth: int
    """The sites that it looks ahead."""
    steps: int
    """The readings that it scores."""


_PLAIN = Effort(lane=256, overlap=32, proof=2, window=28, known=8, width=6, depth=6, steps=768)
_NOISY = Effort(lane=768, overlap=128, proof=6, window=34, known=12, width=10, depth=10, steps=768)
_JUMPY = Effort(lane=768, overlap=128, proof=2, window=64, known=12, width=12, depth=12, steps=768)
_BINARY = Effort(3072, 512, proof=20, window=72, known=16, width=6, depth=12, steps=3072)


@dataclasses.dataclass
class Budget:
    """The work that a search may do, in units of about a nanosecond on one core.

    Work is counted from the shapes of arrays and not timed, so a seed fixes the result.
    """

    limit: float
    report: Callable[[float], None] = lambda _: None
    spent: float = 0

    def spend(self, work: float) -> None:
        self.spent += work
        self.report(work)

    def used(self, share: float) -> bool:
        """Whether that share of the limit is gone."""
        return self.spent > share * self.limit


@dataclasses.dataclass(frozen=True)
class Readings:
    """What every stage needs to know about the records, which lie end to end.

    Each reading's probability is divided by that under the background. Scores are thus
    log-likelihood ratios against "the walk is somewhere unknown".
    """

    colours: Int[np.ndarray, " time"]
    starts: Bool[np.ndarray, " time"]
    """Where the walk starts afresh, at a place that has nothing to do with the one before."""
    background: Float[np.ndarray, " time"]
    frequencies: Float[np.ndarray, " colours"]
    """The prior law of a site's colour."""
    step_probs: Float[np.ndarray, " sizes"]
    """The probability of a step of 0, +1, +2, ... sites. The law is symmetric."""
    misread: float
    rng: np.random.Generator
    budget: Budget

    def __len__(self) -> int:
        return len(self.colours)

    @property
    def num_colours(self) -> int:
        return len(self.frequencies)

    def at(self, times: np.ndarray) -> "Readings":
        """The readings at some times only, end to end."""
        colours, background = self.colours[times], self.background[times]
        starts = self.starts_among(times)
        return dataclasses.replace(self, colours=colours, starts=starts, background=background)

    def starts_among(self, times: np.ndarray, gap: int = 1) -> np.ndarray:
        """Which of the increasing `times` begin a record, or come over `gap` after the last."""
        return self.starts[times] | (np.diff(times, prepend=-gap - 1) > gap)

    def under(self, pmf: np.ndarray, misread: float) -> "Readings":
        """The same readings under a law whose floors let a path cross a draft's errors."""
        misread = max(misread, _MISREAD_FLOOR)
        return dataclasses.replace(self, step_probs=_forgiving(pmf), misread=misread)

    def emissions(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The colours at `times`, and their weights on a site of that colour and of another."""
        colours, background = self.colours[times], self.background[times]
        chances = np.array([1 - self.misread, self.misread / (self.num_colours - 1)], np.float32)
        hit, miss = (np.where(colours < 0, np.float32(1), x / background) for x in chances)
        return colours, hit, miss

    def cost(self, sites: np.ndarray) -> np.ndarray:
        """Minus the log prior probability of each site's colour, and 0 where it has none."""
        return np.where(sites >= 0, -np.log(self.frequencies).take(sites, mode="clip"), 0)

    @functools.cached_property
    def variety(self) -> int:
        """How many equally frequent colours would make two sites agree about as often."""
        return max(2, round(1 / float(self.frequencies @ self.frequencies) + 0.25))

    @property
    def jumps_often(self) -> bool:
        """Whether jumps are common enough to let a wrong stretch explain the record."""
        return bool(2 * self.step_probs[2:].sum() > 0.05)

    @functools.cached_property
    def effort(self) -> Effort:
        if self.variety == 2:
            return _BINARY
        if self.jumps_often:
            return _JUMPY
        noise = self.misread + 2 * self.step_probs[2:].sum()
        return _NOISY if self.variety == 3 or noise > 0.04 else _PLAIN

    def span(self, sites: int) -> int:
        """How many sites identify a place as well as `sites` do with five colours."""
        return round(sites * min(max(math.log(5, self.variety), 1), 2))


def prepare(
    records: list[np.ndarray],
    num_colours: int,
    pmf: np.ndarray,
    misread: float,
    seed: int,
    budget: Budget,
) -> Readings:
    """Lay the records end to end. `pmf` lists the probabilities of the steps 0, +1, +2, ..."""
    colours = np.concatenate(records)
    starts = np.zeros(len(colours), bool)
    starts[np.cumsum([0, *map(len, records[:-1])])] = True
    seen, expected = colours >= 0, np.ones(len(colours), np.float32)
    expected[seen] = background(colours[seen], num_colours)
    # A walk counts each site many times, so the readings are worth a few sites per root of time.
    sites = np.bincount(colours[seen], minlength=num_colours) / math.sqrt(seen.sum())
    rng = np.random.default_rng(seed)
    readings = Readings(colours, starts, expected, frequencies(sites), pmf, misread, rng, budget)
    return readings.under(pmf, misread)


def frequencies(counts: np.ndarray) -> np.ndarray:
    """The law of the colours from counts of sites, drawn a little towards the uniform one."""
    counts = counts + 10 / len(counts)
    return counts / counts.sum()


def truncated(pmf: np.ndarray, reach: int) -> np.ndarray:
    """The law of steps 0..reach, in which longer steps count as the last."""
    pmf = np.pad(pmf, (0, reach))
    return np.append(pmf[:reach], pmf[reach:].sum()).astype(np.float32)


def _forgiving(pmf: np.ndarray) -> np.ndarray:
    needed = int(np.sum(np.cumsum(pmf[::-1]) > 4e-4)) - 1
    probs = truncated(pmf, next((reach for reach in (3, 6, 12, 24) if reach >= needed), needed))
    probs[:4] = np.maximum(probs[:4], _STEP_FLOOR)
    return probs / (2 * probs.sum() - probs[0])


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
