"""The exact gap against its bound in the three regimes, and the comparison (5.6)."""

import numpy as np
import pandas
from _shared import CHAINS, COLOURS, NOISES, contaminated, new_figure, parse_options, save
from matplotlib.figure import Figure

from jaxvlmc import theory


def measure(chain: str, regime: str, eps: float) -> dict[str, object]:
    source = contaminated(chain, regime, eps)
    gap, bound = theory.exact_gap(source, 10), theory.gap_bound(source)
    values = {"gap": gap.value, "word": gap.word, "bound": bound.value, "name": bound.name}
    return {"chain": chain, "regime": regime, "eps": eps} | values


def draw(table: pandas.DataFrame) -> Figure:
    figure, (*panels, order) = new_figure(3)
    for colour, regime in zip(COLOURS, NOISES, strict=False):
        own = table[table.regime == regime]
        for axes, chain in zip(panels, ("markov1", "comb3"), strict=True):
            rows = own[own.chain == chain]
            axes.loglog(rows.eps, rows.bound, "--", color=colour, label=f"{regime}: bound")
            axes.loglog(rows.eps, rows.gap, color=colour, label=f"{regime}: exact")
            axes.axhline(1, color="grey", linewidth=0.5)
            axes.set(title=chain, xlabel="eps", ylabel="largest change in a transition")
        rows = own[own.chain == "markov1"]
        order.plot(rows.eps, rows.bound / rows.eps, "--", color=colour, label=rows.name.iloc[0])
    panels[0].legend(fontsize="small", loc="lower right")
    order.set(title="markov1: k2 ≤ k1 ≤ k3", xlabel="eps", ylabel="bound / eps")
    order.legend(fontsize="small")
    return figure


def summarise(table: pandas.DataFrame) -> pandas.DataFrame:
    """The largest ratios, and the share of eps at which (5.6) orders the bounds and the gaps."""
    ratios = table.assign(ratio=table.gap / table.bound)
    summary = ratios.pivot_table("ratio", "chain", "regime", "max").add_prefix("ratio, ")
    for value in ("bound", "gap"):
        wide = table.pivot(index=["chain", "eps"], columns="regime", values=value)
        ordered = (wide["zero inflation"] <= wide.flip) & (wide.flip <= wide.process)
        summary[f"{value}s ordered"] = ordered.groupby("chain").mean()
    return summary.reset_index()


def main() -> None:
    options, levels = parse_options(__doc__), np.geomspace(1e-5, 0.5, 40)
    table = pandas.DataFrame(measure(c, r, eps) for c in CHAINS for r in NOISES for eps in levels)
    save(options.out, "theory_gap", draw(table), table, summarise(table))


if __name__ == "__main__":
    main()
