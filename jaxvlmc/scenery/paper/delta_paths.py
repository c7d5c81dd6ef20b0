"""Definition 3.1 and Lemma 4.1: paths that are nearly those of a simple walk.

`budget` is the paper's delta n. It limits both the number of steps whose size is not 1 and the
sum of their sizes.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from jaxvlmc.base.checks import as_scalar, as_size


def is_delta_path(path: Any, budget: int, num_steps: int | None = None) -> Bool[Array, ""]:
    """Whether the path, or else every stretch of `num_steps` steps in it, is a delta-path."""
    path, budget = jnp.asarray(path), as_size("budget", budget)
    if path.ndim != 1 or not path.size:
        raise ValueError(f"A path must list one or more sites, not have the shape {path.shape}.")
    sizes = jnp.abs(jnp.diff(path))
    span = len(sizes) if num_steps is None else min(as_size("num_steps", num_steps), len(sizes))

    def within_budget(costs: jax.Array) -> jax.Array:
        totals = jnp.cumsum(jnp.pad(costs, (1, 0)))
        return jnp.all(totals[span:] - totals[: len(totals) - span] <= budget)

    return within_budget(sizes != 1) & within_budget(jnp.where(sizes == 1, 0, sizes))


def count_delta_paths(num_steps: int, budget: int) -> int:
    """The exact number of delta-paths from one site.

    Choose i steps that are not of size 1, j of those to be jumps, their signs, and their sizes.
    """
    n, k = as_size("num_steps", num_steps), as_size("budget", budget)
    return sum(
        math.comb(n, i) * 2 ** (n - i) * math.comb(i, j) * 2**j * math.comb(k - j, j)
        for i in range(min(k, n) + 1)
        for j in range(min(i, k // 2) + 1)
    )


def log_delta_path_bound(num_steps: int, budget: int, *, proved: bool = False) -> float:
    """The log of Lemma 4.1's bound 2^(n (1 + H(delta) + 2 delta)); its proof gives 3 delta."""
    n = as_size("num_steps", num_steps, 1)
    delta = as_size("budget", budget, 0, n // 2) / n
    return n * math.log(2) * (1 + entropy_bits(delta) + (3 if proved else 2) * delta)


def entropy_bits(delta: float) -> float:
    """The paper's H(delta)."""
    delta = float(as_scalar("delta", delta, 0, 1))
    return -sum(p * math.log2(p) for p in (delta, 1 - delta) if p > 0)
