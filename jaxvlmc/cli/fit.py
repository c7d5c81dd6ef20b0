"""`jaxvlmc fit`."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

import typer

from jaxvlmc.base.saving import to_json, write_atomically
from jaxvlmc.cli import methods, options, reading
from jaxvlmc.estimators.covariates.beta import BetaPruning
from jaxvlmc.fitting.fit import fit as run_fit
from jaxvlmc.fitting.saved_noise import load_chain


@reading.with_file_options
def fit(
    file: reading.File,
    how: reading.FileOptions,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="M",
            help=f"{', '.join(methods.METHODS)}. By default bic, or noise-aware with --noise. "
            "With --covariates, bic or beta.",
        ),
    ] = None,
    max_depth: Annotated[int | None, typer.Option(help="The longest context to consider.")] = None,
    covariates: Annotated[
        str | None,
        typer.Option(
            metavar="A,B,..",
            help="Columns whose earlier rows help to predict: numbers, words, or dates for a "
            "season. NAME:category reads numbers as words.",
        ),
    ] = None,
    max_lag: Annotated[
        int | None, typer.Option(help="The most rows of covariates to look back. By default 2.")
    ] = None,
    alpha: Annotated[
        str | None,
        typer.Option(
            metavar="NUMBER|bic", help="For beta: the tests' level, 0.05, or bic to choose it."
        ),
    ] = None,
    delta: methods.Delta = None,
    min_count: methods.MinCount = None,
    penalty: methods.Penalty = None,
    cutoff: methods.Cutoff = None,
    noise: Annotated[
        str | None,
        typer.Option(metavar="KIND[:EPS]", help="zero, flip or process. Without EPS, estimate it."),
    ] = None,
    zero: options.Zero = None,
    contaminant: options.Contaminant = None,
    alphabet: reading.Labels = None,
    strand: options.Strand = "given",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Save the model file.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Estimate the context tree of the sequences in a file."""
    aware = methods.noise_aware(noise, zero, contaminant, eps_known=True)
    method = method or ("bic" if aware is None else aware.name)
    if method.lower() == BetaPruning.name:
        estimator, others = _beta_pruning(alpha, min_count, [delta, penalty, cutoff]), []
    elif alpha is not None:
        raise ValueError("--alpha applies only with --method beta.")
    else:
        settings = delta, min_count, penalty, cutoff, aware
        estimator, *others = methods.make_estimators(method, *settings)
    if aware is not None and estimator is not aware:
        raise ValueError("--noise applies only with --method noise-aware.")
    if others:
        raise ValueError("fit takes one method and one delta. Only study compares several.")
    reading.protect(output, *filter(None, [file, contaminant]))
    labels = reading.label_list(alphabet)
    if labels is None and contaminant is not None:
        labels = load_chain(contaminant).alphabet
    dataset = how.read(file, labels, quiet=as_json, covariates=reading.label_list(covariates) or ())
    dataset = dataclasses.replace(dataset, layout="")  # reading has just reported it
    fitted = run_fit(dataset, estimator, max_depth=max_depth, max_lag=max_lag, strand=strand)
    if output is not None:
        write_atomically(output, to_json(fitted.document()).encode())
    print(to_json(fitted.document()).rstrip() if as_json else fitted)


def _beta_pruning(alpha: str | None, min_count: int | None, others: list[Any]) -> Any:
    if any(option is not None for option in others):
        raise ValueError(
            "--method beta takes --alpha and --min-count, and no other method's options."
        )
    size = 5 if min_count is None else min_count
    if alpha is None or alpha.lower() == "bic":
        return BetaPruning(min_size=size, tune=alpha is not None)
    return BetaPruning(alpha, size)
