"""Where compiled code runs. Loops take one form on a CPU, and another on an accelerator."""

import contextlib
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


def using_cpu() -> contextlib.AbstractContextManager[Any]:
    """For work made of many small steps, unless `JAX_PLATFORMS` leaves the CPU out."""
    allowed = "cpu" in (jax.config.values["jax_platforms"] or "cpu")
    return jax.default_device("cpu") if allowed and not on_cpu() else contextlib.nullcontext()
