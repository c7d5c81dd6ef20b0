"""The chains and the clock that the study benchmarks share."""

import time
from collections.abc import Callable

import jax

import jaxvlmc as jv

BINARY = jv.VLMC.from_dict(
    {"1": [0.7, 0.3], "10": [0.3, 0.7], "100": [0.75, 0.25], "000": [0.4, 0.6]}
)
FOUR_SYMBOLS = jv.VLMC.from_dict(
    {
        "1": [0.55, 0.15, 0.15, 0.15],
        "2": [0.15, 0.15, 0.2, 0.5],
        "3": [0.2, 0.5, 0.2, 0.1],
        "00": [0.15, 0.55, 0.15, 0.15],
        "20": [0.15, 0.15, 0.55, 0.15],
        "30": [0.5, 0.15, 0.15, 0.2],
        "010": [0.15, 0.15, 0.15, 0.55],
        "110": [0.55, 0.15, 0.15, 0.15],
        "210": [0.15, 0.55, 0.15, 0.15],
        "310": [0.15, 0.2, 0.5, 0.15],
    }
)


def seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    jax.block_until_ready(run())
    return time.perf_counter() - start


def cold_and_warm(run: Callable[[], object], repeats: int = 3) -> tuple[float, float]:
    """The time of a first call, and the median of the next ones."""
    cold = seconds(run)
    return cold, sorted(seconds(run) for _ in range(repeats))[repeats // 2]


def bic_study(source: jv.AbstractSource, length: int, replicates: int, depth: int) -> object:
    sizes = {"length": length, "replicates": replicates, "max_depth": depth}
    return jv.study(source, jv.BIC(), **sizes, key=jax.random.key(0), progress=False).recovered
