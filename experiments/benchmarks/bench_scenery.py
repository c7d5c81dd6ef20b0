"""Time and memory of `reconstruct` with 5 colours, eps 0.1 and decay 1.5, which it learns.

    python experiments/benchmarks/bench_scenery.py [--lengths 1e5 1e6] [--sceneries 3]

Each record is reconstructed twice, and the second run is the warm one. Times are CPU seconds.
Peak memory is that of the whole process so far, compilation included.
"""

import argparse
import resource
import sys
import time

import jax
import numpy as np

from jaxvlmc import scenery


def peak_gigabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--lengths", type=float, nargs="+", default=[1e5, 1e6])
    parser.add_argument("--sceneries", type=int, default=3)
    args = parser.parse_args()
    steps = scenery.ExponentialTail(eps=0.1, decay=1.5)
    print("   length  seed  range  right  edits  first (s)  warm (s)  peak (GB)")
    for length in sorted(map(int, args.lengths)):
        for seed in range(args.sceneries):
            truth = scenery.simulate(steps, length, key=jax.random.key(seed))
            record, seconds = np.asarray(truth.record), []
            for _ in range(2):
                start = time.process_time()
                result = scenery.reconstruct(record, progress=False)
                seconds.append(time.process_time() - start)
            found, size = scenery.align(result.scenery, truth.visited), len(truth.visited)
            print(
                f"{length:9,} {seed:5} {size:6} {found.right:6.3f} "
                f"{found.edit_distance:6} {seconds[0]:10.1f} {seconds[1]:9.1f} "
                f"{peak_gigabytes():10.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
