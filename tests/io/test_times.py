"""However a time is written, it gives the order and the gaps of the moments that it stands for."""

import datetime

import numpy as np
import pytest

DAY, HOUR, MINUTE = (datetime.timedelta(**{unit: 1}) for unit in ("days", "hours", "minutes"))
EVE = datetime.datetime(2020, 12, 13, 22)


def clocked(form, step, start=EVE, strip=False):
    def write(i):
        cells = (start + i * step).strftime(form).split(",")
        return ",".join(str(int(cell)) if strip else cell for cell in cells)

    return write


def yearly(form, parts):
    return lambda i: form.format(1990 + i // parts, i % parts + 1)


# The header, and how step i is written. With `strip`, a spreadsheet has dropped leading zeros.
WHOLE = [
    ("date", clocked("%Y%j", DAY)),
    ("DD,MM,YYYY", clocked("%d,%m,%Y", DAY)),
    ("yyyy,mm", yearly("{},{}", 12)),
    ("date", lambda i: clocked("%d-%b-%Y", DAY)(i).lower()),
    ("date", clocked("%d%m%Y", DAY)),
    ("date", clocked("%m%d%Y", DAY, strip=True)),
    ("day", clocked("%y%m%d", 7 * DAY, datetime.datetime(1998, 12, 13))),
    ("time", clocked("%Y%m%d.0", DAY)),
    ("time", lambda i: clocked("%Y-%m-%d 09:00", DAY)(i) + ("+01:00", "+02:00")[i > 40]),
    ("time", clocked("%Y%m%d%H", HOUR)),
    ("timestamp", clocked("%Y%m%d%H%M", 30 * MINUTE)),
    ("timestamp", clocked("%Y%m%d%H%M%S", 10 * MINUTE)),
    ("date,time", clocked("%Y-%m-%d,%H%M", 10 * MINUTE)),
    ("date,time", clocked("%Y%m%d,%H%M", 10 * MINUTE, strip=True)),
    ("date,hour", clocked("%Y%m%d,%H%M", HOUR)),
    ("date,time", clocked("%Y%m%d,%H%M%S", MINUTE / 2)),
    ("date", clocked("%m/%d/%y", DAY, datetime.datetime(1968, 12, 1))),
    ("date", clocked("%m-%d-%y", DAY)),
    ("date", clocked("%d/%m/%y", DAY)),
    ("date", lambda i: f"01/{i % 12 + 1:02}/{10 + i // 12}"),
    ("year,month,day", clocked("%y,%m,%d", DAY, datetime.datetime(1968, 12, 1))),
    ("year,month,day", clocked("%y,%m,%d", DAY, datetime.datetime(1999, 12, 1))),
    ("week", clocked("%G%V", 7 * DAY)),
    ("date", clocked("%G-W%V", 7 * DAY)),
    ("year,week", clocked("%G,%V", 7 * DAY)),
    ("year,week", clocked("%Y,%U", 7 * DAY, datetime.datetime(2020, 12, 2))),
    ("period", yearly("{}{:02}", 12)),
    ("period", lambda i: f"{int(yearly('{}{:02}', 12)(i)):.5E}"),
    ("month", yearly("{}M{:02}", 12)),
    ("month", yearly("{1:02}/{0}", 12)),
    ("period", yearly("{}{}", 4)),
    ("date", yearly("{}Q{}", 4)),
    ("month", lambda i: f"{datetime.date(1990 + (i + 4) // 12, (i + 4) % 12 + 1, 1):%b %Y}"),
    ("date", clocked("%d %b %Y", DAY, datetime.datetime(2023, 5, 1))),
    ("datetime", clocked("%m/%d/%Y %I:%M:%S %p", HOUR, datetime.datetime(2020, 1, 30))),
    ("datetime", clocked("%m/%d/%y %H:%M", HOUR)),
    ("when", clocked("%d.%m.%Y", DAY)),
    ("MESS_DATUM", clocked("%Y%m%d", DAY)),
    ("start,year,month", lambda i: "1989-03-05," + yearly("{},{}", 12)(i)),
    ("start,date,hour", clocked("1989-03-05,%Y-%m-%d,%H", HOUR)),
    ("birth_date,seen", clocked("1960-03-05,%Y-%m-%d", DAY)),
    ("year", lambda i: f"{1990 + i / 12:.3f}"),
    ("year,month", lambda i: f"{1990 + (i + 0.5) / 12:.3f},{i % 12 + 1}"),
    ("year,doy", lambda i: f"2020,{1 + i / 24}"),
    ("date", lambda i: np.busday_offset(np.datetime64("1990-02") + i, -1, roll="forward")),
    ("date", lambda i: np.busday_offset(np.datetime64("1990-02") + i, 0, "forward", "Mon")),
    ("year,t", lambda i: f"{i // 12 + 1990},{i}"),
    ("time,HR", lambda i: f"{30 * i},{50 + i * 7 % 31}"),
    ("date,HR", lambda i: clocked("%Y-%m-%d,", DAY)(i) + ("", "71", "64")[i % 3]),
    ("T,date", lambda i: f"{i * 7 % 31 - 4}," + clocked("%Y-%m-%d", DAY)(i)),
    ("t,dx,dy", lambda i: f"{i},1,{i * 7 % 9 - 4}"),
    ("t,step,wave", lambda i: f"{i},{i * 7 % 31 / 8},{i * 5 % 23 / 4}"),
    ("YR,MO,DY,HR", clocked("%Y,%m,%d,%H", HOUR, strip=True)),
]
WRAPPING = [
    ("time", clocked("%H%M", 10 * MINUTE)),
    ("time", clocked("%H%M", 10 * MINUTE, strip=True)),
    ("time", clocked("%H%M%S", 5 * MINUTE)),
    ("age,time", clocked("34,%H:%M", 10 * MINUTE)),
    ("time", lambda i: f"{i // 60}:{i % 60:02}:00" if i > 59 else f"{i}:00"),
]
STEPS = [i for i in range(90) if i not in (10, 12, 13, 24, 55, 56, 57, 72)]


def table(header, write, steps):
    return f"{header},state\n" + "".join(f"{write(i)},{'abcde'[i % 5]}\n" for i in steps)


def ids(cases):
    return [f"{header}={write(1)}" for header, write in cases]


@pytest.mark.parametrize(("header", "write"), WHOLE, ids=ids(WHOLE))
def test_a_whole_time_orders_the_rows_and_counts_the_gaps(read, header, write):
    expected = "".join("abcde"[i % 5] if i in STEPS else "." for i in range(90))
    for steps in STEPS, STEPS[::-1], np.random.default_rng(0).permutation(STEPS).tolist():
        assert read(table(header, write, steps), "a.csv") == [expected]


@pytest.mark.parametrize(("header", "write"), WRAPPING, ids=ids(WRAPPING))
def test_a_clock_keeps_the_order_of_the_file(read, header, write):
    assert read(table(header, write, range(90)), "a.csv") == ["abcde" * 18]


def test_minutes_and_seconds_pass_the_hour(read):
    text = table("time", lambda i: f"{(118 + i) // 2 % 60:02}:{i % 2 * 30:02}.5", range(5))
    assert read(text, "a.csv") == ["abcde"]


@pytest.mark.parametrize("form", ["{}", "{:04}", "{:.2f}"])
@pytest.mark.parametrize("step", [1, 5, 25, 50])
@pytest.mark.parametrize("name", ["time", "day"])
def test_a_counter_is_no_clock_or_date(read, name, step, form):
    text = table(name, lambda i: form.format(100 + step * i), [4, 0, 3, 1])
    assert read(text, "a.csv") == ["ab.de"]


@pytest.mark.parametrize(
    ("header", "times", "cause"),
    [
        ("date", "1230 1231 0101 0102", "could be dates"),
        ("date", "30.01 31.01 1.02 2.02", "could be dates"),
        ("year,date", "2024,30.1 2024,31.1 2024,1.2 2024,2.2", "could be dates"),
        ("month", "2023.8 2023.9 2023.10 2023.11", "could be dates"),
        ("time", "23.30 23.45 0.00 0.15", "passes midnight"),
        ("time", "2200 2300 0 100", "passes midnight"),
        ("date,hour", "20240101,22 20240101,23 20240101,0 20240101,1", "midnight on one date"),
        ("date,time", "20240101,11:00 20240101,12:00 20240101,1:00 20240101,2:00", "AM or PM"),
        (
            "date,time",
            "20240101,58:00.5 20240101,59:30.1 20240101,00:10.0 20240101,01:00.0",
            "hour",
        ),
        ("day,time", "1,23:00 1,23:30 1,0:00 1,0:30", "midnight on one date"),
        ("day,hour", "7,0 7,12 1,0 1,12", "day of the week"),
        ("year,month", "2023,Nov 2023,Dec 2023,Jan 2023,Feb", "December"),
    ],
)
def test_rows_in_order_are_never_sorted_by_a_part_of_their_time(read, header, times, cause):
    text = table(header, times.split().__getitem__, range(4))
    with pytest.raises(ValueError, match=f"{cause}.*--time none"):
        read(text, "a.csv")
    assert read(text, "a.csv", time="none", column="state") == ["abcd"]
    assert read(text, "a.csv", time=header, gaps=False) == ["cdab"]


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("step", "5518.4 1416.6 239.8 432.8"),
        ("step", "5.5e+01 1.45e+01 2e+00 4e+00"),
        ("T (°C)", "12 9 15 3"),
        ("HR", "62 58 55 66"),
        ("wave", "1.4 2.9 0.8 3.3"),
    ],
)
def test_a_measurement_under_the_name_of_a_time_sorts_only_when_asked(read, header, values):
    text, sizes = table(header, values.split().__getitem__, range(4)), values.split()
    with pytest.raises(ValueError, match=r"measurement.*--time NAME.*--time none"):
        read(text, "a.csv")
    assert read(text, "a.csv", time="none") == ["abcd"]
    by_size = "".join("abcd"[i] for i in np.argsort(list(map(float, sizes))))
    assert read(text, "a.csv", time=header, gaps=False) == [by_size]


@pytest.mark.parametrize(
    ("header", "write"),
    [
        ("t,day", lambda i: f"{i},{i % 7 + 1}"),
        ("onset,time", lambda i: f"{0.37 * i:.2f},{i * 7 % 31}"),
        ("time,age", lambda i: clocked("%H:%M,", 10 * MINUTE)(i // 2) + str(20 + i * 7 % 31)),
        ("t,year,week", lambda i: f"{i}," + clocked("%Y,%V", 7 * DAY)(i)),
    ],
)
def test_rows_in_the_order_of_one_time_are_not_sorted_by_another(read, header, write):
    text = table(header, write, range(30))
    with pytest.raises(ValueError, match=r"different orders.*--time NAME"):
        read(text, "a.csv")
    assert read(text, "a.csv", time=header.split(",")[0], gaps=False) == ["abcde" * 6]


@pytest.mark.parametrize(
    ("header", "write"),
    [
        ("year,doy", lambda i: f"2020,{1 + i / 48:.4f}"),
        ("date,hour", lambda i: f"2020-01-01,{i / 6:.4f}"),
        ("date,hour,minute,second", lambda i: f"2020-01-01,3,4,{i / 3}"),
        ("time", lambda i: f"{1949 + i / 12:.5f}"),
        ("timestamp", lambda i: EVE + i * 10 * MINUTE + i * i % 3 * MINUTE / 60),
        ("date", lambda i: f"{1990 + i // 24}-{i // 2 % 12 + 1:02}-{1 + i % 2 * 14:02}"),
        ("time", lambda i: i / 2),
        ("time", lambda i: f"{i / 29.97:.3f}"),
        ("time", lambda i: f"00:00:{i / 10:04.1f}"),
        ("time", lambda i: 1_700_000_000_000 + 40 * i),
        ("time", lambda i: 1_700_000_000 + 3600 * i + i * i % 11),
        ("timestamp", lambda i: EVE - 12 * HOUR + i * DAY + i * i % 41 * MINUTE),
    ],
)
def test_a_nearly_even_series_that_skips_steps_is_asked_about(read, header, write):
    text, expected = table(header, write, STEPS), ["abcde"[i % 5] for i in STEPS]
    with pytest.raises(ValueError, match=r"even step.*--gaps or --no-gaps"):
        read(text, "a.csv")
    assert read(text, "a.csv", gaps=False) == ["".join(expected)]
    whole = "".join("abcde"[i % 5] if i in STEPS else "." for i in range(90))
    assert read(text, "a.csv", gaps=True) == [whole]
    assert read(table(header, write, range(90)), "a.csv") == ["abcde" * 18]


def test_a_series_may_start_again_off_its_beat(read):
    text = table("time", lambda i: i / 2 + 30.137 * (i >= 30), range(40))
    with pytest.raises(ValueError, match="even step"):
        read(text, "a.csv")
    assert read(text, "a.csv", gaps=True) == ["abcde" * 6 + "." * 60 + "abcde" * 2]


def test_a_row_just_after_another_sets_no_step(read):
    text = table("time", clocked("%Y-%m-%d %H:%M:%S", MINUTE / 60), [*range(0, 6000, 600), 5407])
    assert read(text, "a.csv", gaps=True) == ["a" * 10 + "c"]


@pytest.mark.parametrize("shape", [0.5, 3, 100])  # from bursts to heartbeats
def test_events_at_random_times_are_not_asked_about(read, shape):
    times = np.random.default_rng(0).gamma(shape, 1 / shape, 2000).cumsum()
    assert read(table("time", lambda i: f"{times[i]:.9f}", range(2000))) == ["abcde" * 400]


@pytest.mark.parametrize("name", ["time_ms", "position"])
@pytest.mark.parametrize("count", [20, 2000])
def test_events_at_whole_numbers_have_no_gaps_though_some_are_adjacent(read, name, count):
    times = np.r_[0, 1, 1 + np.random.default_rng(0).geometric(1 / 200, count - 2).cumsum()]
    text = table(name, times.__getitem__, range(count))
    assert read(text, "a.csv") == ["abcde" * (count // 5)]
    assert len(read(text, "a.csv", gaps=True)[0]) == times[-1] + 1


@pytest.mark.parametrize("kept", [0.2, 0.5, 0.95])
def test_a_series_keeps_its_gaps_however_many_are_missing(read, kept):
    steps = np.flatnonzero(np.random.default_rng(0).random(5000) < kept)
    assert len(read(table("t", str, steps), "a.csv")[0]) == np.ptp(steps) + 1


def test_a_day_that_the_calendar_lacks_is_named(read):
    text = table("year,month,day", lambda i: f"2021,{4 + i // 31},{i % 31 + 1}", range(28, 34))
    with pytest.raises(ValueError, match="past the end of its month"):
        read(text, "a.csv")


def test_events_in_decimal_years_have_no_gaps(read):
    years = 1851 + np.random.default_rng(0).integers(1, 40, 200).cumsum() / 1000
    assert read(table("year", lambda i: f"{years[i]:.3f}", range(200)), "a.csv") == ["abcde" * 40]


def test_decimal_years_are_sorted(read):
    assert read(table("date", lambda i: 2020 + i / 4, [4, 3, 2, 1, 0]), "a.csv") == ["abcde"]


def test_fortnights_pass_over_week_53(read):
    text = table("year,week", clocked("%G,%V", 14 * DAY, datetime.datetime(2020, 12, 9)), range(5))
    assert "2020,52,b\n2021,01,c" in text
    assert read(text, "a.csv") == ["abcde"]


WITHOUT_A_YEAR = [
    ("month,day", clocked("%m,%d", DAY, strip=True)),
    ("month,day", clocked("%b,%d", DAY, datetime.datetime(2023, 12, 18))),
    ("month,day,hour", clocked("%m,%d,%H", 6 * HOUR, datetime.datetime(2021, 2, 26))),
    ("day,hour", lambda i: f"{i // 12},{i % 12 * 2}"),
    ("week,day", lambda i: f"{1 + i // 7},{1 + i % 7}"),
    ("week,day", lambda i: f"{1 + i // 7},{1 + i}"),
    ("day,time", lambda i: f"{i // 12},{i % 12 * 2}:00"),
    ("hour,minute", clocked("%H,%M", 10 * MINUTE, strip=True)),
    ("week", lambda i: f"wk{clocked('%G%V', 7 * DAY)(i)}"),
    ("time", lambda i: f"{i // 12} days {i % 12 * 2:02}:00:00"),
    ("year,month,doy", clocked("%Y,%m,%j", DAY, datetime.datetime(2021, 1, 19), strip=True)),
]


@pytest.mark.parametrize(("header", "write"), WITHOUT_A_YEAR, ids=ids(WITHOUT_A_YEAR))
def test_gaps_are_counted_across_the_end_of_a_month_day_or_hour(read, header, write):
    expected = "".join("abcde"[i % 5] if i in STEPS else "." for i in range(90))
    assert read(table(header, write, STEPS), "a.csv") == [expected]


@pytest.mark.parametrize(
    ("header", "write"),
    [
        ("year,month", lambda i: f"{1 + i // 12},{i + 1}"),
        ("year,quarter", lambda i: f"{1 + i // 4},{i + 1}"),
        ("year,day", lambda i: f"{1 + (i + 320) // 365},{i + 321}"),
        ("date,hour", lambda i: f"2024-01-0{1 + i // 24},{i}"),
        ("day,hour", lambda i: f"{1 + i // 24},{i}"),
        ("month,day", lambda i: f"{1 + i // 30},{1 + i % 30}"),
        ("week,day", lambda i: f"{1 + i // 5},{1 + i % 5}"),
        ("week,day", lambda i: f"{1 + i // 3},{1 + i % 3 * 2}"),
        ("doy", clocked("%j", DAY, strip=True)),
        ("doy,week", clocked("%j,%V", DAY, strip=True)),
        ("year,day", lambda i: clocked("%Y,", DAY)(i) + str(i + 1)),
    ],
)
def test_a_part_with_a_cycle_of_its_own_makes_no_false_gaps(read, header, write):
    assert read(table(header, write, range(90)), "a.csv") == ["abcde" * 18]


def test_a_stray_row_does_not_set_the_step_of_a_series(read):
    def hourly(stray):
        times = [f"2024-01-01 {h}" for h in f"1:00 2:00 3:00 4:00 5:00 6:00 {stray} 7:00".split()]
        return table("time", [*times, "2024-01-01 10:00"].__getitem__, range(9))

    assert read(hourly("6:17"), "a.csv") == read(hourly("6:01"), "a.csv") == ["abcdeabc..d"]
    with pytest.raises(ValueError, match=r"some in between.*--no-gaps.*--gaps"):
        read(hourly("6:30"), "a.csv")
    assert read(hourly("6:30"), "a.csv", gaps=False) == ["abcdeabcd"]
    assert read(hourly("6:30"), "a.csv", gaps=True) == ["a.b.c.d.e.abc.....d"]


def test_a_weekly_series_keeps_its_gaps_when_a_holiday_moves_a_day(read):
    days = [0, 7, 14, 21, 28, 35, 43, 49, 63]
    text = table("date", lambda i: clocked("%Y-%m-%d", DAY)(days[i]), range(9))
    assert read(text, "a.csv") == ["abcdeabc.d"]


def test_onsets_that_start_again_are_not_merged_unasked(read):
    onsets = [*np.arange(5) * 0.4 + 0.1, *np.arange(5) * 0.4 + 0.2]
    text = table("onset", onsets.__getitem__, range(10))
    with pytest.raises(ValueError, match=r"starts again.*--id.*--time none"):
        read(text, "a.csv")
    assert read(text, "a.csv", time="none") == ["abcdeabcde"]
    assert read(text, "a.csv", time="onset") == ["aabbccddee"]
    by_symbol = "onset,state\n" + "".join(f"{t},{'ab'[i // 5]}\n" for i, t in enumerate(onsets))
    assert read(by_symbol, "a.csv") == ["ab" * 5]


@pytest.mark.parametrize(
    "rows",
    [
        [*range(6), *range(7, 12), 6, *range(12, 20)],
        [*range(6), 14, *range(6, 14), *range(15, 20)],
        [*range(10, 20), *range(10)],
    ],
)
def test_onsets_out_of_place_are_sorted(read, rows):
    assert read(table("onset", lambda i: 0.37 * i, rows), "a.csv") == ["abcde" * 4]


def test_a_repeated_hour_does_not_hide_the_gaps_of_a_series(read):
    text = table("date,hour", lambda i: f"2013-11-03,{[0, 1, 1, 2, 5][i]}", range(5))
    with pytest.raises(ValueError, match=r"repeats amid even steps.*--gaps.*--no-gaps"):
        read(text, "a.csv")
    assert read(text, "a.csv", gaps=False) == ["abcde"]
    assert read(text, "a.csv", gaps=True) == ["abcd..e"]


@pytest.mark.parametrize("days", [[0, 1, 1, 2, 3], [0, 1, 1, 1, 2, 5], [0, 1, 4, 4, 5, 6]])
def test_days_that_events_share_leave_no_gaps(read, days):
    text = table("date", lambda i: clocked("%Y-%m-%d", DAY)(days[i]), range(len(days)))
    assert read(text, "a.csv") == ["abcdea"[: len(days)]]


@pytest.mark.parametrize("repeated", [[30, 30], [40, 40, 40]])
def test_repeats_anywhere_in_a_steady_series_are_asked_about(read, repeated):
    days = sorted([*range(27), *range(31, 60), *repeated])
    text = table("date", clocked("%Y-%m-%d", DAY), days)
    with pytest.raises(ValueError, match="repeats amid even steps"):
        read(text, "a.csv")
    assert read(text, "a.csv", gaps=True)[0].count(".") == 60 - len(set(days))


@pytest.mark.parametrize("rate", [0.3, 1, 3])
def test_events_on_random_days_have_no_gaps(read, rate):
    days = np.repeat(np.arange(3000), np.random.default_rng(0).poisson(rate, 3000)).tolist()
    assert len(read(table("date", clocked("%Y-%m-%d", DAY), days), "a.csv")[0]) == len(days)


@pytest.mark.parametrize("closed", [{6}, {5}, {4, 5}])
def test_a_week_may_have_other_days_off(read, closed):
    days = [i for i in range(43) if (EVE + i * DAY).weekday() not in closed]
    text = table("date", clocked("%Y-%m-%d", DAY), days)
    with pytest.raises(ValueError, match=r"day of the week.*--gaps or --no-gaps"):
        read(text, "a.csv")
    assert read(text, "a.csv", gaps=False) == ["".join("abcde"[i % 5] for i in days)]
    assert len(read(text, "a.csv", gaps=True)[0]) == days[-1] - days[0] + 1


def test_dates_of_visits_are_not_filled_with_gaps_unasked(read):
    def visits(first, second):
        rows = [
            f"{name},2024-01-{d:02},a\n" for name, ds in [("p", first), ("q", second)] for d in ds
        ]
        return "id,date,channel\n" + "".join(rows)

    with pytest.raises(ValueError, match=r"visits.*--gaps or --no-gaps"):
        read(visits([1, 2, 20], [3, 9]), "a.csv")
    assert read(visits([1, 2, 20], [3, 9]), "a.csv", gaps=False) == ["aaa", "aa"]
    assert read(visits([1, 2, 5], [3, 6]), "a.csv") == ["aa..a", "a..a"]
    assert read(visits(range(1, 7), [3, 9]), "a.csv") == ["aaaaaa", "a.....a"]


@pytest.mark.parametrize(("rows", "expected"), [("3c 1a 3d 2b", "abcd"), ("3d 3c 2b 1a", "abcd")])
def test_a_log_with_ties_is_sorted_when_its_id_and_time_are_given(read, rows, expected):
    lines = (f"ann,2024-01-0{day} 09:37:12,{event}\n" for day, event in rows.split())
    text = "user,timestamp,event\n" + "".join(lines)
    with pytest.raises(ValueError, match=r"occurs twice.*both --id.*--time"):
        read(text, "a.csv")
    assert read(text, "a.csv", id="user", time="timestamp") == [expected]
    text = text.replace("\n", ",2024-02-01\n").replace("2024-02-01", "export_date", 1)
    assert read(text, "a.csv", id="user", time="timestamp") == [expected]


def test_from_is_an_onset_only_if_it_has_fractions(read):
    assert read("from,to,event\n0,1,a\n9.5,9.9,c\n2.5,3,b\n", "a.csv") == ["abc"]
    assert read("from,to\n3,1\n1,2\n2,3\n", "a.csv", column="to") == ["123"]


def test_a_typical_year_is_not_spread_over_the_years_of_its_months(read):
    def write(i):
        day = datetime.date(2001, 1, 1) + i * DAY
        return day.replace(year=(1997, 1988, 2003)[day.month - 1])

    with pytest.raises(ValueError, match=r"one year from parts of several.*--time none"):
        read(table("date", write, range(90)), "a.csv")
    assert read(table("date", write, range(90)), "a.csv", time="none", column=2) == ["abcde" * 18]


def test_seasons_keep_their_years_though_their_days_adjoin(read):
    [record] = read("year,day,state\n2001,160,a\n2001,161,b\n2002,162,c\n2002,163,d\n", "a.csv")
    assert record == "ab" + "." * 365 + "cd"


def test_days_may_be_counted_within_long_weeks(read):
    assert read(table("week,day", lambda i: f"{i // 45},{i % 45}", range(90))) == ["abcde" * 18]


def test_steps_that_start_again_are_not_merged_by_an_incomplete_id(read):
    text = "id,session,step,state\n" + "".join(f"p,{i // 3},{i % 3},{i}\n" for i in range(6))
    with pytest.raises(ValueError, match="every column that names a record"):
        read(text, id="id", time="step")
    assert read(text, id="id,session", time="step") == ["012", "345"]


def test_rain_in_mm_is_no_month(read):
    assert read("year,mm\n2001,9\n2002,3\n2004,11\n", breaks=[5]) == ["10.1"]


@pytest.mark.parametrize("name", ["t", "t (s)", "t_s", "time"])
def test_spells_have_no_gaps_whatever_the_unit_of_their_time(read, name):
    assert read(f"{name},duration,state\n0,1,a\n1,3,b\n4,1,a\n5,2,b\n") == ["abab"]


def test_spells_with_their_length_in_seconds_have_no_gaps(read):
    write = clocked("%Y-%m-%d %H:%M:%S", MINUTE / 2)
    text = table("dateTime,seconds", lambda i: f"{write(i)},{90 if i == 1 else 30}", [0, 1, 4, 5])
    assert read(text, column="state") == ["abea"]


@pytest.mark.parametrize("name", ["Delta Time (s)", "response_time", "stim_file"])
def test_what_describes_an_event_neither_orders_nor_groups_it(read, name):
    assert read(f"onset,{name},event\n1.2,0.9,a\n4.3,0.2,b\n7.1,0.9,c\n") == ["abc"]


@pytest.mark.parametrize("form", ["%y/%m/%d", "%y-%m-%d", "%y.%m.%d"])
@pytest.mark.parametrize("year", [1998, 2020])
def test_a_short_year_may_come_first(read, form, year):
    write = clocked(form, DAY, datetime.datetime(year, 12, 13))
    expected = "".join("abcde"[i % 5] if i in STEPS else "." for i in range(90))
    for steps in STEPS, STEPS[::-1]:
        assert read(table("date", write, steps), "a.csv") == [expected]


def test_a_short_year_that_could_come_first_or_last_is_refused(read):
    text = "date,state\n24/01/30,a\n24/03/02,b\n24/03/27,c\n25/01/11,d\n"
    assert read(text, "a.csv", time="none") == ["abcd"]
    with pytest.raises(ValueError, match="year first or last"):
        read(text, "a.csv")


def test_dates_newest_first_show_whether_the_day_comes_first(read):
    text = "date,state\n02/03/2024,c\n01/03/2024,b\n11/02/2024,a\n"
    assert read(text, "a.csv", gaps=False) == ["abc"]


def test_quarters_are_not_taken_for_days_of_january(read):
    text = "date,state\n01/07/2020,a\n01/10/2020,b\n01/01/2021,c\n01/07/2021,d\n"
    assert read(text, "a.csv") == ["abc.d"]


@pytest.mark.parametrize("name", ["frame", "Trial No.", "time_step", "visitNumber", "event_order"])
@pytest.mark.parametrize("size", [12, 600])
def test_rows_that_a_counter_numbers_in_another_order_are_asked_about(read, name, size):
    ordered = ["".join("abcde"[i % 5] for i in range(size))]
    assert read(table(name, str, range(size))) == ordered
    for steps in sorted(range(size), key=str), range(size)[::-1]:
        with pytest.raises(ValueError, match=r"another order.*--time NAME.*--time none"):
            read(text := table(name, str, steps))
        assert read(text, time=name) == ordered
        assert read(text, time="none") == ["".join("abcde"[i % 5] for i in steps)]


def test_a_counter_is_compared_within_each_record(read):
    text = "subject,trial,state\np,1,a\np,2,b\nq,1,b\nq,2,c\n"
    assert read(text, id="subject") == ["ab", "bc"]
    with pytest.raises(ValueError, match="'trial' numbers the rows"):
        read(text + "p,0,c\n", id="subject")


@pytest.mark.parametrize(
    ("name", "numbers"),
    [("frame", [0, 1, 2, 0, 1]), ("item", [3, 1, 4, 2, 5]), ("turn", [0.3, 1.2, 0.7, 0.1, 2])],
)
def test_numbers_that_name_things_leave_the_rows_alone(read, name, numbers):
    assert read(table(name, numbers.__getitem__, range(5))) == ["abcde"]


@pytest.mark.parametrize("odd", ["", "NA", "inf", "practice", "4.0E+00"])
def test_one_odd_cell_hides_no_counter(read, odd):
    with pytest.raises(ValueError, match="another order"):
        read(table("trial", [1, 10, odd, 2, 3].__getitem__, range(5)), "a.csv")


@pytest.mark.parametrize("units", ["-,", ",-", "-,-"])
def test_a_row_of_dashes_gives_no_units(read, units):
    assert read(f"time,state\n{units}\n1,a\n2,b\n4,a\n", "a.csv") == ["ab.a"]


def test_a_dash_that_recurs_is_a_symbol_though_its_row_has_no_time(read):
    with pytest.raises(ValueError, match="no time"):
        read("time,state\n,-\n1,+\n2,-\n3,+\n", "a.csv")
