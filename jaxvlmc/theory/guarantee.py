"""When `Threshold` recovers the hidden tree (Garcia and Moreira, Theorems 3.2 and 3.5)."""

import dataclasses
import math
from typing import NamedTuple

from jaxvlmc.base.checks import as_scalar, as_size
from jaxvlmc.noise.regimes import Flip
from jaxvlmc.theory.concentration import transition_rate
from jaxvlmc.theory.constants import required_depth, separation
from jaxvlmc.theory.gap import setting_factor
from jaxvlmc.theory.hypotheses import Bound, E, Setting, exponential_bound
from jaxvlmc.theory.window import Window

_MAX_PRINTED_SYMBOLS = 22  # on larger alphabets the printed c2 misses words of the union bound


class _Decay(NamedTuple):
    """The exponent (n - d) rate (margin - 2 kbar)^2, with kbar = k + (N + 1) / ((n - d) q)."""

    d: float
    k: float
    bias: float  # (N + 1) / q
    rate: float

    def kbar(self, n: float) -> float:
        return self.k + self.bias / (n - self.d) if n > self.d else math.nan

    def start(self, margin: float) -> float:
        """The length after which margin - 2 kbar is positive."""
        room = margin - 2 * self.k
        return 2 * self.bias / room + self.d if room > 0 else math.nan

    def c3(self, margin: float, n: float) -> float:
        room = margin - 2 * self.kbar(n)
        return self.rate * room**2 if room > 0 else math.nan

    def reaches(self, margin: float, exponent: float) -> float:
        """The length at which the exponent has this value: a quadratic in sqrt(n - d)."""
        room = margin - 2 * self.k
        if not room > 0:
            return math.nan
        target = math.sqrt(_divide(exponent, self.rate))
        root = (target + math.sqrt(target * target + 8 * room * self.bias)) / (2 * room)
        return root * root + self.d


@dataclasses.dataclass(frozen=True)
class Recovery:
    """Theorem 3.2 or 3.5 for one source and threshold. A constant that is undefined is NaN.

    Attributes:
        name: Which theorem.
        d: The estimator's depth.
        separation: D_d.
        delta: The estimator's threshold.
        c1: Each unit of eps takes this much from each end of the window.
        c2: The factor in front of the exponential.
        unmet: The failed hypotheses that no other eps or delta would cure.
    """

    name: str
    d: int | None
    separation: float
    delta: float
    c1: float
    c2: float
    unmet: tuple[str, ...]
    _setting: Setting = dataclasses.field(repr=False)
    _decay: _Decay = dataclasses.field(repr=False)

    @property
    def eps_max(self) -> float:
        """eps must be below this: D_d / (2 c1)."""
        return self.separation / (2 * self.c1)

    @property
    def window(self) -> Window:
        """delta must lie strictly between c1 eps and D_d - c1 eps."""
        lost = self.c1 * self._setting.eps
        return Window(lost, self.separation - lost)

    @property
    def failures(self) -> tuple[str, ...]:
        """The hypotheses that do not hold, apart from n > n0."""
        eps, (low, high) = self._setting.eps, self.window
        if self.unmet:
            return self.unmet
        if not eps < self.eps_max:
            return (f"eps must be below {self.eps_max:.4g}, but it is {eps:g}.",)
        if not low < self.delta < high:
            return (f"delta must lie between {low:.4g} and {high:.4g}, but it is {self.delta:g}.",)
        return ()

    @property
    def n0(self) -> float:
        """The sample must be longer than this."""
        return math.nan if self.failures else self._decay.start(self._margin)

    def kbar(self, length: int | float) -> float:
        """The uniform bound on the gap, plus the bias of the smoothed transitions."""
        return self._decay.kbar(as_size("length", length, 1))

    def c3(self, length: int | float) -> float:
        """The rate in the exponent, which grows with the length towards a limit."""
        n = as_size("length", length, 1)
        return math.nan if self.failures else self._decay.c3(self._margin, n)

    def log_bound(self, length: int | float) -> float:
        """ln c2 - c3 (n - d), which neither stops at 0 nor underflows."""
        return math.log(self.c2) - self.c3(length) * (length - self._decay.d)

    def error_bound(self, length: int | float) -> Bound:
        """A bound on the probability that the estimated tree is wrong at the level."""
        return self._bound(self.name, self.c2, self._margin, self.failures, length)

    def sample_size(self, probability: float = 0.05) -> float:
        """The length, as a real number, at which `error_bound` falls to `probability`."""
        level = float(as_scalar("probability", probability, 0, 1))
        exponent = math.log(_divide(self.c2, level))
        return math.nan if self.failures else self._decay.reaches(self._margin, exponent)

    def overestimation_bound(self, length: int | float) -> Bound:
        """A bound on P(Delta(w) > delta), for one word w that extends a context."""
        m, low = self._setting.source.num_symbols, self.window.low
        name = "Lemma 4.13" if self._setting.y else "Lemma 4.6"
        failure = f"delta must be above {low:.4g}, but it is {self.delta:g}."
        failures = self.unmet or (() if self.delta > low else (failure,))
        return self._bound(name, 2 * m * (m + 1) * E, self.delta, failures, length)

    def underestimation_bound(self, length: int | float) -> Bound:
        """A bound on the probability that one inner node of the true tree is not split."""
        m, high = self._setting.source.num_symbols, self.separation - 2 * self._decay.k
        name = "Lemma 4.14" if self._setting.y else "Lemma 4.7"
        failure = f"delta must be below {high:.4g}, but it is {self.delta:g}."
        failures = self.unmet or (() if self.delta < high else (failure,))
        return self._bound(name, 2 * (m + 1) * E, self.separation - self.delta, failures, length)

    def as_printed(self, length: int | float, probability: float = 0.05) -> dict[str, float]:
        """n0, c2, c3, log_bound and sample_size by the paper's own formulas, at our depth.

        They are for comparison with the text. Its proofs do not make them bounds.
        """
        setting, decay = self._setting, self._decay
        if self.failures:
            return dict.fromkeys(("n0", "c2", "c3", "log_bound", "sample_size"), math.nan)
        c2 = _printed_c2(setting, int(decay.d))
        if setting.y:
            gain = max(setting.mixing) / min(setting.mixing) / (1 - setting.eps) ** (decay.d + 1)
            decay = decay._replace(rate=decay.rate * gain)
        printed = dataclasses.replace(self, c2=c2, _decay=decay)
        return {
            "n0": decay.start(self.separation - self.delta),
            "c2": c2,
            "c3": printed.c3(length),
            "log_bound": printed.log_bound(length),
            "sample_size": printed.sample_size(probability),
        }

    @property
    def _margin(self) -> float:
        return min(self.delta, self.separation - self.delta)

    def _bound(
        self, name: str, factor: float, margin: float, failures: tuple[str, ...], length: float
    ) -> Bound:
        n = as_size("length", length, 1)
        if failures:
            return Bound(name, 1.0, failures)
        c3, start = self._decay.c3(margin, n), self._decay.start(margin)
        if math.isnan(c3):
            return Bound(name, 1.0, (f"The sample must be longer than {start:.6g} symbols.",))
        return exponential_bound(name, factor, c3 * (n - self._decay.d))


def recovery(
    source: object,
    delta: float | None = None,
    *,
    level: int | None = None,
    beta_star: str = "repaired",
) -> Recovery:
    """Theorem 3.2 for zero inflation, or Theorem 3.5 for process contamination.

        P(wrong tree at level K) <= c2 exp(-c3 (n - d))    for n > n0

    With N symbols, eps < D_d / (2 c1) and c1 eps < delta < D_d - c1 eps, write
    m = min(delta, D_d - delta). Then

        kbar = k + (N + 1) / ((n - d) q)
        n0   = d + 2 (N + 1) / ((m - 2 k) q)
        c3   = (m - 2 kbar)^2 q^2 (1 - eps)^(d + 1) / (G e (d + 1) B)

    | | Theorem 3.2 | Theorem 3.5 |
    |---|---|---|
    | k | k2 | k3 |
    | c1 | 2 k1 / eps | 2 k3 / eps |
    | q | (alpha (1 - eps))^d | min(alpha_X, alpha_Y)^d |
    | B | 1 + beta / alpha | The larger of X's and Y's |
    | G | 256 | 128 N^2 |
    | c2 / e^(1/e) | 12 (2^(d+1) - 2) | 48 N^d (N + 1), and more for N > 22 |

    X is the hidden chain and Y the contaminant. `gap_bound` gives k1, k2 and k3.

    Args:
        source: A `Contaminated` chain.
        delta: The threshold. By default D_d / 2, where the bound is smallest.
        level: K. By default, the whole tree.
        beta_star: "repaired", or "printed", which gives no bound unless every beta_k is below 1.
    """
    setting, nan = Setting.of(source), math.nan
    chain, name = setting.source.chain, "Theorem 3.5" if setting.y else "Theorem 3.2"
    (star, invalid), d = setting.beta_star(beta_star), required_depth(chain, level)
    gap = nan if d is None else separation(chain, d).value
    delta = gap / 2 if delta is None else float(as_scalar("delta", delta, 0, 1))
    unmet = setting.sampling_failures() or invalid
    if d is None:
        unmet = [*unmet, "The depth d is undefined: no context differs from its parent."]
    if unmet or d is None:
        undefined = _Decay(nan, nan, nan, nan)
        return Recovery(name, d, gap, delta, nan, nan, tuple(unmet), setting, undefined)
    factor = setting_factor(setting, star)
    c1 = 2 * (factor if setting.y else setting_factor(setting, star, Flip(0)))
    decay = _decay(setting, d, setting.eps * factor)
    return Recovery(name, d, gap, delta, c1, _c2(setting, d), (), setting, decay)


def _decay(setting: Setting, d: int, k: float) -> _Decay:
    x, y = setting.x, setting.y
    q = (min(x.alpha, y.alpha) if y else x.alpha * (1 - setting.eps)) ** d  # no word is rarer
    bias = _divide(setting.source.num_symbols + 1, q)
    return _Decay(d, k, bias, q * q * transition_rate(setting, d) / 4)


def _c2(setting: Setting, d: int) -> float:
    """The factor of Lemma 4.6 or 4.13, times the words of length 1 to d."""
    m = setting.source.num_symbols
    if setting.y and m <= _MAX_PRINTED_SYMBOLS:
        return _printed_c2(setting, d)
    return 2 * m * (m + 1) * E * sum(_power(m, length) for length in range(1, d + 1))


def _printed_c2(setting: Setting, d: int) -> float:
    m = setting.source.num_symbols
    return (48 * (m + 1) if setting.y else 12) * E * _power(m, d)


def _power(base: int, exponent: int) -> float:
    """Infinite on overflow, where `**` would raise."""
    return math.prod([float(base)] * exponent)


def _divide(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else math.inf
