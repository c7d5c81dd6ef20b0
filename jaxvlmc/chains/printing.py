"""A context tree as text."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from jaxvlmc.base.alphabet import Alphabet
from jaxvlmc.chains.nodes import NodeTable, Word


def draw_tree(
    nodes: NodeTable, alphabet: Alphabet, header: Sequence[str], cells: Mapping[Word, Sequence[str]]
) -> str:
    """One line per node, children under their parent, with aligned columns of `cells`."""
    rows = [["context", *header]] if header else []
    for word, branches in _outline(nodes):
        name = alphabet.format(word) if word else "(root)"
        rows.append([branches + name, *cells.get(word, [""] * len(header))])
    return align(rows)


def align(rows: Sequence[Sequence[str]]) -> str:
    """A table with its first column flush left and the others flush right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
    return "\n".join("  ".join(line).rstrip() for line in lines)


def printable(text: str) -> str:
    """Spell out control characters, so that a label cannot break a line or steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _outline(nodes: NodeTable) -> list[tuple[Word, str]]:
    """The nodes in reading order, each with the branch lines that precede it."""
    children = defaultdict(list)
    for word in sorted(nodes.inner.union(nodes.contexts) - {()}, reverse=True):
        children[word[1:]].append(word)
    outline: list[tuple[Word, str]] = []
    pending: list[tuple[Word, str, str]] = [((), "", "")]
    while pending:
        word, branches, indent = pending.pop()
        outline.append((word, branches))
        for i, child in enumerate(children[word]):
            branch, trunk = ("└─ ", "   ") if i == 0 else ("├─ ", "│  ")
            pending.append((child, indent + branch, indent + trunk))
    return outline
