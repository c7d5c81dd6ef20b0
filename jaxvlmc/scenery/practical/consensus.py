"""From several draws of a scenery, the one that is nearest to them all in edit distance."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from jaxvlmc.scenery.compare import next_edit_row


def consensus(drafts: Sequence[np.ndarray], variety: int) -> np.ndarray:
    """Cut the drafts at the words that they all share, and take the medoid of each part.

    The result is a recipe: indices into the last draft, followed by the colours 0, 1, ... .
    """
    size = math.ceil(math.log(30 * len(drafts[-1]) + 1, variety))
    last, turned, places = _words(drafts[-1], size), [], []
    for draft in drafts:
        ways = (draft, draft[::-1])
        turned.append(max(ways, key=lambda way: len(_words(way, size).keys() & last.keys())))
        places.append(_words(turned[-1], size))
    cuts = [np.zeros(len(drafts), int)]
    for word in last:
        at = np.array([each.get(word, -size) for each in places]) + size // 2
        if np.all(at > cuts[-1]):
            cuts.append(at)
    parts = [np.split(draft, at[1:]) for draft, at in zip(turned, np.transpose(cuts), strict=True)]
    recipe = np.split(np.arange(len(drafts[-1])), np.transpose(cuts)[-1, 1:])
    for k, words in enumerate(zip(*parts, strict=True)):
        if len(set(map(tuple, words))) > 1:
            recipe[k] = len(drafts[-1]) + medoid(words, np.ones(len(words)))
    return np.concatenate(recipe)


def _words(sites: np.ndarray, size: int) -> dict[tuple, int]:
    """Where each word that occurs just once begins."""
    words = list(zip(*(sites[i:].tolist() for i in range(size)), strict=False))
    counts = Counter(words)
    return {word: start for start, word in enumerate(words) if counts[word] == 1}


def medoid(words: Sequence[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """The word with the least weighted sum of edit distances to the others."""
    lengths, index = np.array(list(map(len, words))), np.arange(len(words))
    padded = np.array([np.pad(word, (0, lengths.max() - len(word))) for word in words])
    columns = np.arange(lengths.max() + 1)
    row, sums = np.tile(columns, (len(words), len(words), 1)), lengths @ weights
    for i in range(lengths.max()):  # row i of the table of every pair at once
        row = next_edit_row(row, padded[:, None, i, None] != padded)
        sums = np.where(lengths == i + 1, row[:, index, lengths] @ weights, sums)
    return words[int(np.argmin(sums))]
