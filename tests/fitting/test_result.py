import dataclasses

import jax
import numpy as np
import pytest
from scipy.stats import beta

import jaxvlmc as jv
from jaxvlmc.fitting.bootstrap import resampler
from tests.examples import COMB3, DATA, NO_11, TERNARY, random_chain

RECORDS = [[0, 1, 2, None, 2, 2, 1, 0, 0, 1, 2], [], [2], [1, 1, 0, 2, 0, 0, None]]


def encoded(record):
    return np.array([jv.MISSING if label is None else label for label in record], np.int32)


def test_the_table_has_counts_and_jeffreys_intervals():
    fitted = jv.fit("ab" * 30 + "abb" * 10, max_depth=1)
    frame = fitted.to_frame(0.9).set_index(["context", "symbol"])
    row = frame.loc["b", "b"]
    assert (row["depth"], row["count"], row["total"], row["probability"]) == (1, 10, 49, 10.5 / 50)
    assert (row.low, row.high) == pytest.approx(beta(10.5, 39.5).interval(0.9))
    assert (frame.low["a", "a"], frame.high["a", "b"]) == (0, 1)


def test_scores_and_predictions_equal_those_of_the_chain():
    models = {"complete": TERNARY, "incomplete": random_chain(4, 3, 4, complete=False)}
    scores = jv.score(models, RECORDS)
    assert scores.shape == (4, 2)
    padded = np.array([encoded(record + [None] * (11 - len(record))) for record in RECORDS])
    for name, model in models.items():
        np.testing.assert_allclose(scores[name], [model.log_prob(x) for x in padded], rtol=1e-5)
        fitted = jv.Fit(model, np.zeros(model.probs.shape), {})
        laws = [model.predict_proba(x)[: len(r)] for x, r in zip(padded, RECORDS, strict=True)]
        np.testing.assert_allclose(fitted.predict_proba(RECORDS), np.concatenate(laws), rtol=1e-5)
        assert fitted.log_loss(RECORDS) == pytest.approx(-scores[name].sum() / 17)


def test_each_model_reads_the_labels_in_its_own_order():
    fits = [jv.fit("aaab" * 9, max_depth=0, alphabet=order) for order in ("ab", "ba", "cab")]
    expected = np.log([27.5 / 37, 27.5 / 37, 27.5 / 37.5])
    np.testing.assert_allclose(jv.score(fits, "a").loc[0], expected)
    with pytest.raises(ValueError, match="each a VLMC, a Contaminated or a Fit"):
        jv.score("a", fits)


def test_only_unsmoothed_probabilities_make_new_data_impossible():
    x = NO_11.sample(500, key=jax.random.key(0))
    assert np.isfinite(jv.fit(x).log_loss("0110"))
    assert jv.fit(x, pseudocount=0).log_loss("0110") == np.inf


@pytest.mark.parametrize("rule", [jv.BIC(0.3), jv.KLPruning("bic"), jv.Bayes()])
@pytest.mark.parametrize("depth", [2, 7])
def test_a_weight_is_a_number_of_copies(rule, depth):
    records = np.array(list((DATA / "synthetic_ternary.txt").read_text()[:500])).reshape(25, 20)
    weights = np.arange(25) % 4
    weighted = jv.fit(records, rule, max_depth=depth, weights=weights)
    copied = jv.fit(np.repeat(records, weights, axis=0), rule, max_depth=depth)
    assert len(copied.tree) > 1
    assert weighted.document()["contexts"] == copied.document()["contexts"]
    assert weighted.stats == pytest.approx(copied.stats)
    assert weighted.likelihood("own").bic == pytest.approx(copied.likelihood("own").bic)
    assert weighted.log_loss(weighted.data) == pytest.approx(copied.log_loss(copied.data))


def test_the_printed_fit_gives_the_criteria_and_what_the_estimator_reports():
    fitted = jv.fit("0010110" * 30, jv.Bayes(), max_depth=4)
    for name in ("aic", "bic", "log_evidence"):
        assert f"{fitted.stats[name]:,.2f}" in repr(fitted)
    assert f"{fitted.stats['posterior']:.4g}" in repr(fitted.posterior)


def test_the_bootstrap_agrees_with_a_study_of_the_fitted_chain():
    fitted = jv.fit(COMB3.sample(200, key=jax.random.key(3)), max_depth=3)
    fitted = dataclasses.replace(fitted, model=COMB3)
    table = fitted.bootstrap(200, key=jax.random.key(1)).set_index("node")
    (cell,) = jv.study(
        fitted.model, jv.BIC(), length=200, replicates=2000, max_depth=3, key=jax.random.key(2)
    ).cells
    rate = sum(times for tree, times in cell.top_trees(99) if (0, 0) in tree.inner) / 2000
    assert 0.1 < rate < 0.95
    assert table.split["00"] == pytest.approx(rate, abs=4 * np.sqrt(rate * (1 - rate) / 200))
    assert table.present["100"] == table.split["00"]
    assert (table.fitted["00"], table.fitted["1"], table.present[""]) == ("inner", "leaf", 1)


def test_bootstrap_samples_keep_the_shape_and_the_first_symbols_of_the_data():
    data = jv.io.Dataset.of([[1, 0, 0, 0, None, 0, 0, 0], [1, 0, 0]], weights=[1, 500])
    x = np.asarray(resampler(NO_11, data)(jax.random.key(0)))
    assert x[[0, 4, 8]].tolist() == [1, jv.MISSING, jv.BREAK]
    short = x[9:].reshape(500, 4)
    assert (short[:, [0, 1, 3]] == [1, 0, jv.BREAK]).all()
    assert short[:, 2].mean() == pytest.approx(0.4, abs=0.08)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: jv.fit("0101").likelihood("exact"), "not one of aligned"),
        (lambda: jv.fit("0101", jv.KLPruning()).likelihood("aligned"), "scores nothing"),
        (lambda: jv.fit("0101", jv.BIC), "must be an instance"),
        (lambda: jv.fit([[0, 1]] * 2, weights=[0.1, 0.2]), "Scale the weights"),
        (lambda: jv.fit([[0, 1]], weights=[2.5]).bootstrap(key=jax.random.key(0)), "Round the"),
        (lambda: jv.fit([[0, 1]], weights=[1e9]).bootstrap(key=jax.random.key(0)), "limit is"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
