"""The forward and backward passes over only the states that can be reached, in NumPy.

Many short stretches, each from a known state, advance together.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxvlmc.base import logs


class Layer(NamedTuple):
    """One step of every stretch that lasts so long. A *node* is a stretch with a state."""

    times: np.ndarray
    """The position that each stretch has reached."""
    owner: np.ndarray
    """The stretch of each node before the step. They are in order."""
    state: np.ndarray
    source: np.ndarray
    """For each edge, the node that it leaves."""
    cell: np.ndarray
    """Its state times the number of symbols, plus its symbol."""
    target: np.ndarray
    """The node that it reaches."""
    next_owner: np.ndarray


class Step(NamedTuple):
    """A layer after the forward pass. All are logarithms."""

    belief: np.ndarray
    """For each node before the step, its probability given the past."""
    terms: np.ndarray
    """For each stretch, the probability of its symbol."""
    share: np.ndarray
    """For each edge, its part of the node that it reaches."""
    after: np.ndarray


def layers(
    next_state: np.ndarray,
    x: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    states: np.ndarray,
) -> Iterator[Layer]:
    """The trellis of stretches of `x`, longest first. A negative entry may be any symbol."""
    size, m = next_state.shape
    owner, state = np.arange(len(starts)), states.astype(np.int64)
    for offset, active in enumerate(np.searchsorted(-lengths, -np.arange(lengths[0]))):
        nodes = np.searchsorted(owner, active)
        times, owner, state = starts[:active] + offset, owner[:nodes], state[:nodes]
        seen = x[times][owner]
        fan = np.where(seen < 0, m, 1)
        source = np.repeat(np.arange(nodes), fan)
        first = state * m + np.maximum(seen, 0) - (np.cumsum(fan) - fan)
        cell = first[source] + np.arange(len(source))
        keys = owner[source] * size + next_state.ravel()[cell]
        order = keys.argsort(kind="stable")  # nearly sorted, which this kind exploits
        keys, target = keys[order], np.empty(len(keys), np.intp)
        new = np.diff(keys, prepend=-1) > 0
        target[order] = np.cumsum(new) - 1
        next_owner, next_states = np.divmod(keys[new], size)
        yield Layer(times, owner, state, source, cell, target, next_owner)
        owner, state = next_owner, next_states


def forward(trellis: Iterator[Layer], log_probs: np.ndarray) -> Iterator[tuple[Layer, Step]]:
    """A symbol that is impossible scores minus infinity, and moves the state all the same."""
    belief = None
    for layer in trellis:
        belief = np.zeros(len(layer.owner)) if belief is None else belief[: len(layer.owner)]
        weights = belief[layer.source] + log_probs.ravel()[layer.cell]
        reached, terms = _merge(layer, weights)
        totals = terms
        if (impossible := terms == -np.inf).any():
            ignored = impossible[layer.owner[layer.source]]
            weights = np.where(ignored, belief[layer.source], weights)
            reached, totals = _merge(layer, weights)
        after = reached - totals[layer.next_owner]
        share = np.asarray(logs.divide(weights, reached[layer.target]))
        yield layer, Step(belief, terms, share, after)
        belief = after


def flows(steps: list[tuple[Layer, Step]]) -> Iterator[tuple[Layer, np.ndarray]]:
    """From the last layer to the first, the posterior probability of each edge."""
    later = np.zeros(0)
    for layer, step in reversed(steps):
        mass = np.concatenate([later, np.exp(step.after[len(later) :])])
        flow = mass[layer.target] * np.exp(step.share)
        yield layer, flow
        later = np.bincount(layer.source, flow, len(layer.owner))


def _merge(layer: Layer, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    reached = logs.segment_total(weights, segments=layer.target, size=len(layer.next_owner))
    totals = logs.segment_total(reached, segments=layer.next_owner, size=len(layer.times))
    return np.asarray(reached), np.asarray(totals)
