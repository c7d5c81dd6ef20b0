"""Success of the paper's one-point algorithm against the record's length, over batched sceneries.

    python experiments/scenery_one_point.py [--out results] [--sceneries 400] [--lengths 1e5 1e6]

The true window [-15, 15] is given, and site 16 is estimated. Shorter records are prefixes of the
longest. Writes scenery_one_point.csv and scenery_one_point.png.
"""

import argparse
import functools
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import jaxvlmc as jv
from jaxvlmc.scenery import paper

RADIUS = 15
STEPS = jv.scenery.ExponentialTail(eps=0.1, decay=1.5)
METHODS = {f"m = {m}": paper.Parameters(m) for m in (5, 6, 7, 8)} | {"chosen": None}


def trial(lengths: tuple[int, ...], key: jax.Array) -> jax.Array:
    """Whether each method is right on one scenery, at each length."""
    truth = jv.scenery.simulate(STEPS, max(lengths), key=key)
    middle = len(truth.scenery) // 2
    window = truth.scenery[middle - RADIUS : middle + RADIUS + 1]
    estimates = [
        [paper.one_point(truth.record[:n], window, STEPS, x).colour for x in METHODS.values()]
        for n in lengths
    ]
    return jnp.array(estimates) == truth.scenery[middle + RADIUS + 1]


def draw(table: pd.DataFrame, sceneries: int) -> Figure:
    figure = Figure(figsize=(6.5, 4), layout="constrained")
    axes = figure.subplots()
    for method, success in table.items():
        error = np.sqrt(success * (1 - success) / sceneries)
        style = {"color": "black", "linewidth": 2.5} if method == "chosen" else {}
        axes.errorbar(table.index, success, error, marker="o", label=str(method), **style)
    axes.axhline(1 / 5, color="0.5", linestyle=":", label="guessing")
    axes.set(xscale="log", xlabel="readings T", ylabel="share of sceneries right", ylim=(0, 1))
    axes.set_title("One-point algorithm by pattern length m (eps 0.1, decay 1.5)")
    axes.legend(ncols=3, loc="upper left")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("results"))
    parser.add_argument("--sceneries", type=int, default=400)
    parser.add_argument("--lengths", type=float, nargs="+", default=[1e4, 1e5, 1e6, 1e7])
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    lengths = tuple(sorted(map(int, args.lengths)))
    right = jv.replicate(
        functools.partial(trial, lengths),
        args.sceneries,
        key=jax.random.key(args.seed),
        chunk_size=max(1, min(50, 10**7 // lengths[-1])),
    )
    table = pd.DataFrame(right.mean(axis=0), pd.Index(lengths, name="length"), list(METHODS))
    table.to_csv(args.out / "scenery_one_point.csv")
    draw(table, args.sceneries).savefig(args.out / "scenery_one_point.png", dpi=130)
    print(table.to_string())


if __name__ == "__main__":
    main()
