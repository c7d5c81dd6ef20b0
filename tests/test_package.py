import ast
import subprocess
import sys
from pathlib import Path

import jaxvlmc

LAYERS = "base chains noise counting estimators theory io fitting studies scenery plot cli".split()  # noqa: SIM905


def test_imports_go_one_way():
    package = Path(jaxvlmc.__file__).parent
    for path in package.glob("*/*.py"):
        layer = path.parent.name
        allowed = ["base", layer] if layer == "scenery" else LAYERS[: LAYERS.index(layer) + 1]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("jaxvlmc."):
                assert node.module.split(".")[1] in allowed, f"{path} imports {node.module}"


def test_importing_sets_no_option_starts_no_backend_and_loads_no_heavy_library():
    script = """
import sys, jax
options = dict(jax.config.values)
import jaxvlmc
assert options.items() <= jax.config.values.items()
assert not {"pandas", "matplotlib", "typer", "rich", "dnaio"} & set(sys.modules)
jax.config.update("jax_num_cpu_devices", 3)  # refused once an array exists
print(jax.device_count("cpu"))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "3\n", done.stderr
