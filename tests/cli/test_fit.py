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


def test_it_says_how_it_read_a_table_and_keeps_json_pure(run, tmp_path):
    rows = [f"{day};{'0' if day % 3 else '2,5'};7" for day in range(60)]
    (tmp_path / "rain.csv").write_text("\n".join(["Day;Rain;Wind", *rows]))
    options = ["--column", "rain", "--breaks", "0", "--labels", "dry,wet", "--max-depth", 2]
    _, out, err = run("fit", tmp_path / "rain.csv", *options, "--json")
    assert "a symbol per row in 'Rain', ordered by 'Day'; classes dry: up to 0, wet: above" in err
    assert "records: 1; symbols: 60; gaps: 0; alphabet: dry, wet" in err
    contexts = {tuple(entry["context"]) for entry in json.loads(out)["contexts"]}
    assert contexts == {("wet",), ("wet", "dry"), ("dry", "dry")}


def test_weights_count_as_repeats(run, tmp_path):
    (tmp_path / "a.csv").write_text("path,count\na > b > a,30\nb > b,10\n")
    (tmp_path / "b.txt").write_text("a > b > a\n" * 30 + "b > b\n" * 10)
    first, second = (run("fit", tmp_path / name, "--json").out for name in ("a.csv", "b.txt"))
    assert json.loads(first)["contexts"] == json.loads(second)["contexts"]


def test_one_record_can_be_fitted_alone(run, tmp_path):
    (tmp_path / "x.fa").write_text(">a\nACGTAC\n>b\nTTTT\n")
    fitted = json.loads(run("fit", tmp_path / "x.fa", "--record", "b", "--json").out)
    assert fitted["contexts"][0]["counts"][:3] == [0, 0, 0]


def test_labels_stay_text_in_the_terminal(run, tmp_path):
    (tmp_path / "x.json").write_text(json.dumps(["[red]", "\x1b[2J", "a,b"] * 30))
    out = run("fit", tmp_path / "x.json", "--alphabet", '[red], \x1b[2J, "a,b"').out
    assert "\x1b" not in out
    assert all(f"P({label})" in out for label in ["[red]", r"\x1b[2J", "a,b"])


@pytest.mark.parametrize(("content", "message"), [(b"", "is empty"), (b"\x89PNG\0", "not text")])
def test_an_empty_or_binary_file_gives_one_line(run, tmp_path, content, message):
    (tmp_path / "x").write_bytes(content)
    status, out, err = run("fit", tmp_path / "x")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
