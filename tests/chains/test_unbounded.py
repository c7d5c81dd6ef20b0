import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc import theory
from tests.examples import COMB3, symbols, written
from tests.oracles.noise import channel_matrix


def geometric(age):
    return 0.55 + 0.3 * (-0.5) ** age


def polynomial(age):
    return 0.6 + 0.2 / (1 + age) ** 2


def by_last_one(hazard):
    def kernel(past):
        if past[:1] == (1,):
            return [1 - hazard(len(past) - 1), hazard(len(past) - 1)]

    return kernel


RENEWAL = theory.Renewal(geometric)


def probability(word):
    """The stationary probability of a word, from the law of the gaps between ones."""
    survival = np.cumprod([1, *(1 - geometric(np.arange(200)))])
    total = 0
    for age, mass in enumerate(survival / survival.sum()):
        for symbol in word:
            mass *= geometric(age) if symbol else 1 - geometric(age)
            age = 0 if symbol else age + 1
        total += mass
    return total


def test_exact_laws_agree_with_the_law_of_the_gaps():
    law = np.reshape([probability(word) for word in np.ndindex((2,) * 4)], (2,) * 4)
    general = theory.UnboundedChain(by_last_one(geometric), 2)
    noise = jv.Flip(0.1)
    observed = np.einsum("abcd,ae,bf,cg,dh", law, *[channel_matrix(noise, 2)] * 4)
    for chain in (RENEWAL, general):
        np.testing.assert_allclose(chain.truncate(3).block_law(4), law, atol=1e-14)
        np.testing.assert_allclose(jv.Contaminated(chain, noise).block_law(4), observed, atol=1e-14)
        assert written(chain.true_tree(3)) == ["000", "1", "10", "100"]
    own, other = theory.continuity(RENEWAL), theory.continuity(general)
    assert (own.alpha, own.beta_k[0]) == pytest.approx((0.15, 0.6 / 0.15 - 1))
    assert (own.alpha, own.beta) == pytest.approx((other.alpha, other.beta))


@pytest.mark.slow
def test_samples_and_steps_follow_the_law():
    def stepped(key):
        start, *keys = jax.random.split(key, 4)
        step = lambda state, key: RENEWAL.step(state, key=key)  # noqa: E731
        return jax.lax.scan(step, RENEWAL.init(key=start), jnp.stack(keys))[1]

    law = np.array([probability(word) for word in np.ndindex(2, 2, 2)])
    for draw in (stepped, lambda key: RENEWAL.sample(3, key=key)):
        words = jax.jit(jax.vmap(draw))(jax.random.split(jax.random.key(0), 20_000))
        found = np.bincount(np.asarray(words) @ [4, 2, 1], minlength=8) / 20_000
        assert (np.abs(found - law) < 4 * np.sqrt(law / 20_000)).all()


def test_a_study_recovers_the_tree_at_a_level():
    source = jv.Contaminated(RENEWAL, jv.ZeroInflation(0.01))
    window = theory.population_window(source, max_depth=3, level=2)
    options = {"length": 50_000, "replicates": 8, "max_depth": 3, "key": jax.random.key(0)}
    assert jv.study(source, jv.Threshold(sum(window) / 2), level=2, **options).recovered.all()
    with pytest.raises(ValueError, match="Give a level"):
        jv.study(source, jv.BIC(), **options)


def test_the_theorems_apply_at_a_level():
    source = jv.Contaminated(RENEWAL, jv.ZeroInflation(1e-6))
    theorem = theory.recovery(source, level=3)
    exact = theory.population_window(source, max_depth=theorem.d, level=3)
    assert (theorem.d, theorem.failures) == (3, ())
    assert exact.low < theorem.window.low < theorem.window.high < exact.high
    assert theory.exact_gap(source).value < theory.gap_bound(source).value < 1


def test_a_hazard_that_settles_is_the_finite_chain():
    chain = theory.Renewal(lambda age: jnp.array([0.3, 0.7, 0.25, 0.6])[age.clip(0, 3).astype(int)])
    assert chain.true_tree(10) == COMB3.tree
    assert theory.continuity(chain).beta == pytest.approx(theory.continuity(COMB3).beta, rel=1e-12)
    assert theory.separation(chain, 5).value == pytest.approx(theory.separation(COMB3, 3).value)
    z = symbols("0010000110")
    scores = [float(jv.Contaminated(c, jv.Flip(0.1)).log_prob(z)) for c in (chain, COMB3)]
    assert scores[0] == pytest.approx(scores[1])


def test_a_slow_tail_counts_in_the_sum_of_the_rates():
    def rates(k):
        return 0.4 / (1 - polynomial(k)) - 1

    direct = rates(np.arange(10.0**6)).sum() + 0.5e-6  # the tail is about 0.5 / k^2
    given = theory.UnboundedChain(by_last_one(polynomial), 2, rates)
    for chain in (theory.Renewal(polynomial), given):
        assert direct <= theory.continuity(chain).beta < direct + 1e-4
    assert theory.continuity(theory.UnboundedChain(by_last_one(polynomial), 2)).beta == np.inf
    with pytest.raises(ValueError, match=r"rates gives 0\.1 at lag 0"):
        theory.UnboundedChain(by_last_one(polynomial), 2, lambda k: 0.1 / (1 + k) ** 2)


@pytest.mark.parametrize("hazard", [lambda k: 0.4 + 0.2 / (1 + k), lambda k: 0.4 + 0.2 * (k % 2)])
def test_rates_that_are_not_summable_give_no_bound(hazard):
    bound = theory.gap_bound(jv.Contaminated(theory.Renewal(hazard), jv.Flip(0.01)))
    assert bound.value is None
    assert "summable" in bound.failures[0]


def test_a_chain_of_runs_on_three_labels():
    def kernel(past):
        if len(set(past)) > 1:
            stay = 0.3 + 0.2 * 0.5 ** len(past)
            return [stay if symbol == past[-1] else (1 - stay) / 2 for symbol in range(3)]

    chain = theory.UnboundedChain(kernel, "abc")
    assert chain.true_tree(3).inner == {()} | {(s,) * k for s in range(3) for k in (1, 2)}
    assert chain.truncate(3).to_dict()["abb"] == pytest.approx(kernel((0, 1, 1)))
    np.testing.assert_allclose(chain.truncate(0).probs, [[1 / 3] * 3])


def test_what_cannot_be_followed_is_refused():
    with pytest.raises(ValueError, match=r"it is 1\.5 at age 2"):
        theory.Renewal(lambda age: 0.5 + age / 2)
    with pytest.raises(ValueError, match="too likely to ignore"):
        theory.Renewal(lambda age: 1 / (2 + age))
    with pytest.raises(ValueError, match="must be a function"):
        theory.Renewal([0.3, 0.6])
    with pytest.raises(ValueError, match="asks for older symbols too often"):
        theory.UnboundedChain(lambda past: [0.5, 0.5] if past[:2] == (1, 1) else None, 2)
    with pytest.raises(ValueError, match="level must be at most"):
        RENEWAL.truncate(10_000)
