"""The `jaxvlmc` command: parse, call and print."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from jaxvlmc.chains.printing import printable
from jaxvlmc.cli.fit import fit
from jaxvlmc.cli.simulate import simulate
from jaxvlmc.cli.study import study

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(simulate)
app.command()(study)
app.command()(fit)


def _print_version(asked: bool | None) -> None:
    if asked:
        print(f"jaxvlmc {version('jaxvlmc')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool | None,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = None,
) -> None:
    """Recover context trees and sceneries from symbol sequences observed imperfectly."""


def main(args: list[str] | None = None) -> None:
    """Run the command. A user's mistake gives one message and exit status 2."""
    try:
        app(args, prog_name="jaxvlmc")
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except ValueError as error:
        _fail(str(error))


def _fail(message: str) -> None:
    print(f"Error: {printable(message)}", file=sys.stderr)
    raise SystemExit(2)
