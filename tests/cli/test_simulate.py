import json
import subprocess
import sys

import pytest

import jaxvlmc as jv
from tests.examples import COMB3, DATA


def saved(tmp_path, labels):
    chain = jv.VLMC(jv.ContextTree.from_words(COMB3.tree.words, labels), COMB3.probs)
    jv.io.save_model(chain, tmp_path / "model.json")
    return chain, tmp_path / "model.json"


@pytest.mark.parametrize(
    "labels", ["01", ["dry", "wet"], ["-1", "10"], ["paid search", "NA"], [",", " "]]
)
def test_fit_reads_what_simulate_prints(run, tmp_path, labels):
    chain, model = saved(tmp_path, labels)
    (tmp_path / "x.txt").write_text(run("simulate", model, "--length", "2e4", "--seed", 1).out)
    assert run("fit", tmp_path / "x.txt", "-o", tmp_path / "fit.json").status == 0
    assert jv.io.load_model(tmp_path / "fit.json").tree == chain.tree
    assert json.loads((tmp_path / "fit.json").read_text())["stats"]["positions_used"] == 19_990


def test_zero_inflation_never_guesses_its_symbol(run, tmp_path):
    command = ["simulate", saved(tmp_path, "ab")[1], "--length", 9, "--noise", "zero:1"]
    assert "--zero LABEL" in run(*command).err
    assert run(*command, "--zero", "b").out == "b" * 9 + "\n"


def test_a_new_seed_is_reported_and_repeats_the_sample(run):
    command = ["simulate", DATA / "model_format_1.json", "--length", 200]
    first = run(*command)
    assert run(*command, "--seed", first.err.split()[-1]).out == first.out != run(*command).out


def test_a_missing_file_gives_one_line_from_a_real_process():
    command = [sys.executable, "-m", "jaxvlmc", "simulate", "absent.json", "--length", "5"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (2, "Error: absent.json: No such file or directory.\n")
