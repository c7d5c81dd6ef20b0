"""A replicate study of `reconstruct`: how much it gets right, and how much the record holds.

    python experiments/scenery_quality.py [--out results] [--sceneries 20] [--jobs N] [--only NAME]

Writes scenery_quality.csv (a row per setting), scenery_quality.png and scenery_quality_runs.csv
(a row per scenery). An interrupted run resumes from that last file, so delete it to start afresh.
The ceiling is where polishing ends when it starts from the true scenery, under the true law.
"""

import argparse
import functools
import math
import multiprocessing
import time
import warnings
import zlib
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from jaxvlmc import scenery
from jaxvlmc.base.threads import num_threads
from jaxvlmc.scenery.practical.polish import place, polish
from jaxvlmc.scenery.practical.readings import Budget, prepare


class Setting(NamedTuple):
    length: int = 10**4
    eps: float = 0.1
    decay: float = 1.5
    colours: tuple[float, ...] = (0.2,) * 5
    misread: float = 0.0
    law_given: bool = False
    records: int = 1
    drift: float = 0.0
    """The mean step is drawn from 0 up to this."""
    period: int = 0
    """The scenery's period is drawn from 5 up to this."""
    times: int = 1
    """The factor on the number of sceneries, where results vary widely or few are trusted."""


SETTINGS = {
    "long": Setting(10**5),
    "misread": Setting(misread=0.05),
    "long jumps": Setting(eps=0.2, decay=0.6, law_given=True, times=4),
    "two colours": Setting(10**5, eps=0.02, colours=(0.5, 0.5), law_given=True),
    "three colours": Setting(colours=(1 / 3,) * 3),
    "slow drift": Setting(drift=0.04),
    "drifting": Setting(2000, drift=0.1, times=6),
    "periodic": Setting(2000, period=60, times=9),
}


def simulate(setting: Setting, key: jax.Array) -> tuple[np.ndarray, np.ndarray]:
    """Records of walks that start at one site, and the stretch that they visited."""
    rng, radius = np.random.default_rng(jax.random.key_data(key).tolist()), 4000
    period = rng.integers(5, setting.period + 1) if setting.period else 2 * radius + 1
    sites = np.resize(rng.choice(len(setting.colours), period, p=setting.colours), 2 * radius + 1)
    steps = scenery.ExponentialTail(setting.eps, setting.decay)
    if setting.drift:
        probs = np.array(steps.pmf(np.arange(-20, 21)), float)
        probs[[19, 21]] += np.array([-0.5, 0.5]) * rng.uniform(0, setting.drift)
        steps = scenery.CustomSteps(probs / probs.sum())
    walk = scenery.Walk(sites, steps, num_colours=len(setting.colours), misread=setting.misread)
    runs = [walk.sample(setting.length, key=k) for k in jax.random.split(key, setting.records)]
    path = np.concatenate([run.path for run in runs]) + radius
    return np.stack([run.record for run in runs]), sites[path.min() : path.max() + 1]


def measure(seed: int, job: tuple[str, int]) -> dict:
    """Reconstruct one scenery, and compare the result and the ceiling with the truth."""
    (name, number), setting = job, SETTINGS[job[0]]
    key = jax.random.fold_in(jax.random.key(seed), zlib.crc32(name.encode()))
    records, truth = simulate(setting, jax.random.fold_in(key, number))
    steps, start = scenery.ExponentialTail(setting.eps, setting.decay), time.process_time()
    with warnings.catch_warnings(action="ignore", category=scenery.UntrustedReconstruction):
        result = scenery.reconstruct(records, steps if setting.law_given else None, progress=False)
    seconds, found = time.process_time() - start, scenery.align(result.scenery, truth)
    pmf, colours = np.asarray(steps.pmf(np.arange(steps.reach))), len(setting.colours)
    readings = prepare(list(records), colours, pmf, setting.misread, 0, Budget(math.inf))
    ceiling = scenery.align(polish(readings, place(readings, truth)).sites, truth)
    weakest = np.argsort(result.support)[: len(result.support) // 10]
    row = {
        "setting": name,
        "seed": seed,
        "number": number,
        "range": len(truth),
        "sites": len(result.scenery),
        "right": found.right,
        "exact": found.exact,
        "ceiling_right": ceiling.right,
        "ceiling_exact": ceiling.exact,
        "wrong": int(found.wrong.sum()),
        "wrong_in_weakest": int(found.wrong[weakest].sum()),
        "good": found.right >= 0.9,
        "trusted": result.trusted,
        "trusted_but_poor": result.trusted and found.right < 0.9,
        "seconds": seconds,
    }
    for parameter in ("eps", "decay", "misread"):
        row[parameter] = result.learnt.get(parameter)
        row[f"{parameter}_error"] = result.standard_errors.get(parameter)
    return row


def measure_all(jobs: list[tuple[str, int]], seed: int, workers: int) -> Iterator[dict]:
    """The search is steered from Python, so cores are shared out by process."""
    if workers == 1:
        yield from map(functools.partial(measure, seed), jobs)
        return
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(functools.partial(measure, seed), jobs)


def run(names: list[str], count: int, seed: int, workers: int, log: Path) -> pd.DataFrame:
    """Measure every scenery that the log lacks, adding each to it."""
    identity = ["seed", "setting", "number"]
    wanted = [(seed, name, k) for name in names for k in range(count * SETTINGS[name].times)]
    done = set(pd.read_csv(log).set_index(identity).index) if log.exists() else set()
    for row in measure_all([job[1:] for job in wanted if job not in done], seed, workers):
        pd.DataFrame([row]).to_csv(log, mode="a", header=not log.exists(), index=False)
    return pd.read_csv(log).set_index(identity).loc[wanted].reset_index()


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    means = ["range", "right", "exact", "ceiling_right", "ceiling_exact", "seconds"]
    means += [f"{name}{kind}" for name in ("eps", "decay", "misread") for kind in ("", "_error")]
    sums = ["good", "trusted", "trusted_but_poor", "wrong", "wrong_in_weakest"]
    groups = runs.groupby("setting", sort=False)
    table = groups.agg(dict.fromkeys(means, "mean") | dict.fromkeys(sums, "sum"))
    table = table.assign(sceneries=groups.size())
    table = table.assign(right_se=groups.right.sem(), most_seconds=groups.seconds.max())
    return table.join(groups[["eps", "decay", "misread"]].std().add_suffix("_sd")).round(4)


def draw(runs: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    axes, names = figure.subplots(), list(runs.setting.unique())
    counts = runs.groupby("setting").number.transform("size")
    places = runs.setting.map(names.index) + 0.6 * (runs.number / counts - 0.5)
    for trusted, marker, label in ((True, "o", "trusted"), (False, "x", "not trusted")):
        rows = runs.trusted == trusted
        axes.plot(places[rows], runs.right[rows], marker, markersize=4, label=label)
    ceilings, middles = runs.groupby("setting").ceiling_right.mean()[names], np.arange(len(names))
    axes.hlines(ceilings, middles - 0.4, middles + 0.4, "0.2", linewidth=1, label="mean ceiling")
    axes.set_xticks(middles, names)
    axes.set(ylabel="right", ylim=(0, 1.03), title="Quality of reconstruct, one mark per scenery")
    axes.legend(loc="lower left")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("results"))
    parser.add_argument("--sceneries", type=int, default=20, help="per setting")
    parser.add_argument("--only", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--jobs", type=int, default=num_threads(), help="processes")
    parser.add_argument("--seed", type=int, default=1000)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    log = args.out / "scenery_quality_runs.csv"
    runs = run(args.only, args.sceneries, args.seed, args.jobs, log)
    table = summarise(runs)
    table.to_csv(args.out / "scenery_quality.csv")
    draw(runs).savefig(args.out / "scenery_quality.png", dpi=130)
    print(table.T.to_string())


if __name__ == "__main__":
    main()
