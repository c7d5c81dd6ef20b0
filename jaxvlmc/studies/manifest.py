"""`study.json`: the settings of a saved study, and what its results show of them."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jaxvlmc.base.checks import MAX_LENGTH
from jaxvlmc.base.replicate import MAX_REPLICATES
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.trees.nodes import MAX_DEPTH
from jaxvlmc.trees.tree import ContextTree

FORMAT = 2
MANIFEST = "study.json"


def read_manifest(folder: Path) -> dict[str, Any]:
    """The manifest, with every entry that opening a study needs."""
    path = folder / MANIFEST
    if not path.is_file():
        raise ValueError(f"{folder} is not a study folder: it has no {MANIFEST}.")
    try:
        manifest = json.loads(path.read_bytes())
        version = manifest["format"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ValueError(f"{path} is damaged, or was not written by jaxvlmc.") from None
    if _whole(version, FORMAT + 1, 2**31):
        raise ValueError(f"{folder} is in format {version}, which needs a newer jaxvlmc.")
    for name, is_valid in _checks(manifest).items():
        try:
            valid = is_valid()
        except (ValueError, KeyError, TypeError):
            valid = False
        if not valid:
            raise damaged(folder, name)
    return manifest


def damaged(folder: Path, entry: str) -> ValueError:
    return ValueError(
        f'{folder / MANIFEST} is damaged: "{entry}" is missing or wrong. '
        "Restore the file, or run the study again in a new folder."
    )


def _checks(manifest: dict[str, Any]) -> dict[str, Callable[[], bool]]:
    """A test of each entry, which may rely on the entries before it."""
    settings: Any = manifest.get("settings")

    def per(axis: str, name: str, is_valid: Callable[[Any], bool]) -> bool:
        return _each(manifest[name], is_valid) and len(manifest[name]) == len(settings[axis])

    def is_truth(tree: Any) -> bool:
        labels = tree["alphabet"]  # a random source, which format 1 lacks, has nothing else
        if len(tree) > 1 or manifest["format"] == 1:
            ContextTree(**tree)
        return _each(labels, _is_text) and bool(Alphabet(labels))

    def is_shape(shape: Any) -> bool:
        sizes = [len(settings[axis]) for axis in ("estimators", "sources", "lengths")]
        named = manifest["names"] is None or shape[:1] == sizes[:1]
        whole = _each(shape, lambda size: _whole(size, 1, max(sizes)), 0)
        return whole and named and [n for n in shape if n > 1] == [n for n in sizes if n > 1]

    return {
        "format": lambda: _whole(manifest["format"], 1, FORMAT),
        "settings": lambda: isinstance(settings, dict) and _is_finite(settings),
        "sources": lambda: _each(settings["sources"], _is_record),
        "estimators": lambda: _each(settings["estimators"], _is_record),
        "lengths": lambda: _each(settings["lengths"], lambda n: _whole(n, 1, MAX_LENGTH)),
        "replicates": lambda: _whole(settings["replicates"], 1, MAX_REPLICATES),
        "max_depth": lambda: _whole(settings["max_depth"], 0, MAX_DEPTH),
        "level": lambda: settings["level"] is None or _whole(settings["level"], 0, math.inf),
        "key": lambda: _each(settings["key"], lambda word: _whole(word, 0, 2**32 - 1)),
        "metrics": lambda: _each(list(dict.values(settings.get("metrics", {}))), _is_text, 0),
        "sampler": lambda: _whole(settings["sampler"], 0, math.inf),
        "backend": lambda: _is_text(settings["backend"]),
        "float_bits": lambda: settings["float_bits"] in (32, 64),
        "versions": lambda: _each(list(dict.values(manifest["versions"])), _is_text),
        "names": lambda: manifest["names"] is None or per("estimators", "names", _is_text),
        "shape": lambda: is_shape(manifest["shape"]),
        "methods": lambda: per("estimators", "methods", _is_method),
        "eps": lambda: per("sources", "eps", _is_optional_number),
        "truths": lambda: per("sources", "truths", is_truth),
        "notes": lambda: _each(manifest["notes"], _is_text, 0),
    }


def _each(items: Any, is_valid: Callable[[Any], bool], fewest: int = 1) -> bool:
    return isinstance(items, list) and len(items) >= fewest and all(map(is_valid, items))


def _whole(value: Any, low: float, high: float) -> bool:
    return type(value) is int and low <= value <= high


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_record(value: Any) -> bool:
    return isinstance(value, dict)


def _is_finite(value: Any) -> bool:
    return bool(json.dumps(value, allow_nan=False))


def _is_method(method: Any) -> bool:
    return _is_text(method["name"]) and _is_optional_number(method["delta"])


def _is_optional_number(value: Any) -> bool:
    return value is None or (isinstance(value, int | float) and abs(value) < 1e308)
