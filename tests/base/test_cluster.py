import signal

import jax
import pytest

import jaxvlmc as jv
from jaxvlmc.base.cluster import on_termination, own_gpus


def slurm(visible, task, tasks, on_node):
    return {
        "CUDA_VISIBLE_DEVICES": visible,
        "SLURM_LOCALID": str(task),
        "SLURM_GTIDS": ",".join(str(8 + i) for i in range(tasks)),
        "SLURM_GPUS_ON_NODE": str(on_node),
    }


MPI = {"OMPI_COMM_WORLD_LOCAL_RANK": "1", "OMPI_COMM_WORLD_LOCAL_SIZE": "2"}
JOBS = {
    "--gpus-per-task=1": (slurm("0", 3, 4, 4), [0]),
    "--gpus-per-task=1, without cgroups": (slurm("3", 3, 4, 4), [0]),
    "--gpus-per-task=2": (slurm("2,3", 1, 2, 4), [0, 1]),
    "--gpus-per-node=4, four tasks": (slurm("0,1,2,3", 2, 4, 4), [2]),
    "--gpus-per-node=4, two tasks": (slurm("0,1,2,3", 1, 2, 4), [1, 3]),
    "--gpus-per-node=4, one task": (slurm("4,5,6,7", 0, 1, 4), [0, 1, 2, 3]),
    "more tasks than GPUs": (slurm("0,1", 3, 4, 2), [1]),
    "no list of tasks": ({"CUDA_VISIBLE_DEVICES": "0,1,2", "SLURM_LOCALID": "1"}, [1]),
    "mpirun inside a job": (slurm("0,1", 0, 1, 2) | MPI, [1]),
    "no GPUs": ({"SLURM_LOCALID": "1"}, None),
    "the user's choice": (slurm("0,1", 0, 1, 2) | {"JAX_LOCAL_DEVICE_IDS": "1"}, None),
    "no job": ({"CUDA_VISIBLE_DEVICES": "0,1"}, None),
}


@pytest.mark.parametrize("job", JOBS)
def test_each_task_takes_the_gpus_that_it_was_given(job):
    environment, expected = JOBS[job]
    assert own_gpus(environment) == expected


def test_joining_hands_jax_the_gpus_and_starts_the_backend_at_once(monkeypatch):
    calls = []
    for name, value in slurm("0", 3, 4, 4).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(jax.config, "update", lambda *option: calls.append(option))
    monkeypatch.setattr(jax.distributed, "initialize", lambda **options: calls.append(options))
    monkeypatch.setattr(jax, "devices", lambda: calls.append("devices"))
    jv.join_hosts(initialization_timeout=9)
    assert calls == [
        ("jax_enable_preemption_service", False),
        {"initialization_timeout": 9, "local_device_ids": [0]},
        "devices",
    ]


@pytest.mark.parametrize("handler", [signal.SIG_DFL, signal.SIG_IGN, lambda *_: None])
def test_only_the_default_action_of_sigterm_is_replaced_and_it_is_put_back(handler):
    before = signal.signal(signal.SIGTERM, handler)
    try:
        with on_termination(lambda: None):
            assert (signal.getsignal(signal.SIGTERM) is handler) == (handler != signal.SIG_DFL)
        assert signal.getsignal(signal.SIGTERM) is handler
    finally:
        signal.signal(signal.SIGTERM, before)
