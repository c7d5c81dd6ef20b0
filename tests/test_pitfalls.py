"""Faults that other libraries for these chains have shipped."""

import jax
import numpy as np
import pytest

import jaxvlmc as jv
from tests.examples import NO_11, symbols, written

KEY = jax.random.key(0)
RULES = [jv.BIC(), jv.KLPruning(), jv.KLPruning("bic"), jv.Bayes(), jv.SmallestMaximizer()]


@pytest.mark.parametrize("rule", [jv.BIC(1e6), jv.KLPruning(1e6)])
def test_a_tree_pruned_to_its_root_still_works(rule, tmp_path):
    flips = np.random.default_rng(0).integers(2, size=200)
    fitted = jv.fit(flips, rule, max_depth=4)
    (law,) = fitted.model.probs
    assert set(fitted.model.sample(50, key=KEY).tolist()) == {0, 1}
    assert fitted.model.log_prob(flips) == pytest.approx(np.log(law[flips]).sum())
    np.testing.assert_allclose(fitted.predict_proba("010"), [law] * 3)
    assert "(root)" in repr(fitted)
    jv.io.save_model(fitted.model, tmp_path / "model.json")
    assert jv.io.load_model(tmp_path / "model.json").to_dict() == {"": law.tolist()}


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("size", [1, 2])
def test_constant_data_have_likelihood_one(rule, size):
    fitted = jv.fit([0] * 50, rule, alphabet=size)
    assert fitted.stats["log_likelihood"] == 0
    assert np.isfinite(list(fitted.stats.values())).all()
    assert fitted.to_frame().notna().all(axis=None)
    np.testing.assert_allclose(fitted.predict_proba([0, 0]).sum(axis=1), 1)


def test_new_data_are_read_in_the_alphabet_of_the_fit():
    fitted = jv.fit("abc" * 50)
    assert fitted.predict_proba("cbcb")[1:].argmax(axis=1).tolist() == [0, 2, 0]
    with pytest.raises(ValueError, match="'d' at position 2"):
        fitted.log_loss("cbd")


def test_an_inner_node_stands_for_its_pruned_children():
    chain = jv.VLMC.from_dict({"": [0.4, 0.3, 0.3], "0": [0.4, 0.55, 0.05]})
    x = np.asarray(chain.sample(1000, key=KEY))
    fitted = jv.fit(x, jv.KLPruning(30), max_depth=2, pseudocount=0)
    assert written(fitted.tree) == ["", "0"]
    laws = fitted.model.to_dict()
    logs = [np.log(laws["0" if t and x[t - 1] == 0 else ""][x[t]]) for t in range(1000)]
    assert fitted.stats["log_likelihood"] == pytest.approx(sum(logs))
    predicted = np.log(fitted.predict_proba(x)[np.arange(1000), x])
    np.testing.assert_allclose(predicted[1:], logs[1:])
    assert fitted.model.log_prob(x) == pytest.approx(predicted.sum())


def test_aligned_counts_leave_out_the_first_symbols_at_every_depth():
    root, middle, deepest = jv.count(symbols("0110100"), 2, 2).aligned
    assert [level.sum() for level in (root, middle, deepest)] == [5, 5, 5]
    np.testing.assert_array_equal(root[0], middle[0] + middle[1])
    np.testing.assert_array_equal(middle, deepest[:2] + deepest[2:])


@pytest.mark.parametrize("length", [0, 1, 2, 3, 4])
def test_later_symbols_do_not_change_earlier_terms(length):
    fitted, x = jv.fit("00010011" * 50, max_depth=3), symbols("0111")[:length]
    assert fitted.tree.height == 3
    for tail in ("00000", "11111"):
        laws = fitted.predict_proba(np.r_[x, symbols(tail)])[:length]
        np.testing.assert_allclose(fitted.model.predict_proba(x), laws, rtol=1e-6)
        total = np.log(laws[np.arange(length), x]).sum()
        assert fitted.model.log_prob(x) == pytest.approx(total, rel=1e-5)


def test_nothing_is_counted_across_records_or_from_padding():
    fitted = jv.fit([[0, 0], [1, 1]], jv.BIC(0), max_depth=1)
    assert fitted.counts.tolist() == [[1, 0], [0, 1]]
    padded = jv.fit([[0, 0, None, None], [1, 1, None]], jv.BIC(0), max_depth=1)
    assert padded.document() == fitted.document()
    with pytest.raises(ValueError, match="one weight for each of the 2 records"):
        jv.fit([[0, 0], [1, 1]], weights=[1, 1, 1])


def test_awkward_labels_give_the_tree_that_integers_give(tmp_path):
    labels = ["n", "NA", "1", "11", "a.b", "paid search"]
    x = np.tile([0, 2, 3, 1, 3, 2, 4, 5, 2, 2], 60)
    plain, named = jv.fit(x), jv.fit([labels[s] for s in x], alphabet=labels)
    jv.io.save_model(named.model, tmp_path / "model.json")
    loaded = jv.io.load_model(tmp_path / "model.json")
    assert plain.tree.height == 2
    assert plain.tree.words == named.tree.words == loaded.tree.words
    assert list(loaded.alphabet) == labels
    assert named.to_frame()["count"].tolist() == plain.to_frame()["count"].tolist()


@pytest.mark.parametrize("rule", [jv.BIC(0.1), jv.KLPruning(), jv.Bayes()])
def test_300_tokens_fit_at_depth_3(rule):
    fitted = jv.fit([f"token{i}" for i in range(300)] * 100, rule, max_depth=3)
    assert (len(fitted.tree), fitted.tree.height) == (300, 1)


def test_a_forbidden_step_gives_no_nan_at_noise_level_zero():
    x = NO_11.sample(50, key=KEY)

    def log_prob(probs, eps):
        return jv.Contaminated(jv.VLMC(NO_11.tree, probs), jv.Flip(eps)).log_prob(x)

    value, gradients = jax.jit(jax.value_and_grad(log_prob, (0, 1)))(NO_11.probs, 0.0)
    assert value == pytest.approx(float(NO_11.log_prob(x)), rel=1e-5)
    assert all(np.isfinite(gradient).all() for gradient in gradients)


def test_impossible_data_score_minus_infinity():
    assert NO_11.log_prob(symbols("0110")) == jv.score(NO_11, "0110").iloc[0, 0] == -np.inf


def test_constant_data_do_not_disturb_a_batch_of_100_fits():
    x = np.random.default_rng(0).choice(2, (100, 60), p=[0.7, 0.3])
    x[37] = 0
    rule = jv.BIC(0.2)
    batch = jax.jit(jax.vmap(lambda row: jv.estimate(jv.count(row, 2, 2), rule)))(x)
    batch = jax.tree.map(np.asarray, batch)
    for i, row in enumerate(x):
        model = batch[i].model(pseudocount=0)
        np.testing.assert_allclose(model.probs.sum(axis=1), 1)
        alone = jv.fit(row, rule, max_depth=2, alphabet=2, pseudocount=0)
        assert model.to_dict() == alone.model.to_dict()


@pytest.mark.parametrize("law", [[0.9, 0.1], [0.7, 0.2, 0.1]])
def test_printed_predicted_and_sampled_probabilities_agree(law):
    fitted = jv.fit(np.repeat(range(len(law)), np.multiply(law, 10**5).astype(int)), max_depth=0)
    assert repr(fitted).split("(root)")[1].split()[1 : len(law) + 1] == [f"{p:.4f}" for p in law]
    np.testing.assert_allclose(fitted.predict_proba([0])[0], law, atol=1e-4)
    drawn = np.bincount(fitted.model.sample(20_000, key=KEY)) / 20_000
    np.testing.assert_allclose(drawn, law, atol=0.012)


def test_contexts_are_written_oldest_first():
    chain = jv.VLMC.from_dict({"1": [0.5, 0.5], "00": [0.9, 0.1], "10": [0.2, 0.8]})
    np.testing.assert_allclose(chain.predict_proba(symbols("0110."))[-1], [0.2, 0.8])
    assert written(jv.fit("001" * 50, max_depth=3).tree) == ["00", "1", "10"]
    with pytest.raises(ValueError, match="oldest symbol first"):
        jv.ContextTree(["1", "00", "01"])


@pytest.mark.parametrize("x64", [False, True])
def test_rounding_does_not_split_a_tie(x64):
    with jax.enable_x64(x64):
        for rule in (jv.BIC(0), jv.KLPruning(0)):
            assert written(jv.estimate(jv.count(symbols("01" * 50), 2, 4), rule).tree) == ["0", "1"]
            for depth in (4, 40):
                assert written(jv.fit("01" * 50, rule, max_depth=depth).tree) == ["0", "1"]


@pytest.mark.parametrize("rule", RULES[:4])
def test_the_depth_limit_is_reported_after_pruning(rule):
    fitted = jv.fit("00001" * 200, rule, max_depth=2)
    assert fitted.stats["depth_limit_reached"]
    assert "reaches the depth limit" in repr(fitted)
    assert not jv.fit("00001" * 200, rule, max_depth=6).stats["depth_limit_reached"]


@pytest.mark.parametrize("rule", RULES)
def test_predictions_are_probabilities_and_not_counts(rule):
    laws = jv.fit("0120021" * 40, rule, max_depth=3).predict_proba("2221000")
    np.testing.assert_allclose(laws.sum(axis=1), 1)
    assert (laws > 0).all()
