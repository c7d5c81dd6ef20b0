"""The candidate trees of an estimator that searches a path, as a table."""

import itertools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxvlmc.counting.sparse import SparseCounts
from jaxvlmc.counting.trie import Trie
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.estimators.estimate import Estimate
from jaxvlmc.estimators.kl import CRITERIA, KLPruning
from jaxvlmc.fitting.selection import choose_depth, weighted_symbols
from jaxvlmc.fitting.smc import SmallestMaximizer

if TYPE_CHECKING:
    import pandas


def pruning_path(
    data: Any,
    estimator: Any = None,
    *,
    max_depth: int | None = None,
    alphabet: Any = None,
    weights: Any = None,
) -> "pandas.DataFrame":
    """A DataFrame of the nested trees that rising cut-offs give, from the largest to the root.

    The columns are `cutoff`, `contexts`, `log_likelihood`, `aic` and `bic`. All rows score the same
    positions. `fit(data, KLPruning(cutoff))` gives the tree of a row.

    For `KLPruning`, the positions scored are those with as many symbols before them as the first
    tree is high, or fewer if that would lose over half the positions. A row's cut-off is the
    geometric mean of the two gains between which its tree is chosen.

    Args:
        data: As in `fit`, like `max_depth`, `alphabet` and `weights`.
        estimator: A `KLPruning`, whose cut-off starts the path; by default `KLPruning("bic")`,
            which starts at log(n) / 4. With a `SmallestMaximizer`, the rows are its candidates:
            `cutoff` is the least penalty constant that gives each, `contexts` counts those that
            occur, and there are columns `tree` and `p_value`.
    """
    import pandas as pd

    dataset = Dataset.of(data, alphabet, weights)
    estimator = KLPruning("bic") if estimator is None else estimator
    if not isinstance(estimator, KLPruning | SmallestMaximizer):
        raise ValueError(f"Only KLPruning and SmallestMaximizer have a path, not {estimator!r}.")
    max_depth = choose_depth(dataset, estimator, max_depth)
    sample = SparseCounts(*weighted_symbols(dataset), len(dataset.alphabet), max_depth)
    counts = sample.grow(estimator.aligned, estimator.may_split)
    if isinstance(estimator, SmallestMaximizer):
        return pd.DataFrame(_candidates(counts, estimator, dataset)[::-1])
    path = estimator.path(counts)
    columns = {name: getattr(path, name) for name in ("cutoff", "contexts", "log_likelihood")}
    columns |= {name: path.penalty(name, np) - 2 * path.log_likelihood for name in CRITERIA[::-1]}
    return pd.DataFrame({name: column[path.is_tree] for name, column in columns.items()})


def _candidates(counts: Trie, rule: SmallestMaximizer, dataset: Dataset) -> list[dict[str, Any]]:
    trees, log_size = rule.candidates(counts), math.log(counts.totals(0)[0])
    return [
        {
            "cutoff": tree.penalty,
            "contexts": tree.leaves,
            "log_likelihood": tree.log_likelihood,
            "aic": (counts.num_symbols - 1) * tree.leaves * 2 - 2 * tree.log_likelihood,
            "bic": (counts.num_symbols - 1) * tree.leaves * log_size - 2 * tree.log_likelihood,
            "p_value": p_value,
            "tree": Estimate(counts, tree.split, True).labelled_tree(dataset.alphabet),
        }
        for tree, p_value in zip(
            trees, itertools.chain(rule.p_values(counts, trees), [math.nan]), strict=True
        )
    ]
