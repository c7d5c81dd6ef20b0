import csv
import json

import jax
import numpy as np

import jaxvlmc as jv
from jaxvlmc.chains.model_document import parse_model
from tests.examples import BINARY_Y, COMB3, DATA, NO_11, TERNARY


def test_segment(run):
    options = (DATA / "changes_synthetic.txt", "--max-depth", 3, "--max-changes", 4)
    exact = json.loads((DATA / "change_points.json").read_text())["cases"][0]["exact"]
    printed = json.loads(run("segment", *options, "--json").out)
    assert printed["cuts"] == [292, 546]
    np.testing.assert_allclose(printed["posterior_number"], exact["posterior_number"])
    middle = jv.fit(options[0].read_text()[289:546], jv.Bayes(), max_depth=3).model
    assert parse_model(printed["segments"][1]["model"]).to_dict() == middle.to_dict()
    assert "2: 0.8444" in run("segment", *options).out


def test_compare(run, tmp_path):
    flips = np.random.default_rng(0).random((2, 500)) < 0.5
    lines, files = ["".join(map(str, row * 1)) for row in flips], [tmp_path / "a", tmp_path / "b"]
    for file, line in zip(files, lines, strict=True):
        file.write_text(line)
    options = ("--max-depth", 1, "--resamples", 99, "--seed", 3)
    expected = jv.compare(*lines, max_depth=1, resamples=99, key=jax.random.key(3))
    assert json.loads(run("compare", *files, *options, "--json").out) == expected.document()
    assert f"p-value: {expected.p_value:.4g}" in run("compare", *files, *options).out


def test_distances(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    models = {"=a": COMB3, "b": BINARY_Y, "c": NO_11, "d": TERNARY}
    for name, model in models.items():
        jv.io.save_model(model, name)
    matrix = json.loads(run("distances", "=a", "b", "c", "--json").out)["matrix"]
    expected = (jv.kl_rate(COMB3, BINARY_Y) + jv.kl_rate(BINARY_Y, COMB3)) / 2
    assert matrix[0][::2] == [0, None] and abs(matrix[0][1] - expected) < 1e-12
    assert f"{expected:.5g}" in run("distances", "=a", "b").out
    assert run("distances", "=a", "b", "--metric", "dvstar", "-o", "d.csv").status == 0
    rows = list(csv.reader((tmp_path / "d.csv").read_text().splitlines()))
    assert rows[0] == ["model", "'=a", "b"] and rows[1][0] == "'=a"
    status, _, err = run("distances", "b", "d")
    assert status == 2 and "d: Its alphabet is" in err
    assert "overwrite" in run("distances", "b", "c", "-o", "b").err
