"""CPU seconds that `read_sequences` takes on large files, beside another copy of the package.

Each copy reads each file in a process of its own. Libraries are imported beforehand, and the best
of --repeats readings counts.
"""

import argparse
import gzip
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

TIMER = """
import sys, time, dnaio, pandas, xopen, jaxvlmc
def seconds():
    start = time.process_time()
    jaxvlmc.io.read_sequences(sys.argv[1], breaks=[0] if "rain" in sys.argv[1] else None)
    return time.process_time() - start
print(min(seconds() for _ in range(int(sys.argv[2]))))
"""


def files(bases: int, rows: int) -> Iterator[tuple[str, bytes]]:
    rng = np.random.default_rng(0)
    dna = rng.choice(np.frombuffer(b"ACGT", np.uint8), bases).tobytes()
    fasta = b">genome\n" + b"\n".join(dna[i : i + 70] for i in range(0, bases, 70))
    yield "genome.fasta", fasta
    yield "genome.fasta.gz", gzip.compress(fasta, 1)
    reads = [dna[i : i + 100] for i in range(0, bases, 100)]
    yield "reads.fastq", b"".join(b"@r\n%s\n+\n%s\n" % (read, b"I" * len(read)) for read in reads)
    yield "bases.txt", dna
    row, state = np.arange(rows), rng.choice(["dry", "wet", "storm"], rows)
    yield "labels.txt", "\n".join(state).encode()
    moments = np.datetime64("2020-01-01") + np.cumsum(rng.integers(1, 60, rows)).astype("m8[s]")
    days = np.datetime64("2000-01-01") + row % 10_000
    epochs = np.datetime64("2020-01-01") + (30 * row).astype("m8[s]")
    date, _, clock = np.char.partition(epochs.astype(str), "T").T
    oxygen = rng.integers(90, 100, rows)
    tables = {
        "long.csv": {"id": row // 100, "time": row % 100, "state": state},
        "events.csv": {"user": rng.integers(5000, size=rows), "timestamp": moments, "event": state},
        "rain.csv": {
            "station": row // 10_000,
            "date": days,
            "rain": rng.integers(99, size=rows) / 10,
        },
        "epochs.csv": {"date": date, "time": clock, "state": state, "spo2": oxygen},
        "wide.csv": {"id": row} | {f"t{i}": np.roll(state, i) for i in range(1, 5)},
        "paths.csv": {"path": state + " > " + np.roll(state, 1), "count": row % 7 + 1},
    }
    for name, columns in tables.items():
        yield name, pd.DataFrame(columns).to_csv(index=False).encode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="a folder that holds another jaxvlmc/")
    parser.add_argument("--bases", type=float, default=1e7)
    parser.add_argument("--rows", type=float, default=1e6)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    copies = [Path(__file__).parents[2], *filter(None, [args.against])]
    print(f"{'file':16}{'this':>8}{'other' if args.against else '':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files(int(args.bases), int(args.rows)):
            Path(folder, name).write_bytes(content)
            command = [sys.executable, "-c", TIMER, name, str(args.repeats)]
            settings = [os.environ | {"PYTHONPATH": str(copy.resolve())} for copy in copies]
            times = [subprocess.check_output(command, cwd=folder, env=env) for env in settings]
            print(f"{name:16}" + "".join(f"{float(t):8.3f}" for t in times), flush=True)


if __name__ == "__main__":
    main()
