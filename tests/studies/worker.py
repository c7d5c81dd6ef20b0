"""One process of the tests of scale: python -m tests.studies.worker OUT [PORT PROCESS]."""

import sys

import jax
import numpy as np

import jaxvlmc as jv


def results():
    chain = jv.VLMC.from_dict({"1": [0.7, 0.3], "10": [0.3, 0.7], "00": [0.5, 0.5]})
    source, key = jv.Contaminated(chain, jv.ZeroInflation(0.1)), jax.random.key(4)
    found = jv.study(source, jv.Threshold(0.05), length=501, replicates=7, max_depth=4, key=key)
    few = jv.replicate(lambda key: jax.random.bits(key, (2,), "uint32"), 1, key=key)
    many = jv.replicate(lambda key: jax.random.bits(key, (2,), "uint32"), 23, key=key, chunk_size=2)
    return {"masks": found.cells[0].masks, "few": few, "many": many}


if __name__ == "__main__":
    out, *cluster = sys.argv[1:]
    if cluster:
        address = f"127.0.0.1:{cluster[0]}"
        jax.distributed.initialize(address, 2, int(cluster[1]), coordinator_bind_address=address)
    np.savez(out, devices=jax.device_count(), **results())
