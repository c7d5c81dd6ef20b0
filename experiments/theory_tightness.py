"""How near a chain on the comb3 tree can come to each uniform bound, given a least D_d."""

import json

import jax
import pandas
from _shared import CHAINS, COLOURS, NOISES, new_figure, parse_options, save
from matplotlib.figure import Figure

import jaxvlmc as jv

EPS = 0.01
SEPARATIONS = (0, 0.001, 0.003, 0.01, 0.03, 0.1)


def search(regime: str, least: float, starts: int, key: jax.Array) -> dict[str, object]:
    tree, noise = CHAINS["comb3"].tree, NOISES[regime](EPS)
    found = jv.theory.tightness(tree, noise, key=key, min_separation=least, starts=starts)
    other = getattr(found.source.noise, "contaminant", None)
    return {
        "regime": regime,
        "min_separation": least,
        "ratio": found.ratio,
        "gap": found.gap.value,
        "word": found.gap.word,
        "bound": found.bound.value,
        "separation": found.separation,
        "kernel": json.dumps(found.source.chain.to_dict()),
        "contaminant": None if other is None else json.dumps(other.to_dict()),
    }


def draw(table: pandas.DataFrame) -> Figure:
    figure, (axes,) = new_figure(1)
    for colour, regime in zip(COLOURS, NOISES, strict=False):
        rows = table[table.regime == regime]
        axes.plot(rows.min_separation, rows.ratio, "o-", color=colour, label=regime)
    axes.set_xscale("symlog", linthresh=SEPARATIONS[1], linscale=0.5)
    axes.set(
        yscale="log", xlabel="least D_d", ylabel="largest gap / bound found", xlim=(-1e-4, 0.13)
    )
    axes.set_title(f"Chains on the comb3 tree, eps {EPS}")
    axes.axhline(1, color="grey", linewidth=0.5)
    axes.legend()
    return figure


def main() -> None:
    options = parse_options(__doc__, starts=32, seed=0)
    key = jax.random.key(options.seed)
    table = pandas.DataFrame(search(r, d, options.starts, key) for r in NOISES for d in SEPARATIONS)
    summary = table.pivot(index="min_separation", columns="regime", values="ratio").reset_index()
    save(options.out, "theory_tightness", draw(table), table, summary)


if __name__ == "__main__":
    main()
