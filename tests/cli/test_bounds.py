import json

import pytest

import jaxvlmc as jv
from tests.examples import BINARY_Y, COMB3, GOLDEN, NO_11, TERNARY


@pytest.fixture
def saved(tmp_path):
    def save(chain, name="model.json"):
        jv.io.save_model(chain, tmp_path / name)
        return tmp_path / name

    return save


def test_json_holds_the_golden_values(run, saved):
    golden, other = GOLDEN["models"]["comb3"], saved(BINARY_Y, "other.json")
    options = ["--noise", "process:0.01", "--contaminant", other, "--max-depth", 5, "--json"]
    report = json.loads(run("bounds", saved(COMB3), *options).out)
    case = golden["regimes"]["process"]["by_eps"][0]
    assert report["alpha"] == golden["alpha"]
    assert report["beta_k"] == pytest.approx(golden["beta_k"])
    assert report["bound"] == pytest.approx(case["k3"]["repaired"])
    assert report["gap"] == pytest.approx(case["sup_gap_len10"])
    assert (report["vacuous"], report["printed_beta_star"]) == (True, None)
    assert report["exact_window"]["critical_eps"] == pytest.approx(0.60362454)


def test_the_report_shows_the_theorem_or_why_it_does_not_apply(run, saved):
    inside = run("bounds", saved(COMB3), "--noise", "zero:9e-6", "--delta", 0.051).out
    assert "n for 5% error  3.562e+12" in inside
    assert "vacuous" not in inside
    outside = run("bounds", saved(COMB3), "--noise", "zero:0.01", "--word-length", 4).out
    assert "14.91 (vacuous)" in outside
    assert "words up to length 4" in outside
    assert "eps must be below 1.709e-05" in outside
    assert "5% error" not in outside


@pytest.mark.parametrize(("chain", "reason"), [(NO_11, "non-null"), (TERNARY, "2 symbols")])
def test_a_failed_hypothesis_gives_null_and_still_the_exact_gap(run, saved, chain, reason):
    report = json.loads(run("bounds", saved(chain), "--noise", "flip:0.1", "--json").out)
    assert (report["bound"], report["vacuous"]) == (None, True)
    assert reason in report["failures"][0]
    assert report["gap"] > 0
    assert reason in run("bounds", saved(chain), "--noise", "flip:0.1").out


def test_labels_cannot_steer_the_terminal(run, saved):
    chain = jv.VLMC(jv.ContextTree([""], ["\x1b[31mdry", "\x1b[1mwet"]), [[0.3, 0.7]])
    done = run("bounds", saved(chain), "--noise", "flip:0.1")
    assert done.status == 0
    assert "dry" in done.out
    assert "\x1b" not in done.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--noise zero:0.01"),
        (["--noise", "flip:2"], "eps must lie in"),
        (["--noise", "flip:0.1", "--word-length", 40], "too large"),
        (["--noise", "flip:0.1", "--delta", -1], "delta must lie in"),
    ],
)
def test_a_mistake_gives_one_message(run, saved, options, message):
    done = run("bounds", saved(COMB3), *options)
    assert (done.status, done.out) == (2, "")
    assert message in done.err
