"""A study's table for people: as plain text, Markdown and LaTeX. Labels stay text in each."""

import math
import re
from collections.abc import Sequence

from jaxvlmc.base.text import printable
from jaxvlmc.studies.cell import Cell
from jaxvlmc.studies.required import RequiredLength

_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After the end of a row, these would be read as its options.
    "[": "{[}",
    "*": "{*}",
}


def readable(cells: Sequence[Cell]) -> list[list[str]]:
    """The header, and a row for each cell."""
    return _table(cells, list(map(_outcome, cells)))


def required(needed: Sequence[tuple[Cell, RequiredLength]], rate: float) -> list[list[str]]:
    """The header, and a row for each estimator and source."""
    rows = [
        {
            f"length for {100 * rate:g}%": "not reached"
            if math.isinf(length)
            else f"{length:,.0f}",
            "95% interval": f"over {low:,.0f}"
            if math.isinf(high)
            else f"{low:,.0f} to {high:,.0f}",
        }
        for _, (length, low, high) in needed
    ]
    return _table([cell for cell, _ in needed], rows)


def as_markdown(table: list[list[str]]) -> str:
    def text(cell: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$!#:@]", lambda c: f"&#{ord(c[0])};", printable(cell))

    header, *rows = ([text(cell) for cell in row] for row in table)
    rule = [":--", *["--:"] * (len(header) - 1)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def as_latex(table: list[list[str]]) -> str:
    def text(cell: str) -> str:
        return "".join(_LATEX.get(c, c) for c in printable(cell))

    header, *rows = (" & ".join(map(text, row)) + r" \\" for row in table)
    columns = "l" + "r" * (len(table[0]) - 1)
    body = [r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([rf"\begin{{tabular}}{{{columns}}}", *body, "\\end{tabular}\n"])


def _table(cells: Sequence[Cell], outcomes: list[dict[str, str]]) -> list[list[str]]:
    """Each cell's settings and outcome, without the columns that would say nothing."""
    rows = [_settings(cell) | outcome for cell, outcome in zip(cells, outcomes, strict=True)]
    shown = [column for column in rows[0] if any(row[column] for row in rows)]
    if len({(c.source, c.eps) for c in cells}) == len({c.eps for c in cells}):
        shown.remove("source")  # eps tells the sources apart
    return [shown, *([row[column] for column in shown] for row in rows)]


def _settings(cell: Cell) -> dict[str, str]:
    numbers = {"delta": cell.delta, "eps": cell.eps}
    written = {name: "" if value is None else f"{value:g}" for name, value in numbers.items()}
    return {"method": cell.method, "source": str(cell.source)} | written


def _outcome(cell: Cell) -> dict[str, str]:
    low, high = cell.interval()
    return {
        "length": f"{cell.length:,}",
        "recovered": f"{cell.recovered.mean():.1%}",
        "95% interval": f"{low:.1%} to {high:.1%}",
        "over": f"{cell.overestimated.mean():.1%}",
        "under": f"{cell.underestimated.mean():.1%}",
        "contexts": f"{cell.num_contexts.mean():.1f}",
    } | {f"mean {name}": _mean(*cell.mean(name)) for name in cell.measured}


def _mean(mean: float, low: float, high: float) -> str:
    if math.isnan(low):
        return "" if math.isnan(mean) else f"{mean:.3g}"
    return f"{mean:.3g} ({low:.3g} to {high:.3g})"
