"""What `fit` returns."""

import dataclasses
import functools
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from jaxvlmc.base.checks import as_scalar
from jaxvlmc.base.text import printable
from jaxvlmc.chains.model_document import model_document
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.counting.positions import has_holes
from jaxvlmc.data.bases import both_strands, check_strand
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.estimators.bayes import Bayes
from jaxvlmc.estimators.estimate import AbstractEstimator, Estimate, smoothed_chain
from jaxvlmc.fitting import conventions, scoring
from jaxvlmc.fitting.bootstrap import node_stability
from jaxvlmc.fitting.em import LEAST_COUNT, expected_counts
from jaxvlmc.fitting.posterior import Posterior
from jaxvlmc.fitting.selection import weighted_symbols
from jaxvlmc.trees.tree import ContextTree

if TYPE_CHECKING:
    import pandas

_FURTHER_STATS = {
    "aic": "AIC: {:,.2f}",
    "bic": "BIC: {:,.2f}",
    "cutoff": "cut-off: {:.5g}",
    "penalty": "penalty constant: {:.4g}",
    "log_evidence": "log-evidence: {:,.2f}",
    "posterior": "posterior: {:.4g}",
}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted chain.

    Attributes:
        model: The chain. By default, its probabilities add 1/2 to each count.
        counts: The counts that selected the tree, a row for each context.
        stats: `max_depth`, `positions_used`, `log_likelihood`, `parameters`, `aic`, `bic`,
            `depth_limit_reached`, and what the estimator reports.
        estimator: The rule that chose the tree.
        data: What it was fitted to.
        strand: "both" if the reverse complements were counted too.
    """

    model: VLMC
    counts: np.ndarray
    stats: dict[str, Any]
    estimator: AbstractEstimator | None = dataclasses.field(default=None, kw_only=True)
    data: Dataset | None = dataclasses.field(default=None, kw_only=True)
    strand: str = dataclasses.field(default="given", kw_only=True)

    @classmethod
    def of(
        cls, found: Estimate, data: Dataset, estimator: AbstractEstimator, pseudocount: float
    ) -> "Fit":
        """The fit of an estimated tree to the data that chose it."""
        tree, depth = found.labelled_tree(data.alphabet), found.counts.max_depth
        rows = expected = found.look_up(tree.words)
        x, weights = weighted_symbols(data)
        if has_holes(x):
            expected = expected_counts(tree, rows, x, weights)
            terms = scoring.log_probs_of(smoothed_chain(tree, expected, LEAST_COUNT), x)
            convention = "aligned" if found.aligned else "extended"
            likelihood = conventions.likelihood(tree, x, weights, depth, convention, terms)
        else:
            likelihood = conventions.selected_likelihood(found, tree, rows)
        stats = {
            "max_depth": depth,
            "positions_used": likelihood.positions,
            "log_likelihood": likelihood.value,
            "parameters": likelihood.parameters,
            "aic": likelihood.aic,
            "bic": likelihood.bic,
            "depth_limit_reached": tree.height == depth,
        } | {name: value.item() for name, value in found.stats.items()}
        model = smoothed_chain(tree, expected, pseudocount)
        return Fit(model, rows, stats, estimator=estimator, data=data)

    @property
    def tree(self) -> ContextTree:
        return self.model.tree

    @property
    def source(self) -> AbstractSource:
        """The law of the data as they are observed, which scores and predicts them."""
        return self.model

    @property
    def layout(self) -> str:
        """How the data were read, in words."""
        return "" if self.data is None else self.data.layout

    @functools.cached_property
    def posterior(self) -> Posterior:
        """The law of the tree, for a fit by `Bayes`."""
        if not isinstance(self.estimator, Bayes):
            raise ValueError("Only a fit by jv.Bayes() has a posterior.")
        return Posterior(self._counted(), self.estimator, self.stats["max_depth"])

    def to_frame(self, confidence: float = 0.95) -> "pandas.DataFrame":
        """A DataFrame with a row for each context and next symbol.

        The columns are `context`, `depth`, `total` (the context's count), `symbol`, `count`,
        `probability`, `low` and `high`. The interval is that of the Dirichlet(1/2) posterior,
        given the tree, widened if need be to hold the probability and the observed frequency.
        """
        import pandas as pd
        from scipy.special import betaincinv

        tail = (1 - float(as_scalar("confidence", confidence, 0, 1))) / 2
        m, alphabet, words = self.model.num_symbols, self.model.alphabet, self.tree.words
        counts, probs = self.counts.ravel(), np.asarray(self.model.probs).ravel()
        totals = np.repeat(self.counts.sum(axis=1), m)
        frequency = np.divide(counts, totals, probs.astype(float), where=totals > 0)
        others = np.maximum(totals - counts, 0) + (m - 1) / 2
        ends = [probs, frequency] + [
            betaincinv(counts + 0.5, others, q) for q in (tail, 1 - tail) if m > 1
        ]
        return pd.DataFrame(
            {
                "context": np.repeat(np.array([alphabet.format(w) for w in words], object), m),
                "depth": np.repeat([len(word) for word in words], m),
                "total": totals,
                "symbol": list(alphabet) * len(words),
                "count": counts,
                "probability": probs,
                "low": np.min(ends, axis=0),
                "high": np.max(ends, axis=0),
            }
        )

    def likelihood(self, convention: str | None = None) -> conventions.Likelihood:
        """The maximum log-likelihood of the data, with its AIC and BIC.

        Args:
            convention: How to treat the first symbols of a record: "aligned" (as BCT does),
                "extended", "truncated" or "specific" (mixvlmc), or "own" (VLMC). By default, as in
                `stats`: "extended" for `Threshold` and `KLPruning`, and otherwise "aligned".
        """
        data, estimator = self._counted(), self._inputs()[1]
        convention = convention or ("aligned" if estimator.aligned else "extended")
        x, weights = weighted_symbols(data)
        depth, terms = self.stats["max_depth"], self._terms(x, weights)
        return conventions.likelihood(self.tree, x, weights, depth, convention, terms)

    def predict_proba(self, data: Any) -> np.ndarray:
        """The law of each symbol of labelled data given those before it, record after record."""
        return scoring.laws_by_position(self.source.predict_proba, self._encoded(data))

    def log_loss(self, data: Any) -> float:
        """Minus the log-probability of held-out data under `source`, in nats per symbol."""
        dataset = self._encoded(data)
        return scoring.mean_loss(dataset, scoring.record_log_probs(self.source, dataset))

    def forecast(self, past: Any = None, steps: int = 1) -> np.ndarray:
        """Row k is the law of the label k + 1 steps after `past`, by default the last record."""
        dataset = self._inputs()[0] if past is None else self._encoded(past)
        last = dataclasses.replace(dataset, names=None).record(len(dataset.lengths))
        return scoring.forecasts(self.source, last, steps)[0]

    def denoise(self, data: Any = None) -> np.ndarray:
        """The law of each true symbol given its whole record, by default for the fitted data.

        This fills in missing values. It corrects others only if a noise was given or established.
        """
        dataset = self._inputs()[0] if data is None else self._encoded(data)
        return scoring.laws_by_position(self._denoiser().denoise, dataset)

    def bootstrap(
        self, replicates: int = 200, *, key: jax.Array, progress: bool | None = None
    ) -> "pandas.DataFrame":
        """Refit samples of `source` that have the data's shape, by the same estimator and depth.

        Returns a DataFrame with a row for each node of any of the trees: `node`, `depth`, `fitted`
        ("inner", "leaf" or "absent" in this fit), and the fractions of the refits in which it is
        `present` and in which it is `split`.

        Each sample has the data's records and missing values. Records need not begin in the
        stationary law, so each keeps its first symbols, as many as the tree is high, or fewer if
        that would leave under half the positions to simulate.
        """
        depth = self.stats["max_depth"]
        inputs = (self.source, self.tree, *self._inputs(), check_strand(self.strand))
        return node_stability(*inputs, depth, replicates, key, progress)

    def document(self) -> dict[str, Any]:
        """The model file, with each context's counts and the fit's `stats`."""
        document = model_document(self.model)
        for entry, counts in zip(document["contexts"], self.counts.tolist(), strict=True):
            entry["counts"] = counts
        return document | {"stats": self.stats}

    def __repr__(self) -> str:
        stats, model = self.stats, self.model
        rows = zip(self.tree.words, self.counts.sum(axis=1), model.probs, strict=True)
        cells = {word: [f"{n:,.12g}", *(f"{p:.4f}" for p in probs)] for word, n, probs in rows}
        lines = [
            self.layout and printable(f"read as: {self.layout}"),
            f"contexts: {len(self.tree):,}; height: {self.tree.height}; depth searched: "
            f"{stats['max_depth']}; positions used: {stats['positions_used']:,.12g}; "
            f"log-likelihood: {stats['log_likelihood']:,.2f}",
            "; ".join(form.format(stats[k]) for k, form in _FURTHER_STATS.items() if k in stats),
            self.tree.draw(["count", *(f"P({label})" for label in model.alphabet)], cells),
        ]
        if stats["depth_limit_reached"]:
            lines.append("The tree reaches the depth limit. A larger one may find more.")
        return "\n".join(filter(None, lines))

    def _terms(self, x: np.ndarray, weights: np.ndarray | None) -> np.ndarray | None:
        """Each position's log-probability at the maximum, unless counts give the likelihood."""
        if not has_holes(x):
            return None
        expected = expected_counts(self.tree, self.counts, x, weights)
        return scoring.log_probs_of(smoothed_chain(self.tree, expected, LEAST_COUNT), x)

    def _denoiser(self) -> AbstractSource:
        return self.source

    def _encoded(self, data: Any) -> Dataset:
        return Dataset.of(data, self.model.alphabet)

    def _counted(self) -> Dataset:
        data = self._inputs()[0]
        return both_strands(data) if check_strand(self.strand) else data

    def _inputs(self) -> tuple[Dataset, AbstractEstimator]:
        if self.data is None or self.estimator is None:
            raise ValueError("This fit does not keep its data and estimator, so it cannot do that.")
        return self.data, self.estimator
