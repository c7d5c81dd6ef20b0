"""Files that the manual of 0.1.0 describes keep their reading, or get a question."""

import numpy as np
import pandas as pd
import pytest

GROUPED = [
    ("HTTHT HHTHT TTHHT\nTHHTH HTTTH HHTHT\n", {}),
    ("THHHT HTTHT HTTTT THHTT\n\nHHHTH HHHTH HTTHH TTTTT\n", {}),
    ("20111 11000 22120 01100 1\n00122 02011 21221 00\n", {"alphabet": "012"}),
    ("--++ -+-+ ++-+ +++-\n+--- ---- ---+\n", {"alphabet": "+-"}),
    ("0110100101 1101001011 0010\n1101000101 0001\n", {"split": "chars"}),
    ("55313 42416 66125 3\n", {"split": "chars"}),
]


@pytest.mark.parametrize(("text", "options"), GROUPED)
def test_spaces_between_groups_are_dropped(read, text, options):
    assert read(text, **options) == text.replace(" ", "").split()


def test_groups_that_could_be_codes_are_asked_about(read):
    text = "01201 22101 00212 21100\n"
    with pytest.raises(ValueError, match="--split chars, --split space"):
        read(text)
    assert read(text, split="chars") == [text.replace(" ", "").strip()]
    assert read(text, split="space") == ["/".join(text.split())]


def test_words_of_one_length_and_pairs_of_sequences_are_no_groups(read):
    assert read("home cart home\ncart cart home\n") == ["home/cart/home", "cart/cart/home"]
    assert read("10231 20114 10231 20114\n") == ["10231/20114/10231/20114"]
    assert read("rain fell here\n", split="chars") == ["rain fell here"]
    with pytest.raises(ValueError, match="--column"):
        read("ACGTACGTTGCA ACGTACGTTGCC\nTTGCAACGTACG TTGCAACGTACC\n")


@pytest.mark.parametrize(
    ("name", "cells", "split"),
    [
        ("states", ["A-B-B-A", "B-A-A", "A-A-B"], "-"),
        ("pages", ["a>b>c>a", "a>c", "b>b>a"], ">"),
        ("syllables", ["abcabcabd", "abcabd", "abdabc"], "chars"),
    ],
)
def test_cells_like_records_beside_a_repeated_id_are_asked_about(read, name, cells, split):
    text = f"id,{name}\n" + "".join(f"{i},{cell}\n" for i, cell in zip("112", cells, strict=True))
    with pytest.raises(ValueError, match="--split"):
        read(text)
    assert read(text, split=split) == [cell.replace(split, "") for cell in cells]
    assert read(text, split="none") == ["/".join(cells[:2]), cells[2]]


@pytest.mark.parametrize("names", ["Jul.93,Aug.93,Sep.93", "2020-01-01,2020-01-02,2020-01-03"])
def test_dates_name_the_steps_of_a_table_without_ids(read, names):
    assert read(f"{names}\nEM,EM,SC\nSC,SC,EM\n", "a.csv") == ["EM/EM/SC", "SC/SC/EM"]


def test_a_total_is_skipped_if_it_adds_up_or_counts_the_rows(read, load):
    rows = "state,minutes\nd,3\nw,4\nw,1\nd,2\n"
    assert read(f"{rows}Total,10\n", column="state") == ["dwwd"]
    assert read(f"{rows}Total,4\n", column="state") == ["dwwd"]
    assert read(f"{rows}Total,5\n", column="state") == ["d/w/w/d/Total"]
    assert load("value,n\na > b > a,3\nb > a,4\nTotal,7\n").weights.tolist() == [3, 4]


@pytest.mark.parametrize("name", ["time", "timestamp"])
def test_seconds_since_1970_skip_steps_as_their_dates_do(read, name):
    def table(step):
        rows = (f"{1_699_920_000 + step * i},{i % 2}\n" for i in (0, 1, 2, 5, 6))
        return f"{name},state\n" + "".join(rows)

    assert read(table(86_400)) == read(table(3600)) == ["010..10"]
    assert read(table(1)) == ["01010"]
    visits = [("a", 0), ("a", 1), ("a", 30), ("b", 3), ("b", 40)]
    rows = "".join(f"{who},{1_699_920_000 + 86_400 * day},x\n" for who, day in visits)
    with pytest.raises(ValueError, match="visits"):
        read(f"id,{name},state\n{rows}")


@pytest.mark.parametrize("ticks", [1, 10**3, 10**6, 10**9])
@pytest.mark.parametrize("year", [1901, 1966, 1975, 2001, 2037, 2099])
@pytest.mark.parametrize("unit", ["h", "D", "M"])
def test_unix_times_of_any_year_keep_their_gaps(read, ticks, year, unit):
    moments = np.datetime64(f"{year}-08", unit) + np.array([0, 1, 2, 4, 5])
    times = moments.astype("M8[s]").astype(np.int64) * ticks
    for name in ("time", "timestamp"):
        text = f"{name},state\n" + "".join(map("{},{}\n".format, times, "01011"))
        assert read(text) == ["010.11"]


def epochs(seconds, name="state"):
    moments = pd.date_range("2024-03-01 23:59", periods=40, freq=f"{seconds}s").delete([30, 31])
    return f"time,{name}\n" + "".join(f"{moment},a\n" for moment in moments)


@pytest.mark.parametrize("seconds", [4, 8, 10, 30])
def test_short_epochs_keep_their_gaps(read, seconds):
    assert read(epochs(seconds)) == ["a" * 30 + ".." + "a" * 8]


@pytest.mark.parametrize("seconds", [1, 2, 5, 60])
def test_a_steady_run_in_the_steps_of_a_log_asks_about_gaps(read, seconds):
    with pytest.raises(ValueError, match=f"step of {seconds} s.*--gaps or --no-gaps"):
        read(epochs(seconds))
    assert read(epochs(seconds), gaps=True) == ["a" * 30 + ".." + "a" * 8]
    assert read(epochs(seconds), gaps=False) == read(epochs(seconds, "event")) == ["a" * 38]


def test_a_busy_log_kept_to_the_minute_has_no_gaps(read):
    minutes = pd.date_range("2024-03-01", periods=40, freq="min").delete([30, 31]).repeat(3)
    assert read("time,state\n" + "".join(f"{minute},a\n" for minute in minutes)) == ["a" * 114]


@pytest.mark.parametrize(
    "times",
    [
        ["940", "950", "1000"],
        ["0", "30", "1200"],
        ["2401012300", "2401012400", "2401020100"],
        ["1704110403", "1704110408", "1704110418"],
        ["1301242200", "1301242300", "1401240000"],
        ["2024-01-01 10:00:00", "2024-01-01 10:00:05", "2024-01-01 10:00:35"],
    ],
)
def test_rounded_or_coded_times_get_no_false_gaps(read, times):
    assert read("timestamp,state\n" + "".join(f"{time},a\n" for time in times)) == ["aaa"]


@pytest.mark.parametrize(
    "text",
    [
        "time,state,spo2\n22:00:00,W,97\n22:00:30,W,96\n22:01:00,N,97\n",
        "epoch,stage,HR,spo2\n1,W,61,97\n2,W,,96\n3,N,58,97\n",
        "datetime,state,wind\n45292,W,N\n45292.04167,W,S\n45292.08333,N,N\n",
    ],
)
def test_a_series_beside_repeated_measurements_is_no_log(read, text):
    assert read(text) == ["WWN"]


def test_serial_hours_keep_their_gaps_at_five_decimals(read):
    assert read("date,state\n45292,a\n45292.04167,b\n45292.125,a\n45292.16667,b\n") == ["ab.ab"]


def test_trading_days_are_not_taken_for_months(read):
    rows = (f"{day:02}/01/2010,a\n" for day in (1, 4, 5, 6, 7, 8, 11, 12))
    assert read("date,state\n" + "".join(rows)) == ["a" * 8]


def test_years_are_not_taken_for_trading_days(read):
    rows = (f"31/12/{year},a\n" for year in (17, 18, 19, 22, 23))
    assert read("date,state\n" + "".join(rows)) == ["aaa..aa"]


def test_ticks_within_a_day_are_no_unix_times(read):
    text = "day,time,state\n1,50000000007,a\n1,57000000001,b\n2,34000000002,c\n"
    assert read(text) == ["abc"]


def test_a_log_from_the_nineties_asks_about_its_users(read):
    text = "who,timestamp,rating\n7,881250949,a\n9,881251717,b\n7,881259116,b\n"
    with pytest.raises(ValueError, match="'who' could divide"):
        read(text, column="rating")


@pytest.mark.parametrize("rounding", [5, 60])
@pytest.mark.parametrize("unit", ["s", "ms", None])
def test_a_log_in_rounded_times_asks_about_its_users(read, rounding, unit):
    moments = np.datetime64("2024-03-01T10:00:00") + rounding * np.array([0, 3, 4, 11, 13, 21])
    times = moments.astype(f"M8[{unit}]").astype(np.int64) if unit else moments
    text = "who,time,state\n" + "".join(map("{},{},{}\n".format, "xyxyyx", times, "abbaac"))
    with pytest.raises(ValueError, match="'who' could divide"):
        read(text)
    assert read(text, id="who") == ["abc", "baa"]


SPELLINGS = {
    "timestamp": "%Y-%m-%d %H:%M:%S",
    "date,time": "%d.%m.%Y,%H:%M:%S",
    "year,month,day,hour,minute,second": "%Y,%m,%d,%H,%M,%S",
    "day,time": "%d,%H:%M:%S",
    "hour,minute,second": "%H,%M,%S",
    "time": "%H:%M:%S",
}


def past_midnight(names, seconds, who="797997"):
    moments = pd.Timestamp("2024-03-14 23:59:55") + pd.to_timedelta(seconds, unit="s")
    rows = map("{},{},{}\n".format, who, moments.strftime(SPELLINGS[names]), "abbaac")
    return f"who,{names},state\n" + "".join(rows)


@pytest.mark.parametrize("names", SPELLINGS)
@pytest.mark.parametrize("rounding", [1, 60])
def test_a_log_asks_about_its_users_however_its_time_is_written(read, names, rounding):
    text = past_midnight(names, rounding * np.array([0, 3, 4, 11, 13, 21]))
    with pytest.raises(ValueError, match="'who' could divide"):
        read(text)
    assert read(text, id="who") == ["abc", "baa"]
    assert read(text, id="none") == ["abbaac"]


@pytest.mark.parametrize("names", SPELLINGS)
@pytest.mark.parametrize("step", [1, 4, 60])
def test_even_steps_are_no_log_however_they_are_written(read, names, step):
    assert read(past_midnight(names, step * np.arange(6))) == ["abbaac"]


@pytest.mark.parametrize("names", SPELLINGS)
def test_channels_that_take_turns_each_second_could_be_records(read, names):
    text = past_midnight(names, np.arange(6), who="797979")
    with pytest.raises(ValueError, match="'who' could divide"):
        read(text)
    assert read(text, id="who") == ["aba", "bac"]


def test_minutes_that_are_even_or_have_gaps_are_no_log(read):
    def table(minutes):
        rows = map("2024-03-01 10:0{},{},{}\n".format, minutes, "abab", "NSNS")
        return "time,state,wind\n" + "".join(rows)

    assert read(table("0123")) == ["abab"]
    assert read(table("0134"), gaps=True) == ["ab.ab"]


@pytest.mark.parametrize("form", ["%y%m%d%H%M", "%y%m%d%H%M%S", "%d%m%y%H%M"])
@pytest.mark.parametrize("year", [1998, 2008, 2015, 2024])
def test_short_years_before_a_clock_are_no_unix_times(read, form, year):
    hours = pd.date_range(f"{year}-01-31 22:00", periods=7, freq="h")[[0, 1, 2, 5, 6]]
    rows = map("{},{}\n".format, hours.strftime(form), "01011")
    assert read("time,state\n" + "".join(rows)) == ["010..11"]


@pytest.mark.parametrize("ticks", [10**3, 10**6, 10**9])
def test_finer_units_since_1970_read_as_seconds_do(read, ticks):
    def table(times):
        return "timestamp,state\n" + "".join(map("{},{}\n".format, times, "01011"))

    start = 1_699_920_000 * ticks
    assert read(table(start + 3600 * ticks * hour for hour in (0, 1, 2, 5, 6))) == ["010..11"]
    assert read(table(start + tick for tick in (6, 5, 2, 1, 0))) == ["11010"]


def test_a_flag_for_the_night_is_not_taken_for_an_id(read):
    text = "time,state,night\n1,a,1\n2,b,0\n3,a,0\n4,a,1\n"
    with pytest.raises(ValueError, match="--id none"):
        read(text)
    assert read(text, id="none") == ["abaa"]


def test_a_column_of_phrases_is_not_split_for_its_name(read):
    text = "sequence\nschool\nat home\nfull time\nat home\n"
    with pytest.raises(ValueError, match="--split none"):
        read(text, "a.csv")
    assert read(text, "a.csv", split="none") == ["school/at home/full time/at home"]


READ = {
    "dashes": ("N A A\n---\nN N V\n", {"record_separator": "---"}, ["NAA", "NNV"]),
    "arrows": ("1 -> 2 -> 3 -> 1\n2 -> 2 -> 1 -> 3\n", {}, ["1231", "2213"]),
    "a name in capitals": ("STATUS\nA\nB\nB\nA\nC\n", {}, ["ABBAC"]),
    "a title": ("Results of trial 3\nrain\nW\nD\nD\nW\n", {"header": True}, ["WDDW"]),
    "a comment": ("0110\n# second run\n1001\n", {"split": "chars"}, ["0110", "1001"]),
    "a sentence": ("Order, he said\n", {"split": "chars"}, ["Order, he said"]),
    "short songs": ("Zebra finch songs\n\nabcab\nabc\n", {"split": "chars"}, ["abcab", "abc"]),
    "two years": ("1990,1991\nD,D\nF,D\n", {"column": "1990:1991", "header": True}, ["DD", "FD"]),
}


@pytest.mark.parametrize("kind", READ)
def test_other_files(read, kind):
    text, options, expected = READ[kind]
    assert read(text, **options) == expected
