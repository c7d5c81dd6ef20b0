"""Context trees behind noise, and sceneries behind random walks, in JAX."""

from jaxvlmc import io, plot, scenery, theory
from jaxvlmc.base.alphabet import Alphabet
from jaxvlmc.base.replicate import replicate
from jaxvlmc.base.status import Status
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.chains.tree import ContextTree
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.counting.dense import Counts, count
from jaxvlmc.estimators.bic import BIC
from jaxvlmc.estimators.estimate import Estimate, estimate
from jaxvlmc.estimators.threshold import Threshold
from jaxvlmc.fitting.fit import Fit, fit
from jaxvlmc.noise.contaminated import Contaminated
from jaxvlmc.noise.regimes import Channel, Flip, KernelMixture, ProcessContamination, ZeroInflation
from jaxvlmc.studies.result import StudyResult
from jaxvlmc.studies.study import study

__all__ = [
    "BIC",
    "VLMC",
    "AbstractSource",
    "Alphabet",
    "Channel",
    "Contaminated",
    "ContextTree",
    "Counts",
    "Estimate",
    "Fit",
    "Flip",
    "KernelMixture",
    "ProcessContamination",
    "Status",
    "StudyResult",
    "Threshold",
    "ZeroInflation",
    "count",
    "estimate",
    "fit",
    "io",
    "plot",
    "replicate",
    "scenery",
    "study",
    "theory",
]
