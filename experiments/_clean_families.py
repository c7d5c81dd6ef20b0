"""Binary sequences that hold no noise, but whose memory can pass for it."""

import itertools
from collections.abc import Callable

import numpy as np

import jaxvlmc as jv

Family = Callable[[int, np.random.Generator], list[np.ndarray]]


def _chain(ones: dict[tuple[int, ...], float]) -> jv.VLMC:
    return jv.VLMC.from_dict({past: [1 - p, p] for past, p in ones.items()})


def fading(base: float, weights: list[float]) -> jv.VLMC:
    """P(1 | past) is `base` plus a weight for each 1, the latest symbol's first."""
    pasts = itertools.product((0, 1), repeat=len(weights))
    return _chain({past: base + np.dot(past[::-1], weights) for past in pasts})


def comb(hazards: np.ndarray) -> jv.VLMC:
    """P(1 | past) depends on the number of zeros since the last 1."""
    pasts = [(1, *[0] * age) for age in range(len(hazards) - 1)] + [(0,) * (len(hazards) - 1)]
    return _chain(dict(zip(pasts, hazards, strict=True)))


def stationary(chain: jv.VLMC) -> Family:
    machine = chain.machine()
    ones, moves = machine.probs[:, 1].tolist(), machine.next_state.tolist()

    def draw(length: int, rng: np.random.Generator) -> list[np.ndarray]:
        state, x = rng.choice(len(ones), p=machine.initial), []
        for level in rng.random(length).tolist():
            x.append(int(level < ones[state]))
            state = moves[state][x[-1]]
        return [np.array(x)]

    return draw


def _first_order(after: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`after[t, a]` is the probability of a 1 at time t after the symbol a."""
    x, symbol = [], 0
    for choices in (rng.random((len(after), 1)) < after).tolist():
        x.append(symbol := int(choices[symbol]))
    return np.array(x)


def seasonal(amplitude: float) -> Family:
    def draw(length: int, rng: np.random.Generator) -> list[np.ndarray]:
        season = amplitude * np.sin(2 * np.pi * np.arange(length) / 365)
        return [_first_order(np.add.outer(season, [0.3, 0.6]), rng)]

    return draw


def switching(regimes: list[list[float]], mean_stay: float) -> Family:
    def draw(length: int, rng: np.random.Generator) -> list[np.ndarray]:
        regime = np.cumsum(rng.random(length) < 1 / mean_stay) % 2
        return [_first_order(np.array(regimes)[regime], rng)]

    return draw


def pooled(record_length: int, spread: float) -> Family:
    def draw(length: int, rng: np.random.Generator) -> list[np.ndarray]:
        kernels = np.array([0.3, 0.6]) + rng.uniform(-spread, spread, (length // record_length, 2))
        return [_first_order(np.tile(kernel, (record_length, 1)), rng) for kernel in kernels]

    return draw


AGES = np.arange(13)
FADING = fading(0.2, [0.3, 0.15, 0.1, 0.05])
FAMILIES: dict[str, Family] = {
    "fading, depth 4": stationary(FADING),
    "fading, depth 5": stationary(fading(0.1, [0.4, 0.2, 0.1, 0.05, 0.03])),
    "weak seasons": seasonal(0.1),
    "strong seasons": seasonal(0.2),
    "regimes of frequency": switching([[0.2, 0.5], [0.4, 0.7]], 100),
    "regimes of persistence": switching([[0.1, 0.9], [0.35, 0.65]], 500),
    "pooled records of 50": pooled(50, 0.2),
    "pooled records of 365": pooled(365, 0.2),
    "comb, rough": stationary(comb(np.random.default_rng(0).uniform(0.15, 0.6, 13))),
    "comb, rising": stationary(comb(0.1 + 0.04 * AGES)),
    "comb, falling": stationary(comb(0.5 - 0.035 * AGES)),
    "comb, hyperbolic": stationary(comb(0.6 / (1 + 0.4 * AGES))),
    "comb, geometric": stationary(comb(0.15 + 0.45 * 0.7**AGES)),
}
