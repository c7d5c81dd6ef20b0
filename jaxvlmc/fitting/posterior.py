"""The posterior over trees: the likeliest ones, samples, and predictions averaged over all."""

import functools
import heapq
import itertools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxvlmc.base.checks import as_size
from jaxvlmc.chains.prior import log_prior
from jaxvlmc.counting.positions import reaches
from jaxvlmc.counting.sparse import SparseCounts
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.data.symbols import BREAK
from jaxvlmc.estimators.bayes import Bayes, log_sigmoid
from jaxvlmc.estimators.ctw.predictor import CTW
from jaxvlmc.estimators.likelihood import tie_width
from jaxvlmc.fitting.scoring import mean_loss, record_times, sum_by_record
from jaxvlmc.fitting.selection import select, weighted_symbols
from jaxvlmc.trees.nodes import Word
from jaxvlmc.trees.tree import ContextTree

_MAX_NODES = 10**6


class Posterior:
    """The law of the tree given the data, under `Bayes`. Get it as `fitted.posterior`.

    Attributes:
        log_evidence: The log-probability of the counted positions, averaged over the prior.
    """

    def __init__(self, dataset: Dataset, prior: Bayes, max_depth: int) -> None:
        self._dataset, self._prior, self._max_depth = dataset, prior, max_depth
        self._counts = select(dataset, prior, max_depth).counts
        self._branching = prior.branching(self._counts)
        self._nodes: dict[Word, tuple[float, float, float]] = {}
        self.log_evidence = float(self._branching.log_evidence)

    def __repr__(self) -> str:
        ((tree, probability),) = self.top(1)
        return (
            f"Posterior over trees of depth up to {self._max_depth}. Log-evidence: "
            f"{self.log_evidence:,.2f}. The likeliest tree has {len(tree):,} contexts and "
            f"probability {probability:.4g}."
        )

    def log_prob(self, tree: ContextTree) -> float:
        """The log-posterior of the complete tree that splits the same nodes as `tree`."""
        if tree.height > self._max_depth:
            return -np.inf
        inner = ContextTree(tree.contexts, self._dataset.alphabet).inner
        return sum(self._node(word)[word in inner] for word in self._grow(inner.__contains__))

    def top(self, k: int = 3) -> list[tuple[ContextTree, float]]:
        """The k likeliest trees with their probabilities; fewer if there are no more."""
        k, found, order = as_size("k", k, 1), [], itertools.count()
        # A tree is the likeliest one with some choices reversed, each at a known cost. Adding
        # reversals only in order of depth reaches every tree once.
        pending: list[tuple[float, int, tuple[Word, ...]]] = [(0.0, next(order), ())]
        while pending and len(found) < k:
            cost, _, flips = heapq.heappop(pending)
            nodes = self._grow(lambda word, flips=flips: self._best(word) != (word in flips))
            tree = self._tree(nodes)
            found.append((tree, float(np.exp(self.log_prob(tree)))))
            later = [w for w in nodes if not flips or (len(w), w) > (len(flips[-1]), flips[-1])]
            for word in heapq.nsmallest(k - len(found), later, key=self._flip_cost):
                heapq.heappush(pending, (cost + self._flip_cost(word), next(order), (*flips, word)))
        return found

    def sample(self, size: int, *, key: jax.Array) -> list[ContextTree]:
        """Independent trees from the posterior, drawn exactly."""
        rng = np.random.default_rng(jax.random.key_data(key).tolist())
        build = functools.cache(lambda nodes: self._tree(dict(nodes)))

        def splits(word: Word) -> bool:
            return bool(-rng.exponential() < self._node(word)[1])

        return [build(tuple(self._grow(splits).items())) for _ in range(as_size("size", size))]

    def predict_proba(self, data: Any, *, update: bool = False) -> np.ndarray:
        """The law of each symbol of new data given its past, averaged over trees and their laws.

        With `update`, the posterior learns from each new symbol once it is predicted.

        A position with fewer than `max_depth` symbols before it is predicted from the nodes that
        its past reaches, and updates nothing.
        """
        dataset = Dataset.of(data, self._dataset.alphabet)
        x, times, depth = dataset.joined(), record_times(dataset), self._max_depth
        ctw = CTW(len(dataset.alphabet), depth, self._prior.beta)
        # Aligned counts leave out a position whose past is short, so it updates nothing.
        learns = update & (reaches(x, depth) == depth)
        return np.asarray(ctw.laws(x, learns, self._known(ctw, x)))[times]

    def log_loss(self, data: Any, *, update: bool = False) -> float:
        """Minus the log of `predict_proba` for the symbols of new data, per symbol, in nats."""
        dataset = Dataset.of(data, self._dataset.alphabet)
        x, times = dataset.joined(), record_times(dataset)
        laws, terms = self.predict_proba(dataset, update=update), np.zeros(len(x))
        terms[times] = np.log(laws[np.arange(len(times)), x[times]])
        return mean_loss(dataset, sum_by_record(dataset, terms * (x >= 0)))

    def _known(self, ctw: CTW, x: np.ndarray) -> Callable[[int], tuple[np.ndarray, Any]]:
        """At a depth, the counts and log-odds that the fitted data give each context in `x`."""
        m, depth = ctw.num_symbols, ctw.max_depth
        counted = SparseCounts(*weighted_symbols(self._dataset), m, depth)
        # The new pasts, made long enough, join with weight 0, so that the tree grows along them.
        new = np.r_[np.zeros(depth, x.dtype), np.maximum(x, 0), BREAK].astype(x.dtype)
        both = counted + SparseCounts(new, None, m, depth) * 0
        trie = both.grow(True, self._prior.may_split)
        path = list(trie.trace(len(counted.x) + depth + np.arange(len(x))))
        log_odds = [*self._prior.branching(trie).log_odds, np.zeros(len(trie.totals(depth)))]
        return lambda k: (trie.rows(k, path[k]), np.append(log_odds[k], ctw.log_odds)[path[k]])

    def _node(self, word: Word) -> tuple[float, float, float]:
        """The log-probabilities of a leaf, of a split, and of a split with its best subtree."""
        if word not in self._nodes:
            depth, node, m = len(word), int(self._counts.find(word)), self._counts.num_symbols
            leaf, split = map(float, log_prior(self._prior.beta, m, np))
            best = split + m * leaf * (depth + 1 < self._max_depth)
            if node >= 0:
                odds = self._branching.log_odds[depth][node]
                leaf, split = float(log_sigmoid(-odds, np)), float(log_sigmoid(odds, np))
                best = float(self._branching.best_split[depth][node])
            self._nodes[word] = (leaf, split, best)
        return self._nodes[word]

    def _best(self, word: Word) -> bool:
        leaf, _, best = self._node(word)
        return best > leaf + tie_width(np.zeros(()), np)

    def _flip_cost(self, word: Word) -> float:
        leaf, _, best = self._node(word)
        return abs(best - leaf)

    def _grow(self, splits: Callable[[Word], bool]) -> dict[Word, bool]:
        """From the root down, the choice at each node above the depth limit."""
        choices, pending = {}, [()]
        while pending:
            if len(word := pending.pop()) < self._max_depth:
                choices[word] = splits(word)
                if choices[word]:
                    pending += [(older, *word) for older in range(self._counts.num_symbols)]
            if len(choices) > _MAX_NODES:
                raise ValueError(
                    f"A tree from this posterior has over {_MAX_NODES:,} nodes. Raise beta, or "
                    "lower max_depth."
                )
        return choices

    def _tree(self, choices: dict[Word, bool]) -> ContextTree:
        inner = [word for word, split in choices.items() if split]
        return ContextTree.from_inner(inner, self._dataset.alphabet)
