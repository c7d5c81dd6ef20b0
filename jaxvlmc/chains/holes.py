"""Inference for a concrete chain without noise, in NumPy and 64 bits.

Where the state is known, a look-up suffices. A trellis covers each stretch from a missing symbol
until the state is known again. Once a run of missing symbols has outlasted the chain's mixing
time, the rest of it is a break.
"""

import dataclasses
import functools
from collections.abc import Iterator

import numpy as np

from jaxvlmc.base.spans import runs_in
from jaxvlmc.data.symbols import BREAK, MISSING
from jaxvlmc.machines import trellis
from jaxvlmc.machines.inference import impossible_at
from jaxvlmc.machines.machine import Machine
from jaxvlmc.trees import lookup
from jaxvlmc.trees.nodes import NodeTable

MOST_EDGES = 2**24
"""The largest trellis that is kept in memory."""

_MIXED = 1e-12
_SHORT_RUN, _LONGEST_MIXING = 16, 4096
_EDGES_AT_ONCE = 2**21
# Rough costs in nanoseconds, which only decide between two exact methods.
_LAYER_COST, _EDGE_COST = 200_000, 100
_COMPILE_COST, _STEP_COST, _CELL_COST = 10**9, 500, 3


@dataclasses.dataclass(frozen=True, eq=False)
class Stretches:
    """A sequence, with the entry before each position and the stretches in which it is hidden."""

    nodes: NodeTable
    x: np.ndarray

    @functools.cached_property
    def entries(self) -> np.ndarray:
        return np.asarray(lookup.entries(self.nodes, self.x))[:-1]

    @functools.cached_property
    def spans(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Longest first, each stretch's start, its length, and a bound on its trellis's edges."""
        nodes, (holes,) = self.nodes, np.nonzero(self.x == MISSING)
        if not len(holes):
            return holes, holes, holes
        hidden = self.entries == nodes.num_entries
        (times,) = np.nonzero(hidden | (self.x == MISSING))
        (first,) = np.nonzero(~hidden[times])
        recent = np.cumsum(self.x[times] == MISSING) - holes.searchsorted(times - nodes.height)
        widths = float(nodes.num_symbols) ** np.minimum(np.arange(nodes.height + 2), 32)
        edges = np.add.reduceat(np.minimum(widths, nodes.next_entry.size)[recent], first)
        lengths = np.diff(first, append=len(times))
        order = np.argsort(-lengths, kind="stable")
        return times[first][order], lengths[order], edges[order]

    def beat_the_filter(self) -> bool:
        """Whether the trellises are small, or at least cheaper than visiting every state."""
        _, lengths, edges = self.spans
        cost = _LAYER_COST * lengths.max(initial=0) + _EDGE_COST * edges.sum()
        dense = len(self.x) * (_STEP_COST + _CELL_COST * self.nodes.next_state.size)
        return bool(edges.max(initial=0) <= MOST_EDGES and cost <= _COMPILE_COST + dense)

    def trellises(self) -> Iterator[Iterator[trellis.Layer]]:
        """In batches that fit in memory."""
        starts, lengths, edges = self.spans
        cuts = np.flatnonzero(np.diff(np.cumsum(edges) // _EDGES_AT_ONCE)) + 1
        for batch in np.split(np.arange(len(starts)), cuts) if len(starts) else ():
            first = self.entries[starts[batch]]
            yield trellis.layers(
                self.nodes.next_entry, self.x, starts[batch], lengths[batch], first
            )

    def terms(self, machine: Machine) -> np.ndarray:
        """The log-probability of each symbol given those before. `machine` runs on the entries."""
        table, m = np.asarray(machine.log_probs), machine.num_symbols
        terms = table.take(self.entries * m + self.x, mode="clip")
        for layers in self.trellises():
            for layer, step in trellis.forward(layers, table):
                terms[layer.times] = step.terms
        terms[self.x < 0] = 0
        return terms

    def predictions(self, machine: Machine) -> np.ndarray:
        """The law of each symbol given those before."""
        from scipy.sparse import csr_array

        probs = np.asarray(machine.probs)
        laws = probs.take(self.entries, axis=0, mode="clip")
        for layers in self.trellises():
            for layer, step in trellis.forward(layers, np.asarray(machine.log_probs)):
                cells, shape = (layer.owner, layer.state), (len(layer.times), len(probs))
                laws[layer.times] = csr_array((np.exp(step.belief), cells), shape) @ probs
        return laws

    def posterior(self, machine: Machine) -> np.ndarray:
        """The law of each symbol given all the others that were seen, and given itself."""
        if (terms := self.terms(machine)).min(initial=0) == -np.inf:
            raise impossible_at(terms)
        m = machine.num_symbols
        laws = (self.x[:, None] == np.arange(m)).astype(float)
        for layers in self.trellises():
            steps = list(trellis.forward(layers, np.asarray(machine.log_probs)))
            for layer, flow in trellis.flows(steps):
                cells = layer.owner[layer.source] * m + layer.cell % m
                rows = np.bincount(cells, flow, len(layer.times) * m).reshape(-1, m)
                laws[layer.times] = rows / rows.sum(axis=1, keepdims=True)
        laws[self.x == BREAK] = machine.probs[0]
        return laws


def cut_long_runs(x: np.ndarray, machine: Machine, ends: int) -> np.ndarray:
    """`x` with breaks for the missing symbols across which the chain forgets its state.

    `ends` says how many ends of a run keep their symbols: none for a likelihood, the first for
    predictions, and both for a posterior.
    """
    (holes,) = np.nonzero(x == MISSING)
    starts, lengths = runs_in(holes)
    longest = int(lengths.max(initial=0))
    if longest <= _SHORT_RUN or (time := _mixing_time(machine, longest)) is None:
        return x
    before, whole = holes - starts.repeat(lengths), lengths.repeat(lengths)
    far = (whole >= time) & (before >= time * (ends > 0)) & (whole - before > time * (ends > 1))
    x = x.copy()
    x[holes[far]] = BREAK
    return x


def _mixing_time(machine: Machine, limit: int) -> int | None:
    """The steps after which the mean of an arbitrary function no longer depends on the start."""
    values = np.random.default_rng(0).standard_normal((machine.num_states, 2))
    probs = np.asarray(machine.probs) / np.sum(machine.probs, axis=1, keepdims=True)
    for steps in range(1, min(limit, _LONGEST_MIXING) + 1):
        values = np.einsum("sa,saf->sf", probs, values[machine.next_state])
        if np.ptp(values, axis=0).max() < _MIXED:
            return steps
    return None
