"""Time `jv.fit` beside PyPI vlmc, with its peak memory, growth and first-run time. Linux only.

Each measurement runs in a process of its own. The English text is the prose of Python's standard
library (its reference topics and docstrings), unless --text names a file.
"""

import argparse
import ast
import json
import os
import re
import resource
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np

LETTERS = " abcdefghijklmnopqrstuvwxyz"


def four_letters(length: int) -> np.ndarray:
    """Letters that often repeat the one three steps back. The true tree has 64 contexts."""
    rng = np.random.default_rng(0)
    steps = rng.integers(8, size=length + -length % 3, dtype=np.uint8)
    steps *= steps < 4
    return (np.cumsum(steps.reshape(-1, 3), axis=0, dtype=np.uint8) % 4).ravel()[:length]


def library_prose() -> Iterator[str]:
    yield from dict.fromkeys(topics.values())
    root = Path(sysconfig.get_path("stdlib"))
    packages = ("asyncio", "email", "http", "importlib", "logging", "tkinter", "unittest", "urllib")
    paths = sorted(root.glob("*.py")) + sorted(p for n in packages for p in root.glob(f"{n}/*.py"))
    for path in paths:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                yield ast.get_docstring(node) or ""


def english(length: int, file: Path | None) -> np.ndarray:
    parts, size = [], 0
    for part in library_prose() if file is None else [file.read_text(errors="ignore")]:
        parts += (words := re.findall("[a-z]+", part.lower()))
        if (size := size + sum(map(len, words)) + len(words)) > length:
            return np.array([LETTERS.index(c) for c in " ".join(parts)[:length]], np.uint8)
    raise SystemExit(f"The text has {size:,} letters and spaces, and {length:,} are needed.")


def measure_self(library: str, file: str, depth: str) -> None:
    """Print the warm seconds, the contexts found and the peak megabytes of this process."""
    x = np.load(file)
    if library == "jaxvlmc":
        import jaxvlmc as jv

        def run(data: np.ndarray) -> int:
            return len(jv.fit(data, jv.BIC(), max_depth=int(depth)).tree)

        data, repeats = x, 3 if len(x) <= 10**7 else 1
    else:
        import vlmc

        def run(data: list[int]) -> int:
            model = vlmc.VLMC(size, max_depth=int(depth), method="bic")
            model.fit([data])
            return model.context_count

        size, data, repeats = int(x.max()) + 1, x.tolist(), 3 if len(x) <= 10**6 else 1
    run(data[:10_000])
    seconds = []
    for _ in range(repeats):
        start, contexts = time.perf_counter(), run(data)
        seconds.append(time.perf_counter() - start)
    # Unlike ru_maxrss, this peak does not inherit the parent's.
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    print(json.dumps([float(np.median(seconds)), contexts, int(peak) / 1024]))


def measure(library: str, x: np.ndarray, depth: int, folder: Path) -> list[float]:
    np.save(folder / "x.npy", x)
    command = [sys.executable, __file__, "--measure", library, str(folder / "x.npy"), str(depth)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def beside_the_peer(scale: float, text: Path | None, folder: Path) -> None:
    print(
        f"{'BIC fit':28}{'jaxvlmc s':>10}{'vlmc s':>9}{'ratio':>7}{'MB':>6}{'vlmc MB':>9}  contexts"
    )
    for name, x, depth in (
        ("4 letters", four_letters(int(scale * 10**7)), 10),
        ("English", english(int(scale * 10**6), text), 8),
    ):
        ours, peer = (measure(library, x, depth, folder) for library in ("jaxvlmc", "vlmc"))
        print(
            f"{f'{name}, {len(x):.0e}, depth {depth}':28}{ours[0]:10.3f}{peer[0]:9.2f}"
            f"{peer[0] / ours[0]:7.1f}{ours[2]:6.0f}{peer[2]:9.0f}  {ours[1]} and {peer[1]}"
        )


def growth(scale: float, folder: Path) -> None:
    print(f"\n{'4 letters, depth 10':28}{'seconds':>10}{'ns a symbol':>13}{'MB':>6}")
    for length in (int(scale * n) for n in (1e6, 1e7, 3e7, 1e8)):
        seconds, _, peak = measure("jaxvlmc", four_letters(length), 10, folder)
        print(f"{length:<28,}{seconds:10.3f}{seconds / length * 1e9:13.1f}{peak:6.0f}")


def first_run(folder: Path) -> None:
    bases = "".join("ACGT"[symbol] for symbol in four_letters(30_000))
    (folder / "genome.fasta").write_text(f">simulated\n{bases}\n")
    uncached = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    print(f"\n{'jaxvlmc fit, 30,000 bases':28}{'seconds':>10}{'CPU s':>9}")
    for method in ("bic", "kl", "bayes"):
        command = [sys.executable, "-m", "jaxvlmc", "fit", "genome.fasta", "--method", method]
        start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(command, cwd=folder, env=uncached, stdout=subprocess.DEVNULL, check=True)
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
        print(f"{'--method ' + method:28}{time.perf_counter() - start:10.2f}{cpu:9.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path, help="a file of at least a million English letters")
    parser.add_argument("--scale", type=float, default=1, help="a factor on every length")
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return measure_self(*options.measure)
    with tempfile.TemporaryDirectory() as folder:
        beside_the_peer(options.scale, options.text, Path(folder))
        growth(options.scale, Path(folder))
        first_run(Path(folder))


if __name__ == "__main__":
    main()
