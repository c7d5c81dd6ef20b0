import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc.data.alphabet import Alphabet


def test_inferred_labels_sort_numerically_only_if_all_are_integers():
    assert Alphabet.infer([10, 2, -1, 2.0, None, float("nan")]).labels == ("-1", "2", "10")
    assert Alphabet.infer(["10", "2", "a"]).labels == ("10", "2", "a")


def test_awkward_labels_survive_a_round_trip():
    labels = ["n", "NA", "1", "11", "a.b", "paid search"]
    alphabet = Alphabet(labels)
    assert alphabet.decode(alphabet.encode([*labels, None])) == [*labels, None]


def test_gaps_and_numbers():
    symbols = Alphabet([-1, 1]).encode(np.array([1, np.nan, -1]))
    assert symbols.tolist() == [1, jv.MISSING, 0]


def test_an_unknown_label_is_named_with_its_position():
    with pytest.raises(ValueError, match="'d' at position 2"):
        Alphabet("abc").encode("cbdbd")


@pytest.mark.parametrize("labels", ["aba", [], ["a", ""]])
def test_bad_alphabets(labels):
    with pytest.raises(ValueError, match="alphabet"):
        Alphabet(labels)


@pytest.mark.parametrize(
    "labels", ["ab", ["dry", "wet"], ["a", "a a"], ["a > b", "b"], [" ", "ab"], [">|/; ", "b"]]
)
def test_a_written_word_splits_back_into_its_labels(labels):
    alphabet = Alphabet(labels)
    for word in ([], [0], [1], [0, 0], [1, 0, 1]):
        assert alphabet.encode(alphabet.format(word)).tolist() == word


@pytest.mark.parametrize("size", [0, 2**40, 10**400])
def test_an_absurd_size_is_refused_at_once(size):
    with pytest.raises(ValueError, match=r"The number of symbols (must be|has over)"):
        jv.Alphabet.of_size(size)
