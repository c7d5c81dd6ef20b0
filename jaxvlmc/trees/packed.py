"""Many trees on the host, each as the flags of its `ArrayTree`, eight to a byte."""

import numpy as np

from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.trees.arrays import ArrayTree
from jaxvlmc.trees.nodes import MAX_DEPTH
from jaxvlmc.trees.tree import ContextTree

_BYTES_AT_ONCE = 2**20


def pack(tree: ContextTree) -> np.ndarray:
    return trimmed(np.packbits(ArrayTree.of(tree).split))


def unpack(packed: np.ndarray, alphabet: Alphabet) -> ContextTree:
    size = 1 + len(alphabet) * int(count_splits(packed))
    split = np.unpackbits(widened(packed, -(-size // 8)), count=size).astype(bool)
    return ContextTree.from_inner(ArrayTree(split, alphabet, MAX_DEPTH).inner_words(), alphabet)


def count_splits(packed: np.ndarray) -> np.ndarray:
    return np.asarray(np.bitwise_count(packed).sum(axis=-1, dtype=np.int64))


def trimmed(packed: np.ndarray) -> np.ndarray:
    """Without the last bytes that no tree uses, though one always stays."""
    used = packed.reshape(-1, packed.shape[-1]).any(axis=0)
    return packed[..., : np.flatnonzero(used).max(initial=0) + 1]


def widened(packed: np.ndarray, size: int) -> np.ndarray:
    """With at least this many bytes for each tree."""
    if packed.shape[-1] >= size:
        return packed
    return np.pad(packed, [(0, 0)] * (packed.ndim - 1) + [(0, size - packed.shape[-1])])


def are_trees(packed: np.ndarray, num_symbols: int) -> bool:
    """Whether every split is at a node that the earlier splits have made."""
    rows, nodes = np.nonzero(np.unpackbits(packed.reshape(-1, packed.shape[-1]), axis=1))
    return bool((nodes <= num_symbols * (np.arange(len(rows)) - rows.searchsorted(rows))).all())


def are_equal(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (widened(a, b.shape[-1]) == widened(b, a.shape[-1])).all(axis=-1)


def shared_splits(a: np.ndarray, b: np.ndarray, num_symbols: int) -> np.ndarray:
    """For each row of `a` and of `b`, how many nodes both trees split."""
    shared, (rows,) = count_splits(a), np.nonzero(~are_equal(a, b))
    pieces = 1 + len(rows) * (a.shape[1] + b.shape[1]) // _BYTES_AT_ONCE
    for piece in np.array_split(rows, pieces):
        shared[piece] = _descend_together(a[piece], b[piece], num_symbols)
    return shared


def _descend_together(a: np.ndarray, b: np.ndarray, m: int) -> np.ndarray:
    flags = [np.unpackbits(widened(each, each.shape[1] + 1), axis=1) for each in (a, b)]
    splits = [np.cumsum(each, axis=1, dtype=np.int32) for each in flags]
    shared, rows = np.zeros(len(a), np.int64), np.arange(len(a))
    nodes = [np.zeros(len(a), np.int32)] * 2
    while len(rows):
        nodes = [np.minimum(at, each.shape[1] - 1) for at, each in zip(nodes, flags, strict=True)]
        both = np.flatnonzero(flags[0][rows, nodes[0]] & flags[1][rows, nodes[1]])
        shared += np.bincount(rows[both], minlength=len(a))
        last = (m * each[rows[both], at[both]] for at, each in zip(nodes, splits, strict=True))
        rows, nodes = rows[both].repeat(m), [(at[:, None] - np.arange(m)).ravel() for at in last]
    return shared
