"""Where every symbol of a chain is seen, looking up its law takes the place of the filter."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from jaxvlmc.base import logs
from jaxvlmc.base.branch import branch
from jaxvlmc.base.checks import AnyArray, is_traced
from jaxvlmc.data.symbols import MISSING
from jaxvlmc.machines.inference import Wanted
from jaxvlmc.machines.observations import Observations


def look_up_or_filter(
    seen: Observations,
    past: AnyArray | None,
    look_up: Callable[[AnyArray], jax.Array],
    filtered: Callable[[], jax.Array],
) -> jax.Array:
    """`look_up` of the past and the symbols together, unless there are holes or soft rows."""
    if not seen.are_symbols:
        return filtered()
    whole = seen.after(past)
    holes = not (seen.complete and past is None) and (whole == MISSING).any()
    return branch(holes, filtered, lambda: look_up(whole))


def from_log_laws(
    wanted: Wanted, log_laws: Float[AnyArray, "time symbols"], x: Int[AnyArray, " time"]
) -> jax.Array:
    """What is wanted, given the law from which each symbol came. A break scores 0."""
    if wanted == "laws":
        return jnp.asarray(logs.exp(log_laws), float)
    xp: Any = jnp if is_traced(log_laws, x) else np
    own = xp.take_along_axis(log_laws, xp.clip(x, 0, log_laws.shape[1] - 1)[:, None], axis=1)
    terms = xp.where(x < 0, 0, own[:, 0])
    return jnp.asarray(terms.sum() if wanted == "log_prob" else terms, float)
