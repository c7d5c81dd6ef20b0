"""Quality of `reconstruct` against eps, the record's length and the number of colours.

    python experiments/scenery_quality.py [--out results] [--sceneries 40] [--seed 1000]

Writes scenery_quality.csv (a row per setting), scenery_quality.png and scenery_quality_runs.csv
(a row per scenery). An interrupted run resumes from that last file, so delete it to start afresh.
"""

import argparse
import warnings
import zlib
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from jaxvlmc import scenery


class Setting(NamedTuple):
    length: int
    eps: float
    decay: float = 1.5
    colours: int = 5
    misread: float = 0.0


MAIN = [Setting(length, eps) for length in (10**4, 10**5) for eps in (0.0, 0.02, 0.05, 0.1, 0.2)]
OTHERS = [
    Setting(10**4, 0.1, misread=0.02),
    Setting(10**4, 0.2, decay=0.6),
    *(Setting(10**4, 0.1, colours=colours) for colours in (2, 3, 4, 8)),
]


def measure(setting: Setting, seed: int, number: int) -> dict:
    """Reconstruct one scenery from its record and step law alone, and compare with the truth."""
    key = jax.random.fold_in(jax.random.key(seed), zlib.crc32(repr(tuple(setting)).encode()))
    steps = scenery.ExponentialTail(setting.eps, setting.decay)
    truth = scenery.simulate(
        steps,
        setting.length,
        key=jax.random.fold_in(key, number),
        num_colours=setting.colours,
        misread=setting.misread,
    )
    with warnings.catch_warnings(action="ignore", category=scenery.UntrustedReconstruction):
        result = scenery.reconstruct(truth.record, steps, misread=setting.misread, progress=False)
    alignment = scenery.align(result.scenery, truth.visited)
    weakest = np.argsort(result.support)[: len(result.support) // 10]
    return setting._asdict() | {
        "seed": seed,
        "number": number,
        "range": len(truth.visited),
        "sites": len(result.scenery),
        "exact": alignment.longest_exact / len(truth.visited),
        "edits": alignment.edit_distance,
        "wrong": int(alignment.wrong.sum()),
        "wrong_in_weakest": int(alignment.wrong[weakest].sum()),
        "trusted": result.trusted,
    }


def run(counts: dict[Setting, int], seed: int, log: Path) -> pd.DataFrame:
    """Measure every scenery that the log lacks, adding each to it."""
    identity = [*Setting._fields, "seed", "number"]
    wanted = [(*setting, seed, n) for setting, count in counts.items() for n in range(count)]
    done = set(pd.read_csv(log).set_index(identity).index) if log.exists() else set()
    for *setting, _, number in sorted(set(wanted) - done, key=lambda job: (job[-1], job)):
        row = pd.DataFrame([measure(Setting(*setting), seed, number)])
        row.to_csv(log, mode="a", header=not log.exists(), index=False)
    return pd.read_csv(log).set_index(identity).loc[wanted].reset_index()


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    table = runs.groupby(list(Setting._fields), sort=False).agg(
        sceneries=("exact", "size"),
        range=("range", "mean"),
        exact_mean=("exact", "mean"),
        exact_se=("exact", "sem"),
        exact_median=("exact", "median"),
        edits_median=("edits", "median"),
        edits_max=("edits", "max"),
        trusted=("trusted", "sum"),
        wrong=("wrong", "sum"),
        wrong_in_weakest=("wrong_in_weakest", "sum"),
    )
    table["share_in_weakest"] = table.wrong_in_weakest / table.wrong
    return table.round(3).reset_index()


def draw(table: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    by_eps, by_colours = figure.subplots(1, 2, sharey=True)
    table = table.query("decay == 1.5 and misread == 0")
    for length, rows in table.query("colours == 5").groupby("length"):
        by_eps.errorbar(rows.eps, rows.exact_mean, rows.exact_se, fmt="o-", label=f"T = {length:,}")
    rows = table.query("eps == 0.1 and length == 10000").sort_values("colours")
    by_colours.errorbar(rows.colours, rows.exact_mean, rows.exact_se, fmt="o-")
    by_eps.set(xlabel="eps", ylabel="longest exact stretch / visited range", ylim=(0, 1.02))
    by_eps.set_title("5 colours")
    by_eps.legend(loc="lower left")
    by_colours.set(xlabel="colours", title="T = 10,000, eps = 0.1")
    figure.suptitle("Mean quality of reconstruct at decay 1.5, with one standard error")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("results"))
    parser.add_argument("--sceneries", type=int, default=40, help="per setting with 5 colours")
    parser.add_argument("--others", type=int, default=20, help="sceneries per other setting")
    parser.add_argument("--seed", type=int, default=1000)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    counts = dict.fromkeys(MAIN, args.sceneries) | dict.fromkeys(OTHERS, args.others)
    table = summarise(run(counts, args.seed, args.out / "scenery_quality_runs.csv"))
    table.to_csv(args.out / "scenery_quality.csv", index=False)
    draw(table).savefig(args.out / "scenery_quality.png", dpi=130)
    print(table.to_string(index=False))


if __name__ == "__main__":
    main()
