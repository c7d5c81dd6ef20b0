"""The files in a study's `chunks/`, each with the outcomes of one run of replicates."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from jaxvlmc.counting.numbering import level_starts
from jaxvlmc.io.atomic import write_atomically
from jaxvlmc.studies.ledger import Columns, column_types
from jaxvlmc.trees.tree import ContextTree

_NAME = re.compile(r"[0-9]+_([0-9]+)_([0-9]+)\.npz")


def write_chunk(folder: Path, source: int, span: range, columns: dict[str, Any]) -> None:
    content = io.BytesIO()
    np.savez_compressed(content, **columns)
    write_atomically(folder / f"chunks/{source}_{span.start}_{span.stop}.npz", content.getvalue())


def read_chunks(
    folder: Path, manifest: dict[str, Any], source: int, wanted: range
) -> Iterator[tuple[range, Columns]]:
    """The chunks of one source that hold any of the wanted replicates."""
    settings = manifest["settings"]
    steps = len(set(settings["lengths"]))
    masks = {f"{i}/mask" for i in range(len(settings["estimators"]))}
    mask_type = ((steps, _mask_bytes(manifest, source)), np.uint8)
    for path in sorted(folder.glob(f"chunks/{source}_*.npz")):
        name = _NAME.fullmatch(path.name)
        if name is None:  # such as a copy that a file manager made
            continue
        span = range(*map(int, name.groups()))
        possible = span.start < span.stop <= settings["replicates"]
        if possible and (span.stop <= wanted.start or span.start >= wanted.stop):
            continue
        columns = _parse(path.read_bytes()) if possible else {}
        types = column_types(columns)
        if any(types.get(mask) != mask_type for mask in masks) or any(
            values.shape[:2] != (len(span), steps) or values.dtype.kind in "SUMm"
            for values in columns.values()
        ):
            raise ValueError(
                f"{path} is damaged, or does not match study.json. "
                "Delete it and run the study again."
            )
        yield span, columns


def _parse(content: bytes) -> Columns:
    """The arrays in a file, or none if it cannot be read."""
    try:
        with np.load(io.BytesIO(content)) as arrays:
            # NumPy 2.1 stored the option `allow_pickle` as if it were an array.
            return {name: np.asarray(arrays[name]) for name in arrays if name != "allow_pickle"}
    except Exception:  # zipfile, zlib and NumPy raise a dozen kinds between them
        return {}


def _mask_bytes(manifest: dict[str, Any], source: int) -> int:
    level, depth = manifest["settings"]["level"], manifest["settings"]["max_depth"]
    num_symbols = ContextTree(**manifest["truths"][source]).num_symbols
    nodes = level_starts(num_symbols, depth if level is None else min(level, depth))[-1]
    return -(-nodes // 8)
