"""The study that the tests of folders share, so that it is compiled once."""

import jax
import numpy as np

import jaxvlmc as jv
from tests.examples import COMB3


def run(out=None, **changes):
    arguments = {
        "source": [jv.Contaminated(COMB3, jv.Flip(eps)) for eps in (0.05, 0.1)],
        "estimator": {"=bic": jv.BIC(), "paper": jv.Threshold(0.1)},
        "length": [900, 300],
        "replicates": 24,
        "max_depth": 4,
        "key": jax.random.key(2),
        "chunk_size": 4,
    }
    return jv.study(**arguments | changes, out=out)


def assert_same(result, expected):
    assert result.document() == expected.document()
    for cell, other in zip(result.cells, expected.cells, strict=True):
        np.testing.assert_array_equal(cell.trees, other.trees)
