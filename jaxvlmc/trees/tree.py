"""The shape of a variable-length memory: which suffixes of the past matter."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import jax

from jaxvlmc.base.checks import as_size
from jaxvlmc.base.text import abridge
from jaxvlmc.data.alphabet import Alphabet, as_alphabet
from jaxvlmc.trees.nodes import NodeTable, Word
from jaxvlmc.trees.printing import draw_tree


def labels_in(contexts: Iterable[Any]) -> set[Any]:
    """The labels that contexts use, when no alphabet says how to split them."""
    return {
        label
        for context in contexts
        for label in (context if isinstance(context, Iterable) else [context])
    }


@jax.tree_util.register_pytree_node_class
@dataclasses.dataclass(frozen=True, init=False, eq=False, repr=False)
class ContextTree:
    """A set of contexts that covers every past (Garcia and Moreira, Definition 2.2).

    A past uses its longest suffix that is listed, so an inner node may stand for its missing
    children. Two trees are equal when they split the same nodes, however they are listed.

    Args:
        contexts: Strings or sequences of labels, oldest symbol first. `""` is the root.
        alphabet: The labels in order, or their number. By default, those in `contexts`, sorted.
    """

    alphabet: Alphabet
    nodes: NodeTable

    def __init__(self, contexts: Iterable[Any], alphabet: Any = None) -> None:
        contexts = list(contexts)
        if alphabet is None and not labels_in(contexts):
            raise ValueError("These contexts name no symbol. Give the tree an alphabet.")
        alphabet = as_alphabet(
            Alphabet.infer(labels_in(contexts)) if alphabet is None else alphabet
        )
        words = tuple(_parse(context, alphabet) for context in contexts)
        if not words:
            raise ValueError('A tree needs a context. The root alone is written "".')
        vars(self).update(alphabet=alphabet, nodes=NodeTable(words, len(alphabet)))
        _check_cover(self.nodes, self.alphabet)

    def tree_flatten(self) -> tuple[tuple[()], tuple[Alphabet, NodeTable]]:
        # Unlike `==`, `jit` must tell apart trees that list their contexts in another order.
        return (), (self.alphabet, self.nodes)

    @classmethod
    def tree_unflatten(cls, fields: tuple[Alphabet, NodeTable], _: Any) -> "ContextTree":
        tree = object.__new__(cls)
        vars(tree).update(alphabet=fields[0], nodes=fields[1])
        return tree

    @classmethod
    def from_words(cls, words: Iterable[Word], alphabet: Any) -> "ContextTree":
        """The tree whose contexts are these tuples of symbols (not of labels)."""
        alphabet = as_alphabet(alphabet)
        return cls(([alphabet.labels[s] for s in word] for word in words), alphabet)

    @classmethod
    def from_inner(cls, inner: Iterable[Word], alphabet: Any) -> "ContextTree":
        """The complete tree that splits exactly these nodes, which include their own suffixes."""
        alphabet, inner = as_alphabet(alphabet), set(inner)
        children = {(older, *word) for word in inner for older in range(len(alphabet))}
        return cls.from_words(sorted(children - inner, key=lambda w: w[::-1]) or [()], alphabet)

    @property
    def words(self) -> tuple[Word, ...]:
        """The contexts as tuples of symbols, in the order listed."""
        return self.nodes.contexts

    @property
    def contexts(self) -> tuple[tuple[str, ...], ...]:
        """The contexts as tuples of labels, in the order listed."""
        return tuple(tuple(self.alphabet.labels[s] for s in word) for word in self.words)

    @property
    def inner(self) -> frozenset[Word]:
        """The nodes that are split: the proper suffixes of the contexts."""
        return self.nodes.inner

    @property
    def num_symbols(self) -> int:
        return len(self.alphabet)

    @property
    def height(self) -> int:
        """The length of the longest context."""
        return self.nodes.height

    def truncate(self, level: int) -> "ContextTree":
        """Keep the last `level` symbols of every context (Definition 2.3)."""
        level = as_size("level", level)
        cut = {word[max(0, len(word) - level) :] for word in self.inner.union(self.words)}
        kept = [word for word in self.words if len(word) < level]
        kept += sorted(word for word in cut if len(word) == level)
        return ContextTree.from_words(kept, self.alphabet)

    def draw(self, header: Sequence[str], cells: Mapping[Word, Sequence[str]]) -> str:
        """The tree as text, with a row of `cells` beside each context."""
        return draw_tree(self.nodes, self.alphabet, header, cells)

    def __len__(self) -> int:
        return len(self.words)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ContextTree):
            return False
        if self.alphabet == other.alphabet:
            return self.inner == other.inner
        return set(self.alphabet) == set(other.alphabet) and self._splits() == other._splits()

    def __hash__(self) -> int:
        return hash(self._splits())

    def __str__(self) -> str:
        return self.draw([], {})

    def __repr__(self) -> str:
        written = [self.alphabet.format(word) for word in self.words]
        return f"ContextTree({written}, alphabet={list(self.alphabet)})"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """Notebooks show plain text, in which no label can act as markup."""
        printer.text(abridge(str(self)))

    def _splits(self) -> frozenset[tuple[str, ...]]:
        return frozenset(tuple(self.alphabet.labels[s] for s in word) for word in self.inner)


def _parse(context: Any, alphabet: Alphabet) -> Word:
    if isinstance(context, str):
        context = alphabet.split(context)
    return tuple(map(alphabet.symbol, context if isinstance(context, Iterable) else [context]))


def _check_cover(nodes: NodeTable, alphabet: Alphabet) -> None:
    word, times = Counter(nodes.contexts).most_common(1)[0]
    if times > 1:
        raise ValueError(f"The context {alphabet.format(word)!r} is listed {times} times.")
    listed = set(nodes.contexts)
    uncovered: list[Word] = [()]
    while uncovered:
        word = uncovered.pop()
        if word in listed:
            continue
        if word not in nodes.inner:
            raise ValueError(
                f"No context covers a past that ends in {alphabet.format(word)!r}. Add it or one "
                "of its suffixes. Contexts are written oldest symbol first."
            )
        uncovered += [(older, *word) for older in range(len(alphabet))]
