import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special

import jaxvlmc as jv
from jaxvlmc.estimators.noise_aware import pasts
from jaxvlmc.estimators.noise_aware.evidence import expected_deviance
from jaxvlmc.estimators.noise_aware.model import TreeModel
from tests.examples import BINARY_Y, COMB3, NO_11
from tests.oracles.noise import observed_law

KEY = jax.random.key(11)
LAG_3 = jv.VLMC.from_dict(
    {past: [0.25, 0.75] if past[0] else [0.7, 0.3] for past in itertools.product((0, 1), repeat=3)}
)
STICKY = jv.VLMC.from_dict({"0": [0.95, 0.05], "1": [0.05, 0.95]})
THREE = jv.VLMC.from_dict({"a": [0.7, 0.2, 0.1], "b": [0.1, 0.2, 0.7], "c": [0.1, 0.8, 0.1]})


def estimates(source, rule, length=100_000, replicates=12):
    """One compilation serves every binary chain and channel."""
    for i in range(replicates):
        z = source.sample(length, key=jax.random.fold_in(KEY, i))
        yield jv.estimate(jv.count(z, 2, 5), rule)


@pytest.mark.parametrize(
    ("noise", "rule"),
    [
        (jv.ZeroInflation(0.2, 1), jv.NoiseAware("zero", symbol=1)),
        (jv.ProcessContamination(0.2, BINARY_Y), jv.NoiseAware("process", contaminant=BINARY_Y)),
    ],
)
def test_the_model_gives_the_exact_law_and_its_derivative(noise, rule):
    joint = observed_law(COMB3, noise, 5).reshape(-1, 2)
    hidden = jnp.asarray(COMB3.block_law(5).reshape(-1, 2) * 1e9)  # frequencies are the kernel
    mask = jnp.zeros(15, bool).at[jnp.array([0, 1, 3])].set(True)
    model = TreeModel(hidden, jax.tree.map(jnp.asarray, rule.family(2)), mask, 4, 4)
    params, predict = (
        model.params(model.frequencies[model.slot], jnp.array(0.2)),
        jax.jit(lambda p: model.predict(p)),
    )
    np.testing.assert_allclose(predict(params), joint / joint.sum(axis=1, keepdims=True), atol=1e-6)
    slopes = [(predict(params + d) - predict(params - d)) / 0.02 for d in 0.01 * jnp.eye(5)]
    np.testing.assert_allclose(
        jax.jit(jax.jacfwd(predict))(params), np.stack(slopes, -1), atol=5e-4
    )


@pytest.mark.parametrize("by_matrix", [pasts.by_doubling, pasts.by_factoring])
def test_the_law_of_pasts_and_its_gradient_for_chains_that_mix_fast_and_slowly(by_matrix):
    rng, tree = np.random.default_rng(0), jv.ContextTree(list(np.ndindex(3, 3, 3, 3)), 3)
    words, weights = list(np.ndindex(3, 3, 3, 3)), rng.normal(size=81)
    rows = [words.index(word) for word in tree.words]

    def exact(kernel):
        return jv.VLMC(tree, kernel[rows]).block_law(4).ravel() @ weights

    with jax.enable_x64(True):
        ours = jax.jit(jax.value_and_grad(lambda k: pasts.stationary(k, by_matrix) @ weights))
        for stays in (0, 0.999):
            kernel, other = rng.dirichlet(np.ones(3), (2, 81))
            kernel = (1 - stays) * kernel + stays * np.eye(3)[np.arange(81) % 3]
            step, (value, slope) = 1e-8 * (other - kernel), ours(kernel)
            assert value == pytest.approx(exact(kernel), abs=1e-9)
            change = exact(kernel + step) - exact(kernel)
            assert np.vdot(slope, step) == pytest.approx(change, rel=1e-3)


@pytest.mark.parametrize("chain", [COMB3, LAG_3, STICKY, NO_11])
@pytest.mark.parametrize("kind", ["zero", "flip"])
def test_finds_the_hidden_tree(chain, kind):
    rule = jv.NoiseAware(kind)
    found = list(estimates(jv.Contaminated(chain, rule.noise(0.2, chain.alphabet)), rule))
    assert sum(each.tree == chain.tree for each in found) >= 11
    assert all(each.stats["status"] == jv.Status.OK for each in found)
    if chain is not LAG_3:  # its noise shows only at lag 6, beyond this depth
        assert np.median([each.stats["eps"] for each in found]) == pytest.approx(0.2, abs=0.02)


@pytest.mark.slow
def test_a_known_eps_and_a_known_channel():
    matrix = [[0.9, 0.1], [0.2, 0.8]]
    for noise, rule in ((jv.Flip(0.1), jv.NoiseAware("flip", 0.1)), (jv.Channel(matrix), None)):
        found = list(estimates(jv.Contaminated(COMB3, noise), rule or jv.NoiseAware(noise)))
        assert all(each.tree.inner >= COMB3.tree.inner for each in found)
        assert sum(each.tree == COMB3.tree for each in found) >= 11  # BIC splits 0.3% by chance
        assert sum(each.stats["noise_supported"] for each in found) >= 11


@pytest.mark.parametrize("chain", [COMB3, jv.VLMC.from_dict({"": [0.3, 0.7]})])
def test_clean_data_give_the_true_tree_and_no_claim_of_noise(chain):
    for kind in ("zero", "flip"):
        for found in estimates(chain, jv.NoiseAware(kind)):
            assert found.tree == chain.tree
            assert not found.stats["noise_supported"]
            assert np.isnan(found.stats["eps"]) == (chain is not COMB3)


@pytest.mark.slow
def test_a_study_recovers_the_tree_where_bic_fails_and_its_intervals_cover():
    rules = {"aware": jv.NoiseAware("flip"), "bic": jv.BIC()}
    source = jv.Contaminated(COMB3, jv.Flip(0.1))
    result = jv.study(source, rules, length=1e5, replicates=200, max_depth=5, key=KEY)
    assert result.recovered["aware"].mean() >= 0.95
    assert result.recovered["bic"].mean() <= 0.05
    stats = result["aware"].cells[0].stats
    assert 0.9 <= (abs(stats["eps"] - 0.1) < 1.96 * stats["eps_error"]).mean() <= 0.99
    assert 0.4 < stats["p_value"].mean() < 0.6


@pytest.mark.slow
def test_a_study_finds_the_inflated_symbol_by_its_label():
    source = jv.Contaminated(THREE, jv.ZeroInflation(0.2, symbol=2))
    sizes = {"length": 50_000, "replicates": 4, "max_depth": 2, "key": KEY}
    assert jv.study(source, jv.NoiseAware("zero", symbol="c"), **sizes).recovered.all()
    with pytest.raises(ValueError, match="No symbol is called 0"):
        jv.study(source, jv.NoiseAware("zero"), **sizes)


def test_the_expected_deviance_of_rare_words_equals_simulation():
    rng, totals = np.random.default_rng(0), np.array([0, 1, 3, 20, 90, 5000])
    probs = rng.dirichlet([0.7] * 3, len(totals))
    draws = rng.multinomial(totals, probs, (40_000, len(totals)))
    deviance = 2 * special.xlogy(draws, draws / (np.maximum(totals, 1)[:, None] * probs))
    expected = expected_deviance(jnp.asarray(draws[0], float), jnp.asarray(probs))
    assert expected == pytest.approx(deviance.sum(axis=(1, 2)).mean(), rel=0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: jv.NoiseAware("flip:0.1"), r'NoiseAware\("flip", 0.1\)'),
        (lambda: jv.NoiseAware("process"), "Give a contaminant"),
        (lambda: jv.NoiseAware("zero", 2), r"eps must lie in \[0, 1\]"),
        (lambda: jv.estimate(jv.count([0], 4, 10), jv.NoiseAware("flip")), "must be at most 9"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
