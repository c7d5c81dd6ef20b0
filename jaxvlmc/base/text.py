"""Plain text for terminals and notebooks, in which no label can act as markup."""

import unicodedata
from collections.abc import Sequence

_TALLEST, _WIDEST = 100, 160


def align(rows: Sequence[Sequence[str]]) -> str:
    """A table with its first column flush left and the others flush right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(text_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for first, *others in rows:
        cells = [first + " " * (widths[0] - text_width(first))]
        cells += [" " * (w - text_width(c)) + c for c, w in zip(others, widths[1:], strict=True)]
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def text_width(text: str) -> int:
    """The columns that text fills in a terminal: two for a wide character, none for an accent."""
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(unicodedata.category(c) == "Mn" for c in text)


def printable(text: str) -> str:
    """Spell out control characters, so that a label cannot break a line or steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def abridge(text: str) -> str:
    """As much of a drawing as suits a notebook's cell."""
    lines = text.split("\n")
    shown = [
        line if len(line) <= _WIDEST else line[: _WIDEST - 1] + "…" for line in lines[:_TALLEST]
    ]
    if shown != lines:
        shown.append(f"(Abridged. print() shows all {len(lines):,} lines in full.)")
    return "\n".join(shown)
