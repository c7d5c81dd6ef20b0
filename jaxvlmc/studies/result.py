"""The result of a study, as arrays and as a table."""

import dataclasses
import json
import math
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from jaxvlmc.base.saving import finite, to_json, write_atomically, write_csv
from jaxvlmc.base.status import Status
from jaxvlmc.base.text import align
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.studies import tables
from jaxvlmc.studies.cell import Cell
from jaxvlmc.studies.ledger import Columns
from jaxvlmc.studies.required import RequiredLength, check_lengths, required_length
from jaxvlmc.trees.packed import pack
from jaxvlmc.trees.tree import ContextTree

if TYPE_CHECKING:
    import pandas

PerCell: TypeAlias = np.ndarray | dict[str, np.ndarray]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class StudyResult:
    """A cell for each estimator, source and length, nested in that order.

    `recovered`, `overestimated`, `underestimated`, `num_contexts` and each of the `metrics` have
    one entry per replicate on their last axis. Before it comes one axis for each of estimators,
    sources and lengths that was given as a list. A dict of estimators gives a dict.

    Attributes:
        cells: Every cell.
        shape: The sizes of those leading axes.
        names: The keys of a dict of estimators.
        notes: What a reader of the results must know, such as a depth that is too small.
        settings: Every source, estimator and size, and what else decided the samples.
        versions: Those of jaxvlmc and JAX.
    """

    cells: tuple[Cell, ...]
    shape: tuple[int, ...]
    names: tuple[str, ...] | None
    notes: tuple[str, ...]
    settings: dict[str, Any]
    versions: dict[str, str]

    @property
    def recovered(self) -> PerCell:
        """Whether each replicate found the true tree."""
        return self._gather(lambda cell: cell.recovered)

    @property
    def overestimated(self) -> PerCell:
        """Whether each replicate split a node that the truth does not."""
        return self._gather(lambda cell: cell.overestimated)

    @property
    def underestimated(self) -> PerCell:
        """Whether each replicate missed a split of the truth."""
        return self._gather(lambda cell: cell.underestimated)

    @property
    def num_contexts(self) -> PerCell:
        """The number of leaves that each replicate found."""
        return self._gather(lambda cell: cell.num_contexts)

    @property
    def metrics(self) -> dict[str, PerCell]:
        """Each replicate's graded errors, by name."""
        names = self.cells[0].measured
        return {name: self._gather(lambda cell, name=name: cell.metrics[name]) for name in names}

    def required_length(
        self, rate: float = 0.95, confidence: float = 0.95
    ) -> RequiredLength | dict[str, RequiredLength]:
        """The length at which recovery first reaches `rate`, with an interval.

        Each field has the axes of estimators and sources. A dict of estimators gives a dict.
        """
        found = np.array([each for _, each in self.required_lengths(rate, confidence)])
        fields = np.moveaxis(found.reshape(*self.shape[:-1], 3), -1, 0)
        if self.names is None:
            return RequiredLength(*fields)
        return {name: RequiredLength(*fields[:, i]) for i, name in enumerate(self.names)}

    def required_lengths(
        self, rate: float = 0.95, confidence: float = 0.95
    ) -> list[tuple[Cell, RequiredLength]]:
        """`required_length` for each estimator and source, beside the first of its cells."""
        rate, count = check_lengths(rate, self.settings["lengths"]), len(self.settings["lengths"])
        self._require_finished()
        curves = (self.cells[first : first + count] for first in range(0, len(self.cells), count))
        return [(curve[0], required_length(curve, rate, confidence)) for curve in curves]

    def interval(self, confidence: float = 0.95) -> PerCell:
        """The exact interval for the probability of recovery, (low, high) on the last axis."""
        return self._gather(lambda cell: cell.interval(confidence))

    def top_trees(self, count: int = 5) -> list[tuple[ContextTree, int]]:
        """The trees found most often in a study of one cell, each with how often."""
        cell, *others = self.cells
        if others:
            raise ValueError(
                f"This study has {len(self.cells)} cells. Choose one: result.cells[0].top_trees()."
            )
        return cell.top_trees(count)

    def __getitem__(self, name: str) -> "StudyResult":
        """The part for one of a dict of estimators."""
        if name not in (self.names or ()):
            raise KeyError(f"No estimator is named {name!r}. The names are {self.names or ()}.")
        cells = tuple(cell for cell in self.cells if cell.method == name)
        return dataclasses.replace(self, cells=cells, shape=self.shape[1:], names=None)

    def to_frame(self) -> "pandas.DataFrame":
        """A row of settings and totals for each cell."""
        import pandas

        return pandas.DataFrame([cell.summary() for cell in self.cells])

    def document(self) -> dict[str, Any]:
        """The rows of `to_frame` as `cells`, with the notes, settings and versions."""
        cells = [finite(cell.summary()) for cell in self.cells]
        context = {"notes": list(self.notes), "settings": self.settings, "versions": self.versions}
        return {"cells": cells} | context

    def to_json(self, path: str | os.PathLike[str]) -> None:
        """Write `document`."""
        write_atomically(path, to_json(self.document()).encode())

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write `to_frame`, with each row's source, estimator, key and versions."""
        settings, frame = self.settings, self.to_frame()
        for axis in ("source", "estimator"):
            frame[f"{axis}_settings"] = [json.dumps(settings[f"{axis}s"][i]) for i in frame[axis]]
        shared = {name: str(settings[name]) for name in ("key", "sampler", "backend", "float_bits")}
        write_csv(frame.assign(**shared, **self.versions), path)

    def to_markdown(self) -> str:
        """The printed table as Markdown."""
        return tables.as_markdown(tables.readable(self.cells))

    def to_latex(self) -> str:
        """The printed table as a LaTeX `tabular`, which needs no package."""
        return tables.as_latex(tables.readable(self.cells))

    def __repr__(self) -> str:
        level, depth, replicates = (self.settings[k] for k in ("level", "max_depth", "replicates"))
        target = "the whole tree" if level is None else f"the tree at level {level}"
        title = f"Recovery of {target}: {replicates:,} replicates, depth {depth}"
        return "\n".join([title, align(tables.readable(self.cells)), *self.notes])

    def _require_finished(self) -> None:
        if len(self.cells) < math.prod(self.shape) or len({c.replicates for c in self.cells}) > 1:
            raise ValueError("This study is unfinished. Resume it, or read `cells` one by one.")

    def _gather(self, read: Callable[[Cell], Any]) -> PerCell:
        self._require_finished()
        values = np.array([read(cell) for cell in self.cells])
        values = values.reshape(*self.shape, values.shape[-1])
        return values if self.names is None else dict(zip(self.names, values, strict=True))


def assemble(manifest: dict[str, Any], found: list[Columns]) -> StudyResult:
    """The result, from a study's manifest and the finished replicates of each source."""
    settings, names, notes = manifest["settings"], manifest["names"], manifest["notes"]
    cells = tuple(
        _cell(manifest, estimator, source, length, columns)
        for estimator in range(len(manifest["methods"]))
        for source, columns in enumerate(found)
        for length in settings["lengths"]
        if columns
    )
    finished = [len(columns.get("0/tree", ())) for columns in found]
    shape, wanted = tuple(manifest["shape"]), settings["replicates"] * len(found)
    if sum(finished) < wanted:
        notes = [*notes, f"Unfinished: {sum(finished):,} of {wanted:,} samples have been drawn."]
    cramped = sum(
        int((c.stats["status"] == Status.TOO_LARGE).sum()) for c in cells if "status" in c.stats
    )
    if cramped:
        notes = [
            *notes,
            f"{cramped:,} estimates reached max_contexts. Raise it, or lower the depth.",
        ]
    for name in cells[0].measured:
        undefined = (np.isnan(v) for cell in cells if (v := cell.measured[name]) is not None)
        if left_out := sum(int(nan.sum()) for nan in undefined if not nan.all()):
            notes = [*notes, f"The means of {name!r} leave out {left_out:,} values that are NaN."]
    names = None if names is None else tuple(names)
    return StudyResult(cells, shape, names, tuple(notes), settings, manifest["versions"])


def _cell(
    manifest: dict[str, Any], estimator: int, source: int, length: int, columns: Columns
) -> Cell:
    settings, method, names = (
        manifest["settings"],
        manifest["methods"][estimator],
        manifest["names"],
    )
    step, truth = sorted(set(settings["lengths"])).index(length), manifest["truths"][source]
    tree = ContextTree(**truth) if "contexts" in truth else None
    true_trees = columns["true/tree"][:, step] if tree is None else pack(tree)
    trees = columns[f"{estimator}/tree"][:, step]

    def group(kind: str) -> dict[str, np.ndarray]:
        prefix = f"{estimator}/{kind}/"
        return {
            k.removeprefix(prefix): v[:, step] for k, v in columns.items() if k.startswith(prefix)
        }

    values, asked = group("metrics"), settings.get("metrics", {})
    return Cell(
        method=names[estimator] if names else method["name"],
        length=length,
        eps=manifest["eps"][source],
        delta=method["delta"],
        max_depth=settings["max_depth"],
        level=settings["level"],
        source=source,
        estimator=estimator,
        alphabet=Alphabet(truth["alphabet"]),
        truth=tree,
        trees=trees,
        true_trees=np.broadcast_to(true_trees, (len(trees), true_trees.shape[-1])),
        stats=group("stats"),
        measured={
            k: values.get(k) for k, m in asked.items() if k in values or m == "tree_distance"
        },
    )
