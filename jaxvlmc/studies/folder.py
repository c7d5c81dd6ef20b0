"""A study on disk: `study.json`, and a file in `chunks/` for each finished run of replicates."""

import os
import time
from pathlib import Path
from typing import Any

from jaxvlmc.base.saving import to_json, write_atomically
from jaxvlmc.studies.chunks import read_chunks, write_chunk
from jaxvlmc.studies.ledger import ColumnTypes, Ledger, column_types, differing
from jaxvlmc.studies.manifest import FORMAT, MANIFEST, damaged, read_manifest
from jaxvlmc.studies.result import StudyResult, assemble
from jaxvlmc.studies.settings import first_difference

_SAVE_SECONDS = 1.0


def load_study(folder: str | os.PathLike[str]) -> StudyResult:
    """Open the folder of `study(..., out=folder)`. An unfinished one gives what it has so far.

    A study writes every file atomically. It saves every second, or every hundredth of the time
    spent on the current source if that is longer.
    """
    manifest = read_manifest(Path(folder))
    settings, found, incomplete = manifest["settings"], [], set()
    for source in range(len(settings["sources"])):
        ledger = Ledger(range(settings["replicates"]))
        for span, columns in read_chunks(Path(folder), manifest, source, ledger.numbers):
            ledger.enter(span, columns)
        found.append({name: values[ledger.done] for name, values in ledger.columns.items()})
        incomplete |= ledger.incomplete
    if not any(found):
        raise ValueError(f"{folder} holds no finished replicate. Run the study again to resume it.")
    if incomplete:
        names = _stats_names(sorted(incomplete))
        manifest["notes"].append(f"Left out, because the saved chunks differ in them: {names}.")
    return assemble(manifest, found)


def stored_seed(folder: Path | None) -> int | None:
    """The seed of the study in a folder, if there is one."""
    if folder is None or not (folder / MANIFEST).is_file():
        return None
    return read_manifest(folder)["settings"]["key"][-1]


def claim(folder: Path, manifest: dict[str, Any], probes: list[str]) -> None:
    """Start a study in an empty folder, or check that the one there is the same study."""
    folder.mkdir(parents=True, exist_ok=True)
    names = [path.name for path in folder.iterdir() if not path.name.startswith(".")]
    if not names:
        document = {"format": FORMAT} | manifest | {"probes": probes}
        write_atomically(folder / MANIFEST, to_json(document).encode())
    elif not (folder / MANIFEST).exists():
        raise ValueError(f"{folder} holds other files. Give the study a new or empty folder.")
    stored = read_manifest(folder)
    difference = first_difference(stored["settings"], manifest["settings"])
    if difference is None:
        if not isinstance(stored.get("probes"), list) or len(stored["probes"]) != len(probes):
            raise damaged(folder, "probes")
        if stored["probes"] != probes:
            difference = "the same settings now give other samples"
    if difference:
        raise ValueError(
            f"{folder} holds a different study: {difference}. "
            "Restore its settings to resume it, or choose another folder."
        )
    (folder / "chunks").mkdir(exist_ok=True)


def resume(
    folder: Path, manifest: dict[str, Any], ledgers: list[Ledger], expected: list[ColumnTypes]
) -> None:
    """Enter what a claimed folder holds for each source, if new rows would match it."""
    for source, ledger in enumerate(ledgers):
        for span, columns in read_chunks(folder, manifest, source, ledger.numbers):
            changed = differing(column_types(columns), expected[source])
            if changed:
                raise ValueError(
                    f"{folder} cannot be resumed: an estimator has changed since it was saved, "
                    f"and now differs in {_stats_names(changed)}. jv.load_study still opens it. "
                    "To run the study, choose another folder."
                )
            ledger.enter(span, columns)


def _stats_names(columns: list[str]) -> str:
    parts = (column.split("/", 2)[1:] for column in columns)
    return ", ".join(dict.fromkeys(p[0] + "".join(f"[{n!r}]" for n in p[1:]) for p in parts if p))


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
            write_chunk(self._folder, self._source, span, self._ledger.read(span))
        self._saved, self._last = self._ledger.done.copy(), time.monotonic()
