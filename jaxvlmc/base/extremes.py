"""A maximum that is safe to differentiate."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxvlmc.base.checks import AnyArray, is_traced


def largest(values: AnyArray) -> AnyArray:
    """The maximum along the last axis, found by its index.

    JAX's derivative of `max` tests for equality. It is NaN if XLA computes the values twice, and
    rounds them in two ways.
    """
    xp: Any = jnp if is_traced(values) else np
    return xp.take_along_axis(values, values.argmax(axis=-1, keepdims=True), -1)[..., 0]
