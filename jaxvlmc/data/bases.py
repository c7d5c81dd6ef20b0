"""What is particular to DNA: the other strand, and the qualities of base calls."""

import dataclasses

import numpy as np

from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.data.symbols import BREAK, MISSING

_BASES, _COMPLEMENTS = "ACGTURYKMBVDHSWN", "TGCAAYRMKVBHDSWN"


def check_strand(strand: str) -> bool:
    """Whether it asks for both strands."""
    if strand not in ("given", "both"):
        raise ValueError(f'strand (--strand) must be "given" or "both", not {strand!r}.')
    return strand == "both"


def reverse_complement(dataset: Dataset) -> Dataset:
    """Each record as it reads on the other strand."""
    sizes = dataset.lengths + 1
    ends = np.cumsum(sizes) - 1
    mirror = np.repeat(2 * ends - sizes, sizes) - np.arange(ends[-1] + 1)
    mirror[ends] = ends
    x, qualities = dataset.joined(), dataset.qualities
    table = np.array([*_complements(dataset.alphabet), MISSING, BREAK], x.dtype)
    qualities = None if qualities is None else qualities[mirror]
    return dataclasses.replace(dataset, _symbols=table[x[mirror]], qualities=qualities)


def both_strands(dataset: Dataset) -> Dataset:
    """The records and their reverse complements, at half weight: each base still counts once."""
    weights = np.ones(len(dataset.lengths)) if dataset.weights is None else dataset.weights
    return dataclasses.replace(
        dataset,
        _symbols=np.concatenate([dataset.joined(), reverse_complement(dataset).joined()]),
        lengths=np.tile(dataset.lengths, 2),
        weights=np.tile(weights / 2, 2),
        names=None,
        qualities=None,
    )


def quality_rows(x: np.ndarray, qualities: np.ndarray, alphabet: Alphabet) -> np.ndarray:
    """Log-likelihoods from Phred scores: a call is wrong with probability 10^(-Q / 10).

    A wrong call is any other symbol, equally likely. No score is worse than a guess.
    """
    others = max(len(alphabet) - 1, 1)
    error = np.minimum(10 ** (-np.arange(256) / 10), others / (others + 1))
    right, wrong = np.log1p(-error)[qualities, None], np.log(error / others)[qualities, None]
    rows = np.where(x[:, None] == np.arange(len(alphabet)), right, wrong)
    rows[x < 0] = 0
    return rows


def _complements(alphabet: Alphabet) -> list[int]:
    pairs = dict(zip(_BASES, _COMPLEMENTS, strict=True))
    if {"U", "u"} & set(alphabet):
        pairs["A"] = "U"
    pairs |= {base.lower(): other.lower() for base, other in pairs.items()}
    for label in alphabet:
        if pairs.get(label) not in alphabet.labels:
            raise ValueError(
                f"Both strands need bases that each have their complement, but {label!r} has none "
                f"in the alphabet ({alphabet}). For DNA, declare the alphabet A,C,G,T."
            )
    return [alphabet.symbol(pairs[label]) for label in alphabet]
