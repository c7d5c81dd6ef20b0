"""The result of a study, as arrays and as a table."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxvlmc.chains.printing import align
from jaxvlmc.chains.tree import ContextTree
from jaxvlmc.studies.cell import Cell

if TYPE_CHECKING:
    import pandas


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class StudyResult:
    """A cell for each estimator, source and length, nested in that order.

    `recovered`, `overestimated`, `underestimated` and `num_contexts` have one entry per replicate
    on their last axis. Before it comes one axis for each of estimators, sources and lengths that
    was given as a list. A dict of estimators gives a dict.

    Attributes:
        cells: Every cell.
        shape: The sizes of those leading axes.
        names: The keys of a dict of estimators.
        notes: What a reader of the results must know, such as a depth that is too small.
    """

    cells: tuple[Cell, ...]
    shape: tuple[int, ...]
    names: tuple[str, ...] | None
    notes: tuple[str, ...]

    @property
    def recovered(self) -> Any:
        """Whether each replicate found the true tree."""
        return self._gather(lambda cell: cell.recovered)

    @property
    def overestimated(self) -> Any:
        """Whether each replicate split a node that the truth does not."""
        return self._gather(lambda cell: cell.overestimated)

    @property
    def underestimated(self) -> Any:
        """Whether each replicate missed a split of the truth."""
        return self._gather(lambda cell: cell.underestimated)

    @property
    def num_contexts(self) -> Any:
        """The number of leaves that each replicate found."""
        return self._gather(lambda cell: cell.num_contexts)

    def interval(self, confidence: float = 0.95) -> Any:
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
        return StudyResult(cells, self.shape[1:], None, self.notes)

    def to_frame(self) -> "pandas.DataFrame":
        """A row of settings and totals for each cell."""
        import pandas

        return pandas.DataFrame([cell.summary() for cell in self.cells])

    def __repr__(self) -> str:
        first = self.cells[0]
        target = "the whole tree" if first.level is None else f"the tree at level {first.level}"
        title = f"Recovery of {target}: {first.replicates:,} replicates, depth {first.max_depth}"
        rows = [_readable(cell.summary()) for cell in self.cells]
        told_apart = len({(c.source, c.eps) for c in self.cells}) == len(
            {c.eps for c in self.cells}
        )
        shown = [
            k for k in rows[0] if any(row[k] for row in rows) and not (k == "source" and told_apart)
        ]
        table = align([shown, *([row[k] for k in shown] for row in rows)])
        return "\n".join([title, table, *self.notes])

    def _gather(self, read: Callable[[Cell], Any]) -> Any:
        values = np.array([read(cell) for cell in self.cells])
        values = values.reshape(*self.shape, values.shape[-1])
        return values if self.names is None else dict(zip(self.names, values, strict=True))


def _readable(summary: dict[str, Any]) -> dict[str, str]:
    return {
        "method": summary["method"],
        "source": str(summary["source"]),
        **{k: "" if summary[k] is None else f"{summary[k]:g}" for k in ("delta", "eps")},
        "length": f"{summary['length']:,}",
        "recovered": f"{summary['recovery']:.1%}",
        "95% interval": f"{summary['recovery_low']:.1%} to {summary['recovery_high']:.1%}",
        "over": f"{summary['num_overestimated'] / summary['replicates']:.1%}",
        "under": f"{summary['num_underestimated'] / summary['replicates']:.1%}",
        "contexts": f"{summary['mean_contexts']:.1f}",
    }
