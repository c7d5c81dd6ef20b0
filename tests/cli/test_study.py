import json

import jax
import pytest

import jaxvlmc as jv
from tests.examples import COMB3, DATA

MODEL = DATA / "model_format_1.json"
STUDY = ["study", MODEL, "--replicates", 30, "--max-depth", 4, "--seed", 3]


def test_a_sweep_equals_the_python_study(run):
    lists = ["--length", "1e3,2000", "--noise", "flip:0,0.1", "--delta", "0.1,0.2"]
    cells = json.loads(run(*STUDY, "--method", "bic,threshold", *lists, "--json").out)["cells"]
    expected = jv.study(
        [jv.Contaminated(COMB3, jv.Flip(eps)) for eps in (0, 0.1)],
        [jv.BIC(), jv.Threshold(0.1), jv.Threshold(0.2)],
        length=[1000, 2000],
        replicates=30,
        max_depth=4,
        key=jax.random.key(3),
    )
    assert [c["num_recovered"] for c in cells] == expected.recovered.sum(axis=-1).ravel().tolist()
    last = {"method": "threshold", "length": 2000, "eps": 0.1, "delta": 0.2, "max_depth": 4}
    assert last.items() <= cells[-1].items()


def test_a_depth_that_is_too_small_is_said(run):
    status, out, _ = run(*STUDY, "--method", "bic", "--length", 100, "--max-depth", 2)
    assert status == 0
    assert "below the true tree's height" in out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--noise", "zero:1.5"], "eps must lie in [0, 1]"),
        (["--noise", "zero"], "needs a level"),
        (["--noise", "gauss:0.1"], "is not one of"),
        (["--noise", "process:0.1"], "--contaminant"),
        (["--noise", "flip:0.1", "--zero", "1"], "--zero applies only"),
        (["--length", "10,000"], "commas separate values"),
        (["--length", "long"], "takes numbers"),
        (["--max-depth", 60, "--length", "1e8"], "Lower max_depth"),
    ],
)
def test_mistakes(run, options, message):
    status, out, err = run(*STUDY, "--method", "bic", "--length", 100, *options)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_metrics_required_lengths_and_tables(run):
    lengths = [200, 800, 3200]
    sizes = {"length": lengths, "replicates": 30, "max_depth": 4, "key": jax.random.key(3)}
    expected = jv.study(COMB3, jv.BIC(), **sizes, metrics="tree_distance")
    command = [*STUDY, "--method", "bic", "--length", "200,800,3200", "--required", 0.5]
    command += ["--metrics", "Tree-distance"]
    printed = json.loads(run(*command, "--json").out)
    assert printed["cells"] == expected.document()["cells"]
    length = expected.required_length(0.5).length
    assert printed["required_lengths"][0]["length"] == pytest.approx(length)
    latex = run(*command, "--table", "latex").out
    assert latex.startswith(expected.to_latex()) and f"{length:,.0f}" in latex
