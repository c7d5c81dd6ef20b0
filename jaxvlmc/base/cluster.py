"""Life as a task of a batch job: joining the other tasks, and stopping at the time limit."""

import contextlib
import dataclasses
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax

_JOIN_SECONDS = 3600
_GRACE_SECONDS = 5  # Slurm's default leaves 30 between SIGTERM and SIGKILL


def join_hosts(**options: Any) -> None:
    """Join the other tasks of a Slurm or Open MPI job. Call it before any other use of JAX.

    This is `jax.distributed.initialize(**options)`, except that each task takes the GPUs that
    the job gave it, tasks may start up to an hour apart, and SIGTERM still ends the process.

    Plain `jax.distributed.initialize()` works too, but takes the GPU numbered `SLURM_LOCALID`,
    which Slurm's `--gpus-per-task` hides.
    """
    defaults = {"initialization_timeout": _JOIN_SECONDS, "local_device_ids": own_gpus(os.environ)}
    jax.config.update("jax_enable_preemption_service", False)  # it swallows SIGTERM
    jax.distributed.initialize(**defaults | options)
    jax.devices()  # the first use of JAX waits for the other processes, but only two minutes


def own_gpus(environment: Mapping[str, str]) -> list[int] | None:
    """This task's GPUs, numbered among those that it sees. None leaves the choice to JAX.

    JAX would take the one numbered like the task on its node. That one does not exist if Slurm
    shows each task only its own (`--gpus-per-task`), and it leaves any others idle.
    """
    listed = environment.get("CUDA_VISIBLE_DEVICES") or environment.get("ROCR_VISIBLE_DEVICES")
    if not listed or environment.get("JAX_LOCAL_DEVICE_IDS"):
        return None
    visible = range(len(listed.split(",")))
    if "OMPI_COMM_WORLD_LOCAL_RANK" in environment:
        task = int(environment["OMPI_COMM_WORLD_LOCAL_RANK"])
        tasks = int(environment.get("OMPI_COMM_WORLD_LOCAL_SIZE", 0))
    elif "SLURM_LOCALID" in environment:
        if len(visible) < int(environment.get("SLURM_GPUS_ON_NODE", 0)):
            return list(visible)  # the node's other GPUs are bound to other tasks
        task = int(environment["SLURM_LOCALID"])
        tasks = len(environment.get("SLURM_GTIDS", "").replace(",", " ").split())
    else:
        return None
    return list(visible[task % len(visible) :: tasks or len(visible)])


@contextlib.contextmanager
def on_termination(save: Callable[[], None] | None = None) -> Iterator[None]:
    """Within the block, SIGTERM calls `save` and ends the process.

    This displaces the handler of `jax.distributed.initialize`, which Python cannot see and which
    only takes note of the signal. A handler that the program has set is left alone.
    """
    previous = signal.getsignal(signal.SIGTERM)
    ours = previous == signal.SIG_DFL or isinstance(previous, _Stop)
    needed = save is not None or jax.process_count() > 1
    if not (ours and needed and threading.current_thread() is threading.main_thread()):
        yield
        return
    signal.signal(signal.SIGTERM, _Stop(save))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@dataclasses.dataclass(frozen=True)
class _Stop:
    """Saves inside the handler: an exception would first wait for the chunks that are running."""

    save: Callable[[], None] | None

    def __call__(self, *_: Any) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        try:
            if self.save:
                self.save()
        except OSError as error:
            print(f"The last replicates were not saved: {error}", file=sys.stderr, flush=True)
        finally:
            if jax.process_count() > 1:
                time.sleep(_GRACE_SECONDS)  # JAX aborts the others, saved or not, when one is gone
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)
            os._exit(128 + signal.SIGTERM)  # a container's first process survives the signal
