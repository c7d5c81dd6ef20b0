import jax
import numpy as np
import pytest

from jaxvlmc.machines.arithmetic import LOGARITHMS, PROBABILITIES
from jaxvlmc.machines.transfers import beliefs_at_starts, carry_back


@pytest.mark.parametrize(
    ("numbers", "lanes"), [(PROBABILITIES, 33), (LOGARITHMS, 70), (PROBABILITIES, 1025)]
)
def test_joining_in_runs_equals_one_product_after_another(numbers, lanes):
    rng = np.random.default_rng(lanes)
    matrices = rng.random((lanes, 3, 3)) * [[1, 0, 1], [1, 1, 1], [0, 1, 1]]
    first, last = rng.dirichlet(np.ones(3), 2)
    beliefs, log_total = [first], 0
    for matrix in matrices:
        after = beliefs[-1] @ matrix
        beliefs.append(after / after.sum())
        log_total += np.log(after.sum())

    @jax.jit
    def join(*plain):
        matrices, first, last = (numbers.from_log(jax.numpy.log(each)) for each in plain)
        future, scale = carry_back(numbers, matrices, last, True, None)
        starts = beliefs_at_starts(numbers, matrices, first)
        return scale + numbers.to_log(numbers.total(first, future)), numbers.to_plain(starts)

    total, starts = join(matrices, first, last)
    assert total == pytest.approx(log_total + np.log(beliefs[-1] @ last), abs=1e-6 * lanes)
    np.testing.assert_allclose(starts, beliefs[:-1], atol=1e-5)
