"""What `Threshold` does on an infinite sample: the exact counterpart of Theorems 3.2 and 3.5."""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple

import equinox as eqx
import numpy as np

from jaxvlmc.base import logs
from jaxvlmc.base.checks import as_scalar
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.counting.dense import check_depth
from jaxvlmc.machines.filter import Filter
from jaxvlmc.noise.contaminated import Contaminated
from jaxvlmc.noise.regimes import Flip, ProcessContamination, ZeroInflation
from jaxvlmc.theory.constants import ZERO
from jaxvlmc.theory.gap import conditional_laws
from jaxvlmc.theory.hypotheses import as_contaminated
from jaxvlmc.trees.tree import ContextTree

_SCAN_STEP = 0.005
_BISECTIONS = 30


class Window(NamedTuple):
    """A range of thresholds."""

    low: float
    high: float

    @property
    def is_open(self) -> bool:
        """Whether it holds any threshold."""
        return bool(self.high - self.low > ZERO)


def population_tree(source: AbstractSource, delta: float, *, max_depth: int) -> ContextTree:
    """The tree that `Threshold(delta)` finds from the exact law of the source."""
    threshold = float(as_scalar("delta", delta, 0, 1)) + ZERO
    levels = _evidence(source.filter, max_depth)
    inner = [tuple(word) for level in levels for word in np.argwhere(level > threshold).tolist()]
    return ContextTree.from_inner(inner, source.alphabet)


def population_window(
    source: AbstractSource, *, max_depth: int, level: int | None = None
) -> Window:
    """The thresholds, low <= delta < high, at which `population_tree` is the true tree.

    `low` is the largest Delta below a context. `high` is the least, over inner nodes, of the
    largest Delta below the node. As in `Threshold` without `min_count`, a word that never occurs
    has the uniform law.

    Args:
        source: A chain, with or without noise.
        max_depth: The estimator's depth.
        level: Compare trees after truncation at this level. By default, whole trees.
    """
    return _window(source.filter, source.true_tree(level), max_depth, level)


def critical_eps(
    source: object, *, max_depth: int, level: int | None = None, max_eps: float | None = None
) -> float | None:
    """The least eps at which the population window is empty; None if it is open up to `max_eps`.

    It scans in steps of 0.005 and then bisects, so it can miss a briefer closure.

    Args:
        source: A `Contaminated` chain. Its own eps is ignored.
        max_depth: The estimator's depth.
        level: Compare trees after truncation at this level. By default, whole trees.
        max_eps: By default 0.495 for flips and 0.985 otherwise, just short of pure noise.
    """
    source = as_contaminated(source)
    if not hasattr(source.noise, "eps"):
        raise ValueError(f"A {type(source.noise).__name__} has no eps to vary. Use another noise.")
    end = scan_limit(source.noise) if max_eps is None else as_scalar("max_eps", max_eps, 0, 1)
    truth, at = source.true_tree(level), _by_eps(source)

    def is_open(eps: float) -> bool:
        return _window(at(eps), truth, max_depth, level).is_open

    grid = np.linspace(0, end, math.ceil(end / _SCAN_STEP - ZERO) + 1).tolist()
    closed = next((i for i, eps in enumerate(grid) if not is_open(eps)), None)
    if not closed:
        return None if closed is None else 0.0
    low, high = grid[closed - 1], grid[closed]
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if is_open(middle) else (low, middle)
    return high


def scan_limit(noise: object) -> float:
    return 0.495 if isinstance(noise, Flip) else 0.985


def _by_eps(source: Contaminated) -> Callable[[float], Filter]:
    """The observed process at any eps, without finding the stationary laws again if possible."""

    def rebuilt(eps: float) -> Filter:
        return eqx.tree_at(lambda each: each.noise.eps, source, np.asarray(eps)).filter

    if not isinstance(source.noise, ZeroInflation | Flip | ProcessContamination):
        return rebuilt
    clean, spoilt = rebuilt(0.0), rebuilt(1.0).emission  # in between, the emission is linear
    return lambda eps: dataclasses.replace(
        clean, log_emission=logs.log((1 - eps) * clean.emission + eps * spoilt)
    )


def _window(process: Filter, truth: ContextTree, depth: int, level: int | None) -> Window:
    evidence = _evidence(process, depth)

    def below(word: tuple[int, ...]) -> float:
        reached = len(word) < len(evidence)
        return float(evidence[len(word)][word]) if reached else 0.0

    leaves = [word for word in truth.words if level is None or len(word) < level]
    low = max(map(below, leaves), default=0.0)
    return Window(low if low > ZERO else 0.0, min(map(below, truth.inner), default=math.inf))


def _evidence(process: Filter, max_depth: int) -> list[np.ndarray]:
    """For each node above `max_depth`, the largest Delta below it: an axis for each symbol."""
    m = process.num_symbols
    laws = [np.asarray(law) for law, _ in conditional_laws(process, check_depth(m, max_depth))]
    levels = [np.zeros(len(laws[-1]))]
    for child, parent in zip(laws[:0:-1], laws[-2::-1], strict=True):
        own = np.abs(child.reshape(m, -1, m) - parent).max(axis=2)
        levels.append(np.maximum(own, levels[-1].reshape(m, -1)).max(axis=0))
    return [level.reshape((m,) * depth) for depth, level in enumerate(levels[:0:-1])]
