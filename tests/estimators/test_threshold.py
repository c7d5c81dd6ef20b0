from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxvlmc as jv
from tests.examples import COMB3, GOLDEN, symbols, written
from tests.oracles import estimators as oracle


@pytest.mark.parametrize("golden", GOLDEN["samples"])
def test_golden_samples_give_the_golden_trees(golden):
    counts = jv.count(symbols(golden["sample"]), golden["alphabet_size"], golden["d"])
    for case in golden["cases"]:
        for min_count, name in ((0, "tree"), (1, "tree_min_count_1")):
            rule = jv.Threshold(case["delta"], min_count)
            assert written(jv.estimate(counts, rule).tree) == sorted(case[name])
            assert written(jv.fit(golden["sample"], rule, max_depth=golden["d"]).tree) == sorted(
                case[name]
            )


@pytest.mark.parametrize("m", [2, 3])
def test_equals_the_definition_in_rational_arithmetic_ties_included(m):
    rng = np.random.default_rng(m)
    for _ in range(40):
        x = np.where(rng.random(24) < 0.05, -1, rng.integers(m, size=24))
        delta, min_count = Fraction(int(rng.integers(2, 9)), 20), int(rng.integers(3))
        found = jv.estimate(jv.count(x, m, 3), jv.Threshold(float(delta), min_count))
        assert found.tree.inner == oracle.threshold_inner(x, m, 3, delta, min_count)


def test_vmap_over_delta():
    counts = jv.count(COMB3.sample(50_000, key=jax.random.key(0)), 2, 4)
    found = jax.vmap(lambda d: jv.estimate(counts, jv.Threshold(d)))(jnp.array([0.0, 0.1, 0.9]))
    assert found.num_contexts.tolist() == [16, 4, 1]
    assert found[1].tree == COMB3.tree
    with pytest.raises(ValueError, match="batch"):
        _ = found.tree
