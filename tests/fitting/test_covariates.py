import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import jaxvlmc as jv
from jaxvlmc.chains.model_document import parse_model
from jaxvlmc.fitting.covariates.data import CovariateData
from tests.oracles import covariates as oracle

DATA = Path(__file__).parents[1] / "data"
DEPTHS = {"binary": 4, "ternary": 2, "separated": 3}


def load(name):
    table = pd.read_csv(DATA / f"covariates_{name}.csv")
    answers = json.loads((DATA / f"covariates_{name}.json").read_text())
    return table["x"].to_numpy(), table.iloc[:, 1:].to_numpy(), answers


X, U = (each[:600] for each in load("binary")[:2])


def assert_same_contexts(fitted, answer):
    ours = {"".join(entry["context"]): entry for entry in fitted.document()["contexts"]}
    assert ours.keys() == {entry["context"] for entry in answer["contexts"]}
    for entry in answer["contexts"]:
        own = ours[entry["context"]]
        assert (own["lags"], own["merged"]) == (entry["lags"], entry.get("merged", False))
        assert sum(own["counts"]) == entry.get("count", sum(entry.get("counts", [])))
        if not (own["separated"] and (own["lags"] or entry["coef"] is None)):
            np.testing.assert_allclose(own["coef"], entry["coef"], atol=1e-6)
    return ours


def assert_same_fit(one, other):
    assert (one.tree, one.lags) == (other.tree, other.lags)
    assert one.stats == pytest.approx(other.stats)
    np.testing.assert_allclose(one.model.coef, other.model.coef, atol=1e-8)
    np.testing.assert_allclose(one.standard_errors, other.standard_errors, rtol=1e-6)


@pytest.mark.parametrize("name", DEPTHS)
def test_the_fold_gives_the_stored_answers(name):
    x, u, answers = load(name)
    answer = answers["bic_fold"]
    fitted = jv.fit(x[:-40], covariates=u[:-40], max_depth=3, max_lag=2, pseudocount=0)
    ours = assert_same_contexts(fitted, answer)
    assert fitted.stats["score"] == pytest.approx(answer["score"], abs=1e-7)
    assert fitted.stats["positions_used"] == answer["positions"]
    for entry in answer["contexts"]:
        assert ours[entry["context"]]["separated"] == entry.get("separated", False)


@pytest.mark.parametrize("call", ["covlmc_0.05", "covlmc_0.001", "tune"])
@pytest.mark.parametrize("name", DEPTHS)
def test_beta_pruning_gives_mixvlmcs_answers(name, call):
    x, u, answers = load(name)
    if call == "tune":
        settings = () if name == "binary" else (0.01, 20)
        rule, depth = jv.BetaPruning(*settings, tune=True), None
    else:
        rule, depth = jv.BetaPruning(float(call.split("_")[1])), DEPTHS[name]
    fitted = jv.fit(x[:-40], rule, covariates=u[:-40], max_depth=depth, pseudocount=0)
    answer, stats = answers[call], fitted.stats
    assert_same_contexts(fitted, answer)
    assert (stats["parameters"], stats["positions_used"]) == (answer["df"], answer["nobs"])
    # Under separation, how near the likelihood gets to its supremum depends on when one stops.
    tolerance = 2e-3 if name == "separated" else 1e-6
    for key in {"log_likelihood", "bic", "path_bic", "initial_depth"} & answer.keys():
        assert stats[key] == pytest.approx(answer[key], abs=tolerance)
    assert stats["alpha"] == pytest.approx(answer.get("alpha", rule.alpha), rel=1e-6)
    if "predict" in answer:
        laws, start = fitted.predict_proba(x[-40:], u[-40:]), answer["depth"]
        np.testing.assert_allclose(laws[start:], answer["predict"]["laws"][start:], atol=1e-6)


@pytest.mark.parametrize("name", ["binary", "ternary"])
def test_records_with_holes_get_the_best_score_of_all_trees(name):
    x, u, _ = load(name)
    rng = np.random.default_rng(0)
    x = np.where(rng.random(len(x)) < 0.03, -1, x)[:900]
    u = np.where(rng.random(u.shape) < 0.03, np.nan, u)[:900]
    records, tables = np.split(x, [2, 300]), np.split(u, [2, 300])
    score, words, positions = oracle.best_score(records, tables, x.max() + 1, 2, 3)
    labels = [np.where(record < 0, np.nan, record) for record in records]
    fitted = jv.fit(labels, covariates=tables, max_depth=2, max_lag=3)
    assert (set(fitted.tree.words), fitted.stats["positions_used"]) == (words, positions)
    assert fitted.stats["score"] == pytest.approx(score, abs=1e-5)


def test_without_lags_it_is_the_plain_fit():
    fitted, plain = jv.fit(X, covariates=U, max_lag=0), jv.fit(X)
    assert fitted.tree == plain.tree
    assert fitted.stats["bic"] == pytest.approx(plain.stats["bic"])
    np.testing.assert_allclose(expit(fitted.model.coef[:, 0, 0]), plain.model.probs[:, 1])


@pytest.mark.parametrize("rule", [jv.BIC(), jv.BetaPruning()], ids=lambda rule: rule.name)
def test_a_weight_is_a_number_of_copies(rule):
    records, tables = np.split(X, 3), np.split(U, 3)
    weighted = jv.fit(records, rule, covariates=tables, weights=[2, 0, 1], max_depth=3)
    copies = [[each[i] for i in (0, 0, 2)] for each in (records, tables)]
    assert_same_fit(weighted, jv.fit(copies[0], rule, covariates=copies[1], max_depth=3))


def test_coefficients_and_errors_are_those_of_the_stated_priors():
    x, u, _ = load("ternary")
    u = u * [1000, 0.01] + [5e4, -3]
    fitted = jv.fit(x, covariates=u, max_depth=1, max_lag=1)
    times = np.flatnonzero(x[:-1] == 0)
    z = np.c_[np.ones(len(times) + 3), np.r_[(u[times] - u.mean(0)) / u.std(0), np.zeros((3, 2))]]
    weights, precision = np.r_[np.ones(len(times)), [0.5] * 3], np.array([0, 0.16, 0.16])
    theta = oracle.regression(z, np.r_[x[times + 1], 0, 1, 2], 3, weights, precision)[0]
    probs = np.exp(z @ theta.T) / (1 + np.exp(z @ theta.T).sum(axis=1, keepdims=True))
    information = np.diag(np.tile(precision, 2)) + sum(
        w * np.kron(np.diag(p) - np.outer(p, p), np.outer(row, row))
        for w, p, row in zip(weights, probs, z, strict=True)
    )
    units = np.kron(
        np.eye(2), np.r_[[[1, *-u.mean(0) / u.std(0)]], np.eye(3)[1:] / u.std(0)[:, None]]
    )
    errors = np.sqrt(np.diag(units @ np.linalg.inv(information) @ units.T))
    rows = fitted.to_frame().query("context == '0'")
    np.testing.assert_allclose(rows["coef"], units @ theta.ravel(), rtol=1e-5)
    np.testing.assert_allclose(rows["standard_error"], errors, rtol=1e-5)
    np.testing.assert_allclose(rows["high"] - rows["coef"], 1.959964 * errors, rtol=1e-5)


def test_separation_gives_finite_predictions_and_says_so():
    x, u, _ = load("separated")
    fitted = jv.fit(x, covariates=u)
    assert "Separation after 00, 1:" in repr(fitted)
    assert np.isfinite(fitted.log_loss(1 - x, u))
    assert abs(fitted.model.coef).max() < 15


def test_a_rare_level_that_foretells_the_symbol_is_separation():
    rare = np.arange(2000) % 50 == 0
    x = np.r_[0, rare[:-1] | (np.random.default_rng(0).random(1999) < 0.3)]
    fitted = jv.fit(x, covariates=np.where(rare, "rare", "common"), max_depth=0, max_lag=1)
    assert (fitted.lags, fitted.separated.tolist()) == ((1,), [True])


def test_a_heavy_tail_neither_flattens_a_slope_nor_looks_like_separation():
    rng = np.random.default_rng(0)
    u = np.r_[1e6, rng.standard_cauchy(2999)]
    x = np.r_[0, rng.random(2999) < expit(u[:-1])]
    fitted = jv.fit(x, covariates=u, max_depth=0, max_lag=1)
    assert fitted.model.coef[0, 0, 1] == pytest.approx(1, abs=0.2)
    assert not fitted.separated.any()


def test_a_category_gives_each_level_its_own_frequency():
    rng = np.random.default_rng(0)
    level = rng.integers(3, size=900)
    x = np.r_[0, rng.random(899) < np.array([0.2, 0.8, 0.5])[level[:-1]]]
    words = [["a", "b", "c"][each] for each in level[:-1]] + [None]
    for column in ({"g": words}, {"g:category": level}, pd.Series(level, dtype="category")):
        fitted = jv.fit(x, covariates=column, max_depth=0, max_lag=1, pseudocount=0)
        shares = pd.Series(x[1:]).groupby(level[:-1]).transform("mean")
        np.testing.assert_allclose(fitted.predict_proba()[1:, 1], shares, rtol=1e-6)
    with pytest.raises(ValueError, match="'7', which is not among the model's levels"):
        fitted.predict_proba([0, 1], [0, 7])


def test_a_season_is_fitted_at_one_lag_beside_a_number_at_two():
    rng, days = np.random.default_rng(0), pd.date_range("1970-01-01", periods=4000)
    angle, u = 2 * np.pi * np.arange(4000) / 365.2425, rng.normal(size=4000)
    x = np.r_[0, 0, rng.random(3998) < expit(np.cos(angle[1:-1]) + u[:-2])]
    by_hand = np.c_[np.sin(angle), np.cos(angle), u]
    for dates in (days, days.strftime("%Y-%m-%d"), days.tz_localize("Australia/Melbourne")):
        fitted = jv.fit(x, covariates={"day": dates, "u": u}, max_depth=1)
        assert_same_fit(fitted, jv.fit(x, covariates=by_hand, max_depth=1))
    table = fitted.to_frame()
    assert list(table["term"][-3:]) == ["day cos(year)[t-1]", "u[t-1]", "u[t-2]"]
    assert (abs(table["coef"] - [0, 0, 1, 0, 1]) < 5 * table["standard_error"]).all()


def test_melbourne_is_wetter_in_winter(real_data):
    x = (real_data / "OZrain.txt").read_text().strip()
    days = pd.date_range("1981-01-01", periods=len(x))
    fitted, wet = jv.fit(x, covariates=days), np.array(list(x), int)
    for months in ([12, 1, 2], [6, 7, 8]):
        chosen = np.r_[False, wet[:-1] == 0] & days.month.isin(months)
        assert fitted.predict_proba()[chosen, 1].mean() == pytest.approx(
            wet[chosen].mean(), abs=0.03
        )


def test_every_way_to_give_many_records_agrees():
    frame = pd.DataFrame({"id": np.arange(600) // 200, "t": np.arange(600), "x": X, "u1": U[:, 0]})
    records, groups = X.reshape(3, -1), frame.sort_values("t", key=lambda t: t % 200).groupby("id")
    expected = jv.fit(records, covariates=U, max_depth=2)
    for data, covariates in [
        (records, U.reshape(3, -1)),
        (records, U.reshape(3, -1, 1)),
        (list(records), [part[["u1"]] for _, part in groups]),
        (groups["x"], groups["u1"]),
        (frame.sample(frac=1, random_state=0), ["u1"]),
    ]:
        assert_same_fit(jv.fit(data, covariates=covariates, max_depth=2), expected)


def test_a_saved_model_scores_alike_and_an_older_reader_refuses_it(tmp_path):
    table = {"u": U[:, 0], "g": np.where(np.arange(600) % 3, "a", "b")}
    fitted = jv.fit(X, covariates=table, max_depth=2)
    jv.io.save_model(fitted.model, tmp_path / "m.json")
    loaded = jv.io.load_model(tmp_path / "m.json")
    scores = jv.score([loaded, fitted, jv.fit(X)], X, covariates=table).to_numpy()[0]
    rows = np.c_[U, table["g"] == "b"]
    exact = sum(np.log(oracle.law(fitted.model, X[:t], rows[:t])[X[t]]) for t in range(600))
    np.testing.assert_allclose(scores, [exact, exact, jv.score(jv.fit(X), X).iloc[0, 0]])
    with pytest.raises(ValueError, match="needs a newer jaxvlmc"):
        parse_model(json.loads((tmp_path / "m.json").read_text()))


SERIES = pd.Series(X)
MISTAKES = {
    "600 symbols, but the covariates have 599 rows": (X, U[1:]),
    "Record 2 has 300 symbols, but the covariates have 299": (X.reshape(2, -1), [U[:300], U[301:]]),
    "'b' is constant": (X, {"a": U[:, 0], "b": np.full(600, 0.1)}),
    "'g' has 1 distinct labels": (X, {"g": ["a"] * 600}),
    "collinear: 'u3' is determined by 'u1'\\.": (X, np.c_[U, U**2, 32 + 1.8 * U]),
    "'u2' is missing most often": (X, np.c_[U, U * np.nan]),
    "both numbers and '\\?'": (X, ["?", *U[1:, 0]]),
    "inf in row 0": (X, np.r_[[[np.inf]], U[1:]]),
    "less than half a year": (X[:50], pd.date_range("2020-01-01", periods=50)),
    "must be its own columns": (pd.DataFrame({"x": X, "t": np.arange(600)}), U),
    "same index in different orders": (SERIES, pd.Series(U[:, 0])[::-1]),
    "group the covariates": (SERIES.groupby(SERIES.index % 2), U),
    "At most one position": (X[:3], U[:3]),
    "distinct symbols must be at least 2": (0 * X, U),
    "parameters in a context": (np.arange(600) % 300, U),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_bad_covariates_are_named(message):
    data, covariates = MISTAKES[message]
    with pytest.raises(ValueError, match=message):
        jv.fit(data, covariates=covariates)


def test_options_that_do_not_apply_are_refused():
    for message, options in {
        "not Bayes": {"estimator": jv.Bayes(), "covariates": U},
        "need covariates": {"max_lag": 1},
        "bounds its lags": {"estimator": jv.BetaPruning(), "covariates": U, "max_lag": 1},
        "no covariates": {"covariates": U, "strand": "both"},
    }.items():
        with pytest.raises(ValueError, match=message):
            jv.fit(X, **options)


def test_a_code_for_missing_values_matches_a_covariate_with_decimals(tmp_path):
    (tmp_path / "a.csv").write_text("state,heat\na,1.5\nb,-99.0\na,2.0\n")
    dataset = jv.io.read_sequences(tmp_path / "a.csv", covariates=["heat"], missing=["-99"])
    np.testing.assert_array_equal(CovariateData.of(dataset, None).table["heat"], [1.5, np.nan, 2])


@pytest.mark.parametrize("columns", [{"t": -np.arange(600)}, {"id": np.arange(600) % 2}])
def test_a_table_whose_rows_may_have_moved_takes_no_separate_covariates(columns):
    dataset = jv.io.read_sequences(pd.DataFrame({"x": X} | columns))
    with pytest.raises(ValueError, match="name them as it is read"):
        jv.fit(dataset, covariates=U)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"context": ""}, "'coef' is wrong or absent"),
        ({"context": "", "coef": [[0, 1]], "lags": 2}, 'coefficients for 1 "lags"'),
        ({"context": "", "coef": [[0, 1], [0, 1]]}, "2 rows of coefficients"),
        ({"context": "1", "coef": [[0, 1]]}, "No context covers"),
        ({"context": "", "coef": [[0, 1]], "counts": [-1, 2]}, "at least 0"),
    ],
)
def test_a_wrong_model_file_is_explained(tmp_path, entry, message):
    head = {"format": 2, "alphabet": ["0", "1"], "covariates": [{"name": "u"}]}
    (tmp_path / "m.json").write_text(json.dumps(head | {"contexts": [entry]}))
    with pytest.raises(ValueError, match=message):
        jv.io.load_model(tmp_path / "m.json")
