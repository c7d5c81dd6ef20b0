"""The context-tree weighting of many stretches of one sequence at once.

A node's evidence changes only when an end of the stretch passes one of its visits. So each node
gets a table over just the starts and stops that it can tell apart, and adds it to its parent's.
The tables shrink as the contexts grow rare, and the work barely depends on the depth.
"""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxvlmc.base.spans import positions_in
from jaxvlmc.chains.prior import log_prior

_ENTRIES_AT_ONCE = 2**16  # tables of this size stay in cache
_SMALL_BATCH = 2**13  # below this, padding costs less than another call
_ENTRIES_IN_BAND = 2**20


class _Nodes(NamedTuple):
    """A batch of nodes of one depth. The stretches begin and end at indices into `times`."""

    times: np.ndarray
    """The positions that visit each node, in order, node after node."""
    starts: np.ndarray
    stops: np.ndarray


class Evidence:
    """log W of the counted positions from a start up to a stop, with contexts that reach back.

    Positions whose context meets a missing symbol form one more child of the node that they reach,
    which is always a leaf. So W remains a probability, whatever is missing.

    Args:
        x: The symbols.
        times: The positions of `x` that are counted. Starts and stops index this array.
        num_symbols: The size of the alphabet.
        max_depth: The longest context.
        beta: As for `Bayes`.
    """

    def __init__(
        self, x: np.ndarray, times: np.ndarray, num_symbols: int, max_depth: int, beta: Any
    ) -> None:
        from scipy.special import gammaln

        self.size, self.num_symbols, self.max_depth = len(times), num_symbols, max_depth
        self._x = np.where(x < 0, num_symbols, x.astype(np.int16))
        self._times = times.astype(np.int32)
        self._log_leaf, self._log_split = log_prior(beta, num_symbols, np)
        # Evidence is kept relative to the uniform law, so a node with one visit has exactly 0.
        counts = np.arange(self.size + 1)
        self._of_cell = gammaln(counts + 0.5) - gammaln(0.5)
        self._of_total = gammaln(num_symbols / 2) - gammaln(counts + num_symbols / 2)
        self._of_total += counts * np.log(num_symbols)

    def table(
        self, starts: Int[np.ndarray, " starts"], stops: Int[np.ndarray, " stops"]
    ) -> Float[np.ndarray, "starts stops"]:
        """For each of the increasing starts and stops; 0 where the stretch is empty."""
        table, height = np.zeros((len(starts), len(stops))), max(1, _ENTRIES_IN_BAND // len(stops))
        for row in range(0, len(starts), height):
            band = starts[row : row + height]
            later = int(np.searchsorted(stops, band[0], side="right"))
            if later < len(stops):
                part = self._of_roots(band[None], stops[None, later:], self.max_depth)
                table[row : row + height, later:] = part[0]
        return table

    def windows(self, width: int, max_depth: int) -> Float[np.ndarray, " windows"]:
        """For consecutive stretches of one width, at a depth of their own. The last is shorter."""
        starts = np.arange(0, self.size, width)[:, None]
        parts = np.array_split(starts, min(len(starts), 1 + self.size // _ENTRIES_AT_ONCE))
        tables = [self._of_roots(a, np.minimum(a + width, self.size), max_depth) for a in parts]
        return np.concatenate(tables).ravel()

    def _of_roots(self, starts: np.ndarray, stops: np.ndarray, max_depth: int) -> np.ndarray:
        first, last = starts[0, 0], stops[-1, -1]
        roots = _Nodes(self._times[first:last], np.minimum(starts, last) - first, stops - first)
        uniform = _between(starts, stops).clip(0) * np.log(self.num_symbols)
        return self._weigh(roots, 0, max_depth) - uniform

    def _weigh(self, nodes: _Nodes, depth: int, max_depth: int) -> np.ndarray:
        """log(beta KT + (1 - beta) times the product over the children), by node, start, stop."""
        own = self._leaf(nodes)
        if depth == max_depth:
            return own
        below, older = np.full(own.shape, self._log_split), self._x[nodes.times - (depth + 1)]
        seen = np.flatnonzero(np.bincount(older))
        at_once = max(1, _ENTRIES_AT_ONCE // max(own.size, len(older)))
        known = seen[seen < self.num_symbols]
        batches = [known[i : i + at_once] for i in range(0, len(known), at_once)]
        for symbols in [*batches, *seen[len(known) :, None]]:
            limit = max_depth if symbols[0] < self.num_symbols else depth + 1
            for rows, children, up, across in _distinct(_children(nodes, older, symbols)):
                tables = self._weigh(children, depth + 1, limit)
                _add_to_parents(below, tables, rows, up, across)
        own += self._log_leaf
        return _log_add(own, below)

    def _leaf(self, nodes: _Nodes) -> np.ndarray:
        """The evidence of Krichevsky and Trofimov. Clipping makes a reversed stretch empty."""
        total = self._of_total.take(_between(nodes.starts, nodes.stops), mode="clip")
        following = self._x[nodes.times]
        for symbol in np.flatnonzero(np.bincount(following)).tolist():
            before = _number_before(following == symbol)
            counts = _between(before[nodes.starts], before[nodes.stops])
            total += self._of_cell.take(counts, mode="clip")
        return total


def _between(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    return stops[:, None, :] - starts[:, :, None]


def _number_before(flags: np.ndarray) -> np.ndarray:
    """Along the last axis, how many flags precede each place, and the end."""
    before = np.zeros((*flags.shape[:-1], flags.shape[-1] + 1), np.intp)
    before[..., 1:] = flags
    return before.cumsum(axis=-1, out=before)


def _children(nodes: _Nodes, older: np.ndarray, symbols: np.ndarray) -> _Nodes:
    """Every node's child by the first of the `symbols`, then by the second, and so on."""
    parts, offset = [], 0
    for symbol in symbols.tolist():
        before = _number_before(chosen := older == symbol)
        ends = (before[nodes.starts] + offset, before[nodes.stops] + offset)
        parts.append((nodes.times.compress(chosen), *ends))
        offset += before[-1]
    return _Nodes(*map(np.concatenate, zip(*parts, strict=True)))


def _distinct(nodes: _Nodes) -> Iterator[tuple[np.ndarray, _Nodes, np.ndarray, np.ndarray]]:
    """The nodes with two visits or more, without repeated ends, in batches of similar size.

    Each batch comes with its rows in `nodes`, and with the new places of their starts and stops.
    """
    first, visits = nodes.starts[:, 0], nodes.stops[:, -1] - nodes.starts[:, 0]
    up, across = _ranks(nodes.starts), _ranks(nodes.stops)
    sizes, pending = (up[:, -1] + 1) * (across[:, -1] + 1), np.flatnonzero(visits > 1)
    while len(pending):
        largest = sizes[pending].max()
        now = (2 * sizes[pending] >= largest) | (largest * len(pending) < _SMALL_BATCH)
        rows, pending = pending[now], pending[~now]
        begin, length = first[rows, None], visits[rows, None]
        offset = np.cumsum(length)[:, None] - length
        starts, stops = (
            (_without_repeats(ends[rows], ranks[rows]) - begin).clip(0, length) + offset
            for ends, ranks in ((nodes.starts, up), (nodes.stops, across))
        )
        if length.sum() < len(times := nodes.times):
            times = times[positions_in(first[rows], visits[rows])]
        yield rows, _Nodes(times, starts, stops), up[rows], across[rows]


def _ranks(ends: np.ndarray) -> np.ndarray:
    return _number_before(ends[:, 1:] > ends[:, :-1])


def _without_repeats(ends: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Each row's distinct values, padded with its last."""
    distinct = np.repeat(ends[:, -1:], ranks[:, -1].max() + 1, axis=1)
    distinct.ravel()[ranks + np.arange(len(ends))[:, None] * distinct.shape[1]] = ends
    return distinct


def _add_to_parents(
    total: np.ndarray, tables: np.ndarray, rows: np.ndarray, up: np.ndarray, across: np.ndarray
) -> None:
    """Spread each child's table over its parent's ends. `rows` are those of `_children`."""
    if len(total) == 1:
        for table, starts, stops in zip(tables, up, across, strict=True):
            total[0] += table.take(stops, axis=1).take(starts, axis=0)
        return
    _, height, width = tables.shape
    nodes = np.arange(len(rows))[:, None]
    columns = tables.transpose(0, 2, 1).reshape(-1, height)[nodes * width + across]
    spread = columns.transpose(0, 2, 1).reshape(-1, across.shape[1])[nodes * height + up]
    symbols, parents = np.divmod(rows, len(total))
    # Among the children by one symbol, no parent comes twice.
    bounds = [0, *np.flatnonzero(symbols[1:] > symbols[:-1]) + 1, len(rows)]
    for a, b in itertools.pairwise(bounds):
        total[slice(None) if b - a == len(total) else parents[a:b]] += spread[a:b]


def _log_add(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`np.logaddexp`, which is several times slower because it is not vectorised. `a` is lost."""
    larger = np.maximum(a, b)
    np.minimum(a, b, out=a)
    a -= larger
    np.exp(np.maximum(a, -40, out=a), out=a)
    a += 1
    larger += np.log(a, out=a)
    return larger
