"""Recovery by NoiseAware, with eps estimated, on named and random trees. Prints a table."""

import argparse
import itertools

import jax
import numpy as np
from _shared import CHAINS, CONTAMINANT
from benchmarks.study_cases import FOUR_SYMBOLS

import jaxvlmc as jv

COMB = CHAINS["comb3"]
LAG_3 = jv.VLMC.from_dict(
    {past: [0.25, 0.75] if past[0] else [0.7, 0.3] for past in itertools.product((0, 1), repeat=3)}
)
STICKY = jv.VLMC.from_dict({"0": [0.95, 0.05], "1": [0.05, 0.95]})
FORBIDDEN = jv.VLMC.from_dict({"1": [1, 0], "10": [0.2, 0.8], "00": [0.6, 0.4]})
THREE = jv.VLMC.from_dict(
    {
        "1": [0.6, 0.2, 0.2],
        "2": [0.15, 0.25, 0.6],
        "00": [0.2, 0.65, 0.15],
        "10": [0.55, 0.3, 0.15],
        "20": [0.2, 0.2, 0.6],
    }
)
CHANNELS = ("zero", "flip")
# name: chain, regimes, noise levels, lengths, replicates, depth
CASES = {
    "comb": (COMB, CHANNELS, (0, 0.05, 0.1, 0.2, 0.3), (10**4, 10**5, 10**6), 200, 5),
    "process": (COMB, ("process",), (0.2,), (10**4, 10**5, 10**6), 100, 5),
    "lag-3": (LAG_3, CHANNELS, (0.1, 0.2), (10**5,), 100, 5),
    "sticky": (STICKY, CHANNELS, (0.1, 0.2), (10**5,), 100, 5),
    "forbidden": (FORBIDDEN, CHANNELS, (0.1, 0.2), (10**5,), 100, 5),
    "three": (THREE, CHANNELS, (0.1, 0.2), (10**5,), 40, 4),
    "four": (FOUR_SYMBOLS, CHANNELS, (0.1, 0.2), (10**5,), 20, 4),
}
RANDOM = {"random-three": 3, "random-four": 4}


def rule(regime: str) -> jv.NoiseAware:
    return jv.NoiseAware(regime, contaminant=CONTAMINANT if regime == "process" else None)


def behind(chain: jv.VLMC, regime: str, eps: float) -> jv.Contaminated:
    return jv.Contaminated(chain, rule(regime).noise(eps, chain.alphabet))


def report(name: str, regime: str, eps: float, length: int, runs: list[dict]) -> None:
    column = {key: np.concatenate([np.ravel(run[key]) for run in runs]) for key in runs[0]}
    error = np.sqrt(np.nanmean((column["eps"] - eps) ** 2))
    shares = (column[key].mean() for key in ("bic", "recovered", "noise_supported"))
    print(
        f"{name:13}{regime:8}{eps:5}{length:11,}{len(column['eps']):9}"
        + "".join(f"{share:11.3f}" for share in shares)
        + f"{error:13.4f}",
        flush=True,
    )


def named(name: str, key: jax.Array) -> None:
    chain, regimes, levels, lengths, replicates, depth = CASES[name]
    sizes = {"length": lengths, "replicates": replicates, "max_depth": depth}
    for regime, eps in itertools.product(regimes, levels):
        rules = {"bic": jv.BIC(), "aware": rule(regime)}
        result = jv.study(behind(chain, regime, eps), rules, **sizes, key=key)
        for plain, cell in zip(result["bic"].cells, result["aware"].cells, strict=True):
            run = cell.stats | {"bic": plain.recovered, "recovered": cell.recovered}
            report(name, regime, eps, cell.length, [run])


def random_chain(rng: np.random.Generator, m: int) -> jv.VLMC:
    """Three to five splits, height at most 3, and no probability below 0.2 / m."""
    leaves = [()]
    for _ in range(rng.integers(3, 6)):
        shallow = [leaf for leaf in leaves if len(leaf) < 3]
        leaf = shallow[rng.integers(len(shallow))]
        leaves = [other for other in leaves if other != leaf] + [(b, *leaf) for b in range(m)]
    return jv.VLMC(jv.ContextTree(leaves, m), 0.8 * rng.dirichlet([1] * m, len(leaves)) + 0.2 / m)


def random(name: str, key: jax.Array, eps: float = 0.2, trees: int = 40) -> None:
    m, rng = RANDOM[name], np.random.default_rng(0)
    chains = [random_chain(rng, m) for _ in range(trees)]
    for regime, length in itertools.product(CHANNELS, (10**5, 10**6)):
        runs = []
        for i, chain in enumerate(chains):
            z = behind(chain, regime, eps).sample(length, key=jax.random.fold_in(key, i))
            counts = jv.count(z, m, 4)
            plain, found = (jv.estimate(counts, each) for each in (jv.BIC(), rule(regime)))
            hits = {"bic": plain.tree == chain.tree, "recovered": found.tree == chain.tree}
            runs.append(found.stats | hits)
        report(name, regime, eps, length, runs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES | RANDOM)}; default all")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print(
        f"{'tree':13}{'noise':8}{'eps':>5}{'length':>11}{'samples':>9}{'BIC':>11}"
        f"{'NoiseAware':>11}{'supported':>11}{'RMSE of eps':>13}"
    )
    for case in arguments.cases or CASES | RANDOM:
        (random if case in RANDOM else named)(case, jax.random.key(arguments.seed))
