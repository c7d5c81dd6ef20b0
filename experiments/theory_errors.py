"""The error bounds against measured over- and under-estimation, as the sample grows."""

import itertools
from typing import Any

import jax
import numpy as np
import pandas
from _shared import COLOURS, THEOREM_REGIMES, contaminated, new_figure, parse_options, save
from matplotlib.figure import Figure

import jaxvlmc as jv

CHAIN, EPS = "mild2", 8e-5
LENGTHS = np.geomspace(1e2, 1e12, 161).round().astype(int).tolist()
SIMULATED = [n for n in LENGTHS if n <= 20_000]
ERRORS = ("wrong", "overestimated", "underestimated")


def bounds(theorem: Any, tree: jv.ContextTree) -> pandas.DataFrame:
    """The lemmas bound one word or node each, so multiply them by how many there are."""
    words = itertools.chain(*(np.ndindex((2,) * k) for k in range(theorem.d + 1)))
    extensions = len(set(words) - tree.inner - set(tree.words))
    rows = [
        {
            "length": n,
            "wrong_bound": theorem.error_bound(n).value,
            "overestimated_bound": extensions * theorem.overestimation_bound(n).value,
            "underestimated_bound": len(tree.inner) * theorem.underestimation_bound(n).value,
        }
        for n in LENGTHS
    ]
    return pandas.DataFrame(rows).set_index("length").clip(upper=1)


def measure(regime: str, replicates: int, key: jax.Array) -> tuple[pandas.DataFrame, dict]:
    source = contaminated(CHAIN, regime, EPS)
    theorem = jv.theory.recovery(source)
    rule, sizes = jv.Threshold(theorem.delta), {"replicates": replicates, "max_depth": theorem.d}
    result = jv.study(source, rule, length=SIMULATED, key=key, **sizes)
    table = bounds(theorem, source.true_tree())
    events = (~result.recovered, result.overestimated, result.underestimated)
    for name, happened in zip(ERRORS, events, strict=True):
        table[name] = pandas.Series(happened.mean(axis=1), SIMULATED)
    summary = {
        "result": theorem.name,
        "delta": theorem.delta,
        "n0": theorem.n0,
        "bound reaches 5%": theorem.sample_size(0.05),
        "error reaches 5%": table.index[table.wrong <= 0.05].min(),
    }
    return table.reset_index().assign(regime=regime, theorem=theorem.name), summary


def draw(tables: list[pandas.DataFrame]) -> Figure:
    figure, panels = new_figure(len(tables), sharey=True)
    for axes, table in zip(panels, tables, strict=True):
        for colour, name in zip(COLOURS, ERRORS, strict=False):
            seen = table[table[name] > 0]
            style = {"color": colour, "linewidth": 5 if name == "wrong" else 1.5}
            axes.loglog(seen.length, seen[name], label=f"{name}: measured", **style)
            axes.loglog(table.length, table[f"{name}_bound"], "--", color=colour, label="its bound")
        title = f"{table.theorem[0]}: {CHAIN}, {table.regime[0]} {EPS:g}"
        axes.set(title=title, xlabel="length n", ylim=(1e-4, 2))
    panels[0].set_ylabel("probability")
    panels[0].legend(fontsize="small", loc=(0.22, 0.03))
    return figure


def main() -> None:
    options = parse_options(__doc__, replicates=4000, seed=0)
    key = jax.random.key(options.seed)
    found = [measure(regime, options.replicates, key) for regime in THEOREM_REGIMES]
    tables, summary = map(list, zip(*found, strict=True))
    save(options.out, "theory_errors", draw(tables), pandas.concat(tables), summary)


if __name__ == "__main__":
    main()
