import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxvlmc as jv

AWKWARD = ["0", "1", "10", "01", "1.0", "0.5", "-1", "NA", "N", "A", "C", "G", "a", "dry", "Dry"]
AWKWARD += ["paid search", "a,b", ">", "#", "[", '"', " ", "\n", "state", "=1+1", "é", "@", "-"]


def written(records, labels):
    file = io.StringIO()
    jv.io.write_sequences(records, jv.Alphabet(labels), file)
    return file.getvalue()


def test_the_plainest_form_is_used():
    assert written([[0, 1, 1, 0], [1, 0]], "ab") == "abba\nba\n"
    assert written([[0, -1, 1]], "ab") == "a NA b\n"
    assert written([[0, 1, 1]], ["dry", "wet"]) == "dry wet wet\n"
    assert written([[0, 1, 1]], ["ad", "web shop"]) == "ad > web shop > web shop\n"
    assert written([[0, 1, -1]], ["NA", "paid search"]) == '["NA", "paid search", null]\n'


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_whatever_is_written_reads_back(tmp_path_factory, data):
    labels = data.draw(st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=4, unique=True))
    record = st.lists(st.integers(-1, len(labels) - 1), max_size=12)
    records = [[0, *data.draw(record)], *data.draw(st.lists(record, max_size=2))]
    path = tmp_path_factory.getbasetemp() / "written.txt"
    path.write_text(written(records, labels), encoding="utf-8")
    for alphabet in (None, labels):
        dataset = jv.io.read_sequences(path, alphabet)
        found = list(map(dataset.alphabet.decode, dataset.records))
        assert found == list(map(jv.Alphabet(labels).decode, records))


@pytest.mark.parametrize("labels", ["ACGTN", ["a", "b", "c", "d", "NA"]])
def test_a_label_that_first_appears_late_reads_back(load, labels):
    record = np.r_[np.arange(210_000) % 4, 4]
    assert load(written([record], labels)).joined()[-2] >= 0
