"""Inference: time against length, beside a dense filter, and with missing bases."""

import argparse
import functools
import importlib.util
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from study_cases import BINARY, cold_and_warm

import jaxvlmc as jv

KEY = jax.random.key(0)


def warm(run: Callable[..., object], *arguments: Any) -> float:
    return cold_and_warm(lambda: run(*arguments))[1]


def full_chain(m: int, depth: int, spread: float = 0.5) -> jv.VLMC:
    logits = spread * np.random.default_rng(0).normal(size=(m**depth, m))
    return jv.VLMC.from_logits(jv.ContextTree(np.ndindex(*(m,) * depth), m), logits)


def lengths() -> None:
    source, sizes = jv.Contaminated(BINARY, jv.Flip(0.1)), (10**5, 4 * 10**5, 16 * 10**5)
    slope = jax.jit(jax.grad(lambda eps, z: jv.Contaminated(BINARY, jv.Flip(eps)).log_prob(z)))
    jobs = {
        "sample": lambda z: source.sample(len(z), key=KEY),
        "log_prob": source.log_prob,
        "its gradient": functools.partial(slope, 0.1),
        "predict_proba": source.predict_proba,
        "denoise": source.denoise,
        "most_probable": source.most_probable,
    }
    z = np.asarray(source.sample(sizes[-1], key=KEY))
    print(f"Nanoseconds a symbol at each of {sizes}, on JAX {jax.__version__}")
    for name, job in jobs.items():
        print(
            f"{name:14}" + "".join(f"{warm(job, z[:n]) / n * 1e9:9.0f}" for n in sizes), flush=True
        )


def dense_scan(initial: Any, matrix: Any, log_likelihoods: Any) -> Any:
    def step(belief: jax.Array, row: jax.Array) -> tuple[jax.Array, jax.Array]:
        weights = belief * jnp.exp(row)
        return weights / weights.sum() @ matrix, jnp.log(weights.sum())

    return jax.lax.scan(step, initial, log_likelihoods)[1].sum()


def beside_a_dense_filter(length: int = 10**6) -> None:
    name, peer = "a dense scan", dense_scan
    if package := importlib.util.find_spec("dynamax"):  # this file alone needs no TensorFlow
        path = Path(package.origin).parent / "hidden_markov_model" / "inference.py"
        hmm_filter = runpy.run_path(str(path))["hmm_filter"]
        name, peer = "dynamax", lambda *model: hmm_filter(*model).marginal_loglik
    print(f"log_prob of {length:,} symbols behind flips: ours, {name}, and the ratio")
    for chain in (BINARY, full_chain(2, 3), full_chain(4, 2), full_chain(2, 6), full_chain(4, 3)):
        source = jv.Contaminated(chain, jv.Flip(0.1, chain.num_symbols))
        machine, nodes = chain.machine(), chain.tree.nodes
        matrix = np.zeros((machine.num_states,) * 2)
        np.add.at(matrix, (np.arange(len(matrix))[:, None], machine.next_state), machine.probs)
        last, z = [nodes.words[node][-1] for node in nodes.states], source.sample(length, key=KEY)
        model = [jnp.asarray(each) for each in (machine.initial, matrix)]
        model.append(jnp.log(source.noise.emission()[last].T)[z])
        np.testing.assert_allclose(source.log_prob(z), jax.jit(peer)(*model), rtol=1e-2)
        ours, theirs = warm(source.log_prob, z), warm(jax.jit(peer), *model)
        sizes = f"{len(matrix):3} states, {chain.num_symbols} symbols"
        print(f"{sizes}{ours:8.3f} s{theirs:8.3f} s{theirs / ours:6.1f}", flush=True)


def missing_bases(length: int = 10**7) -> None:
    x, rng = np.asarray(full_chain(4, 6).sample(length, key=KEY)), np.random.default_rng(0)
    fitted = jv.fit(x, max_depth=10)
    masks = {
        "none missing": np.zeros(length, bool),
        "1% scattered": rng.random(length) < 0.01,
        "1% in runs of 1,000": np.repeat(rng.random(length // 1000) < 0.01, 1000),
    }
    print(f"Scoring {length:,} bases under a depth-10 fit of {len(fitted.tree):,} contexts")
    times = []
    for name, mask in masks.items():
        data = jv.io.Dataset.of(np.where(mask, np.nan, x))
        times.append(warm(lambda data: jv.score(fitted, data).to_numpy(), data))
        print(f"{name:20}{times[-1]:8.2f} s{times[-1] / times[0]:6.1f}", flush=True)


if __name__ == "__main__":
    parts = {"lengths": lengths, "dense": beside_a_dense_filter, "missing": missing_bases}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    for part in parser.parse_args().parts or parts:
        parts[part]()
