"""The log-likelihood of a fitted tree, under each convention for a record's first symbols."""

import dataclasses
import math
from typing import Any

import numpy as np

from jaxvlmc.counting.positions import add_up, ages
from jaxvlmc.data.symbols import BREAK
from jaxvlmc.estimators.estimate import Estimate
from jaxvlmc.estimators.likelihood import log_likelihood
from jaxvlmc.trees.lookup import entries
from jaxvlmc.trees.nodes import Word
from jaxvlmc.trees.tree import ContextTree

CONVENTIONS = ("aligned", "extended", "truncated", "specific", "own")


@dataclasses.dataclass(frozen=True, eq=False)
class Likelihood:
    """A maximum log-likelihood, without smoothing, and what the criteria need beside it.

    Attributes:
        value: In nats.
        parameters: The degrees of freedom.
        positions: The sample size in BIC.
        counts: For each context, the symbols that it scored.
    """

    value: float
    parameters: float
    positions: float
    counts: np.ndarray = dataclasses.field(repr=False)

    @property
    def aic(self) -> float:
        return -2 * self.value + 2 * self.parameters

    @property
    def bic(self) -> float:
        return -2 * self.value + self.parameters * math.log(self.positions)


def selected_likelihood(found: Estimate, tree: ContextTree, rows: np.ndarray) -> Likelihood:
    """From the counts that selected the tree: "aligned" if they are, and otherwise "extended"."""
    parameters = (tree.num_symbols - 1) * len(tree)
    if found.aligned and found.kept is None:
        return Likelihood(log_likelihood(rows), parameters, rows.sum().item(), rows)
    place, parents, contexts = _outline(tree)
    own = (whole := found.look_up(list(place))).copy()
    np.subtract.at(own, parents[1:], whole[1:])
    value = log_likelihood(np.where(own > 1e-12 * whole, own, 0), None if found.aligned else whole)
    parameters = parameters if found.aligned else (tree.num_symbols - 1) * len(place)
    return Likelihood(value, parameters, whole[0].sum().item(), own[contexts])


def likelihood(
    tree: ContextTree,
    x: np.ndarray,
    weights: np.ndarray | None,
    max_depth: int,
    convention: Any,
    terms: np.ndarray | None = None,
) -> Likelihood:
    """Give each position to its longest suffix in the tree, and score it by a convention.

    Where counts do not give the likelihood, `terms` holds each position's log-probability.
    """
    if convention not in CONVENTIONS:
        raise ValueError(f"The convention {convention!r} is not one of {', '.join(CONVENTIONS)}.")
    m, (place, parents, contexts) = tree.num_symbols, _outline(tree)
    owner = np.zeros(len(tree.nodes.words), np.int64)
    for node, word in enumerate(tree.nodes.words):
        owner[node] = place.get(word, owner[tree.nodes.parent[node]])
    cells = owner[tree.nodes.entry_node[entries(tree.nodes, np.maximum(x, BREAK))[:-1]]] * m + x
    known = ages(x, max_depth + 1)

    def table(reach: int) -> np.ndarray:
        used = known >= reach
        amounts = None if weights is None else weights[used]
        return add_up(cells[used], amounts, len(place) * m).reshape(-1, m)

    skipped = {"aligned": max_depth, "extended": 0, "own": 1}.get(convention, tree.height)
    scored, whole = table(skipped), table(0)
    if not scored.any():
        raise ValueError(
            f"The convention {convention!r} scores nothing here, as no stretch of the data is "
            f'longer than {skipped}. Use "extended".'
        )
    for node in range(len(place) - 1, 0, -1):
        whole[parents[node]] += whole[node]
    value = log_likelihood(scored, None if convention in ("aligned", "own") else whole)
    if terms is not None:
        value = float((terms if weights is None else terms * weights)[known >= skipped].sum())
    every, late = whole[0].sum().item(), scored.sum().item()
    parameters = (m - 1) * (len(place) if convention == "extended" else len(tree))
    parameters += every - late if convention == "specific" else 0
    positions = late if convention in ("aligned", "truncated") else every
    return Likelihood(value, parameters, positions, scored[contexts])


def _outline(tree: ContextTree) -> tuple[dict[Word, int], list[int], list[int]]:
    """Numbers for the tree's nodes, shallowest first; each one's parent; and the contexts."""
    place = {word: i for i, word in enumerate(sorted(tree.inner.union(tree.words), key=len))}
    return place, [place[word[1:]] for word in place], [place[word] for word in tree.words]
