"""What users run, at sizes that they use. Each case prepares its data, and returns a call to time.

A call's result is what two devices should agree on.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from bench_deep import comb, letters
from bench_inference import full_chain
from study_cases import BINARY, FOUR_SYMBOLS

import jaxvlmc as jv
from jaxvlmc import scenery

Call = Callable[[], Any]
STEPS = scenery.ExponentialTail(eps=0.1, decay=1.5)


def key(seed: int = 0) -> jax.Array:
    return jax.random.key(seed)


def zeroed(chain: jv.VLMC) -> jv.Contaminated:
    return jv.Contaminated(chain, jv.ZeroInflation(0.05))


def flipped(chain: jv.VLMC, eps: Any = 0.1) -> jv.Contaminated:
    return jv.Contaminated(chain, jv.Flip(eps, chain.num_symbols))


def drawn(source: jv.AbstractSource, length: int, seed: int = 0) -> np.ndarray:
    return np.asarray(source.sample(length, key=key(seed)))


def study(source: Any, depth: int, replicates: int, length: int, rule: Any = None) -> Call:
    sizes = {"max_depth": depth, "replicates": replicates, "length": length, "progress": False}
    return lambda: jv.study(source, rule or jv.BIC(), **sizes, key=key()).cells[0].num_contexts


def sample(length: int) -> Call:
    source = zeroed(BINARY)
    return lambda: source.sample(length, key=key())


def infer(method: str, chain: jv.VLMC, length: int) -> Call:
    return partial(getattr(flipped(chain), method), drawn(flipped(chain), length))


def gradient(chain: jv.VLMC, length: int, batch: int = 1) -> Call:
    z = jax.device_put(drawn(flipped(chain), batch * length).reshape(batch, length))
    slope = jax.grad(lambda eps, z: jax.vmap(flipped(chain, eps).log_prob)(z).sum())
    return partial(jax.jit(slope), 0.2, z)


def fit_kernel(length: int) -> Call:
    z, start = drawn(flipped(BINARY), length), flipped(BINARY, 0.2)
    return lambda: jv.fit_kernel(start, z, train=["kernel", "eps"]).log_likelihood


def random_chains(m: int, length: int, batch: int = 128, depth: int = 24) -> Call:
    def draw(key: jax.Array) -> jax.Array:
        chain_key, sample_key = jax.random.split(key)
        return jv.random_chain(m, depth, 1 - 1 / m, key=chain_key).sample(length, key=sample_key)

    return partial(jax.jit(jax.vmap(draw)), jax.random.split(key(), batch))


def ctw(length: int, batch: int = 128) -> Call:
    x = jax.device_put(drawn(BINARY, batch * length).reshape(batch, length))
    return partial(jax.jit(jax.vmap(jv.CTW(2, 24, 0.5).predict_proba)), x)


def noise_aware_fit(chain: jv.VLMC, depth: int, length: int) -> Call:
    z = drawn(flipped(chain), length)
    return lambda: jv.fit(z, jv.NoiseAware("flip"), max_depth=depth).stats["eps"]


def bootstrap(length: int) -> Call:
    fitted = jv.fit(drawn(FOUR_SYMBOLS, length), max_depth=6)
    return lambda: fitted.bootstrap(200, key=key(), progress=False)["present"].to_numpy()


def compare(length: int) -> Call:
    a, b = (drawn(FOUR_SYMBOLS, length, seed) for seed in (1, 2))
    return lambda: jv.compare(a, b, key=key(), progress=False).p_value


def tightness() -> Call:
    return lambda: jv.theory.tightness(BINARY.tree, jv.ZeroInflation(0.01), key=key()).ratio


def walks(length: int, batch: int) -> Call:
    draw = jax.vmap(lambda key: scenery.simulate(STEPS, length, key=key).record)
    return partial(jax.jit(draw), jax.random.split(key(), batch))


def scenery_likelihood(length: int) -> Call:
    truth = scenery.simulate(STEPS, length, key=key())
    return partial(scenery.log_likelihood, truth.record, truth.visited, STEPS)


def reconstruct(length: int) -> Call:
    truth = scenery.simulate(STEPS, length, key=key())
    record = np.asarray(truth.record)
    warnings.simplefilter("ignore", scenery.UntrustedReconstruction)
    return lambda: (
        scenery.align(scenery.reconstruct(record, progress=False).scenery, truth.visited).right
    )


def new_truth(key: jax.Array) -> jv.ArrayChain:
    return jv.random_chain(2, 6, key=key)


CASES: dict[str, Callable[[], Call]] = {
    "study-small": lambda: study(zeroed(BINARY), 6, 4096, 10**4),
    "study-4096": lambda: study(zeroed(BINARY), 6, 4096, 10**5),
    "study-4097": lambda: study(zeroed(BINARY), 6, 4097, 10**5),
    "study-many": lambda: study(zeroed(BINARY), 6, 10**5, 10**5),
    "study-short": lambda: study(zeroed(BINARY), 6, 10**6, 1000),
    "study-long": lambda: study(zeroed(BINARY), 6, 16, 10**8),
    "study-dna": lambda: study(zeroed(FOUR_SYMBOLS), 6, 4096, 10**5),
    "study-dna-deep": lambda: study(zeroed(FOUR_SYMBOLS), 10, 1024, 10**5),
    "study-comb": lambda: study(comb(40), 48, 64, 10**6),
    "study-letters": lambda: study(letters(), 8, 64, 10**6),
    "study-random": lambda: study(new_truth, 6, 4096, 10**4),
    "study-noise-aware": lambda: study(flipped(BINARY), 5, 200, 10**5, jv.NoiseAware("flip")),
    "sample": lambda: sample(10**8),
    "log-prob": lambda: infer("log_prob", BINARY, 10**6),
    "log-prob-64": lambda: infer("log_prob", full_chain(4, 3), 10**6),
    "log-prob-1024": lambda: infer("log_prob", full_chain(4, 5), 10**5),
    "log-prob-short": lambda: infer("log_prob", BINARY, 2000),
    "predict-proba": lambda: infer("predict_proba", BINARY, 10**6),
    "denoise": lambda: infer("denoise", BINARY, 10**6),
    "denoise-64": lambda: infer("denoise", full_chain(4, 3), 10**6),
    "most-probable": lambda: infer("most_probable", BINARY, 10**6),
    "gradient": lambda: gradient(BINARY, 10**6),
    "gradient-batch": lambda: gradient(BINARY, 1000, 1024),
    "fit-kernel": lambda: fit_kernel(10**5),
    "random-chains": lambda: random_chains(2, 4096),
    "random-chains-short": lambda: random_chains(2, 256),
    "ctw": lambda: ctw(4096),
    "noise-aware-fit": lambda: noise_aware_fit(FOUR_SYMBOLS, 4, 10**5),
    "bootstrap": lambda: bootstrap(10**5),
    "compare": lambda: compare(10**4),
    "tightness": tightness,
    "walks": lambda: walks(10**5, 256),
    "scenery-likelihood": lambda: scenery_likelihood(10**4),
    "reconstruct": lambda: reconstruct(10**4),
}
