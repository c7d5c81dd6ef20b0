"""Sequences as the array core takes them: symbols from 0, and two codes for what is no symbol."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxvlmc.base.checks import AnyArray, is_traced

BREAK = -1
"""The end of a record, or padding. The chain starts afresh after it."""

MISSING = -2
"""A symbol that was not seen. Time passes, and every value that it could have is summed over."""

_LARGEST = 2**31 - 1


def as_symbols(x: Any, num_symbols: int | None, name: str = "The sequence") -> AnyArray:
    """One sequence as int32. Masked entries become `MISSING`, and those below it `BREAK`.

    `num_symbols=None` sets no upper limit. Nothing can be refused under a trace.
    """
    traced, masked = is_traced(x), np.ma.getmask(x) if isinstance(x, np.ndarray) else False
    xp = jnp if traced else np
    x = xp.asarray(x)
    if x.size and x.dtype.kind not in "iub":
        raise ValueError(
            f"{name} must hold integers, not {x.dtype}. Convert labels with Alphabet.encode."
        )
    if x.ndim != 1:
        raise ValueError(f"{name} must have one axis, not shape {x.shape}. Batch with jax.vmap.")
    if np.any(masked):
        x = np.where(masked, MISSING, _narrowed(x, np))
    if traced:
        return _narrowed(x, jnp)
    limit = _LARGEST if num_symbols is None else num_symbols
    if x.size and x.max() >= limit:
        position = int(np.argmax(x >= limit))
        raise ValueError(
            f"{name} holds the symbol {x[position]} at position {position}, outside the alphabet "
            f"0..{limit - 1}. Use a larger alphabet, or jv.MISSING for a symbol that is not known."
        )
    return _narrowed(x, np) if x.size and x.min() < MISSING else x.astype(np.int32, copy=False)


def _narrowed(x: Any, xp: Any) -> AnyArray:
    """A plain cast would keep the low bits of a wide integer, which can spell any symbol."""
    if x.dtype.kind == "i":
        x = xp.where(x < MISSING, BREAK, x)
    if x.dtype.itemsize >= 4:
        x = xp.minimum(x, _LARGEST)
    return x.astype(np.int32)
