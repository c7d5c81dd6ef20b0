"""How a study's time and memory change with cores, size, regime and depth. Linux only."""

import json
import os
import resource
import subprocess
import sys

import jax
import numpy as np
from study_cases import BINARY, FOUR_SYMBOLS, bic_study, cold_and_warm

import jaxvlmc as jv

SOURCE = jv.Contaminated(BINARY, jv.ZeroInflation(0.05))


def in_new_process(length: int, replicates: int, cores: list[int]) -> tuple[float, float]:
    """Warm seconds and peak megabytes."""
    command = ["taskset", "-c", ",".join(map(str, cores)), sys.executable, __file__]
    done = subprocess.run([*command, str(length), str(replicates)], capture_output=True, check=True)
    return json.loads(done.stdout)


def measure_self(length: int, replicates: int) -> None:
    repeats = 1 if length * replicates > 2e9 else 5
    _, warm = cold_and_warm(lambda: bic_study(SOURCE, length, replicates, 6), repeats)
    print(json.dumps([warm, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024]))


def sizes() -> None:
    cores = sorted(os.sched_getaffinity(0))
    pairs = [[in_new_process(10_000, 100_000, c)[0] for c in ([i], cores)] for i in cores[:2] * 2]
    one, every = np.median(pairs, axis=0)
    print(f"Seconds on one core and on all:\n{np.round(pairs, 2)}")
    print(f"In the median, {len(cores)} cores are {one / every:.2f} times as fast as one\n")
    print(f"{'length':>12}{'replicates':>12}{'warm s':>9}{'Msymbols/s':>12}{'peak MB':>9}")
    cases = [(10**4, 10**4), (10**5, 10**4), (10**6, 10**4), (10**4, 10**5), (10**4, 10**6)]
    for length, replicates in [*cases, (100, 10**6), (10**8, 2)]:
        warm, peak = in_new_process(length, replicates, cores)
        rate = length * replicates / warm / 1e6
        print(f"{length:12,}{replicates:12,}{warm:9.2f}{rate:12.0f}{peak:9.0f}")


def regimes() -> None:
    print("\nMillion symbols a second, 512 samples of 100,000 (64 at 4 symbols, depth 10)")
    print(f"{'':20}" + "".join(f"{f'depth {depth}':>10}" for depth in (3, 6, 10)))
    for chain in (BINARY, FOUR_SYMBOLS):
        m = chain.num_symbols
        noises = {
            "zero": jv.ZeroInflation(0.05),
            "flip": jv.Flip(0.05, m),
            "channel": jv.Channel(0.9 * np.eye(m) + 0.1 / m),
            "process": jv.ProcessContamination(0.05, chain.truncate(1)),
        }
        for name, noise in noises.items():
            rates = [rate_at(jv.Contaminated(chain, noise), depth) for depth in (3, 6, 10)]
            print(f"{f'{m} symbols, {name}':20}" + "".join(f"{rate:10.0f}" for rate in rates))


def rate_at(source: jv.Contaminated, depth: int) -> float:
    replicates = 512 if source.num_symbols**depth < 10**5 else 64
    _, warm = cold_and_warm(lambda: bic_study(source, 100_000, replicates, depth))
    return 0.1 * replicates / warm


def one_chain() -> None:
    _, warm = cold_and_warm(lambda: SOURCE.sample(10**8, key=jax.random.key(0)))
    print(f"\nOne stored sample of 10^8 symbols: {warm:.2f} s")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure_self(*map(int, sys.argv[1:]))
    else:
        sizes()
        regimes()
        one_chain()
