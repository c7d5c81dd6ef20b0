import subprocess
import sys
from pathlib import Path

import pandas
import pytest

FOLDER = Path(__file__).parents[2] / "experiments"
SMALL = {
    "gap": [],
    "errors": ["--replicates", "4"],
    "last_error": ["--replicates", "4"],
    "map": ["--replicates", "2", "--length", "1000"],
    "tightness": ["--starts", "4"],
    "unbounded": ["--replicates", "2"],
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SMALL)
def test_one_command_writes_a_figure_and_a_table(name, tmp_path):
    command = [sys.executable, FOLDER / f"theory_{name}.py", "--out", tmp_path, *SMALL[name]]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / f"theory_{name}.png").read_bytes().startswith(b"\x89PNG")
    assert len(pandas.read_csv(tmp_path / f"theory_{name}.csv")) > 10
