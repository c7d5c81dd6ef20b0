"""Learn eps, the decay and the rate of misreadings from the walk on a piece of scenery."""

import dataclasses
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxvlmc.scenery.practical.locate import explain
from jaxvlmc.scenery.practical.polish import Piece
from jaxvlmc.scenery.practical.readings import Readings, truncated

NAMES = ("eps", "decay", "misread")

_LOW, _HIGH = np.log([[1e-4, 0.49, 1e-5], [0.9, 6, 0.5]])
_STRIDE = np.array([1.5, 0.4, 1.5])  # the most that one iteration changes each logarithm
_NUDGE = 2e-3
_MAX_ITERATIONS = 8


class Law(NamedTuple):
    """The parameters in the order of `NAMES`, and the standard errors of those that are learnt."""

    values: Float[np.ndarray, " 3"]
    errors: Float[np.ndarray, " 3"]
    """Zero for a parameter that is held fixed."""

    @classmethod
    def guess(cls, misread: float | None) -> "Law":
        """Where learning starts: rather too noisy, which costs less than too clean."""
        values = np.array([0.15, 1.0, 0.02 if misread is None else misread])
        return cls(values, np.array([np.inf, np.inf, np.inf if misread is None else 0]))

    @property
    def pmf(self) -> Float[np.ndarray, " sizes"]:
        """The probabilities of the steps 0, +1, +2, ... under `ExponentialTail`."""
        eps, decay, _ = self.values
        jumps = eps * np.exp(-decay * np.arange(2, 80)) / 2
        return np.concatenate([[eps - 2 * jumps.sum(), (1 - eps) / 2], jumps])


def learn(readings: Readings, piece: Piece, law: Law, size: int) -> Law:
    """Maximise the likelihood of about `size` readings on the piece, by Fisher scoring.

    The gradients of the readings' predictive log-probabilities are martingale increments, so the
    sum of their outer products estimates the information. The piece is taken to be right.
    """
    inner = (piece.path >= 2) & (piece.path < len(piece.sites) - 2)
    blocks = np.unique(np.flatnonzero(inner) // 2048)
    blocks = blocks[:: max(1, -(-len(blocks) * 2048 // size))]
    times = np.flatnonzero(np.isin(np.arange(len(readings)) // 2048, blocks))
    if inner.sum() < 100:
        return law
    free = law.errors > 0
    reach = max(len(readings.step_probs) - 1, 6)

    def fit(values: np.ndarray) -> np.ndarray:
        probs = truncated(law._replace(values=values).pmf, reach)
        exact = dataclasses.replace(readings, step_probs=probs, misread=max(values[2], 1e-5))
        return explain(exact, piece.sites, times, piece.path[times])[inner[times]]

    for _ in range(_MAX_ITERATIONS):
        base, nudges = fit(law.values), np.exp(_NUDGE * np.eye(3)[free])
        slopes = np.array([fit(law.values * x) - base for x in nudges], float) / _NUDGE
        logs, gradient = np.log(law.values[free]), slopes.sum(axis=1)
        information = slopes @ slopes.T + np.eye(len(logs))
        # A parameter that presses against a bound stays there, and the others move without it.
        moving = np.where(gradient < 0, logs > _LOW[free] + 1e-6, logs < _HIGH[free] - 1e-6)
        step = np.zeros(len(logs))
        step[moving] = np.linalg.solve(information[np.ix_(moving, moving)], gradient[moving])
        step = np.clip(step, -_STRIDE[free], _STRIDE[free])
        spread = np.sqrt(np.diag(np.linalg.inv(information)))
        law = Law(law.values.copy(), law.errors.copy())
        law.values[free] = np.exp(np.clip(logs + step, _LOW[free], _HIGH[free]))
        law.errors[free] = spread * law.values[free]
        if np.all(np.abs(step) < 2 * spread):
            break
    return law
