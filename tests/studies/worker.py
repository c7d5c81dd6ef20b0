"""One process of the tests of scale: python -m tests.studies.worker SCENE FOLDER PORT PROCESS."""

import math
import sys
import time
from concurrent.futures import Future
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

import jaxvlmc as jv
from jaxvlmc.base import hosts
from jaxvlmc.base import replicate as replicating
from jaxvlmc.base.threads import result_of
from jaxvlmc.studies import folder as saving
from jaxvlmc.studies import study as studying

LATE_SECONDS = 40


def key(seed=4):
    return jax.random.key(seed)


def study(seed=4, **options):
    chain = jv.VLMC.from_dict({"1": [0.7, 0.3], "10": [0.3, 0.7], "00": [0.5, 0.5]})
    sizes = {"length": 501, "replicates": 23, "max_depth": 3, "chunk_size": 2}
    return jv.study(chain, jv.Threshold(0.05), key=key(seed), **sizes, **options)


def draw(key):
    bits = jax.random.bits(key, (3,), "uint32")
    return {"bits": bits, "odd": bits[0] % 2 == 1, "none": bits.astype(jnp.float16)[:0]}


def results(out=None):
    many = jv.replicate(draw, 23, key=key(), chunk_size=2)
    few = jv.replicate(draw, 1, key=key(), chunk_size=2)["bits"]
    return {"masks": study(out=out).cells[0].trees, "few": few} | many


def around_chunks(engine, wrap):
    run_chunks = engine.run_chunks
    engine.run_chunks = lambda *arguments, **options: wrap(run_chunks(*arguments, **options))


def refusal(call):
    try:
        call()
    except ValueError as error:
        return str(error)
    return "accepted"


def ordinary(folder, process):
    """Results, then two mistakes, and then a study that only SIGTERM can end."""
    hosts._MAX_MESSAGE_BYTES = 256  # so that results travel in several pieces
    found = results(folder / "whole")
    found["other_key"] = refusal(lambda: study(seed=process))
    found["other_replicate"] = refusal(
        lambda: jv.replicate(draw, 23 + process, key=key(), chunk_size=2)
    )
    found["one_fails"] = refusal(lambda: study(out=folder / ("new", "foreign")[process]))
    np.savez(folder / f"{process}.npz", devices=jax.local_device_count(), **found)

    def stall(chunks):
        if process == 0:
            yield from chunks
            print("finished", flush=True)
            return
        span, columns = next(chunks)
        yield span, columns
        print(len(span), flush=True)
        result_of(Future())

    saving._SAVE_SECONDS = math.inf
    around_chunks(studying, stall)
    study(out=folder / "stopped")


def late(folder, process):
    """Process 1 enters late. It finishes late in `replicate`, and process 0 does so in `study`."""

    def dawdle(chunks):
        yield from chunks
        time.sleep(delays.pop() if delays else 0)

    delays = [LATE_SECONDS]
    around_chunks((studying, replicating)[process], dawdle)
    jax.devices()  # JAX itself waits only two minutes for this
    time.sleep(LATE_SECONDS * process)
    unsaved = study().cells[0].trees
    np.savez(folder / f"{process}.npz", unsaved=unsaved, **results(folder / "whole"))


if __name__ == "__main__":
    scene, folder, port, process = sys.argv[1:]
    address = f"127.0.0.1:{port}"
    jax.distributed.initialize(
        address,
        2,
        int(process),
        cluster_detection_method="deactivate",
        coordinator_bind_address=address,
    )
    {"ordinary": ordinary, "late": late}[scene](Path(folder), int(process))
