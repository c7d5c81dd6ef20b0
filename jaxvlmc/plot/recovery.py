"""How often a study recovered the tree, or its mean errors: curves, and maps over two settings."""

import itertools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxvlmc.plot.canvas import (
    COLOURS,
    LITERAL,
    axes_or_new,
    legend,
    new_figure,
    plain_frame,
    shorten,
)
from jaxvlmc.studies.cell import metric_columns

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_AXES = {"length": "sample length", "eps": "noise level ε", "delta": "threshold δ"}
_NAMES = {"method": "{}", "length": "n = {:,}", "eps": "ε = {:g}", "delta": "δ = {:g}"}
_TIE_BREAKERS = {"source": "source {}", "estimator": "estimator {}"}
_MOST_CURVES, _MOST_PANELS = 40, 24


def recovery_curves(
    result: Any, x: str | None = None, *, metric: str | None = None, ax: Any = None
) -> "Figure":
    """Draw the rate of recovery with its exact 95% band, and return the matplotlib figure.

    Args:
        result: A study's result, or some rows of its `to_frame()`.
        x: "length", "eps" or "delta". By default, the first of them that varies. Each combination
            of the other settings gets a curve, which is level if it has no such setting.
        metric: Draw the mean of one of the study's `metrics` instead, with its 95% band.
        ax: Axes to draw in. By default, a new figure.
    """
    frame, label = _as_frame(result, metric)
    x = _check_axis(frame, x or next(iter(_varying(frame)), "length"))
    curves = _groups(frame, [x], _MOST_CURVES)
    ax = axes_or_new(ax, 7.5, max(4, 0.22 * len(curves)))
    styles = itertools.product(zip("os^D", ("-", "--", "-.", ":"), strict=True), COLOURS)
    handles = []
    for (_, rows), ((marker, dashes), colour) in zip(curves, styles, strict=False):
        rows = rows.sort_values(x)
        band = rows["low"].to_numpy(), rows["high"].to_numpy()
        if rows[x].isna().all():
            handles.append(ax.axhline(rows["shown"].iloc[0], color=colour, linestyle=dashes))
            ax.axhspan(band[0][0], band[1][0], color=colour, alpha=0.15, lw=0)
            continue
        handles += ax.plot(rows[x], rows["shown"], marker + dashes, color=colour, ms=4)
        ax.fill_between(rows[x], *band, color=colour, alpha=0.15, lw=0)
        if len(rows) == 1:
            ax.vlines(rows[x], *band, color=colour)
    if frame[x].min() > 0 and frame[x].max() > 15 * frame[x].min():
        ax.set_xscale("log")
    if metric is None:
        ax.set_ylim(-0.02, 1.02)
    elif 0 < 15 * frame["shown"].min() < frame["shown"].max():
        ax.set_yscale("log")
    ax.set_xlabel(_AXES[x])
    ax.set_ylabel(label, **LITERAL)
    names = [name for name, _ in curves]
    legend(ax, handles, names, loc="upper left", bbox_to_anchor=(1, 1), fontsize=9)
    plain_frame(ax)
    return ax.figure


def recovery_map(
    result: Any,
    x: str | None = None,
    y: str | None = None,
    *,
    metric: str | None = None,
    ax: Any = None,
) -> "Figure":
    """Draw the rate of recovery over two settings, and return the matplotlib figure.

    Args:
        result: A study's result, or some rows of its `to_frame()`.
        x: "length", "eps" or "delta", like `y`. By default, the first two of them that vary. Each
            combination of the other settings gets a panel.
        metric: Draw the mean of one of the study's `metrics` instead.
        ax: Axes to draw in, if there is one panel.
    """
    frame, label = _as_frame(result, metric)
    free = [name for name in _varying(frame) if name not in (x, y)]
    x, y = (name or (free.pop(0) if free else None) for name in (x, y))
    if x is None or y is None or x == y:
        raise ValueError("A map needs two of length, eps and delta to vary. Try recovery_curves.")
    panels = _groups(frame, [_check_axis(frame, x), _check_axis(frame, y)], _MOST_PANELS)
    if ax is not None and len(panels) > 1:
        raise ValueError(f"This map has {len(panels)} panels. Leave out ax, or pass fewer rows.")
    if ax is None:
        across = 2 if len(panels) == 4 else min(3, len(panels))
        down = math.ceil(len(panels) / across)
        figure = new_figure(4 * across + 1, 3.4 * down)
        axes = [figure.add_subplot(down, across, i + 1) for i in range(len(panels))]
    else:
        axes = [ax]
    ends = (0, 1) if metric is None else (min(0, frame["shown"].min()), frame["shown"].max())
    images = [_draw_panel(a, *panel, x, y, ends) for a, panel in zip(axes, panels, strict=True)]
    axes[0].figure.colorbar(images[0], ax=axes).set_label(label, **LITERAL)
    return axes[0].figure


def _draw_panel(ax: Any, name: str, rows: Any, x: str, y: str, ends: tuple[float, float]) -> Any:
    grid = rows.pivot(index=y, columns=x, values="shown")
    image = ax.imshow(grid.to_numpy(float), origin="lower", aspect="auto", cmap="viridis")
    image.set_clim(*ends)
    for axis, values in ((ax.xaxis, grid.columns), (ax.yaxis, grid.index)):
        ticks = range(0, len(values), math.ceil(len(values) / 10))
        axis.set_ticks(ticks, [_tick(values[i]) for i in ticks], fontsize=9)
    if len(grid.columns) > 5:
        ax.tick_params(axis="x", labelrotation=90)
    if len(grid.columns) <= 10 and len(grid) <= 14:
        for (row, column), rate in np.ndenumerate(grid.to_numpy(float)):
            text = "" if np.isnan(rate) else f"{rate:.2f}" if ends == (0, 1) else f"{rate:.2g}"
            ink = "black" if image.norm(rate) > 0.6 else "white"
            ax.text(column, row, text, ha="center", va="center", fontsize=8, color=ink)
    ax.set(xlabel=_AXES[x], ylabel=_AXES[y])
    ax.set_title(name, fontsize=10, **LITERAL)
    return image


def _tick(value: Any) -> str:
    if math.isnan(value):
        return "none"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _as_frame(result: Any, metric: str | None) -> tuple[Any, str]:
    """The table, with the values to draw as `shown`, `low` and `high`; and their name."""
    frame = result.to_frame() if hasattr(result, "cells") else result
    needed = {*_NAMES, "recovery", "recovery_low", "recovery_high"}
    if not needed <= set(getattr(frame, "columns", ())) or not len(frame):
        raise ValueError("Give the result of jv.study, or one or more rows of its to_frame().")
    columns = metric_columns(metric) if metric else ("recovery", "recovery_low", "recovery_high")
    if not set(columns) <= set(frame.columns):
        raise ValueError(f"This study has no metric {metric!r}. Run it with `metrics=`.")
    values = frame[list(columns)].astype(float).replace([np.inf, -np.inf], np.nan)
    frame = frame.assign(**dict(zip(("shown", "low", "high"), values.to_numpy().T, strict=True)))
    if frame["shown"].isna().all():
        raise ValueError(f"No mean of {metric!r} is finite, so there is nothing to draw.")
    label = f"mean {shorten(metric, 40)}" if metric else "probability of recovery"
    return frame.astype({"eps": float, "delta": float}), label


def _varying(frame: Any) -> list[str]:
    return [name for name in _AXES if frame[name].nunique() > 1]


def _check_axis(frame: Any, name: str) -> str:
    present = [axis for axis in _AXES if frame[axis].notna().any()]
    if name not in present:
        raise ValueError(f"This study has no axis {name!r}. Choose from {', '.join(present)}.")
    return name


def _groups(frame: Any, axes: list[str], most: int) -> list[tuple[str, Any]]:
    """The rows that differ only along `axes`, named by the settings that tell them apart."""
    keys = ["method", *(name for name in _AXES if name not in axes)]
    if (
        "delta" in axes
        and frame.groupby("method")["delta"].nunique().max() == 1 < frame["delta"].nunique()
    ):
        frame = frame.assign(method=frame["method"].where(frame["delta"].isna(), "threshold"))
    keys = [key for key in keys if key == "method" or frame[key].nunique(dropna=False) > 1]
    for key in _TIE_BREAKERS:
        repeats = frame.duplicated(keys + axes).sum()
        if key in frame and frame.duplicated([*keys, *axes, key]).sum() < repeats:
            keys.append(key)
    if frame.duplicated(keys + axes).any():
        raise ValueError("Some rows have the same settings. Give each its own name in `method`.")
    groups = [
        (_describe(dict(zip(keys, values, strict=True))), rows)
        for values, rows in frame.groupby(keys, dropna=False, sort=False)
    ]
    if len(groups) > most:
        raise ValueError(
            f"That is {len(groups)} curves or panels, and the limit is {most}. Pass some rows of "
            "result.to_frame()."
        )
    return groups


def _describe(settings: dict[str, Any]) -> str:
    forms = _NAMES | _TIE_BREAKERS
    given = {k: v for k, v in settings.items() if not (isinstance(v, float) and math.isnan(v))}
    return ", ".join(shorten(forms[key].format(value), 24) for key, value in given.items())
