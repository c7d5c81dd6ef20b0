import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxvlmc as jv
from tests.examples import COMB3, random_chain, symbols, written
from tests.oracles import estimators as oracle


@pytest.mark.parametrize(("m", "depth"), [(2, 3), (3, 2)])
def test_equals_the_best_of_all_trees(m, depth):
    rng = np.random.default_rng(m)
    for seed in range(25):
        x = np.array(random_chain(seed % 3, m, depth).sample(150, key=jax.random.key(seed)))
        x[rng.integers(150, size=3)] = -1
        penalty = rng.choice([0, 0.2, 0.5, 1])
        found = jv.estimate(jv.count(x, m, depth), jv.BIC(penalty))
        assert set(found.tree.words) == oracle.bic_leaves(x, m, depth, penalty)


@pytest.mark.parametrize("x64", [False, True])
def test_ties_are_not_split(x64):
    with jax.enable_x64(x64):
        found = jv.estimate(jv.count(symbols("01" * 50), 2, 4), jv.BIC(0))
        assert written(found.tree) == ["0", "1"]


def test_float32_agrees_with_float64_on_two_billion_symbols():
    rng = np.random.default_rng(0)
    for _ in range(10):
        deepest = rng.multinomial(2 * 10**9, COMB3.block_law(7).ravel()).reshape(-1, 2)
        levels = tuple(deepest.reshape(-1, 2**k, 2).sum(axis=0) for k in range(7))
        narrow = jv.Counts(tuple(jnp.asarray(level, jnp.int32) for level in levels))
        rule = jv.BIC(0.1)  # low enough for chance splits, which rounding would change
        assert jv.estimate(narrow, rule).tree == jv.estimate(jv.Counts(levels), rule).tree


def test_one_exception_among_a_billion_symbols_does_not_hide_a_split():
    deepest = jnp.array([[1, 500_000_000], [500_000_000, 0]], jnp.int32)
    counts = jv.Counts((deepest.sum(axis=0, keepdims=True, dtype=jnp.int32), deepest))
    assert written(jv.estimate(counts, jv.BIC()).tree) == ["0", "1"]


def test_a_batch_with_constant_data_equals_single_fits():
    x = np.array(
        jax.vmap(lambda k: COMB3.sample(2000, key=k))(jax.random.split(jax.random.key(0), 8))
    )
    x[3] = 0
    batch = jax.jit(jax.vmap(lambda row: jv.estimate(jv.count(row, 2, 4), jv.BIC())))(x)
    for i, row in enumerate(x):
        assert (
            batch[i].model().to_dict()
            == jv.estimate(jv.count(row, 2, 4), jv.BIC()).model().to_dict()
        )
    assert batch[3].model(pseudocount=0).to_dict() == {"": [1.0, 0.0]}
