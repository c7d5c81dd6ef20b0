"""What the experiments on chains share: chains, options, and writing a figure and a table."""

import argparse
from pathlib import Path
from typing import Any

import pandas
from matplotlib.figure import Figure

import jaxvlmc as jv

CHAINS = {
    "markov1": jv.VLMC.from_dict({"0": [0.6, 0.4], "1": [0.4, 0.6]}),
    "mild2": jv.VLMC.from_dict({"1": [0.4, 0.6], "10": [0.45, 0.55], "00": [0.65, 0.35]}),
    "comb3": jv.VLMC.from_dict(
        {"1": [0.7, 0.3], "10": [0.3, 0.7], "100": [0.75, 0.25], "000": [0.4, 0.6]}
    ),
}
CONTAMINANT = jv.VLMC.from_dict({"0": [0.3, 0.7], "1": [0.55, 0.45]})
NOISES = {
    "zero inflation": jv.ZeroInflation,
    "flip": jv.Flip,
    "process": lambda eps: jv.ProcessContamination(eps, CONTAMINANT),
}
THEOREM_REGIMES = ("zero inflation", "process")
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00")


def contaminated(chain: str, regime: str, eps: float) -> jv.Contaminated:
    return jv.Contaminated(CHAINS[chain], NOISES[regime](eps))


def parse_options(description: str | None, **defaults: int) -> argparse.Namespace:
    """`--out`, and a whole-number option for each keyword."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--out", type=Path, default=Path("results"), help="the folder to write")
    for name, value in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=value, help="a whole number")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    return options


def new_figure(panels: int, **options: Any) -> tuple[Figure, list[Any]]:
    figure = Figure(figsize=(max(6.4, 4.6 * panels), 4.2), layout="constrained")
    return figure, list(figure.subplots(1, panels, squeeze=False, **options)[0])


def save(out: Path, name: str, figure: Figure, table: pandas.DataFrame, summary: Any) -> None:
    """Write NAME.png and NAME.csv, and print the summary table."""
    figure.savefig(out / f"{name}.png", dpi=110)
    table.to_csv(out / f"{name}.csv", index=False)
    print(pandas.DataFrame(summary).to_string(index=False, float_format="{:.4g}".format))
    print(f"Wrote {out / name}.png and .csv")
