"""Share replicates among the processes that `jax.distributed` has joined.

A collective gives up on a process that is 30 seconds late. So each exchange first waits at the
coordinator, which has no time limit and notices a process that has died.
"""

import contextlib
import hashlib
import json
import os
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxvlmc.base.threads import result_of

_MAX_MESSAGE_BYTES = 2**26  # from all processes together


def share(replicates: int, process: int | None = None) -> range:
    """The replicate numbers of one process. Shares are equal in size, so the last may overlap."""
    size = -(-replicates // jax.process_count())
    start = min(size * (jax.process_index() if process is None else process), replicates - size)
    return range(start, start + size)


def agree(settings: Any, what: str) -> None:
    """Wait for every process, and require all to hold the same JSON data."""
    if jax.process_count() == 1:
        return
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).digest()
    digests = _exchange(np.frombuffer(digest, np.uint8))
    others = np.flatnonzero((digests != digests[0]).any(axis=1))
    if others.size:
        raise ValueError(
            f"Processes 0 and {others[0]} differ in {what}. "
            "Run the same program, with the same key, on every host."
        )


@contextlib.contextmanager
def failing_together() -> Iterator[None]:
    """If the block raises on one process, raise on all, so that none is left waiting for it."""
    if jax.process_count() == 1:
        yield
        return
    try:
        yield
    except Exception:
        _exchange(np.ones(1, np.uint8))
        raise
    failed = np.flatnonzero(_exchange(np.zeros(1, np.uint8)))
    if failed.size:
        raise ValueError(f"Process {failed[0]} could not start. Its own message says why.")


def largest(own: list[int]) -> list[int]:
    """For each place in the list, the largest number that any process has there."""
    if jax.process_count() == 1:
        return own
    return _exchange(np.array(own, np.int64).view(np.uint8)).view(np.int64).max(axis=0).tolist()


def gather(own: Any, replicates: int) -> Any:
    """From each process's results for its share, all the results."""
    if jax.process_count() == 1:
        return own
    leaves, structure = jax.tree.flatten(own)
    agree([(leaf.shape, leaf.dtype.name) for leaf in leaves], "the shapes of their results")
    if not leaves:
        return own
    contents = [np.ascontiguousarray(leaf).reshape(-1).view(np.uint8) for leaf in leaves]
    ends = np.cumsum([content.size for content in contents])
    received = np.split(_exchange(np.concatenate(contents)), ends[:-1], axis=1)

    def assemble(leaf: np.ndarray, parts: np.ndarray) -> np.ndarray:
        whole = np.empty((replicates, *leaf.shape[1:]), leaf.dtype)
        for process, part in enumerate(parts):
            whole[share(replicates, process)] = part.view(leaf.dtype).reshape(leaf.shape)
        return whole

    return structure.unflatten(map(assemble, leaves, received))


def _exchange(message: np.ndarray) -> np.ndarray:
    """Every process's bytes, a row each. The messages must be equally long."""
    devices = _one_device_each()
    mesh = Mesh(np.array(devices), ("process",))
    rows, everywhere = (NamedSharding(mesh, PartitionSpec(axis)) for axis in ("process", None))
    received = np.empty((len(devices), message.size), np.uint8)
    size = _MAX_MESSAGE_BYTES // len(devices)
    for start in range(0, message.size, size):
        piece = message[None, start : start + size]
        spread = jax.make_array_from_process_local_data(rows, piece)
        collect = jax.jit(_identity, out_shardings=everywhere).lower(spread).compile()
        _wait_for(devices)
        with _output_to_stderr():
            received[:, start : start + size] = collect(spread).addressable_data(0)
    return received


@contextlib.contextmanager
def _output_to_stderr() -> Iterator[None]:
    """Gloo announces its connections on standard output, where they would spoil a result."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


def _identity(array: jax.Array) -> jax.Array:
    return array


def _one_device_each() -> list[Any]:
    """A CPU if possible: the results are there already, and a task's GPU may be walled off."""
    try:
        devices = jax.devices("cpu")
    except RuntimeError:  # JAX_PLATFORMS leaves it out
        devices = jax.devices()
    first = {device.process_index: device for device in reversed(devices)}
    return [first[process] for process in range(jax.process_count())]


def _wait_for(devices: list[Any]) -> None:
    """Return once the processes of all these devices are here."""
    from jax.experimental.multihost_utils import live_devices

    outcome: Future[int] = Future()

    def wait() -> None:
        try:
            with live_devices(devices) as alive:
                count = len(alive)
            outcome.set_result(count)
        except Exception as error:
            outcome.set_exception(error)

    # In a thread, because Python handles no signal while its main thread is inside JAX.
    threading.Thread(target=wait, daemon=True).start()
    if result_of(outcome) < len(devices):
        raise RuntimeError("Another process has stopped, so its share of the work is missing.")
