import pytest

import jaxvlmc as jv


def read(tmp_path, text, alphabet=None):
    (tmp_path / "data").write_bytes(text.encode())
    dataset = jv.io.read_sequences(tmp_path / "data", alphabet)
    return ["".join(label or "." for label in dataset.alphabet.decode(r)) for r in dataset.records]


@pytest.mark.parametrize("text", ["0101", "0101\r\n", "\ufeff0101\n\n", "0 1 0 1", "0\n1\n0\n1\n"])
def test_one_record_however_it_is_saved(tmp_path, text):
    assert read(tmp_path, text) == ["0101"]


def test_fasta_folds_case_and_breaks_at_ambiguity_codes(tmp_path):
    assert read(tmp_path, ">a\nACgt\nNAC\n>b\nTT\n") == ["ACGT.AC", "TT"]
    assert read(tmp_path, ">a\nACN\n", list("ACN")) == ["ACN"]
