"""Figures. Each function returns a matplotlib figure, and imports matplotlib when called."""

from jaxvlmc.plot.changes import segments
from jaxvlmc.plot.comparisons import comparison, distances
from jaxvlmc.plot.covariates import covariate_effect
from jaxvlmc.plot.paths import pruning_path
from jaxvlmc.plot.recovery import recovery_curves, recovery_map
from jaxvlmc.plot.scenery import reconstruction, walk
from jaxvlmc.plot.trees import tree

__all__ = [
    "comparison",
    "covariate_effect",
    "distances",
    "pruning_path",
    "reconstruction",
    "recovery_curves",
    "recovery_map",
    "segments",
    "tree",
    "walk",
]
