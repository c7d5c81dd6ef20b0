"""Tables as R, pandas and databases write them, and headers like those of public data sets."""

import ast
import json

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jaxvlmc as jv

STATES = ["dry", "wet", "wet", "storm", "dry"]
RECORD = ["/".join(STATES)]


def write_table(columns, separator, quote, row_names):
    """The text of R's write.table: the header has no cell above the rows' names."""
    rows = [list(columns), *zip(row_names, *columns.values(), strict=True)]
    cells = ([quote + c + quote if isinstance(c, str) else str(c) for c in row] for row in rows)
    return "".join(separator.join(row) + "\n" for row in cells)


@pytest.mark.parametrize("separator", " \t,;")
@pytest.mark.parametrize(("quote", "row_names"), [('"', "12345"), ('"', "83721"), ("", "12345")])
@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"x": STATES}, {}),
        ({"sky": STATES}, {}),
        ({"sky": STATES}, {"column": "sky"}),
        ({"t": range(5), "sky": STATES}, {}),
        ({"sky": STATES, "mm": [0, 2, 1, 9, 0]}, {"column": "sky", "id": "none"}),
    ],
)
def test_row_names_are_no_part_of_the_data(read, columns, options, separator, quote, row_names):
    assert read(write_table(columns, separator, quote, row_names), **options) == RECORD


@pytest.mark.parametrize("name", ["rownames", "rowname", "Unnamed: 0"])
def test_a_column_of_row_numbers_is_neither_the_symbols_nor_their_rival(read, name):
    assert read(f"{name},time,value\n1,1946,7\n2,1947,5\n3,1949,7\n", "a.csv") == ["75.7"]
    with pytest.raises(ValueError, match="--column NAME"):
        read(f"{name},time,count\n1,1946,7\n2,1947,5\n", "a.csv")


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        ("kids,married\n2,married\n0,single\n1,married\n", "married", ["married/single/married"]),
        ("y,n,P,A\n17,24,L,A\n29,29,L,A\n17,27,S,I\n", "P", ["LLS"]),
        ("k,term,sense\n1,pid,Player\n2,id,Year\n3,ab,Hits\n", "2", ["pid/id/ab"]),
    ],
)
def test_a_header_is_found_whatever_words_stand_below_it(read, text, column, expected):
    with pytest.raises(ValueError, match=f"has the columns '{text.partition(',')[0]}'"):
        read(text, "a.csv")
    assert read(text, "a.csv", column=column, id="none") == expected


def test_prose_in_a_cell_is_no_header(read):
    text = "k,state,remark\n1,a,ok\n2,b,the name and date of a case\n3,a,no time to look\n"
    assert read(text, "a.csv", id="none") == ["aba"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 1\n1 0 2\n2 2 1\n", ["21", "102", "221"]),
        ("start,stop,night,night,day\n", ["start/stop/night/night/day"]),
        ("state\n18 - 29\n60+\n18 - 29\n", ["18 - 29/60+/18 - 29"]),
        ("land,1970,1972,1976\nPeru,0,1,1\nChad,1,0,0\n", ["011", "100"]),
        ("0.594519\t1.053147\t1\n\\\t3324.87\t5152.28\n0.879038\t1.189037\t2\n", ["12"]),
        ("0.100000\t0.900000\ta\n0.200000\t0.900000\tb\n1.000000\t1.500000\ta\n", ["aba"]),
        ("0,1,2,3,\n1,2,2,1,\n2,2,1,1,\n1,1,1,2,\n", ["1221", "2211", "1112"]),
        ("url\nhttp://a.org/b-b-c\nhttp://a.org/\n", ["http://a.org/b-b-c/http://a.org/"]),
        ('"","0","6","12"\n"16",0,1,1\n"12",1,0,1\n', ["011", "101"]),
        ("Reads\n>a\n;checked\nACGT\n", ["ACGT"]),
        ("id,state1,days1,state2,days2\np,a,3,b,4\nq,b,1,b,2\n", ["ab", "bb"]),
        ("Month,x\n1960 Jan,a\n1960 Feb,b\n1960 Apr,c\n", ["ab.c"]),
        ("date,time,x\n2021-04-11,1:00 p.m.,b\n2021-04-11,5:00 a.m.,a\n", ["ab"]),
        ("onset,source_file,x\n0.1,a.wav,a\n0.5,a.wav,b\n0.1,b.wav,c\n", ["ab", "c"]),
    ],
)
def test_read(read, text, expected):
    assert read(text) == expected


def test_a_series_may_begin_with_many_missing_values(read):
    assert read("rain\n" + "NA\n" * 400 + "0\n1\n", "a.csv") == ["." * 400 + "01"]


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        ("id,Jan,Feb,Mär,Apr\np,a,b,c,d\n", "Jan:Apr", ["abcd"]),
        ("id,t1,r1,t2,r2\np,3,a,7,b\n", "r1,r2", ["ab"]),
        ("id,time1,time2,status\n1,0,6,a\n1,6,9,b\n2,0,4,a\n", "status", ["ab", "a"]),
        (
            "id,job,x,y,y92,y93,y94\n1,a,5,2,1,0,0\n1,b,6,1,0,1,0\n2,a,4,3,1,0,0\n",
            "job",
            ["ab", "a"],
        ),
        ("id,t1,t2,drug,relapse\n1,3,9,a,0\n2,4,7,b,1\n", "t1:t2", ["39", "47"]),
    ],
)
def test_numbered_columns_are_not_always_a_record(read, text, column, expected):
    with pytest.raises(ValueError, match=r"--column NAME.*FIRST:LAST or A,B,C"):
        read(text, "a.csv")
    assert read(text, "a.csv", column=column) == expected


PATHS = [["home", "it's, paid", "home", None], ["cart"], [], ["cart", "cart", "home"]]


@pytest.mark.parametrize("write", [str, json.dumps, list, np.array])
def test_a_list_in_each_cell_is_a_record(load, write):
    frame = pd.DataFrame({"user": list("abcd"), "path": list(map(write, PATHS))})
    for data in jv.io.Dataset.of(frame), load(frame.to_csv(), "a.csv"):
        assert list(map(data.alphabet.decode, data.records)) == PATHS


def test_a_series_of_lists_that_became_text_is_refused():
    series = pd.Series(map(str, PATHS))
    with pytest.raises(ValueError, match="literal_eval"):
        jv.io.Dataset.of(series)
    assert jv.io.Dataset.of(series.map(ast.literal_eval)).lengths.tolist() == [4, 1, 0, 3]


@pytest.mark.parametrize(
    "cell", ["[4 1 4]", "c(4, 1, 4)", "{4,1,4}", "[np.int64(4), 1, np.str_('4')]"]
)
def test_lists_of_other_languages(read, cell):
    assert read(f'id,sequence\n1,"{cell}"\n2,NA\n', "a.csv") == ["414", ""]


def test_brackets_may_be_symbols(read):
    assert read("[CLS] a b a [SEP]\n[CLS] b b [SEP]\n") == ["[CLS]/a/b/a/[SEP]", "[CLS]/b/b/[SEP]"]


@pytest.mark.parametrize("write", ["to_csv", "to_string"])
@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("first", [0, 15])
def test_columns_that_pandas_numbered(read, write, index, first):
    rows = np.random.default_rng(0).integers(1, 4, (20, 8))
    text = getattr(pd.DataFrame(rows, columns=range(first, first + 8)), write)(index=index)
    assert read(text) == ["".join(map(str, row)) for row in rows]


def test_a_series_without_a_name(read):
    series = pd.Series([0, 1, 1, 0], pd.date_range("2019-01-01", periods=5).delete(2))
    assert read(series.to_csv(), "a.csv") == read(series.to_csv(), "a.csv", column=2) == ["01.10"]


def test_an_index_that_names_an_id_or_a_time_is_used():
    long = pd.DataFrame({"id": list("ppqq"), "time": [2, 1, 1, 2], "state": list("abcd")})
    for levels in ["id"], ["time"], ["id", "time"]:
        for data in jv.io.Dataset.of(frame := long.set_index(levels)), jv.io.read_sequences(frame):
            assert list(map(data.alphabet.decode, data.records)) == [["b", "a"], ["c", "d"]]
    series = long.set_index(["id", "time"])["state"]
    assert jv.io.Dataset.of(series).lengths.tolist() == [2, 2]
    with pytest.raises(ValueError, match="in line with the rows"):
        jv.fit(series, covariates=np.arange(4.0))
    lists = series.map(lambda state: [state] * 3)
    assert jv.io.Dataset.of(lists).lengths.tolist() == [3] * 4
    assert jv.io.Dataset.of(lists.reset_index()).lengths.tolist() == [3] * 4
    wide = pd.DataFrame({"id": list("pq"), "u": list("ab"), "v": list("ba")}).set_index("id")
    assert jv.io.read_sequences(wide, column="1:").lengths.tolist() == [2, 2]


@pytest.mark.parametrize("start", ["2024-01-01 10:00:{:02}", "17040672{:02}", "17040672{:02}000"])
@pytest.mark.parametrize("name", ["visitorid", "user_pseudo_id", "account"])
def test_the_users_of_a_log_are_never_merged(read, name, start):
    rows = [f"{start.format(t)},{5000 + i % 2},{'aabc'[i]}\n" for i, t in enumerate([3, 7, 8, 21])]
    text = f"timestamp,{name},state\n" + "".join(rows)
    if name == "account":
        with pytest.raises(ValueError, match="'account' could divide the rows"):
            read(text, "a.csv")
    assert read(text, "a.csv", id=name if name == "account" else None) == ["ab", "ac"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" stage \n-------\n W\n N1\n W\n(3 rows)\n", ["W/N1/W"]),
        ("id,state\n--,-----\n1,a\n1,b\n2,\\N\n2,a\n", ["ab", ".a"]),
        ("t,state\n1,---\n2,a\n", ["---/a"]),
        ("date,state\n31dec2018,a\n01jan2019,b\n03jan2019,c\n", ["ab.c"]),
        ("date,state\n01JAN19:00:00:00,a\n01JAN19:01:00:00,b\n01JAN19:03:00:00,c\n", ["ab.c"]),
    ],
)
def test_what_databases_and_statistical_packages_print(read, text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "options", "message", "advice", "expected"),
    [
        ("p,EM,FE\nq,JL,EM\n", {}, "--column", {"column": "2:"}, ["EM/FE", "JL/EM"]),
        ("E,state\n1,a\n2,b\n4,a\n", {"gaps": True}, "--time", {"time": "E"}, ["ab.a"]),
        ("id,emp1,emp2,mar1,mar2\np,a,b,c,d\n", {}, "--column", {"column": [2, "emp2"]}, ["ab"]),
        (
            "id,t1,t2\np,a,*\nq,b,%\n",
            {},
            "--missing '%,\\*'",
            {"missing": ["%", "*"]},
            ["a.", "b."],
        ),
        ("t,state\n1,0\n2,-99\n3,1\n", {}, "'-99' among numbers", {"missing": "-99"}, ["0.1"]),
        ("1\t0\n2\t0\n2\t1\n1\t0\n", {}, "--column", {"column": 1, "id": "none"}, ["1221"]),
        (
            "id,seq\n1,[1 2 3 ... 4]\n",
            {},
            "not a whole list",
            {"split": "space"},
            ["[1/2/3/.../4]"],
        ),
    ],
)
def test_questions(read, text, options, message, advice, expected):
    with pytest.raises(ValueError, match=message):
        read(text, "a.csv", **options)
    assert read(text, "a.csv", **options, **advice) == expected


def test_an_empty_line_can_end_a_record(read):
    assert read("NN\nVB\n\nDT\nNN\n", record_separator="\\n\\n") == ["NN/VB", "DT/NN"]
    assert read("a NN\nb VB\n\n\nc DT\n", column="2", record_separator="\n\n") == ["NN/VB", "DT"]
    assert read("a NN\nb VB\n>>\nc DT\n", column="2", record_separator=">") == ["NN/VB", "DT"]
    with pytest.raises(ValueError, match="--record-separator '>' if they do"):
        read("a NN\nb VB\n" * 150 + ">\nc DT\n", column="2")


@pytest.mark.parametrize("name", ["a", "gi|1|a"])
def test_a_line_of_gaps_in_an_alignment_is_no_rule(read, name):
    assert read(f">{name}\n----\nACGT\n>b\nACGT\n-----\nAC\n") == ["....ACGT", "ACGT.....AC"]


def test_json_in_a_cell_may_escape_any_character(read):
    frame = pd.DataFrame({"path": [json.dumps(["\U0001f426", "\xe9"])]})
    assert read(frame.to_csv(), "a.csv") == ["\U0001f426\xe9"]


@pytest.mark.parametrize("array", [np.array, jnp.array, lambda x: np.array(x, np.int8)])
def test_a_printed_array_is_one_record_and_a_printed_matrix_is_many(read, array):
    rows = np.random.default_rng(0).integers(0, 3, (2, 100)).tolist()
    records = ["".join(map(str, row)) for row in rows]
    assert read(repr(array(rows[0]))) == records[:1]
    assert read(repr(array(rows))) == records
    with pytest.raises(ValueError, match="not valid JSON"):
        read(repr(array(rows[0] * 20)))  # which leaves out its middle


def test_the_box_and_row_numbers_of_stata_are_no_data(read):
    listing = """
     +-------------------+
     | id   time   state |
     |-------------------|
  1. |  1      2     dry |
  2. |  1      1     wet |
     |-------------------|
  3. |  2      1     wet |
  4. |  2      2     wet |
     +-------------------+
"""
    assert read(listing) == ["wet/dry", "wet/wet"]


@pytest.mark.parametrize("units", ["", "20d,5s,14n\n", "UTC,,mm\n", ",,мм\n"])
@pytest.mark.parametrize("footer", ["", "end data\n"])
def test_a_row_of_units_and_a_closing_row_are_skipped(load, units, footer):
    rows = "2012-09-01,a,0\n2012-09-02,a,0.3\n2012-09-04,a,0\n"
    data = load(f"date,station,rain\n{units}{rows}{footer}", "a.csv", breaks=[0])
    assert list(map(data.alphabet.decode, data.records)) == [["0", "1", None, "0"]]
    assert data.layout.count("skipped the row") == bool(units) + bool(footer)


@pytest.mark.parametrize("last", ["later,2", "later,wet"])
def test_a_row_of_data_with_a_wrong_time_is_not_skipped(read, last):
    with pytest.raises(ValueError, match="is not a time"):
        read(f"date,state\n2012-09-01,wet\n2012-09-02,1\n{last}\n", "a.csv")


@pytest.mark.parametrize("age", ["NA", "unknown"])
def test_a_record_without_an_age_is_kept(read, age):
    text = f"id,age,sequence\nann,{age},ACGT\nbob,31,GGTA\neve,40,TTCA\n"
    assert read(text, "a.csv") == ["ACGT", "GGTA", "TTCA"]


def test_comments_above_numbers_are_no_header(read):
    comments = "# carrier freq (kHz): 2.5\n# pause between stimuli (msec): 700\n# rate (Hz): 100\n"
    assert read(comments + "1700\n3900\n4100\n", bin_width=1000) == ["1011"]
    assert read("# Another comment\n0.25 0.71 B\n0.71 1.18 G\n1.18 1.63 G\n") == ["BGG"]
    assert read("# t x\n1 0\n3 1\n4 1\n", column="x") == ["0.11"]


@pytest.mark.parametrize("letters", ["ACGT", "ACDEFGHIKLMNPQRSTVWY"])
def test_a_sequence_in_blocks_of_ten(read, letters):
    sequence = "".join(np.random.default_rng(0).choice(list(letters), 205))
    blocks = [sequence[i : i + 10] for i in range(0, 205, 10)]
    assert read("\n".join(" ".join(blocks[i : i + 6]) for i in range(0, 21, 6))) == [sequence]
    assert read("ACGTACGTAC GG\nTTGCA\n", split="chars") == ["ACGTACGTACGG", "TTGCA"]
