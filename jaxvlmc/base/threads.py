"""Threads that keep every core busy with compiled work."""

import collections
import functools
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import jax

from jaxvlmc.base.devices import local_devices, on_cpu

_SPELL_SECONDS = 0.5


def num_threads() -> int:
    """How many chunks run at once. XLA gives a CPU `scan` one core, so each core gets a chunk."""
    if not on_cpu():
        return 2  # one chunk computes while the other's results are copied
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, (cores or 1) // len(local_devices()))


def result_of(future: Future[Any]) -> Any:
    """Wait in short spells. A signal that comes just before a wait is not handled until it ends."""
    while not future.done():
        wait([future], _SPELL_SECONDS)
    return future.result()


def map_ahead(fn: Callable[[Any], Any], items: Iterable[Any], threads: int) -> Iterator[Any]:
    """An ordered map in threads that queues little work, so that Ctrl-C stops it promptly."""
    idle, queued = _idle_pools(threads, os.getpid()), collections.deque()
    device = jax.default_device.value  # JAX's settings are local to a thread

    def call(item: Any) -> Any:
        with jax.default_device(device):
            return fn(item)

    try:
        pool = idle.pop()
    except IndexError:
        pool = ThreadPoolExecutor(threads, "jaxvlmc")
    try:
        for item in items:
            queued.append(pool.submit(call, item))
            if len(queued) > 2 * threads:
                yield result_of(queued.popleft())
        while queued:
            yield result_of(queued.popleft())
    finally:
        wait([future for future in queued if not future.cancel()])
        idle.append(pool)


@functools.cache
def _idle_pools(threads: int, process: int) -> list[ThreadPoolExecutor]:
    """Starting threads would add a millisecond to each call. A forked process inherits none."""
    return []
