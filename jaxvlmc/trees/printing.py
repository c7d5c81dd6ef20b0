"""A context tree as text."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from jaxvlmc.base.text import align
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.trees.nodes import NodeTable, Word


def draw_tree(
    nodes: NodeTable, alphabet: Alphabet, header: Sequence[str], cells: Mapping[Word, Sequence[str]]
) -> str:
    """One line per node, children under their parent, with aligned columns of `cells`."""
    rows = [["context", *header]] if header else []
    for word, branches in _outline(nodes):
        name = alphabet.format(word) if word else "(root)"
        rows.append([branches + name, *cells.get(word, [""] * len(header))])
    return align(rows)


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
