"""The integer tables behind a context tree, built on the host."""

import dataclasses
import functools
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

from jaxvlmc.base.checks import check_table

MAX_DEPTH = 1000

Word: TypeAlias = tuple[int, ...]
"""Symbols, oldest first. Its children put one older symbol in front; its parent is `word[1:]`."""


def proper_suffixes(words: Iterable[Word]) -> frozenset[Word]:
    """Every ancestor of the given nodes."""
    found: set[Word] = set()
    for word in words:
        while word and (word := word[1:]) not in found:
            found.add(word)
    return frozenset(found)


@dataclasses.dataclass(frozen=True)
class NodeTable:
    """Every stretch of every context, as a tree of numbered nodes with the root at 0.

    The longest suffix of a past that is a node is the past's *state*. It determines the context,
    and with the next symbol it determines the next state. A node is a state unless all its
    children are nodes, so the tables grow with the tree and never as m^depth.

    Early in a record, the past may end at a node that has children. An *entry* is such a node,
    standing for that past and no more, or else a state. Entry 0 is the empty past.
    """

    contexts: tuple[Word, ...]
    num_symbols: int

    @functools.cached_property
    def height(self) -> int:
        return max(map(len, self.contexts))

    @functools.cached_property
    def inner(self) -> frozenset[Word]:
        """The proper suffixes of the contexts."""
        return proper_suffixes(self.contexts)

    @functools.cached_property
    def words(self) -> list[Word]:
        """The nodes, shallowest first."""
        found: set[Word] = {()}
        for word in self.inner.union(self.contexts):
            while word not in found:
                found.add(word)
                word = word[:-1]
        check_table(
            len(found) * self.num_symbols,
            f"The state machine of this tree ({len(found):,} nodes)",
            "Use a smaller tree or fewer symbols.",
        )
        return sorted(found, key=lambda word: (len(word), word))

    @functools.cached_property
    def index(self) -> dict[Word, int]:
        return {word: node for node, word in enumerate(self.words)}

    @functools.cached_property
    def parent(self) -> np.ndarray:
        """Each node's parent; the root is its own."""
        return np.array([self.index[word[1:]] for word in self.words], np.int32)

    @functools.cached_property
    def children(self) -> np.ndarray:
        """`children[node, older]`, or -1 where that child is not a node."""
        table = np.full((len(self.words), self.num_symbols), -1, np.int32)
        table[self.parent[1:], self._oldest[1:]] = np.arange(1, len(self.words))
        return table

    @functools.cached_property
    def row(self) -> np.ndarray:
        """The position in `contexts` of each node's longest listed suffix, or -1."""
        rows = np.full(len(self.words), -1, np.int32)
        rows[[self.index[word] for word in self.contexts]] = np.arange(len(self.contexts))
        for level in self._levels:
            rows[level] = np.where(rows[level] < 0, rows[self.parent[level]], rows[level])
        return rows

    @functools.cached_property
    def states(self) -> np.ndarray:
        """The node of each state."""
        return np.flatnonzero((self.children < 0).any(axis=1)).astype(np.int32)

    @functools.cached_property
    def next_state(self) -> np.ndarray:
        """`next_state[state, symbol]`."""
        return np.searchsorted(self.states, self._after[self.states]).astype(np.int32)

    @functools.cached_property
    def branching(self) -> np.ndarray:
        """The nodes that have a child."""
        return np.flatnonzero((self.children >= 0).any(axis=1)).astype(np.int32)

    @functools.cached_property
    def decided(self) -> np.ndarray:
        """For each branching node, whether all pasts that end in it have one context."""
        return np.array([self.words[node] not in self.inner for node in self.branching], bool)

    @functools.cached_property
    def entry_node(self) -> np.ndarray:
        """The node of each entry."""
        return np.concatenate([self.branching, self.states])

    @property
    def num_entries(self) -> int:
        return len(self.entry_node)

    @functools.cached_property
    def entry(self) -> np.ndarray:
        """For each node, the entry of a past that is that word and no more."""
        entries = self._state_entry(np.arange(len(self.words)))
        entries[self.branching] = np.arange(len(self.branching))
        return entries

    @functools.cached_property
    def next_entry(self) -> np.ndarray:
        """`next_entry[entry, symbol]`."""
        after = self._after[self.branching]
        whole = self._depth[after] > self._depth[self.branching, None]
        early = np.where(whole, self.entry[after], self._state_entry(after))
        return np.concatenate([early, len(self.branching) + self.next_state])

    @functools.cached_property
    def descent(self) -> np.ndarray:
        """For each branching node and older symbol from -2 up: an entry, or `~offset` of a row."""
        size, children = len(self.branching), self.children[self.branching]
        below = self.entry[children]
        below = np.where(below < size, ~(below * (self.num_symbols + 2)), below)
        seen = np.where(children < 0, self._state_entry(self.branching)[:, None], below)
        hidden = np.full(size, self.num_entries)
        return np.column_stack([hidden, np.arange(size), seen]).astype(np.int32)

    @functools.cached_property
    def ancestry(self) -> tuple[np.ndarray, np.ndarray]:
        """All pairs (node, state) in which the node is a suffix of the state."""
        nodes, states = [self.states], [np.arange(len(self.states), dtype=np.int32)]
        while (below_root := nodes[-1] > 0).any():
            states.append(states[-1][below_root])
            nodes.append(self.parent[nodes[-1][below_root]])
        return np.concatenate(nodes), np.concatenate(states)

    def longest_suffix(self, word: Word) -> int:
        """The deepest node that ends `word`."""
        return next(self.index[word[i:]] for i in range(len(word) + 1) if word[i:] in self.index)

    def _state_entry(self, nodes: np.ndarray) -> np.ndarray:
        return (len(self.branching) + np.searchsorted(self.states, nodes)).astype(np.int32)

    @functools.cached_property
    def _after(self) -> np.ndarray:
        """The deepest node that ends each node followed by each symbol."""
        depth, after = self._depth, np.empty_like(self.children)
        after[0] = np.maximum(self.children[0], 0)
        for level in self._levels:
            shorter = after[self.parent[level]]
            longer = self.children[shorter, self._oldest[level, None]]
            after[level] = np.where(
                (depth[shorter] == depth[level, None]) & (longer >= 0), longer, shorter
            )
        return after

    @functools.cached_property
    def _depth(self) -> np.ndarray:
        return np.array([len(word) for word in self.words])

    @functools.cached_property
    def _oldest(self) -> np.ndarray:
        return np.array([word[0] if word else 0 for word in self.words], np.int32)

    @functools.cached_property
    def _levels(self) -> list[slice]:
        """The nodes of each depth from 1 on."""
        starts = np.searchsorted(self._depth, np.arange(self.height + 2))
        return [slice(starts[depth], starts[depth + 1]) for depth in range(1, self.height + 1)]
