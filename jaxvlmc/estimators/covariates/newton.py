"""Many multinomial logistic regressions, each on its own rows of one design, solved together."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from jaxvlmc.base.spans import positions_in

RIDGE = 1e-8
"""The precision of the prior that keeps even the plain fit of separated data finite."""

SPARE_ROWS, _SHORTEST_TILE, _LONG_TILE = 1024, 32, 1024
_CONVERGED, _MAX_EVALUATIONS = 1e-9, 80
_CACHE_ENTRIES, _BATCH_ENTRIES = 2**17, 2**20


class Design(NamedTuple):
    """`columns[term, row]`, and each row's symbol and weight. `SPARE_ROWS` more end each."""

    columns: np.ndarray
    symbols: np.ndarray
    weights: np.ndarray


class Problems(NamedTuple):
    """Problem `owner[i]` has the rows from `starts[i]` to before `stops[i]`; owners are in order.

    `precision[problem, term]` is that of a normal prior, and infinite for a term that is unused.
    """

    owner: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    precision: np.ndarray

    def rows(self) -> np.ndarray:
        return positions_in(self.starts, self.stops - self.starts)

    def subset(self, chosen: np.ndarray) -> "Problems":
        """Those with these increasing numbers."""
        kept = np.isin(self.owner, chosen)
        owner = np.searchsorted(chosen, self.owner[kept])
        return Problems(owner, self.starts[kept], self.stops[kept], self.precision[chosen])


def solve(design: Design, problems: Problems, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`theta[problem, symbol - 1, term]` at each maximum, and the log-likelihood there.

    `counts[problem, symbol]` gives the start. Only memory divides the problems into batches.
    """
    theta = starting_point(counts, problems.precision.shape[1])
    values = np.zeros(len(theta))
    size = max(1, _BATCH_ENTRIES // int(np.prod(theta.shape[1:])) ** 2)
    for first in range(0, len(theta), size):
        batch = np.arange(first, min(first + size, len(theta)))
        part = problems.subset(batch)
        width = np.flatnonzero(np.isfinite(part.precision).any(axis=0))[-1] + 1
        part = part._replace(precision=part.precision[:, :width])
        theta[batch, :, :width], values[batch] = _newton(design, part, theta[batch, :, :width])
    return theta, values


def starting_point(counts: np.ndarray, width: int) -> np.ndarray:
    """The add-1/2 law, with no slopes."""
    return np.log((counts[:, 1:] + 0.5) / (counts[:, :1] + 0.5))[:, :, None] * np.eye(1, width)


def evaluate(design: Design, problems: Problems, theta: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each log-likelihood; and with the prior, its gradient and minus its Hessian.

    An unused term has no gradient, and 1 on the diagonal.
    """
    size, contrasts, width = theta.shape
    k = contrasts * width
    sums = np.zeros(size), np.zeros((size, k)), np.zeros((size, k, k))
    for owner, starts, lengths, tile in _tiles(problems, k):
        (first,) = np.nonzero(np.diff(owner, prepend=-1))
        parts = _tile_sums(design, starts, lengths, tile, theta[owner])
        for total, part in zip(sums, parts, strict=True):
            total[owner[first]] += np.add.reduceat(part, first)
    values, gradient, information = sums
    used = np.tile(np.isfinite(problems.precision), contrasts)
    precision = np.where(used, np.tile(problems.precision, contrasts), 1)
    information *= used[:, :, None] & used[:, None, :]
    diagonal = np.einsum("pii->pi", information)
    diagonal += precision + 1e-13 * diagonal  # so that rounding cannot make it singular
    return values, gradient * used - precision * theta.reshape(size, k), information


def _newton(design: Design, problems: Problems, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A problem halves its step while its objective falls, and leaves once it has converged."""
    step, values = np.zeros_like(theta), np.zeros(len(theta))
    best, active = np.full(len(theta), -np.inf), np.arange(len(theta))
    precision = np.nan_to_num(problems.precision, posinf=0)[:, None]
    for _ in range(_MAX_EVALUATIONS):
        trial = theta[active] + step[active]
        value, gradient, information = evaluate(design, problems.subset(active), trial)
        objective = value - (precision[active] * trial**2).sum(axis=(1, 2)) / 2
        rounding = 1e-13 * abs(objective)
        rose = objective >= best[active] - rounding
        direction = np.linalg.solve(information, gradient[:, :, None])[:, :, 0]
        moved = active[rose]
        step[active] /= 2
        step[moved] = direction[rose].reshape(-1, *theta.shape[1:])
        theta[moved], values[moved], best[moved] = trial[rose], value[rose], objective[rose]
        done = rose & ((gradient * direction).sum(axis=1) < _CONVERGED + rounding)
        theta[active[done]] += step[active[done]]
        if not len(active := active[~done]):
            break
    return theta, values


def _tiles(problems: Problems, k: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, int]]:
    """Stretches of one size, few enough to stay in the cache: owners, starts, lengths and size.

    Long tiles cover what they can fill, and short ones the rest.
    """
    middle = problems.stops - (problems.stops - problems.starts) % _LONG_TILE
    short = min(max(_SHORTEST_TILE, 4 * k), _LONG_TILE)
    for tile, low, high in (_LONG_TILE, problems.starts, middle), (short, middle, problems.stops):
        number = -((low - high) // tile)
        starts = low.repeat(number) + tile * positions_in(0 * number, number)
        owner, lengths = problems.owner.repeat(number), high.repeat(number) - starts
        at_once = max(1, _CACHE_ENTRIES // (k * (tile + k)))
        for first in range(0, len(starts), at_once):
            part = slice(first, first + at_once)
            yield owner[part], starts[part], lengths[part], tile


def _tile_sums(
    design: Design, starts: np.ndarray, lengths: np.ndarray, tile: int, theta: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each tile, the sums of log pi(y), (y - pi) (x) z and (diag pi - pi pi') (x) z z'."""
    size, contrasts, width = theta.shape
    z = sliding_window_view(design.columns[:width], tile, axis=1).swapaxes(0, 1)[starts]
    symbols, weights = (sliding_window_view(each, tile)[starts, None] for each in design[1:])
    weights = weights * (np.arange(tile) < lengths[:, None, None])
    seen, logits = symbols == np.arange(1, contrasts + 1)[:, None], theta @ z
    top = logits.max(axis=1, keepdims=True, initial=0)
    odds = np.exp(logits - top)
    total = odds.sum(axis=1, keepdims=True) + np.exp(-top)
    log_probs = (logits * seen).sum(axis=1, keepdims=True) - top - np.log(total)
    probs = odds / total
    spread = (probs[:, :, None] * z[:, None]).reshape(size, -1, tile)
    weighted = spread * weights
    information = -(weighted @ spread.swapaxes(1, 2))
    blocks = np.einsum("taiaj->taij", information.reshape(size, *theta.shape[1:] * 2))
    blocks += (weighted @ z.swapaxes(1, 2)).reshape(blocks.shape)
    gradient = ((seen - probs) * weights) @ z.swapaxes(1, 2)
    return (weights * log_probs).sum(axis=(1, 2)), gradient.reshape(size, -1), information
