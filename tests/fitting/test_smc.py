import jax
import numpy as np
import pytest

import jaxvlmc as jv
from tests.examples import COMB3, TERNARY
from tests.oracles import estimators as oracle


def test_the_candidates_are_the_best_trees_over_their_whole_ranges():
    x = np.asarray(COMB3.sample(300, key=jax.random.key(0)))
    rule = jv.SmallestMaximizer(2, min_penalty=0.001, resolution=0)
    path = jv.pruning_path(x, rule, max_depth=3)
    assert len(path) > 3
    for low, high, tree in zip(path.cutoff, [*path.cutoff[1:], 100], path.tree, strict=True):
        for constant in (low + 1e-6, high - 1e-6):
            assert set(tree.words) == oracle.champion_leaves(x, 2, 3, constant)


@pytest.mark.parametrize("chain", [COMB3, TERNARY])
def test_it_finds_the_true_tree_among_larger_candidates(chain):
    x = chain.sample(20_000, key=jax.random.key(1))
    rule = jv.SmallestMaximizer(min_penalty=0.01, key=jax.random.key(2))
    path = jv.pruning_path(x, rule, max_depth=5)
    assert path.contexts[0] > 2 * len(chain.tree)
    assert jv.fit(x, rule, max_depth=5).tree == chain.tree
    assert path.tree[path.p_value < 0.01].iloc[-1] == chain.tree


def test_data_without_memory_give_the_root():
    assert len(jv.fit("0" * 50, jv.SmallestMaximizer()).tree) == 1
    coin = np.random.default_rng(0).integers(2, size=3000)
    assert len(jv.fit(coin, jv.SmallestMaximizer(min_penalty=0.01), max_depth=4).tree) == 1


def test_too_few_blocks_are_refused():
    with pytest.raises(ValueError, match="into 1 blocks"):
        jv.fit("01" * 50, jv.SmallestMaximizer(renewal=2), alphabet=3)
