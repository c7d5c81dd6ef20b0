"""A whole replicate study beside plain JAX and PyPI vlmc, on the same machine in one run.

The contenders take turns for several rounds, so that a change in the machine's load reaches all.
`--against` adds another copy of this package, in a process of its own. First calls are timed in new
processes.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import vlmc
from study_cases import BINARY, FOUR_SYMBOLS, bic_study, seconds

import jaxvlmc as jv

EPS, ROUNDS = 0.05, 5
PEER_SYMBOLS = 10**6  # the peer fits one sample at a time, so its rate does not depend on this
CASES = [  # chain, depth, length, replicates
    (BINARY, 6, 10**4, 4096),
    (FOUR_SYMBOLS, 6, 10**4, 4096),
    (FOUR_SYMBOLS, 10, 10**5, 256),
    (FOUR_SYMBOLS, 10, 10**4, 1024),
]


def plain_jax(chain: jv.VLMC, depth: int, length: int, replicates: int) -> Callable[[], object]:
    """Simulate, contaminate and count as one would first write it. It estimates no tree."""
    m, height = chain.num_symbols, chain.tree.height
    words = chain.block_law(height + 1).reshape(-1, m)
    logits = jnp.log(words / words.sum(axis=1, keepdims=True))

    def step(past: jax.Array, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        symbol = jax.random.categorical(key, logits[past])
        return (past * m + symbol) % m**height, symbol

    def counts(key: jax.Array) -> jax.Array:
        chain_key, noise_key = jax.random.split(key)
        _, x = jax.lax.scan(step, 0, jax.random.split(chain_key, length))
        z = jnp.where(jax.random.bernoulli(noise_key, EPS, x.shape), 0, x)
        codes = sum(z[lag : length - depth + lag] * m ** (depth - lag) for lag in range(depth + 1))
        return jnp.bincount(codes, length=m ** (depth + 1))

    run, keys = jax.jit(jax.vmap(counts)), jax.random.split(jax.random.key(0), replicates)
    return lambda: run(keys)


def pypi_vlmc(source: jv.Contaminated, depth: int, length: int) -> Callable[[], object]:
    """The BIC fit alone, on samples that are already in Python lists."""
    samples = jv.replicate(
        lambda key: source.sample(length, key=key), PEER_SYMBOLS // length, key=jax.random.key(0)
    ).tolist()

    def fit_all() -> None:
        for sample in samples:
            vlmc.VLMC(source.num_symbols, max_depth=depth, method="bic").fit([sample])

    return fit_all


def turn(run: Callable[[], object]) -> float:
    """The mean time of as many calls as fill a second."""
    seconds(run)  # after a pause, a call that needs much memory is slower
    times = []
    while sum(times) < 1:
        times.append(seconds(run))
    return sum(times) / len(times)


def our_study(case: int) -> Callable[[], object]:
    chain, depth, length, replicates = CASES[case]
    source = jv.Contaminated(chain, jv.ZeroInflation(EPS))
    return lambda: bic_study(source, length, replicates, depth)


def worker(folder: Path, case: int) -> Callable[[], float]:
    """A copy of the package that times its first call, and then a turn each time it is asked."""
    command, pipe = [sys.executable, __file__, "--worker", str(case)], subprocess.PIPE
    environment = os.environ | {"PYTHONPATH": str(folder.resolve())}
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, text=True)
    process.stdout.readline()  # its imports must not compete with another's first call

    def ask() -> float:
        print(file=process.stdin, flush=True)
        return float(process.stdout.readline())

    return ask


def compare(case: int, other: Path | None) -> None:
    chain, depth, length, replicates = CASES[case]
    peer = pypi_vlmc(jv.Contaminated(chain, jv.ZeroInflation(EPS)), depth, length)
    timers = {
        "jv.study, with BIC": worker(Path(__file__).parents[2], case),
        "PyPI vlmc, BIC fit only": lambda: turn(peer) * replicates * length / PEER_SYMBOLS,
    }
    if depth <= 6:  # deeper, these would visit every cell of a table for minutes
        plain = plain_jax(chain, depth, length, replicates)
        timers["plain JAX, counts only"] = lambda: turn(plain)
        timers |= {"the other copy": worker(other, case)} if other else {}
    times = np.array([[timer() for timer in timers.values()] for _ in range(ROUNDS + 1)])
    warm, ratios = np.median(times[1:], axis=0), times[1:] / times[1:, :1]
    table = {
        "first s": [
            np.nan if " only" in name else s for name, s in zip(timers, times[0], strict=True)
        ],
        "warm s": warm,
        "Msymbols/s": replicates * length / warm / 1e6,
        "time / ours": np.median(ratios, axis=0),
        "lowest": ratios.min(axis=0),
        "highest": ratios.max(axis=0),
    }
    print(f"\n{chain.num_symbols} symbols, depth {depth}: {replicates:,} samples of {length:,}")
    print(
        pd.DataFrame(table, index=list(timers)).to_string(float_format="{:.3f}".format, na_rep="")
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="a folder that holds another jaxvlmc/")
    parser.add_argument("--cases", type=int, nargs="+", default=range(len(CASES)))
    parser.add_argument("--worker", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker is None:
        print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}")
        for number in options.cases:
            compare(number, options.against)
    else:
        print("ready", flush=True)
        for asked, _ in enumerate(sys.stdin):
            print((turn if asked else seconds)(our_study(options.worker)), flush=True)
