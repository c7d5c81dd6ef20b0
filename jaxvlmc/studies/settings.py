"""A study's settings as plain JSON data: what its folder records and its exports carry."""

import dataclasses
import functools
import hashlib
from importlib.metadata import version
from typing import Any

import jax
import numpy as np

from jaxvlmc.base.devices import platform
from jaxvlmc.base.keys import THREEFRY, generator
from jaxvlmc.chains.blocks import SAMPLER_VERSION
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.trees.tree import ContextTree

_PROBE_LENGTH, _PROBED_SOURCES = 4096, 32
_version = functools.cache(version)  # each look-up searches the disk


def describe(value: Any) -> Any:
    """A source or an estimator, with every parameter."""
    if isinstance(value, ContextTree):
        return {"alphabet": list(value.alphabet), "contexts": list(map(list, value.contexts))}
    if dataclasses.is_dataclass(value):
        names = (f.name for f in dataclasses.fields(value) if not f.metadata.get("derived"))
        fields = {name: describe(getattr(value, name)) for name in names}
        return {"type": type(value).__name__} | fields
    if isinstance(value, dict):
        return {str(name): describe(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(describe, value))
    if isinstance(value, float | np.generic | np.ndarray | jax.Array):
        array = np.asarray(value)  # JSON has no infinity
        return array.tolist() if np.isfinite(array).all() else array.astype(str).tolist()
    if value is None or isinstance(value, str | int):
        return value
    return getattr(value, "__qualname__", type(value).__qualname__)


def randomness(key: jax.Array) -> dict[str, Any]:
    """Everything besides the source that decides which samples are drawn."""
    name = generator(key)
    return {
        "key": jax.random.key_data(key).tolist(),
        **({} if name == THREEFRY else {"generator": name}),
        "sampler": SAMPLER_VERSION,
        "backend": platform(),
        "float_bits": 64 if jax.config.read("jax_enable_x64") else 32,
    }


def versions() -> dict[str, str]:
    return {package: _version(package) for package in ("jaxvlmc", "jax")}


def probe(source: Any, key: jax.Array) -> str:
    """A digest of samples. It shows changes that `describe` cannot, as inside a function."""
    if isinstance(source, AbstractSource):
        drawn = source.sample(min(_PROBE_LENGTH, source.max_length), key=key)
    else:
        keys = jax.random.split(key, (_PROBED_SOURCES, 2))
        drawn = jax.lax.map(lambda own: source(own[0]).sample(_PROBE_LENGTH, key=own[1]), keys)
    return hashlib.sha256(drawn.tobytes()).hexdigest()[:16]


def first_difference(old: Any, new: Any, name: str = "") -> str | None:
    """The first setting that differs, in words."""
    if isinstance(old, dict) and isinstance(new, dict):
        # A source's class may have gained a field. Its probe shows whether that matters.
        fields = old if name.startswith("sources") and "type" in old else old | new
        pairs = [(old.get(k), new.get(k), f"{name}.{k}".lstrip(".")) for k in fields]
    elif isinstance(old, list) and isinstance(new, list) and _same_records(old, new):
        pairs = [(a, new[i], f"{name}[{i}]") for i, a in enumerate(old)]
    else:
        return None if old == new else f"{name} was {_brief(old)} and is now {_brief(new)}"
    return next(filter(None, (first_difference(*pair) for pair in pairs)), None)


def _same_records(old: list[Any], new: list[Any]) -> bool:
    return len(old) == len(new) and all(isinstance(item, dict | list) for item in old)


def _brief(value: Any) -> str:
    if isinstance(value, list) and value and isinstance(value[0], dict | list):
        return f"a list of {len(value)}"
    return repr(value)
