"""Studies at depths that no dense table could hold. Each runs in its own process. Linux only."""

import resource
import subprocess
import sys

import jax
import numpy as np
from study_cases import cold_and_warm

import jaxvlmc as jv


def comb(height: int) -> jv.VLMC:
    """After a run of zeros, a one is rare or very rare, by the parity of the run's length."""
    teeth = {"1" + "0" * run: 0.01 if run % 2 else 0.08 for run in range(height)}
    return jv.VLMC.from_dict({w: [1 - p, p] for w, p in (teeth | {"0" * height: 0.2}).items()})


def letters() -> jv.VLMC:
    """27 symbols, with the root and two of its children split."""
    tree = jv.ContextTree.from_inner([(), (0,), (1,)], 27)
    return jv.VLMC(tree, np.random.default_rng(0).dirichlet(np.full(27, 0.3), len(tree)))


CASES = {"comb": (comb(40), 48, 10**6), "letters": (letters(), 8, 10**6)}


def measure(name: str, replicates: int) -> None:
    (chain, depth, length), found = CASES[name], []
    sizes = {"length": length, "replicates": replicates, "max_depth": depth}

    def run() -> None:
        found.append(jv.study(chain, jv.BIC(), **sizes, key=jax.random.key(0), progress=False))

    cold, warm = cold_and_warm(run, 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{name}, depth {depth}, {replicates} samples of {length:,}: first {cold:.1f} s, warm "
        f"{warm:.1f} s, {peak:.0f} MB, {found[0].recovered.mean():.0%} recovered"
    )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure(sys.argv[1], int(sys.argv[2]))
    else:
        for name in CASES:
            for replicates in ("16", "64"):
                subprocess.run([sys.executable, __file__, name, replicates], check=True)
