"""A progress bar on standard error."""

import contextlib
import datetime
import sys
import time
from collections.abc import Callable, Iterator

_WIDTH = 30
_REDRAW_SECONDS = 0.25


@contextlib.contextmanager
def progress_bar(
    description: str, total: float, show: bool | None = None, done: float = 0
) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar. `show=None` draws it in a terminal or notebook."""
    if show is False:
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    if console.is_jupyter:  # there rich needs ipywidgets
        with contextlib.closing(_NotebookBar(description, total, done, keep=bool(show))) as line:
            yield line.advance
        return
    watched = console.is_terminal
    with Progress(console=console, transient=watched, disable=not (show or watched)) as bar:
        task = bar.add_task(description, total=total, completed=done)  # pyright: ignore[reportArgumentType]
        yield lambda amount: bar.advance(task, amount)


class _NotebookBar:
    """A line of text that overwrites itself, which Jupyter and Colab show with no widget."""

    def __init__(self, description: str, total: float, done: float, keep: bool) -> None:
        self._description, self._total, self._keep = description, total, keep
        self._first = self._done = done
        self._started = self._drawn = time.monotonic()
        self._columns = 0
        self._draw()

    def advance(self, amount: float) -> None:
        self._done += amount
        if time.monotonic() - self._drawn >= _REDRAW_SECONDS:
            self._draw()

    def close(self) -> None:
        self._draw()
        self._write("\n" if self._keep else f"\r{'':{self._columns}}\r")

    def _draw(self) -> None:
        self._drawn = time.monotonic()
        fraction = min(1, self._done / self._total) if self._total else 1
        line = f"{self._description} {'━' * int(_WIDTH * fraction):·<{_WIDTH}} {fraction:4.0%}"
        if self._first < self._done < self._total:
            pace = (self._drawn - self._started) / (self._done - self._first)
            line += f" {datetime.timedelta(seconds=round(pace * (self._total - self._done)))} left"
        self._columns = max(self._columns, len(line))
        self._write(f"\r{line:{self._columns}}")

    def _write(self, text: str) -> None:
        print(text, end="", file=sys.stderr, flush=True)
