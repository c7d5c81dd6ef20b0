"""The results of Garcia and Moreira, and their exact counterparts."""

from jaxvlmc.chains.renewal import Renewal
from jaxvlmc.chains.unbounded import UnboundedChain
from jaxvlmc.theory.concentration import count_bound, transition_bound
from jaxvlmc.theory.constants import continuity, required_depth, separation
from jaxvlmc.theory.gap import exact_gap, gap_bound
from jaxvlmc.theory.guarantee import recovery
from jaxvlmc.theory.hypotheses import Bound
from jaxvlmc.theory.search import tightness
from jaxvlmc.theory.window import critical_eps, population_tree, population_window

__all__ = [
    "Bound",
    "Renewal",
    "UnboundedChain",
    "continuity",
    "count_bound",
    "critical_eps",
    "exact_gap",
    "gap_bound",
    "population_tree",
    "population_window",
    "recovery",
    "required_depth",
    "separation",
    "tightness",
    "transition_bound",
]
