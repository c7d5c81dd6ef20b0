import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc.machines.filter import Filter
from tests.examples import COMB3, GOLDEN, NO_11, random_chain, symbols, written
from tests.oracles import chains as oracle

TRAPPED = jv.VLMC.from_dict({"0": [1.0, 0.0], "1": [0.0, 1.0]})
RANDOM = [
    random_chain(seed, m, h, seed % 2 == 0)
    for seed, m, h in [(2, 2, 5), (5, 2, 5), (1, 3, 3), (4, 3, 3)]
]


def traced(method):
    return eqx.filter_jit(method)


@pytest.mark.parametrize("name", GOLDEN["models"])
def test_golden_laws(name):
    golden = GOLDEN["models"][name]
    chain = jv.VLMC.from_dict(golden["kernel"])
    assert chain.entropy_rate() == pytest.approx(golden["entropy_rate"], abs=1e-12)
    for word, mass in golden["cylinder"].items():
        assert chain.block_law(len(word))[tuple(symbols(word))] == pytest.approx(mass, abs=1e-12)
    for word, row in golden["p_X"].items():
        np.testing.assert_allclose(chain.predict_proba(symbols(word + "."))[-1], row, atol=1e-7)


@pytest.mark.parametrize("chain", RANDOM)
def test_likelihood_equals_the_sum_over_all_pasts(chain):
    x = np.random.default_rng(0).integers(chain.num_symbols, size=12)
    law = oracle.law_of_pasts(chain)
    for length in (0, 1, 3, 12):
        padded = np.where(np.arange(12) < length, x, -1)
        exact = np.log(oracle.probability(chain, tuple(x[:length]), law))
        assert chain.log_prob(padded) == pytest.approx(exact, abs=1e-5)
        assert traced(jv.VLMC.log_prob)(chain, padded) == pytest.approx(exact, abs=1e-5)
    rows = chain.predict_proba(x)
    assert np.log(rows[np.arange(12), x]).sum() == pytest.approx(exact, abs=1e-5)
    np.testing.assert_allclose(chain.block_law(4), oracle.block_law(chain, 4), atol=1e-12)


@pytest.mark.parametrize("chain", RANDOM)
def test_likelihood_after_a_past(chain):
    x = np.random.default_rng(1).integers(chain.num_symbols, size=14)
    exact = np.log(oracle.probability_after(chain, tuple(x[:5]), tuple(x[5:])))
    assert chain.log_prob(x[5:], past=x[:5]) == pytest.approx(exact, abs=1e-5)
    assert traced(jv.VLMC.log_prob)(chain, x[5:], x[:5]) == pytest.approx(exact, abs=1e-5)


def test_a_short_past_uses_its_longest_listed_suffix():
    chain = jv.VLMC.from_dict({"": [0.9, 0.1], "10": [0.2, 0.8]})
    np.testing.assert_allclose(chain.predict_proba([0], past=[0])[0], [0.9, 0.1])
    np.testing.assert_allclose(
        Filter.noiseless(chain.machine([0])).block_law(1), [0.9, 0.1], rtol=1e-6
    )


def test_a_past_that_fixes_the_context_but_not_the_state_is_conditioned_on():
    rows = np.random.default_rng(0).dirichlet([1, 1], 5)
    chain = jv.VLMC(jv.ContextTree(["0", "001", "101", "011", "111"]), rows)
    exact = oracle.block_law(chain, 3)[0] / oracle.block_law(chain, 1)[0]
    np.testing.assert_allclose(Filter.noiseless(chain.machine([0])).block_law(2), exact, rtol=1e-5)
    assert chain.log_prob([1, 1], past=[0]) == pytest.approx(np.log(exact[1, 1]), abs=1e-5)


def test_gaps_separate_records_and_padding_changes_nothing():
    def score(probs, text):
        return jv.VLMC(COMB3.tree, probs).log_prob(symbols(text))

    apart = score(COMB3.probs, "0010") + score(COMB3.probs, "001")
    assert score(COMB3.probs, "0010.001") == pytest.approx(float(apart), abs=1e-5)
    plain, padded = (jax.value_and_grad(score)(COMB3.probs, x) for x in ("0010", "0010" + "." * 99))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), plain, padded)


def test_gradient_equals_finite_differences():
    x, logits = symbols("0010001101"), np.log(COMB3.probs)
    grad = jax.grad(lambda z: jv.VLMC.from_logits(COMB3.tree, z).log_prob(x))(logits)
    for cell in np.ndindex(logits.shape):
        nudge = np.zeros_like(logits)
        nudge[cell] = 1e-6
        up, down = (jv.VLMC.from_logits(COMB3.tree, logits + s * nudge) for s in (1, -1))
        slope = np.log(oracle.probability(up, tuple(x)) / oracle.probability(down, tuple(x))) / 2e-6
        assert grad[cell] == pytest.approx(slope, abs=1e-4)


def test_zero_probabilities():
    assert NO_11.log_prob(symbols("0110")) == -np.inf
    x = NO_11.sample(500, key=jax.random.key(0))
    value, grad = eqx.filter_value_and_grad(jv.VLMC.log_prob)(NO_11, x)
    assert np.isfinite(value)
    assert np.isfinite(grad.probs).all()
    absorbed = jv.VLMC.from_dict({"0": [1.0, 0.0], "1": [0.5, 0.5]})
    assert absorbed.log_prob([1]) == traced(jv.VLMC.log_prob)(absorbed, np.array([1])) == -np.inf


def test_a_long_sequence_keeps_its_precision():
    coin = jv.VLMC.from_dict({"": [0.25, 0.75]})
    n = 2**24 + 10**6
    assert coin.log_prob(np.zeros(n, np.int8)) == pytest.approx(n * np.log(0.25), rel=1e-6)


def test_sticky_and_periodic_chains():
    sticky = jv.VLMC.from_dict({"0": [1 - 1e-9, 1e-9], "1": [3e-9, 1 - 3e-9]})
    periodic = jv.VLMC.from_dict({"0": [0.0, 1.0], "1": [1.0, 0.0]})
    for chain, law in ((sticky, [0.75, 0.25]), (periodic, [0.5, 0.5])):
        np.testing.assert_allclose(chain.stationary_law(), law, atol=1e-12)
        np.testing.assert_allclose(traced(jv.VLMC.stationary_law)(chain), law, atol=1e-5)


def test_a_comb_of_depth_100_has_accurate_tiny_masses():
    kernel = {"1" + "0" * k: [0.5, 0.5] for k in range(100)} | {"0" * 100: [0.9, 0.1]}
    law = jv.VLMC.from_dict(kernel).stationary_law()
    np.testing.assert_allclose(law[:100], 0.5 ** np.arange(1, 101), rtol=1e-9)


@pytest.mark.parametrize("height", [11, 13])
def test_large_machines(height):
    tree = jv.ContextTree(oracle.all_words(2, height))
    chain = jv.VLMC.from_logits(tree, np.random.default_rng(0).normal(size=(len(tree), 2)))
    law = chain.stationary_law()
    after = (law[:, None] * chain.probs).reshape(2, -1).sum(axis=0)
    np.testing.assert_allclose(after, law, rtol=1e-8)
    if height == 11:
        np.testing.assert_allclose(traced(jv.VLMC.stationary_law)(chain), law, rtol=2e-3)


def test_truncation_averages_under_the_stationary_law():
    pairs = oracle.block_law(COMB3, 2)
    np.testing.assert_allclose(COMB3.truncate(1).probs, pairs / pairs.sum(axis=1, keepdims=True))
    assert COMB3.truncate(5).to_dict() == COMB3.to_dict()


def test_true_tree_merges_equal_rows_and_ignores_pasts_that_never_occur():
    same = {"1": [0.2, 0.8], "00": [0.6, 0.4], "10": [0.6, 0.4]}
    unreachable = {"0": [0.5, 0.5], "01": [1.0, 0.0], "11": [0.3, 0.7]}
    for kernel in (same, unreachable):
        assert written(jv.VLMC.from_dict(kernel).true_tree()) == ["0", "1"]
    assert written(COMB3.true_tree(2)) == ["00", "1", "10"]


def test_labels_come_from_the_contexts_or_are_declared():
    assert jv.VLMC.from_dict({"b": [0.5, 0.5], "a": [0.1, 0.9]}).alphabet.labels == ("a", "b")
    chain = jv.VLMC.from_dict({"wet": [0.3, 0.7], "dry": [0.8, 0.2]}, ["wet", "dry"])
    np.testing.assert_allclose(chain.predict_proba([0], past=[1])[0], [0.8, 0.2])


def test_bound_methods_go_straight_into_jit_and_scan():
    x = symbols("0010")
    assert jax.jit(COMB3.log_prob)(x) == pytest.approx(float(COMB3.log_prob(x)))

    def twice(eps):
        forward = jv.Contaminated(COMB3, jv.Flip(eps)).filter
        return sum(jax.lax.scan(forward.step, forward.init(), x)[1].sum() for _ in range(2))

    assert jax.jit(twice)(0.0) == pytest.approx(2 * float(COMB3.log_prob(x)))


def test_vmap_over_kernels():
    probs = jnp.stack([jnp.asarray(COMB3.probs), jnp.full((4, 2), 0.5)])
    rates = jax.vmap(lambda p: jv.VLMC(COMB3.tree, p).entropy_rate())(probs)
    np.testing.assert_allclose(rates, [COMB3.entropy_rate(), np.log(2)], rtol=1e-5)


def test_a_chain_with_two_stationary_laws_raises_only_when_one_is_needed():
    key = jax.random.key(0)
    assert TRAPPED.sample(5, key=key, past=[1]).tolist() == [1] * 5
    assert TRAPPED.log_prob([1, 1, -1], past=[1]) == 0
    for needs_law in (
        lambda: TRAPPED.sample(5, key=key),
        lambda: TRAPPED.log_prob([0]),
        lambda: TRAPPED.log_prob([1, -1, 0], past=[1]),
        TRAPPED.entropy_rate,
    ):
        with pytest.raises(ValueError, match="no unique stationary law"):
            needs_law()
    assert np.isnan(traced(jv.VLMC.entropy_rate)(TRAPPED))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: jv.VLMC.from_dict({"0": [0.5, 0.5], "1": [0.5, 0.4]}), "after '1' must sum to 1"),
        (lambda: jv.VLMC.from_dict({"": [1.5, -0.5]}), r"must lie in \[0, 1\]"),
        (lambda: jv.VLMC.from_dict({"": [np.nan, 1]}), r"must lie in \[0, 1\]"),
        (lambda: jv.VLMC.from_dict({"0": [1.0], "1": [0.5, 0.5]}), "one probability per symbol"),
        (lambda: jv.VLMC.from_dict({"1": [0.5, 0.5]}), "No context covers"),
        (lambda: jv.VLMC(COMB3.tree, np.eye(2)), r"shape \(4, 2\)"),
        (lambda: COMB3.log_prob([0, 1, 2]), "symbol 2 at position 2"),
        (lambda: COMB3.log_prob([0.5]), "must hold integers"),
        (lambda: COMB3.log_prob([1], past=[0, 0]), r"No context covers the past \[0, 0\]"),
        (lambda: COMB3.block_law(40), "too large for memory"),
        (lambda: COMB3.sample(1e10, key=jax.random.key(0)), "length must be at most"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
