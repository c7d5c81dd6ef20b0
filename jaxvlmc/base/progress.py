"""A progress bar on standard error."""

import contextlib
from collections.abc import Callable, Iterator
from importlib.util import find_spec


@contextlib.contextmanager
def progress_bar(
    description: str, total: float, show: bool | None = None
) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar. `show=None` draws it in a terminal or notebook."""
    if show is False:
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    # In a notebook, rich draws with ipywidgets, and without it only warns.
    watched = bool(find_spec("ipywidgets")) if console.is_jupyter else console.is_terminal
    hidden = not (show or watched)
    with Progress(console=console, transient=watched, disable=hidden) as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(task, amount)
