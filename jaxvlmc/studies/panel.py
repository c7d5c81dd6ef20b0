"""The estimators of a study, applied together to one sample."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxvlmc.counting.dense import Counts
from jaxvlmc.counting.growth import Sample
from jaxvlmc.estimators.estimate import AbstractEstimator, grow_and_select
from jaxvlmc.studies.metrics import Measure


class Panel(eqx.Module):
    """Estimators, with those that differ only in their parameters stacked to compile once.

    Attributes:
        widths: If counts are grown, the room that each stack needs in a level.
    """

    stacks: tuple[AbstractEstimator, ...]
    places: tuple[tuple[int, ...], ...] = eqx.field(static=True)
    widths: tuple[int, ...] = eqx.field(static=True)
    level: int | None = eqx.field(static=True)

    def __init__(
        self, estimators: Sequence[AbstractEstimator], widths: Sequence[int], level: int | None
    ) -> None:
        groups = defaultdict(list)
        for place, estimator in enumerate(estimators):
            leaves, structure = jax.tree.flatten(estimator)
            groups[structure, tuple(map(np.shape, leaves))].append(place)
        self.places, self.level = tuple(map(tuple, groups.values())), level
        self.widths = tuple(max(widths[i] for i in places) for places in self.places)
        self.stacks = tuple(
            jax.tree.map(lambda *leaves: np.stack(leaves), *(estimators[i] for i in places))
            for places in self.places
        )

    def __call__(self, data: Counts | Sample, measure: Measure) -> dict[str, jax.Array]:
        """Each estimator's packed tree, `stats` and metrics.

        From dense counts, the tree is a mask, which the host puts in order faster.
        """
        columns = {}
        for stack, places, width in zip(self.stacks, self.places, self.widths, strict=True):

            def apply(item: tuple[AbstractEstimator, Any], width: int = width) -> Any:
                return self._outcome(item[0], data, width, measure)

            for name, values in lax.map(apply, (stack, jnp.arange(len(places)))).items():
                columns |= {f"{place}/{name}": values[i] for i, place in enumerate(places)}
        return columns

    def _outcome(
        self, estimator: AbstractEstimator, data: Counts | Sample, width: int, measure: Measure
    ) -> dict[str, Any]:
        if isinstance(data, Sample):
            found = grow_and_select(estimator, data, width)
            flags = found.in_level_order(level=self.level)[0]
            columns = {"tree": jnp.packbits(flags), "complete": found.counts.complete}
        else:
            found = estimator.select(data)
            nodes = sum(map(len, found.split[: self.level]))
            columns = {"mask": jnp.packbits(found.mask[:nodes])}
        columns |= {f"stats/{name}": value for name, value in found.stats.items()}
        return columns | {f"metrics/{name}": value for name, value in measure(found).items()}
