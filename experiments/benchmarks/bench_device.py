"""Each hot path on an accelerator and on the same machine's CPU: their times, and how they agree.

Every case has a process of its own. With `--jobs`, that many compile at once, which slows their
first calls. Warm calls always have the machine to themselves.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import numpy as np
from device_cases import CASES, Call
from study_cases import seconds

COLUMNS = ("first s", "warm ms", "CPU ms", "ratio", "differ by")


def warm(run: Call) -> float:
    """The median of up to nine calls, or as many as fill a third of a second."""
    times = [seconds(run)]
    while sum(times) < 1 / 3 and len(times) < 9:
        times.append(seconds(run))
    return float(np.median(times))


def stages(name: str) -> Iterator[list[float]]:
    """The first call on the accelerator; that on the CPU; and the warm calls of both."""
    run, start = CASES[name](), time.perf_counter()
    found = np.asarray(run())
    first = time.perf_counter() - start
    yield []
    with jax.default_device("cpu"):
        twin = CASES[name]()
        expected = np.asarray(twin())
    difference = np.linalg.norm(np.subtract(found, expected, dtype=float))
    difference /= np.linalg.norm(expected.astype(float))
    yield []
    ours = warm(run)
    with jax.default_device("cpu"):
        theirs = warm(twin)
    yield [first, 1e3 * ours, 1e3 * theirs, theirs / ours, float(difference)]


def measure(names: list[str]) -> None:
    command, pipe = [sys.executable, __file__, "--worker"], subprocess.PIPE
    workers = [subprocess.Popen([*command, n], stdin=pipe, stdout=pipe, text=True) for n in names]
    for _ in range(2):
        for worker in workers:
            print(file=worker.stdin, flush=True)
        workers = [worker for worker in workers if worker.stdout.readline()]
    for worker in workers:
        row = json.loads(worker.communicate("\n")[0] or "[]")
        print(f"{worker.args[-1]:22}" + "".join(f"{x:11.4g}" for x in row), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; by default all")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        for _, row in zip(sys.stdin, stages(options.worker), strict=False):
            print(json.dumps(row), flush=True)
    elif jax.default_backend() == "cpu":
        print("JAX finds no accelerator, so there is nothing to compare.")
    else:
        print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}, {os.cpu_count()} cores")
        print(" " * 22 + "".join(f"{column:>11}" for column in COLUMNS))
        names = options.cases or list(CASES)
        for start in range(0, len(names), options.jobs):
            measure(names[start : start + options.jobs])
