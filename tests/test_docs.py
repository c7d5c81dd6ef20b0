"""Every example in the manual runs, and so does every notebook. `make docs` runs these."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.M | re.S)
CONSOLE = re.compile(r"^\$ (jaxvlmc (?:.*\\\n)*.*)", re.M)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

pytestmark = pytest.mark.docs


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))],
    ids=lambda p: p.name,
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for example in EXAMPLE.findall(page.read_text("utf-8")):
        exec(compile(example, page.name, "exec"), namespace)
    assert "jv" in namespace


def write_inputs(folder):
    """The files that the manual's commands take as the reader's own."""
    rng = np.random.default_rng(0)

    def bases(length, weights):
        return "".join(rng.choice(list("ACGT"), length, p=weights))

    rich, poor = [0.1, 0.4, 0.4, 0.1], [0.4, 0.1, 0.1, 0.4]
    states = rng.choice(["dry", "wet", "NA"], 400, p=[0.5, 0.4, 0.1])
    days = np.datetime64("2020-01-01") + np.arange(400)
    files = {
        "genome.fasta": f">host\n{bases(5000, rich)}\n",
        "phage.fasta": f">phage\n{bases(5000, poor)}\n",
        "reads.fastq": "".join(f"@r\n{bases(50, p)}\n+\n{'5' * 50}\n" for p in (rich, poor)),
        "rain.csv": "date,state\n" + "".join(map("{},{}\n".format, days, states)),
        "observed.txt": "".join(rng.choice(["0", "1"], 500)),
    }
    for name, content in files.items():
        (folder / name).write_text(content)
    (folder / "examples").symlink_to(ROOT / "examples")


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if CONSOLE.search(page.read_text("utf-8"))],
    ids=lambda p: p.name,
)
def test_commands_run(page, tmp_path):
    write_inputs(tmp_path)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for command in CONSOLE.findall(page.read_text("utf-8")):
        options = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "capture_output": True}
        done = subprocess.run(command, shell=True, text=True, **options)
        assert done.returncode == 0, f"{command}\n{done.stderr}"
    if page.name == "observations.md":
        rows = (tmp_path / "classes.csv").read_text().splitlines()[1:]
        assert [row.split(",")[2] for row in rows] == ["host.json", "phage.json"]


def test_a_notebook_installs_a_clone_that_lies_beside_it(tmp_path):
    """Python would import that folder as an empty package, so it must not count as installed."""
    (tmp_path / "jaxvlmc").mkdir()
    (tmp_path / "jaxvlmc" / "pyproject.toml").touch()
    for path in ROOT.glob("experiments/notebooks/*.ipynb"):
        cell = next(c for c in json.loads(path.read_bytes())["cells"] if c["cell_type"] == "code")
        script = re.sub(r"%(pip .*)", r'print(f"\1")', "".join(cell["source"]))
        options = {"cwd": tmp_path, "env": {}, "capture_output": True}
        done = subprocess.run([sys.executable, "-S", "-c", script], text=True, **options)
        assert done.stdout.startswith("pip install -q ./jaxvlmc\n"), done.stderr


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("experiments/notebooks/*.ipynb")), ids=lambda p: p.name
)
def test_notebooks_run_and_draw(path, monkeypatch):
    import nbclient
    import nbformat

    monkeypatch.setenv("JAXVLMC_SMALL", "1")
    notebook = nbclient.execute(nbformat.read(path, 4), cwd=path.parent, timeout=900)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
