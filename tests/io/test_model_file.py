import json
import os

import numpy as np
import pytest

import jaxvlmc as jv
from tests.examples import COMB3, DATA, random_chain


def test_round_trip_keeps_labels_order_and_digits(tmp_path):
    chain = random_chain(1, 6, 2, complete=False)
    labels = ["n", "NA", "1", "11", "é.b", "paid search"]
    chain = jv.VLMC(jv.ContextTree.from_words(chain.tree.words, labels), chain.probs)
    jv.io.save_model(chain, tmp_path / "model.json")
    loaded = jv.io.load_model(tmp_path / "model.json")
    assert (loaded.alphabet, loaded.tree.words) == (chain.alphabet, chain.tree.words)
    np.testing.assert_array_equal(loaded.probs, chain.probs)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_in_format_1_opens(tmp_path, encoding):
    (tmp_path / "m.json").write_text((DATA / "model_format_1.json").read_text(), encoding)
    assert jv.io.load_model(tmp_path / "m.json").to_dict() == COMB3.to_dict()


@pytest.mark.parametrize("name", ["saved", "fit", "fit_noise"])
def test_a_released_file_opens_whole(name):
    path = DATA / "release_0.1.0" / f"model_{name}.json"
    stored, model = json.loads(path.read_text()), jv.io.load_model(path)
    assert list(model.alphabet) == stored["alphabet"]
    assert list(map(list, model.tree.contexts)) == [row["context"] for row in stored["contexts"]]
    assert model.probs.tolist() == [row["probs"] for row in stored["contexts"]]


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model.json"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*model.json"):
        jv.io.save_model(COMB3, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format 2"),
        ({"alphabet": None}, '"alphabet"'),
        ({"contexts": [{"context": []}]}, 'Entry 1 of "contexts" needs .*"probs"'),
        ({"contexts": [{"context": [], "probs": [1]}]}, "1 probabilities for 2 symbols"),
        ({"contexts": [{"context": [], "probs": [0.5, "x"]}]}, "must be a number"),
        ({"contexts": [{"context": [], "probs": [10**400, 0]}]}, "too large"),
        ({"contexts": [{"context": ["2"], "probs": [0.5, 0.5]}]}, "'2' is not in the alphabet"),
    ],
)
def test_bad_files(tmp_path, change, message):
    document = json.loads((DATA / "model_format_1.json").read_text()) | change
    (tmp_path / "bad.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match=f"bad.json: .*{message}"):
        jv.io.load_model(tmp_path / "bad.json")
