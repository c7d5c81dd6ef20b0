import json
from pathlib import Path

import jax
import pytest


@pytest.fixture(scope="session")
def golden():
    return json.loads((Path(__file__).parents[1] / "data" / "scenery.json").read_text())


@pytest.fixture(params=[False, True], ids=["float32", "float64"])
def rtol(request):
    """Run the test in each precision, with the relative error to allow."""
    with jax.enable_x64(request.param):
        yield 1e-11 if request.param else 2e-5


@pytest.fixture
def optimised():
    """For tests whose kernels run for so long that it pays to compile them in full."""
    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", False)
    yield
    jax.config.update("jax_disable_most_optimizations", before)
