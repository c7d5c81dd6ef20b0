import tracemalloc

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jaxvlmc as jv
from jaxvlmc.io import Dataset


def labels(data, alphabet=None):
    dataset = Dataset.of(data, alphabet)
    return [dataset.alphabet.decode(record) for record in dataset.records]


def random_strings(letters, count, shortest, longest):
    rng = np.random.default_rng(0)
    sizes = rng.integers(shortest, longest + 1, count)
    return ["".join(rng.choice(list(letters), size)) for size in sizes]


@pytest.mark.parametrize(
    "data",
    [
        "0110",
        "\ufeff0110\r\n",
        "0 1 1 0",
        "0, 1, 1, 0",
        "0\n1\n1\n0\n",
        b"0110",
        [0, 1, 1, 0],
        (False, True, True, False),
        ["0", "1", "1", "0"],
        ["0110"],
        np.array([0, 1, 1, 0], np.uint64),
        np.array([0, 1, 1, 0], bool),
        np.array([0.0, 1, 1, 0], np.float32),
        np.array(list("0110")),
        np.array([[0], [1], [1], [0]]),
        pd.Series([0, 1, 1, 0], index=[9, 8, 7, 6]),
        pd.Series(list("0110"), dtype="category"),
        pd.DataFrame({"x": [0, 1, 1, 0]}),
    ],
)
def test_one_record(data):
    assert labels(data) == [list("0110")]


def test_jax_arrays_and_their_items():
    x = jnp.array([0, 1, 1, 0])
    assert labels(x) == labels(list(x)) == labels([x]) == labels(iter([0, 1, 1, 0]))


@pytest.mark.parametrize(
    "data",
    [
        [1, None, -1],
        np.array([1, np.nan, -1]),
        np.ma.array([1, 7, -1], mask=[0, 1, 0]),
        pd.Series([1, None, -1], dtype="Int64"),
        pd.Series(["1", None, "-1"], dtype="string"),
        ["1", "", "-1"],
        [[1, pd.NA, -1]],
    ],
)
def test_missing_values_are_gaps_and_minus_one_is_not(data):
    assert labels(data) == [["1", None, "-1"]]


@pytest.mark.parametrize(
    "data",
    [
        ["00", "110"],
        ["00\n", "110\n"],
        ["0 0", "1 1 0"],
        ["cart > cart", "home page > home page > cart"],
        [[0, 0], (1, 1, 0)],
        ["00", [1, 1, 0]],
        [np.array([0, 0]), pd.Series([1.0, 1, 0])],
        [np.array(["0", "0"]), np.array([1.0, 1, 0])],
        {"a": "00", "b": "110"},
        pd.Series([[0, 0], [1, 1, 0]]),
        pd.DataFrame({"id": list("abbab"), "state": [0, 1, 1, 0, 0]}).groupby("id")["state"],
    ],
)
def test_many_records(data):
    assert Dataset.of(data).joined().tolist() == [0, 0, -1, 1, 1, 0, -1]


@pytest.mark.parametrize(
    "vocabulary",
    [
        ["dry", "wet"],
        ["n", "NA", "1", "11", "a.b", "paid search"],
        ["state1", "state2", "state3"],
        ["10", "11", "12"],
        ["200", "404", "500"],
        ["AA", "AB", "BB"],
        ["I", "II", "III", "IV"],
        ["The link to the server was lost.", "A new block has been stored."],
        [str(i) for i in range(300)],
        [f"t{i}" for i in range(300)],
        [f"w{i:03}" for i in range(300)],
        ["https://shop.example/cart/checkout", "https://shop.example/", "(direct)"],
    ],
)
def test_a_list_of_words_is_one_record(vocabulary):
    words = np.random.default_rng(0).choice(vocabulary, 3000).tolist()
    assert labels(words) == [words]


@pytest.mark.parametrize(
    "strings",
    [
        ["ACGT", "TTGA"],
        ["ACGT" * 30] * 5,
        ["ACGTRY", "ACGTACGG"],
        ["edaadecbccbddcdecabdebabb", "ecdabaced"],
        ["to be or not"],
        random_strings("01", 3000, 3, 7),
        random_strings("01", 3000, 5, 5),
        random_strings("123", 3000, 3, 7),
        random_strings("ACGT", 3000, 3, 7),
        random_strings("abcdefghijklmnop", 50, 10, 40),
    ],
)
def test_a_list_of_spelt_strings_is_many_records(strings):
    assert labels(strings) == [list(string) for string in strings]


def test_codons_are_refused_until_the_reading_is_settled():
    codons = random_strings("ACGT", 1000, 3, 3)
    with pytest.raises(ValueError, match=r"one symbol or a whole record. Pass \[data\]"):
        Dataset.of(codons)
    assert labels([codons]) == labels(codons, sorted(set(codons))) == [codons]
    assert labels(codons, "ACGT") == [list(codon) for codon in codons]


@pytest.mark.parametrize("copies", [1, 20])
def test_each_line_of_prose_is_a_record(copies):
    lines = ["[Aside, to the clerk]", "It rained, and rained all that day. We sat", "and we sat"]
    lines += ["until the road was dry again!"]
    assert labels("\n\n".join(lines * copies)) == list(map(list, lines * copies))
    assert labels(lines) == list(map(list, lines))
    with pytest.raises(ValueError, match="splitlines"):
        Dataset.of("AAC\nGTT\n")


def test_a_string_is_its_characters_spaces_included():
    assert labels("to be, or né 😀") == [list("to be, or né 😀")]
    assert labels("dry wet dry", ["dry", "wet"]) == [["dry", "wet", "dry"]]


def test_large_and_negative_integers_keep_their_order():
    for values in ([5, -300, 70_000], [5, -(2**40), 2**62]):
        dataset = Dataset.of(np.array(values))
        assert dataset.alphabet.labels == tuple(map(str, sorted(values)))
        assert dataset.joined().tolist() == [1, 0, 2, -1]


@pytest.mark.parametrize("size", [127, 128, 129, 40_000])
def test_the_symbol_type_holds_the_alphabet(size):
    assert Dataset.of(np.arange(size)).joined().tolist() == [*range(size), -1]


def test_ordered_categories_keep_their_order():
    classes = pd.cut(pd.Series([0.5, 30, 4]), [0, 2, 10, 50], labels=["low", "mid", "high"])
    assert Dataset.of(classes).alphabet.labels == ("low", "mid", "high")


def test_new_data_take_the_alphabet_of_the_model():
    alphabet = jv.fit("abc" * 30).model.alphabet
    for data in ("cbcb", Dataset.of("cbcb")):
        assert Dataset.of(data, alphabet).joined().tolist() == [2, 1, 2, 1, -1]
    for data in (["cbcb", "cbdb"], Dataset.of(["cbcb", "cbdb"])):
        with pytest.raises(ValueError, match="'d' at position 2 of record 2"):
            Dataset.of(data, alphabet)


def test_awkward_labels_give_the_tree_of_integers(tmp_path):
    names = ["n", "NA", "1", "11", "a.b", "paid search"]
    x = np.cumsum(np.random.default_rng(0).integers(0, 2, 2000)) % 6
    named = jv.fit([names[i] for i in x], alphabet=names, max_depth=2).model
    jv.io.save_model(named, tmp_path / "model.json")
    loaded = jv.io.load_model(tmp_path / "model.json")
    assert loaded.tree.words == jv.fit(x, max_depth=2).tree.words
    assert (len(loaded.tree), list(loaded.alphabet)) == (6, names)


@pytest.mark.parametrize("make", [lambda n: "ACGT" * (n // 4), lambda n: np.arange(n) % 4])
def test_encoding_takes_a_few_bytes_a_symbol(make):
    data = make(4_000_000)
    tracemalloc.start()
    Dataset.of(data)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4 * len(data)


def test_weights():
    assert Dataset.of(["000", "111"]).weights is None
    assert Dataset.of(Dataset.of(["000", "111"], weights=[2, 0.5]), "10").weights.tolist() == [
        2,
        0.5,
    ]
    for weights, message in ([1], "each of the 2"), ([1, -2], "weight -2"), ([0, 0], "is 0"):
        with pytest.raises(ValueError, match=message):
            Dataset.of(["000", "111"], weights=weights)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "no symbols"),
        ([None, float("nan")], "no symbols"),
        ([[], []], "no symbols"),
        (5, "must be a string, list"),
        ({0, 1}, "must be a string, list"),
        (np.zeros((2, 2, 2)), "one axis"),
        ([[0, 1], 1], "Each record must be"),
        ([[[0], [1]]], "must be a string or a number"),
        (np.array([0.5, 1]), "fraction 0.5"),
        (np.arange(2**20 + 1) * 7, "distinct labels"),
        ("dry wet wet dry dry wet", r"text.split\(' '\) or list\(text\)"),
    ],
)
def test_refusals(data, message):
    with pytest.raises(ValueError, match=message):
        Dataset.of(data)
