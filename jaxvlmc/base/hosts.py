"""Share replicates among the processes that `jax.distributed` has joined."""

from typing import Any

import jax
import numpy as np


def share(replicates: int, process: int | None = None) -> range:
    """The replicate numbers of one process. Shares are equal in size, so the last may overlap."""
    size = -(-replicates // jax.process_count())
    start = min(size * (jax.process_index() if process is None else process), replicates - size)
    return range(start, start + size)


def gather(own: Any, replicates: int) -> Any:
    """From each process's results for its share, all the results."""
    if jax.process_count() == 1:
        return own
    from jax.experimental.multihost_utils import process_allgather

    def assemble(parts: np.ndarray) -> np.ndarray:
        whole = np.empty((replicates, *parts.shape[2:]), parts.dtype)
        for process, part in enumerate(parts):
            whole[share(replicates, process)] = part
        return whole

    return jax.tree.map(assemble, process_allgather(own))
