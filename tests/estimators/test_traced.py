"""Estimators under jit in 32-bit mode, against the same estimators in NumPy's 64 bits."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxvlmc as jv
from tests.examples import COMB3, TERNARY

RULES = [jv.KLPruning(), jv.KLPruning("bic"), jv.Bayes()]


def test_a_study_finds_what_fit_finds_in_each_sample():
    key = jax.random.key(0)
    result = jv.study(TERNARY, RULES, length=600, replicates=6, max_depth=3, key=key)
    for i in range(6):
        x = TERNARY.sample(600, key=jax.random.fold_in(key, i))
        for rule, cell in zip(RULES, result.cells, strict=True):
            fitted = jv.fit(x, rule, max_depth=3)
            assert cell.tree(i) == fitted.tree
            for name, values in cell.stats.items():
                assert values[i] == pytest.approx(fitted.stats[name], rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("rule", RULES)
def test_float32_agrees_with_float64_on_two_billion_symbols(rule):
    rng, law = np.random.default_rng(0), COMB3.block_law(6).ravel()
    for _ in range(10):
        deepest = rng.multinomial(2 * 10**9, law).reshape(-1, 2)
        levels = tuple(deepest.reshape(-1, 2**k, 2).sum(axis=0) for k in range(6))
        narrow = jv.estimate(jv.Counts(tuple(jnp.asarray(k, jnp.int32) for k in levels)), rule)
        wide = jv.estimate(jv.Counts(levels), rule)
        assert narrow.tree.words == wide.tree.words
        for name, value in wide.stats.items():
            close = pytest.approx(value, rel=1e-6 if name == "log_evidence" else 1e-3, abs=1e-5)
            assert narrow.stats[name] == close


def test_the_smallest_maximizer_says_that_it_cannot_be_studied():
    with pytest.raises(ValueError, match=r"Use it with jv\.fit"):
        jv.study(
            COMB3,
            jv.SmallestMaximizer(),
            length=99,
            replicates=2,
            max_depth=3,
            key=jax.random.key(0),
        )
