"""Binary chains that remember the time since the last 1."""

from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from jaxvlmc.base import logs
from jaxvlmc.base.checks import AnyArray, is_traced
from jaxvlmc.chains.continuity import DENSE_LAGS, LAGS, Continuity, spread
from jaxvlmc.chains.unbounded import MIN_DEPTH, NEGLIGIBLE, AbstractUnbounded, evaluate
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.data.alphabet import Alphabet, as_alphabet
from jaxvlmc.machines.machine import Machine
from jaxvlmc.trees.tree import ContextTree

_NEIGHBOURS = 64  # ages read after each power of two, so that an oscillation shows
_SAME_HAZARD = 1e-12


class Renewal(AbstractUnbounded):
    """The next symbol is 1 with probability `hazard(age)`, the age being the zeros since a 1.

    Its contexts are 1, 10, 100, ... . The continuity rates are read at every age below 65,536
    and around each larger power of two.

    Args:
        hazard: Maps an array of ages, from 0, to probabilities.
        alphabet: Two labels. The second marks a renewal.
    """

    hazards: Float[AnyArray, " ages"]
    continuity: Continuity
    labels: Alphabet = eqx.field(static=True)

    def __init__(self, hazard: Any, alphabet: Any = 2) -> None:
        self.labels = as_alphabet(alphabet)
        if len(self.labels) != 2:
            raise ValueError(f"A renewal chain needs two labels, not {len(self.labels)}.")
        far = LAGS[DENSE_LAGS:, None] + np.arange(_NEIGHBOURS)
        ages = np.concatenate([LAGS[:DENSE_LAGS], far.ravel()])
        hazards = evaluate("hazard", hazard, ages)
        wrong = ~((hazards >= 0) & (hazards <= 1))
        if wrong.any():
            i = wrong.argmax()
            raise ValueError(
                f"hazard must lie in [0, 1], but it is {hazards[i]:g} at age {ages[i]:.0f}."
            )
        self.hazards = hazards[: _oldest_age(hazards) + 1].copy()
        laws = np.stack([1 - hazards, hazards], axis=1)[::-1]
        rates = spread(np.minimum.accumulate(laws), np.maximum.accumulate(laws)).max(axis=1)[::-1]
        at_lags = np.asarray(rates)[np.searchsorted(ages, LAGS)]
        self.continuity = Continuity.from_lags(float(laws.min()), at_lags, len(self.hazards))

    @property
    def alphabet(self) -> Alphabet:
        return self.labels

    @property
    def max_level(self) -> int:
        return len(self.hazards) // 2

    def machine(self) -> Machine:
        xp, size = jnp if is_traced(self) else np, len(self.hazards)
        hazards = xp.asarray(self.hazards)
        survival = xp.concatenate([xp.ones(1), xp.cumprod(1 - hazards[:-1])])
        older = np.minimum(np.arange(1, size + 1, dtype=np.int32), size - 1)
        next_state = np.stack([older, np.zeros_like(older)], axis=1)
        law, probs = logs.log(survival / survival.sum()), xp.stack([1 - hazards, hazards], 1)
        return Machine(law, next_state, probs, logs.log_laws(probs), size)

    def truncate(self, level: int) -> VLMC:
        level, hazards = self._checked(level), np.asarray(self.hazards)
        wait = 1 + np.cumprod(1 - hazards[level:]).sum()  # the mean time to a 1, from this age
        ones = np.append(hazards[:level], 1 / wait)
        words = [(1, *(0,) * age) for age in range(level)] + [(0,) * level]
        return VLMC(ContextTree.from_words(words, self.labels), np.stack([1 - ones, ones], axis=1))

    def true_tree(self, level: int | None = None) -> ContextTree:
        level, hazards = self._checked(level), np.asarray(self.hazards)
        reached = hazards[: np.append(hazards == 1, True).argmax() + 1]
        varies = [age for age in range(min(level, len(reached))) if _varies(reached[age:])]
        return ContextTree.from_inner([(0,) * age for age in varies], self.labels)


def _varies(hazards: np.ndarray) -> bool:
    return bool(np.ptp(hazards) > _SAME_HAZARD)


def _oldest_age(hazards: np.ndarray) -> int:
    """The age beyond which a run of zeros is negligible, even given that it is already long."""
    survival = np.cumprod(1 - hazards[MIN_DEPTH // 2 : DENSE_LAGS])
    if survival[-1] > NEGLIGIBLE:
        raise ValueError(
            f"Under this hazard a run of {DENSE_LAGS:,} zeros is too likely to ignore. "
            "Keep the hazard above 0.002 at large ages."
        )
    return max(MIN_DEPTH, MIN_DEPTH // 2 + int((survival <= NEGLIGIBLE).argmax()) + 1)
