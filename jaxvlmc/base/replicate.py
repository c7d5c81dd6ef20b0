"""Run a function of a key many times, in chunks spread over cores and devices."""

import collections
import math
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import AxisType, Mesh, PartitionSpec

from jaxvlmc.base import hosts
from jaxvlmc.base.checks import as_size, check_key
from jaxvlmc.base.progress import progress_bar

MAX_REPLICATES = 2**31 - 2**24


def replicate(
    fn: Callable[[jax.Array], Any],
    replicates: int | float,
    *,
    key: jax.Array,
    chunk_size: int | None = None,
    progress: bool | None = None,
) -> Any:
    """Stack `fn(jax.random.fold_in(key, i))` for i below `replicates`, as NumPy arrays.

    Work is spread over all cores and local devices, and over all hosts after
    `jax.distributed.initialize`. Every host gets the whole result.

    Args:
        fn: A traceable function of one key that returns any pytree of arrays.
        replicates: How many times to run it.
        key: Replicate i depends on this key and on i alone.
        chunk_size: Replicates per `vmap` call on each device. By default it is fitted to memory.
        progress: Whether to draw a bar. By default, only in a terminal or notebook.
    """
    check_key(key)
    replicates = as_size("replicates", replicates, 1, MAX_REPLICATES)
    share = hosts.share(replicates)
    if chunk_size is None:
        chunk_size = _fitting_chunk_size(fn, len(share), key)
    chunk_size = as_size("chunk_size", chunk_size, 1)
    spans = split_evenly(share, chunk_size)
    parts = []
    with progress_bar("Replicates", len(share), progress) as advance:
        for span, part in run_chunks(fn, spans, key, chunk_size):
            parts.append(part)
            advance(len(span))
    return hosts.gather(jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts), replicates)


def chunk_memory() -> int:
    """The bytes that one chunk may occupy on one device."""
    stats = jax.local_devices()[0].memory_stats()
    return stats["bytes_limit"] // 4 if stats else 2**29


def num_threads() -> int:
    """How many chunks run at once. XLA gives a CPU `scan` one core, so each core gets a chunk."""
    if jax.default_backend() != "cpu":
        return 2  # one chunk computes while the other's results are copied
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, (cores or 1) // jax.local_device_count())


def split_evenly(numbers: range, chunk_size: int) -> list[range]:
    """Spans of at most `chunk_size` replicates per device, sized to keep every thread busy."""
    devices, threads = jax.local_device_count(), num_threads()
    rounds = math.ceil(len(numbers) / (chunk_size * devices * threads))
    size = math.ceil(len(numbers) / (rounds * devices * threads)) * devices
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]


def run_chunks(
    fn: Callable[[jax.Array], Any], spans: list[range], key: jax.Array, width: int
) -> Iterator[tuple[range, Any]]:
    """Yield each span of replicate numbers, in order, with its stacked results.

    Each device takes its share of a span in turn, at most `width` replicates to a `vmap` call.
    Short spans are padded to the longest, so that `fn` is compiled once. If `fn` is a pytree,
    its array leaves are traced, and new values in them cause no new compilation.
    """
    devices = tuple(jax.local_devices())
    share = math.ceil(max(map(len, spans), default=1) / len(devices))
    calls = math.ceil(share / width)
    shape = (len(devices) * calls, math.ceil(share / calls))
    fn = jax.tree.map(lambda leaf: jnp.asarray(leaf) if eqx.is_array(leaf) else leaf, fn)
    x64 = jax.config.read("jax_enable_x64")

    def run(span: range) -> tuple[range, Any]:
        with jax.enable_x64(x64):  # the caller's setting is local to the caller's thread
            stacked = _run_chunk(fn, key, np.asarray(span.start, np.int32), shape, devices)
        return span, jax.tree.map(lambda leaf: np.array(leaf)[: len(span)], stacked)

    return map_ahead(run, spans, num_threads())


# XLA leaves half of an AVX-512 register unused unless asked. Other processors ignore the option.
_WIDE_VECTORS = {"xla_cpu_prefer_vector_width": 512}


@eqx.filter_jit(compiler_options=_WIDE_VECTORS)  # pyright: ignore[reportCallIssue]
def _run_chunk(
    fn: Any, key: jax.Array, start: Any, shape: tuple[int, int], devices: tuple[Any, ...]
) -> Any:
    def run(numbers: jax.Array) -> Any:
        stacked = jax.lax.map(jax.vmap(lambda i: fn(jax.random.fold_in(key, i))), numbers)
        return jax.tree.map(lambda leaf: jax.lax.collapse(leaf, 0, 2), stacked)

    numbers = start + jnp.arange(math.prod(shape), dtype=jnp.int32).reshape(shape)
    if len(devices) == 1:
        return run(numbers)
    mesh = Mesh(np.array(devices), ("replicate",), axis_types=(AxisType.Auto,))
    spec = PartitionSpec("replicate")
    return jax.shard_map(run, mesh=mesh, in_specs=spec, out_specs=spec, check_vma=False)(numbers)


def map_ahead(fn: Callable[[Any], Any], items: Iterable[Any], threads: int) -> Iterator[Any]:
    """An ordered map in threads that queues little work, so that Ctrl-C stops it promptly."""
    pool = ThreadPoolExecutor(threads)
    queued = collections.deque()
    try:
        for item in items:
            queued.append(pool.submit(fn, item))
            if len(queued) > 2 * threads:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _fitting_chunk_size(fn: Any, replicates: int, key: jax.Array) -> int:
    """The preferred chunk size, lowered if the compiler says that it needs too much memory."""
    preferred = 256 if jax.default_backend() == "cpu" else 16_384
    devices = tuple(jax.local_devices())
    size = math.ceil(len(split_evenly(range(replicates), preferred)[0]) / len(devices))
    start = np.zeros((), np.int32)
    lowered = _run_chunk.lower(fn, key, start, (len(devices), size), devices)  # pyright: ignore[reportFunctionMemberAccess]
    memory = lowered.compile().compiled.memory_analysis()
    needed = memory.temp_size_in_bytes + memory.output_size_in_bytes
    return preferred if needed <= chunk_memory() else max(1, size * chunk_memory() // needed)
