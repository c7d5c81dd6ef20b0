"""What `segment` returns."""

import functools
import itertools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxvlmc.base.checks import as_scalar, as_size
from jaxvlmc.base.saving import finite
from jaxvlmc.base.text import align
from jaxvlmc.counting.positions import count_in_records, trim_records
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.data.symbols import BREAK
from jaxvlmc.estimators.bayes import Bayes
from jaxvlmc.fitting.changes.candidates import Solution
from jaxvlmc.fitting.fit import fit
from jaxvlmc.fitting.result import Fit

if TYPE_CHECKING:
    import pandas

_SHOWN = 5e-5  # numbers of cuts that are less likely are not printed


class Segmentation:
    """The posterior over change points. Get it from `segment`.

    A cut is the first position of a new segment. Positions count from 0, with missing values,
    and run on through all the records.

    Attributes:
        cuts: The likeliest cuts of the likeliest number, or none if the evidence is too weak.
        posterior_number: The probability of 0, 1, ... cuts, up to the limit.
        log_evidence: The log-probability of the counted positions, given each of those numbers.
        log_bayes_factor: The best of those with a cut, less that of no change. No change may also
            mean independent symbols with a nearly uniform law, if that explains the data better.
        exact: Whether every position was tried as a cut.
        error: If not, how far the grid's last refinement moved `posterior_number`; NaN if the
            grid reached `max_candidates`.
        max_depth: The longest context allowed.
        data: What was segmented.
    """

    def __init__(
        self,
        data: Dataset,
        prior: Bayes,
        max_depth: int,
        times: np.ndarray,
        solution: Solution,
        log_bayes_factor: float,
    ) -> None:
        self.data, self.max_depth, self._prior, self._times = data, max_depth, prior, times
        self._posterior, self._counted_cuts, self.error, self.exact = solution
        self.log_bayes_factor = log_bayes_factor
        self._breaks = np.cumsum(data.lengths + 1) - 1
        self.cuts: list[int] = self._positions(solution.cuts).tolist()
        self.posterior_number: np.ndarray = self._posterior.number
        self.log_evidence: np.ndarray = self._posterior.log_evidence

    @property
    def bounds(self) -> list[tuple[int, int]]:
        """The start of each segment, and its stop, which it excludes."""
        return list(itertools.pairwise([0, *self.cuts, int(self.data.lengths.sum())]))

    @functools.cached_property
    def fits(self) -> list[Fit]:
        """A fit by `Bayes` of each segment. Its data begin `max_depth` symbols before the cut."""
        x, firsts = self.data.joined(), self._times[self._counted_cuts].tolist()
        starts = [0, *(first - self.max_depth for first in firsts)]
        return [self._fit(x[a:b]) for a, b in zip(starts, [*firsts, -1], strict=True)]

    def best_cuts(self, number: int) -> list[int]:
        """The likeliest cuts of any number. On long data, those of an unlikely one are rough."""
        number = as_size("number", number, 0, len(self.posterior_number) - 1)
        if number == len(self.cuts):
            return self.cuts
        return self._positions(self._posterior.best(number)).tolist()

    def marginal(self, index: int | None = None) -> np.ndarray:
        """For each position, the probability that `cuts[index]` lies there, given their number.

        Without `index`, it is the probability of any cut there, whatever their number.
        """
        if index is None:
            masses = self.posterior_number @ self._posterior.expected_cuts()
        elif not self.cuts:
            raise ValueError("There are no cuts. Call `marginal()` without an index.")
        else:
            masses = self._marginals[as_size("index", index, 0, len(self.cuts) - 1)]
        edges, law = self._posterior.edges, np.zeros(int(self.data.lengths.sum()))
        places = self._positions(np.arange(edges[0], edges[-1]))
        law[places] = np.repeat(masses / np.diff(edges), np.diff(edges))
        return law

    def intervals(self, confidence: float = 0.95) -> list[tuple[int, int]]:
        """For each cut, the first and last position of its central credible interval.

        They are given the number of cuts, and widened if need be to hold the cut.
        """
        tail, found = (1 - float(as_scalar("confidence", confidence, 0, 1))) / 2, []
        edges = self._posterior.edges
        for cut, masses in zip(self._counted_cuts, self._marginals, strict=True):
            ends = np.interp([tail, 1 - tail], np.r_[0, np.cumsum(masses)], edges).astype(int)
            ends = np.array([min(ends[0], cut), min(max(ends[1], cut), edges[-1] - 1)])
            found.append(tuple(self._positions(ends).tolist()))
        return found

    def to_frame(self, confidence: float = 0.95) -> "pandas.DataFrame":
        """A DataFrame with a row for each segment.

        The columns are `start`, `stop`, the interval `low` to `high` of the start, the `record`
        that holds the start and its `offset` there, and the `contexts` and `height` of the fit.
        """
        import pandas as pd

        return pd.DataFrame(self._rows(confidence))

    def document(self) -> dict[str, Any]:
        """The result as lists and dicts. Each segment's `model` is a model file."""
        segments = [
            row | {"model": each.document()}
            for row, each in zip(self._rows(0.95), self.fits, strict=True)
        ]
        return {
            "cuts": self.cuts,
            "posterior_number": self.posterior_number.tolist(),
            "log_evidence": finite(self.log_evidence.tolist()),
            "log_bayes_factor": finite(self.log_bayes_factor),
            "exact": self.exact,
            "error": finite(self.error),
            "max_depth": self.max_depth,
            "segments": segments,
        }

    def __repr__(self) -> str:
        numbers, rows = self.posterior_number, self._rows(0.95)
        names = [n for n in rows[0] if len(self._breaks) > 1 or n not in ("record", "offset")]
        cells = [[r[n] if n == "record" else f"{r[n]:,}" for n in names] for r in rows]
        how = "exact" if self.exact else f"{len(self._posterior.grid) - 2:,} candidates"
        lines = [
            f"cuts: {len(self.cuts)}; depth searched: {self.max_depth}; {how}; log Bayes factor "
            f"for a change: {self.log_bayes_factor:,.2f}",
            "posterior of the number of cuts: "
            + "; ".join(f"{k}: {p:.4f}" for k, p in enumerate(numbers) if p >= _SHOWN),
            align([names, *cells]),
        ]
        if self.cuts:
            lines.append("Low and high bound a 95% interval for the start. Positions count from 0.")
        elif numbers.argmax():
            lines.append("The evidence for a change is below min_bayes_factor, so no cut is made.")
        if len(self.cuts) == len(numbers) - 1 > 0:
            lines.append("The number of cuts reaches its limit. A larger one may find more.")
        if math.isnan(self.error):
            lines.append("The grid filled up before it settled. Raise max_candidates.")
        return "\n".join(lines)

    @functools.cached_property
    def _marginals(self) -> np.ndarray:
        return self._posterior.marginals(len(self.cuts))

    def _positions(self, counted: np.ndarray) -> np.ndarray:
        """From cuts among the counted positions to cuts of the data.

        A record's first symbols are not counted, so a cut just after them is one at its start.
        """
        times = self._times[counted]
        record = np.searchsorted(self._breaks, times)
        start = (self._breaks - self.data.lengths)[record]
        return np.where(self._times[counted - 1] < start, start, times) - record

    def _fit(self, part: np.ndarray) -> Fit:
        x = np.append(part, part.dtype.type(BREAK))
        lengths = np.diff(np.flatnonzero(x == BREAK), prepend=-1) - 1
        # Missing values before a very short segment can leave it too little past.
        depth = np.count_nonzero(count_in_records(trim_records(x), None, self.max_depth)) - 1
        return fit(Dataset(x, self.data.alphabet, lengths), self._prior, max_depth=int(depth))

    def _rows(self, confidence: float) -> list[dict[str, Any]]:
        ends, rows = np.cumsum(self.data.lengths), []
        intervals = [(0, 0), *self.intervals(confidence)]
        for (start, stop), (low, high), each in zip(self.bounds, intervals, self.fits, strict=True):
            record = int(np.searchsorted(ends, start, side="right"))
            rows.append(
                {
                    "start": start,
                    "stop": stop,
                    "low": low,
                    "high": high,
                    "record": self.data.names[record] if self.data.names else str(record + 1),
                    "offset": int(start - ends[record] + self.data.lengths[record]),
                    "contexts": len(each.tree),
                    "height": each.tree.height,
                }
            )
        return rows
