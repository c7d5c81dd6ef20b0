"""The rivals of a strip: every word that one local edit makes of it."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

CORE = 4
"""How many neighbouring sites are reviewed together."""
MAX_GROWTH = 8
"""The most sites that one edit adds."""


class Changes(NamedTuple):
    """Word k has `added[k]` sites in place of the `removed[k]` from index `start[k]` on."""

    start: np.ndarray
    removed: np.ndarray
    added: np.ndarray


def rivals(strip: np.ndarray, core: int, num_colours: int) -> tuple[np.ndarray, Changes]:
    """The strip itself, then its distinct versions with an edit that starts in the core.

    Coloured sites must be consecutive, and the strip's last state is repeated as padding. Within
    a repeat, a change could be said to be in several places: it is given at the leftmost.
    """
    gather, edits = _edit_table(len(strip), core, num_colours)
    words = np.append(strip, np.arange(num_colours))[gather].astype(np.int32)
    columns = np.arange(len(strip))
    first, last = columns[strip >= 0][[0, -1]]
    growth = edits.added - edits.removed
    coloured = (columns >= first) & (columns <= last + growth[:, None])
    valid = ((words >= 0) == coloured).all(axis=1) & (edits.start + edits.removed <= last + 1)
    valid &= (last + growth >= first) & (edits.start >= first)
    distinct = {words[k].tobytes(): k for k in np.flatnonzero(valid)[::-1]}
    kept = np.sort(list(distinct.values()))
    words, growth = words[kept], growth[kept]
    shifted = np.take_along_axis(words, np.clip(columns + growth[:, None], 0, columns[-1]), 1)
    differs = (shifted != strip) & (columns >= first) & (columns <= last)
    end = np.maximum(np.where(differs, columns + 1, first).max(axis=1), first - growth)
    start = np.minimum((words != strip).argmax(axis=1), np.minimum(end, end + growth))
    start[0] = end[0]
    return words, Changes(start, end - start, end - start + growth)


@functools.cache
def _edit_table(size: int, core: int, num_colours: int) -> tuple[np.ndarray, Changes]:
    """Indices into a strip followed by the colours 0, 1, ...; row k spells it after edit k."""
    colours = list(range(size, size + num_colours))
    edits = [(core, 0, [])]
    edits += [(x, *edit) for x in range(core, core + CORE) for edit in _edits_at(x, colours)]
    rows = [
        [*range(x), *new, *range(x + removed, size), *[size - 1] * removed][:size]
        for x, removed, new in edits
    ]
    sizes = np.array([(x, removed, len(new)) for x, removed, new in edits])
    return np.array(rows), Changes(*sizes.T)


def _edits_at(x: int, colours: list[int]) -> Iterator[tuple[int, list[int]]]:
    """Besides plain slips, these undo a stretch that was mistaken for the walk turning back."""
    for colour in colours:
        yield 1, [colour]
        yield 0, [colour]
        yield 0, [colour, x - 1]
    for removed in (1, 2, 3, 4, 6, 8):
        yield removed, []
    yield 2, [x + 1, x]
    for depth in (1, 2, 3, 4):
        yield 0, [*range(x - 2, x - 2 - depth, -1), *range(x - depth, x)]
    yield 0, [x - 1, x - 2, x - 1]
    yield 0, [x - 2, x - 2, x - 1]
    yield 0, [x - 3, x - 2, x - 1]
    yield 0, [x - 1, x - 2, x - 2, x - 1]
    yield 0, [x - 4, x - 3, x - 2, x - 1]
