"""A whole replicate study beside plain JAX and PyPI vlmc, on the same machine in one run."""

import jax
import jax.numpy as jnp
import numpy as np
import vlmc
from study_cases import BINARY, FOUR_SYMBOLS, bic_study, cold_and_warm

import jaxvlmc as jv

EPS, LENGTH, REPLICATES, DEPTH = 0.05, 10_000, 4096, 6
PEER_REPLICATES = 512  # the peer fits one sample at a time, so its rate does not depend on this


def plain_jax(chain: jv.VLMC) -> tuple[float, float]:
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
        codes = sum(z[lag : LENGTH - DEPTH + lag] * m ** (DEPTH - lag) for lag in range(DEPTH + 1))
        return jnp.bincount(codes, length=m ** (DEPTH + 1))

    run, keys = jax.jit(jax.vmap(counts)), jax.random.split(jax.random.key(0), REPLICATES)
    return cold_and_warm(lambda: run(keys), repeats=1)


def pypi_vlmc(source: jv.Contaminated) -> float:
    """The BIC fit alone, on samples that are already in Python lists."""
    samples = jv.replicate(
        lambda key: source.sample(LENGTH, key=key), PEER_REPLICATES, key=jax.random.key(0)
    ).tolist()

    def fit_all() -> None:
        for sample in samples:
            vlmc.VLMC(source.num_symbols, max_depth=DEPTH, method="bic").fit([sample])

    return cold_and_warm(fit_all)[1] * REPLICATES / PEER_REPLICATES


def random_bits(source: jv.Contaminated) -> tuple[float, float]:
    """As many 32-bit words as the study uses, three a block, from `jax.random` on all cores."""
    shape = (3 * LENGTH // source.block_size,)

    def draw(key: jax.Array) -> jax.Array:
        return jax.random.bits(key, shape, jnp.uint32).max()

    return cold_and_warm(
        lambda: jv.replicate(draw, REPLICATES, key=jax.random.key(0), chunk_size=64)
    )


def compare(name: str, chain: jv.VLMC) -> None:
    source = jv.Contaminated(chain, jv.ZeroInflation(EPS))
    ours = cold_and_warm(lambda: bic_study(source, LENGTH, REPLICATES, DEPTH), repeats=9)
    rows = {
        "jv.study, with BIC": ours,
        "plain JAX, counts only": plain_jax(chain),
        "PyPI vlmc, BIC fit only": (np.nan, pypi_vlmc(source)),
        "jax.random.bits only": random_bits(source),
    }
    print(f"\n{name}: {REPLICATES:,} samples of {LENGTH:,}, zero inflation {EPS}, depth {DEPTH}")
    print(f"{'':24}{'compile s':>10}{'warm s':>9}{'Msymbols/s':>12}{'time / ours':>13}")
    for label, (cold, warm) in rows.items():
        compiling = "" if np.isnan(cold) else f"{max(cold - warm, 0):.1f}"
        rate = REPLICATES * LENGTH / warm / 1e6
        print(f"{label:24}{compiling:>10}{warm:9.3f}{rate:12.0f}{warm / ours[1]:13.2f}")


if __name__ == "__main__":
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}")
    compare("Binary", BINARY)
    compare("Four symbols", FOUR_SYMBOLS)
