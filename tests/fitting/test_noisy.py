import json

import jax
import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc.estimators.noise_aware import estimator
from tests.examples import COMB3

KEY = jax.random.key(3)
NOISY = jv.Contaminated(COMB3, jv.Flip(0.1))


def fit(z, *eps):
    return jv.fit(z, jv.NoiseAware("flip", *eps), max_depth=5)


def test_the_hidden_kernel_and_eps_come_with_intervals():
    fitted = fit(NOISY.sample(200_000, key=KEY))
    assert fitted.tree == COMB3.tree != fitted.clean.tree
    low, high = fitted.eps_interval(0.999)
    assert 0.08 < low < 0.1 < high < 0.12
    table, truth = fitted.to_frame(0.999), np.ravel(COMB3.on_tree(fitted.tree).probs)
    assert ((table.low < truth) & (truth < table.high) & (table.high - table.low < 0.08)).all()
    assert str(fitted).startswith("Noise found: eps = 0.")
    assert "Plain BIC, with eps = 0:" in str(fitted)
    assert fitted.stats["eps_halves"] == pytest.approx([0.1, 0.1], abs=0.03)
    assert max(fitted.stats["eps_profile"], key=lambda point: point[1])[0] == pytest.approx(0.1)


def test_clean_data_keep_their_observed_frequencies():
    fitted = fit(COMB3.sample(200_000, key=KEY))
    assert str(fitted).startswith("No noise level could be established")
    assert fitted.eps_interval() is None
    assert fitted.model.to_dict() == fitted.clean.model.to_dict()
    assert fitted.stats["log_likelihood"] == fitted.clean.stats["log_likelihood"]


def test_two_clean_regimes_joined_are_not_taken_for_noise():
    other = jv.VLMC.from_dict({"0": [0.9, 0.1], "1": [0.1, 0.9]})
    fitted = fit([COMB3.sample(160_000, key=KEY), other.sample(40_000, key=KEY)])
    assert not fitted.stats["noise_supported"]
    assert "halves of the data follow different laws" in str(fitted)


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
def test_kernel_and_eps_intervals_cover_the_truth_over_1000_replicates():
    covered = []
    for i in range(1000):
        fitted = fit(NOISY.sample(100_000, key=jax.random.fold_in(KEY, i)))
        table, truth = fitted.to_frame(), np.ravel(COMB3.on_tree(fitted.tree).probs)
        inside = ((table.low < truth) & (truth < table.high)).to_numpy()[::2]
        if (interval := fitted.eps_interval()) and fitted.tree == COMB3.tree:
            covered.append([*inside, interval[0] < 0.1 < interval[1]])
    print(len(covered), np.mean(covered, axis=0))
    assert len(covered) > 950
    assert all(0.9 <= share <= 0.99 for share in np.mean(covered, axis=0))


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
