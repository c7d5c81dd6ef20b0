import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxvlmc as jv
from tests.examples import BINARY_Y, COMB3, NO_11, TERNARY, TERNARY_Y, random_chain, symbols
from tests.oracles.noise import observed_law

MATRIX = np.array([[0.8, 0.15, 0.05], [0.0, 0.7, 0.3], [0.1, 0.3, 0.6]])
CASES = {
    "zero": (COMB3, jv.ZeroInflation(0.2)),
    "flip": (TERNARY, jv.Flip(0.1, 3)),
    "channel": (random_chain(4, 3, 3, complete=False), jv.Channel(MATRIX)),
    "process": (COMB3, jv.ProcessContamination(0.3, BINARY_Y)),
    "ternary process": (TERNARY, jv.ProcessContamination(0.3, TERNARY_Y)),
    "mixture": (COMB3, jv.KernelMixture(0.3, BINARY_Y)),
}


@pytest.mark.parametrize("case", CASES)
def test_the_filter_agrees_with_enumeration(case):
    source, law = jv.Contaminated(*CASES[case]), observed_law(*CASES[case], 5)
    for length in range(6):
        marginal = law.sum(axis=tuple(range(length, 5)))
        np.testing.assert_allclose(source.block_law(length), marginal, rtol=0, atol=1e-13)
    words = np.indices(law.shape).reshape(5, -1).T
    np.testing.assert_allclose(jax.vmap(source.log_prob)(words), np.log(law).ravel(), rtol=3e-6)
    last = jax.vmap(source.predict_proba)(words)[:, -1].reshape(*law.shape, -1)[..., 0, :]
    np.testing.assert_allclose(last, law / law.sum(axis=-1, keepdims=True), atol=1e-6)


def test_a_traced_block_law_equals_the_concrete_one():
    source = jv.Contaminated(*CASES["process"])
    traced = jax.jit(lambda source: source.block_law(5))(source)
    np.testing.assert_allclose(traced, source.block_law(5), rtol=1e-5)


def test_two_noises_compose():
    twice = jv.Contaminated(jv.Contaminated(COMB3, jv.Flip(0.1)), jv.Flip(0.2))
    once = observed_law(COMB3, jv.Flip(0.1 * 0.8 + 0.9 * 0.2), 4)
    np.testing.assert_allclose(twice.block_law(4), once, atol=1e-14)


def test_the_product_machine_names_the_clean_symbol_of_each_pair():
    lowered = jv.Contaminated(*CASES["ternary process"]).filter
    clean = np.eye(3)[lowered.clean_symbol]
    law = clean.T @ type(lowered).noiseless(lowered.machine).block_law(2) @ clean
    np.testing.assert_allclose(law, TERNARY.block_law(2), atol=1e-14)


def test_gaps_restart_and_a_past_conditions():
    source = jv.Contaminated(*CASES["process"])
    parts = [float(source.log_prob(symbols(text))) for text in ("0110", "1001", "01101001")]
    assert source.log_prob(symbols(".0110..1001.")) == pytest.approx(parts[0] + parts[1])
    after = source.log_prob(symbols("1001"), past=symbols("0110"))
    assert after == pytest.approx(parts[2] - parts[0])
    assert source.log_prob(symbols("")) == 0
    assert source.predict_proba(symbols("")).shape == (0, 2)
    np.testing.assert_allclose(source.predict_proba(symbols("01.1"))[3], source.block_law(1), 1e-6)


def test_init_and_step_run_in_a_scan():
    source, z = jv.Contaminated(*CASES["zero"]), symbols("0100110")
    forward = source.filter
    _, terms = jax.lax.scan(lambda belief, symbol: forward.step(belief, symbol), forward.init(), z)
    assert terms.sum() == pytest.approx(np.log(observed_law(*CASES["zero"], 7)[tuple(z)]))


def test_symbols_outside_the_alphabet_are_refused_or_give_nan():
    source = jv.Contaminated(*CASES["zero"])
    with pytest.raises(ValueError, match="symbol 2 at position 1"):
        source.log_prob(symbols("02"))
    assert np.isnan(jax.jit(jv.Contaminated.log_prob)(source, symbols("02.0")))
    with pytest.raises(ValueError, match="too large"):
        source.block_law(40)


def test_exact_zeros_give_finite_gradients_and_impossible_data_minus_infinity():
    @jax.jit
    @jax.value_and_grad
    def score(source, z):
        return source.log_prob(z)

    source = jv.Contaminated(NO_11, jv.ZeroInflation(0.0))
    for text in ("01001", "01100"):
        value, grad = score(source, symbols(text))
        assert value == pytest.approx(float(NO_11.log_prob(symbols(text))))
        assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(grad))
    assert value == -np.inf
    np.testing.assert_allclose(source.predict_proba(symbols("01100")).sum(axis=1), 1, 1e-6)


@pytest.mark.parametrize(
    "case",
    ["zero", *(pytest.param(c, marks=pytest.mark.slow) for c in ("process", "channel", "mixture"))],
)
def test_gradients_agree_with_finite_differences(case):
    source, z = jv.Contaminated(*CASES[case]), symbols("01101")
    rng = np.random.default_rng(0)

    def direction(leaf):  # rows keep their sum, and zeros stay
        step = rng.normal(size=leaf.shape) * leaf
        return step - leaf * step.sum(axis=1, keepdims=True) if leaf.ndim else step

    def enumerated(amount):
        moved = jax.tree.map(lambda leaf, d: np.asarray(leaf + amount * d), source, tangent)
        return np.log(observed_law(moved.chain, moved.noise, 5)[tuple(z)])

    def both(source):
        return jnp.stack([source.log_prob(z), jnp.log(source.block_law(5)[tuple(z)])])

    tangent = jax.tree.map(direction, source)
    pairs = zip(*map(jax.tree.leaves, (jax.jit(jax.jacrev(both))(source), tangent)), strict=True)
    slopes = sum((np.asarray(grad) * d).reshape(2, -1).sum(axis=1) for grad, d in pairs)
    np.testing.assert_allclose(slopes, (enumerated(1e-6) - enumerated(-1e-6)) / 2e-6, rtol=1e-3)


@pytest.mark.parametrize("length", [100_003, pytest.param(10**7, marks=pytest.mark.slow)])
def test_a_long_sequence_loses_no_precision(length):
    def score(eps, z):
        return jv.Contaminated(COMB3, jv.Flip(eps)).log_prob(z)

    z = np.asarray(jv.Contaminated(COMB3, jv.Flip(0.1)).sample(length, key=jax.random.key(0)))
    value, slope = jax.value_and_grad(score)(0.05, z)
    with jax.enable_x64():
        low, high = (float(score(0.05 + h, z)) for h in (-1e-5, 1e-5))
    assert value == pytest.approx((low + high) / 2, rel=1e-6)
    assert slope == pytest.approx((high - low) / 2e-5, rel=1e-4)
