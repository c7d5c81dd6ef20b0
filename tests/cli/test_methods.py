import json

import pytest

import jaxvlmc as jv
from jaxvlmc.cli.methods import make_estimators
from tests.examples import DATA

FILE = DATA / "synthetic_ternary.txt"


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        (["kl"], jv.KLPruning()),
        (["kl", "--cutoff", 4, "--min-count", 20], jv.KLPruning(4, 20)),
        (["kl", "--cutoff", "BIC"], jv.KLPruning("bic")),
        (["bayes"], jv.Bayes()),
        (["smc"], jv.SmallestMaximizer()),
        (["peres-shields"], jv.PeresShields()),
    ],
)
def test_each_method_gives_the_fit_of_its_estimator(run, options, rule):
    printed = json.loads(run("fit", FILE, "--json", "--max-depth", 5, "--method", *options).out)
    expected = jv.fit(FILE.read_text().strip(), rule, max_depth=5).document()
    assert (printed["contexts"], printed["stats"]) == (expected["contexts"], expected["stats"])


def test_a_list_of_methods_keeps_its_order():
    rules = make_estimators("bayes,threshold,kl", "0.1,0.2", None, None, "aic", None)
    assert [rule.name for rule in rules] == ["bayes", "threshold", "threshold", "kl"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--cutoff", 3], "--cutoff applies only with --method kl"),
        (["--min-count", 3], "only with --method threshold or kl"),
        (["--method", "kl", "--cutoff", "best"], "--cutoff takes one number, bic or aic"),
        (["--method", "kl", "--cutoff", -1], "cutoff must"),
        (["--max-depth", 5000], "at most 1,000"),
    ],
)
def test_mistakes(run, options, message):
    status, _, err = run("fit", FILE, *options)
    assert status == 2
    assert message in err
