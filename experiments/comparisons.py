"""How often `compare` rejects at level 0.05, with one chain and with two.

The first case has the default depth, and the others depth 4.
"""

import time
from typing import Any

import jax
import numpy as np
import pandas
from _shared import CHAINS, COLOURS, new_figure, parse_options, save

import jaxvlmc as jv


def markov(after_0: float, after_1: float) -> jv.VLMC:
    return jv.VLMC.from_dict({"0": [1 - after_0, after_0], "1": [1 - after_1, after_1]})


SPARSE = jv.VLMC.from_dict(
    {"0": [0, 0.7, 0.3], "1": [0.9, 0.05, 0.05], "02": [0.2, 0, 0.8], "2": [0.5, 0.25, 0.25]}
)
DNA = jv.VLMC.from_logits(
    jv.ContextTree(np.ndindex(4, 4), 4), np.random.default_rng(0).normal(0, 0.4, (16, 4))
)
# Both chains, each sample's records and length, and the fraction of symbols that are missing.
CASES = {
    "comb3": (CHAINS["comb3"], CHAINS["comb3"], (1, 1000), (1, 1000), 0),
    "comb3, 20% missing": (CHAINS["comb3"], CHAINS["comb3"], (1, 1000), (1, 1000), 0.2),
    "rare events": (markov(0.02, 0.3), markov(0.02, 0.3), (1, 1000), (1, 1000), 0),
    "forbidden words, 200 and 2,000": (SPARSE, SPARSE, (1, 200), (1, 2000), 0),
    "4 symbols, order 2": (DNA, DNA, (1, 1000), (1, 1000), 0),
    "30 and 60 records of 20": (SPARSE, SPARSE, (30, 20), (60, 20), 0),
    "opposite dependences": (markov(0.4, 0.6), markov(0.6, 0.4), (1, 1000), (1, 1000), 0),
    "0.70 against 0.58": (markov(0.7, 0.4), markov(0.58, 0.4), (1, 1000), (1, 1000), 0),
}


def samples(chain: jv.VLMC, shape: tuple[int, int], missing: float, pairs: int, seed: int) -> Any:
    keys = jax.random.split(jax.random.key(seed), pairs * shape[0])
    x = np.asarray(jax.vmap(lambda key: chain.sample(shape[1], key=key))(keys))
    holes = np.random.default_rng(seed).random(x.shape) < missing
    return np.where(holes, np.nan, x).reshape(pairs, *shape)


def main() -> None:
    options = parse_options(__doc__, pairs=1000, resamples=99)
    (figure, (ax,)), rows = new_figure(1), []
    for number, (name, (first, second, *shapes, missing)) in enumerate(CASES.items()):
        pairs = options.pairs if np.array_equal(first.probs, second.probs) else options.pairs // 5
        a = samples(first, shapes[0], missing, pairs, 2 * number)
        b = samples(second, shapes[1], missing, pairs, 2 * number + 1)
        start, keys = time.process_time(), jax.random.split(jax.random.key(100 + number), pairs)
        settings: dict[str, Any] = {"resamples": options.resamples, "progress": False}
        settings["max_depth"] = 4 if number else None
        found = [
            jv.compare(x, y, key=key, **settings) for x, y, key in zip(a, b, keys, strict=True)
        ]
        p_values = np.array([each.p_value for each in found])
        rows.append(
            {
                "case": name,
                "method": found[0].method,
                "rejected": np.mean(p_values <= 0.05),
                "log factor above 0": np.mean([each.log_bayes_factor > 0 for each in found]),
                "cpu_seconds": (time.process_time() - start) / pairs,
            }
        )
        print(rows[-1], flush=True)
        ax.ecdf(p_values, label=name, color=COLOURS[number % 5], ls="-" if number < 5 else "--")
    ax.set(xlabel="level", ylabel="share rejected")
    ax.legend(frameon=False, fontsize=8)
    save(options.out, "comparisons", figure, pandas.DataFrame(rows), rows)


if __name__ == "__main__":
    main()
