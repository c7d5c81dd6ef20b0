import io

import pandas as pd
import pytest

import jaxvlmc as jv

LONG = """id,time,state
ann,2,wet
bob,10,dry
ann,1,dry
bob,9,wet
ann,3,wet
bob,11,dry
"""
WIDE = """id,sex,t1,t2,t3,t4
ann,f,dry,wet,wet,
bob,m,wet,dry,dry,
"""
PATHS = """path,count
dry > wet > wet,3
wet>dry>dry,1
"""
RECORDS = ["dry/wet/wet", "wet/dry/dry"]


def first_line(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


SAVED = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "excel hint": lambda text: "sep=;\n" + text.replace(",", ";"),
    "padded": lambda text: text.replace(",", " , "),
    "quoted": lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
    "upper-case header": first_line(str.upper),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n,\n\n"),
    "empty columns": lambda text: "," + text.replace("\n", ",\n,"),
    "title": lambda text: "Weather, as observed\nExported: 2024-01-01\n\n" + text,
    "two-row header": lambda text: "Details,Values\n" + text,
    "footer": lambda text: text + "\nTotal,6\nSource: the roof\n",
    "code fence": lambda text: f"```csv\n{text}```\n",
    "markdown": lambda text: (
        "|"
        + first_line(lambda line: line + "\n---,:--")(text)
        .replace(",", "|")
        .replace("\n", "|\n|")[:-1]
    ),
    "comment": first_line(lambda line: line + "\n# checked twice"),
    "header repeated": lambda text: text + text.partition("\n")[0],
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("table", [LONG, WIDE, PATHS], ids=["long", "wide", "paths"])
@pytest.mark.parametrize("name", ["data.csv", "data.txt"])
def test_each_shape_however_it_is_saved(read, table, saved, name):
    assert read(SAVED[saved](table), name) == RECORDS


def test_a_frame_is_read_like_its_file():
    for table in (LONG, WIDE, PATHS):
        dataset = jv.io.Dataset.of(pd.read_csv(io.StringIO(table)))
        assert dataset.joined().tolist() == [0, 1, 1, -1, 1, 0, 0, -1]
    frame = pd.DataFrame({"left": [0.5, 2, None], "right": [3, 4, 5]})
    with pytest.raises(ValueError, match=r"read_sequences\(frame, column="):
        jv.fit(frame)
    assert jv.io.read_sequences(frame, column="left", breaks=[1]).records[0].tolist() == [0, 1, -2]


def test_one_column(read):
    assert read('Weather\n\nobs\n0\n\n""\n1\n1\n0\n', "a.csv", column="OBS") == ["0.110"]
    for header in ("", "state\n"):
        for title in ('Daily report\n""\n', "Daily report\nExported: 2024-01-01\n\n"):
            assert read(f"{title}{header}dry\nwet\ndry\n", "a.csv") == ["dry/wet/dry"]
    assert read(",x\n0,1.0\n1,\n2,0.0\n", "pandas.csv") == ["1.0"]
    assert read('"","x"\n"1","a"\n"2",NA\n"3","b"\n', "r.csv") == ["a.b"]
    assert read('"id" "state"\n"1" 7 "a"\n"2" 7 "b"\n', "r.txt") == ["ab"]


def test_an_unnamed_series_as_pandas_saves_it(read):
    for labels, index in (("ab", False), ("ab", True), ("01", True)):
        assert read(pd.Series(list(labels * 20)).to_csv(index=index), "a.csv") == [labels * 20]


@pytest.mark.parametrize("name", ['"x"', "V1"])
def test_an_unnamed_vector_as_r_saves_it(read, name):
    assert read(f"{name}\na\nb\na\n", "a.csv") == ["aba"]


def test_wide_tables(read):
    assert read("id,1990,1991,1992\na,1,,2\nb,,2,\n", "a.csv") == ["1.2", ".2"]
    assert read("id,t1,t2,t3\na,1,,2\nb,2,1,\n", "a.csv", missing_as="m") == ["1m2", "21"]
    assert read(",0,1,2\n0,0,1,2\n1,2,2,0\n2,1,0,1\n", "pandas.csv") == ["012", "220", "101"]
    assert read("0,1,2\n2,2,0\n1,0,1\n", "bare.csv") == ["012", "220", "101"]


@pytest.mark.parametrize("mark", ", ")
@pytest.mark.parametrize("first", [["p1", "p2", "p3"], ["ann", "bob", "cy"]])
def test_a_first_column_without_a_name_may_be_ids_or_symbols(read, first, mark):
    text = "{},a,b\n{},b,a\n{},a,a\n".format(*first).replace(",", mark)
    with pytest.raises(ValueError, match=r"--column FIRST:LAST.*--split"):
        read(text, "bare.csv")
    assert read(text, "bare.csv", column="2:3") == ["ab", "ba", "aa"]
    assert read(text, "bare.csv", split=mark)[0] == f"{first[0]}/a/b"


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_a_few_rows_are_read_like_many(read, count):
    assert read("state\n" + "dry\n" * count, "a.csv") == ["/".join(["dry"] * count)]
    assert read(pd.Series([1] * count).to_csv(), "a.csv") == ["1" * count]
    with pytest.raises(ValueError, match="--column FIRST:LAST"):
        read("".join(f"p{i},a,b\n" for i in range(count + 1)), "a.csv")


def test_numbered_columns_are_read_in_their_order(read):
    assert read("id,t10,t11,t9\np,b,c,a\nq,a,a,b\n", "a.csv") == ["abc", "baa"]


def test_one_odd_cell_does_not_change_the_reading(read):
    states = ["<b>dry</b>"] + ["dry", "wet"] * 10
    assert read("\n".join(["state", *states]), "a.csv") == ["/".join(states)]


def test_spellings_that_look_alike_are_one_label_or_id(read):
    text = "id,state\nzo\xe9,\xe9t\xe9\nzoe\u0301,e\u0301te\u0301\nal,a b\nal,a\xa0b\n"
    rows = text.partition("\n")[2]
    assert read(text + rows, "a.csv") == ["/".join([label] * 4) for label in ("\xe9t\xe9", "a b")]


def test_columns_that_may_be_series_or_steps_need_a_choice(read):
    text = "left,right\n0,1\n1,1\n0,0\n"
    with pytest.raises(ValueError, match=r"'left', 'right'.*--column NAME"):
        read(text, "a.csv")
    assert read(text, "a.csv", column="Right") == read(text, "a.csv", column="2") == ["110"]
    assert read(text, "a.csv", column="left:right") == ["01", "11", "00"]


def test_birdsong(read, load):
    text = "file,song\nb1.wav,iabcabcabc\nb2.wav,iiabcab\n"
    assert read(text, "a.csv") == ["iabcabcabc", "iiabcab"]
    assert load(text, "a.csv").names == ["b1.wav", "b2.wav"]
    assert read(text.partition("\n")[2], "bare.csv", column="2") == ["iabcabcabc", "iiabcab"]


def test_weights(load):
    assert load(PATHS, "a.csv").weights.tolist() == [3, 1]
    assert load(PATHS, "a.csv", weight="none").weights is None
    clicks = "path,total_conversions,total_null\npaid search > direct,2,5\ndirect,1,0\n"
    with pytest.raises(ValueError, match="--weight NAME"):
        load(clicks, "a.csv")
    with pytest.raises(ValueError, match="--weight"):
        load(clicks, "a.csv", column="path")
    dataset = load(clicks, "a.csv", weight="total_conversions,total_null")
    assert (dataset.weights.tolist(), list(dataset.alphabet)) == ([7, 1], ["direct", "paid search"])
    long = "id,state,w\na,0,1.5\na,1,1.5\nb,1,2\n"
    assert load(long, "a.csv", weight="w").weights.tolist() == [1.5, 2]


@pytest.mark.parametrize(
    "times",
    [
        ["2024-02-01", "2024-01-30", "2024-01-31"],
        ["01/02/2024", "30/01/2024", "31/01/2024"],
        ["2/1/24", "1/30/24", "1/31/24"],
        ["1 Feb 2024", "30 Jan 2024", "31 Jan 2024"],
        ["20240201", "20240130", "20240131"],
        ["t10", "t8", "t9"],
        ["1,5", "0,5", "1"],
        ["1700000001", "1700000000.999999998", "1700000000.999999999"],
        ["2024-01-01T00:00:00.00000" + digits for digits in ("011", "0101", "0102")],
    ],
)
def test_rows_are_ordered_by_time(read, times):
    rows = "".join(f"{time};{state}\n" for time, state in zip(times, "cab", strict=True))
    assert read("Date;State\n" + rows, "a.csv") == ["abc"]
    assert read("Date;State\n" + rows, "a.csv", time="none") == ["cab"]


def test_a_date_in_parts_orders_the_rows(read):
    text = "day,month,year,state\n1,1,2024,d\n30,12,2023,b\n31,12,2023,c\n29,12,2023,a\n"
    assert read(text, "a.csv") == ["abcd"]


@pytest.mark.parametrize("repeats", [1, 2, 3000])
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
@pytest.mark.parametrize(
    ("first", "rest"),
    [
        ("dry", ["wet"]),
        ("site", ["start", "test", "exit"]),
        ("col1", ["N2", "N1"]),
        ("rain", ["light rain", "no rain"]),
        ("rain type", ["light rain", "drizzle"]),
        ("Open new ticket", ["Assign", "Close"]),
        ("/home", ["/cart", "/pay"]),
        ("dry", ["NA", "wet"]),
        ("W", ["1", "2"]),
        ("REM", ["W", "R"]),
    ],
)
def test_a_first_line_that_never_recurs_may_be_a_header_or_data(read, first, rest, name, repeats):
    lines = [first, *rest * repeats]
    with pytest.raises(ValueError, match="--header or --no-header"):
        read("\n".join(lines), name)
    expected = [
        ("/" * (max(map(len, kept)) > 1)).join(kept).replace("NA", ".")
        for kept in (lines, lines[1:])
    ]
    assert read("\n".join(lines), name, header=False, split="none") == expected[:1]
    assert read("\n".join(lines), name, header=True, split="none") == expected[1:]


@pytest.mark.parametrize("first", ["dry", "x", "page"])
def test_a_first_line_that_recurs_however_late_is_data(read, first):
    lines = [first, *["wet"] * 50_000, first]
    assert read("\n".join(lines), "a.csv") == ["/".join(lines)]


@pytest.mark.parametrize("text", ["song\ncall\nsong\n", "rain\n0\n1\nrain\n0\n", "y\na\nb\n"])
def test_a_first_line_with_signs_of_both_is_asked_about(read, text):
    with pytest.raises(ValueError, match="--header or --no-header"):
        read(text, "a.csv")


@pytest.mark.parametrize("header", ["rain", "#rain", "Wet day", "x", "V1", "state"])
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_a_word_above_numbers_is_a_header_and_the_layout_says_so(read, load, header, name):
    text = f"{header}\n0\nNA\n1\n"
    assert read(text, name) == read(text, name, header=True) == ["0.1"]
    assert repr(header) in load(text, name).layout
    assert load(text, name, header=False, split="none").lengths.tolist() == [4]


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
@pytest.mark.parametrize("labels", [["night", "day"], ["start", "stop"], ["page", "cart"]])
def test_a_label_may_be_a_known_name(read, name, labels):
    assert read("\n".join(labels * 3), name) == ["/".join(labels * 3)]


def test_a_skipped_step_is_a_gap_but_a_weekend_is_not(read):
    assert read("t,state\n1,a\n2,b\n3,a\n7,b\n8,b\n", "a.csv") == ["aba...bb"]
    days = pd.DataFrame({"date": pd.bdate_range("2024-01-01", periods=30), "state": "u"})
    assert read(days.to_csv(index=False), "a.csv") == ["u" * 30]


def test_ids_left_blank_below_the_first_row(read):
    assert read("id,state\na,0\n,1\nb,1\n,1\n", "a.csv") == ["01", "11"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (LONG, {"column": "weather"}, "not one of the columns: 'id', 'time', 'state'"),
        (LONG.replace("id", "who"), {}, "'who' could divide the rows"),
        ("time,state\n1,a\n2,b\n1,a\n", {}, "occurs twice in one record.*--id"),
        ("who,state\na,0\na,1\nb,1\nb,1\n", {}, "'who' could divide the rows.*--id none"),
        ("date,state\n01/02/2024,a\n03/01/2024,b\n02/02/2024,b\n", {}, "day or the month first"),
        ("date,state\n2024-01-01,a\nsoon,b\n", {}, "'soon' is not a time"),
        ("time,label\n-,\n0.5,a\n-,b\n", {}, "'-' is not a time"),
        ("b0 0 0\nb0 1 1\nb1 0 1\n", {}, "--column NAME"),
        (LONG + "bob,12,wet,windy\n", {}, "more cells than the header"),
        (LONG + 'bob,12,"wet\n', {}, "Check its quotes"),
        (PATHS + "dry > dry,\n", {}, "has no weight"),
        (PATHS + "dry > dry,3.400\n", {}, "decimals or thousands"),
        (LONG + "Bob,12,wet\n", {}, "ids 'Bob' and 'bob' differ only in letter case"),
        ("Log\nobs\n" + "dry\nwet\n" * 20, {}, "'Log' could be a header or data.*--column"),
        (f"id,seq\n1,{'ACGT' * 4}\n2,unknown\n", {}, "'unknown' stands among"),
        ("date,rain\n", {}, "no rows of data"),
        (PATHS + "dry > dry,-1\n", {}, "weight -1"),
        ("1,1,a\n1,2,b\n1,3,a\n2,1,a\n", {}, "--column NAME"),
        ("id,time,state\n", {}, "no rows of data"),
        ("id,time,state\n,,\n", {"column": "state"}, "no rows of data"),
    ],
)
def test_refusals(read, text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text, "a.csv", **options)


@pytest.mark.parametrize("error", ["#VALUE!", "#DIV/0!", "#NAME?"])
@pytest.mark.parametrize(
    ("content", "records"),
    [
        ("day,state\n1,wet\n2,{}\n3,dry\n", ["wet/./dry"]),
        ("{}\nwet\ndry\nwet\ndry\n", ["./wet/dry/wet/dry"]),
        ("{0} {0} {0}\n0 1 1\n1 0 1\n", ["...", "011", "101"]),
        ("{0} {0}\n0\n1\n", ["..", "0", "1"]),
        ("{},wet,dry,wet\nwet,dry,dry,wet\n", ["./wet/dry/wet", "wet/dry/dry/wet"]),
    ],
)
def test_a_failed_formula_is_a_gap_and_no_header(read, content, records, error):
    assert read(content.format(error), "data.csv") == records


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("0.0,start\n0.5,a\n0.9,b\n", {"column": "2"}, ["start/a/b"]),
        ("1,10\n1,20\n2,20\n2,10\n", {"column": "2", "id": "1"}, ["10/20", "20/10"]),
        ("1;0\n2;\n3;1\n4;0\n", {"column": "2"}, ["0.10"]),
    ],
)
def test_columns_without_names_are_not_records(read, text, options, expected):
    with pytest.raises(ValueError, match="--column NAME"):
        read(text)
    assert read(text, **options) == expected


def test_years_are_names_below_a_title_with_a_number(read):
    assert read("Weather in Leeds, 2020\n\n1990,1991,1992\na,b,a\nb,b,a\n") == ["aba", "bba"]
