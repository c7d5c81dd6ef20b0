"""A study on disk: `study.json`, and a file in `chunks/` for each finished run of replicates."""

import io
import json
import os
import time
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from jaxvlmc.io.atomic import write_atomically
from jaxvlmc.io.model_file import to_json
from jaxvlmc.studies.ledger import Ledger
from jaxvlmc.studies.result import StudyResult, assemble
from jaxvlmc.studies.settings import first_difference

FORMAT = 1

_MANIFEST = "study.json"
_SAVE_SECONDS = 1.0


def load_study(folder: str | os.PathLike[str]) -> StudyResult:
    """Open the folder of `study(..., out=folder)`. An unfinished one gives what it has so far."""
    manifest = read_manifest(Path(folder))
    settings, found = manifest["settings"], []
    for source in range(len(settings["sources"])):
        ledger = Ledger(range(settings["replicates"]))
        restore(Path(folder), source, ledger)
        found.append({name: values[ledger.done] for name, values in ledger.columns.items()})
    if not any(found):
        raise ValueError(f"{folder} holds no finished replicate. Run the study again to resume it.")
    return assemble(manifest, found)


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / _MANIFEST
    if not path.is_file():
        raise ValueError(f"{folder} is not a study folder: it has no {_MANIFEST}.")
    try:
        manifest = json.loads(path.read_bytes())
        version = manifest["format"]
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{path} is damaged, or was not written by jaxvlmc.") from None
    if version != FORMAT:
        raise ValueError(f"{folder} is in format {version}, which needs a newer jaxvlmc.")
    return manifest


def stored_seed(folder: Path | None) -> int | None:
    """The seed of the study in a folder, if there is one."""
    if folder is None or not (folder / _MANIFEST).is_file():
        return None
    return read_manifest(folder)["settings"]["key"][-1]


def claim(folder: Path, manifest: dict[str, Any], probes: list[str]) -> None:
    """Start a study in an empty folder, or check that the one there is the same study."""
    folder.mkdir(parents=True, exist_ok=True)
    names = [path.name for path in folder.iterdir() if not path.name.startswith(".")]
    if not names:
        document = {"format": FORMAT} | manifest | {"probes": probes}
        write_atomically(folder / _MANIFEST, to_json(document).encode())
    elif _MANIFEST not in names:
        raise ValueError(f"{folder} holds other files. Give the study a new or empty folder.")
    stored = read_manifest(folder)
    difference = first_difference(stored["settings"], manifest["settings"])
    if difference is None and stored["probes"] != probes:
        difference = "the same settings now give other samples"
    if difference:
        raise ValueError(
            f"{folder} holds a different study: {difference}. "
            "Restore its settings to resume it, or choose another folder."
        )
    (folder / "chunks").mkdir(exist_ok=True)


def restore(folder: Path, source: int, ledger: Ledger) -> None:
    """Enter what the folder holds for one source."""
    for path in sorted(folder.glob(f"chunks/{source}_*_*.npz")):
        try:
            with path.open("rb") as file, np.load(file) as columns:
                ledger.enter(range(*map(int, path.stem.split("_")[1:])), dict(columns))
        except (ValueError, EOFError, zipfile.BadZipFile):
            raise ValueError(f"{path} is damaged. Delete it and run the study again.") from None


class Saver:
    """Writes a ledger's new rows every second, or every hundredth of the time run so far."""

    def __init__(self, folder: Path, source: int, ledger: Ledger) -> None:
        self._folder, self._source, self._ledger = folder, source, ledger
        self._saved = ledger.done.copy()
        self._started = self._last = time.monotonic()

    def save_if_due(self) -> None:
        now = time.monotonic()
        if now - self._last >= max(_SAVE_SECONDS, (now - self._started) / 100):
            self.save()

    def save(self) -> None:
        for span in self._ledger.runs(self._ledger.done & ~self._saved):
            content = io.BytesIO()
            np.savez_compressed(content, allow_pickle=False, **self._ledger.read(span))
            name = f"chunks/{self._source}_{span.start}_{span.stop}.npz"
            write_atomically(self._folder / name, content.getvalue())
        self._saved, self._last = self._ledger.done.copy(), time.monotonic()
