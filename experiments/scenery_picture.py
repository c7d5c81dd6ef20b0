"""One walk, and its reconstruction lined up with the truth.

    python experiments/scenery_picture.py [--out results] [--seed 0]

Writes scenery_walk.png, scenery_reconstruction.png and scenery_reconstruction.csv (a row per site).
"""

import argparse
from pathlib import Path

import jax
import pandas as pd

import jaxvlmc as jv


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("results"))
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    steps = jv.scenery.ExponentialTail(eps=0.2, decay=1.5)
    truth = jv.scenery.simulate(steps, 10_000, key=jax.random.key(args.seed))
    result = jv.scenery.reconstruct(truth.record, steps)
    wrong = jv.scenery.align(result.scenery, truth.visited).wrong
    table = pd.DataFrame({"colour": result.scenery, "support": result.support, "wrong": wrong})
    table.to_csv(args.out / "scenery_reconstruction.csv", index_label="site", float_format="%.2f")
    jv.plot.walk(truth).savefig(args.out / "scenery_walk.png", dpi=100)
    figure = jv.plot.reconstruction(result, truth.visited)
    figure.savefig(args.out / "scenery_reconstruction.png", dpi=100)
    print(result)


if __name__ == "__main__":
    main()
