"""What a study's results show of its sources, which may be drawn anew for each replicate."""

import dataclasses
import warnings
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxvlmc.base.checks import check_kind, is_traced
from jaxvlmc.chains.array_chain import ArrayChain
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.chains.unbounded import AbstractUnbounded
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.noise.contaminated import Contaminated
from jaxvlmc.studies.metrics import hidden_chain
from jaxvlmc.studies.settings import describe
from jaxvlmc.trees.arrays import ArrayTree


@dataclasses.dataclass(frozen=True, eq=False)
class RandomSource:
    """A function from a key to a source, and one source that it gives."""

    draw: Callable[[jax.Array], AbstractSource]
    example: AbstractSource

    @classmethod
    def of(cls, draw: Callable[[jax.Array], Any], key: jax.Array) -> "RandomSource":
        example = draw(key)
        check_kind("What a source's function returns", example, AbstractSource, "a source")
        return cls(draw, example)


def true_nodes(source: AbstractSource, level: int | None) -> ArrayTree:
    """The true tree of a source that may be traced."""
    chain = hidden_chain(source)
    tree = (
        ArrayChain.of(chain) if isinstance(chain, VLMC) and is_traced(chain) else chain
    ).true_tree(level)
    return tree if isinstance(tree, ArrayTree) else ArrayTree.of(tree)


def label_sources(
    sources: list[Any], max_depth: int, level: int | None, key: jax.Array
) -> dict[str, Any]:
    """The entries of the manifest. A random source's truth has only its alphabet."""
    truths, levels, height = [], [], 0
    for source in sources:
        if is_random := isinstance(source, RandomSource):
            tree = jax.eval_shape(lambda key, s=source: true_nodes(s.draw(key), level), key)
            seen = {_noise_level(each) for each in (source.example, source.draw(_other(key)))}
            truths.append({"alphabet": list(tree.alphabet)})
            levels.append(seen.pop() if len(seen) == 1 else None)
            height = max(height, tree.max_depth)
        else:
            truths.append(describe(tree := source.true_tree(level)))
            levels.append(_noise_level(source))
            height = max(height, tree.height)
        if (shown := (source.example if is_random else source).num_symbols) != tree.num_symbols:
            raise ValueError(
                f"This source shows {shown} symbols, and its true tree has "
                f"{tree.num_symbols}, so no estimate could equal it. Use jv.replicate."
            )
    notes = []
    if max_depth < height:
        notes.append(
            f"The depth {max_depth} is below the true tree's height, {height}, so that tree cannot "
            f"be recovered. Raise the depth, or compare trees at level {max_depth}."
        )
        warnings.warn(notes[0], stacklevel=3)
    return {"eps": levels, "truths": truths, "notes": notes}


def number_in(owner: Any, name: str) -> float | None:
    value = np.asarray(getattr(owner, name, None))
    return float(value) if value.ndim == 0 and value.dtype.kind in "iuf" else None


def _noise_level(source: AbstractSource) -> float | None:
    """None where it is not known, as for a source of the user's own."""
    if isinstance(source, Contaminated):
        return number_in(source.noise, "eps")
    return 0.0 if isinstance(source, VLMC | ArrayChain | AbstractUnbounded) else None


def _other(key: jax.Array) -> jax.Array:
    return jax.random.fold_in(key, 0)
