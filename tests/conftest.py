import gc
import os
from importlib.metadata import version
from pathlib import Path

import pytest
from jaxtyping import install_import_hook

# Most of the tests' time is compilation. These settings come before JAX is imported, and reach
# the processes that tests start. With JAXVLMC_OPTIMIZE set, XLA compiles as it does for users.
ONE_THREAD = "--xla_cpu_parallel_codegen_split_count=1"
CACHE = Path(__file__).parents[1] / ".pytest_cache" / "jax"
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(CACHE))
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
os.environ.setdefault("JAX_CPU_ENABLE_ASYNC_DISPATCH", "false")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the workers share a GPU
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
if not os.environ.get("JAXVLMC_OPTIMIZE"):
    os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
    if version("jaxlib").startswith("0.10."):  # later versions refuse the flag
        os.environ.setdefault("XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false " + ONE_THREAD)

gc.set_threshold(100_000)  # tracing makes millions of short-lived objects

# With this, every annotated shape in the package is checked on every call.
if os.environ.get("JAXVLMC_CHECK_SHAPES"):
    checker = "beartype.beartype(conf=beartype.BeartypeConf(is_pep484_tower=True))"
    install_import_hook("jaxvlmc", checker)


@pytest.fixture
def real_data():
    folder = os.environ.get("JAXVLMC_REAL_DATA")
    if not folder:
        pytest.skip("JAXVLMC_REAL_DATA does not name the folder of public data sets")
    return Path(folder)
