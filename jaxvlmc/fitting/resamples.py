"""A batch of block-bootstrap resamples, kept as how often each draws each block."""

from typing import Any, NamedTuple

import numpy as np

from jaxvlmc.base.checks import check_table
from jaxvlmc.counting.trie import Trie

_FRACTIONS = (0.3, 0.9)  # the two lengths of a resample, as fractions of the sample's
_MIN_BLOCKS = 10
_ENOUGH_BLOCKS = 1000
_ENTRIES_AT_ONCE = 2**22


class Resamples(NamedTuple):
    """Short resamples and then as many long ones.

    A position keeps its own past, so the counts of a resample are the sum of its blocks'.
    """

    blocks: Any
    """A sparse matrix of counts, with a row for each cell and a column for each block."""
    draws: np.ndarray
    """A row for each block and a column for each resample."""

    @classmethod
    def draw(
        cls,
        counts: Trie,
        times: np.ndarray,
        cells: np.ndarray,
        renewal: int,
        size: int,
        seed: tuple[int, ...],
    ) -> "Resamples":
        """Cut after the renewal symbol and at gaps. `cells` numbers that of each of `times`."""
        from scipy.sparse import csr_array

        (cuts,) = np.nonzero((counts.x[times - 1] == renewal) | (np.diff(times, prepend=-2) > 1))
        weights = np.ones(len(cuts)) if counts.weights is None else counts.weights[times[cuts]]
        if weights.sum() < _MIN_BLOCKS:
            raise ValueError(
                f"The renewal symbol cuts the data into {weights.sum():g} blocks, and the "
                f"bootstrap needs {_MIN_BLOCKS}. Choose a commoner one with `renewal`, or use BIC."
            )
        # Runs of independent blocks are independent too, so joining those of one weight is valid.
        order = np.argsort(weights, kind="stable")
        weights, run = weights[order], max(1, len(cuts) // _ENOUGH_BLOCKS)
        begins = (np.arange(len(cuts)) % run == 0) | (np.diff(weights, prepend=-1) > 0)
        joined = np.empty(len(cuts), np.int64)
        joined[order] = np.cumsum(begins) - 1
        columns = np.repeat(joined, np.diff(cuts, append=len(times)))
        total = weights[begins].sum()
        check_table(
            2 * size * int(begins.sum()),
            f"The table of {size:,} resamples of {begins.sum():,} blocks",
            "Lower resamples, or round the weights so that fewer differ.",
        )
        lengths = np.repeat([max(1, round(part * total)) for part in _FRACTIONS], size)
        draws = np.random.default_rng(seed).multinomial(lengths, weights[begins] / total)
        blocks = csr_array((np.ones(len(times)), (cells, columns)))
        return cls(blocks, np.ascontiguousarray(draws.T, float))

    def lengths(self) -> np.ndarray:
        """The number of positions in each resample."""
        return self.blocks.sum(axis=0) @ self.draws

    def sum_xlogx(self, cells: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """For each resample, the sum of c log c once the cells that share a key are merged."""
        from scipy.sparse import csr_array
        from scipy.special import xlogy

        distinct, rows = np.unique(keys, return_inverse=True)
        shape = (len(distinct), self.blocks.shape[0])
        merged: Any = csr_array((np.ones(len(cells)), (rows, cells)), shape) @ self.blocks
        step = _ENTRIES_AT_ONCE // self.draws.shape[1]
        parts = (merged[row : row + step] @ self.draws for row in range(0, len(distinct), step))
        return np.sum([xlogy(part, part).sum(axis=0) for part in parts], axis=0)
