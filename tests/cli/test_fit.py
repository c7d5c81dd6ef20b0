import json

import pytest

import jaxvlmc as jv
from tests.examples import DATA

SYNTHETIC = ["synthetic_binary.txt", "synthetic_ternary.txt", "synthetic_sparse.txt"]
REAL = ["sars_cov_2.fasta", "gene_s.fasta", "bnrf1EB.fasta"]
REAL += ["globalearthquake.txt", "OZrain.txt", "el_nino.txt", "pewee.txt"]


@pytest.mark.parametrize("name", SYNTHETIC + REAL)
def test_bic_gives_the_tree_and_counts_of_pypi_vlmc(run, request, name):
    path = (DATA if name in SYNTHETIC else request.getfixturevalue("real_data")) / name
    answer = json.loads(path.with_suffix(".answers.json").read_text())["pyvlmc_bic"]
    fitted = json.loads(run("fit", path, "--method", "bic", "--max-depth", 10, "--json").out)
    found = {"".join(entry["context"]): entry["counts"] for entry in fitted["contexts"]}
    assert found == {entry["context"]: entry["counts"] for entry in answer["contexts"]}


def test_the_saved_model_is_the_printed_one(run, tmp_path):
    printed = run("fit", DATA / "synthetic_binary.txt", "-o", tmp_path / "model.json").out
    assert "symbols: 2,000" in printed
    model = jv.io.load_model(tmp_path / "model.json")
    assert all(f"{p:.4f}" in printed for p in model.probs.ravel())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "best"], "--method best is not one of"),
        (["--method", "threshold", "--max-depth", 3], "needs --delta"),
        (["--delta", 0.1], "only with --method threshold"),
        (["--alphabet", "0,2"], "'1' at position"),
        (["-o", DATA / "synthetic_binary.txt"], "would overwrite the data"),
    ],
)
def test_mistakes(run, options, message):
    status, _, err = run("fit", DATA / "synthetic_binary.txt", *options)
    assert status == 2
    assert message in err
