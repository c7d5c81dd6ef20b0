"""How often a default NoiseAware fit claims noise, and how often its interval holds the truth."""

import argparse
import itertools
from collections.abc import Iterable

import jax
import numpy as np
from _clean_families import FADING, FAMILIES, fading
from _shared import CHAINS
from benchmarks.study_cases import FOUR_SYMBOLS

import jaxvlmc as jv

LENGTHS = (3650, 20_000, 100_000)
KINDS = ("zero", "flip")


def fading_bases(strengths: list[float]) -> jv.VLMC:
    """Each lag adds a random table to the logits, scaled by its strength."""
    tables = np.random.default_rng(0).normal(size=(len(strengths), 4, 4))
    tree = jv.ContextTree(list(np.ndindex(*(4,) * len(strengths))), 4)
    lags = np.arange(len(strengths))
    return jv.VLMC.from_logits(tree, [strengths @ tables[lags, w[::-1]] for w in tree.words])


HIDDEN = {
    "fading, depth 4": FADING,
    "fading, depth 5": fading(0.1, [0.4, 0.2, 0.1, 0.05, 0.03]),
    "the manual's": CHAINS["comb3"],
    "sticky": jv.VLMC.from_dict({"0": [0.95, 0.05], "1": [0.05, 0.95]}),
    "4 symbols": FOUR_SYMBOLS,
    "4 symbols, fading": fading_bases([0.8, 0.3, 0.1]),
}


def clean(names: Iterable[str], samples: int, seed: int) -> None:
    print(f"Claims of noise in {samples} clean samples, for {KINDS}, at each of {LENGTHS}")
    for name in names:
        claims, family, number = [], FAMILIES[name], list(FAMILIES).index(name)
        for kind, length in itertools.product(KINDS, LENGTHS):
            rng = np.random.default_rng([seed, number, length])
            fits = (jv.fit(family(length, rng), jv.NoiseAware(kind)) for _ in range(samples))
            claims.append(sum(fitted.stats["noise_supported"] for fitted in fits))
        print(f"{name:24}" + "".join(f"{count:5}" for count in claims), flush=True)


def noisy(cells: Iterable[tuple[str, str, int]], samples: int, seed: int, eps: float = 0.1) -> None:
    print(f"Of {samples} samples with eps = {eps}: covered, claimed, and the median interval")
    for name, kind, length in cells:
        rule, chain = jv.NoiseAware(kind), HIDDEN[name]
        source = jv.Contaminated(chain, rule.noise(eps, chain.alphabet))
        keys = jax.random.split(jax.random.fold_in(jax.random.key(seed), length), samples)
        fits = [jv.fit(np.asarray(source.sample(length, key=key)), rule) for key in keys]
        low, high = np.transpose([fitted.eps_interval() for fitted in fits])
        claims = sum(fitted.stats["noise_supported"] for fitted in fits)
        print(
            f"{name:18}{kind:6}{length:11,}{((low <= eps) & (eps <= high)).sum():5}{claims:5}"
            f"{np.median(low):8.3f} to {np.median(high):.3f}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="clean, coverage or power; by default all")
    parser.add_argument("--samples", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--hidden", nargs="+", default=HIDDEN, help="the chains for coverage")
    parser.add_argument("--families", nargs="+", default=FAMILIES, help="the clean ones")
    options = parser.parse_args()
    sizes, parts = (options.samples, options.seed), options.parts or ["power", "coverage", "clean"]
    if "power" in parts:
        noisy([("the manual's", "flip", 10**6), ("fading, depth 4", "flip", 10**6)], *sizes)
    if "coverage" in parts:
        noisy(itertools.product(options.hidden, KINDS, LENGTHS), *sizes)
    if "clean" in parts:
        clean(options.families, *sizes)
