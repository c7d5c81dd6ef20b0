"""A whole replicate study beside plain JAX and PyPI vlmc, on the same machine in one run.

The contenders take turns for several rounds, so that a change in the machine's load reaches all.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import vlmc
from study_cases import BINARY, FOUR_SYMBOLS, bic_study, seconds

import jaxvlmc as jv

EPS, LENGTH, REPLICATES = 0.05, 10_000, 4096
ROUNDS = 5
PEER_REPLICATES = 512  # the peer fits one sample at a time, so its rate does not depend on this


def plain_jax(chain: jv.VLMC, depth: int) -> Callable[[], object]:
    """Simulate, contaminate and count as one would first write it. It estimates no tree."""
    m, height = chain.num_symbols, chain.tree.height
    words = chain.block_law(height + 1).reshape(-1, m)
    logits = jnp.log(words / words.sum(axis=1, keepdims=True))

    def step(past: jax.Array, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        symbol = jax.random.categorical(key, logits[past])
        return (past * m + symbol) % m**height, symbol

    def counts(key: jax.Array) -> jax.Array:
        chain_key, noise_key = jax.random.split(key)
        _, x = jax.lax.scan(step, 0, jax.random.split(chain_key, LENGTH))
        z = jnp.where(jax.random.bernoulli(noise_key, EPS, x.shape), 0, x)
        codes = sum(z[lag : LENGTH - depth + lag] * m ** (depth - lag) for lag in range(depth + 1))
        return jnp.bincount(codes, length=m ** (depth + 1))

    run, keys = jax.jit(jax.vmap(counts)), jax.random.split(jax.random.key(0), REPLICATES)
    return lambda: run(keys)


def pypi_vlmc(source: jv.Contaminated, depth: int) -> Callable[[], object]:
    """The BIC fit alone, on samples that are already in Python lists."""
    samples = jv.replicate(
        lambda key: source.sample(LENGTH, key=key), PEER_REPLICATES, key=jax.random.key(0)
    ).tolist()

    def fit_all() -> None:
        for sample in samples:
            vlmc.VLMC(source.num_symbols, max_depth=depth, method="bic").fit([sample])

    return fit_all


def random_bits(source: jv.Contaminated) -> Callable[[], object]:
    """As many 32-bit words as the study uses, four a block, from `jax.random` on all cores."""
    shape = (4 * LENGTH // source.block_size,)

    def draw(key: jax.Array) -> jax.Array:
        return jax.random.bits(key, shape, jnp.uint32).max()

    return lambda: jv.replicate(draw, REPLICATES, key=jax.random.key(0), chunk_size=64)


def turn(run: Callable[[], object]) -> float:
    """The mean time of as many calls as fill two seconds."""
    seconds(run)  # after a pause, a call that needs much memory is slower
    times = []
    while sum(times) < 2:
        times.append(seconds(run))
    return sum(times) / len(times)


def compare(name: str, chain: jv.VLMC, depth: int) -> None:
    source = jv.Contaminated(chain, jv.ZeroInflation(EPS))
    runs = {
        "jv.study, with BIC": lambda: bic_study(source, LENGTH, REPLICATES, depth),
        "jax.random.bits only": random_bits(source),
        "plain JAX, counts only": plain_jax(chain, depth),
        "PyPI vlmc, BIC fit only": pypi_vlmc(source, depth),
    }
    first = [seconds(run) for run in runs.values()]
    times = np.array([first, *([turn(run) for run in runs.values()] for _ in range(ROUNDS))])
    times[:, -1] *= REPLICATES / PEER_REPLICATES
    warm, ratios = np.median(times[1:], axis=0), times[1:] / times[1:, :1]
    table = {
        "compile s": [*(times[0] - warm)[:-1], np.nan],
        "warm s": warm,
        "Msymbols/s": REPLICATES * LENGTH / warm / 1e6,
        "time / ours": np.median(ratios, axis=0),
        "lowest": ratios.min(axis=0),
        "highest": ratios.max(axis=0),
    }
    print(f"\n{name}: {REPLICATES:,} samples of {LENGTH:,}, zero inflation {EPS}, depth {depth}")
    print(pd.DataFrame(table, index=list(runs)).to_string(float_format="{:.3f}".format, na_rep=""))


if __name__ == "__main__":
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}")
    compare("Binary", BINARY, depth=6)
    compare("Four symbols", FOUR_SYMBOLS, depth=4)
    compare("Four symbols", FOUR_SYMBOLS, depth=6)
