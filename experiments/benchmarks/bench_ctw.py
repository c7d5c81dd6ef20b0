"""Random chains and CTW on batches of 128, beside the Python code of Grau-Moya and others.

`--peer` names a clone of google-deepmind/neural_networks_solomonoff_induction, in a folder of that
name. Its generator has only two symbols. Its predictor takes one sequence at a time, so beyond the
first case it is timed on a few and scaled.
"""

import argparse
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd
from study_cases import cold_and_warm, seconds

import jaxvlmc as jv

BATCH, DEPTH = 128, 24
KEYS = jax.random.split(jax.random.key(0), BATCH)


def ours(m: int, length: int, depth: int = DEPTH) -> tuple[Callable[..., Any], Any]:
    """With beta = 1 - 1/m, a node has one split child on average, as in the peer's trees."""
    past = np.zeros(depth, np.int32)

    def draw(key: jax.Array) -> jax.Array:
        chain_key, sample_key = jax.random.split(key)
        chain = jv.random_chain(m, depth, 1 - 1 / m, key=chain_key)
        return chain.sample(length, key=sample_key, past=past)

    predict = jax.vmap(lambda x: jv.CTW(m, depth, 0.5).predict_proba(x, past))
    return jax.jit(jax.vmap(draw)), jax.jit(predict)


def peer_module(folder: Path, name: str) -> Any:
    sys.path.insert(0, str(folder.resolve().parent))
    return importlib.import_module(f"{folder.resolve().name}.{name}")


def compare(m: int, length: int, peer: Path | None) -> dict[str, float]:
    draw, predict = ours(m, length)
    x = draw(KEYS)
    row = {"symbols": m, "length": length, "draw s": cold_and_warm(lambda: draw(KEYS), 15)[1]}
    row["CTW s"] = cold_and_warm(lambda: predict(x))[1]
    if peer is None:
        return row
    if m == 2:
        generator = peer_module(peer, "data.ctw_data_generator").CTWGenerator
        row["draw ratio"] = cold_and_warm(generator(BATCH, length, 0, DEPTH).sample)[1]
        row["draw ratio"] /= row["draw s"]
    predictor = peer_module(peer, "models.ctw").CTWPredictor(DEPTH, batched_update=True)
    count, found = BATCH if (m, length) == (2, 256) else max(1, 2048 // length), []
    one_hot = np.eye(m, dtype=np.uint8)[np.asarray(x[:count])]
    taken = seconds(lambda: found.append(predictor._unroll({}, one_hot, train_mode=True)[0]))
    row["CTW ratio"] = taken * BATCH / count / row["CTW s"]
    return row | {"laws differ by": float(abs(np.exp(found[0]) - predict(x)[:count]).max())}


def growth(length: int, depth: int) -> dict[str, float]:
    draw, predict = ours(2, length, depth)
    x, visits = draw(KEYS)[:16], 16 * length * depth
    memory = predict.lower(x).compile().memory_analysis().temp_size_in_bytes
    warm = cold_and_warm(lambda: predict(x))[1]
    return {"length": length, "depth": depth, "ns": warm / visits * 1e9, "bytes": memory / visits}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, help="the folder of the peer's code")
    peer = parser.parse_args().peer
    rows = [compare(m, length, peer) for length in (256, 4096) for m in (2, 4, 27)]
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.3g}".format, na_rep=""))
    print("\nCTW on 16 binary sequences, for each symbol and level")
    rows = [growth(length, depth) for length in (256, 4096, 40_960) for depth in (24, 48)]
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.3g}".format))
