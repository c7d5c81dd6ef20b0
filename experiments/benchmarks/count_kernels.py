"""The kernels that XLA would launch on a GPU for a study and for inference. No GPU is used.

It needs JAX 0.11 with its CUDA plugin, and a text file with XLA's description of the device. The
result is a count of launches, and says nothing of how long they take.
"""

import argparse
import os
import re
from collections.abc import Callable
from pathlib import Path

os.environ |= {"JAX_PLATFORMS": "cpu", "JAX_SKIP_CUDA_CONSTRAINTS_CHECK": "1"}

import jax
import numpy as np
from bench_inference import full_chain
from device_cases import flipped
from jax.experimental import topologies
from study_cases import BINARY

import jaxvlmc as jv
from jaxvlmc.studies import sizes
from jaxvlmc.studies.trial import Trial

FREE = {"parameter", "get-tuple-element", "tuple", "bitcast", "constant", "opt-barrier"}
FREE |= {"fusion-done"}  # the end of a kernel that was counted at its start
LENGTH = 10**5


def compiled_text(description: str, fn: Callable[..., object], *arguments: object) -> str:
    options = {"platform": "cuda", "target_config": description, "topology": "1x1x1"}
    place = jax.sharding.SingleDeviceSharding(*topologies.get_topology_desc(**options).devices)
    shapes = jax.tree.map(
        lambda leaf: jax.ShapeDtypeStruct(leaf.shape, jax.typeof(leaf).dtype, sharding=place),
        arguments,
    )
    return jax.jit(lambda *arguments: fn(*arguments)).lower(*shapes).compile().as_text()


def launches(text: str, unknown: list[int]) -> int:
    """Loops whose count XLA does not know take theirs from `unknown`, the outermost first."""
    found = re.findall(r"^(ENTRY )?%?([\w.\-]+) \(.*?\{\n(.*?)^\}", text, re.S | re.M)
    bodies = {name: body.splitlines() for _, name, body in found}

    def visit(name: str, unknown: list[int]) -> int:
        total = 0
        for line in bodies[name]:
            kind = (re.findall(r" = .*? ([a-z][a-z\-]*)\(", line) or ["constant"])[0]
            inner = re.findall(r"(?:body|to_apply)=%?([\w.\-]+)", line)
            if kind == "while":
                known = re.findall(r'known_trip_count":\{"n":"(\d+)', line)
                turns, *rest = [*map(int, known), *unknown]
                test = 0 if known else visit(re.findall(r"condition=%?([\w.\-]+)", line)[0], [])
                total += turns * (visit(inner[0], rest) + test)
            else:
                total += visit(inner[0], unknown) if kind == "call" else kind not in FREE
        return total

    return visit(next(name for entry, name, _ in found if entry), unknown)


def studies(description: str, passes: int) -> None:
    source = jv.Contaminated(BINARY, jv.ZeroInflation(0.05))
    for replicates in (4096, 4097, 10**5):
        trial = Trial.prepare(source, [jv.BIC()], [LENGTH], 6, None, replicates, {})
        plan, width = trial.sizes.plan, trial.sizes.width
        tiles, calls = -(-LENGTH // (plan.tile * plan.block_size)), -(-replicates // width)
        keys = jax.random.split(jax.random.key(0), width)
        text = compiled_text(description, lambda trial, keys: trial(keys), trial, keys)
        total = calls * launches(text, [tiles, passes])
        print(
            f"{replicates:,} samples of {LENGTH:,}: {width * plan.segments:,} lanes, {total:,} "
            f"kernels, {total / replicates / LENGTH * 1e6:.1f} for each million symbols"
        )


def inference(description: str, chain: jv.VLMC) -> None:
    z, slope = (
        np.zeros(10**6, np.int32),
        jax.grad(lambda z, eps: flipped(chain, eps).log_prob(z), 1),
    )
    jobs = {
        "log_prob": (flipped(chain).log_prob, z),
        "its gradient": (slope, z, np.float32(0.1)),
        "denoise": (flipped(chain).denoise, z),
    }
    counts = (f"{k} {launches(compiled_text(description, *job), []):,}" for k, job in jobs.items())
    print(f"{len(z):,} symbols, {chain.machine().num_states} states: {', '.join(counts)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("description", type=Path)
    parser.add_argument("--passes", type=int, default=2, help="of the segments, in each tile")
    options = parser.parse_args()
    jax.devices()
    jax.default_backend, sizes.chunk_memory = lambda: "gpu", lambda: 15 * 2**30
    studies(options.description.read_text(), options.passes)
    for chain in (BINARY, full_chain(4, 2), full_chain(4, 3)):
        inference(options.description.read_text(), chain)
