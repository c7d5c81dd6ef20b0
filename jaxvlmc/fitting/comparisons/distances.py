"""A matrix of distances among many models."""

import itertools
import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from jaxvlmc.base.checks import as_parameter, as_size, check_kind
from jaxvlmc.chains.array_chain import ArrayChain, on_host
from jaxvlmc.chains.divergence import divergence
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.counting.sparse import SparseCounts
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.data.bases import both_strands, check_strand
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.fitting.noisy_result import NoisyFit
from jaxvlmc.fitting.result import Fit
from jaxvlmc.fitting.saved_noise import load_chain
from jaxvlmc.fitting.selection import weighted_symbols
from jaxvlmc.trees.nodes import Word
from jaxvlmc.trees.tree import ContextTree

METRICS = ("kl", "dvstar", "dvstar-penalized")

_MAX_MODELS = 2000
_UNSHARED_WEIGHT = 0.25


def distances(models: Any, metric: str = "kl") -> Float[np.ndarray, "models models"]:
    """A symmetric matrix with a zero diagonal. For SciPy's `linkage`, pass `squareform` of it.

    "kl" is the mean of `kl_rate` in the two directions, in nats per symbol. It is infinite if one
    chain forbids what the other does, which a fit with a pseudocount never does.

    "dvstar" is the distance of the program of that name, on any alphabet. Over the nodes below
    the root that both trees have, each model forms the vector p(a|w) / sqrt(p(a)). The distance
    is their angle as a fraction of a right angle. It is 1 if unequal models share no such node,
    so it does not suit models without memory. "dvstar-penalized" is 3/4 of that plus 1/4 of the
    fraction of nodes that are not shared. For a fit, p(a|w) = (N(w, a) + 1) / (N(w) + m) on ragged
    counts. A fit's file has the counts of its contexts only, which are summed for the other
    nodes. A chain without counts, such as the hidden one of a `NoisyFit`, gives its own laws.

    Args:
        models: A list or dict of up to 2,000 chains, fits or paths of model files. They must have
            the same labels, in any order.
        metric: "kl", "dvstar" or "dvstar-penalized".
    """
    if metric not in METRICS:
        raise ValueError(f"The metric {metric!r} is not one of {', '.join(METRICS)}.")
    check_kind("models", models, list | tuple | Mapping, "a list of chains, fits or model files")
    as_size("The number of models", len(models), 1, _MAX_MODELS)
    named = models.items() if isinstance(models, Mapping) else enumerate(models, 1)
    prepared, alphabet = [], None
    for name, model in named:
        is_file = isinstance(model, str | os.PathLike)
        chain = load_chain(model) if is_file else on_host(getattr(model, "model", model))
        try:
            check_kind("It", chain, VLMC, "a chain, a fit or the path of a model file")
            alphabet = alphabet or chain.alphabet
            chain = _relabelled(chain, alphabet)
            prepared.append(_Rates.of(chain) if metric == "kl" else _Profile.of(chain, model))
        except ValueError as error:
            raise ValueError(f"{model if is_file else f'Model {name}'}: {error}") from None
    matrix = np.zeros((len(prepared), len(prepared)))
    for (i, a), (j, b) in itertools.combinations(enumerate(prepared), 2):
        matrix[i, j] = matrix[j, i] = a.to(b) if metric == "kl" else a.to(b, metric != "dvstar")
    return matrix


def _relabelled(chain: VLMC, alphabet: Alphabet) -> VLMC:
    """The same chain with its labels in the order of `alphabet`."""
    if set(chain.alphabet) != set(alphabet):
        raise ValueError(
            f"Its alphabet is {chain.alphabet}, but that of the first model is {alphabet}. Build "
            "or fit them all with the same `alphabet` (--alphabet)."
        )
    if chain.alphabet == alphabet:
        return chain
    columns = list(map(chain.alphabet.symbol, alphabet))
    return VLMC.from_logits(ContextTree(chain.tree.contexts, alphabet), chain.log_probs[:, columns])


class _Rates(NamedTuple):
    """What `kl_rate` needs of a chain, with the stationary law solved once for all pairs."""

    law: Any
    chain: ArrayChain

    @classmethod
    def of(cls, chain: VLMC) -> "_Rates":
        return cls(chain.as_filter(from_start=True).machine, ArrayChain.of(chain))

    def to(self, other: "_Rates") -> float:
        both = divergence(*self, other.chain) + divergence(*other, self.chain)
        return max(float(both) / 2, 0.0)


class _Profile(NamedTuple):
    """dvstar's vector: the row of each node below the root, and those rows."""

    rows: dict[Word, int]
    vector: np.ndarray
    root: np.ndarray

    @classmethod
    def of(cls, chain: VLMC, model: Any) -> "_Profile":
        words = sorted(chain.tree.inner.union(chain.tree.words), key=len)
        counts = _node_counts(chain, model, words)
        if counts is None:
            averages = chain.on_tree(ContextTree.from_words(words, chain.alphabet)).probs
            listed = dict(zip(chain.tree.words, chain.probs, strict=True))
            laws = np.array(list(map(listed.get, words, averages)))
        else:
            laws = (counts + 1) / (counts + 1).sum(axis=1, keepdims=True)
        scale = np.sqrt(np.where(laws[0] > 0, laws[0], np.inf))
        return cls({word: row for row, word in enumerate(words[1:])}, laws[1:] / scale, laws[0])

    def to(self, other: "_Profile", penalized: bool) -> float:
        shared = sorted(self.rows.keys() & other.rows.keys())
        if shared:
            a, b = (each.vector[[each.rows[word] for word in shared]] for each in (self, other))
            chord = np.linalg.norm(a / np.linalg.norm(a) - b / np.linalg.norm(b))
            angle = min(
                4 / math.pi * math.asin(chord / 2), 1.0
            )  # arccos would lose half the digits
        else:
            angle = float(self.rows != other.rows or (self.root != other.root).any())
        if not penalized:
            return angle
        either = len(self.rows) + len(other.rows) - len(shared)
        unshared = (either - len(shared)) / max(either, 1)
        return (1 - _UNSHARED_WEIGHT) * angle + _UNSHARED_WEIGHT * unshared


def _node_counts(chain: VLMC, model: Any, words: list[Word]) -> np.ndarray | None:
    """A row for each of the nodes, shortest first, if the model has counts of its own chain."""
    if isinstance(model, str | os.PathLike):
        return _saved_counts(chain, json.loads(Path(model).read_bytes()), words)
    if not isinstance(model, Fit) or isinstance(model, NoisyFit) or model.data is None:
        return None
    data = both_strands(model.data) if check_strand(model.strand) else model.data
    x, weights = weighted_symbols(Dataset.of(data, chain.alphabet))
    return SparseCounts(x, weights, chain.num_symbols, chain.tree.height).look_up(words)


def _saved_counts(chain: VLMC, document: Any, words: list[Word]) -> np.ndarray | None:
    if "noise" in document or not all("counts" in entry for entry in document["contexts"]):
        return None
    listed = as_parameter('"counts"', [entry["counts"] for entry in document["contexts"]])
    if listed.shape != chain.probs.shape or not (np.isfinite(listed) & (listed >= 0)).all():
        raise ValueError('Each "counts" must hold a number of 0 or more for each symbol.')
    columns = list(map(Alphabet(document["alphabet"]).symbol, chain.alphabet))
    rows = dict(zip(chain.tree.words, listed[:, columns], strict=True))
    for word in reversed(words):
        if word not in rows:  # a node that is not a context has all its children
            rows[word] = np.sum([rows[older, *word] for older in range(len(columns))], axis=0)
    return np.array([rows[word] for word in words])
