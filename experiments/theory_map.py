"""Recovery over eps and delta, with the theorem's window and the exact window drawn on it."""

from typing import Any

import jax
import numpy as np
import pandas
from _shared import COLOURS, THEOREM_REGIMES, contaminated, new_figure, parse_options, save

import jaxvlmc as jv

CHAIN, DEPTH = "comb3", 3
LEVELS, DELTAS = np.geomspace(1e-6, 0.8, 36), np.arange(0.003, 0.23, 0.006)


def measure(regime: str, length: int, replicates: int, key: jax.Array) -> pandas.DataFrame:
    sources = [contaminated(CHAIN, regime, eps) for eps in LEVELS]
    sizes = {"length": length, "replicates": replicates, "max_depth": DEPTH}
    result = jv.study(sources, [jv.Threshold(delta) for delta in DELTAS], key=key, **sizes)
    parts = []
    for source, eps, recovery in zip(sources, LEVELS, result.recovered.mean(axis=2).T, strict=True):
        part = pandas.DataFrame({"eps": eps, "delta": DELTAS, "recovery": recovery})
        for name, (low, high) in windows(source).items():
            part[f"in_{name}_window"] = part.delta.between(low, high)
        parts.append(part.assign(regime=regime))
    return pandas.concat(parts)


def windows(source: jv.Contaminated) -> dict[str, tuple[float, float]]:
    exact = jv.theory.population_window(source, max_depth=DEPTH)
    return {"theorem": jv.theory.recovery(source).window, "exact": exact}


def draw(axes: Any, regime: str, table: pandas.DataFrame) -> Any:
    grid = table.pivot(index="delta", columns="eps", values="recovery")
    step = np.sqrt(LEVELS[1] / LEVELS[0])
    edges = (
        np.append(LEVELS / step, LEVELS[-1] * step),
        np.append(DELTAS - 0.003, DELTAS[-1] + 0.003),
    )
    mesh = axes.pcolormesh(*edges, grid, cmap="Blues", vmin=0, vmax=1)
    closes = jv.theory.recovery(contaminated(CHAIN, regime, 0)).eps_max
    for name, last, colour in (("theorem", closes, "white"), ("exact", LEVELS[-1], COLOURS[4])):
        levels = np.geomspace(LEVELS[0], last, 80)
        low, high = np.transpose([windows(contaminated(CHAIN, regime, e))[name] for e in levels])
        style = {"facecolor": "none", "edgecolor": colour, "linewidth": 2}
        axes.fill_between(levels, low, high, where=low <= high + 1e-12, label=name, **style)
    axes.set(xscale="log", xlabel="eps", title=f"{CHAIN}, {regime}", ylim=(0, edges[1][-1]))
    axes.legend(title="window", facecolor="lightgrey", loc="center", fontsize="small")
    return mesh


def summarise(table: pandas.DataFrame) -> dict[str, object]:
    source = contaminated(CHAIN, table.regime.iloc[0], 0)
    return {
        "regime": table.regime.iloc[0],
        "theorem's eps": jv.theory.recovery(source).eps_max,
        "critical eps": jv.theory.critical_eps(source, max_depth=DEPTH),
        "mean recovery in the theorem's window": table.recovery[table.in_theorem_window].mean(),
        "in the exact window": table.recovery[table.in_exact_window].mean(),
        "outside it": table.recovery[~table.in_exact_window].mean(),
    }


def main() -> None:
    options = parse_options(__doc__, length=100_000, replicates=64, seed=0)
    key = jax.random.key(options.seed)
    parts = [measure(r, options.length, options.replicates, key) for r in THEOREM_REGIMES]
    figure, panels = new_figure(2, sharey=True)
    meshes = list(map(draw, panels, THEOREM_REGIMES, parts))
    panels[0].set_ylabel("delta")
    figure.colorbar(meshes[0], ax=panels, label=f"recovery at n = {options.length:,}")
    save(options.out, "theory_map", figure, pandas.concat(parts), map(summarise, parts))


if __name__ == "__main__":
    main()
