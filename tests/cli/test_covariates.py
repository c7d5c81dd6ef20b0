import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import jaxvlmc as jv

DAYS = pd.date_range("2001-01-01", periods=400)


@pytest.fixture(scope="module")
def stations():
    """Two records, with None and NaN on days that were skipped."""
    rng, tables = np.random.default_rng(0), []
    for name in "AB":
        heat, wind = rng.normal(size=400).round(2), rng.choice(["east", "west"], 400)
        logits = 2 * heat + (wind == "west") + np.cos(np.arange(400) / 58)
        state = np.where(rng.random(400) < expit(np.roll(logits, 1)), "wet", "dry")
        table = pd.DataFrame({"date": DAYS, "state": state, "heat": heat, "wind": wind})
        table.loc[[30, 200], "heat"] = np.nan
        tables.append(table.drop([100, 101, 250]).reindex(range(400)).assign(station=name))
    return tables


@pytest.mark.parametrize("form", [{}, {"sep": ";", "decimal": ",", "date_format": "%d/%m/%Y"}])
def test_covariates_stay_with_their_symbols_through_sorting_ids_and_gaps(
    run, tmp_path, stations, form
):
    file, model, names = tmp_path / "rain.csv", tmp_path / "m.json", ["heat", "wind", "date"]
    shuffled = pd.concat(stations).dropna(subset="date").sample(frac=1, random_state=1)
    shuffled.to_csv(file, index=False, **form)
    done = run("fit", file, "--covariates", ",".join(names), "--max-lag", 1, "--json", "-o", model)
    records, tables = [t["state"] for t in stations], [t[names] for t in stations]
    fitted = jv.fit(records, covariates=tables, max_lag=1)
    (found,), (expected,) = json.loads(done.out)["contexts"], fitted.document()["contexts"]
    assert found["lags"] == 1
    np.testing.assert_allclose(found["coef"], expected["coef"])
    done = run("score", model, file, "--record", "B", "--json")
    score = jv.score(fitted, records, covariates=tables).iloc[1, 0]
    assert json.loads(done.out)["models"][0]["log_prob"] == pytest.approx(score)


def test_a_record_in_each_row_has_constant_covariates(tmp_path):
    (tmp_path / "wide.csv").write_text("id,sex,t1,t2,t3\n1,f,a,b,\n2,m,b,b,a\n")
    dataset = jv.io.read_sequences(tmp_path / "wide.csv", covariates="sex")
    assert dataset.covariates.columns["sex"].to_array(object).tolist() == list("ffmmm")


def test_simulate_follows_the_rows_and_other_commands_explain(run, tmp_path):
    model, table = tmp_path / "m.json", tmp_path / "u.csv"
    jv.io.save_model(jv.CovariateChain.from_dict({"": [0, 100]}, "heat"), model)
    table.write_text("heat\n1\n-1\n-1\n1\n0\n")
    assert run("simulate", model, "--covariates", table, "--seed", 0).out[1:] == "1001\n"
    for message, command in {
        "Give --covariates": ["simulate", model],
        "at most 5": ["simulate", model, "--covariates", table, "--length", 6],
        "only score and simulate": ["denoise", model, table],
        "wind is not one of the columns": ["fit", table, "--covariates", "wind"],
        "need covariates": ["fit", table, "--max-lag", 1],
    }.items():
        done = run(*command)
        assert (done.status, message in done.err) == (2, True), done.err


def test_beta_pruning_takes_its_level(run, request):
    file = request.config.rootpath / "tests/data/covariates_ternary.csv"
    done = run("fit", file, "--covariates", "u1,u2", "--method", "beta", "--alpha", 0.001, "--json")
    document = json.loads(done.out)
    assert document["stats"]["alpha"] == 0.001
    assert [entry["merged"] for entry in document["contexts"]] == [False, False, True, True, False]
