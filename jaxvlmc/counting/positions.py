"""Array routines over the positions of one long sequence, on the host."""

import numpy as np

from jaxvlmc.base.spans import runs_in
from jaxvlmc.data.symbols import BREAK, MISSING

_TABLE_PER_KEY = 8  # up to this many possible keys for each one given, a table beats a sort


def has_holes(x: np.ndarray) -> bool:
    return bool(x.min(initial=0) == MISSING)


def trim_records(x: np.ndarray) -> np.ndarray:
    """Missing values at either end of a record say nothing, so they become breaks."""
    if not has_holes(x):
        return x
    (holes,) = np.nonzero(x == MISSING)
    starts, lengths = runs_in(holes)
    outer = (x[starts - 1] == BREAK) | (x[starts + lengths] == BREAK)
    x = x.copy()
    x[holes[outer.repeat(lengths)]] = BREAK
    return x


def reaches(x: np.ndarray, limit: int) -> np.ndarray:
    """How many symbols in a row were seen before each position, up to `limit`; -1 if it is none."""
    times = np.arange(len(x), dtype=np.int32)
    last_gap = np.maximum.accumulate(np.where(x < 0, times, np.int32(-1)))
    return np.minimum(times - last_gap - 1, limit)


def ages(x: np.ndarray, limit: int) -> np.ndarray:
    """Like `reaches`, but counting every earlier position of the record, seen or not."""
    if not has_holes(x):
        return reaches(x, limit)
    return np.where(x < 0, -1, reaches(np.where(x == MISSING, 0, x), limit))


def times_reaching(x: np.ndarray, depth: int) -> np.ndarray:
    """The positions that have a symbol, and `depth` positions before it in their record."""
    return np.flatnonzero(ages(x, depth) == depth if depth else x >= 0)


def count_in_records(x: np.ndarray, weights: np.ndarray | None, limit: int) -> np.ndarray:
    """For each depth up to `limit`, the weight of the `times_reaching` it."""
    if not has_holes(x):
        return count_reaching(x, weights, limit)
    return np.cumsum(add_up(ages(x, limit) + 1, weights, limit + 2)[:0:-1])[::-1]


def stretches(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and the length of each run of symbols between gaps."""
    gaps = np.r_[-1, np.flatnonzero(x < 0), len(x)]
    lengths = np.diff(gaps) - 1
    return gaps[:-1][lengths > 0] + 1, lengths[lengths > 0]


def count_reaching(x: np.ndarray, weights: np.ndarray | None, limit: int) -> np.ndarray:
    """For each depth up to `limit`, the weight of the positions whose past reaches it."""
    if weights is None:  # a stretch has one position at each reach, up to its length
        lengths = stretches(x)[1]
        longer = np.cumsum(np.bincount(np.minimum(lengths, limit), minlength=limit + 1)[::-1])
        return lengths.sum() - np.r_[0, np.cumsum(longer[-2::-1])]
    return np.cumsum(add_up(reaches(x, limit) + 1, weights, limit + 2)[:0:-1])[::-1]


def add_up(bins: np.ndarray, values: np.ndarray | None, size: int) -> np.ndarray:
    """The sum of the values in each bin, or their number. Whole numbers stay exact."""
    if values is None:
        return np.bincount(bins, minlength=size)
    sums = np.zeros(size, np.float64 if values.dtype.kind == "f" else np.int64)
    np.add.at(sums, bins, values.astype(sums.dtype, copy=False))
    return sums


def group(keys: np.ndarray, bound: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys, all below `bound`, in order, and the rank of each key among them."""
    if bound <= min(_TABLE_PER_KEY * len(keys), max(len(keys), 2**26)):
        seen = np.zeros(bound, bool)
        seen[keys] = True
        distinct, ranks = np.flatnonzero(seen), np.empty(bound, np.int32)
        ranks[distinct] = np.arange(len(distinct), dtype=np.int32)
        return distinct, ranks[keys]
    bits = len(keys).bit_length()
    if bound.bit_length() + bits > 63:
        return np.unique(keys, return_inverse=True)
    # Sorting keys with their places in the low bits is several times faster than `argsort`.
    packed = np.sort(keys << bits | np.arange(len(keys)))
    ordered, ranks = packed >> bits, np.empty(len(keys), np.int32)
    new = np.diff(ordered, prepend=-1) > 0
    ranks[packed & (2**bits - 1)] = np.cumsum(new, dtype=np.int32) - 1
    return ordered[new], ranks
