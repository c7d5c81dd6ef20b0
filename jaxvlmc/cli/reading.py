"""The options of every command that reads a file of sequences."""

import csv
import dataclasses
import functools
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from jaxvlmc.base.text import printable
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.io.sequences import read_sequences

File = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="Text, CSV, .xlsx, FASTA or FASTQ, compressed or not; - for standard input.",
    ),
]
Labels = Annotated[
    str | None,
    typer.Option(metavar="A,B,..", help="The labels, in order. By default, those seen, sorted."),
]


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


@dataclasses.dataclass(frozen=True)
class FileOptions:
    """How to read FILE. Each field is an option, and all but `record` go to `read_sequences`."""

    column: Annotated[
        str | None, _option("NAME", "The symbols, or FIRST:LAST or A,B,C for a record per row.")
    ] = None
    id: Annotated[str | None, _option("NAME", "The column that names records, A,B, or none.")] = (
        None
    )
    time: Annotated[
        str | None, _option("NAME", "The column that orders rows, A,B for its parts, or none.")
    ] = None
    gaps: Annotated[
        bool | None,
        typer.Option("--gaps/--no-gaps", help="Whether skipped times are missing values."),
    ] = None
    weight: Annotated[
        str | None, _option("NAME", "The column of weights, A,B for a sum, or none.")
    ] = None
    header: Annotated[
        bool | None, typer.Option("--header/--no-header", help="Whether names precede the data.")
    ] = None
    split: Annotated[
        str | None,
        _option(
            "HOW", "How a line or cell divides: chars, space, tab, pairs, a separator, or none."
        ),
    ] = None
    record_separator: Annotated[
        str | None, _option("TEXT", "What ends a record in place of a line's end, or none.")
    ] = None
    record: Annotated[str | None, _option("NAME", "Use one record, by name or number.")] = None
    missing: Annotated[str | None, _option("A,B,..", "More values that mean missing.")] = None
    missing_as: Annotated[
        str | None, _option("LABEL", "A label for missing values, which are otherwise gaps.")
    ] = None
    case: Annotated[str | None, _option("HOW", "Letter case: keep, upper or lower.")] = None
    breaks: Annotated[
        str | None, _option("X,Y,..", "Cut numbers into classes, closed on the right.")
    ] = None
    labels: Annotated[str | None, _option("A,B,..", "The names of those classes.")] = None
    decimal: Annotated[str | None, _option("MARK", "The decimal mark: . or ,")] = None
    bin_width: Annotated[
        float | None, _option("NUMBER", "Bin times of events into a sequence of 0 and 1.")
    ] = None
    format: Annotated[str | None, _option("KIND", "fasta, fastq, text or table.")] = None
    encoding: Annotated[str | None, _option("NAME", "The encoding, if it is not UTF-8.")] = None
    sheet: Annotated[str | None, _option("NAME", "The sheet of a workbook.")] = None
    skip: Annotated[int, _option("N", "Drop this many lines from the top.")] = 0

    def read(self, file: Path, alphabet: Any, *, quiet: bool, covariates: Any = ()) -> Dataset:
        """Read the file and say how: on standard error if `quiet`, to keep the output pure."""
        settings = dataclasses.asdict(self) | {
            "missing": label_list(self.missing) or (),
            "labels": label_list(self.labels),
            "breaks": _breaks(self.breaks),
        }
        record = settings.pop("record")
        dataset = read_sequences(file, alphabet, covariates=covariates, **settings)
        dataset = dataset if record is None else dataset.record(record)
        report = printable(f"Read {file}: {dataset.layout}.") + f"\n{dataset}"
        print(report, file=sys.stderr if quiet else sys.stdout, flush=True)
        return dataset


def with_file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command every file option, in place of its parameter `how: FileOptions`."""
    shared = inspect.signature(FileOptions).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "how"]
    parameters = [*own, *shared.values()]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        how = FileOptions(**{name: arguments.pop(name) for name in shared})
        command(how=how, **arguments)

    run.__signature__ = inspect.Signature(parameters)  # pyright: ignore[reportAttributeAccessIssue]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def protect(output: Path | None, *inputs: Path) -> None:
    """Refuse, before any work is done, an output that would replace an input or cannot be made."""
    if output is None:
        return
    if output.is_dir() or not output.parent.is_dir():
        raise ValueError(f"-o {output} must name a file in a folder that exists.")
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise ValueError(f"-o {output} would overwrite the data. Choose another name.")


def label_list(text: str | None) -> list[str] | None:
    """Labels between commas. Double quotes keep a comma, or a lone space, in a label."""
    if text is None:
        return None
    cells = next(csv.reader([text.replace("\n", " ")], skipinitialspace=True), [])
    return [cell.strip() or cell for cell in cells]


def _breaks(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise ValueError(f"--breaks takes numbers such as 0.5,2, not {text!r}.") from None
