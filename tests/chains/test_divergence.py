import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import rel_entr

import jaxvlmc as jv
from tests.examples import COMB3, NO_11, random_chain

KEY = jax.random.key(0)
ROOT = jv.VLMC.from_dict({"": [0.3, 0.7]})
CHAINS = [COMB3, NO_11, ROOT, random_chain(3, 2, 5), random_chain(8, 2, 6, complete=False)]


def by_blocks(p, q, length=7):
    """The growth of the divergence between block laws, once the blocks pass both heights."""
    longer, shorter = (rel_entr(p.block_law(n), q.block_law(n)).sum() for n in (length + 1, length))
    return np.inf if longer == np.inf else longer - shorter


def pairwise(fn, chains):
    stack = jv.ArrayChain.stack(chains)
    return jax.jit(jax.vmap(jax.vmap(fn, (None, 0)), (0, None)))(stack, stack).ravel()


def test_kl_rate_equals_the_growth_of_block_divergences():
    pairs = list(itertools.product(CHAINS, repeat=2))
    exact = [by_blocks(p, q) for p, q in pairs]
    assert np.isinf(exact).sum() == 4
    np.testing.assert_allclose([jv.kl_rate(p, q) for p, q in pairs], exact, atol=1e-12)
    np.testing.assert_allclose(pairwise(jv.kl_rate, CHAINS), exact, rtol=1e-4, atol=1e-9)


@pytest.mark.slow
def test_kl_rate_between_large_trees_on_three_symbols():
    p, q = (jv.random_chain(3, 5, 0.15, 2.0, key=jax.random.key(i)) for i in (2, 4))
    assert min(len(p.tree), len(q.tree)) > 64
    exact = by_blocks(p.to_vlmc(), q.to_vlmc(), 5)
    assert jv.kl_rate(p, q) == pytest.approx(exact)
    assert jax.jit(jv.kl_rate)(p, q) == pytest.approx(exact, rel=1e-4)


def test_a_tiny_divergence_keeps_its_digits_in_32_bits():
    near = jv.VLMC(COMB3.tree, COMB3.probs + np.array([2e-4, -2e-4]))
    assert jax.jit(jv.kl_rate)(COMB3, near) == pytest.approx(by_blocks(COMB3, near), rel=5e-3)


@pytest.mark.slow
@pytest.mark.parametrize("as_arrays", [False, True])
def test_the_gradient_in_both_chains(as_arrays):
    trees, rng = (COMB3.tree, CHAINS[3].tree), np.random.default_rng(0)
    logits, change = ([rng.normal(size=(len(tree), 2)) for tree in trees] for _ in range(2))

    def chains(step):
        moved = zip(trees, logits, change, strict=True)
        return [jv.VLMC.from_logits(tree, at + step * by) for tree, at, by in moved]

    def rate(step):
        return jv.kl_rate(*(map(jv.ArrayChain.of, chains(step)) if as_arrays else chains(step)))

    exact = (by_blocks(*chains(1e-5)) - by_blocks(*chains(-1e-5))) / 2e-5
    assert jax.jit(jax.grad(rate))(jnp.zeros(())) == pytest.approx(exact, rel=1e-3)


def test_tree_distance_counts_the_nodes_that_one_tree_splits():
    pairs = list(itertools.product(CHAINS, repeat=2))
    exact = [len(p.tree.inner ^ q.tree.inner) for p, q in pairs]
    assert [jv.tree_distance(p.tree, q) for p, q in pairs] == exact
    np.testing.assert_array_equal(pairwise(jv.tree_distance, CHAINS), exact)
    assert jv.tree_distance(COMB3, COMB3.tree.truncate(1)) == 2


def test_labels_are_matched_by_name():
    kernel = {"a": [0.6, 0.4], "ab": [0.2, 0.8], "bb": [0.9, 0.1]}
    chain = jv.VLMC.from_dict(kernel)
    mirrored = jv.VLMC.from_dict({w: row[::-1] for w, row in kernel.items()}, alphabet="ba")
    assert jv.kl_rate(chain, mirrored) == pytest.approx(0, abs=1e-15)
    assert jv.tree_distance(chain, mirrored) == 0
    for measure in (jv.kl_rate, jv.tree_distance):
        with pytest.raises(ValueError, match="alphabets differ"):
            measure(chain, jv.VLMC.from_dict({"": [0.5, 0.5]}, alphabet="xy"))


@pytest.mark.slow
def test_small_and_large_trees_share_a_batch_with_room_to_spare():
    deep = jax.vmap(lambda key: jv.random_chain(2, 24, key=key))(jax.random.split(KEY, 128))
    sizes = np.asarray(deep.tree.num_contexts)
    chains = deep[np.array([sizes.argmin(), sizes.argmax()])]
    exact = [jv.kl_rate(chains[i], ROOT) for i in range(2)]
    np.testing.assert_allclose(jax.vmap(lambda p: jv.kl_rate(p, ROOT))(chains), exact, rtol=1e-3)


@pytest.mark.slow
def test_random_chains_and_deep_counts_in_64_bits():
    def errors(key):
        chain = jv.random_chain(2, 4, 0.2, 2.0, key=key)
        x = chain.sample(300, key=key)
        return chain, x, jv.kl_rate(chain, jv.estimate(jv.count(x, 2, 16), jv.BIC(0.3)).model())

    with jax.enable_x64(True):
        chain, x, rate = jax.jit(errors)(KEY)
        exact = jv.kl_rate(chain, jv.fit(x, jv.BIC(0.3), max_depth=16).model)
        assert float(rate) == pytest.approx(exact, rel=1e-9)
