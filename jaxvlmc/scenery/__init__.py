"""Recover a hidden colouring of the integers from the colours that a random walk saw on it."""

from jaxvlmc.scenery import paper
from jaxvlmc.scenery.compare import Alignment, align, equivalent
from jaxvlmc.scenery.likelihood import fit_steps, log_likelihood, position_posterior
from jaxvlmc.scenery.reconstruction import Reconstruction, UntrustedReconstruction, reconstruct
from jaxvlmc.scenery.steps import (
    AbstractStepLaw,
    CustomSteps,
    ExponentialTail,
    LazyWalk,
    SimpleWalk,
    check_conditions,
)
from jaxvlmc.scenery.walks import Simulation, Walk, random_scenery, simulate

__all__ = [
    "AbstractStepLaw",
    "Alignment",
    "CustomSteps",
    "ExponentialTail",
    "LazyWalk",
    "Reconstruction",
    "SimpleWalk",
    "Simulation",
    "UntrustedReconstruction",
    "Walk",
    "align",
    "check_conditions",
    "equivalent",
    "fit_steps",
    "log_likelihood",
    "paper",
    "position_posterior",
    "random_scenery",
    "reconstruct",
    "simulate",
]
