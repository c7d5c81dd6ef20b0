"""Chains whose trees are arrays, against the same chains as `VLMC`s on the host."""

import itertools
from collections import Counter

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jaxvlmc as jv
from tests.estimators.test_ctw import all_trees
from tests.examples import COMB3, NO_11, TERNARY, random_chain, symbols

KEY = jax.random.key(0)
ROOT = jv.VLMC.from_dict({"": [0.3, 0.7]})
BINARY = [COMB3, NO_11, ROOT, random_chain(3, 2, 5), random_chain(8, 2, 6, complete=False)]
STACK = jv.ArrayChain.stack(BINARY)


def each(fn, chains=STACK):
    return jax.jit(jax.vmap(fn))(chains)


def drawn(count, *arguments, **options):
    keys = jax.random.split(KEY, count)
    return jax.vmap(lambda key: jv.random_chain(*arguments, **options, key=key))(keys)


def test_a_stack_holds_its_chains():
    for i, chain in enumerate(BINARY):
        assert STACK[i].tree == chain.tree
        np.testing.assert_allclose(STACK[i].block_law(7), chain.block_law(7), rtol=1e-5)


@pytest.mark.parametrize(
    ("x", "past"),
    [
        ("0100010.10010", None),
        pytest.param("0010", "0", marks=pytest.mark.slow),
        pytest.param("01?0010??10.?1", "0?0", marks=pytest.mark.slow),
    ],
)
def test_scores_equal_those_on_the_host(x, past):
    x, past = symbols(x), past and symbols(past)
    laws, totals = each(lambda c: (c.predict_proba(x, past), c.log_prob(x, past)))
    for i, chain in enumerate(BINARY):
        hidden = jv.Contaminated(chain, jv.Flip(0))
        np.testing.assert_allclose(laws[i], hidden.predict_proba(x, past), atol=1e-5)
        assert totals[i] == pytest.approx(float(hidden.log_prob(x, past)), rel=1e-5)
        assert STACK[i].log_prob(x, past) == pytest.approx(float(totals[i]), rel=1e-5)


@pytest.mark.slow
def test_inference_through_noise_equals_that_on_the_host():
    z = symbols("0110?100.0101")

    def infer(chain):
        source = jv.Contaminated(chain, jv.Flip(0.1))
        return source.denoise(z), source.most_probable(z), chain.forecast([0, 1], 3)

    found = each(infer)
    for i, chain in enumerate(BINARY):
        for ours, theirs in zip(found, infer(chain), strict=True):
            np.testing.assert_allclose(ours[i], theirs, atol=1e-5)


@pytest.mark.slow
def test_the_stationary_chain_and_the_minimal_tree():
    rates, laws = each(lambda chain: (chain.entropy_rate(), chain.stationary_law()))
    for i, chain in enumerate(BINARY):
        assert rates[i] == pytest.approx(chain.entropy_rate(), rel=1e-5)
        law = STACK[i].stationary_law()
        np.testing.assert_allclose(laws[i], np.pad(law, (0, len(laws[i]) - len(law))), atol=1e-6)
    padded = COMB3.on_tree(jv.ContextTree(itertools.product("01", repeat=4)))
    trees = each(lambda c: (c.true_tree(), c.true_tree(2)), jv.ArrayChain.stack([padded]))
    whole, cut = (jax.tree.map(lambda leaf: leaf[0], t).to_context_tree() for t in trees)
    assert (whole, cut) == (COMB3.tree, COMB3.tree.truncate(2))


@pytest.mark.slow
@pytest.mark.parametrize("past", [None, [0], [2, 0, 1]])
@pytest.mark.parametrize("chain", [jv.ArrayChain.of(TERNARY), drawn(1, 3, 3, 0.2, 2.0)[0]])
def test_samples_follow_log_prob(chain, past):
    keys, words = jax.random.split(KEY, 20_000), list(itertools.product(range(3), repeat=3))
    samples = jax.vmap(lambda key: chain.sample(3, key=key, past=past))(keys)
    seen = Counter(map(tuple, samples.tolist()))
    law = np.exp([float(chain.log_prob(word, past)) for word in words])
    assert law.sum() == pytest.approx(1, rel=1e-5)
    assert stats.chisquare([seen[w] for w in words], 20_000 * law / law.sum()).pvalue > 1e-4


def test_steps_follow_the_chain_and_never_draw_what_is_forbidden():
    chain, keys = STACK[1], jax.random.split(KEY, 3000)
    x = jax.lax.scan(lambda s, k: chain.step(s, key=k), chain.init(key=KEY), keys)[1]
    assert not (x[1:] & x[:-1]).any()
    assert x.mean() == pytest.approx(2 / 7, abs=0.03)


@pytest.mark.slow
def test_a_random_chain_starts_after_zeros():
    chain, x = jv.random_chain(2, 5, 0.2, key=KEY), symbols("0110?101")
    host, zeros = chain.to_vlmc(), np.zeros(5, int)
    assert chain.tree.height == 5
    np.testing.assert_array_equal(chain.sample(50, key=KEY), chain.sample(50, key=KEY, past=zeros))
    for part in (x[:4], x):
        twice = np.r_[part, jv.BREAK, part]
        assert chain.log_prob(twice) == pytest.approx(
            2 * float(host.log_prob(part, zeros)), rel=1e-5
        )
        assert chain.log_prob(part, [1]) == pytest.approx(
            float(host.log_prob(part, [*zeros, 1])), 1e-5
        )


@pytest.mark.parametrize(("m", "depth", "beta"), [(2, 3, None), (3, 2, 0.4)])
def test_trees_follow_the_prior(m, depth, beta):
    chains, trees = drawn(5000, m, depth, beta), all_trees(m, depth, beta or 0.5)
    flags, first, times = np.unique(chains.tree.split, True, return_counts=True, axis=0)
    seen = {chains[i].tree.inner: n for i, n in zip(first, times, strict=True)}
    assert len(flags) == len(seen) == len(trees)
    expected = [5000 * np.exp(prior) for _, prior in trees]
    assert stats.chisquare([seen[frozenset(t)] for t, _ in trees], expected).pvalue > 1e-4


@pytest.mark.parametrize("concentration", [0.5, 0.1, 3.0])
def test_laws_follow_dirichlets(concentration):
    rows = drawn(40, 3, 4, 1e-9, concentration).probs.reshape(-1, 3)
    for column in rows.T:
        tested = np.asarray(column[column < 0.99], float)  # 32 bits round the rest together
        law = stats.beta(concentration, 2 * concentration)
        assert stats.kstest(law.cdf(tested) / law.cdf(0.99), "uniform").pvalue > 1e-4


def test_a_key_gives_one_chain_and_one_sample_whatever_the_batch_or_capacity():
    def sample(key, **room):
        return jv.random_chain(2, 24, key=key, **room).sample(40, key=key)

    keys = jax.random.split(KEY, 30)
    np.testing.assert_array_equal(
        jax.vmap(sample)(keys), [sample(k, max_contexts=900) for k in keys]
    )


def test_a_tree_that_outgrows_its_capacity_says_so():
    large, small = drawn(60, 2, 6), drawn(60, 2, 6, max_contexts=4)
    over = np.asarray(large.tree.num_contexts > 4)
    np.testing.assert_array_equal(small.status, np.where(over, jv.Status.TOO_LARGE, jv.Status.OK))
    x, total, distance = each(
        lambda c: (c.sample(5, key=KEY), c.log_prob([0, 1]), jv.tree_distance(c, COMB3)), small
    )
    for flags in ((x == jv.BREAK).all(axis=1), np.isnan(total), distance < 0):
        np.testing.assert_array_equal(flags, over)
    with pytest.raises(ValueError, match="Raise max_contexts"):
        _ = small[over.argmax()].tree


@pytest.mark.parametrize(
    ("rule", "depth"),
    [(jv.KLPruning(), 3), pytest.param(jv.KLPruning(), 9, marks=pytest.mark.slow)],
)
def test_an_estimate_gives_its_model_under_vmap(rule, depth):
    samples = jax.vmap(lambda key: TERNARY.sample(400, key=key))(jax.random.split(KEY, 4))
    models = each(lambda x: jv.estimate(jv.count(x, 3, depth), rule).model(), samples)
    for i, x in enumerate(samples):
        model = jv.estimate(jv.count(x, 3, depth), rule).model()
        assert models[i].tree == model.tree
        np.testing.assert_allclose(models[i].block_law(4), model.block_law(4), rtol=1e-5)

    def status(x):
        return jv.estimate(jv.count(x, 3, depth), rule).model(max_contexts=3).status

    over = models.tree.num_contexts > 3
    assert over.any()
    np.testing.assert_array_equal(each(status, samples) == jv.Status.TOO_LARGE, over)


def test_the_host_takes_a_random_chain(tmp_path):
    chain = jv.random_chain("ab", 3, 0.3, 5.0, key=KEY)
    jv.io.save_model(chain, tmp_path / "model.json")
    assert jv.io.load_model(tmp_path / "model.json").to_dict() == chain.to_dict()
    assert str(jv.VLMC(chain.tree, chain.probs)) == str(chain)
    assert jv.theory.continuity(chain).alpha == pytest.approx(chain.probs.min())
    mixed = jv.Contaminated(chain, jv.KernelMixture(0.5, chain))
    np.testing.assert_allclose(mixed.block_law(3), chain.to_vlmc().block_law(3))


def test_bad_input():
    with pytest.raises(ValueError, match="give max_contexts"):
        jax.jit(lambda beta: jv.random_chain(2, 4, beta, key=KEY))(0.5)
    with pytest.raises(ValueError, match=r"too large for memory.*Raise beta"):
        jv.random_chain(4, 30, 0.5, key=KEY)
    with pytest.raises(ValueError, match="batch of chains"):
        STACK.sample(3, key=KEY)
    wrong = jax.jit(lambda beta: jv.random_chain(2, 4, beta, key=KEY, max_contexts=16))(1.5)
    assert jnp.isnan(wrong.log_prob([0]))


@pytest.mark.slow
def test_a_deep_chain_sums_out_holes_unless_its_states_do_not_fit(monkeypatch):
    x, chains = symbols("01?10"), drawn(40, 2, 30, max_contexts=40)
    monkeypatch.setattr("jaxvlmc.trees.closure._CHEAP_CELLS", 0)
    totals, status = each(lambda c: (c.log_prob(x), c.states().closed.status), chains)
    lost = (status != jv.Status.OK) | (chains.status != jv.Status.OK)
    assert 0 < (chains.status != jv.Status.OK).sum() < lost.sum() < 20
    np.testing.assert_array_equal(np.isnan(totals), lost)
    for i in np.flatnonzero(~lost):
        exact = chains[i].to_vlmc().log_prob(x, np.zeros(30, int))
        assert totals[i] == pytest.approx(float(exact), rel=1e-4, abs=1e-5)
