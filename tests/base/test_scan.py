import jax
import numpy as np
import pytest

from jaxvlmc.base.scan import scan


def step(carry, item):
    carry = (3 * carry + item["a"] + item["b"].sum()) % 1009
    return carry, (carry, item["b"] * carry)


@pytest.mark.parametrize(("length", "reverse"), [(320, False), (333, False), (333, True)])
def test_it_equals_a_plain_scan(length, reverse):
    numbers = np.random.default_rng(0).integers(100, size=(length, 3), dtype=np.int32)
    xs = {"a": numbers[:, 0], "b": numbers[:, 1:]}
    ours = jax.jit(lambda xs: scan(step, 1, xs, reverse=reverse))(xs)
    jax.tree.map(np.testing.assert_array_equal, ours, jax.lax.scan(step, 1, xs, reverse=reverse))
