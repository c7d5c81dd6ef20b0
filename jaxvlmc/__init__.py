"""Context trees behind noise, and sceneries behind random walks, in JAX."""

from jaxvlmc import io, plot, scenery, theory
from jaxvlmc.base.cluster import join_hosts
from jaxvlmc.base.replicate import replicate
from jaxvlmc.base.status import Status
from jaxvlmc.chains.array_chain import ArrayChain
from jaxvlmc.chains.covariate import CovariateChain
from jaxvlmc.chains.divergence import kl_rate
from jaxvlmc.chains.prior import random_chain
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.counting.count import count
from jaxvlmc.counting.dense import Counts
from jaxvlmc.counting.sparse import SparseCounts
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.data.symbols import BREAK, MISSING
from jaxvlmc.estimators.bayes import Bayes
from jaxvlmc.estimators.bic import BIC
from jaxvlmc.estimators.covariates.beta import BetaPruning
from jaxvlmc.estimators.ctw.predictor import CTW
from jaxvlmc.estimators.estimate import AbstractEstimator, Estimate, estimate
from jaxvlmc.estimators.fold import AbstractPruning
from jaxvlmc.estimators.kl import KLPruning
from jaxvlmc.estimators.noise_aware.estimator import NoiseAware
from jaxvlmc.estimators.peres_shields import PeresShields
from jaxvlmc.estimators.threshold import Threshold
from jaxvlmc.fitting.changes.segment import segment
from jaxvlmc.fitting.comparisons.compare import compare
from jaxvlmc.fitting.comparisons.distances import distances
from jaxvlmc.fitting.covariates.result import CovariateFit
from jaxvlmc.fitting.fit import fit
from jaxvlmc.fitting.kernel import KernelFit, fit_kernel
from jaxvlmc.fitting.noisy_result import NoisyFit
from jaxvlmc.fitting.pruning_table import pruning_path
from jaxvlmc.fitting.result import Fit
from jaxvlmc.fitting.scoring import score
from jaxvlmc.fitting.smc import SmallestMaximizer
from jaxvlmc.noise.bursty import Bursty
from jaxvlmc.noise.contaminated import Contaminated
from jaxvlmc.noise.noise import AbstractNoise
from jaxvlmc.noise.regimes import Channel, Flip, KernelMixture, ProcessContamination, ZeroInflation
from jaxvlmc.studies.folder import load_study
from jaxvlmc.studies.result import StudyResult
from jaxvlmc.studies.study import study
from jaxvlmc.trees.arrays import ArrayTree
from jaxvlmc.trees.distance import tree_distance
from jaxvlmc.trees.tree import ContextTree

__all__ = [
    "BIC",
    "BREAK",
    "CTW",
    "MISSING",
    "VLMC",
    "AbstractEstimator",
    "AbstractNoise",
    "AbstractPruning",
    "AbstractSource",
    "Alphabet",
    "ArrayChain",
    "ArrayTree",
    "Bayes",
    "BetaPruning",
    "Bursty",
    "Channel",
    "Contaminated",
    "ContextTree",
    "Counts",
    "CovariateChain",
    "CovariateFit",
    "Estimate",
    "Fit",
    "Flip",
    "KLPruning",
    "KernelFit",
    "KernelMixture",
    "NoiseAware",
    "NoisyFit",
    "PeresShields",
    "ProcessContamination",
    "SmallestMaximizer",
    "SparseCounts",
    "Status",
    "StudyResult",
    "Threshold",
    "ZeroInflation",
    "compare",
    "count",
    "distances",
    "estimate",
    "fit",
    "fit_kernel",
    "io",
    "join_hosts",
    "kl_rate",
    "load_study",
    "plot",
    "pruning_path",
    "random_chain",
    "replicate",
    "scenery",
    "score",
    "segment",
    "study",
    "theory",
    "tree_distance",
]
