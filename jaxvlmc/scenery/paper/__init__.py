"""The algorithm of Hart, Machado and Matzinger (arXiv:1110.6853), to study.

It recovers one site next to a known window. To recover a scenery, use `scenery.reconstruct`.
"""

from jaxvlmc.scenery.paper.algorithm import (
    Parameters,
    choose_parameters,
    design,
    extend,
    one_point,
)
from jaxvlmc.scenery.paper.constants import Constants
from jaxvlmc.scenery.paper.delta_paths import count_delta_paths, is_delta_path, log_delta_path_bound
from jaxvlmc.scenery.paper.estimator import estimate_from_samples, estimate_from_walks
from jaxvlmc.scenery.paper.events import evaluate_events
from jaxvlmc.scenery.paper.matches import false_match_bound, false_match_chance, stopping_times

__all__ = [
    "Constants",
    "Parameters",
    "choose_parameters",
    "count_delta_paths",
    "design",
    "estimate_from_samples",
    "estimate_from_walks",
    "evaluate_events",
    "extend",
    "false_match_bound",
    "false_match_chance",
    "is_delta_path",
    "log_delta_path_bound",
    "one_point",
    "stopping_times",
]
