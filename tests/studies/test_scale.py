"""Devices, hosts and signals change no result. These tests start real processes, on loopback."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import jax
import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc.base.threads import num_threads
from tests.examples import COMB3, DATA
from tests.studies import worker

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(jax.default_backend() != "cpu", reason="compares CPU processes"),
]


@contextlib.contextmanager
def running(*arguments, **environment):
    command = [sys.executable, "-m", *map(str, arguments)]
    root, environment = Path(__file__).parents[2], os.environ | environment
    with subprocess.Popen(command, cwd=root, env=environment, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process):
    out = process.communicate(timeout=600)[0]
    assert process.returncode == 0
    return out


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


@contextlib.contextmanager
def two_hosts(scene, folder):
    """The first has one device, and the second three."""
    command = ["tests.studies.worker", scene, folder, free_port()]
    with running(*command, 0) as first, running(*command, 1, JAX_NUM_CPU_DEVICES="3") as second:
        yield first, second


def reports(folder):
    return [dict(np.load(folder / f"{process}.npz")) for process in range(2)]


@pytest.fixture(scope="module")
def alone():
    results = worker.results()
    assert len(np.unique(results["masks"], axis=0)) > 3
    return results


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    (folder / "foreign").mkdir()
    (folder / "foreign" / "notes.txt").write_text("mine")
    with two_hosts("ordinary", folder) as processes:
        _, unsaved = (process.stdout.readline() for process in processes)
        for process in processes:
            process.terminate()
        statuses = [process.wait(600) for process in processes]
    return SimpleNamespace(
        folder=folder, reports=reports(folder), unsaved=int(unsaved), statuses=statuses
    )


def test_hosts_and_devices_change_no_result(job, alone):
    assert [report["devices"] for report in job.reports] == [1, 3]
    for report in job.reports:
        for name, expected in alone.items():
            np.testing.assert_array_equal(report[name], expected, strict=True)
    saved = jv.load_study(job.folder / "whole")
    np.testing.assert_array_equal(saved.cells[0].trees, alone["masks"])
    assert json.loads((job.folder / "whole" / "results.json").read_text()) == saved.document()


def test_hosts_that_make_different_calls_are_refused(job):
    for report in job.reports:
        assert "differ in the settings of this study" in str(report["other_key"])
        assert "differ in the key or the number of replicates" in str(report["other_replicate"])


def test_a_host_that_cannot_start_stops_the_others(job):
    assert "Process 1 could not start" in str(job.reports[0]["one_fails"])
    assert "holds other files" in str(job.reports[1]["one_fails"])


def test_sigterm_saves_and_ends_a_working_host_and_a_waiting_one(job, alone):
    assert job.statuses[0] == -signal.SIGTERM
    assert job.statuses[1] != 0  # JAX may abort it first, once the coordinator is gone
    shares_overlap = 1
    saved = jv.load_study(job.folder / "stopped").cells[0].replicates
    assert 12 < saved == 12 + job.unsaved - shares_overlap < 23
    resumed = worker.study(out=job.folder / "stopped")
    np.testing.assert_array_equal(resumed.cells[0].trees, alone["masks"])


def test_a_host_may_enter_and_finish_40_seconds_late(tmp_path, alone):
    with two_hosts("late", tmp_path) as processes:
        for process in processes:
            finish(process)
    for report in reports(tmp_path):
        for name, expected in (alone | {"unsaved": alone["masks"]}).items():
            np.testing.assert_array_equal(report[name], expected)


def long_study(out, replicates):
    command = ["jaxvlmc", "study", DATA / "model_format_1.json", "--noise", "zero:0.02", "--json"]
    command += ["--length", "5e5", "--replicates", replicates, "--method", "bic", "--max-depth", 4]
    return [*command, "--out", out]


def wait_for_a_chunk(out, process):
    while process.poll() is None and not list(out.glob("chunks/*.npz")):
        time.sleep(0.01)


def assert_is_the_whole_study(printed, out):
    settings = printed["settings"]
    whole = jv.study(
        jv.Contaminated(COMB3, jv.ZeroInflation(0.02)),
        jv.BIC(),
        length=5e5,
        replicates=settings["replicates"],
        max_depth=4,
        key=jax.random.key(settings["key"][1]),
    )
    assert printed["cells"] == whole.document()["cells"]
    np.testing.assert_array_equal(jv.load_study(out).cells[0].trees, whole.cells[0].trees)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_run_resumes(tmp_path, stop):
    out, replicates = tmp_path / "study", 4000 * num_threads()
    cache = {"XDG_CACHE_HOME": str(tmp_path)}
    with running(*long_study(out, replicates), **cache) as process:
        wait_for_a_chunk(out, process)
        process.send_signal(stop)
        assert process.wait(600) == -stop
    assert 0 < jv.load_study(out).cells[0].replicates < replicates

    with running(*long_study(out, replicates), **cache) as process:
        assert_is_the_whole_study(json.loads(finish(process)), out)
    assert "JAX_COMPILATION_CACHE_DIR" in os.environ or list((tmp_path / "jaxvlmc").iterdir())


def test_a_slurm_job_stops_at_its_time_limit_and_the_next_one_resumes(tmp_path):
    out, replicates = tmp_path / "study", 4000 * num_threads()
    command = [*long_study(out, replicates), "--seed", 1, "--distributed"]

    @contextlib.contextmanager
    def srun():
        address = f"127.0.0.1:{free_port()}"
        step = {"SLURM_JOB_ID": "1", "SLURM_STEP_NODELIST": "127.0.0.1", "SLURM_NTASKS": "2"}
        step |= {"JAX_COORDINATOR_ADDRESS": address, "JAX_COORDINATOR_BIND_ADDRESS": address}
        step |= {"XDG_CACHE_HOME": str(tmp_path)}
        tasks = [running(*command, **step, SLURM_PROCID=i, SLURM_LOCALID=i) for i in "01"]
        with tasks[0] as first, tasks[1] as second:
            yield first, second

    with srun() as tasks:
        wait_for_a_chunk(out, tasks[0])
        for task in tasks:
            task.terminate()
        assert tasks[0].wait(600) == -signal.SIGTERM
        assert tasks[1].wait(600) != 0
    assert 0 < jv.load_study(out).cells[0].replicates < replicates

    with srun() as tasks:
        printed, silent = map(finish, tasks)
    assert silent == b""
    assert_is_the_whole_study(json.loads(printed), out)
