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
        ("year,interview_date", lambda i: f"{2001 + i},{2001 + i}-0{3 + i % 4}-1{i}"),
        ("year,month", lambda i: f"{2001 + i},{2 + 5 * i % 7}"),
        ("quarter", lambda i: f"{2015 + i // 4}0{i % 4 + 1}"),
        ("time", lambda i: f"{2015 + i // 4}-{i % 4 + 1}"),
        ("period", lambda i: f"{2015 + i // 2}-{i % 2 + 1}"),
    ],
)
def test_a_panel_has_a_gap_for_each_wave_that_was_missed(read, header, write):
    assert read(panel(header, write), "a.csv") == ["abcabc"] * 2
    assert read(panel(header, write, {("q", 3)}), "a.csv") == ["abcabc", "abc.bc"]


def test_months_of_one_digit_stay_months_under_that_name(read):
    text = "month,state\n2015-1,a\n2015-2,b\n2016-1,c\n"
    assert "." * 2 not in read(text.replace("month", "period"), "a.csv")[0]
    assert read(text, "a.csv") == ["ab" + "." * 10 + "c"]


@pytest.mark.parametrize("names", ["night,hour", "block,day", "YR,DA,HR", "year,Tag,hour"])
@pytest.mark.parametrize("way", [1, -1])
def test_parts_with_unknown_names_rank_as_they_are_listed(read, names, way):
    rows = ["2020," * (names.count(",") - 1) + f"{1 + i // 3},{1 + i % 3},{i}" for i in range(6)]
    text = "\n".join([f"{names},state", *rows[::way]])
    assert read(text, "a.csv", time=names, id="none") == ["012345"]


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
