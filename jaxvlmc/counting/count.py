"""`count`, which chooses how counts are stored."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxvlmc.base.checks import MAX_LENGTH, MAX_TABLE_ENTRIES, as_size, is_traced
from jaxvlmc.counting.dense import Counts, check_depth, count_words
from jaxvlmc.counting.sparse import SparseCounts
from jaxvlmc.data.symbols import BREAK, as_symbols
from jaxvlmc.trees.nodes import MAX_DEPTH

_SMALL_TABLE = 2**15
_CELLS_PER_POSITION = 4


def count(
    x: Any, num_symbols: int, max_depth: int, *, sparse: bool | None = None
) -> Counts | SparseCounts:
    """Count which symbol follows each context of up to `max_depth` symbols (equation 2.4).

    No context crosses a break or a missing symbol. A symbol outside the alphabet raises; under a
    trace, where nothing can raise, it is a break.

    The result is `SparseCounts` if a dense `Counts` would not fit in memory, or under a trace if
    most of its cells would be empty. `sparse` forces either.
    """
    m = as_size("num_symbols", num_symbols, 1)
    x, max_depth = as_symbols(x, m), as_size("max_depth", max_depth, 0, MAX_DEPTH)
    as_size("The length of the sequence", len(x), 0, MAX_LENGTH)
    if sparse is None:
        sparse = should_grow(m, max_depth, len(x) if is_traced(x) else MAX_LENGTH)
    if not sparse:
        return count_words(x, None, m, check_depth(m, max_depth))
    xp = jnp if is_traced(x) else np
    x = xp.pad(xp.where((x >= 0) & (x < m), x, BREAK), (0, 1), constant_values=BREAK)
    return SparseCounts(x.astype(np.min_scalar_type(-m)), None, m, max_depth)


def should_grow(num_symbols: int, max_depth: int, length: int) -> bool:
    """Whether, under a trace, growing counts is cheaper than visiting every cell of a table."""
    affordable = min(max(_SMALL_TABLE, _CELLS_PER_POSITION * length), MAX_TABLE_ENTRIES)
    return num_symbols ** (max_depth + 1) > affordable
