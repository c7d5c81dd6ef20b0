"""`--method` and the options of each estimator."""

from typing import Annotated

import typer

from jaxvlmc.cli.options import numbers
from jaxvlmc.estimators.bic import BIC
from jaxvlmc.estimators.estimate import AbstractEstimator
from jaxvlmc.estimators.threshold import Threshold

Delta = Annotated[str | None, typer.Option(metavar="NUMBER", help="For threshold: the threshold.")]
MinCount = Annotated[
    int | None, typer.Option(help="For threshold: ignore words seen fewer times than this.")
]
Penalty = Annotated[float | None, typer.Option(help="For bic: a factor on the penalty (1).")]

METHODS = ("bic", "threshold")


def make_estimators(
    method: str, delta: str | None, min_count: int | None, penalty: float | None
) -> list[AbstractEstimator]:
    """An estimator for each method in a comma-separated list, and for each delta."""
    names = list(dict.fromkeys(name.strip() for name in method.lower().split(",")))
    for name in names:
        if name not in METHODS:
            raise ValueError(f"--method {name} is not one of {', '.join(METHODS)}.")
    for option, value, owner in (
        ("--delta", delta, "threshold"),
        ("--min-count", min_count, "threshold"),
        ("--penalty", penalty, "bic"),
    ):
        if value is not None and owner not in names:
            raise ValueError(f"{option} applies only with --method {owner}.")

    estimators: list[AbstractEstimator] = []
    for name in names:
        if name == "bic":
            estimators.append(BIC(1 if penalty is None else penalty))
        elif delta is None:
            raise ValueError("--method threshold needs --delta, as in --delta 0.1.")
        else:
            estimators += [Threshold(d, min_count or 0) for d in numbers("--delta", delta)]
    return estimators
