"""Figures that need no window or pyplot state, and text that stays text."""

import functools
import io
from typing import Any

from jaxvlmc.base.text import printable

COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442"),
    *("#332288", "#882255", "#44AA99"),
)
"""Okabe and Ito's palette and three of Tol's colours, chosen for colour-blind readers."""

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Properties that keep `$x$` from being typeset."""


def new_figure(width: float, height: float) -> Any:
    """A matplotlib figure of this size in inches, which a notebook displays."""
    return _figure_class()(figsize=(width, height), layout="constrained")


def axes_or_new(ax: Any, width: float, height: float) -> Any:
    return new_figure(width, height).add_subplot() if ax is None else ax


@functools.cache
def _figure_class() -> Any:
    from matplotlib.figure import Figure

    class DisplayedFigure(Figure):
        def _repr_png_(self) -> bytes:
            image = io.BytesIO()
            self.savefig(image, format="png")
            return image.getvalue()

    return DisplayedFigure


def shorten(label: str, most: int) -> str:
    """A label on one line, without its middle if it is long."""
    label = printable(label)
    return label if len(label) <= most else f"{label[: most // 2]}…{label[-((most - 1) // 2) :]}"


def legend(ax: Any, handles: list[Any], labels: list[str], **settings: Any) -> None:
    """A legend of users' labels. Matplotlib would drop those that begin with an underscore."""
    made = ax.legend(handles, ["x"] * len(labels), frameon=False, **settings)
    for text, label in zip(made.get_texts(), labels, strict=True):
        text.set(text=label, **LITERAL)


def plain_frame(ax: Any) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="0.92")
    ax.set_axisbelow(True)
