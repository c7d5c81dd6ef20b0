"""Graded errors of an estimate, measured beside it in each replicate."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from jaxvlmc.base.checks import check_kind, is_traced
from jaxvlmc.chains.array_chain import ArrayChain, on_host
from jaxvlmc.chains.divergence import divergence, law_of_words
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.estimators.estimate import Estimate
from jaxvlmc.machines.machine import Machine, usual_size
from jaxvlmc.noise.contaminated import Contaminated

BUILT_IN = ("tree_distance", "kl_rate", "eps_error")

Metric: TypeAlias = Callable[[Estimate, Any], Any] | str
"""A user's function, or the name of one of ours."""


def as_metrics(metrics: Any) -> dict[str, Metric]:
    """From one metric, a list, or a dict that names them."""
    if not isinstance(metrics, Mapping):
        many = isinstance(metrics, Iterable) and not isinstance(metrics, str)
        listed = list(metrics) if many else [metrics] * (metrics is not None)
        names = [m if isinstance(m, str) else getattr(m, "__name__", "metric") for m in listed]
        metrics = dict(zip(names, listed, strict=True))
        if len(metrics) < len(listed):
            raise ValueError(f"The metrics {names} repeat a name. Name them in a dict.")
    for name, metric in metrics.items():
        check_kind("A metric's name", name, str, "a string")
        if not callable(metric) and metric not in BUILT_IN:
            raise ValueError(
                f"A metric is one of {', '.join(BUILT_IN)}, or a function of an estimate and its "
                f"source, not {metric!r}."
            )
        if name in ("contexts", "recovery"):
            raise ValueError(f"The table already has columns for {name!r}. Choose another name.")
    return dict(metrics)


def hidden_chain(source: Any) -> Any:
    """The chain behind every noise."""
    return hidden_chain(source.chain) if isinstance(source, Contaminated) else source


class Measure(eqx.Module):
    """The metrics that need the estimate itself, with what each must know of one source.

    The distance between trees is found on the host, from the trees that every study keeps.
    """

    metrics: tuple[tuple[str, Metric], ...] = eqx.field(static=True)
    truth: tuple[Machine, ArrayChain] | None
    eps: Any
    source: AbstractSource | None

    def __init__(self, metrics: Mapping[str, Metric], source: AbstractSource) -> None:
        self.metrics = tuple(item for item in metrics.items() if item[1] != "tree_distance")
        self.truth = _truth(source) if "kl_rate" in metrics.values() else None
        self.eps = _true_eps(source) if "eps_error" in metrics.values() else None
        self.source = source if any(map(callable, metrics.values())) else None

    def __call__(self, estimate: Estimate) -> dict[str, jax.Array]:
        values = {name: jnp.asarray(self._one(m, estimate), float) for name, m in self.metrics}
        for name, value in values.items():
            if value.ndim:
                raise ValueError(f"The metric {name!r} must give one number, not {value.shape}.")
        return values

    def _one(self, metric: Metric, estimate: Estimate) -> Any:
        if callable(metric):
            return metric(estimate, self.source)
        if self.truth is not None and metric == "kl_rate":
            return divergence(*self.truth, estimate.model())
        return abs(estimate.stats.get("eps", np.nan) - self.eps)


def _truth(source: AbstractSource) -> tuple[Machine, ArrayChain]:
    """Trees of about one size get the same shapes."""
    chain = on_host(hidden_chain(source))
    check_kind("For kl_rate, the source's chain", chain, VLMC | ArrayChain, "one of finite memory")
    law = law_of_words(chain)
    if isinstance(chain, ArrayChain):
        return law, chain
    room = usual_size(len(chain.tree.inner)), 8 * (1 + chain.tree.height // 8)
    if not is_traced(law):
        law = law.padded(usual_size(law.num_states))
    return dataclasses.replace(law, memory=0), ArrayChain.of(chain, *room)


def _true_eps(source: AbstractSource) -> Any:
    eps = getattr(source.noise, "eps", None) if isinstance(source, Contaminated) else 0.0
    if eps is None:
        raise ValueError("The metric eps_error needs a noise that has an eps.")
    return eps if is_traced(eps) else np.asarray(eps, float)
