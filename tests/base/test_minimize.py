import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jaxvlmc.base.minimize import minimize
from jaxvlmc.base.status import Status


@pytest.mark.parametrize("optimizer", [optax.adam(0.1), optax.sgd(0.3), optax.lbfgs()])
def test_finds_the_minimum_of_a_bowl(optimizer):
    def bowl(p):
        return jnp.sum((p["x"] - jnp.array([1.0, -2.0])) ** 2)

    best = minimize(bowl, {"x": np.zeros(2)}, optimizer, max_steps=2000, tolerance=1e-4)
    assert best.status == Status.OK
    np.testing.assert_allclose(best.params["x"], [1, -2], atol=1e-4)


def test_each_member_of_a_batch_has_its_own_status():
    def run(centre):
        return minimize(
            lambda x: (x - centre) ** 2, 0.0, optax.sgd(0.1), max_steps=40, tolerance=1e-3
        )

    best = jax.vmap(run)(jnp.array([1.0, jnp.nan, 1e6]))
    assert best.status.tolist() == [Status.OK, Status.NOT_FINITE, Status.MAX_STEPS]
    assert best.params[0] == pytest.approx(1, abs=1e-3)
    assert best.params[1] == 0
