"""The `jaxvlmc` command: parse, call and print."""

import contextlib
import gc
import io
import os
import sys
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import jax
import typer

from jaxvlmc.base.text import printable
from jaxvlmc.cli import scenery
from jaxvlmc.cli.bounds import bounds
from jaxvlmc.cli.compare import compare, distances
from jaxvlmc.cli.denoise import denoise
from jaxvlmc.cli.fit import fit
from jaxvlmc.cli.forecast import forecast
from jaxvlmc.cli.score import score
from jaxvlmc.cli.segment import segment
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
app.command()(score)
app.command()(denoise)
app.command()(forecast)
app.command()(segment)
app.command()(compare)
app.command()(distances)
app.command()(bounds)
app.add_typer(scenery.app, name="scenery")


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
    if args is None:  # a program that passes its own arguments keeps its own settings
        gc.freeze()  # collecting what the imports made would take longer than a small fit
        _keep_compiled_code()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # what the readers expect, and trees need
    try:
        app(args, prog_name="jaxvlmc")
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except ValueError as error:
        _fail(str(error))


def _keep_compiled_code() -> None:
    """Turn on JAX's persistent cache, unless the user has chosen a place for it."""
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "jaxvlmc")
    with contextlib.suppress(OSError):  # without a writable home, compile each time
        cache.mkdir(parents=True, exist_ok=True)
        jax.config.update("jax_compilation_cache_dir", str(cache))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")


def _fail(message: str) -> None:
    print(f"Error: {printable(message)}", file=sys.stderr)
    raise SystemExit(2)
