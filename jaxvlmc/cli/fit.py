"""`jaxvlmc fit`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from jaxvlmc.chains.printing import printable
from jaxvlmc.cli import methods, options
from jaxvlmc.fitting.fit import fit as run_fit
from jaxvlmc.io.atomic import write_atomically
from jaxvlmc.io.model_file import to_json
from jaxvlmc.io.sequences import read_sequences


def fit(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Plain text or FASTA.")],
    method: Annotated[
        str, typer.Option(metavar="M", help=", ".join(methods.METHODS) + ".")
    ] = "bic",
    max_depth: Annotated[int | None, typer.Option(help="The longest context to consider.")] = None,
    delta: methods.Delta = None,
    min_count: methods.MinCount = None,
    penalty: methods.Penalty = None,
    alphabet: Annotated[
        str | None, typer.Option(metavar="A,B,..", help="The labels, in order.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Save the model file.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Estimate the context tree of the sequences in a file."""
    estimator, *others = methods.make_estimators(method, delta, min_count, penalty)
    if others:
        raise ValueError("fit takes one method and one delta. Only study compares several.")
    if output is not None and output.exists() and output.samefile(file):
        raise ValueError(f"-o {output} would overwrite the data. Choose another name.")
    labels = None if alphabet is None else [label.strip() for label in alphabet.split(",")]
    dataset = read_sequences(file, labels)
    print(printable(f"Read {file}. {dataset}"), file=sys.stderr if as_json else sys.stdout)
    fitted = run_fit(dataset, estimator, max_depth=max_depth)
    if output is not None:
        write_atomically(output, to_json(fitted.document()).encode())
    print(to_json(fitted.document()).rstrip() if as_json else fitted)
