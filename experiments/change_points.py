"""Change points: false cuts, the grid against the exact posterior, and the cost on genomes.

Phage lambda and SV40 are included if JAXVLMC_REAL_DATA names a folder that holds them.
"""

import os
import resource
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas
from _shared import CHAINS, parse_options, save

import jaxvlmc as jv

STEADY = {
    "fair coin": jv.VLMC.from_dict({"": [0.5, 0.5]}),
    "rare events": jv.VLMC.from_dict({"": [0.97, 0.03]}),
    "sticky": jv.VLMC.from_dict({"0": [0.95, 0.05], "1": [0.1, 0.9]}),
    "comb3": CHAINS["comb3"],
}


def draw(chain: Any, length: int, seed: int) -> np.ndarray:
    return np.asarray(chain.sample(length, key=jax.random.key(seed)))


def random_chain(symbols: int, depth: int, seed: int, spread: float = 0.4) -> jv.VLMC:
    """A full tree, with logits of this standard deviation."""
    tree = jv.ContextTree(np.ndindex((symbols,) * depth), symbols)
    logits = np.random.default_rng(seed).normal(0, spread, (len(tree), symbols))
    return jv.VLMC.from_logits(tree, logits)


def false_cuts(replicates: int) -> pandas.DataFrame:
    rows = []
    for name, chain in (STEADY | {"4 symbols, order 2": random_chain(4, 2, 0)}).items():
        row: dict[str, Any] = {"chain": name}
        for length in (50, 200, 1000, 10_000):
            seeds = range(replicates if length < 1000 else max(1, replicates // 5))
            samples = (draw(chain, 10_000, seed)[:length] for seed in seeds)
            found = [jv.segment(x, alphabet=chain.alphabet).cuts for x in samples]
            row[str(length)] = np.mean([bool(cuts) for cuts in found])
        rows.append(row)
    return pandas.DataFrame(rows)


def grid_against_exact(cases: int) -> pandas.DataFrame:
    """Faint changes and short segments, where the posterior is spread over several numbers."""
    rows = []
    for seed in range(cases):
        rng, symbols = np.random.default_rng(seed), 2 + seed % 3
        lengths = np.diff([0, *np.sort(rng.choice(4500, rng.integers(1, 6))), 4500])
        chains = [random_chain(symbols, 1, 100 * seed + j, 0.3) for j in range(len(lengths))]
        x = np.concatenate(
            [
                draw(c, 4500, seed + j)[:n]
                for j, (c, n) in enumerate(zip(chains, lengths, strict=True))
            ]
        )
        grid, exact = (
            jv.segment(x, max_depth=3, max_changes=6, max_candidates=most) for most in (4000, 4500)
        )
        error = abs(grid.posterior_number - exact.posterior_number).max()
        rows.append({"error": error, "same cuts": grid.cuts == exact.cuts})
    return pandas.DataFrame(rows)


def timed(name: str, data: Any, **options: Any) -> tuple[Any, dict[str, Any]]:
    start = time.process_time()
    found = jv.segment(data, **options)
    found.to_frame()
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(name, found, sep="\n", flush=True)
    return found, {
        "data": name,
        "cpu_seconds": seconds,
        "peak_mb": peak / 1024,
        "cuts": len(found.cuts),
    }


def genome(length: int) -> np.ndarray:
    """Two halves of different order-2 chains, with islands of 20,000 and of 300 bases."""
    x = draw(random_chain(4, 2, 1), length, 0).astype(np.int8)
    x[length // 2 :] = draw(random_chain(4, 2, 2), length, 1)[length // 2 :]
    x[length // 5 :][:20_000] = draw(random_chain(4, 2, 3), 20_000, 2)
    x[length * 4 // 5 + 1234 :][:300] = np.resize([0, 1, 3], 300)
    return x


def mosaic(length: int) -> np.ndarray:
    """61 segments, whose order-3 chains differ slightly from a common one."""
    rng, common = np.random.default_rng(0), random_chain(4, 3, 0)
    x, starts = np.zeros(length, np.int8), [0, *np.sort(rng.choice(length, 60))]
    for seed, start in enumerate(starts):
        logits = common.log_probs + rng.normal(0, 0.15, common.probs.shape)
        x[start:] = draw(jv.VLMC.from_logits(common.tree, logits), length, seed)[start:]
    return x


def main() -> None:
    options = parse_options(__doc__, replicates=200, cases=20, length=5_000_000)
    rows, folder = [], os.environ.get("JAXVLMC_REAL_DATA")
    for name, depth, most in (("simian_40", 5, 5), ("enterophage", 10, 10)) if folder else ():
        data = jv.io.read_sequences(Path(str(folder), f"{name}.fasta"))
        rows.append(timed(name, data, max_depth=depth, max_changes=most)[1])
    found, row = timed("simulated genome", genome(options.length), max_depth=6)
    many = timed("mosaic", mosaic(options.length), max_depth=6)[1]
    table = pandas.DataFrame([*rows, row, many])
    save(options.out, "change_points", jv.plot.segments(found), table, table)
    if options.cases:
        errors = grid_against_exact(options.cases)
        print("The grid against the exact posterior:", errors.astype(float).describe(), sep="\n")
    if options.replicates:
        print("Sequences with no change that get a cut:", false_cuts(options.replicates), sep="\n")


if __name__ == "__main__":
    main()
