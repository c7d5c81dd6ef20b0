"""Missing values, qualities, strands and saved noises on the command line."""

import json

import jax
import numpy as np
import pytest

import jaxvlmc as jv
from tests.examples import random_chain
from tests.oracles import inference as oracle

STICKY = jv.VLMC.from_dict({"dry": [0.95, 0.05], "wet": [0.05, 0.95]}, ["dry", "wet"])
RANDOM = random_chain(4, 4, 2)
DNA = jv.VLMC(jv.ContextTree.from_words(RANDOM.tree.words, "ACGT"), RANDOM.probs)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    jv.io.save_model(STICKY, "rain.json")
    jv.io.save_model(DNA, "dna.json")
    (tmp_path / "days.csv").write_text("day,state\n1,wet\n2,wet\n4,wet\n5,NA\n6,wet\n")
    (tmp_path / "reads.fastq").write_text("@a\nACNT\n+\nI+I!\n@b\nGGA\n+\n5&I\n")


def scores(run, *arguments):
    records = json.loads(run("score", *arguments, "--json").out)["records"]
    return [record["log_probs"][0] for record in records]


def read_rows(bases, qualities):
    errors = np.minimum(10 ** (-np.array(qualities)[:, None] / 10), 0.75)
    called = np.array([[base == label for label in "ACGT"] for base in bases])
    return np.where(called.any(axis=1, keepdims=True), np.where(called, 1 - errors, errors / 3), 1)


READS = [read_rows("ACNT", [40, 10, 40, 0]), read_rows("GGA", [20, 5, 40])]


def test_denoise_without_noise_fills_in_missing_days(run):
    done = run("denoise", "rain.json", "days.csv", "--json")
    (record,) = json.loads(done.out)["records"]
    assert record["symbols"] == ["wet"] * 6
    assert record["posterior"][2][1] == pytest.approx(0.95**2 / 0.905, abs=1e-6)
    assert "Changed 0 of 4 symbols. Filled in 2 missing values." in done.err


def test_forecast(run):
    out = run("forecast", "rain.json", "days.csv", "--steps", 2, "--json").out
    np.testing.assert_allclose(
        json.loads(out)["records"][0]["forecast"], [[0.05, 0.95], [0.095, 0.905]]
    )
    assert run("forecast", "rain.json", "days.csv").out.split()[-4:] == [
        "1",
        "1",
        "0.0500",
        "0.9500",
    ]


def test_qualities_weigh_each_base_by_default(run):
    joints = [oracle.joint(DNA, None, rows) for rows in READS]
    assert scores(run, "dna.json", "reads.fastq") == pytest.approx(
        [np.log(j.sum()) for j in joints]
    )
    records = json.loads(run("denoise", "dna.json", "reads.fastq", "--json").out)["records"]
    for record, joint in zip(records, joints, strict=True):
        np.testing.assert_allclose(record["posterior"], oracle.margins(joint), atol=1e-6)
    plain = scores(run, "dna.json", "reads.fastq", "--no-qualities")
    assert plain[1] == pytest.approx(np.log(DNA.block_law(3)[2, 2, 0]))


def test_a_read_may_come_from_either_strand(run):
    exact = [
        np.log(sum(oracle.joint(DNA, None, each).sum() for each in (rows, rows[::-1, ::-1])) / 2)
        for rows in READS
    ]
    assert scores(run, "dna.json", "reads.fastq", "--strand", "both") == pytest.approx(exact)
    assert (
        "has none in the alphabet" in run("score", "rain.json", "days.csv", "--strand", "both").err
    )


def test_a_fit_to_both_strands_is_the_same_from_either(run, tmp_path):
    text = "".join(DNA.alphabet.decode(DNA.sample(3000, key=jax.random.key(0))))
    documents = []
    for bases in (text, text[::-1].translate(str.maketrans("ACGT", "TGCA"))):
        (tmp_path / "g.fasta").write_text(f">g\n{bases}\n")
        documents.append(json.loads(run("fit", "g.fasta", "--strand", "both", "--json").out))
    assert documents[0] == documents[1]
    assert documents[0]["stats"]["positions_used"] == 3000 - documents[0]["stats"]["max_depth"]


def test_bursts_are_scored_through(run):
    rows = oracle.as_likelihoods([1, 1, -2, 1, -2, 1], 2)
    exact = np.log(oracle.joint(STICKY, jv.Bursty(jv.Flip(0.2), 4), rows).sum())
    options = ["--noise", "flip:0.2", "--burst-length", 4]
    assert scores(run, "rain.json", "days.csv", *options) == pytest.approx([exact])


def test_a_fit_to_both_strands_keeps_its_own_data_and_resamples_them():
    text = "".join(DNA.alphabet.decode(DNA.sample(20_000, key=jax.random.key(0))))
    fitted = jv.fit(text, max_depth=1, strand="both")
    assert fitted.denoise().shape == (20_000, 4)
    assert fitted.likelihood().value == pytest.approx(fitted.stats["log_likelihood"])
    assert fitted.bootstrap(2, key=jax.random.key(1)).set_index("node").split[""] == 1
