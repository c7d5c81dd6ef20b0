"""Records as people type and paste them, with names, bullets and marks of their own."""

import numpy as np
import pandas as pd
import pytest

import jaxvlmc as jv

PATHS = [["home", "cart", "cart", "pay"], ["home", "shop", "home"], ["shop", "cart"]]
SLASHED = list(map("/".join, PATHS))


def decoded(data, **options):
    dataset = jv.io.Dataset.of(data, **options)
    return [dataset.alphabet.decode(record) for record in dataset.records]


@pytest.mark.parametrize(
    "mark", ["→", " --> ", " >> ", " » ", " \u203a ", " - ", " \u2013 ", " / "]
)
def test_a_mark_between_all_the_steps_is_no_symbol(read, mark):
    assert read("\n".join(map(mark.join, PATHS))) == SLASHED


@pytest.mark.parametrize("mark", ["\u2013", "\xa0"])
def test_a_long_dash_or_a_hard_space_parts_words(read, mark):
    assert read("\n".join(map(mark.join, PATHS)), header=False) == SLASHED


def test_a_mark_that_is_declared_or_stands_anywhere_is_a_symbol(read):
    assert read("+ - + -\n- - + +\n") == ["+-+-", "--++"]
    assert read("a / b / a\n", alphabet=["a", "b", "/"]) == ["a/b/a"]
    assert read("a ~ b ~ a\n", missing=["~"]) == ["a.b.a"]


@pytest.mark.parametrize("mark", [" + ", " - ", " \u203a "])
def test_a_label_of_several_parts_stays_whole(load, mark):
    labels = ["Bus", mark.join(["Bus", "Rail", "Walk"]), "Car", mark.join(["Bus", "Walk"]), "Bus"]
    assert decoded(load("\n".join(["state", *labels]), "a.csv")) == [labels]


def test_a_mark_within_the_labels_of_a_list_parts_nothing(read):
    assert read(",".join(["Art & Design"] * 5)) == ["/".join(["Art & Design"] * 5)]


@pytest.mark.parametrize("lead", ["user{}: ", "Visit {}: ", "{}. ", "{}) ", "- "])
def test_a_name_or_a_bullet_before_each_line_is_no_symbol(read, load, lead):
    text = "\n".join(lead.format(i) + " > ".join(path) for i, path in enumerate(PATHS, 1))
    assert read(text) == SLASHED
    names = [lead.format(i)[:-2] for i in (1, 2, 3)] if ":" in lead else []
    assert list(load(text).names or []) == names


def test_one_line_without_a_name_does_not_make_symbols_of_the_others(read):
    with pytest.raises(ValueError, match="begin with a name, but not 'b > a'"):
        read("ann: a > b > b\nb > a\nbob: b > a > a\n")


def test_names_before_characters(read):
    text = "Alice:HHTHTTHHHT\nBob:TTHTHHHTTH\n"
    assert read(text, header=False) == ["HHTHTTHHHT", "TTHTHHHTTH"]
    assert read("Rolls: 4, 4, 3, 1\n") == ["4431"]
    assert read("Tosses: HHTHTTHHHT\n") == ["HHTHTTHHHT"]


def test_labels_keep_their_colons(read):
    assert read("error: disk\ninfo: start\nerror: disk\n") == [
        "error: disk/info: start/error: disk"
    ]
    assert read("SNV: C>T\nSNV: G>A\nSNV: C>T\n") == ["SNV: C>T/SNV: G>A/SNV: C>T"]
    assert read("C:maj G:maj G:maj\nF:maj C:maj\n") == ["C:maj/G:maj/G:maj", "F:maj/C:maj"]


def test_vectors_as_r_prints_them(read):
    assert read(' [1] "wet" "dry" "dry"\n [4] "wet" NA   \n') == ["wet/dry/dry/wet/."]
    assert read("[1] a b b\n[4] a\nLevels: a b\n[1] b b a\n") == ["abba", "bba"]
    with pytest.raises(ValueError, match="not valid JSON"):
        read('[1] "home > cart > pay"\n[2] "home > shop"\n')


def test_the_advice_on_tuples_leads_to_their_items(read):
    text = pd.DataFrame({"id": [1, 2, 3], "path": list(map(tuple, PATHS))}).to_csv(index=False)
    with pytest.raises(ValueError, match="--split lists"):
        read(text, "a.csv")
    assert read(text, "a.csv", split="lists") == SLASHED


def test_a_word_above_letters_heads_a_csv_file(read):
    assert read("outcome\nH\nT\nT\nH\n", "a.csv") == ["HTTH"]
    assert read("start\nH\nT\nstart\nH\n", "a.csv") == ["start/H/T/start/H"]
    assert read("NULL\n0\n1\n1\n", "a.csv") == read("lost\n0\n1\n1\n", "a.csv", missing="lost")
    assert read("acccacc\nd\n", "a.csv") == ["acccacc", "d"]


def test_short_songs_of_many_syllables(read):
    rng = np.random.default_rng(0)
    motifs = (rng.choice(list("abcdefghijklm"), 8) for _ in range(50))
    songs = ["".join(np.repeat(motif, rng.choice([1, 2, 3], 8))) for motif in motifs]
    assert read("\n".join(songs)) == songs


@pytest.mark.parametrize("labels", [["dry", "wet"], ["1", "2"]])
@pytest.mark.parametrize("header", ["Jan,Feb,Mar,Apr,May", "08:00,09:00,10:00,11:00,12:00"])
@pytest.mark.parametrize("size", [6, 600])
def test_steps_head_a_wide_table_without_ids(load, header, labels, size):
    rows = np.random.default_rng(0).choice(labels, (size, 5)).tolist()
    assert decoded(load("\n".join([header, *map(",".join, rows)]), "a.csv")) == rows


def test_captions_below_a_header_are_no_record(read):
    rows = "1,at work,at home,at work\n2,at home,at home,at work\n3,at work,at work,at work\n"
    assert len(read("id,t1,t2,t3\n" + rows + "4,at home,at work,at home\n", "a.csv")) == 4
    with pytest.raises(ValueError, match="captions"):
        read("id,t1,t2,t3\nPerson,Job in May,Job in June,Job in July\n" + rows, "a.csv")


def test_a_baseline_beside_the_steps_is_not_dropped_unasked(read):
    text = "id,baseline,week1,week2,week3\n1,a,b,b,c\n2,b,a,c,c\n"
    with pytest.raises(ValueError, match="--column FIRST:LAST"):
        read(text, "a.csv")
    assert read(text, "a.csv", column="baseline:week3") == ["abbc", "bacc"]
    assert read("id,smoker,t1,t2,t3\n1,n,y,y,n\n2,y,n,n,y\n", "a.csv") == ["yyn", "nny"]


@pytest.mark.parametrize(
    ("header", "record"), [("song,chords", "F C C G"), ("page,rhythm", "31123" * 5)]
)
def test_a_known_name_does_not_outrank_a_column_of_records(read, header, record):
    with pytest.raises(ValueError, match="--column NAME"):
        read(f"{header}\nLet It Be,{record}\nHey Jude,{record}\n", "a.csv")


@pytest.mark.parametrize("mark", ["-", ">", "->", "|", ";"])
def test_paths_in_python_need_no_spaces(mark):
    strings = list(map(mark.join, PATHS))
    assert decoded(strings) == decoded(pd.DataFrame({"path": strings})) == PATHS
    assert decoded(strings[0]) == PATHS[:1]
    assert decoded([strings]) == [strings]


def test_dashes_in_codes_rhythms_and_alignments_part_nothing():
    for labels in ["IR5", "IR7-1-1-2", "IR5"], ["hi-hi", "hi-lo", "lo-lo"], ["4-4-2", "4-2-3-1"]:
        assert decoded(labels) == [labels]
    for text in "x-xx-x-x-xx", "AC--GT-A-A-ACGTTGCA":
        assert decoded(text) == [list(text)]


def test_rows_of_one_label_from_a_file_or_a_database():
    for rows in ["dry\n", "wet\n", "wet\n", "dry"], [("dry",), ("wet",), ("wet",), ("dry",)]:
        assert decoded(rows) == [["dry", "wet", "wet", "dry"]]


def test_rows_as_dicts_and_fasta_as_a_string_are_refused():
    with pytest.raises(ValueError, match="pass a DataFrame"):
        decoded([{"id": 1, "state": "a"}, {"id": 1, "state": "b"}])
    with pytest.raises(ValueError, match="This is FASTA"):
        decoded(">one\n" + "ACGT" * 15 + "\nACGT\n")


def test_a_few_clocks_head_a_diary_of_many_labels(read):
    text = "08:00,09:00,10:00\nhome,work,gym\nwork,work,home\nhome,shop,gym\n"
    assert read(text, "a.csv") == ["home/work/gym", "work/work/home", "home/shop/gym"]


@pytest.mark.parametrize("letters", range(20, 26))
def test_a_mark_between_words_is_found_wherever_a_long_line_is_cut(load, letters):
    labels = ["homepage_of_the_old_bookshop"[:letters], "cart_of_the_old_bookshop"] * 400
    assert decoded(load(" / ".join(labels))) == [labels]
