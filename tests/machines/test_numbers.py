"""Right answers in 32 bits at the edges of their range, and no plausible one from bad input."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc.base import logs
from tests.examples import BINARY_Y, COMB3, random_chain, symbols
from tests.oracles import chains as oracle
from tests.oracles.noise import observed_law

KEY = jax.random.key(0)
TREE = jv.ContextTree(["0", "1"])


def test_a_phase_slip_is_scored_by_the_phase_that_was_nearly_ruled_out():
    source = jv.Contaminated(jv.VLMC(TREE, [[0, 1], [1, 0]]), jv.Flip(0.1))
    z = np.r_[np.arange(60) % 2, np.arange(1, 1001) % 2]
    exact = np.log(0.5) + 60 * np.log(0.1) + 1000 * np.log(0.9)
    assert source.log_prob(z) == pytest.approx(exact, rel=1e-6)
    assert source.pointwise_log_prob(z).sum() == pytest.approx(exact, rel=1e-5)
    np.testing.assert_array_equal(source.denoise(z).argmax(axis=1), np.arange(1, 1061) % 2)


@jax.jit
def scores(chain, z):
    return chain.log_prob(z), jv.Contaminated(chain, jv.ZeroInflation(0.0)).log_prob(z)


@pytest.mark.parametrize("logit", [np.log(1e-50), -120.0, -2000.0])
def test_tiny_probabilities_keep_their_logarithms(logit):
    logits = np.array([[0, logit], [0, 0]])
    chains = [jv.VLMC.from_logits(TREE, logits), jax.jit(jv.VLMC.from_logits)(TREE, logits)]
    chains += [jv.VLMC(TREE, [[1, np.exp(logit)], [0.5, 0.5]])] * int(logit > -700)
    # A 1 has the stationary mass 2p. The hole is a 0, or a 1 at half the probability.
    for text, exact in {
        "0010": logit + np.log(0.5),
        "1011": 2 * logit + np.log(0.5),
        "0?10": logit + np.log(0.75),
    }.items():
        for chain in chains:
            found = chain.log_prob(symbols(text)), *scores(chain, symbols(text))
            np.testing.assert_allclose(found, exact, rtol=1e-6)


def test_a_tiny_probability_has_its_gradient():
    slope = jax.jit(jax.grad(lambda L: jv.VLMC.from_logits(TREE, L).log_prob([1], past=[0])))
    np.testing.assert_allclose(slope(jnp.array([[0, -120.0], [0, 0]])), [[-1, 1], [0, 0]])


def test_a_tiny_eps_keeps_its_logarithm():
    source = jv.Contaminated(jv.VLMC.from_dict({"": [1, 0]}), jv.Flip(1e-50))
    assert source.log_prob([0, 1]) == pytest.approx(np.log(1e-50), rel=1e-6)


def test_a_probability_near_one_keeps_its_digits():
    chain, n = jv.VLMC(TREE, [[1 - 1e-7, 1e-7], [1e-7, 1 - 1e-7]]), 5 * 10**6
    z = np.zeros(n, np.int8)
    found = chain.log_prob(z), *scores(chain, z)
    np.testing.assert_allclose(found, np.log(0.5) + (n - 1) * np.log1p(-1e-7), rtol=1e-5)


def test_the_gradient_at_no_noise_is_exact():
    z = (0, 1, 1, 0, 1)
    slope = jax.grad(lambda eps: jv.Contaminated(COMB3, jv.Flip(eps)).log_prob(z))
    low, high = (np.log(observed_law(COMB3, jv.Flip(eps), 5)[z]) for eps in (0, 1e-7))
    assert jax.jit(slope)(0.0) == pytest.approx((high - low) / 1e-7, rel=1e-4)


def test_sums_of_products_have_the_derivatives_of_plain_arithmetic_even_at_zeros():
    a, b = jnp.array([[0, 0.3, 0.2], [0, 0, 0.1]]), jnp.array([0.5, 0.4, 0])

    def through_logs(a, b):
        return logs.exp(logs.total(logs.log(a), logs.log(b), axis=1))

    exact = jax.jacobian(jnp.matmul, (0, 1))(a, b)
    found = jax.jit(jax.jacobian(through_logs, (0, 1)))(a, b)
    jax.tree.map(lambda x, y: np.testing.assert_allclose(x, y, atol=1e-6), found, exact)


def test_nearly_separate_classes_get_their_stationary_shares():
    rows = {"00": [1, 3e-25], "10": [0.5, 0.5], "01": [0.5, 0.5], "11": [1e-25, 1]}
    chain = jv.VLMC.from_dict(rows)
    for law in (chain.stationary_law(), jax.jit(jv.VLMC.stationary_law)(chain)):
        np.testing.assert_allclose(law, [0.25, 1.5e-25, 1.5e-25, 0.75], rtol=1e-4)


def test_a_bad_kernel_gives_breaks_and_nan_under_a_trace():
    def use(probs):
        chain, z = jv.VLMC(TREE, probs), symbols("0000")
        noisy = jv.Contaminated(chain, jv.Flip(0.1))
        drawn = chain.sample(9, key=KEY), noisy.sample(9, key=KEY), noisy.most_probable(z)
        stepped = chain.step(chain.init(key=KEY), key=KEY)[1]
        numbers = chain.log_prob(z), chain.predict_proba(z), noisy.log_prob(z), chain.block_law(2)
        return jnp.hstack([*drawn, stepped]), jnp.hstack([each.ravel() for each in numbers])

    good = [[0.5, 0.5], [0.2, 0.8]]
    bad = [[good[0], row] for row in ([np.nan, 0.5], [2, 2], [0.2, 0.2], [1.5, -0.5])]
    drawn, numbers = jax.jit(jax.vmap(use))(jnp.array([good, *bad, np.eye(2)]))
    assert (drawn[0] >= 0).all()
    assert np.isfinite(numbers[0]).all()
    assert (drawn[1:] == jv.BREAK).all()
    assert np.isnan(numbers[1:]).all()


@pytest.mark.parametrize(
    "make",
    [
        jv.Flip,
        jv.ZeroInflation,
        lambda eps: jv.Channel(jnp.array([[1 - eps, eps], [0, 1]])),
        pytest.param(lambda eps: jv.ProcessContamination(eps, BINARY_Y), marks=pytest.mark.slow),
        pytest.param(lambda eps: jv.Bursty(jv.Flip(eps), 3), marks=pytest.mark.slow),
    ],
)
def test_a_bad_noise_gives_breaks_and_nan_under_a_trace(make):
    def use(eps):
        source, z = jv.Contaminated(COMB3, make(eps)), symbols("0101")
        return jnp.hstack([source.sample(9, key=KEY), source.noise(z, key=KEY)]), source.log_prob(z)

    drawn, score = jax.jit(jax.vmap(use))(jnp.array([0.1, -0.1, 1.1, np.nan]))
    assert ((drawn == jv.BREAK) == np.array([False, True, True, True])[:, None]).all()
    assert np.isnan(score).tolist() == [False, True, True, True]


def test_a_symbol_outside_the_alphabet_gives_nan_or_a_break_under_a_trace():
    @jax.jit
    def use(z):
        noisy = jv.Contaminated(COMB3, jv.Flip(0.1))
        laws = COMB3.predict_proba(z), noisy.predict_proba(z), noisy.denoise(z)
        noises = jv.Flip(0.5), jv.Channel(np.eye(2)), jv.ProcessContamination(0.5, BINARY_Y)
        return jnp.stack(laws), jnp.stack([noise(z, key=KEY) for noise in noises])

    laws, observed = use(symbols("0120"))
    assert np.isnan(laws).all()
    assert ((observed == jv.BREAK) == np.array([False, False, True, False])).all()


@pytest.mark.slow
def test_large_shapes_agree_with_numpy():
    """One JAX release miscompiled a multiply-and-sum of large arrays. Run this optimised too."""
    tree = jv.ContextTree(oracle.all_words(4, 5))
    chain = jv.VLMC.from_logits(tree, np.random.default_rng(0).normal(size=(1024, 4)))
    source = jv.Contaminated(chain, jv.Flip(0.1, 4))
    z = np.asarray(jax.vmap(lambda key: source.sample(300, key=key))(jax.random.split(KEY, 256)))
    belief, total = np.tile(chain.stationary_law(), (len(z), 1)), 0
    for column in z.T:
        flow = belief[:, :, None] * chain.probs * source.noise.emission().T[column][:, None]
        belief, last = flow.reshape(len(z), 4, -1).sum(axis=1), belief
        total += np.log(belief.sum(axis=1))
        belief /= belief.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(jax.jit(jax.vmap(source.log_prob))(z), total, rtol=1e-5)
    laws = jax.jit(jax.vmap(source.predict_proba))(z)[:, -1]
    np.testing.assert_allclose(laws, last @ chain.probs @ source.noise.emission(), atol=1e-5)
    posterior = jax.jit(jax.vmap(source.denoise))(z)[:, -1]
    np.testing.assert_allclose(posterior, belief.reshape(len(z), -1, 4).sum(axis=1), atol=1e-5)
    traced = jax.jit(lambda source: source.block_law(10))(source)
    np.testing.assert_allclose(traced, source.block_law(10), rtol=1e-3)


@pytest.mark.slow
def test_large_counts_and_their_estimates_agree_with_numpy():
    x = np.asarray(random_chain(2, 4, 4).sample(4 * 10**6, key=KEY))
    counts = jv.count(x, 4, 9)
    codes = np.lib.stride_tricks.sliding_window_view(x, 10) @ 4 ** np.arange(9, -1, -1)
    np.testing.assert_array_equal(counts.ragged[-1].ravel(), np.bincount(codes, minlength=4**10))
    for rule in (jv.BIC(), jv.Bayes(), jv.KLPruning(20), jv.Threshold(0.1, 2000)):
        on_host = jv.estimate(jax.tree.map(np.asarray, counts), rule)
        np.testing.assert_array_equal(jv.estimate(counts, rule).mask, on_host.mask)
