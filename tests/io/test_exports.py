"""Tables as R writes them, and headers shaped like those of public data sets."""

import pytest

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
    ],
)
def test_numbered_columns_are_not_always_a_record(read, text, column, expected):
    with pytest.raises(ValueError, match=r"--column NAME.*FIRST:LAST or A,B,C"):
        read(text, "a.csv")
    assert read(text, "a.csv", column=column) == expected
