"""Noise-aware selection with eps estimated: a study, and two fits on four symbols."""

import resource
import time

import jax
import numpy as np
from study_cases import BINARY, FOUR_SYMBOLS, bic_study, cold_and_warm

import jaxvlmc as jv

KEY = jax.random.key(0)


def deep_fit() -> None:
    """A comb of height 6. Each context favours 0, and one other symbol."""
    tree = jv.ContextTree.from_inner([(0,) * length for length in range(6)], 4)
    favourite = np.eye(4)[[1 + (word[0] + len(word)) % 3 for word in tree.words]]
    chain = jv.VLMC(tree, [0.4, 0.1, 0.1, 0.1] + 0.3 * favourite)
    z = np.asarray(jv.Contaminated(chain, jv.Flip(0.05, 4)).sample(10**6, key=KEY))
    start = time.perf_counter()
    fitted = jv.fit(z, jv.NoiseAware("flip"), max_depth=8)
    print(
        f"One fit, 4 symbols, depth 8, 10^6 symbols: {time.perf_counter() - start:.0f} s, "
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB at most. "
        f"Tree of {len(tree)} contexts recovered: {fitted.tree == tree}; "
        f"eps {fitted.stats['eps']:.4f}; plain BIC has {len(fitted.clean.tree)} contexts"
    )


if __name__ == "__main__":
    z = jax.device_get(jv.Contaminated(FOUR_SYMBOLS, jv.Flip(0.1, 4)).sample(100_000, key=KEY))
    cold, warm = cold_and_warm(lambda: jv.fit(z, jv.NoiseAware("flip"), max_depth=4), repeats=1)
    print(f"One fit, 4 symbols, depth 4, 10^5 symbols: {cold:.1f} s at first, {warm:.1f} s warm")

    source = jv.Contaminated(BINARY, jv.Flip(0.1))
    sizes = {"length": 100_000, "replicates": 200, "max_depth": 5, "progress": False}
    cold, warm = cold_and_warm(lambda: jv.study(source, jv.NoiseAware("flip"), **sizes, key=KEY))
    _, plain = cold_and_warm(lambda: bic_study(source, 100_000, 200, 5))
    print(
        f"A study, binary, depth 5, 200 samples of 10^5: {cold:.1f} s at first, {warm:.1f} s warm, "
        f"{warm / plain:.0f} times as long as with BIC"
    )
    deep_fit()
