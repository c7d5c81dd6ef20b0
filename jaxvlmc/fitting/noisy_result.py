"""What `fit` returns for `NoiseAware`."""

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxvlmc.base.status import Status
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.estimators.information import normal_quantile
from jaxvlmc.estimators.noise_aware.evidence import HOMOGENEITY_LEVEL, TEST_LEVEL
from jaxvlmc.estimators.noise_aware.profile import Profile
from jaxvlmc.fitting import scoring
from jaxvlmc.fitting.result import Fit
from jaxvlmc.fitting.saved_noise import noise_document
from jaxvlmc.noise.contaminated import Contaminated

if TYPE_CHECKING:
    import pandas

_MISFITS = {
    "p_value": (TEST_LEVEL, "the model does not fit the data, so its eps is not an error rate"),
    "p_value_halves": (
        HOMOGENEITY_LEVEL,
        "the two halves of the data follow different laws, which can imitate noise",
    ),
    "p_value_drift": (
        TEST_LEVEL,
        "the law drifts, as it does with seasons, regimes or records that differ",
    ),
    "p_value_runs": (TEST_LEVEL, "long runs have a memory that the noise does not explain"),
}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class NoisyFit(Fit):
    """A tree chosen through a noise. It predicts, scores and resamples through that noise.

    Attributes:
        model: The hidden chain, if the noise was given or established (`stats["noise_removed"]`).
            Otherwise the observed frequencies on the same tree, which assume no noise.
        counts: The observed counts, a row for each context.
        stats: `eps` (None if the data cannot determine it), `noise_supported`, and the evidence.
        standard_errors: Those of the kernel of `source`, given the tree.
        clean: The plain BIC fit, with eps = 0.
    """

    _source: Contaminated
    standard_errors: np.ndarray
    clean: Fit
    _profile: Profile | None

    @property
    def source(self) -> Contaminated:
        """The best fit through the noise, established or not."""
        return self._source

    def eps_interval(self, confidence: float = 0.95) -> tuple[float, float] | None:
        """An interval for eps that holds for any hidden chain of depth `stats["hidden_depth"]`.

        It starts at 0 unless the noise was established. It is None if eps was given.

        It is the profile likelihood over all those chains, from words up to three symbols longer.
        The hidden depth is `max_depth` if one was given, and otherwise 5 or the tree's height. The
        interval includes the narrower one from `stats["eps_error"]`, which takes the tree as given.
        A low eps is ruled out only if those words also show more memory than it predicts.
        """
        if self._profile is None:
            return None
        low, high = self._profile.interval(confidence)
        if (eps := self.stats["eps"]) is not None:  # the chosen tree is one of those chains
            half = normal_quantile(confidence) * self.stats["eps_error"]
            low, high = max(min(low, eps - half), 0.0), min(max(high, eps + half), 1.0)
        return low if self.stats["noise_supported"] else 0.0, high

    def to_frame(self, confidence: float = 0.95) -> "pandas.DataFrame":
        """The table of `Fit.to_frame`. With the noise removed, its intervals allow for eps."""
        frame = super().to_frame(confidence)
        if not self.stats["noise_removed"]:
            return frame
        half = normal_quantile(confidence) * self.standard_errors.ravel()
        ends = {"low": frame["probability"] - half, "high": frame["probability"] + half}
        return frame.assign(**{name: end.clip(0, 1) for name, end in ends.items()})

    def document(self) -> dict[str, Any]:
        """The model file with `counts`, `stats`, any noise that was removed, and `clean`."""
        document = super().document()
        document["stats"] = self.stats | {"eps_interval": self.eps_interval()}
        if self.stats["noise_removed"]:
            document["noise"] = noise_document(self.source)
        return document | {"clean": self.clean.document()}

    def __repr__(self) -> str:
        title = "The hidden chain:" if self.stats["noise_removed"] else "Observed frequencies:"
        parts = ["\n".join([self._headline(), *self._evidence()]), f"{title}\n{Fit.__repr__(self)}"]
        if self.stats["noise_removed"] or self.clean.tree != self.tree:
            plain = dataclasses.replace(self.clean, data=None)
            parts.append(f"Plain BIC, with eps = 0:\n{plain}")
        else:
            parts.append("Plain BIC, with eps = 0, chooses the same tree.")
        return "\n\n".join(parts)

    def _terms(self, x: np.ndarray, weights: np.ndarray | None) -> np.ndarray | None:
        if self.stats["noise_removed"]:
            return scoring.log_probs_of(self.source, x)
        return super()._terms(x, weights)

    def _denoiser(self) -> AbstractSource:
        return self.source if self.stats["noise_removed"] else self.model

    def _headline(self) -> str:
        stats, interval = self.stats, self.eps_interval()
        if interval is None:
            doubt = ", but the model does not fit the data: check it" if _misfit(stats) else ""
            return f"The noise was taken as given{doubt}."
        span = f"95% interval {interval[0]:.4f} to {interval[1]:.4f}"
        scope = f"for any hidden chain of depth up to {stats['hidden_depth']}"
        if stats["noise_supported"]:
            return f"Noise found: eps = {stats['eps']:.4f} ({span}, {scope})."
        reason = objection(stats, self._profile)
        return f"No noise level could be established: {reason}.\nEps: {span}, {scope}."

    def _evidence(self) -> list[str]:
        stats = self.stats
        p_value = "no test possible" if stats["p_value"] is None else f"p = {stats['p_value']:.2g}"
        lines = [
            f"Fit: deviance {stats['deviance']:,.1f} on {max(stats['degrees_of_freedom'], 0):,.0f} "
            f"degrees of freedom, {p_value}"
        ]
        if stats["noise_gain"] is not None:
            needed = np.log(stats["positions_used"])
            lines.append(
                f"Gain over eps = 0: {stats['noise_gain']:,.1f}, where {needed:.1f} is needed"
            )
        if self._profile is not None and stats["eps"] is not None:
            halves = stats["eps_halves"]
            each = "; on each half {:.3f} and {:.3f}".format(*halves) if halves else ""
            lines.append(f"Best-fitting eps on this tree: {stats['eps']:.3f}{each}")
        if stats["status"] == Status.TOO_LARGE:
            lines.append("The tree reached max_contexts. A larger one may fit better.")
        return lines


def objection(stats: dict[str, Any], profile: Profile | None) -> str | None:
    """Why the noise is not established, or None if it is. There is no profile if eps was given."""
    if reason := _misfit(stats):
        return reason
    if stats["eps"] is None or stats["p_value"] is None:
        return "on this tree and at this depth, the data cannot tell noise from memory"
    if not stats["noise_plausible"]:
        settled = stats["status"] == Status.OK
        return (
            "a chain without noise explains the data about as well"
            if settled
            else "the search did not settle"
        )
    if profile is None:
        return None
    if stats["p_value_memory"] is None:
        return "there are too many clean chains of this depth to rule them all out"
    if stats["p_value_memory"] >= TEST_LEVEL or profile.interval(0.95)[0] == 0:
        return "a clean chain with a larger tree explains the data about as well"
    return None


def _misfit(stats: dict[str, Any]) -> str | None:
    tests = ((stats.get(name), *rest) for name, rest in _MISFITS.items())
    return next((reason for p, level, reason in tests if p is not None and p < level), None)
