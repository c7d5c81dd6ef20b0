"""Devices, hosts and a kill change no result. These tests start real processes."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc.base.replicate import num_threads
from jaxvlmc.studies.folder import load_study
from tests.examples import COMB3, DATA
from tests.studies import worker

pytestmark = pytest.mark.skipif(jax.default_backend() != "cpu", reason="compares CPU processes")


def start(*arguments, **environment):
    command = [sys.executable, "-m", *map(str, arguments)]
    root = Path(__file__).parents[2]
    return subprocess.Popen(command, cwd=root, env=os.environ | environment, stdout=subprocess.PIPE)


def finish(process):
    try:
        out = process.communicate(timeout=600)[0]
    finally:
        process.kill()
    assert process.returncode == 0
    return out


def assert_equals_one_device(path, devices):
    with np.load(path) as found:
        assert found["devices"] == devices
        for name, expected in worker.results().items():
            np.testing.assert_array_equal(found[name], expected)
        assert len(np.unique(found["masks"], axis=0)) > 3


def test_three_devices(tmp_path):
    finish(start("tests.studies.worker", tmp_path / "out.npz", JAX_NUM_CPU_DEVICES="3"))
    assert_equals_one_device(tmp_path / "out.npz", 3)


def test_two_processes_on_loopback(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    processes = [start("tests.studies.worker", tmp_path / f"{i}.npz", port, i) for i in range(2)]
    try:
        for i, process in enumerate(processes):
            finish(process)
            assert_equals_one_device(tmp_path / f"{i}.npz", 2)
    finally:
        for process in processes:
            process.kill()


def test_a_killed_run_resumes(tmp_path):
    out, replicates = tmp_path / "study", 2000 * num_threads()
    command = ["jaxvlmc", "study", DATA / "model_format_1.json", "--noise", "zero:0.02", "--json"]
    command += ["--length", "5e5", "--replicates", replicates, "--method", "bic", "--max-depth", 4]
    cache = {"XDG_CACHE_HOME": str(tmp_path)}
    process = start(*command, "--out", out, **cache)
    while process.poll() is None and not list(out.glob("chunks/*.npz")):
        time.sleep(0.01)
    process.kill()
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    assert 0 < load_study(out).cells[0].replicates < replicates

    resumed = json.loads(finish(start(*command, "--out", out, **cache)))
    whole = jv.study(
        jv.Contaminated(COMB3, jv.ZeroInflation(0.02)),
        jv.BIC(),
        length=5e5,
        replicates=replicates,
        max_depth=4,
        key=jax.random.key(resumed["settings"]["key"][1]),
    )
    assert resumed["cells"] == whole.document()["cells"]
    np.testing.assert_array_equal(load_study(out).cells[0].masks, whole.cells[0].masks)
    assert "JAX_COMPILATION_CACHE_DIR" in os.environ or list((tmp_path / "jaxvlmc").iterdir())
