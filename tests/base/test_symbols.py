import jax
import numpy as np
import pytest

import jaxvlmc as jv
from tests.examples import COMB3


def pairs(x):
    return np.asarray(jv.count(x, 2, 1).ragged[1]).tolist()


@pytest.mark.parametrize("low", [np.iinfo(np.int64).min, -(2**32), -(2**32) - 2, -3])
def test_a_wide_negative_number_is_a_break(low):
    x = np.array([1, 1, low, 1, 0])
    assert pairs(x) == [[0, 0], [1, 1]]
    assert COMB3.log_prob(x) == COMB3.log_prob([1, 1, jv.BREAK, 1, 0])


def test_a_wide_number_is_no_symbol_under_a_trace():
    with jax.enable_x64():
        counts = jax.jit(lambda x: jv.count(x, 2, 0))(np.array([1, 2**32, -(2**32), 2**32 + 1]))
    assert counts.ragged[0].tolist() == [[0, 1]]


@pytest.mark.parametrize("dtype", [np.int64, np.uint8, bool])
def test_masked_entries_are_missing(dtype):
    x = np.ma.array([1, 1, 99, 1, 0], dtype, mask=[0, 0, 1, 0, 0])
    assert pairs(x) == [[0, 0], [1, 1]]
    assert COMB3.log_prob(x) == COMB3.log_prob([1, 1, jv.MISSING, 1, 0])
