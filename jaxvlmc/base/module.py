"""The base of the modules whose methods users hand to JAX."""

import equinox as eqx


class Module(eqx.Module):
    """Hashed by identity, so that `jax.jit(chain.log_prob)` and `lax.scan(filter.step, ...)` work.

    JAX hashes the functions that it is given, and equinox's own hash fails on array fields.
    """

    def __hash__(self) -> int:
        return id(self)
