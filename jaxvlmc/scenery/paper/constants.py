"""The paper's own constants, as a calculator: they are far too large to run."""

import dataclasses
import math
from typing import Any

from jaxvlmc.base.checks import as_scalar, as_size
from jaxvlmc.scenery.paper.algorithm import Parameters
from jaxvlmc.scenery.paper.delta_paths import entropy_bits


@dataclasses.dataclass(frozen=True)
class Constants:
    """Sections 3.2 and 4 for the window [-n, n], where `budget` is the whole number delta n."""

    n: int
    budget: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", as_size("n", self.n, 2))
        object.__setattr__(self, "budget", as_size("budget", self.budget, 1, self.n // 2))

    @property
    def delta(self) -> float:
        return self.budget / self.n

    @property
    def parameters(self) -> Parameters:
        """The pattern's length, its distance n - n* from the window's end, and the offset r."""
        return Parameters(self.n + 1, 61 * self.budget, 90 * self.budget)

    @property
    def pattern_sites(self) -> tuple[int, int]:
        """The ends of K = [n* - n, n*]."""
        return -61 * self.budget, self.n - 61 * self.budget

    @property
    def landing_sites(self) -> tuple[int, int]:
        """The ends of J, where a match is meant to leave the walk."""
        return self.n - 82 * self.budget, self.n - 60 * self.budget

    @property
    def log10_horizon(self) -> float:
        """The decimal logarithm of T = 2.4^(2n)."""
        return 2 * self.n * math.log10(2.4)

    @property
    def bound_b(self) -> float:
        """Section 4.1: P(not B) is at most this times the variance of a step."""
        return (2.4 / 2.45) ** (2 * self.n)

    @property
    def rate_34(self) -> float:
        """(34): the bound on distant false matches is twice its nth power."""
        return 2.45 * 2 ** (1 + entropy_bits(self.delta) + 2 * self.delta) / 5

    @property
    def bound_37(self) -> float:
        """(37): the bound on false matches that end to the left of J."""
        return 3 * self.n * (2 ** (1.3 + entropy_bits(0.1)) / 5) ** (10 * self.budget)

    @property
    def log10_max_eps(self) -> float:
        """Event D: a union bound over T stretches needs KL(delta || eps) > 2 log 2.4.

        This and `min_decay` repair Section 4.3, whose generating functions omit the unit steps.
        """
        nats = 2 * math.log(2.4) + entropy_bits(self.delta) * math.log(2)
        return -nats / self.delta / math.log(10)

    @property
    def min_decay(self) -> float:
        """Event D: the same bound needs decay * delta > 2 log 2.4 for an `ExponentialTail`."""
        return 2 * math.log(2.4) / self.delta

    def requirements(self, eps: Any = 0.0) -> dict[str, bool]:
        """Whether each inequality that the proof relies on holds."""
        unit = (1 - float(as_scalar("eps", eps, 0, 1))) / 2
        return {
            "63 delta < 1": 63 * self.budget < self.n,
            "(34) < 1": self.rate_34 < 1,
            "(2 / (1 - eps))^(90 delta) < sqrt(1.1)": unit ** (90 * self.delta) > 1.1**-0.5,
            "(37) < 1": self.bound_37 < 1,
        }
