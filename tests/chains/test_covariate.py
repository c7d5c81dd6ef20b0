import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc.data.covariates import Covariate
from tests.oracles import covariates as oracle

COEF = {"1": [-0.5, 1.5], "10": [1.0, 0.3, -1.5], "00": [-1.0]}
CHAIN = jv.CovariateChain.from_dict(COEF, counts=[[6, 4], [1, 7], [3, 0]])
ROWS = np.array([[0.3], [-1.2], [0.8], [np.nan], [1.1], [-0.4], [0.9]])
PATHS, PROBS = oracle.joint_law(CHAIN, ROWS)
Z = np.array([0, 1, 0, jv.MISSING, 0, 1, 1])
KEY = jax.random.key(0)


def flipped(eps):
    """The probability of Z given each path. `eps` may have a row for each pattern of noise."""
    return np.where(Z < 0, 1, np.where(PATHS == Z, 1 - eps, eps)).prod(axis=-1)


def test_scores_and_laws_are_those_of_the_definition():
    for i in (0, 37, 90, 127):
        assert CHAIN.log_prob(PATHS[i], ROWS) == pytest.approx(np.log(PROBS[i]), rel=1e-5)
        laws = [oracle.law(CHAIN, PATHS[i][:t], ROWS[:t]) for t in range(7)]
        np.testing.assert_allclose(CHAIN.predict_proba(PATHS[i], ROWS), laws, rtol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("eps", [0.0, 0.2])
def test_holes_and_noise_are_summed_out(eps):
    source = jv.Contaminated(CHAIN.given(ROWS), jv.Flip(eps)) if eps else CHAIN.given(ROWS)
    joint = PROBS * flipped(eps)
    assert source.log_prob(Z) == pytest.approx(np.log(joint.sum()), rel=1e-5)
    np.testing.assert_allclose(source.denoise(Z)[:, 1], joint @ PATHS / joint.sum(), atol=1e-5)
    last = np.where(PATHS[:, -1] == 1, 1 - eps, eps)
    before = PROBS * np.where(Z < 0, 1, np.where(PATHS == Z, 1 - eps, eps))[:, :-1].prod(axis=1)
    assert source.predict_proba(Z)[-1, 1] == pytest.approx(before @ last / before.sum(), rel=1e-5)


@pytest.mark.slow
def test_a_noise_with_memory_and_the_best_path():
    noise = jv.Bursty(jv.Flip(0.2), mean_length=3)
    bursts = np.asarray(noise.bursts().block_law(7)).ravel()
    joint = PROBS * (bursts @ flipped(PATHS[:, None].astype(float)))
    found = jv.Contaminated(CHAIN.given(ROWS), noise).denoise(Z)
    np.testing.assert_allclose(found[:, 1], joint @ PATHS / joint.sum(), atol=1e-5)
    best = jv.Contaminated(CHAIN.given(ROWS), jv.Flip(0.3)).most_probable(Z)
    assert best.tolist() == PATHS[np.argmax(PROBS * flipped(0.3))].tolist()


@pytest.mark.slow
def test_an_accelerators_lanes_give_the_same(monkeypatch):
    rows = np.random.default_rng(0).normal(size=(40, 1))
    z = np.r_[Z, jv.BREAK, np.tile(Z, 5)[:32]]
    source = jv.Contaminated(CHAIN.given(rows), jv.Flip(0.1))
    expected = source.log_prob(z), source.predict_proba(z)
    monkeypatch.setattr("jaxvlmc.machines.recursions.count_lanes", lambda *_: 4)
    jax.clear_caches()
    np.testing.assert_allclose(source.log_prob(z), expected[0], rtol=1e-5)
    np.testing.assert_allclose(source.predict_proba(z)[z != -1], expected[1][z != -1], rtol=1e-4)
    jax.clear_caches()


def test_no_lag_or_context_reaches_past_a_break():
    x, rows = np.r_[1, 0, 1, jv.BREAK, 1, 0, 1], np.nan_to_num(ROWS, nan=5.0)
    parts = CHAIN.log_prob(x[:3], rows[:3]) + CHAIN.log_prob(x[4:], rows[4:])
    assert CHAIN.log_prob(x, rows) == pytest.approx(float(parts), rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("eps", [0.0, 0.2])
def test_samples_follow_the_law(eps):
    def draw(key, rows):
        noisy = jv.Contaminated(CHAIN.given(rows), jv.Flip(eps))
        return noisy.sample(7, key=key) if eps else CHAIN.sample(rows, key=key)

    size, rows = 20_000, jnp.asarray(ROWS)
    x = jax.jit(jax.vmap(draw, (0, None)))(jax.random.split(KEY, size), rows)
    law = PROBS @ np.where(PATHS[:, None] == PATHS, 1 - eps, eps).prod(axis=2)
    counts = np.bincount(np.asarray(x) @ 2 ** np.arange(7)[::-1], minlength=128)
    assert (abs(counts - size * law) < 5 * np.sqrt(size * law) + 3).all()


@pytest.mark.slow
@pytest.mark.parametrize("eps", [0.0, 0.2])
def test_gradients_under_vmap_match_differences(eps):
    def exact(coef, rows):
        chain = eqx.tree_at(lambda chain: chain.coef, CHAIN, coef)
        probs = oracle.joint_law(chain, rows)[1]
        return np.log(probs @ flipped(eps) if eps else probs[37])

    def log_prob(chain, rows):
        source = chain.given(rows)
        return jv.Contaminated(source, jv.Flip(eps)).log_prob(Z) if eps else source.log_prob(x)

    x, batch = jnp.asarray(PATHS[37]), np.stack([ROWS, -2 * ROWS])
    slopes, by_row = jax.jit(jax.vmap(jax.grad(log_prob, (0, 1)), (None, 0)))(CHAIN, batch)
    step, move = (
        1e-6 * np.random.default_rng(0).normal(size=CHAIN.coef.shape),
        1e-6 * np.ones((7, 1)),
    )
    for i, rows in enumerate(batch):
        change = exact(CHAIN.coef + step, rows + move) - exact(CHAIN.coef, rows)
        found = (slopes.coef[i] * step).sum() + (by_row[i] * move).sum()
        assert found == pytest.approx(change, rel=1e-3)
    assert not slopes.counts.any()


def test_a_covariate_far_from_zero_keeps_its_digits():
    moved = {word: [row[0] - 1e9 * sum(row[1:]), *row[1:]] for word, row in COEF.items()}
    chain = jv.CovariateChain.from_dict(moved, counts=CHAIN.counts)
    assert chain.log_prob(PATHS[90], ROWS + 1e9) == pytest.approx(np.log(PROBS[90]), rel=1e-5)


def test_numbers_that_label_a_category_are_not_taken_for_its_indicator():
    chain = jv.CovariateChain.from_dict({"": [0, 1]}, [Covariate("g", "category", ("1", "2"))])
    assert chain.encode(np.array([[1.0], [2.0]])).tolist() == [[0], [1]]


def test_without_counts_a_short_past_averages_the_intercepts():
    laws = jv.CovariateChain.from_dict(COEF).predict_proba(PATHS[0], ROWS)
    ones = jax.nn.sigmoid(np.array([-0.5, 1, -1]))
    np.testing.assert_allclose(laws[:2, 1], [ones.mean(), ones[1:].mean()], rtol=1e-5)


@pytest.mark.slow
def test_bad_input_under_a_trace_gives_no_plausible_result():
    rows = jnp.asarray(ROWS).at[5].set(np.inf)
    assert np.isnan(jax.jit(CHAIN.log_prob)(PATHS[0], rows))
    assert np.isnan(jax.jit(CHAIN.log_prob)(Z, rows))
    assert np.isnan(jax.jit(CHAIN.log_prob)(PATHS[0] + 2, ROWS))
    assert (jax.jit(lambda rows: CHAIN.sample(rows, key=KEY))(rows) == jv.BREAK).all()


NOISY = jv.Contaminated(CHAIN.given(ROWS), jv.Flip(0.1))
MISTAKES = {
    "6 positions and the covariates have 7 rows": lambda: CHAIN.log_prob(PATHS[0][:6], ROWS),
    "5 positions and the covariates have 7 rows": lambda: NOISY.denoise(Z[:5]),
    "length must be at most 7": lambda: NOISY.sample(8, key=KEY),
    "cannot start from a past": lambda: NOISY.forecast([0, 1]),
    "cannot give one law": lambda: NOISY.block_law(2),
    "needs the covariates": lambda: CHAIN.given(np.zeros((7, 2))),
    "inf in row 1": lambda: CHAIN.given([0, np.inf]),
    "2 coefficients for each lag": lambda: jv.CovariateChain.from_dict(COEF, ["a", "b"]),
    "NaN or infinity": lambda: jv.CovariateChain.from_dict({"": [np.nan]}),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises(ValueError, match=message):
        MISTAKES[message]()
