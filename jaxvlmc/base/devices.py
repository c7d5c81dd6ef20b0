"""Where compiled code runs. Loops take one form on a CPU, and another on an accelerator."""

import contextlib
from collections.abc import Generator
from typing import Any

import jax


def platform() -> str:
    """That of `jax.default_device` if one is set, which `jax.default_backend` ignores."""
    chosen = jax.default_device.value
    return jax.default_backend() if chosen is None else getattr(chosen, "platform", chosen)


def on_cpu() -> bool:
    return platform() == "cpu"


def local_devices() -> tuple[Any, ...]:
    """This host's devices on that platform."""
    return tuple(jax.local_devices(backend=jax.default_device.value and platform()))


@contextlib.contextmanager
def using_cpu() -> Generator[None]:
    """For work made of many small steps, unless `JAX_PLATFORMS` leaves the CPU out."""
    move = not on_cpu() and "cpu" in (jax.config.values["jax_platforms"] or "cpu")
    with jax.default_device("cpu") if move else contextlib.nullcontext():
        yield
