"""Runs of consecutive positions, on the host."""

import numpy as np


def positions_in(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The positions of each span, one span after another."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)


def runs_in(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and the length of each run among increasing positions."""
    (first,) = np.nonzero(np.diff(positions, prepend=-2) > 1)
    return positions[first], np.diff(first, append=len(positions))
