"""What `fit` returns for `NoiseAware`."""

import dataclasses
from statistics import NormalDist
from typing import Any

import numpy as np

from jaxvlmc.base.checks import as_scalar
from jaxvlmc.base.status import Status
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.estimators.noise_aware.estimator import NoiseAware
from jaxvlmc.estimators.noise_aware.evidence import HOMOGENEITY_LEVEL, TEST_LEVEL
from jaxvlmc.fitting.result import Fit
from jaxvlmc.noise.contaminated import Contaminated
from jaxvlmc.trees.tree import ContextTree


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class NoisyFit:
    """A tree chosen through a noise.

    Attributes:
        model: The hidden chain, if the noise was given or established (`stats["noise_removed"]`).
            Otherwise the observed frequencies on the same tree, which assume no noise.
        counts: The observed counts, a row for each context.
        stats: `eps` (None if the data cannot determine it), `noise_supported`, and the evidence.
        source: The best fit through the noise, established or not. It can `denoise`.
        standard_errors: Those of the kernel of `source`, given the tree.
        clean: The plain BIC fit, with eps = 0.
        estimator: The rule that chose the tree.
    """

    model: VLMC
    counts: np.ndarray
    stats: dict[str, Any]
    source: Contaminated
    standard_errors: np.ndarray
    clean: Fit
    estimator: NoiseAware

    @property
    def tree(self) -> ContextTree:
        return self.model.tree

    def eps_interval(self, confidence: float = 0.95) -> tuple[float, float] | None:
        """An interval for eps, given the tree; None unless eps was estimated and is supported."""
        if not (self.stats["noise_supported"] and self.estimator.estimates_eps):
            return None
        eps, half = self.stats["eps"], _quantile(confidence) * self.stats["eps_error"]
        return max(eps - half, 0.0), min(eps + half, 1.0)

    def to_frame(self, confidence: float = 0.95) -> Any:
        """The table of `Fit.to_frame`. With the noise removed, its intervals allow for eps."""
        frame = Fit(self.model, self.counts, self.stats).to_frame(confidence)
        if not self.stats["noise_removed"]:
            return frame
        half = _quantile(confidence) * self.standard_errors.ravel()
        ends = {"low": frame["probability"] - half, "high": frame["probability"] + half}
        return frame.assign(**{name: end.clip(0, 1) for name, end in ends.items()})

    def document(self) -> dict[str, Any]:
        """The model file with `counts` and `stats`, and the plain fit under `clean`."""
        stats = self.stats | {"eps_interval": self.eps_interval()}
        return Fit(self.model, self.counts, stats).document() | {"clean": self.clean.document()}

    def __repr__(self) -> str:
        title = "The hidden chain:" if self.stats["noise_removed"] else "Observed frequencies:"
        fitted = repr(Fit(self.model, self.counts, self.stats))
        parts = ["\n".join([self._headline(), *self._evidence()]), f"{title}\n{fitted}"]
        if self.stats["noise_removed"] or self.clean.tree != self.tree:
            parts.append(f"Plain BIC, with eps = 0:\n{self.clean}")
        else:
            parts.append("Plain BIC, with eps = 0, chooses the same tree.")
        return "\n\n".join(parts)

    def _headline(self) -> str:
        stats, interval = self.stats, self.eps_interval()
        rejected = stats["p_value"] is not None and stats["p_value"] < TEST_LEVEL
        drifts = stats["p_value_halves"] is not None and stats["p_value_halves"] < HOMOGENEITY_LEVEL
        if interval:
            low, high = interval
            return f"Noise found: eps = {stats['eps']:.4f} (95% interval {low:.4f} to {high:.4f})."
        if not self.estimator.estimates_eps:
            doubt = ", but the model does not fit the data: check it" if rejected or drifts else ""
            return f"The noise was taken as given{doubt}."
        if rejected:
            reason = "the model does not fit the data, so its eps is not an error rate"
        elif drifts:
            reason = "the two halves of the data follow different laws, which can imitate noise"
        elif stats["eps"] is None or stats["p_value"] is None:
            reason = "on this tree and at this depth, the data cannot tell noise from memory"
        elif stats["status"] != Status.OK:
            reason = "the search did not settle"
        else:
            reason = "a chain without noise explains the data about as well"
        return f"No noise level could be established: {reason}."

    def _evidence(self) -> list[str]:
        stats = self.stats
        p_value = "no test possible" if stats["p_value"] is None else f"p = {stats['p_value']:.2g}"
        lines = [
            f"Fit: deviance {stats['deviance']:,.1f} on {max(stats['degrees_of_freedom'], 0):,.0f} "
            f"degrees of freedom, {p_value}",
            f"Gain over eps = 0: {stats['noise_gain']:,.1f}, where "
            f"{np.log(stats['positions_used']):.1f} is needed",
        ]
        if self.estimator.estimates_eps and stats["eps"] is not None:
            first, second = stats["eps_halves"]
            full = stats["eps_full_tree"]
            lines.append(
                f"Best-fitting eps: {stats['eps']:.3f}; on each half {first:.3f} and {second:.3f}"
                + (
                    ""
                    if full is None
                    else f"; on the full tree of depth {stats['max_depth'] - 1}, {full:.3f}"
                )
            )
        if stats["status"] == Status.TOO_LARGE:
            lines.append("The tree reached max_contexts. A larger one may fit better.")
        return lines


def _quantile(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + float(as_scalar("confidence", confidence, 0, 1))) / 2)
