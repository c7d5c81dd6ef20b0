"""`jaxvlmc fit`."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from jaxvlmc.cli import methods, options, reading
from jaxvlmc.fitting.fit import fit as run_fit
from jaxvlmc.io.atomic import write_atomically
from jaxvlmc.io.model_file import load_model, to_json


@reading.with_file_options
def fit(
    file: reading.File,
    how: reading.FileOptions,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="M",
            help=f"{', '.join(methods.METHODS)}. By default bic, or noise-aware with --noise.",
        ),
    ] = None,
    max_depth: Annotated[int | None, typer.Option(help="The longest context to consider.")] = None,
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
    estimator, *others = methods.make_estimators(method, delta, min_count, penalty, cutoff, aware)
    if aware is not None and estimator is not aware:
        raise ValueError("--noise applies only with --method noise-aware.")
    if others:
        raise ValueError("fit takes one method and one delta. Only study compares several.")
    reading.protect(output, *filter(None, [file, contaminant]))
    labels = reading.label_list(alphabet)
    if labels is None and contaminant is not None:
        labels = load_model(contaminant).alphabet
    dataset = how.read(file, labels, quiet=as_json)
    dataset = dataclasses.replace(dataset, layout="")  # reading has just reported it
    fitted = run_fit(dataset, estimator, max_depth=max_depth, strand=strand)
    if output is not None:
        write_atomically(output, to_json(fitted.document()).encode())
    print(to_json(fitted.document()).rstrip() if as_json else fitted)
