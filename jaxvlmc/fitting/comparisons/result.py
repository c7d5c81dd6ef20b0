"""What `compare` returns."""

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxvlmc.base.text import align
from jaxvlmc.fitting.comparisons.statistic import deviances, log_tail
from jaxvlmc.trees.tree import ContextTree

if TYPE_CHECKING:
    import pandas

_SHOWN = 5


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Whether two samples follow one chain. Get it from `compare`.

    Attributes:
        p_value: The chance of so large a difference if they do.
        log_bayes_factor: The log-evidence of two chains less that of one, under the prior of
            `Bayes`. It is above 0 only for a clear difference.
        statistic: G, summed over the contexts of `tree`.
        degrees_of_freedom: The symbols seen less 1, summed over the contexts seen in both.
        tree: The union of the BIC trees of each sample and of their pool.
        counts: For each sample, a row of counts for each context.
        method: "simulate" or "permute".
        resamples: How many were drawn.
        max_depth: The longest context allowed.
    """

    p_value: float
    log_bayes_factor: float
    statistic: float
    degrees_of_freedom: int
    tree: ContextTree
    counts: tuple[np.ndarray, np.ndarray]
    method: str
    resamples: int
    max_depth: int

    def contexts(self) -> list[dict[str, Any]]:
        """The contexts seen in both samples, those that differ most surely first.

        Each has its `context`, its share of the `statistic` and `degrees_of_freedom`, and its
        `counts_a` and `counts_b`. The order is that of their own chi-squared tails.
        """
        (g, freedom), words = deviances(*self.counts, np), self.tree.words
        in_both = np.minimum(*(rows.sum(axis=1) for rows in self.counts)) > 0
        return [
            {
                "context": self.tree.alphabet.format(words[i]),
                "statistic": float(g[i]),
                "degrees_of_freedom": int(freedom[i]),
                "counts_a": self.counts[0][i].tolist(),
                "counts_b": self.counts[1][i].tolist(),
            }
            for i in np.lexsort((-g, log_tail(g, freedom)))
            if in_both[i]
        ]

    def to_frame(self) -> "pandas.DataFrame":
        """A DataFrame with a row for each of `contexts()` and next symbol.

        The columns are `context`, `statistic`, `symbol`, and each sample's count and frequency:
        `count_a`, `count_b`, `frequency_a` and `frequency_b`.
        """
        import pandas as pd

        rows = [
            (entry["context"], entry["statistic"], label, a, b, a / total_a, b / total_b)
            for entry in self.contexts()
            for total_a, total_b in [(sum(entry["counts_a"]), sum(entry["counts_b"]))]
            for label, a, b in zip(
                self.tree.alphabet, entry["counts_a"], entry["counts_b"], strict=True
            )
        ]
        names = "context statistic symbol count_a count_b frequency_a frequency_b"
        return pd.DataFrame(rows, columns=names.split())

    def document(self) -> dict[str, Any]:
        """The result as lists and dicts."""
        numbers = {k: v for k, v in vars(self).items() if k not in ("tree", "counts")}
        return numbers | {"alphabet": list(self.tree.alphabet), "contexts": self.contexts()}

    def __repr__(self) -> str:
        kind = "permutations of the records" if self.method == "permute" else "simulations"
        rows = [["context", "G", "sample", "count", *(f"P({a})" for a in self.tree.alphabet)]]
        for entry in self.contexts()[:_SHOWN]:
            heads = [entry["context"] or "(root)", f"{entry['statistic']:,.1f}"], ["", ""]
            for head, name in zip(heads, "ab", strict=True):
                total = sum(counts := entry[f"counts_{name}"])
                rows.append([*head, name, f"{total:,}", *(f"{c / total:.4f}" for c in counts)])
        return (
            f"p-value: {self.p_value:.4g}, from {self.resamples:,} {kind}; log Bayes factor for "
            f"two chains: {self.log_bayes_factor:,.2f}\n"
            f"G: {self.statistic:,.2f}; degrees of freedom: {self.degrees_of_freedom:,}; contexts: "
            f"{len(self.tree):,}; depth searched: {self.max_depth}\n"
            f"The contexts that differ most:\n{align(rows)}"
        )
