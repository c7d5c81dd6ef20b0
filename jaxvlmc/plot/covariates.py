"""How each context's law moves with one covariate."""

from typing import TYPE_CHECKING, Any

import numpy as np

from jaxvlmc.base.checks import check_kind
from jaxvlmc.data.covariates import Covariate, encode
from jaxvlmc.fitting.covariates.result import CovariateFit
from jaxvlmc.plot.canvas import COLOURS, LITERAL, axes_or_new, legend, plain_frame, shorten

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_TICKS = 24


def covariate_effect(
    fitted: Any, covariate: str | None = None, *, symbol: Any = None, ax: Any = None
) -> "Figure":
    """Draw the probability of one symbol against a covariate, and return the matplotlib figure.

    There is a curve for each of the ten most frequent contexts. The covariate has the same value
    at every lag, and the others stand at their means. A number runs over the middle 98% of its
    values, and a date over the year, or over the day if it has no yearly cycle.

    Args:
        fitted: A fit with covariates.
        covariate: Its name. By default, the first.
        symbol: Its label. By default, the last.
        ax: Axes to draw in. By default, a new figure.
    """
    from scipy.special import softmax

    check_kind("fitted", fitted, CovariateFit, "the result of jv.fit(x, covariates=...)")
    model, names = fitted.model, [each.name for each in fitted.model.covariates]
    if covariate is not None and covariate not in names:
        raise ValueError(f"The covariate {covariate!r} is not one of {names!r:.200}.")
    number = 0 if covariate is None else names.index(covariate)
    label = model.alphabet.labels[-1 if symbol is None else model.alphabet.symbol(symbol)]
    chosen, rows = model.covariates[number], encode(model.covariates, fitted.data.table)
    first = sum(len(each.columns) for each in model.covariates[:number])
    ax = axes_or_new(ax, 7, 4)
    places, values = _draw_axis(ax, chosen, rows[:, first])
    held = np.tile(np.nanmean(rows, axis=0), (len(places), 1))
    held[:, first : first + len(chosen.columns)] = chosen.encode(values)
    design = np.column_stack([np.ones(len(held)), *[held] * max(model.lags)])
    shown = np.sort(np.argsort(-fitted.counts.sum(axis=1), kind="stable")[: len(COLOURS)])
    handles, labels = [], []
    for row, colour in zip(shown, COLOURS, strict=False):
        logits = np.pad(design @ model.coef[row].T, ((0, 0), (1, 0)))
        probs = softmax(logits, axis=1)[:, model.alphabet.symbol(label)]
        handles += ax.plot(places, probs, "o:" if chosen.kind == "category" else "-", color=colour)
        name = shorten(model.alphabet.format(model.tree.words[row]) or "(root)", 24)
        labels.append(name + " (separated)" * bool(fitted.separated[row]))
    title = (
        "after" if len(shown) == len(model.tree) else f"after ({len(shown)} of {len(model.tree):,})"
    )
    legend(ax, handles, labels, loc="upper left", bbox_to_anchor=(1, 1), fontsize=9, title=title)
    ax.set_ylabel(f"P(next symbol is {shorten(label, 20)})", **LITERAL)
    ax.set_ylim(-0.02, 1.02)
    plain_frame(ax)
    return ax.figure


def _draw_axis(ax: Any, covariate: Covariate, column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places along the axis, and the covariate's value at each."""
    ax.set_xlabel(shorten(covariate.name, 60), **LITERAL)
    if covariate.kind == "number":
        low, high = np.nanquantile(column, [0.01, 0.99])
        ends = (low, high) if low < high else (np.nanmin(column), np.nanmax(column))
        return (np.linspace(*ends, 200),) * 2
    if covariate.kind == "category":
        places, step = np.arange(len(covariate.levels)), -(-len(covariate.levels) // _MOST_TICKS)
        names = [shorten(level, 14) for level in covariate.levels[::step]]
        ax.set_xticks(places[::step], names, rotation=90 * (len(names) > 5), **LITERAL)
        return places, np.array(covariate.levels, object)
    start = np.datetime64("2001-01-01T12:00")
    if "year" in covariate.levels:
        days = np.arange("2001-01", "2002-01", dtype="M8[M]").astype("M8[D]")
        ax.set_xticks((days - days[0]).astype(int), [day.strftime("%b") for day in days.tolist()])
        return np.arange(365), start + np.arange(365).astype("m8[D]")
    minutes = np.arange(0, 1441, 10)
    ax.set_xticks(range(0, 25, 3), [f"{hour}:00" for hour in range(0, 25, 3)])
    return minutes / 60, start + (minutes - 720).astype("m8[m]")
