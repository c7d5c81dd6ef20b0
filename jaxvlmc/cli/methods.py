"""`--method` and the options of each estimator."""

from pathlib import Path
from typing import Annotated

import typer

from jaxvlmc.cli.options import check_companions, numbers, split_noise
from jaxvlmc.estimators.bayes import Bayes
from jaxvlmc.estimators.bic import BIC
from jaxvlmc.estimators.estimate import AbstractEstimator
from jaxvlmc.estimators.kl import CRITERIA, KLPruning
from jaxvlmc.estimators.noise_aware.estimator import NoiseAware
from jaxvlmc.estimators.peres_shields import PeresShields
from jaxvlmc.estimators.threshold import Threshold
from jaxvlmc.fitting.saved_noise import load_chain
from jaxvlmc.fitting.smc import SmallestMaximizer

Delta = Annotated[str | None, typer.Option(metavar="NUMBER", help="For threshold: the threshold.")]
MinCount = Annotated[
    int | None,
    typer.Option(help="Ignore words seen fewer times. By default 0 for threshold, 2 for kl."),
]
Penalty = Annotated[float | None, typer.Option(help="For bic: a factor on the penalty.")]
Cutoff = Annotated[
    str | None,
    typer.Option(
        metavar="NUMBER|bic|aic",
        help="For kl: the gain that keeps a node, or a criterion to choose it. By default, that "
        "of a chi-squared test at 5%.",
    ),
]

METHODS = ("bic", "threshold", "kl", "bayes", "smc", "peres-shields", "noise-aware")


def noise_aware(
    noise: str | None, zero: str | None, contaminant: Path | None, *, eps_known: bool
) -> NoiseAware | None:
    """The estimator for the regime of `--noise`, which may use the level given there."""
    kind, levels = (None, []) if noise is None else split_noise(noise)
    check_companions(kind, zero, contaminant)
    if kind is None:
        return None
    if eps_known and len(levels) > 1:
        raise ValueError(f"--noise takes one level here, but it was given {noise!r}.")
    eps = levels[0] if eps_known and levels else None
    other = None if contaminant is None else load_chain(contaminant)
    return NoiseAware(kind, eps, symbol="0" if zero is None else zero, contaminant=other)


def make_estimators(
    method: str,
    delta: str | None,
    min_count: int | None,
    penalty: float | None,
    cutoff: str | None,
    aware: NoiseAware | None,
) -> list[AbstractEstimator]:
    """An estimator for each method in a comma-separated list, and for each delta."""
    names = list(dict.fromkeys(name.strip() for name in method.lower().split(",")))
    for name in names:
        if name not in METHODS:
            raise ValueError(f"--method {name} is not one of {', '.join(METHODS)}.")
    if "noise-aware" in names and aware is None:
        raise ValueError("--method noise-aware needs --noise, to say which kind of noise.")
    for option, value, owners in (
        ("--delta", delta, ["threshold"]),
        ("--min-count", min_count, ["threshold", "kl"]),
        ("--penalty", penalty, ["bic"]),
        ("--cutoff", cutoff, ["kl"]),
    ):
        if value is not None and not set(owners) & set(names):
            raise ValueError(f"{option} applies only with --method {' or '.join(owners)}.")

    makers = {
        "bic": lambda: [BIC(1 if penalty is None else penalty)],
        "threshold": lambda: [Threshold(d, min_count or 0) for d in _deltas(delta)],
        "kl": lambda: [KLPruning(_cutoff(cutoff), 2 if min_count is None else min_count)],
        "bayes": lambda: [Bayes()],
        "smc": lambda: [SmallestMaximizer()],
        "peres-shields": lambda: [PeresShields()],
        "noise-aware": lambda: [aware],
    }
    return [estimator for name in names for estimator in makers[name]()]


def _deltas(text: str | None) -> list[float]:
    if text is None:
        raise ValueError("--method threshold needs --delta, as in --delta 0.1.")
    return numbers("--delta", text)


def _cutoff(text: str | None) -> float | str | None:
    if text is None or text.lower() in CRITERIA:
        return text
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"--cutoff takes one number, bic or aic, not {text!r}.") from None
