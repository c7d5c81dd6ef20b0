"""Compare sceneries up to shift and reflection."""

import dataclasses
from typing import Any

import numpy as np
from jaxtyping import Bool, Int

from jaxvlmc.base.checks import check_table
from jaxvlmc.data.symbols import as_symbols


@dataclasses.dataclass(frozen=True)
class Alignment:
    """The fewest edits that turn a whole estimate into a stretch of the truth.

    Arrays follow the estimate's own order, also when it is reflected. Within a repeat, an
    insertion or omission could be in several places: it is put at the first.
    """

    edit_distance: int
    """Substitutions, insertions and deletions. Truth beyond the estimate's ends is free."""
    longest_exact: int
    """The length of the longest stretch that the two share exactly, in either orientation."""
    reflected: bool
    """Whether the estimate runs against the truth."""
    sites: Int[np.ndarray, " estimate"]
    """The index in the truth of each estimated site, or -1 for a site that was inserted."""
    wrong: Bool[np.ndarray, " estimate"]
    """Sites of the wrong colour, inserted sites, and the site before each omission."""
    right: float
    """1 minus the edit distance to the whole truth, over the truth's length; at least 0."""
    exact: float
    """`longest_exact` over the truth's length."""


def equivalent(first: Any, second: Any) -> bool:
    """Whether the shorter scenery is a stretch of the longer one, or of its mirror image."""
    short, long = sorted((_as_host(first), _as_host(second)), key=len)
    return longest_shared(short, long) == len(short)


def align(estimate: Any, truth: Any) -> Alignment:
    """Lay an estimate along the truth, in the orientation that needs fewer edits."""
    estimate, truth = _as_host(estimate), _as_host(truth)
    check_table(len(estimate) * len(truth) // 4, "The alignment", "Align shorter stretches.")
    forwards, backwards = _edit_table(estimate, truth), _edit_table(estimate, truth[::-1])
    reflected = bool(backwards[-1].min() < forwards[-1].min())
    table, order = (backwards, -1) if reflected else (forwards, 1)
    sites, wrong = _trace_back(table, estimate, truth[::order])
    sites = np.where(reflected & (sites >= 0), len(truth) - 1 - sites, sites)
    exact = longest_shared(estimate, truth)
    whole = min(_edit_table(estimate, x, free_start=False)[-1, -1] for x in (truth, truth[::-1]))
    size = max(len(truth), 1)
    right = max(1 - int(whole) / size, 0.0)
    return Alignment(int(table[-1].min()), exact, reflected, sites, wrong, right, exact / size)


def longest_shared(first: np.ndarray, second: np.ndarray) -> int:
    """The length of the longest stretch in common, in either orientation."""
    return max(shared_stretch(first, second)[0], shared_stretch(first[::-1], second)[0])


def shared_stretch(first: np.ndarray, second: np.ndarray) -> tuple[int, int, int]:
    """The length of the longest common stretch, and the index past its end in each array."""
    best, lengths = (0, 0, 0), np.zeros(len(second) + 1, np.int32)
    for index, colour in enumerate(first):
        lengths[1:] = np.where(second == colour, lengths[:-1] + 1, 0)
        end = int(lengths.argmax())
        if lengths[end] > best[0]:
            best = (int(lengths[end]), index + 1, end)
    return best


def longest_repeat(sites: np.ndarray) -> int:
    """The length of the longest stretch that occurs twice. The two may overlap."""
    longest = 0
    for shift in range(1, len(sites)):
        differ = np.flatnonzero(np.r_[True, sites[shift:] != sites[:-shift], True])
        longest = max(longest, int(np.diff(differ).max()) - 1)
    return longest


def next_edit_row(row: np.ndarray, differs: np.ndarray) -> np.ndarray:
    """A row of edit distances on the last axis, one site further. `differs` compares that site."""
    columns, below = np.arange(row.shape[-1]), row + 1
    below[..., 1:] = np.minimum(below[..., 1:], row[..., :-1] + differs)
    return np.minimum.accumulate(below - columns, axis=-1) + columns


def _as_host(scenery: Any) -> np.ndarray:
    return np.asarray(as_symbols(scenery, None, "A scenery"))


def _edit_table(estimate: np.ndarray, truth: np.ndarray, free_start: bool = True) -> np.ndarray:
    """Entry (i, j) is the cost of matching estimate[:i] with a stretch that ends at truth[:j]."""
    table = np.zeros((len(estimate) + 1, len(truth) + 1), np.int32)
    table[0] = 0 if free_start else np.arange(len(truth) + 1)
    for i, colour in enumerate(estimate):
        table[i + 1] = next_edit_row(table[i], truth != colour)
    return table


def _trace_back(
    table: np.ndarray, estimate: np.ndarray, truth: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    sites, wrong = np.full(len(estimate), -1), np.zeros(len(estimate), bool)
    i, j = len(estimate), int(table[-1].argmin())
    while i:
        differs = j > 0 and estimate[i - 1] != truth[j - 1]
        if j and table[i, j] == table[i - 1, j - 1] + differs:
            i, j = i - 1, j - 1
            sites[i] = j
            wrong[i] |= differs
        elif table[i, j] == table[i - 1, j] + 1:
            i -= 1
            wrong[i] = True
        else:
            j -= 1
            wrong[i - 1] = True
    return sites, wrong
