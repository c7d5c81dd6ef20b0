"""Noise-aware selection with eps estimated: a study, and one fit on four symbols."""

import jax
from study_cases import BINARY, FOUR_SYMBOLS, bic_study, cold_and_warm

import jaxvlmc as jv

KEY = jax.random.key(0)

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
