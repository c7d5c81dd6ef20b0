"""The last length at which a growing sample gives the wrong tree (Corollaries 3.3 and 3.6).

Each sample is checked at 120 lengths up to 200,000. One that is wrong at the end has not settled.
"""

import jax
import numpy as np
import pandas
from _shared import COLOURS, THEOREM_REGIMES, contaminated, new_figure, parse_options, save
from matplotlib.figure import Figure

import jaxvlmc as jv

CHAIN, DEPTH = "comb3", 3
LENGTHS = np.geomspace(100, 200_000, 120).round().astype(int)
CASES = {  # eps and delta
    "in the theorem's window": (9e-6, 0.051),
    "in the exact window only": (0.2, 0.07),
    "in neither": (0.2, 0.15),
}


def measure(regime: str, case: str, replicates: int, key: jax.Array) -> pandas.DataFrame:
    eps, delta = CASES[case]
    source, sizes = contaminated(CHAIN, regime, eps), {"replicates": replicates, "max_depth": DEPTH}
    wrong = ~jv.study(source, jv.Threshold(delta), length=LENGTHS, key=key, **sizes).recovered
    last = np.where(wrong, LENGTHS[:, None], 0).max(axis=0)
    window = jv.theory.population_window(source, max_depth=DEPTH)
    return pandas.DataFrame(
        {
            "regime": regime,
            "case": case,
            "eps": eps,
            "delta": delta,
            "theorem_applies": not jv.theory.recovery(source, delta).failures,
            "in_exact_window": window.low <= delta < window.high,
            "length": LENGTHS,
            "wrong_now": wrong.mean(axis=1),
            "wrong_now_or_later": (last >= LENGTHS[:, None]).mean(axis=1),
        }
    )


def draw(table: pandas.DataFrame) -> Figure:
    figure, panels = new_figure(2, sharey=True)
    for axes, regime in zip(panels, THEOREM_REGIMES, strict=True):
        for colour, (case, (eps, delta)) in zip(COLOURS, CASES.items(), strict=False):
            rows = table[(table.regime == regime) & (table.case == case)]
            label = f"{case}: eps {eps:g}, delta {delta:g}"
            axes.semilogx(rows.length, rows.wrong_now_or_later, color=colour, label=label)
            axes.semilogx(rows.length, rows.wrong_now, ":", color=colour)
        axes.set(title=f"{CHAIN}, {regime}", xlabel="length n")
    panels[0].set_ylabel("wrong at n or later (dotted: at n)")
    handles = panels[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=3, fontsize="small", frameon=False)
    return figure


def summarise(rows: pandas.DataFrame) -> dict[str, object]:
    later = rows.wrong_now_or_later
    return rows.iloc[0][
        ["regime", "eps", "delta", "theorem_applies", "in_exact_window"]
    ].to_dict() | {
        "half settled by": rows.length[later <= 0.5].min(),
        "95% settled by": rows.length[later <= 0.05].min(),
        "wrong at the end": later.iloc[-1],
    }


def main() -> None:
    options = parse_options(__doc__, replicates=500, seed=0)
    key = jax.random.key(options.seed)
    parts = [measure(r, case, options.replicates, key) for r in THEOREM_REGIMES for case in CASES]
    table = pandas.concat(parts)
    save(options.out, "theory_last_error", draw(table), table, map(summarise, parts))


if __name__ == "__main__":
    main()
