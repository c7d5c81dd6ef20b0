import json

import jax
import numpy as np
import pytest

import jaxvlmc as jv
from experiments._clean_families import FADING, FAMILIES
from experiments.benchmarks.study_cases import FOUR_SYMBOLS
from jaxvlmc.counting.dense import word_code
from jaxvlmc.estimators.noise_aware import estimator
from jaxvlmc.fitting.saved_noise import load_source
from tests.examples import COMB3

KEY = jax.random.key(3)
NOISY = jv.Contaminated(COMB3, jv.Flip(0.1))


def fit(z, *eps, depth=5):
    return jv.fit(z, jv.NoiseAware("flip", *eps), max_depth=depth)


@pytest.fixture(scope="module")
def found():
    return fit(NOISY.sample(2 * 10**6, key=KEY))


def test_the_hidden_kernel_and_eps_come_with_intervals(found):
    assert found.tree == COMB3.tree != found.clean.tree
    low, high = found.eps_interval(0.999)
    assert 0.02 < low < 0.1 < high < 0.2
    assert 3.29 * found.stats["eps_error"] < 0.02
    table, truth = found.to_frame(0.999), np.ravel(COMB3.on_tree(found.tree).probs)
    assert ((table.low < truth) & (truth < table.high) & (table.high - table.low < 0.08)).all()
    assert str(found).startswith("Noise found: eps = 0.")
    assert "Plain BIC, with eps = 0:" in str(found)
    assert found.stats["eps_halves"] == pytest.approx([0.1, 0.1], abs=0.03)
    assert found.stats["eps_full_tree"] == pytest.approx(0.1, abs=0.05)


def test_a_noisy_fit_scores_predicts_and_denoises_through_its_noise(found):
    assert isinstance(found, jv.Fit)
    z = np.asarray(NOISY.sample(20_000, key=jax.random.key(9)))
    scores = jv.score({"noisy": found, "hidden": found.model, "truth": NOISY}, z).loc[0]
    assert scores["noisy"] > scores["hidden"] + 50
    assert scores["noisy"] == pytest.approx(scores["truth"], abs=3)
    assert found.log_loss(z) == pytest.approx(-scores["noisy"] / len(z))
    np.testing.assert_allclose(found.predict_proba(z), NOISY.predict_proba(z), atol=0.01)
    np.testing.assert_allclose(found.denoise(z), NOISY.denoise(z), atol=0.05)


def test_a_saved_fit_keeps_its_noise(found, tmp_path):
    (tmp_path / "m.json").write_text(json.dumps(found.document()))
    np.testing.assert_array_equal(
        load_source(tmp_path / "m.json").block_law(4), found.source.block_law(4)
    )


@pytest.mark.slow
def test_a_noisy_fit_resamples_through_its_noise():
    table = fit(NOISY.sample(100_000, key=KEY), 0.1).bootstrap(4, key=KEY)
    assert (table.query("fitted == 'inner'").split == 1).all()
    assert (table.query("fitted != 'inner'").split <= 0.25).all()


def test_clean_data_keep_their_observed_frequencies():
    fitted = fit(COMB3.sample(200_000, key=KEY))
    assert str(fitted).startswith("No noise level could be established")
    assert fitted.eps_interval()[0] == 0
    assert fitted.model.to_dict() == fitted.clean.model.to_dict()
    assert fitted.stats["log_likelihood"] == fitted.clean.stats["log_likelihood"]


@pytest.mark.parametrize("name", ["fading, depth 4", "strong seasons", "pooled records of 50"])
def test_memory_is_not_taken_for_noise(name):
    rng = np.random.default_rng(0)
    fits = [fit(FAMILIES[name](20_000, rng)) for _ in range(3)]
    assert max(fitted.stats["eps"] or 0 for fitted in fits) > 0.03
    refused = [fitted for fitted in fits if not fitted.stats["noise_supported"]]
    assert len(refused) >= 2
    assert (refused[0].denoise().argmax(axis=1) == np.concatenate(refused[0].data.records)).all()


def test_the_interval_allows_for_memory_that_the_tree_lacks():
    source = jv.Contaminated(FADING, jv.Flip(0.1))
    for key in jax.random.split(KEY, 3):
        fitted = fit(source.sample(20_000, key=key))
        low, high = fitted.eps_interval(0.999)
        assert low < 0.1 < high < 0.35
        assert "95% interval {:.4f} to {:.4f}".format(*fitted.eps_interval()) in str(fitted)


@pytest.mark.slow
def test_chance_in_the_long_words_of_dna_does_not_raise_eps():
    """The likelihood of the full tree alone peaks near 0.08, and mostly rejects the truth."""
    source = jv.Contaminated(FOUR_SYMBOLS, jv.Flip(0.05, 4))
    fits = [fit(source.sample(10**5, key=key), depth=4) for key in jax.random.split(KEY, 8)]
    assert sum(fitted._profile.interval(0.95)[0] < 0.05 for fitted in fits) >= 6
    assert np.mean([fitted.stats["eps"] for fitted in fits]) == pytest.approx(0.05, abs=0.007)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["zero", "flip"])
def test_noise_is_claimed_in_few_clean_samples(kind):
    rng, rule = np.random.default_rng(0), jv.NoiseAware(kind)
    fits = (jv.fit(draw(20_000, rng), rule) for draw in FAMILIES.values() for _ in range(4))
    assert sum(fitted.stats["noise_supported"] for fitted in fits) <= 2


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["zero", "flip"])
def test_seattles_rainfall_is_not_called_noisy(kind):
    rain = pytest.importorskip("vega_datasets").data.seattle_weather().precipitation > 0
    assert not jv.fit(rain, jv.NoiseAware(kind)).stats["noise_supported"]


@pytest.mark.slow
def test_noise_is_seen_through_holes():
    z = np.asarray(NOISY.sample(300_000, key=KEY))
    fitted = fit(np.ma.array(z, mask=np.random.default_rng(0).random(len(z)) < 0.3))
    assert fitted.tree == COMB3.tree
    assert fitted.stats["eps"] == pytest.approx(0.1, abs=0.04)
    assert fitted.stats["positions_used"] == pytest.approx(0.7 * len(z), rel=0.01)


@pytest.mark.slow
def test_a_tree_is_found_among_more_pasts_than_matrices_allow():
    inner = [(), (2,), (1, 2), (3, 1, 2), (0,)]
    tree = jv.ContextTree.from_inner(inner, 4)
    chain = jv.VLMC(tree, 0.125 + 0.5 * np.eye(4)[np.arange(len(tree)) % 4])
    fitted = fit(jv.Contaminated(chain, jv.Flip(0.1, 4)).sample(10**6, key=KEY), depth=6)
    assert fitted.tree == tree != fitted.clean.tree
    assert fitted.stats["eps"] == pytest.approx(0.1, abs=0.01)


def test_two_clean_regimes_joined_are_not_taken_for_noise():
    other = jv.VLMC.from_dict({"0": [0.9, 0.1], "1": [0.1, 0.9]})
    fitted = fit([COMB3.sample(160_000, key=KEY), other.sample(40_000, key=KEY)])
    assert not fitted.stats["noise_supported"]
    assert fitted.stats["p_value_halves"] < 1e-6


def test_a_wrong_known_eps_is_flagged():
    fitted = fit(jv.Contaminated(COMB3, jv.ZeroInflation(0.05)).sample(200_000, key=KEY), 0.35)
    assert "does not fit the data" in str(fitted).splitlines()[0]
    assert fitted.source.noise.eps == 0.35


def test_constant_data_give_a_document_with_no_eps():
    fitted = jv.fit("0" * 500, jv.NoiseAware("flip"), max_depth=5, alphabet="01")
    assert json.loads(json.dumps(fitted.document(), allow_nan=False))["stats"]["eps"] is None
    assert "cannot tell noise from memory" in str(fitted)


@pytest.mark.slow
def test_the_limit_on_contexts_is_raised_as_needed(monkeypatch):
    monkeypatch.setattr(estimator, "_USUAL_PARAMETERS", 2)
    tree = jv.ContextTree(np.ndindex(2, 2, 2))
    chain = jv.VLMC.from_logits(tree, np.random.default_rng(0).normal(size=(8, 2)))
    assert fit(chain.sample(200_000, key=KEY)).tree == tree


@pytest.mark.slow
def test_intervals_given_the_tree_cover_the_truth_over_1000_replicates():
    rule, covered = jv.NoiseAware("flip"), []
    pasts, truth = [word_code(2, word) for word in COMB3.tree.words], COMB3.probs[:, 0]
    for i in range(1000):
        counts = jv.count(NOISY.sample(100_000, key=jax.random.fold_in(KEY, i)), 2, 5)
        estimate, best, errors = jax.device_get(rule.explain(counts))
        if estimate.tree == COMB3.tree:
            misses = np.r_[best.kernel[pasts, 0] - truth, best.eps - 0.1]
            covered.append(
                abs(misses) < 1.96 * np.r_[errors[pasts, 0], estimate.stats["eps_error"]]
            )
    assert len(covered) > 950
    assert all(0.9 <= share <= 0.99 for share in np.mean(covered, axis=0))


@pytest.mark.slow
def test_untouched_phage_dna_is_not_called_noisy(real_data):
    fitted = jv.fit(jv.io.read_sequences(real_data / "enterophage.fasta"), jv.NoiseAware("flip"))
    assert fitted.stats["max_depth"] == 4
    assert fitted.stats["p_value"] < 1e-6
    assert not fitted.stats["noise_supported"]
    assert "does not fit the data" in str(fitted).splitlines()[0]


def test_a_sample_shorter_than_the_table_of_counts():
    fitted = jv.fit("011010011101", jv.NoiseAware("flip"), max_depth=5)
    assert fitted.counts.sum() == 12 - 5
    assert not fitted.stats["noise_supported"]
