"""Where two samples differ, and how many models cluster."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxvlmc.base.checks import as_parameter, as_size, check_kind
from jaxvlmc.fitting.comparisons.result import Comparison
from jaxvlmc.plot.canvas import (
    COLOURS,
    LITERAL,
    axes_or_new,
    legend,
    new_figure,
    plain_frame,
    shorten,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_ROWS, _MAX_MODELS, _LONGEST_LABEL = 40, 200, 30


def comparison(result: Comparison, contexts: int = 10, *, ax: Any = None) -> "Figure":
    """Draw the result of `jaxvlmc.compare`, and return the matplotlib figure.

    Each of the `contexts` (up to 40) that differ most has a row. It shows both samples'
    frequencies, with two standard errors, of the next symbol whose frequencies differ most.
    """
    check_kind("The argument", result, Comparison, "the result of jv.compare")
    entries = result.contexts()[: as_size("contexts", contexts, 1, _MAX_ROWS)]
    ax, labels, rows = axes_or_new(ax, 6.4, 1.5 + 0.35 * len(entries)), [], np.arange(len(entries))
    counts = np.array([[entry[f"counts_{name}"] for entry in entries] for name in "ab"], float)
    counts = counts.reshape(2, len(entries), result.tree.num_symbols)
    totals = counts.sum(axis=2)
    laws = counts / totals[..., None]
    symbols = abs(laws[0] - laws[1]).round(12).argmax(axis=1)
    handles = []
    for law, total, shift, colour in zip(laws, totals, (-0.12, 0.12), COLOURS, strict=False):
        shares = law[rows, symbols]
        smoothed = (shares * total + 2) / (total + 4)  # Agresti and Coull's, for rare contexts
        errors = 2 * np.sqrt(smoothed * (1 - smoothed) / (total + 4))
        handles.append(ax.errorbar(shares, rows + shift, xerr=errors, fmt="o", ms=4, color=colour))
    for entry, symbol in zip(entries, symbols, strict=True):
        given = f" | {shorten(entry['context'], _LONGEST_LABEL)}" if entry["context"] else ""
        labels.append(f"P({shorten(result.tree.alphabet.labels[symbol], 12)}{given})")
    ax.set_yticks(rows, labels, **LITERAL)
    ax.set(xlabel="frequency", xlim=(-0.02, 1.02), ylim=(max(len(rows), 1) - 0.5, -0.5))
    ax.set_title(f"p = {result.p_value:.3g}", loc="right", fontsize=10)
    settings = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 2, "fontsize": 9}
    legend(ax, handles, ["sample a", "sample b"], **settings)
    plain_frame(ax)
    return ax.figure


def distances(matrix: Any, names: Iterable[Any] | None = None) -> "Figure":
    """Draw the matrix of `jaxvlmc.distances` beside its tree of average linkage.

    Returns the matplotlib figure. `names` has one for each of up to 200 models; by default they
    are numbered from 1.
    """
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import is_valid_dm, squareform

    matrix = np.asarray(as_parameter("matrix", matrix))
    if matrix.ndim != 2 or not np.isfinite(matrix).all() or not is_valid_dm(matrix):
        raise ValueError(
            "plot.distances draws a finite matrix from jv.distances. If a divergence is infinite, "
            'fit with a pseudocount, or use metric="dvstar".'
        )
    size = as_size("The number of models", len(matrix), 2, _MAX_MODELS)
    names = list(map(str, range(1, size + 1) if names is None else names))
    as_size("The number of names", len(names), size, size)
    tree = hierarchy.dendrogram(hierarchy.linkage(squareform(matrix), "average"), no_plot=True)
    order, side = tree["leaves"], 3 + 0.14 * size
    figure = new_figure(1.3 * side + 2.5, side + 1)
    branches, cells = figure.subplots(1, 2, width_ratios=[1, 3])
    for places, heights in zip(tree["icoord"], tree["dcoord"], strict=True):
        branches.plot(heights, (np.array(places) - 5) / 10, color="0.3", lw=1, clip_on=False)
    branches.set(xlim=(1.05 * np.max(tree["dcoord"]) or 1, 0), ylim=(size - 0.5, -0.5))
    branches.set_axis_off()
    image = cells.imshow(matrix[np.ix_(order, order)], vmin=0, aspect="auto")
    labels = [shorten(names[i], _LONGEST_LABEL) for i in order]
    turned = size > 20 or max(map(len, labels)) > 2
    cells.set_xticks(range(size), labels, rotation=90 * turned, fontsize=8, **LITERAL)
    cells.set_yticks(range(size), labels, fontsize=8, **LITERAL)
    figure.colorbar(image, label="distance")
    return figure
