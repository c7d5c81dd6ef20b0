"""What `fit` returns when it is given covariates."""

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxvlmc.base.checks import as_scalar
from jaxvlmc.base.saving import finite
from jaxvlmc.base.text import align, printable
from jaxvlmc.chains.covariate import CovariateChain
from jaxvlmc.chains.model_document import model_document
from jaxvlmc.fitting import scoring
from jaxvlmc.fitting.covariates.data import CovariateData
from jaxvlmc.trees.tree import ContextTree

if TYPE_CHECKING:
    import pandas

_MOST_PRINTED = 60


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class CovariateFit:
    """A fitted `CovariateChain`.

    **Selection.** `BIC` maximises the criterion over all trees and each context's lags, and then
    chooses the lags again with the context's own count as the sample size. Lags need 5 positions
    for each parameter. All candidates are scored on the positions whose last `max_depth` symbols
    and `max_lag` rows of covariates have no missing value.

    **Coefficients** have a Normal(0, 2.5^2) prior on each standardised slope, and `pseudocount`
    observations of each symbol at the covariates' mean. So they stay finite under separation, and
    a context without lags has the usual add-1/2 law. `pseudocount=0` gives the plain fit. A
    covariate with wild values is standardised by its first and last deciles.

    A covariate that is constant, or collinear with others, is refused. A lag that repeats earlier
    terms, such as a season's second, is left at 0, has no standard error and is no parameter.

    Attributes:
        model: The chain.
        standard_errors: Shaped like `model.coef`, given the tree and lags. NaN for unused terms.
        plain_coef: The coefficients of maximum likelihood. They mean nothing where `separated`.
        separated: For each context, whether the plain fit diverges: a symbol never follows, or
            the covariates foretell some of the symbols exactly.
        merged: For each context, whether `BetaPruning` gave it one model with a sibling.
        stats: `max_depth`, `positions_used`, the plain fit's `log_likelihood`, `parameters`,
            `aic`, `bic` and `depth_limit_reached`. `BIC` adds `max_lag`, and its maximum, `score`.
            `BetaPruning` adds `alpha`, and like mixvlmc counts only the positions that reach the
            tree's height in `positions_used`, though the likelihood has all that have a context.
        estimator: The rule that chose the tree.
        data: What it was fitted to.
    """

    model: CovariateChain
    standard_errors: np.ndarray
    plain_coef: np.ndarray
    separated: np.ndarray
    merged: np.ndarray
    stats: dict[str, Any]
    estimator: Any
    data: CovariateData

    @property
    def tree(self) -> ContextTree:
        return self.model.tree

    @property
    def lags(self) -> tuple[int, ...]:
        return self.model.lags

    @property
    def counts(self) -> np.ndarray:
        """A row for each context."""
        return np.asarray(self.model.counts)

    def to_frame(self, confidence: float = 0.95) -> "pandas.DataFrame":
        """A DataFrame with a row for each coefficient, a log-odds against the first symbol.

        The columns are `context`, `total` (the context's count), `lags`, `separated`, `symbol`,
        `term`, `coef`, `standard_error`, and the normal interval's `low` and `high`.
        """
        import pandas as pd
        from scipy.special import ndtri

        reach = ndtri((1 + float(as_scalar("confidence", confidence, 0, 1))) / 2)
        model, cells = self.model, np.nonzero(~np.isnan(self.standard_errors))
        coef, errors = np.asarray(model.coef)[cells], self.standard_errors[cells]
        row, symbol, term = cells
        return pd.DataFrame(
            {
                "context": np.array([*map(model.alphabet.format, self.tree.words)], object)[row],
                "total": self.counts.sum(axis=1)[row],
                "lags": np.array(self.lags)[row],
                "separated": self.separated[row],
                "symbol": np.array(model.alphabet.labels, object)[symbol + 1],
                "term": np.array(model.terms, object)[term],
                "coef": coef,
                "standard_error": errors,
                "low": coef - reach * errors,
                "high": coef + reach * errors,
            }
        )

    def predict_proba(self, data: Any = None, covariates: Any = None) -> np.ndarray:
        """The law of each symbol given what came before, by default for the fitted data.

        To forecast, end the data with None for each step ahead, and give covariates for those too.
        """
        given = self._given(data, covariates)
        return scoring.laws_by_position(given.source(self.model).predict_proba, given.dataset)

    def log_loss(self, data: Any, covariates: Any = None) -> float:
        """Minus the log-probability of held-out data, in nats per symbol."""
        given = self._given(data, covariates)
        log_probs = scoring.record_log_probs(given.source(self.model), given.dataset)
        return scoring.mean_loss(given.dataset, log_probs)

    def denoise(self, data: Any = None, covariates: Any = None) -> np.ndarray:
        """The law of each symbol given its whole record, which fills in missing values."""
        given = self._given(data, covariates)
        return scoring.laws_by_position(given.source(self.model).denoise, given.dataset)

    def document(self) -> dict[str, Any]:
        """The model file, with each context's standard errors and flags, and the fit's `stats`."""
        document = model_document(self.model)
        for i, (entry, width) in enumerate(
            zip(document["contexts"], self.model.widths, strict=True)
        ):
            entry["standard_errors"] = finite(self.standard_errors[i, :, :width].tolist())
            entry["plain_coef"] = (
                None if self.separated[i] else self.plain_coef[i, :, :width].tolist()
            )
            entry |= {"separated": bool(self.separated[i]), "merged": bool(self.merged[i])}
        return document | {"stats": self.stats}

    def __repr__(self) -> str:
        stats, layout = self.stats, self.data.dataset.layout
        rows = zip(self.tree.words, self.counts.sum(axis=1), self.lags, self.merged, strict=True)
        cells = {
            w: [f"{n:,.12g}", f"{h} (shared)" if shared else str(h)] for w, n, h, shared in rows
        }
        lines = [
            layout and printable(f"read as: {layout}"),
            f"contexts: {len(self.tree):,}; height: {self.tree.height}; depth searched: "
            f"{stats['max_depth']}; positions used: {stats['positions_used']:,.12g}; "
            f"log-likelihood: {stats['log_likelihood']:,.2f}",
            f"AIC: {stats['aic']:,.2f}; BIC: {stats['bic']:,.2f}",
            self.tree.draw(["count", "lags"], cells),
            self._coefficients(),
            self._separation(),
        ]
        if stats["depth_limit_reached"]:
            lines.append("The tree reaches the depth limit. A larger one may find more.")
        return "\n".join(filter(None, lines))

    def _coefficients(self) -> str:
        table = self.to_frame()
        columns = table[["context", "symbol", "term", "coef", "standard_error"]][:_MOST_PRINTED]
        rows = [
            [context or "(root)", symbol, term, f"{coef:.4g}", f"{error:.2g}"]
            for context, symbol, term, coef, error in columns.to_numpy().tolist()
        ]
        title = printable(f"Log-odds against {self.model.alphabet.labels[0]}:")
        more = f"\n... and {len(table) - len(rows):,} more, in to_frame() or --json."
        header = ["context", "next", "term", "coef", "std. error"]
        return f"{title}\n{align([header, *rows])}" + more * (len(table) > len(rows))

    def _separation(self) -> str:
        words = [self.tree.words[i] for i in np.flatnonzero(self.separated)]
        names = [self.model.alphabet.format(word) or "(root)" for word in words[:10]]
        if not names:
            return ""
        return printable(
            f"Separation after {', '.join(names)}{', ...' * (len(words) > 10)}: a symbol never "
            "follows, or the covariates foretell it. Predictions stay finite, but the data do not "
            "bound these coefficients."
        )

    def _given(self, data: Any, covariates: Any) -> CovariateData:
        if data is None and covariates is not None:
            raise ValueError("Give the symbols too. None stands for each one that is not known.")
        if data is None:
            return self.data
        return CovariateData.of(data, covariates, self.model.alphabet, known=self.model.covariates)
