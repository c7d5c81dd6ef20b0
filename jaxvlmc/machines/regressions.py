"""Transitions that vary with time: a logistic regression on earlier covariates in each state."""

import dataclasses
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float, Int

from jaxvlmc.base import logs
from jaxvlmc.base.checks import AnyArray, is_traced


class Inputs(NamedTuple):
    """What the regressions read at one time, or with a leading axis, at many."""

    design: jax.Array
    """(1, u[t-1], ..., u[t-H]), with 0 for what is missing."""
    available: jax.Array
    """How many of those lags are complete, from the most recent."""


class Regressions(eqx.Module):
    """In state s, the logits of the next symbol are (0, coef[s] . (1, u[t-1], ..., u[t-H])).

    Where one of the state's `lags` is missing, or lies before the record, `log_fallback` holds.
    """

    coef: Float[AnyArray, "states contrasts width"]
    lags: Int[AnyArray, " states"]
    log_fallback: Float[AnyArray, "states symbols"]
    covariates: Float[AnyArray, "time columns"]

    @property
    def max_lag(self) -> int:
        return (self.coef.shape[2] - 1) // self.covariates.shape[1]

    def is_valid(self) -> jax.Array:
        finite = jnp.isfinite(self.coef).all() & ~jnp.isinf(self.covariates).any()
        return finite & ~jnp.isnan(self.log_fallback).any()

    def padded(self, length: int, size: int) -> "Regressions":
        """With `size` rows of covariates, once they are known to be `length`."""
        if len(self.covariates) != length:
            raise ValueError(
                f"The sequence has {length:,} positions and the covariates have "
                f"{len(self.covariates):,} rows. Give a row for each position, breaks included."
            )
        xp = jnp if is_traced(self.covariates) else np
        longer = xp.pad(self.covariates, ((0, size - length), (0, 0)))
        return dataclasses.replace(self, covariates=longer)

    def inputs(self, breaks: jax.Array) -> Inputs:
        """For every time. No lag reaches past a break."""
        rows = jnp.where(breaks[:, None], np.nan, self.covariates)
        return jax.vmap(lambda time: self._read(rows, time))(jnp.arange(len(rows)))

    def inputs_at(self, time: jax.Array) -> Inputs:
        return self._read(jnp.asarray(self.covariates), time)

    def log_probs(self, inputs: Inputs) -> Float[jax.Array, "time states symbols"]:
        """The log-law of the next symbol in every state."""
        logits = jnp.einsum("saw,tw->tsa", self.coef, inputs.design, precision="highest")
        return _log_laws(logits, inputs.available[:, None] >= self.lags, self.log_fallback)

    def log_probs_in(self, state: jax.Array, inputs: Inputs) -> Float[jax.Array, "*time symbols"]:
        """The same in one state for each time."""
        tables = (self.coef, self.lags, self.log_fallback)
        coef, lags, fallback = (jnp.take(table, state, axis=0, mode="clip") for table in tables)
        logits = (coef * inputs.design[..., None, :]).sum(axis=-1)
        return _log_laws(logits, inputs.available >= lags, fallback)

    def _read(self, rows: jax.Array, time: jax.Array) -> Inputs:
        times = time - 1 - jnp.arange(self.max_lag)
        window = rows.at[times].get(mode="fill", fill_value=np.nan, wrap_negative_indices=False)
        missing = jnp.isnan(window)
        design = jnp.concatenate([jnp.ones(1), jnp.where(missing, 0, window).ravel()])
        return Inputs(design, (jnp.cumsum(missing.any(axis=1)) == 0).sum())


def _log_laws(logits: jax.Array, known: jax.Array, log_fallback: Any) -> jax.Array:
    logits = jnp.concatenate([jnp.zeros_like(logits[..., :1]), logits], axis=-1)
    logits -= lax.stop_gradient(logits.max(axis=-1, keepdims=True))
    return jnp.where(
        known[..., None], logits - logs.total(logits, axis=-1)[..., None], log_fallback
    )
