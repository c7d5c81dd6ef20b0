import json
import math

import pandas as pd
import pytest

import jaxvlmc as jv
from tests.examples import COMB3, NO_11, symbols


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    jv.io.save_model(COMB3, "comb.json")
    jv.io.save_model(NO_11, "no11.json")
    (tmp_path / "x.csv").write_text("id,sequence,weight\n=1+1,0010100,2\nb,0110,1\n")
    return tmp_path


def test_each_record_gets_its_log_probability_under_each_model(run, folder):
    result = json.loads(run("score", "comb.json", "no11.json", "x.csv", "--json").out)
    first, second = (float(COMB3.log_prob(symbols(x))) for x in ("0010100", "0110"))
    rival = math.log(5 / 7 * 0.6 * 0.4 * 0.4 * 0.6)
    assert [row["log_probs"] for row in result["records"]] == [
        [pytest.approx(first), pytest.approx(rival)],
        [pytest.approx(second), None],
    ]
    assert [row["best"] for row in result["records"]] == ["no11.json", "comb.json"]
    assert result["models"][0]["log_loss"] == pytest.approx(-(2 * first + second) / 18)


def test_the_table_and_the_saved_rows(run, folder):
    assert "-inf" in run("score", "no11.json", "x.csv").out.splitlines()[4]
    assert "=1+1" not in run("score", "no11.json", "x.csv", "-o", "out.csv").out
    saved = pd.read_csv("out.csv")
    assert saved["record"].tolist() == ["'=1+1", "b"]
    assert saved["log_prob no11.json"][1] == -math.inf


def test_new_data_keep_the_columns_of_the_model(run, folder):
    (folder / "train.txt").write_text("abc" * 40)
    run("fit", "train.txt", "-o", "abc.json", "--max-depth", 1)
    (folder / "new.txt").write_text("cbcb")
    model = jv.io.load_model("abc.json")
    scored = json.loads(run("score", "abc.json", "new.txt", "--json").out)["models"][0]
    assert scored["log_prob"] == pytest.approx(float(model.log_prob(symbols("2121"))))
    (folder / "new.txt").write_text("cbdb")
    assert "'d' at position 2" in run("score", "abc.json", "new.txt").err


def test_no_control_character_or_formula_in_a_name_reaches_the_csv(run, folder):
    names = ["\x1b[2Jclear", "bell\x07\x9b", "\t=1+1", "two\nlines", "@SUM(A1)"]
    pd.DataFrame({"id": names, "sequence": "0010100"}).to_csv("names.csv", index=False)
    assert run("score", "comb.json", "names.csv", "-o", "out.csv").status == 0
    saved = pd.read_csv("out.csv")["record"].tolist()
    assert saved == [r"\x1b[2Jclear", r"bell\x07\x9b", "'=1+1", r"two\nlines", "'@SUM(A1)"]
    assert all(line.isprintable() for line in (folder / "out.csv").read_text().split("\n"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["x.csv", "comb.json"], "x.csv is not a model file"),
        (["comb.json", "x.csv", "-o", "comb.json"], "would overwrite"),
        (["comb.json", "x.csv", "-o", "absent/out.csv"], "a folder that exists"),
        (["comb.json", "x.csv", "--breaks", "low"], "--breaks takes numbers"),
    ],
)
def test_mistakes(run, folder, arguments, message):
    status, _, err = run("score", *arguments)
    assert status == 2
    assert message in err
