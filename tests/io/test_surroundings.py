"""What stands above, below or beside the data is never read in their place, or as part of them."""

import numpy as np
import pytest


def songs(rows):
    symbols = np.random.default_rng(rows).choice(list("abc"), rows)
    records = ["".join(part) for part in np.split(symbols, 2)]
    lines = [f"{bird},{s}\n" for bird, song in zip("xy", records, strict=True) for s in song]
    return "bird,syllable\n" + "".join(lines), records


@pytest.mark.parametrize("options", [{}, {"column": "syllable"}])
@pytest.mark.parametrize("rows", [6, 60, 600])
@pytest.mark.parametrize(
    "below",
    [
        "\nsyllable,count\na,2\nb,3\n",
        "syllable,count\na,2\nb,3\n",
        "\nSummary\na,2\nb,3\n",
        ",\n,\nN,300\n",
        "\nKey,Meaning\na,whistle\nb,trill\n",
    ],
)
def test_a_second_table_is_refused(read, below, rows, options):
    with pytest.raises(ValueError, match=r"second table|its own file"):
        read(songs(rows)[0] + below, "a.csv", **options)


def test_a_summary_does_not_replace_one_column(read):
    with pytest.raises(ValueError, match="above the header"):
        read("weather\ndry\nwet\ndry\ndry\n\nweather,n\ndry,3\nwet,1\n", "a.csv")


def test_joined_files_with_their_columns_in_two_orders_are_refused(read):
    with pytest.raises(ValueError, match="second table begins at 'syllable, bird'"):
        read(songs(600)[0] + "syllable,bird\na,z\nb,z\n", "a.csv")


@pytest.mark.parametrize("rows", [6, 600])
@pytest.mark.parametrize("between", ["Bird,Syllable\n", "\nBIRD,SYLLABLE\n", "\n", ",\n\n"])
def test_joined_files_are_read_whole(read, between, rows):
    text, records = songs(rows)
    assert read(text + between + "z,d\nz,e\n", "a.csv") == [*records, "de"]
    assert read(text + between + f"z,{records[0][0]}\n", "a.csv") == [*records, records[0][0]]


def test_a_label_may_be_the_name_of_its_column(read):
    text = "user,page\nann,home\nann,Page\nbob,Page\nbob,home\n"
    assert read(text, "a.csv") == ["home/Page", "Page/home"]


@pytest.mark.parametrize("mark", ["\t", " "])
def test_tagged_sentences(read, mark):
    sentences = [[("A", "D"), ('"', "Q"), ("cat", "N"), ('"', "Q")], [("It", "P"), ("ran", "V")]]
    rows = [[mark.join([str(i), *pair, "_\n"]) for i, pair in enumerate(s, 1)] for s in sentences]
    text = "\n".join(map("".join, rows))
    with pytest.raises(ValueError, match="--record-separator"):
        read(text, column=3)
    assert read(text, column=3, record_separator="\\n\\n") == ["DQNQ", "PV"]
    assert read(text, column=3, record_separator="none") == ["DQNQPV"]


def test_a_name_that_repeats_before_each_line_is_no_symbol(read):
    text = "ann a b b a\nann b a a\nbob a a b\nbob b b\n"
    with pytest.raises(ValueError, match="--column FIRST:LAST"):
        read(text)
    assert read(text, column="2:") == ["abba", "baa", "aab", "bb"]


@pytest.mark.parametrize("mark", [" ", ","])
def test_a_class_after_each_line_is_no_symbol(read, mark):
    text = "a b b a 1\nb a a 0\nb b 1\n".replace(" ", mark)
    with pytest.raises(ValueError, match="ends each line"):
        read(text)
    assert read(text, split=mark) == ["abba1", "baa0", "bb1"]


@pytest.mark.parametrize(
    "labels", [["Stage 1", "Deep stage 3", "Stage 2"], ["light rain", "heavy rain", "light snow"]]
)
def test_phrases_have_neither_names_nor_classes(read, labels):
    assert read("\n".join(labels * 2)) == ["/".join(labels * 2)]


@pytest.mark.parametrize(
    "text",
    [
        "'wet' 'dry' 'NA' 'wet'\n",
        "id,state\n1,'wet'\n1,'dry'\n1,NULL\n1,'wet'\n",
        "- wet\n- dry\n- null\n- wet\n",
    ],
)
def test_what_dresses_every_label_is_dropped(read, text):
    assert read(text) == ["wet/dry/./wet"]
