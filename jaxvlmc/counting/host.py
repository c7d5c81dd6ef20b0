"""Count one long sequence with NumPy, which needs no compilation."""

import itertools

import numpy as np

from jaxvlmc.base.checks import MAX_TABLE_ENTRIES, as_size
from jaxvlmc.counting.dense import Counts, accumulate
from jaxvlmc.counting.numbering import level_starts
from jaxvlmc.counting.positions import ages, has_holes, reaches
from jaxvlmc.counting.sparse import SparseCounts
from jaxvlmc.trees.nodes import MAX_DEPTH

_CHUNK = 2**16  # positions whose codes stay in cache
_CELLS_PER_POSITION = 4  # up to here a full table is faster than growing the nodes that occur


def count_on_host(
    x: np.ndarray, weights: np.ndarray | None, num_symbols: int, max_depth: int, aligned: bool
) -> Counts | SparseCounts:
    """Counts in the storage that is faster. `x` ends with a break; `weights` are per position."""
    m, max_depth = num_symbols, as_size("max_depth", max_depth, 0, MAX_DEPTH)
    if m ** (max_depth + 1) > min(MAX_TABLE_ENTRIES, _CELLS_PER_POSITION * len(x)):
        return SparseCounts(x, weights, m, max_depth)
    return count_densely(x, weights, m, max_depth, aligned)


def count_densely(
    x: np.ndarray, weights: np.ndarray | None, m: int, max_depth: int, aligned: bool
) -> Counts:
    """Full tables. With holes in `x`, they serve only the convention that `aligned` names."""
    if holes := aligned and has_holes(x):
        weights = (ages(x, max_depth) == max_depth) * (np.int32(1) if weights is None else weights)
    starts = m * np.array(level_starts(m, max_depth + 1))
    flat = np.zeros(starts[-1], np.int32 if weights is None else weights.dtype)
    for first in range(0, len(x), _CHUNK):
        part = x[max(first - max_depth, 0) : first + _CHUNK]
        if first < max_depth:
            part = np.r_[np.full(max_depth - first, -1), part]
        cells = _word_codes(np.maximum(part, 0).astype(np.int32), m, max_depth + 1)
        amounts = np.int32(1) if weights is None else weights[first : first + _CHUNK]
        if part.min() >= 0:
            np.add.at(flat[starts[-2] :], cells, amounts)
        else:  # enter each position at the deepest level that its past reaches
            depths = np.maximum(reaches(part, max_depth)[max_depth:], 0)
            cells = starts[depths] + cells % np.diff(starts)[depths]
            np.add.at(flat, cells, amounts * (part[max_depth:] >= 0))
    wide = flat.astype(np.result_type(flat, np.int64), copy=False)
    levels = [wide[a:b].reshape(-1, m) for a, b in itertools.pairwise(starts)]
    return Counts(accumulate(levels).ragged, holes)


def _word_codes(x: np.ndarray, base: int, length: int) -> np.ndarray:
    """The number that each `length` symbols in a row spell, found by doubling."""
    if length == 1:
        return x
    half = length // 2
    codes = _word_codes(x, base, half)
    codes = codes[:-half] * base**half + codes[half:]
    return codes[:-1] * base + x[length - 1 :] if length % 2 else codes
