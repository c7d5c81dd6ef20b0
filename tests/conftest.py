import os
from pathlib import Path

import pytest
from jaxtyping import install_import_hook

# Every annotated shape in the package is checked on every call that a test makes.
install_import_hook(
    "jaxvlmc", "beartype.beartype(conf=beartype.BeartypeConf(is_pep484_tower=True))"
)


@pytest.fixture
def real_data():
    folder = os.environ.get("JAXVLMC_REAL_DATA")
    if not folder:
        pytest.skip("JAXVLMC_REAL_DATA does not name the folder of public data sets")
    return Path(folder)
