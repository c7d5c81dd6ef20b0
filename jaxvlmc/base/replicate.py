"""Run a function of a key many times, in chunks spread over cores and devices."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import AxisType, Mesh, PartitionSpec

from jaxvlmc.base import hosts
from jaxvlmc.base.checks import as_size, check_key
from jaxvlmc.base.cluster import on_termination
from jaxvlmc.base.devices import local_devices, on_cpu
from jaxvlmc.base.keys import fold_in_each, generator, one_key_at_a_time
from jaxvlmc.base.progress import progress_bar
from jaxvlmc.base.threads import map_ahead, num_threads

MAX_REPLICATES = 2**31 - 2**24

_COMPILER_OPTIONS = {
    # XLA leaves half of an AVX-512 register unused unless asked.
    "xla_cpu_prefer_vector_width": 512,
    # Every core has a chunk, so a look-up in a large table gains nothing by waking another.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    # Hosts that resume have different chunks to compile, so none may wait for another's tuning.
    "xla_gpu_shard_autotuning": False,
}


def replicate(
    fn: Callable[[jax.Array], Any],
    replicates: int | float,
    *,
    key: jax.Array,
    chunk_size: int | None = None,
    progress: bool | None = None,
) -> Any:
    """Stack `fn(jax.random.fold_in(key, i))` for i below `replicates`, as NumPy arrays.

    Work is spread over all cores and local devices, and over all hosts after `join_hosts` or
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
    with on_termination():
        call = [replicates, generator(key), jax.random.key_data(key).tolist()]
        hosts.agree(call, "the key or the number of replicates")
        with progress_bar("Replicates", len(share), progress) as advance:
            for span, part in run_chunks(fn, spans, key, chunk_size):
                parts.append(part)
                advance(len(span))
        own = jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)
        return hosts.gather(own, replicates)


def chunk_memory() -> int:
    """The bytes that one chunk may occupy on one device."""
    stats = local_devices()[0].memory_stats()
    return stats["bytes_limit"] // 4 if stats else 2**29


def split_evenly(numbers: range, chunk_size: int) -> list[range]:
    """Spans of at most `chunk_size` replicates per device, sized to keep every thread busy."""
    devices, threads = len(local_devices()), num_threads()
    rounds = math.ceil(len(numbers) / (chunk_size * devices * threads))
    size = math.ceil(len(numbers) / (rounds * devices * threads)) * devices
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]


class Batching(NamedTuple):
    """A device's part of a chunk, as calls of `vmap` over `width` replicates.

    Attributes:
        room: The most calls in a chunk. Fewer compile nothing new.
        calls: How many to make.
        takes_batch: Whether the function takes all the keys of a call, and needs no `vmap`.
    """

    width: int
    room: int
    calls: int
    takes_batch: bool = False

    def split(self, numbers: range) -> list[range]:
        """Spans of whole calls, sized to keep every thread busy."""
        unit = self.width * len(local_devices())
        needed, threads = math.ceil(len(numbers) / unit), num_threads()
        size = unit * math.ceil(needed / (threads * math.ceil(needed / (threads * self.calls))))
        return [numbers[start : start + size] for start in range(0, len(numbers), size)]


def run_chunks(
    fn: Callable[[jax.Array], Any], spans: list[range], key: jax.Array, width: int | Batching
) -> Iterator[tuple[range, Any]]:
    """Yield each span of replicate numbers, in order, with its stacked results.

    Each device takes its share of a span in turn, at most `width` replicates to a `vmap` call.
    `fn` is compiled once. If it is a pytree, its array leaves are traced, and new values in them
    cause no new compilation.
    """
    if not spans:
        return iter(())
    devices = local_devices()
    if isinstance(width, int):
        share = math.ceil(max(map(len, spans)) / len(devices))
        calls = math.ceil(share / width)
        width = Batching(math.ceil(share / calls), calls, calls)
    layout = _Layout(width.room, width.width, devices, generator(key), width.takes_batch)
    arrays, rest = _apart(fn)
    arrays = [jax.device_put(x) if _is_worth_keeping(x) else x for x in arrays]
    # Compiled here, because JAX's settings are local to the caller's thread.
    compiled, x64 = _compile(arrays, rest, key, layout), jax.config.read("jax_enable_x64")

    def run(span: range) -> tuple[range, Any]:
        calls = math.ceil(len(span) / (layout.width * len(devices)))
        with jax.enable_x64(x64):
            stacked = compiled(arrays, key, np.array([span.start, calls], np.int32))

        def used(leaf: jax.Array) -> np.ndarray:
            rows = np.asarray(leaf)[:, :calls]
            return np.array(rows.reshape(calls * layout.width * len(devices), *rows.shape[3:]))

        return span, jax.tree.map(lambda leaf: used(leaf)[: len(span)], stacked)

    return map_ahead(run, spans, num_threads())


@dataclasses.dataclass(frozen=True)
class _Layout:
    """A chunk as up to `room` calls of `vmap` over `width` replicates, on each of `devices`."""

    room: int
    width: int
    devices: tuple[Any, ...]
    generator: str
    """That of a raw key is a setting, which JAX's caches do not tell apart."""
    takes_batch: bool = False


def _apart(fn: Any) -> tuple[list[Any], Any]:
    """The array leaves, and all else. `filter_jit` would walk the tree again at every chunk."""
    leaves, structure = jax.tree.flatten(fn)
    arrays = [leaf if eqx.is_array(leaf) else None for leaf in leaves]
    return arrays, (structure, tuple(None if eqx.is_array(leaf) else leaf for leaf in leaves))


def _is_worth_keeping(leaf: Any) -> bool:
    """Whether one copy to the device is quicker than a copy with each call."""
    return isinstance(leaf, np.ndarray) and leaf.size > 1024


def _compile(arrays: list[Any], rest: Any, key: jax.Array, layout: _Layout) -> Any:
    return _run_chunk.lower(arrays, key, np.zeros(2, np.int32), rest, layout).compile()


@functools.partial(jax.jit, static_argnums=(3, 4), compiler_options=_COMPILER_OPTIONS)
def _run_chunk(arrays: list[Any], key: jax.Array, work: Any, rest: Any, layout: _Layout) -> Any:
    """Axes for the device, the call and the lane. `work` is the first replicate and the calls."""
    leaves = [other if x is None else x for x, other in zip(arrays, rest[1], strict=True)]
    fn = jax.tree.unflatten(rest[0], leaves)
    draw = fn if layout.takes_batch else jax.vmap(one_key_at_a_time(fn, key))
    batch = jax.jit(lambda numbers: draw(fold_in_each(key, numbers)))
    lanes = jnp.arange(layout.width, dtype=jnp.int32)

    def run(device: jax.Array) -> Any:
        def call(turn: jax.Array, stacked: Any) -> Any:
            found = batch(work[0] + (device[0] * work[1] + turn) * layout.width + lanes)
            put = functools.partial(jax.lax.dynamic_update_index_in_dim, index=turn, axis=1)
            return jax.tree.map(lambda rows, new: put(rows, new[None]), stacked, found)

        shapes = jax.eval_shape(batch, lanes)
        empty = jax.tree.map(lambda s: jnp.zeros((1, layout.room, *s.shape), s.dtype), shapes)
        return jax.lax.fori_loop(0, work[1] if layout.room > 1 else 1, call, empty)

    devices = jnp.arange(len(layout.devices), dtype=jnp.int32)
    if len(layout.devices) == 1:
        return run(devices)
    mesh = Mesh(np.array(layout.devices), ("replicate",), axis_types=(AxisType.Auto,))
    spec = PartitionSpec("replicate")
    return jax.shard_map(run, mesh=mesh, in_specs=spec, out_specs=spec, check_vma=False)(devices)


def _fitting_chunk_size(fn: Any, replicates: int, key: jax.Array) -> int:
    """The preferred chunk size, lowered if the compiler says that it needs too much memory."""
    preferred = 256 if on_cpu() else 16_384
    devices = local_devices()
    size = math.ceil(len(split_evenly(range(replicates), preferred)[0]) / len(devices))
    memory = _compile(*_apart(fn), key, _Layout(1, size, devices, generator(key))).memory_analysis()
    needed = memory.temp_size_in_bytes + memory.output_size_in_bytes
    return preferred if needed <= chunk_memory() else max(1, size * chunk_memory() // needed)
