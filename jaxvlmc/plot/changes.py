"""The posterior over change points."""

from typing import TYPE_CHECKING

import numpy as np

from jaxvlmc.base.checks import check_kind
from jaxvlmc.fitting.changes.result import Segmentation
from jaxvlmc.plot.canvas import COLOURS, legend, new_figure, plain_frame

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BINS = 250


def segments(found: Segmentation) -> "Figure":
    """Draw the result of `jaxvlmc.segment`, and return the matplotlib figure.

    One panel has the probability of a cut along the data, with the best cuts and their 95%
    intervals above it. The other has the posterior of the number of cuts.
    """
    check_kind("The argument", found, Segmentation, "the result of jv.segment")
    figure, law = new_figure(9, 3.2), found.marginal()
    along, number = figure.subplots(1, 2, width_ratios=[3, 1])
    width = -(-len(law) // _BINS)
    starts = np.arange(0, len(law), width)
    heights = np.add.reduceat(law, starts)
    along.stairs(heights, np.r_[starts, len(law)], fill=True, color=COLOURS[0])
    top = max(heights.max(), 0.01)
    if found.cuts:
        reach = abs(np.transpose(found.intervals()) - found.cuts)
        levels = top * (1.08 + 0.06 * (np.arange(len(found.cuts)) % 2))  # intervals may overlap
        marks = along.errorbar(found.cuts, levels, xerr=reach, fmt="o", ms=4, color=COLOURS[5])
        settings = {"loc": "lower left", "bbox_to_anchor": (0, 1), "fontsize": 9}
        legend(along, [marks], ["best cuts, with 95% intervals"], **settings)
    label = "probability of a cut" if width == 1 else f"expected cuts in {width:,} positions"
    along.set(xlabel="position", ylabel=label, xlim=(0, len(law)), ylim=(0, 1.2 * top))
    along.xaxis.set_major_formatter("{x:,.10g}")
    number.bar(range(len(found.posterior_number)), found.posterior_number, color=COLOURS[0])
    number.set(xlabel="number of cuts", ylabel="posterior", ylim=(0, 1))
    for ax in (along, number):
        ax.locator_params(axis="x", integer=True, min_n_ticks=1, nbins=6)
        plain_frame(ax)
    return figure
