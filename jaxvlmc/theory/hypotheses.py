"""What the theorems assume of a contaminated chain, and the form in which they answer."""

import dataclasses
import math

from jaxvlmc.chains.array_chain import on_host
from jaxvlmc.chains.continuity import Continuity
from jaxvlmc.noise.contaminated import Contaminated
from jaxvlmc.noise.regimes import Flip, ProcessContamination, ZeroInflation
from jaxvlmc.theory.constants import continuity

E = math.exp(1 / math.e)
"""The factor e^(1/e) in front of every exponential bound."""


@dataclasses.dataclass(frozen=True)
class Bound:
    """An upper bound, or the reasons why there is none.

    Attributes:
        name: The result that gives it.
        value: A bound on a gap is unclipped, and None when a hypothesis fails. A bound on a
            probability is at most 1, and is 1 when a hypothesis fails.
        failures: The hypotheses that do not hold, one sentence each.
    """

    name: str
    value: float | None
    failures: tuple[str, ...] = ()

    @property
    def vacuous(self) -> bool:
        """Whether it says nothing, as no probability or difference of two exceeds 1."""
        return self.value is None or self.value >= 1

    def __str__(self) -> str:
        if self.failures:
            return " ".join([f"{self.name} does not apply.", *self.failures])
        return f"{self.name}: {self.value:.4g}" + (" (vacuous)" if self.vacuous else "")


def exponential_bound(name: str, factor: float, exponent: float) -> Bound:
    """min(1, factor * exp(-exponent))."""
    return Bound(name, math.exp(min(0.0, math.log(factor) - exponent)))


@dataclasses.dataclass(frozen=True)
class Setting:
    """The constants of a chain X and of its contaminant Y, if it has one."""

    source: Contaminated
    x: Continuity
    y: Continuity | None

    @classmethod
    def of(cls, source: object) -> "Setting":
        source = as_contaminated(source)
        noise = source.noise
        other = continuity(noise.contaminant) if isinstance(noise, ProcessContamination) else None
        return cls(source, continuity(source.chain), other)

    @property
    def eps(self) -> float:
        return float(getattr(self.source.noise, "eps", math.nan))

    @property
    def mixing(self) -> tuple[float, ...]:
        """1 + beta / alpha for X, and for Y."""
        return tuple(1 + c.beta / c.alpha for c in (self.x, self.y) if c is not None)

    def regularity_failures(self) -> list[str]:
        """Which of X and Y is null, or has rates that are not summable."""
        found = []
        for name, constants in (("chain", self.x), ("contaminant", self.y)):
            if constants is not None and constants.alpha <= 0:
                found.append(f"The {name} is not non-null: a transition has probability 0.")
            elif constants is not None and constants.beta == math.inf:
                found.append(f"The {name}'s continuity rates are not known to be summable.")
        return found

    def gap_failures(self) -> list[str]:
        """Why Theorems 3.1 and 3.4, and the bound for flips, do not apply."""
        noise, size = self.source.noise, self.source.num_symbols
        if isinstance(noise, Flip) and size > 2:
            return [f"The bound for flips is stated for 2 symbols, not {size}."]
        if not isinstance(noise, ZeroInflation | Flip | ProcessContamination):
            return [f"No bound is stated for a {type(noise).__name__}."]
        return self.regularity_failures()

    def sampling_failures(self) -> list[str]:
        """Why the results about finite samples do not apply."""
        noise, size = self.source.noise, self.source.num_symbols
        if isinstance(noise, ZeroInflation) and size != 2:
            return [f"For zero inflation it is stated for 2 symbols, not {size}."]
        if not isinstance(noise, ZeroInflation | ProcessContamination):
            kind = type(noise).__name__
            return [f"It is stated for zero inflation and process contamination, not for {kind}."]
        return self.regularity_failures()

    def beta_star(self, choice: str) -> tuple[float, list[str]]:
        """The repaired or the printed product, and why it cannot be used."""
        if choice not in ("repaired", "printed"):
            raise ValueError(f'beta_star must be "repaired" or "printed", not {choice!r}.')
        if choice == "repaired":
            return self.x.beta_star, []
        if self.x.printed_valid:
            return self.x.printed_beta_star, []
        largest = self.x.beta_k.max(initial=self.x.tail)
        return math.nan, [
            f"The printed beta* needs every beta_k below 1, but they reach {largest:.4g}."
        ]


def as_contaminated(source: object) -> Contaminated:
    if not isinstance(source, Contaminated):
        raise ValueError(
            f"This needs a chain and its noise, as Contaminated(chain, noise), not a "
            f"{type(source).__name__}."
        )
    return on_host(source)
