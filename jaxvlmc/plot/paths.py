"""The criteria along a pruning path."""

from typing import TYPE_CHECKING, Any

import numpy as np

from jaxvlmc.plot.canvas import COLOURS, axes_or_new, legend, plain_frame

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = ("cutoff", "contexts", "aic", "bic")


def pruning_path(path: Any, *, ax: Any = None) -> "Figure":
    """Draw the table that `jaxvlmc.pruning_path` gives, and return the matplotlib figure.

    Each tree's AIC and BIC are drawn against its size, less their least values, so that the
    differences that decide the choice are visible. The scale is linear up to 10 and logarithmic
    above. The legend gives the best cut-offs.
    """
    if not set(_COLUMNS) <= set(getattr(path, "columns", ())) or not len(path):
        raise ValueError("plot.pruning_path draws the table that jv.pruning_path(data) returns.")
    ax = axes_or_new(ax, 6.4, 4)
    contexts, handles, labels = path["contexts"].to_numpy(), [], []
    for name, colour in zip(("bic", "aic"), COLOURS, strict=False):
        values = path[name].to_numpy()
        best = int(np.argmin(values))
        marker = "." if len(path) < 200 else ""
        handles += ax.plot(contexts, values - values[best], marker=marker, color=colour)
        ax.plot(contexts[best], 0, "o", ms=10, mfc="none", mew=1.5, color=colour, clip_on=False)
        size = f"{contexts[best]:,} context{'s' * int(contexts[best] > 1)}"
        labels.append(f"{name.upper()}: least at {size}, cut-off {path['cutoff'].iloc[best]:.4g}")
    ax.set_xscale("log")
    ax.set_yscale("symlog", linthresh=10, linscale=0.5)
    ax.set(xlabel="contexts", ylabel="criterion above its least value")
    ax.set_xlim(contexts.min() / 1.1, contexts.max() * 1.1)
    ax.set_ylim(0, 1.5 * max(10, *(np.ptp(path[name]) for name in ("bic", "aic"))))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter("{x:,.10g}")
    ax.xaxis.set_minor_formatter("{x:,.10g}" if contexts.max() < 10 else "")
    legend(ax, handles, labels, loc="lower left", bbox_to_anchor=(0, 1), fontsize=9)
    plain_frame(ax)
    return ax.figure
