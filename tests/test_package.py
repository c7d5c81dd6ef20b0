import ast
import subprocess
import sys
from pathlib import Path

import jaxvlmc

FOLDERS = """base data trees machines chains noise counting estimators theory io fitting studies
scenery plot cli"""
LAYERS = FOLDERS.split()


def test_imports_go_one_way():
    package = Path(jaxvlmc.__file__).parent
    for path in package.glob("*/**/*.py"):
        layer = path.relative_to(package).parts[0]
        allowed = LAYERS[: LAYERS.index(layer) + 1]
        allowed = ["base", "data", layer] if layer == "scenery" else allowed
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("jaxvlmc."):
                assert node.module.split(".")[1] in allowed, f"{path} imports {node.module}"


def test_importing_sets_no_option_starts_no_backend_and_loads_no_heavy_library():
    script = """
import sys, jax
options = dict(jax.config.values)
import jaxvlmc
assert options.items() <= jax.config.values.items()
assert not {"pandas", "matplotlib", "typer", "rich", "dnaio", "optax", "scipy"} & set(sys.modules)
jax.config.update("jax_num_cpu_devices", 3)  # refused once an array exists
print(jax.device_count("cpu"))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "3\n", done.stderr


def test_an_argument_of_the_wrong_kind_gets_a_message_that_names_the_right_one():
    """In a process of its own, since the tests' type checks would come first."""
    mistakes = {
        "chain.sample(10, key=0)": "key=jax.random.key(0), not 0",
        "jv.study(chain, jv.BIC(), length=9, replicates=2, max_depth=1, key=0)": "a JAX key",
        "jv.Contaminated(jv.Flip(0.1), chain)": "chain must be a VLMC",
        "jv.Contaminated(chain, 0.1)": "such as Flip(0.1), not 0.1",
        "jv.estimate([0, 1], jv.BIC())": "jv.count, not a list",
        "jv.VLMC(['0', '1'], chain.probs)": "VLMC.from_dict",
        "jv.fit_kernel(chain.tree, [0, 1])": "not a ContextTree",
        "jv.io.save_model(jv.fit('0110'), 'unused')": "a fit's `model`, not a Fit",
        "jv.fit('genome.fasta')": "read_sequences",
    }
    script = """
import sys, jaxvlmc as jv
chain = jv.VLMC.from_dict({"0": [0.6, 0.4], "1": [0.3, 0.7]})
for mistake in sys.argv[1:]:
    try:
        eval(mistake)
    except ValueError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", script, *mistakes], capture_output=True, text=True)
    for cure, message in zip(mistakes.values(), done.stdout.splitlines(), strict=True):
        assert cure in message
