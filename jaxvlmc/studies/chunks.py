"""The files in a study's `chunks/`, each with the outcomes of one run of replicates."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from jaxvlmc.base.checks import MAX_TABLE_ENTRIES
from jaxvlmc.base.saving import write_atomically
from jaxvlmc.counting.numbering import dense_nodes
from jaxvlmc.studies.ledger import Columns
from jaxvlmc.trees import packed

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
    truth = manifest["truths"][source]
    trees = {f"{i}/tree" for i in range(len(settings["estimators"]))}
    trees |= set() if "contexts" in truth else {"true/tree"}
    m = len(truth["alphabet"])
    for path in sorted(folder.glob(f"chunks/{source}_*.npz")):
        name = _NAME.fullmatch(path.name)
        if name is None:  # such as a copy that a file manager made
            continue
        span = range(*map(int, name.groups()))
        possible = span.start < span.stop <= settings["replicates"]
        if possible and (span.stop <= wanted.start or span.start >= wanted.stop):
            continue
        columns = _upgraded(_parse(path.read_bytes()), settings, m) if possible else {}
        if not all(_holds_trees(columns.get(tree), m) for tree in trees) or any(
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


def _holds_trees(column: np.ndarray | None, num_symbols: int) -> bool:
    if column is None or column.ndim != 3 or column.dtype != np.uint8 or not column.size:
        return False
    return packed.are_trees(column, num_symbols)


def _upgraded(columns: Columns, settings: dict[str, Any], m: int) -> Columns:
    """Format 1 kept "ESTIMATOR/mask": a flag for every node of the full tree, eight to a byte."""
    nodes = dense_nodes(m, settings["max_depth"], settings["level"])
    for name in [name for name in columns if name.partition("/")[2] == "mask"]:
        masks = columns.pop(name)
        if m**nodes.depth > MAX_TABLE_ENTRIES or masks.dtype != np.uint8 or not len(masks):
            continue
        if masks.ndim == 3 and masks.shape[2] == -(-nodes.size // 8):
            columns[name.replace("mask", "tree")] = nodes.packed_trees(masks)
    return columns
