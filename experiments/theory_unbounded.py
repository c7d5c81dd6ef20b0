"""Recovery at level K of a renewal chain, whose tree has no end, behind zero inflation."""

import jax
import numpy as np
import pandas
from _shared import COLOURS, new_figure, parse_options, save
from matplotlib.figure import Figure

import jaxvlmc as jv

EPS, LEVELS = 0.05, (1, 2, 3, 4, 5)
LENGTHS = np.geomspace(30, 1e6, 46).round().astype(int)


def hazard(age: np.ndarray) -> np.ndarray:
    return 0.45 + 0.3 * (-0.7) ** age


def measure(
    source: jv.Contaminated, level: int, replicates: int, key: jax.Array
) -> pandas.DataFrame:
    """At the theorem's depth, with the threshold in the middle of the exact window."""
    theorem = jv.theory.recovery(source, level=level)
    window = jv.theory.population_window(source, max_depth=theorem.d, level=level)
    rule = jv.Threshold((window.low + window.high) / 2)
    sizes = {"length": LENGTHS, "replicates": replicates, "max_depth": theorem.d, "level": level}
    return pandas.DataFrame(
        {
            "level": level,
            "d": theorem.d,
            "D_d": theorem.separation,
            "eps_max": theorem.eps_max,
            "delta": float(rule.delta),
            "length": LENGTHS,
            "recovery": jv.study(source, rule, key=key, **sizes).recovered.mean(axis=1),
        }
    )


def draw(parts: list[pandas.DataFrame]) -> Figure:
    figure, (law, axes) = new_figure(2)
    ages = np.arange(13)
    law.plot(ages, hazard(ages), "o-", color="grey")
    law.set(title="The chain", xlabel="zeros since the last 1", ylabel="P(1)", ylim=(0, 1))
    for colour, rows in zip(COLOURS, parts, strict=True):
        axes.semilogx(rows.length, rows.recovery, color=colour, label=f"K = {rows.level[0]}")
    axes.set(title=f"Zero inflation {EPS}", xlabel="length n", ylabel="recovery at level K")
    figure.legend(loc="outside right center")
    return figure


def summarise(rows: pandas.DataFrame) -> dict[str, object]:
    settings = {name: rows[name][0] for name in ("level", "d", "D_d", "eps_max", "delta")}
    return settings | {"95% recovery at": rows.length[rows.recovery >= 0.95].min()}


def main() -> None:
    options = parse_options(__doc__, replicates=200, seed=0)
    source = jv.Contaminated(jv.theory.Renewal(hazard), jv.ZeroInflation(EPS))
    key = jax.random.key(options.seed)
    parts = [measure(source, level, options.replicates, key) for level in LEVELS]
    save(options.out, "theory_unbounded", draw(parts), pandas.concat(parts), map(summarise, parts))


if __name__ == "__main__":
    main()
