import json

import jax
import numpy as np
import pytest

import jaxvlmc as jv
from tests.examples import COMB3, DATA
from tests.oracles.noise import observed_law

MODEL = DATA / "model_format_1.json"


@pytest.fixture
def sample(run, tmp_path):
    printed = run("simulate", MODEL, "--length", "2e6", "--noise", "flip:0.1", "--seed", 1).out
    (tmp_path / "z.txt").write_text(printed)
    return tmp_path / "z.txt"


@pytest.mark.slow
def test_fit_estimates_eps_and_saves_the_hidden_chain(run, sample, tmp_path):
    out = run(
        "fit", sample, "--noise", "flip", "--max-depth", 5, "--json", "-o", tmp_path / "m"
    ).out
    stats = json.loads(out)["stats"]
    assert stats["noise_supported"]
    assert stats["eps"] == pytest.approx(0.1, abs=0.02)
    saved = jv.io.load_model(tmp_path / "m")
    np.testing.assert_allclose(saved.on_tree(COMB3.tree).probs, COMB3.probs, atol=0.03)
    (tmp_path / "short.txt").write_text("0110100")
    (model,) = json.loads(run("score", tmp_path / "m", tmp_path / "short.txt", "--json").out)[
        "models"
    ]
    exact = observed_law(saved, jv.Flip(stats["eps"]), 7)[0, 1, 1, 0, 1, 0, 0]
    assert model["log_prob"] == pytest.approx(np.log(exact))


def test_study_estimates_eps_in_the_regime_of_its_noise(run):
    sizes = ["--length", "1e5", "--replicates", 6, "--max-depth", 4, "--seed", 1, "--json"]
    out = run("study", MODEL, "--noise", "zero:0.2", "--method", "bic,noise-aware", *sizes).out
    assert [cell["num_recovered"] for cell in json.loads(out)["cells"]] == [0, 6]


def test_denoise_prints_each_record(run, tmp_path):
    sticky = jv.VLMC.from_dict({"a": [0.95, 0.05], "b": [0.05, 0.95]})
    jv.io.save_model(sticky, tmp_path / "m.json")
    (tmp_path / "z.txt").write_text("aaaaaabaaaaaabbbbbbbb\nbbbbbbabbbbbbbbbbb\n")
    command = ["denoise", tmp_path / "m.json", tmp_path / "z.txt", "--noise", "flip:0.2"]
    expected = ["a" * 13 + "b" * 8, "b" * 18]
    assert run(*command).out.split() == run(*command, "--path").out.split() == expected
    assert "Changed 2 of 39" in run(*command).err
    second = json.loads(run(*command, "--json").out)["records"][1]
    exact = jv.Contaminated(sticky, jv.Flip(0.2)).denoise([1] * 6 + [0] + [1] * 11)
    np.testing.assert_allclose(second["posterior"], jax.device_get(exact), atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "noise-aware"], "needs --noise"),
        (["--method", "bic", "--noise", "flip"], "only with --method noise-aware"),
        (["--noise", "process"], "--contaminant"),
        (["--noise", "zero", "--zero", "x"], "No symbol is called x"),
        (["--noise", "flip:0.1,0.2"], "one level"),
        (["--noise", "flip", "--max-depth", 22], "must be at most 19"),
    ],
)
def test_mistakes(run, options, message):
    status, _, err = run("fit", DATA / "synthetic_binary.txt", *options)
    assert status == 2
    assert message in err
