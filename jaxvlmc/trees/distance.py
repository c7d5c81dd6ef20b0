"""How far apart two trees are."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Int

from jaxvlmc.base.branch import compiled_if_traced
from jaxvlmc.base.checks import AnyArray, check_kind, is_traced
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.trees.arrays import ArrayTree
from jaxvlmc.trees.tree import ContextTree


def tree_distance(a: Any, b: Any) -> Int[AnyArray, ""]:
    """The number of nodes that just one of two trees splits. It works under `jit` and `vmap`.

    Each may be a tree, or a chain, an estimate or a fit that has one. The result is -1 if an
    `ArrayTree` does not fit its capacity.
    """
    a, b = (getattr(each, "tree", each) for each in (a, b))
    for tree in (a, b):
        check_kind("Each tree", tree, ContextTree | ArrayTree, "a tree, or a chain that has one")
    order = symbol_order(a.alphabet, b.alphabet)
    if isinstance(a, ContextTree) and isinstance(b, ContextTree):
        renamed = {tuple(order[symbol] for symbol in word) for word in b.inner}
        return np.asarray(len(a.inner ^ renamed))
    a, b = (ArrayTree.of(each) if isinstance(each, ContextTree) else each for each in (a, b))
    if a.split.ndim != 1 or b.split.ndim != 1:
        raise ValueError("These trees are a batch. Map `tree_distance` over them with jax.vmap.")
    check_same_order(order)
    return _distance(a, b)


def symbol_order(ours: Alphabet, theirs: Alphabet) -> list[int]:
    """Our symbol for each of theirs: by label, or by position if either has only numbers 0, 1..."""
    if set(ours) == set(theirs):
        return [ours.symbol(label) for label in theirs]
    if len(ours) == len(theirs) and Alphabet.of_size(len(ours)) in (ours, theirs):
        return list(range(len(ours)))
    raise ValueError(
        f"The alphabets differ: one is {ours}, and the other {theirs}. Build or fit both with the "
        "same `alphabet`."
    )


def check_same_order(order: list[int]) -> None:
    if order != sorted(order):
        raise ValueError("Trees held as arrays must list their labels in the same order.")


@compiled_if_traced
def _distance(a: ArrayTree, b: ArrayTree) -> AnyArray:
    xp = jnp if is_traced(a, b) else np
    # A longest suffix that is split is the whole node, since otherwise a child would be longer.
    shared = (a.split & xp.asarray(b.split)[a.suffixes_in(b)]).sum()
    return xp.where(a.fits & b.fits, a.split.sum() + b.split.sum() - 2 * shared, -1)
