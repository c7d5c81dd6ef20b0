"""What was observed, as inference takes it: symbols, or rows of log-likelihoods; and breaks."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxvlmc.base.checks import AnyArray, as_parameter, is_traced
from jaxvlmc.data.symbols import BREAK, MISSING, as_symbols

_SIZES_PER_DOUBLING = 8


class Observations(NamedTuple):
    """One sequence, checked.

    Attributes:
        values: Symbols, or for each time a row of log-likelihoods whose largest entry is 0.
        breaks: Where a record ends.
        offsets: For rows, what was subtracted from each.
        complete: Whether no symbol is missing, if that is known without tracing.
        plain: Whether the caller takes on the check that `log_prob` needs no logarithms.
    """

    values: AnyArray
    breaks: AnyArray
    offsets: AnyArray | None = None
    complete: Any = None
    plain: Any = None

    @classmethod
    def of(cls, z: Any, log_likelihoods: Any, breaks: Any, num_symbols: int) -> "Observations":
        """From the arguments of a source's `log_prob`."""
        if (z is None) == (log_likelihoods is None):
            raise ValueError("Give either a sequence of symbols or log_likelihoods=, not both.")
        if log_likelihoods is not None:
            return _soft(log_likelihoods, breaks, num_symbols)
        if breaks is not None:
            raise ValueError("breaks= goes with log_likelihoods=. Among symbols, write jv.BREAK.")
        z = as_symbols(z, num_symbols)
        return cls(z, z == BREAK, None, None if is_traced(z) else MISSING not in z)

    @property
    def length(self) -> int:
        return len(self.breaks)

    @property
    def are_symbols(self) -> bool:
        return self.values.ndim == 1

    def after(self, past: AnyArray | None) -> AnyArray:
        """The symbols, with a past before them."""
        xp = jnp if is_traced(past, self) else np
        return self.values if past is None else xp.concatenate([past, self.values])

    def padded(self) -> "Observations":
        """With breaks added, so that concrete sequences of about one length compile once."""
        if is_traced(self) and self.length:
            return Observations(self.values, self.breaks)
        unit = max(8, 2 ** self.length.bit_length() // (2 * _SIZES_PER_DOUBLING))
        extra, xp = -self.length % unit if self.length else unit, jnp if is_traced(self) else np
        rows = [(0, extra)] + [(0, 0)] * (self.values.ndim - 1)
        values = xp.pad(self.values, rows, constant_values=BREAK if self.are_symbols else 0)
        return Observations(values, xp.pad(self.breaks, (0, extra), constant_values=True))


def _soft(log_likelihoods: Any, breaks: Any, num_symbols: int) -> Observations:
    rows = as_parameter("log_likelihoods", log_likelihoods)
    if rows.ndim != 2 or rows.shape[1] != num_symbols:
        raise ValueError(
            f"log_likelihoods needs a row for each time and a column for each of the "
            f"{num_symbols} symbols, but it has shape {rows.shape}. Batch with jax.vmap."
        )
    xp = jnp if is_traced(rows, breaks) else np
    breaks = np.zeros(len(rows), bool) if breaks is None else xp.asarray(breaks)
    if breaks.shape != (len(rows),) or breaks.dtype != bool:
        raise ValueError(
            f"breaks needs True or False for each of the {len(rows):,} rows, but it holds "
            f"{breaks.dtype} in shape {breaks.shape}."
        )
    rows = xp.where(breaks[:, None], 0, rows)
    if not is_traced(rows) and not (rows < np.inf).all():
        time = int(np.argmin((rows < np.inf).all(axis=1)))
        raise ValueError(
            f"Row {time} of log_likelihoods is {rows[time].tolist()}. Give numbers, with minus "
            "infinity for a symbol that is ruled out, and a row of zeros if nothing was seen."
        )
    tops = rows.max(axis=1) if xp is np else lax.stop_gradient(rows.max(axis=1))
    tops = xp.where(tops == -np.inf, 0, tops)
    # The constant drops the tangent of minus infinity, which `logs` would read as a probability's.
    return Observations(xp.where(rows == -np.inf, -np.inf, rows - tops[:, None]), breaks, tops)
