"""Variable-length Markov chains with covariates (Zanin Zambom, Kim and Garcia)."""

from collections.abc import Mapping, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from jaxvlmc.base import logs
from jaxvlmc.base.checks import AnyArray, as_parameter, as_size, check_kind, check_table, is_traced
from jaxvlmc.base.module import Module
from jaxvlmc.base.text import abridge
from jaxvlmc.chains.conditioned import ConditionedChain
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.data.alphabet import Alphabet, as_alphabet
from jaxvlmc.data.covariates import Covariate, encode
from jaxvlmc.machines.regressions import Regressions
from jaxvlmc.trees.tree import ContextTree

MAX_COLUMNS = 512


class CovariateChain(Module):
    """A context tree with a logistic regression on earlier covariates at each context.

    Where the past ends in context i, which has h = `lags[i]`,

        P(x[t] = a) = softmax(0, coef[i, 0] . z, ..., coef[i, m - 2] . z)[a],
        z = (1, u[t-1], ..., u[t-h]).

    **Row t of the covariates plays no part in x[t].** To use it, shift them up by one row.

    While a record is too short for its context or its lags, and where one of those lags is NaN,
    the law is that of `counts`, plus 1/2, at the longest node available. A chain without counts
    averages the laws that the contexts below that node have at u = 0.

    Args:
        tree: The contexts.
        coef: For each context and each symbol but the first: the intercept, every column at lag
            1, every column at lag 2, and so on. Entries beyond a context's lags are ignored.
        lags: For each context, how many lags it uses. By default, all.
        covariates: Their number or their names. A fit also records how categories and dates
            become columns.
        counts: For each context, how often each symbol followed it. They get no gradient.
    """

    tree: ContextTree
    coef: Float[AnyArray, "contexts contrasts width"]
    counts: Float[AnyArray, "contexts symbols"] | None
    lags: tuple[int, ...] = eqx.field(static=True)
    covariates: tuple[Covariate, ...] = eqx.field(static=True)

    def __init__(
        self,
        tree: ContextTree,
        coef: Any,
        lags: Any = None,
        covariates: Any = 1,
        counts: Any = None,
    ) -> None:
        check_kind("tree", tree, ContextTree, "a ContextTree (or use CovariateChain.from_dict)")
        self.tree, self.covariates = tree, _as_covariates(covariates)
        self.coef = as_parameter("coef", coef)
        self.counts = None if counts is None else as_parameter("counts", counts)
        rows, p = (len(tree), tree.num_symbols - 1), len(self.columns)
        if self.coef.ndim != 3 or self.coef.shape[:2] != rows or (self.coef.shape[2] - 1) % p:
            raise ValueError(
                f"coef needs the shape ({rows[0]}, {rows[1]}, 1 + {p} * lags): the contexts, the "
                f"symbols but the first, and the terms. It has shape {self.coef.shape}."
            )
        most = as_size("The number of lags", (self.coef.shape[2] - 1) // p)
        lags = [most] * len(tree) if lags is None else lags
        self.lags = tuple(as_size("A context's lags", h, 0, most) for h in lags)

    def __check_init__(self) -> None:
        shape = (len(self.tree), self.num_symbols)
        as_size("The number of symbols", self.num_symbols, 2)
        as_size("The length of lags", len(self.lags), shape[0], shape[0])
        if not is_traced(self.coef) and not np.isfinite(self.coef).all():
            raise ValueError("coef holds NaN or infinity. Give finite numbers.")
        if (counts := self.counts) is not None:
            valid = is_traced(counts) or ((counts >= 0) & (counts < np.inf)).all()
            if counts.shape != shape or not valid:
                raise ValueError(f"counts needs numbers of at least 0, in the shape {shape}.")

    @classmethod
    def from_dict(
        cls, coef: Mapping[Any, Any], covariates: Any = 1, alphabet: Any = None, counts: Any = None
    ) -> "CovariateChain":
        """A chain from `{context: rows of coefficients}`. Their length gives each context's lags.

        With two symbols, the one row may stand alone. The alphabet is as in `VLMC.from_dict`.
        """
        covariates = _as_covariates(covariates)
        p = sum(len(covariate.columns) for covariate in covariates)
        blocks = [as_parameter("A context's coefficients", each) for each in coef.values()]
        xp = jnp if is_traced(blocks) else np
        blocks = [xp.atleast_2d(block) for block in blocks]
        sizes = {block.shape[:-1] for block in blocks}
        if len(sizes) != 1 or any(b.ndim > 2 or not b.size or (b.shape[1] - 1) % p for b in blocks):
            raise ValueError(
                "Give one or more contexts, each with a row for every symbol but the first: an "
                f"intercept, and then {p} coefficients for each lag."
            )
        m, width = len(blocks[0]) + 1, max(block.shape[1] for block in blocks)
        check_table(len(blocks) * m * width, "This chain", "Use fewer contexts or lags.")
        if alphabet is not None and len(alphabet := as_alphabet(alphabet)) != m:
            raise ValueError(
                f"Each context has {m - 1} rows of coefficients, but there are {len(alphabet)} "
                "symbols. Give a row for every symbol but the first."
            )
        tree = VLMC.from_dict(dict.fromkeys(coef, np.full(m, 1 / m)), alphabet).tree
        padded = xp.stack([xp.pad(b, ((0, 0), (0, width - b.shape[1]))) for b in blocks])
        return cls(tree, padded, [(b.shape[1] - 1) // p for b in blocks], covariates, counts)

    @property
    def alphabet(self) -> Alphabet:
        return self.tree.alphabet

    @property
    def num_symbols(self) -> int:
        return self.tree.num_symbols

    @property
    def columns(self) -> list[str]:
        """The names of the columns of numbers that the covariates become."""
        return [column for covariate in self.covariates for column in covariate.columns]

    @property
    def terms(self) -> list[str]:
        """The names of the last axis of `coef`."""
        lags = range(1, (self.coef.shape[-1] - 1) // len(self.columns) + 1)
        return ["intercept", *(f"{column}[t-{lag}]" for lag in lags for column in self.columns)]

    @property
    def widths(self) -> np.ndarray:
        """How many of the `terms` each context uses."""
        return 1 + len(self.columns) * np.array(self.lags)

    def encode(self, covariates: Any) -> Float[AnyArray, "time columns"]:
        """Covariates as `columns`. An array of floats that already is so passes unchanged."""
        p = len(self.columns)
        if is_traced(covariates):
            rows = jnp.asarray(covariates, dtype=float)
            rows = rows[:, None] if rows.ndim == 1 else rows
            if rows.shape[1:] != (p,):
                raise ValueError(
                    f"The covariates need the shape (time, {p}), not {rows.shape}. Convert "
                    "categories and dates with `encode` first, and batch with jax.vmap."
                )
            return rows
        numeric = isinstance(covariates, AnyArray) and covariates.dtype.kind == "f"
        if numeric and covariates.shape[1:] == (p,):
            rows = encode(_as_covariates(p), covariates)
            indicators = [each.kind == "category" for each in self.covariates for _ in each.columns]
            if np.isin(np.nan_to_num(rows[:, indicators]), (0, 1)).all():
                return rows
        return encode(self.covariates, covariates)

    def given(self, covariates: Any) -> ConditionedChain:
        """The source that these covariates drive, which also goes into `Contaminated`.

        Args:
            covariates: A row for each position, breaks included: an array, a Series, a DataFrame
                or a dict of columns. Under a trace, an array such as `encode` gives.
        """
        rows, nodes = self.encode(covariates), self.tree.nodes
        xp = jnp if is_traced(self) else np
        coef = xp.where(np.arange(len(self.terms)) < self.widths[:, None, None], self.coef, 0)
        if not is_traced(self, rows) and len(complete := rows[~np.isnan(rows).any(axis=1)]):
            # Centred in 64 bits, a covariate far from 0 loses no digits to the intercept in 32.
            centre = np.median(complete, axis=0)
            shift = coef[:, :, 1:] @ np.resize(centre, coef.shape[2] - 1)
            rows, coef = rows - centre, coef + shift[:, :, None] * np.eye(1, coef.shape[2])
        row = nodes.row[nodes.entry_node]
        decided = np.pad(nodes.decided, (0, len(nodes.states)), constant_values=True)
        lags = np.where(decided, np.array(self.lags)[row], len(self.terms)).astype(np.int32)
        return ConditionedChain(self.tree, Regressions(coef[row], lags, self._fallback(), rows))

    def sample(self, covariates: Any, *, key: jax.Array) -> Int[jax.Array, " time"]:
        """A symbol for each row of covariates."""
        source = self.given(covariates)
        return source.sample(source.max_length, key=key)

    def log_prob(self, x: Any, covariates: Any) -> Float[jax.Array, ""]:
        """The natural logarithm of the probability of `x`, given the covariates."""
        return self.given(covariates).log_prob(x)

    def predict_proba(self, x: Any, covariates: Any) -> Float[jax.Array, "time symbols"]:
        """Row t is the law of `x[t]` given the symbols and covariates before it."""
        return self.given(covariates).predict_proba(x)

    def __str__(self) -> str:
        if is_traced(self) or self.coef.ndim != 3:
            return repr(self)
        cells = {word: [str(h)] for word, h in zip(self.tree.words, self.lags, strict=True)}
        return self.tree.draw(["lags"], cells)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(abridge(str(self)))

    def _fallback(self) -> Float[AnyArray, "entries symbols"]:
        """For each entry of the tree, the log-law that needs no covariates."""
        nodes, xp = self.tree.nodes, jnp if is_traced(self) else np
        if self.counts is None:
            logits = xp.pad(self.coef[:, :, 0], ((0, 0), (1, 0)))
            own, added = logits - logs.total(logits, axis=1)[:, None], -np.inf
        else:
            counts = jax.lax.stop_gradient(self.counts) if xp is jnp else self.counts
            own, added = logs.log(counts), np.log(0.5)
        words = enumerate(self.tree.words)
        pairs = [(i, nodes.index[w[cut:]]) for i, w in words for cut in range(len(w) + 1)]
        context, above = np.array(pairs).T
        pooled = logs.segment_total(own[context], segments=above, size=len(nodes.words))
        entries = nodes.entry_node
        early = np.pad(~nodes.decided, (0, len(nodes.states)))[:, None]
        table = xp.logaddexp(xp.where(early, pooled[entries], own[nodes.row[entries]]), added)
        return table - logs.total(table, axis=1)[:, None]


def _as_covariates(covariates: Any) -> tuple[Covariate, ...]:
    if not isinstance(covariates, Sequence):
        count = as_size("The number of covariates", covariates, 1, MAX_COLUMNS)
        covariates = [f"u{j + 1}" for j in range(count)]
    listed = [covariates] if isinstance(covariates, str) else covariates
    as_size("The number of covariates", len(listed), 1, MAX_COLUMNS)
    return tuple(each if isinstance(each, Covariate) else Covariate(str(each)) for each in listed)
