"""A context tree, with the law of the next symbol beside each context."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxvlmc.base.checks import as_size
from jaxvlmc.base.text import text_width
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.plot.canvas import COLOURS, LITERAL, axes_or_new, legend, shorten
from jaxvlmc.trees.nodes import Word, proper_suffixes
from jaxvlmc.trees.tree import ContextTree

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Horizontal positions are in inches, and vertical ones in rows.
_ROW, _LEVEL, _BRANCHES, _BAR, _CHARACTER = 0.26, 0.5, 4.0, 3.0, 0.076
_LONGEST_CONTEXT, _LONGEST_LABEL, _MOST_ROWS = 44, 20, 1000
_TEXT = {"fontsize": 9, "family": "monospace", "va": "center"} | LITERAL
_RANKS = {"likeliest": "#08519C", "second": "#3182BD", "third": "#6BAED6", "fourth": "#B3D4EA"}


class _Segment(NamedTuple):
    """One colour's part of every bar, with the symbol to write in each if the colour is not it."""

    name: str
    colour: str
    probs: np.ndarray
    symbols: list[str]


def tree(model: Any, *, max_contexts: int = 50, ax: Any = None) -> "Figure":
    """Draw a `Fit`, a `VLMC` or a `ContextTree`, and return the matplotlib figure.

    The root is at the left, and each step to the right adds an older symbol. A context is written
    oldest symbol first, beside the law of the next symbol and, for a fit, its count. `*10` is an
    inner node that stands for every past ending in `10` that has no row of its own.

    With more than ten symbols, each bar names its own four likeliest. Long labels and contexts
    lose their middles.

    Args:
        max_contexts: A larger tree shows this many, and says so in its title: a fit's most
            frequent contexts, or else the shortest.
        ax: Axes to draw in. By default, a new figure sized to the tree.
    """
    shape = getattr(model, "tree", model)
    if not isinstance(shape, ContextTree):
        raise ValueError(f"plot.tree draws a Fit, a VLMC or a ContextTree, not {type(model)}.")
    probs = getattr(getattr(model, "model", model), "probs", None)
    totals = model.counts.sum(axis=1) if getattr(model, "counts", None) is not None else None
    rows = _choose_rows(shape, totals, as_size("max_contexts", max_contexts, 1, _MOST_ROWS))
    words = [shape.words[row] for row in rows]
    names = [_name(word, shape) for word in words]
    widths = _CHARACTER * np.array([text_width(name) for name in names])
    height = max(1, *map(len, words))
    level = min(_LEVEL, _BRANCHES / height)
    names_end = height * level + 0.25 + max(0.5, widths.max())
    right = names_end + (0 if probs is None else _BAR + 0.15) + (0 if totals is None else 0.9)
    segments = [] if probs is None else _segments(np.asarray(probs)[rows], shape.alphabet)
    margin = max([0.2, *(0.8 + _CHARACTER * text_width(segment.name) for segment in segments)])
    lines = max(len(rows), len(segments))
    ax = axes_or_new(ax, max(right + margin + 0.3, 3.5), _ROW * lines + 1)
    _draw_branches(ax, words, shape.alphabet, level, names_end - widths)
    _draw_column(ax, names_end, "context", names)
    if segments:
        _draw_bars(ax, names_end + 0.15, segments)
    if totals is not None:
        _draw_column(ax, right, "count", [f"{total:,.12g}" for total in totals[rows]])
    ax.set(xlim=(-0.15, right + 0.05), ylim=(lines - 0.4, -1.5))
    ax.set_title(_title(shape, len(rows), totals is not None), loc="left", fontsize=10)
    ax.set_axis_off()
    return ax.figure


def _choose_rows(shape: ContextTree, totals: np.ndarray | None, most: int) -> list[int]:
    """The contexts to show, in the order of the drawing: an inner one after its descendants."""
    words, last = shape.words, (shape.num_symbols,)
    rank = [len(word) for word in words] if totals is None else -totals
    shown = np.argsort(rank, kind="stable")[:most].tolist()
    return sorted(shown, key=lambda row: words[row][::-1] + last)


def _name(word: Word, shape: ContextTree) -> str:
    """A context without its middle if it is long. * stands for every unlisted symbol."""
    separator = shape.alphabet.separator
    labels = [shorten(shape.alphabet.labels[symbol], _LONGEST_LABEL) for symbol in word]
    name = separator.join(["*", *labels] if word in shape.inner else labels) or "(root)"
    if len(name) <= _LONGEST_CONTEXT:
        return name
    start = f"({len(word)} long) "
    return start + shorten(name, _LONGEST_CONTEXT - len(start))


def _title(shape: ContextTree, shown: int, counted: bool) -> str:
    size = f"{len(shape):,} context{'s' * (len(shape) > 1)}, height {shape.height}"
    chosen = "most frequent" if counted else "shortest"
    return size if shown == len(shape) else f"The {shown} {chosen} of {size}"


def _draw_branches(
    ax: Any, words: list[Word], alphabet: Alphabet, level: float, name_starts: np.ndarray
) -> None:
    from matplotlib.collections import LineCollection

    inner = proper_suffixes(words)
    y = {word: float(row) for row, word in enumerate(words) if word not in inner}
    below = defaultdict(
        list, {word: [float(row)] for row, word in enumerate(words) if word in inner}
    )
    lines = []
    for word in sorted(inner.union(words), key=len, reverse=True):
        x = len(word) * level
        if word in inner:
            y[word] = (min(below[word]) + max(below[word])) / 2
            lines.append([(x, min(below[word])), (x, max(below[word]))])
        if word:
            below[word[1:]].append(y[word])
            lines.append([(x - level, y[word]), (x, y[word])])
            label = shorten(alphabet.labels[word[0]], _LONGEST_LABEL)
            if _CHARACTER * text_width(label) < level - 0.04:
                style = _TEXT | {"fontsize": 8, "va": "bottom", "ha": "center", "color": "0.25"}
                ax.text(x - level / 2, y[word], label, **style)
    leaders = [
        [(len(w) * level, row), (name_starts[row] - 0.08, row)] for row, w in enumerate(words)
    ]
    ax.add_collection(LineCollection(lines, colors="0.25", linewidths=1, capstyle="projecting"))
    ax.add_collection(LineCollection(leaders, colors="0.7", linewidths=0.8, linestyles=":"))
    ax.plot([len(word) * level for word in words], range(len(words)), "o", color="0.25", ms=3)


def _draw_column(ax: Any, right: float, heading: str, cells: list[str]) -> None:
    ax.text(right, -1, heading, ha="right", va="center", fontsize=9, color="0.35")
    for row, cell in enumerate(cells):
        ax.text(right, row, cell, ha="right", **_TEXT)


def _segments(probs: np.ndarray, alphabet: Alphabet) -> list[_Segment]:
    """One for each symbol or, with more symbols than colours, for each row's likeliest few."""
    labels = np.array([shorten(label, _LONGEST_LABEL) for label in alphabet], object)
    unnamed = [""] * len(probs)
    if len(alphabet) <= len(COLOURS):
        return [_Segment(*parts, unnamed) for parts in zip(labels, COLOURS, probs.T, strict=False)]
    order = np.argsort(-probs, axis=1, kind="stable")[:, : len(_RANKS)]
    top = np.take_along_axis(probs, order, axis=1)
    ranks = zip(_RANKS.items(), top.T, labels[order].T.tolist(), strict=True)
    segments = [_Segment(*rank, column, names) for rank, column, names in ranks]
    return [*segments, _Segment("others", "0.87", np.maximum(1 - top.sum(axis=1), 0), unnamed)]


def _draw_bars(ax: Any, left: float, segments: list[_Segment]) -> None:
    from matplotlib.colors import to_rgb

    ax.text(left, -1, "probability of the next symbol", va="center", fontsize=9, color="0.35")
    starts, handles = np.full(len(segments[0].probs), left), []
    for _, colour, probs, symbols in segments:
        widths = _BAR * probs
        bars = ax.barh(range(len(probs)), widths, 0.8, starts, color=colour, ec="white", lw=0.5)
        ink = "black" if np.dot(to_rgb(colour), [0.3, 0.6, 0.1]) > 0.5 else "white"
        for row, (symbol, width) in enumerate(zip(symbols, widths, strict=True)):
            room, number = int(width / _CHARACTER), f"{probs[row]:.2f}"
            choices = [f"{symbol}: {number}", shorten(symbol, max(room, 4))] if symbol else [number]
            if text := next((text for text in choices if text_width(text) <= room), None):
                style = _TEXT | {"fontsize": 8, "ha": "center", "color": ink}
                ax.text(starts[row] + width / 2, row, text, **style)
        handles.append(bars)
        starts = starts + widths
    names = [segment.name for segment in segments]
    legend(ax, handles, names, loc="upper left", bbox_to_anchor=(1, 1), fontsize=9, title="next")
