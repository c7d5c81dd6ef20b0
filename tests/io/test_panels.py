"""Which column counts the steps, where several could, and whether its skips are gaps."""

import numpy as np
import pandas as pd
import pytest

import jaxvlmc as jv


def panel(header, write, absent=()):
    rows = [(who, i) for who in "pq" for i in range(6) if (who, i) not in absent]
    return f"id,{header},state\n" + "".join(f"{w},{write(i)},{'abc'[i % 3]}\n" for w, i in rows)


@pytest.mark.parametrize(
    ("header", "write"),
    [
        ("wave,date", lambda i: f"{i + 1},{2001 + i}-0{3 + i % 4}-1{i}"),
        ("wave,year", lambda i: f"{i + 1},{[2004, 2006, 2007, 2011, 2013, 2014][i]}"),
        ("quarter", lambda i: f"{2015 + i // 4}0{i % 4 + 1}"),
        ("time", lambda i: f"{2015 + i // 4}-{i % 4 + 1}"),
        ("period", lambda i: f"{2015 + i // 2}-{i % 2 + 1}"),
    ],
)
def test_a_panel_has_a_gap_for_each_wave_that_was_missed(read, header, write):
    assert read(panel(header, write), "a.csv") == ["abcabc"] * 2
    assert read(panel(header, write, {("q", 3)}), "a.csv") == ["abcabc", "abc.bc"]


@pytest.mark.parametrize(("name", "form"), [("interview_date", "{}-0{}-11"), ("month", "{1}")])
def test_a_year_without_a_visit_could_be_a_gap(read, name, form):
    def write(i):
        return f"{2001 + i}," + form.format(2001 + i, 2 + 5 * i % 7)

    assert read(panel(f"year,{name}", write), "a.csv") == ["abcabc"] * 2
    text = panel(f"year,{name}", write, {("q", 3)})
    with pytest.raises(ValueError, match=r"the year alone.*--no-gaps"):
        read(text, "a.csv")
    assert read(text, "a.csv", time="year") == ["abcabc", "abc.bc"]
    assert read(text, "a.csv", gaps=False) == ["abcabc", "abcbc"]


def test_months_of_one_digit_stay_months_under_that_name(read):
    text = "month,state\n2015-1,a\n2015-2,b\n2016-1,c\n"
    assert "." * 2 not in read(text.replace("month", "period"), "a.csv")[0]
    assert read(text, "a.csv") == ["ab" + "." * 10 + "c"]


@pytest.mark.parametrize("names", ["night,hour", "block,day", "YR,JJ,HR", "year,Tag,hour"])
@pytest.mark.parametrize("way", [1, -1])
def test_parts_with_unknown_names_rank_as_they_are_listed(read, names, way):
    rows = ["2020," * (names.count(",") - 1) + f"{1 + i // 3},{1 + i % 3},{i}" for i in range(6)]
    text = "\n".join([f"{names},state", *rows[::way]])
    assert read(text, "a.csv", time=names, id="none") == ["012345"]


@pytest.mark.parametrize(("names", "way"), [("qtr,year", 1), ("qtr,year", -1), ("beep,day", 1)])
def test_a_year_or_the_order_of_the_file_shows_that_a_finer_part_is_listed_first(read, names, way):
    rows = [f"{1 + i % 4},{20 + i // 4},{i}" for i in range(8)]
    assert read("\n".join([f"{names},state", *rows[::way]]), time=names, id="none") == ["01234567"]


def test_a_coordinate_is_no_year(read):
    assert read("time,xx,yy,state\n1,.3,.9,a\n2,.1,.2,b\n3,.5,.4,c\n") == ["abc"]


def test_mm_is_a_month_after_the_year_and_a_minute_after_the_hour(read):
    moments = pd.date_range("2020-01-31 23:30", periods=7, freq="10min").delete(4)
    rows = map("{},{}\n".format, moments.strftime("%Y,%m,%d,%H,%M"), "abcdfg")
    assert read("YY,MM,DD,hh,mm,state\n" + "".join(rows), "a.csv") == ["abcd.fg"]


@pytest.mark.parametrize("fraction", ["", ".5"])
def test_minutes_and_seconds_run_past_100_minutes(read, fraction):
    rows = (f"{i // 2}:{i % 2 * 30:02}{fraction},{i % 3}\n" for i in range(300))
    assert read("time,stage\n" + "".join(rows), "a.csv") == ["012" * 100]


@pytest.mark.parametrize("name", ["time", "Time (s)", "second"])
def test_events_in_whole_seconds_are_not_filled_with_gaps_unasked(read, name):
    times = np.cumsum([1, 1, 4, 7, 2, 9, 3, 5, 1, 6] * 6)
    text = f"{name},behavior\n" + "".join(f"{t},{i % 3}\n" for i, t in enumerate(times))
    with pytest.raises(ValueError, match=r"events.*--gaps or --no-gaps"):
        read(text, "a.csv")
    assert read(text, "a.csv", gaps=False) == ["012" * 20]
    assert len(read(text, "a.csv", gaps=True)[0]) == np.ptp(times) + 1


def test_users_who_come_every_few_days_are_not_filled_with_gaps_unasked(read):
    text = panel("date", lambda i: f"2024-01-{[1, 4, 6, 9, 13, 15][i]:02}") + "q,2024-01-16,a\n"
    with pytest.raises(ValueError, match=r"visits.*--gaps or --no-gaps"):
        read(text, "a.csv")
    assert read(text, "a.csv", gaps=False) == ["abcabc", "abcabca"]


def test_frames_that_were_dropped_are_asked_about(read):
    text = panel("frame", str, {("q", 3)})
    with pytest.raises(ValueError, match=r"'frame'.*skips some.*--time NAME"):
        read(text)
    assert read(text, time="frame") == ["abcabc", "abc.bc"]
    for options in {"time": "none"}, {"gaps": False}:
        assert read(text, **options) == ["abcabc", "abcbc"]
    assert read(text.replace("state", "event")) == ["abcabc", "abcbc"]


def test_one_count_through_all_the_records_skips_nothing(read):
    assert read("id,turn,state\np,1,a\np,2,b\nq,3,c\np,4,a\nq,5,b\n") == ["aba", "cb"]


@pytest.mark.parametrize("way", [1, -1])
def test_an_index_of_dates_needs_no_name(way):
    days = pd.date_range("2024-02-27", periods=5).delete(2)
    dataset = jv.io.read_sequences(pd.DataFrame({"rain": [0, 1, 1, 1]}, days)[::way])
    assert dataset.records[0].tolist() == [0, 1, jv.MISSING, 1, 1]


@pytest.mark.parametrize("columns", [{"trace": ["a b b", "b a a"]}, dict.fromkeys(range(3), "a")])
def test_an_unnamed_index_of_dates_leaves_a_record_in_each_row(columns):
    frame = pd.DataFrame(columns, pd.date_range("2024-02-27", periods=2))
    assert jv.io.read_sequences(frame).lengths.tolist() == [3, 3]


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("time", "%d/%m/%y, %H:%M:%S"),
        ("time", "%m/%d/%Y, %I:%M:%S %p"),
        ("@timestamp", "%b %d, %Y @ %H:%M:%S.000"),
        ("time", "%d/%b/%Y:%H:%M:%S +0000"),
        ("Date Time, GMT-05:00", "%m/%d/%y %I:%M:%S %p"),
    ],
)
def test_times_of_browsers_servers_and_loggers_newest_first(read, name, form):
    moments = pd.date_range("2023-05-30 22:00", periods=6, freq="12h").delete(2)
    frame = pd.DataFrame({name: moments.strftime(form), "state": list("abdef")})
    assert read(frame[::-1].to_csv(index=False), "a.csv") == ["ab.def"]


def test_a_summary_below_dates_is_skipped_but_not_a_person_called_max(read):
    text = "Date,Rain\n2024-01-01,0\n2024-01-02,3\n2024-01-03,0\nTotal,3\nAverage,1\nMax,3\n"
    assert read(text, "a.csv", breaks=[0]) == ["010"]
    assert read("name,t1,t2\nAnn,0,1\nMax,1,1\n", "a.csv") == ["01", "11"]


@pytest.mark.parametrize("name", ["ship_date", "checkin"])
def test_a_timestamp_outranks_the_date_of_something_else(read, name):
    rows = "2024-03-09,2024-03-01 15:20,c\n2024-03-04,2024-03-01 11:05,b\n"
    text = f"{name},timestamp,event\n{rows}2024-03-09,2024-03-01 09:13,a\n"
    assert read(text, id="none") == ["abc"]
    text = text.replace("timestamp", "time").replace("01 15:20", "02 08:20")
    assert read(text, id="none") == ["abc"]


def test_a_clock_saved_with_a_dummy_date_follows_the_true_one(read):
    rows = "2024-03-02,1899-12-30 08:10,c\n2024-03-01,1899-12-30 11:05,b\n"
    assert read(f"date,time,event\n{rows}2024-03-01,1899-12-30 09:13,a\n") == ["abc"]


def test_a_capital_t_that_counts_up_is_the_time(read):
    assert read("T,state,position\n1,a,7\n2,b,2\n3,c,9\n4,a,4\n") == ["abca"]


@pytest.mark.parametrize("name", ["T", "HR"])
def test_measurements_that_first_rise_by_ones_count_nothing(read, name):
    assert read(f"{name},time,state\n70,1,a\n71,2,b\n70,3,c\n72,4,d\n") == ["abcd"]


def test_a_heart_rate_that_recurs_is_no_time(read):
    assert read("state,HR\na,70\nb,64\nc,70\nc,58\n", column="state") == ["abcc"]


@pytest.mark.parametrize("names", ["yr,mon,day", "YR,MO,DA"])
def test_short_names_beside_a_year(read, names):
    assert read(f"{names},rain\n2021,3,30,0\n2021,3,31,2\n2021,4,2,1\n", breaks=[0]) == ["01.1"]


def test_a_bare_hash_below_the_header(read):
    text = "# STN,YYYYMMDD,RH\n#\n260,20190711,0\n260,20190712,4\n260,20190714,2\n"
    assert read(text, column="RH", breaks=[0]) == ["01.1"]
