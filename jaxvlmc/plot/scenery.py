"""Pictures of a walk over a scenery, and of a reconstruction beside the truth."""

from typing import TYPE_CHECKING, Any

import numpy as np

from jaxvlmc.plot.canvas import COLOURS, new_figure
from jaxvlmc.scenery.compare import align
from jaxvlmc.scenery.practical.doubts import WEAK_SUPPORT
from jaxvlmc.scenery.reconstruction import Reconstruction
from jaxvlmc.scenery.walks import Simulation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_POINTS = 20_000
_MAX_SUPPORT = 12.0


def reconstruction(result: Reconstruction, truth: Any = None) -> "Figure":
    """A matplotlib figure of the scenery over its support, lined up under `truth` if it is given.

    Crosses mark the wrong sites. A white gap in one row is a site that only the other has.
    """
    columns, rows = np.arange(len(result.scenery)), {}
    wrong, title = np.zeros(len(columns), bool), f"{len(columns):,} sites"
    if truth is not None:
        truth = np.asarray(truth)
        alignment = align(result.scenery, truth)
        columns, truth_columns = _columns(alignment.sites, len(truth), alignment.reflected)
        rows["truth"], wrong = (truth_columns, truth), alignment.wrong
        title = (
            f"Edit distance {alignment.edit_distance}; the longest exact stretch has "
            f"{alignment.longest_exact:,} of {len(truth):,} sites"
        )
    rows["estimate"] = (columns, result.scenery)
    image = np.full((len(rows), 1 + max(where.max() for where, _ in rows.values())), -1)
    for line, (where, colours) in zip(image, rows.values(), strict=True):
        line[where] = colours
    figure = new_figure(11, 3.2)
    above, below = figure.subplots(2, sharex=True)
    above.imshow(_palette(image.max() + 1)[image], aspect="auto", interpolation="nearest")
    above.hlines(np.arange(1, len(rows)) - 0.5, -0.5, image.shape[1] - 0.5, "white", linewidth=3)
    above.set_yticks(range(len(rows)), list(rows))
    above.set_title(title if result.trusted else f"Not trusted. {title}")
    _draw_support(below, columns, result.support, wrong)
    return figure


def walk(simulation: Simulation) -> "Figure":
    """A matplotlib figure of the walk's site against time, coloured by what it read."""
    visited, path = simulation.visited, np.asarray(simulation.path)
    record, low = np.asarray(simulation.record), path.min()
    palette = _palette(max(record.max(), visited.max()) + 1)
    times = np.arange(0, len(path), -(-len(path) // _MAX_POINTS))
    figure = new_figure(11, 4)
    strip, axes = figure.subplots(1, 2, sharey=True, width_ratios=(1, 40))
    extent = (0, 1, low - 0.5, low + len(visited) - 0.5)
    image = palette[visited][:, None]
    strip.imshow(image, aspect="auto", origin="lower", extent=extent, interpolation="nearest")
    strip.set(xticks=[], ylabel="site", title="Scenery")
    axes.plot(times, path[times], color="0.8", linewidth=0.5, zorder=0)
    size = np.clip(8000 / len(times), 2, 30)
    axes.scatter(times, path[times], size, palette[record[times]], linewidths=0, rasterized=True)
    axes.set(xlabel="time", xlim=(-0.5, len(path)), title="The walk and the colours that it read")
    return figure


def _columns(sites: np.ndarray, size: int, reflected: bool) -> tuple[np.ndarray, np.ndarray]:
    """A column for each site of the estimate and of the truth, shared where they are aligned."""
    order = -1 if reflected else 1
    sites = sites[::order]
    inserted = sites < 0
    first = sites[~inserted][0] if not inserted.all() else 0
    previous = np.maximum.accumulate(np.where(inserted, first - 1, sites))
    of_truth = np.arange(size) + np.searchsorted(previous[inserted], np.arange(size))
    return (previous + np.cumsum(inserted))[::order], of_truth


def _draw_support(axes: Any, columns: np.ndarray, support: np.ndarray, wrong: np.ndarray) -> None:
    shown = np.clip(support, 0, _MAX_SUPPORT)
    axes.fill_between(columns, shown, step="mid", color="0.75", linewidth=0)
    axes.axhline(WEAK_SUPPORT, color="0.3", linestyle=":", label="weak below this")
    if wrong.any():
        axes.plot(columns[wrong], shown[wrong], "x", color="crimson", clip_on=False, label="wrong")
    axes.set(xlabel="site", ylabel=f"support, up to {_MAX_SUPPORT:g}", ylim=(0, _MAX_SUPPORT))
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)


def _palette(num_colours: Any) -> np.ndarray:
    """RGBA rows, and a last one of white for the index -1."""
    from matplotlib import colormaps
    from matplotlib.colors import to_rgba_array

    if num_colours <= len(COLOURS):
        colours = to_rgba_array(COLOURS)
    else:
        colours = colormaps["turbo"](np.linspace(0, 1, num_colours))
    return np.vstack([colours, np.ones(4)])
