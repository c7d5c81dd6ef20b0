import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy import optimize, special

import jaxvlmc as jv
from jaxvlmc.estimators.information import covariance
from tests.examples import BINARY_Y, COMB3, NO_11
from tests.oracles.noise import observed_law

KEY = jax.random.key(0)
FLAT = jv.VLMC(COMB3.tree, [[0.6, 0.4], [0.4, 0.6], [0.6, 0.4], [0.5, 0.5]])
NOISY = jv.Contaminated(COMB3, jv.Flip(0.1))
START = jv.Contaminated(FLAT, jv.Flip(0.2))


def test_covariance_inverts_and_exposes_flat_directions():
    factor = np.random.default_rng(0).normal(size=(9, 5)) * [1, 10, 100, 1, 0.1]
    np.testing.assert_allclose(
        covariance(jnp.asarray(factor.T @ factor)), np.linalg.inv(factor.T @ factor), rtol=1e-3
    )
    tied = covariance(jnp.array([[1.0, 1, 0, 0], [1, 1, 0, 0], [0, 0, 4, 0], [0, 0, 0, 0]]))
    assert (np.diag(tied)[[0, 1, 3]] > 1e8).all()
    assert tied[2, 2] == 0.25


@pytest.mark.parametrize("optimizer", [None, optax.adam(0.05)])
def test_clean_data_give_the_frequencies_and_binomial_errors(optimizer):
    z = COMB3.sample(20_000, key=KEY)
    plain = jv.fit(z, max_depth=3, pseudocount=0)
    order = [plain.tree.words.index(word) for word in COMB3.tree.words]
    probs, totals = plain.model.probs[order], plain.counts[order].sum(axis=1, keepdims=True)
    trained = jv.fit_kernel(FLAT, z, optimizer)
    assert trained.converged
    np.testing.assert_allclose(trained.model.probs, probs, atol=1e-3)
    np.testing.assert_allclose(
        trained.standard_errors["kernel"], np.sqrt(probs * (1 - probs) / totals), rtol=0.01
    )
    assert trained.log_likelihood == pytest.approx(float(trained.model.log_prob(z)), rel=1e-6)


@pytest.mark.slow
def test_both_likelihoods_reach_the_optimum_that_scipy_finds():
    z = NOISY.sample(50_000, key=KEY)
    rows = np.asarray(jv.count(z, 2, 5).ragged[-1])

    def loss(values):
        chain = jv.VLMC(COMB3.tree, np.c_[1 - values[:4], values[:4]])
        joint = observed_law(chain, jv.Flip(values[4]), 6).reshape(-1, 2)
        return -special.xlogy(rows, joint / joint.sum(axis=1, keepdims=True)).sum()

    best = optimize.minimize(loss, [0.3, 0.7, 0.3, 0.6, 0.1], bounds=[(0.01, 0.99)] * 5, tol=1e-13)
    block = jv.fit_kernel(START, z, train=["kernel", "eps"], likelihood="block", max_depth=5)
    exact = jv.fit_kernel(START, z, train=["kernel", "eps"])
    assert block.log_likelihood == pytest.approx(-best.fun, abs=0.05)
    # The exact likelihood has its own optimum, which is no lower and lies close by.
    assert exact.log_likelihood >= block.model.log_prob(z) - 0.05
    errors = np.append(exact.standard_errors["kernel"][:, 1], exact.standard_errors["eps"])
    for trained, tolerance in ((block, 1e-3), (exact, errors)):
        assert trained.converged
        found = [*trained.model.chain.probs[:, 1], trained.model.noise.eps]
        np.testing.assert_array_less(np.abs(found - best.x), tolerance)
        assert trained.standard_errors["eps"] == pytest.approx(1.87 / 50_000**0.5, rel=0.2)


@pytest.mark.slow
def test_intervals_cover_the_truth_over_1000_replicates():
    def covers(key):
        counts = jv.count(NOISY.sample(30_000, key=key), 2, 5)
        trained = jv.fit_kernel(START, counts, train=["kernel", "eps"])
        (low, high), (least, most) = trained.interval("kernel"), trained.interval("eps")
        inside = (low < COMB3.probs) & (COMB3.probs < high)
        return jnp.append(inside[:, 1], (least < 0.1) & (most > 0.1)), trained.converged

    covered, converged = jv.replicate(covers, 1000, key=KEY, chunk_size=50)
    assert converged.mean() > 0.99
    assert (covered.mean(axis=0) >= 0.9).all()
    assert (covered.mean(axis=0) <= 0.99).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("truth", "start", "part"),
    [
        (jv.ZeroInflation(0.2), jv.ZeroInflation(0), "eps"),
        (jv.KernelMixture(0.2, BINARY_Y), jv.KernelMixture(0.5, BINARY_Y), "eps"),
        (jv.Channel([[0.9, 0.1], [0.25, 0.75]]), jv.Channel([[0.8, 0.2], [0.2, 0.8]]), "channel"),
        (
            jv.ProcessContamination(0.3, BINARY_Y),
            jv.ProcessContamination(0.3, jv.VLMC(BINARY_Y.tree, np.full((2, 2), 0.5))),
            "contaminant",
        ),
    ],
)
def test_each_part_is_recovered_from_the_exact_law_and_the_rest_is_untouched(truth, start, part):
    law = observed_law(COMB3, truth, 5) * 1e7
    counts = jv.Counts(tuple(law.reshape(-1, 2**k, 2).sum(axis=0) for k in range(5)))
    trained = jv.fit_kernel(jv.Contaminated(COMB3, start), counts, train=part)
    assert trained.converged
    expected = jv.Contaminated(COMB3, truth)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-3), trained.model, expected)


@pytest.mark.slow
def test_forbidden_transitions_stay_at_zero():
    z = jv.Contaminated(NO_11, jv.Flip(0.1)).sample(5000, key=KEY)
    start = jv.Contaminated(jv.VLMC(NO_11.tree, [[0.5, 0.5], [1, 0]]), jv.Flip(0.1))
    trained = jv.fit_kernel(start, z, optax.adam(0.05))
    assert trained.converged
    assert trained.model.chain.probs[1].tolist() == [1, 0]
    assert trained.standard_errors["kernel"][1].tolist() == [0, 0]
    assert trained.model.chain.probs[0, 1] == pytest.approx(0.4, abs=0.04)


@pytest.mark.slow
def test_failures_are_statuses():
    z = jnp.array([[0, 1, 1, 0, 0, 0] * 50, [0, 1, 0, 1, 0, 1] * 50])
    trained = jax.vmap(lambda z: jv.fit_kernel(NO_11, z, optax.sgd(1e-3), max_steps=3))(z)
    assert trained.status.tolist() == [jv.Status.NOT_FINITE, jv.Status.MAX_STEPS]


def test_eps_of_an_independent_source_has_no_standard_error():
    coin = jv.Contaminated(jv.VLMC.from_dict({"": [0.4, 0.6]}), jv.ZeroInflation(0.2))
    trained = jv.fit_kernel(
        coin, jv.count(coin.sample(10_000, key=KEY), 2, 2), train=["kernel", "eps"]
    )
    assert trained.standard_errors["eps"] > 0.5


@pytest.mark.slow
def test_a_network_that_maps_covariates_to_a_kernel_trains_through_the_noise():
    tree, noise = jv.ContextTree(["0", "1"]), jv.Flip(0.1)
    covariates = jnp.linspace(-1, 1, 64)[:, None]

    def source(logits):
        return jv.Contaminated(jv.VLMC.from_logits(tree, logits.reshape(2, 2)), noise)

    def true_logits(covariate):
        return jnp.eye(2).ravel() * (1.5 + covariate)

    keys = jax.random.split(KEY, 64)
    z = jax.vmap(lambda c, key: source(true_logits(c)).sample(500, key=key))(covariates, keys)
    network, optimizer = eqx.nn.Linear(1, 4, key=KEY), optax.adam(0.1)

    def loss(network):
        return -jax.vmap(lambda c, z: source(network(c)).log_prob(z))(covariates, z).mean()

    def step(carry, _):
        updates, state = optimizer.update(jax.grad(loss)(carry[0]), carry[1])
        return (optax.apply_updates(carry[0], updates), state), None

    (network, _), _ = jax.lax.scan(step, (network, optimizer.init(network)), length=150)
    for covariate in covariates[::21]:
        learnt, true = (source(f(covariate)).chain.probs for f in (network, true_logits))
        np.testing.assert_allclose(learnt, true, atol=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train": "eps"}, r"offers \['kernel'\]"),
        ({"likelihood": "fast"}, "likelihood must be"),
        ({"max_depth": 4}, "applies only"),
        ({"likelihood": "block", "max_depth": 2}, "depth must be at least 3"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        jv.fit_kernel(COMB3, [0, 1, 0], **options)


@pytest.mark.slow
def test_soft_rows_train_like_the_channel_that_made_them():
    z = NOISY.sample(5000, key=KEY)
    soft = jv.fit_kernel(FLAT, log_likelihoods=np.log(NOISY.noise.emission().T[z]) - 3)
    hard = jv.fit_kernel(jv.Contaminated(FLAT, NOISY.noise), z)
    np.testing.assert_allclose(soft.model.probs, hard.model.chain.probs, atol=2e-3)
    assert soft.log_likelihood == pytest.approx(float(hard.log_likelihood) - 3 * len(z), abs=0.05)
