"""A reading depends neither on the number of rows nor on their order."""

import datetime
import io
import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import jaxvlmc as jv
from jaxvlmc.io.delimited import parse_table
from jaxvlmc.io.heading import find_data
from jaxvlmc.io.layout import decide
from jaxvlmc.io.options import Options
from jaxvlmc.io.sequences import parse

START = datetime.datetime(2023, 12, 30)
VOCABULARIES = [
    ["0", "1"],
    ["dry", "wet", "storm"],
    ["AAC", "GTT", "CGA", "TTT"],
    ["Open ticket", "first-line reply", "Close ticket"],
    ["101", "2040", "33"],
    [f"/shop/item{i}" for i in range(500)],
]


def moment(form, **unit):
    return lambda step: (START + step * datetime.timedelta(**unit)).strftime(form)


EACH_SECOND = moment("%Y-%m-%dT%H:%M:%S", seconds=1)

# The header, how step i is written, and whether a step that is skipped is missing.
TIMES = [
    ("step", str, True),
    ("year", lambda step: str(1990 + step), True),
    ("date", moment("%Y-%m-%d", days=1), True),
    ("Date", moment("%d/%m/%Y", days=1), True),
    ("day,month,year", moment("%d,%m,%Y", days=1), True),
    ("year,month", lambda step: f"{1700 + (step + 10) // 12},{(step + 10) % 12 + 1}", True),
    ("clock,date", moment("%H:%M,%Y-%m-%d", hours=8), True),
    ("timestamp", lambda step: EACH_SECOND(step + 6 * (step // 4)), False),  # events in bursts
    ("onset_s", lambda step: f"{0.113 * step:.3f}", False),
    ("time", lambda step: str(1_700_000_000_000_000_000 + step), False),
]


def layout_of(text):
    span, delimiter, names = find_data(text, Options(), True)
    return decide(parse_table(text[span], delimiter, names), Options())


def records_of(text):
    dataset = jv.io.Dataset.of(parse(text, Options(), ".csv"))
    decoded = map(dataset.alphabet.decode, dataset.records)
    return dict(zip(dataset.names or [""], decoded, strict=True))


@example(time=TIMES[6], vocabulary=["0", "1"], name="state", ids=[""], lost=0.3, seed=25)
@settings(max_examples=16, derandomize=True, deadline=None, database=None)
@given(
    time=st.sampled_from(TIMES),
    vocabulary=st.sampled_from(VOCABULARIES),
    name=st.sampled_from(["state", "obs"]),
    ids=st.sampled_from([[""], ["b1,", "b2,"]]),
    lost=st.sampled_from([0.3, 0.05, 0]),
    seed=st.integers(0, 99),
)
def test_a_long_table_at_any_size_and_in_any_order(time, vocabulary, name, ids, lost, seed):
    (header, write, calendar), rng, layouts = time, np.random.default_rng(seed), set()
    header = "bird," * (len(ids) > 1) + f"{header},{name}"
    for size in (6, 60, 6000):
        rows, expected = [], {}
        for key in ids:
            steps = np.cumsum([0, 1, *rng.geometric(1 - lost, size // len(ids) - 2)]).tolist()
            seen = dict(zip(steps, rng.choice(vocabulary, len(steps)).tolist(), strict=True))
            rows += [f"{key}{write(step)},{label}" for step, label in seen.items()]
            expected[key[:-1]] = list(map(seen.get, range(steps[-1] + 1) if calendar else steps))
        assert records_of("\n".join([header, *rng.permutation(rows)])) == expected
        layouts.add(layout_of(text := "\n".join([header, *rows])))
        assert size == 6000 or records_of(text) == expected
    assert len(layouts) == 1


@pytest.mark.parametrize("vocabulary", VOCABULARIES[::2], ids=lambda labels: labels[0])
@pytest.mark.parametrize(("header", "joint"), [("id,t1,t2,t3,t4,t5", ","), ("id,path", " > ")])
def test_a_record_in_each_row_at_any_size(vocabulary, header, joint):
    rows = np.random.default_rng(0).choice(vocabulary, (6000, 5)).tolist()
    lines = [f"p{i},{joint.join(row)}" for i, row in enumerate(rows)]
    texts = {size: "\n".join([header, *lines[:size]]) for size in (6, 60, 6000)}
    assert len(set(map(layout_of, texts.values()))) == 1
    for size, text in texts.items():
        assert list(records_of(text).values()) == rows[:size]


@pytest.mark.parametrize("size", [6, 60, 6000])
def test_python_strings_at_any_size(size):
    codons = ["".join(letters) for letters in itertools.product("ACGT", repeat=3)]
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="one symbol or a whole record"):
        jv.io.Dataset.of(rng.choice(codons, size).tolist())
    with pytest.raises(ValueError, match="one symbol or a whole record"):
        jv.io.Dataset.of((["00", "01", "10", "11"] * size)[: size // 2])
    codes = rng.choice(["1010", "2040", "3310", "4711"], size).tolist()
    assert jv.io.Dataset.of(codes).lengths.tolist() == [size]


MONTHS = ",".join(pd.date_range("1993-07", periods=8, freq="MS").strftime("%b.%y"))
BOM = (
    "Product code,Bureau of Meteorology station number,Year,Month,Day,Rainfall amount "
    "(millimetres),Period over which rainfall was measured (days),Quality\n"
    "IDCJAC0009,086071,1855,02,27,,,\nIDCJAC0009,086071,1855,02,28,0.0,,Y\n"
    "IDCJAC0009,086071,1855,03,01,2.4,1,Y\nIDCJAC0009,086071,1855,03,02,0.0,,N\n"
)
NOAA = '"STATION","NAME","DATE","PRCP"\n' + "".join(
    f'"US{s}","TOWN {s}, WA US","2020-01-0{d}","0.{d % 2}0"\n' for s in "12" for d in (1, 2, 4)
)
XES = (
    "case:concept:name,concept:name,time:timestamp,org:resource\n"
    "1,register,2010-12-30 11:02:00+01:00,Pete\n2,register,2010-12-30 11:32:00+01:00,Mike\n"
    "1,check,2011-01-05 15:12:00+01:00,Mike\n2,pay,2011-01-08 12:05:00+01:00,Ellen\n"
)
KINDS = {
    "mvad": (
        f'"","id","weight","male","gcse5eq",{MONTHS}\n'
        '"1",1,0.33,"no","no",T,T,E,E,E,E,T,T\n"2",2,0.57,"no","yes",J,J,F,F,F,F,F,F\n',
        {},
        ["TTEEEETT", "JJFFFFFF"],
    ),
    "biofam": (
        "idhous,sex,p02r01,p02r04,a15,a16,a17\n6,m,x,y,0,0,1\n7,f,x,y,0,1,3\n",
        {},
        ["001", "013"],
    ),
    "BoM": (BOM, {"column": "Rainfall amount (millimetres)", "breaks": [0]}, [".010"]),
    "NOAA": (NOAA, {"column": "PRCP", "breaks": [0]}, ["10.0", "10.0"]),
    "XES export": (XES, {}, ["register/check", "register/pay"]),
    "events by day": (
        "case,date,activity\n1,2020-01-01,a\n1,2020-01-02,b\n1,2020-01-09,c\n",
        {},
        ["abc"],
    ),
    "gaps asked for": (
        "date,event\n2020-01-01,a\n2020-01-02,b\n2020-01-04,c\n",
        {"gaps": True},
        ["ab.c"],
    ),
    "gaps refused": ("t,state\n1,a\n2,b\n5,c\n", {"gaps": False}, ["abc"]),
    "irregular visits": (
        "id,date,state\n1,2020-01-01,a\n1,2020-01-15,b\n1,2020-03-04,c\n",
        {},
        ["abc"],
    ),
    "months": ("date,state\n2020-01-31,a\n2020-02-29,b\n2020-04-30,c\n", {}, ["ab.c"]),
    "months by name": ("year,month,state\n2021,Jan,c\n2020,Nov,a\n2020,Dec,b\n", {}, ["abc"]),
    "months day first": ("date,state\n01/11/2020,a\n01/12/2020,b\n01/01/2021,c\n", {}, ["abc"]),
    "quarters": ("year,quarter,state\n2020,3,a\n2020,4,b\n2021,2,c\n", {}, ["ab.c"]),
    "weeks": ("year,week,state\n2021,1,c\n2020,52,a\n2020,53,b\n", {}, ["abc"]),
    "day of the year": ("year,doy,state\n2021,2,c\n2020,365,a\n2020,366,b\n", {}, ["ab.c"]),
    "a skip at midnight": ("time,stage\n23:00,a\n23:30,b\n00:30,c\n", {}, ["ab.c"]),
    "summer time": (
        "date,x\n2020-03-29 00:00+01:00,a\n2020-03-30 00:00+02:00,b\n2020-04-01 00:00+02:00,c\n",
        {},
        ["ab.c"],
    ),
    "short names": ("YEAR,MO,DY,x\n2020,12,30,a\n2020,12,31,b\n2021,1,2,c\n", {}, ["ab.c"]),
    "ts": ("user,ts,page\nu,30,b\nu,10,a\n", {}, ["ab"]),
    "serial days": ("date,state\n45300,a\n45301,b\n45303,c\n", {}, ["ab.c"]),
    "serial months": ("date,state\n43496,a\n43524,b\n43555,c\n43616,d\n", {}, ["abc.d"]),
    "serial trading days": ("date,state\n45295,a\n45296,b\n45299,c\n", {}, ["abc"]),
    "serial hours": ("date,x\n45300,a\n45300.0416666667,b\n45300.125,c\n", {}, ["ab.c"]),
    "a total under numbers": ("x\n5\n7\n5\nTotal\n", {}, ["575"]),
    "bare spells": ("(S,2)-(M,1)\n(S,1)-(D,2)\n", {}, ["SSM", "SDD"]),
    "Audacity phrases": ("0.00\t1.00\tlong call\n1.00\t2.00\tB\n", {}, ["long call/B"]),
    "months alone": ("month,state\n11,a\n12,b\n1,c\n2,d\n", {}, ["abcd"]),
    "days alone": ("day,state\n30,a\n31,b\n1,c\n2,d\n", {}, ["abcd"]),
    "days of a study": ("id,day,state\n1,365,b\n1,0,a\n2,0,c\n2,365,d\n", {}, ["ab", "cd"]),
    "a duration, newest first": (
        "date,state,wait_time\n2020-01-02,b,5\n2020-01-01,a,9\n",
        {},
        ["ab"],
    ),
    "paths with spaces": (
        "paid search;paid search;web\nweb;paid search;paid search\n",
        {},
        ["paid search/paid search/web", "web/paid search/paid search"],
    ),
    "hours alone": ("id,hour,state\n1,22,a\n1,23,b\n1,0,c\n2,23,a\n2,0,d\n", {}, ["abc", "ad"]),
    "am and pm": ("time,stage\n11:00 PM,a\n11:30 PM,b\n12:00 AM,c\n", {"time": "time"}, ["abc"]),
    "a clock asked for": ("time,stage\n10:00,c\n9:58,a\n9:59,b\n", {"time": "time"}, ["abc"]),
    "parts asked for": (
        "d,c,x\n2024-01-02,06:02:01,b\n2024-01-01,07:10:00,a\n",
        {"time": "c,d"},
        ["ab"],
    ),
    "unknown parts": ("run,rep,x\n2,1,c\n1,2,b\n1,1,a\n", {"time": "run,rep"}, ["abc"]),
    "onsets in ms": ("onset_ms,offset_ms,label\n100,150,a\n200,250,b\n500,550,c\n", {}, ["abc"]),
    "two ids": (
        "bird,bout,syllable\nx,1,a\nx,1,b\nx,2,c\ny,1,d\n",
        {"id": "bird,bout"},
        ["ab", "c", "d"],
    ),
    "clicks": (
        "u,p\n1,home\n1,cart\n2,faq\n2,shop\n",
        {"column": "p", "id": "u"},
        ["home/cart", "faq/shop"],
    ),
    "songs of one bird": ("bird,song\nb1,iabcabcabc\nb1,iiabcab\n", {}, ["iabcabcabc", "iiabcab"]),
    "short songs": ("file,song\n1.wav,iabcd\n2.wav,iabc\n", {}, ["iabcd", "iabc"]),
    "spells": ("id,seq\n1,S/2-M/1\n2,S/3\n", {}, ["SSM", "SSS"]),
    "Audacity": ("0.5\t0.9\tB\n0.1\t0.35\tA\n1.1\t1.3\tA\n", {}, ["ABA"]),
    "bare dates": (
        "2020-01-01,dry\n2020-01-02,wet\n2020-01-04,wet\n",
        {"column": "2"},
        ["dry/wet/./wet"],
    ),
    "KNMI": (
        "# SOURCE: KNMI\n# RH : rain, in 0.1 mm\n# STN,YYYYMMDD,   RH\n\n"
        " 260,20200101, 0\n 260,20200103, 4\n 260,20200104, 0\n",
        {"column": "RH", "breaks": [0]},
        ["0.10"],
    ),
    "hash and spaces": ("# t state\n1 a\n2 b\n3 a\n", {}, ["aba"]),
    "facts above": (
        "Station,Leeds\nHeight,50\ndate,rain\n2020-01-01,0\n2020-01-02,1\n",
        {},
        ["01"],
    ),
    "years of two digits": ("year,state\n98,a\n99,b\n00,c\n02,d\n", {}, ["abc.d"]),
    "a closing remark": ("id,state\na,x\na,y\nEnd of report\n", {}, ["xy"]),
    "total in a label": ("id,state\na,Total loss\na,x\nTotal,2\n", {}, ["Total loss/x"]),
    "a missing record": ("id,sequence\n1,0110\n2,NA\n3,0101\n", {}, ["0110", "", "0101"]),
    "codons as states": ("state\nAAC\nGTT\nAAC\n", {}, ["AAC/GTT/AAC"]),
    "a title and no header": ("Log\na,b\nx,y\n", {"header": False, "column": "2"}, ["by"]),
    "pivoted visits": ("id,week0,week12,week2,week4\nx,a,d,b,c\n", {}, ["abcd"]),
    "a hypnogram": ("time,duration,stage\n0,30,a\n30,90,b\n120,30,c\n", {}, ["abc"]),
    "an index beside dates": ("index,date,state\n0,2024-01-02,b\n1,2024-01-01,a\n", {}, ["ab"]),
    "seconds since 1970": ("click_time,state\n1700000009,b\n1700000002,a\n", {}, ["ab"]),
    "a panel": ("pid,year,state\n1,2001,a\n1,2002,b\n2,2003,c\n", {}, ["ab", "c"]),
    "blocks in a record, newest first": (
        "id,step,season,state\nx,4,hot,d\nx,3,hot,c\nx,2,cold,b\nx,1,cold,a\n",
        {},
        ["abcd"],
    ),
    "grouped by symbol": (
        "call,time\na,0.1\na,0.7\na,1.4\nb,0.3\nb,0.9\nc,0.5\nc,1.2\n",
        {},
        ["abcabca"],
    ),
    "total as a state": ("state,day\nnone,1\npartial,2\ntotal,3\n", {}, ["none/partial/total"]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_tables_of_many_kinds(read, kind):
    text, options, expected = KINDS[kind]
    assert read(text, "a.csv", **options) == expected


def test_a_clock_does_not_sort_without_the_date_beside_it(read):
    text = "date,time,syllable\n2024-04-02,06:00:01,c\n2024-04-01,07:10:03,b\n2024-04-01,07:10:01,a"
    with pytest.raises(ValueError, match="--time all the parts"):
        read(text, "a.csv", time="time")
    assert read(text, "a.csv", time="date,time") == ["abc"]


@pytest.mark.parametrize(
    ("steps", "cells"),
    [
        ("m11,m12,m1,m2", "abcd"),
        ("3,4,1,2", "abcd"),
        ("t-4,t-3,t-2,t-1", "abcd"),
        ("t2,t1,t4,t3", "badc"),
        ("2005,2004,2003,2001", "dcba"),
        ("2020-01-04,2020-01-03,2020-01-02,2020-01-01", "dcba"),
        ("1/1/2020,1/13/2020,1/2/2020,1/3/2020", "adbc"),
        ("01/01/2020,02/01/2020,01/02/2020,02/02/2020", "abcd"),
        ("Sep,Oct,Nov,Dec", "abcd"),
        ("Jan,Mar,May,Nov", "abcd"),
        ("day30,day7,day2,day1", "abcd"),
    ],
)
def test_the_steps_of_a_wide_table_are_read_in_the_order_of_time(read, steps, cells):
    assert read(f"id,{steps}\np,{','.join(cells)}\nq,a,a,a,a\n", "a.csv") == ["abcd", "aaaa"]


def test_sampling_weights_are_kept(load):
    assert load(KINDS["mvad"][0], "a.csv").weights.tolist() == [0.33, 0.57]


def test_a_frame_has_the_layout_of_its_file(load):
    frame = pd.read_csv(io.StringIO(XES), parse_dates=["time:timestamp"])
    assert jv.io.Dataset.of(frame).layout == load(XES, "a.csv").layout


def test_a_numbered_list_among_titles_is_no_table(read):
    channels = "Channel 1,EEG\nChannel 2,EEG\nChannel 3,EEG\n\n"
    assert read(channels + "epoch,stage\n1,W\n2,R\n3,W\n", "a.csv") == ["WRW"]


@pytest.mark.parametrize(
    ("text", "message", "advice", "expected"),
    [
        (
            "bird,weight,song\nx,15,abbbab\ny,16,bbaaab\n",
            "--weight none",
            {"weight": "none"},
            ["abbbab", "bbaaab"],
        ),
        (
            "date,time,x\n2024-01-01,23:30,a\n2024-01-01,00:00,b\n",
            "--time none",
            {"time": "none"},
            ["ab"],
        ),
        (
            "who,when,what\n1,1,a\n1,2,a\n1,3,a\n\nid,time,state\n2,1,b\n2,2,c\n",
            "'1,1,a' stand above the header",
            {"column": "state"},
            ["bc"],
        ),
        ("id,Apr,Feb,Mar\np,c,a,b\n", "out of order.*A,B,C", {"column": "Feb,Mar,Apr"}, ["abc"]),
        ("11,1,2\n12,2\n13,1,1\n14,2,1\n", "--column", {"column": "2:"}, ["12", "2", "11", "21"]),
        ("2 1 2\n1 2\n2 1 1\n2 2 1\n", "--column", {"column": "2:"}, ["12", "2", "11", "21"]),
        (",s1,s2\n2020-01-01,a,b\n2020-01-03,b,b\n", "--column NAME", {"column": "s1"}, ["ab"]),
        ("day,T,x\n1,2,b\n1,1,a\n", "measurement", {"time": "day,T"}, ["ab"]),
        ("bird,freq,song\nx,3400,abbbab\n", "--weight none", {"weight": "none"}, ["abbbab"]),
        ("speaker,event\nA,q\nB,r\nA,q\nB,s\n", "--id none", {"id": "none"}, ["qrqs"]),
        ("id,weight,seq\nx,15,abbbab\n", "--weight none", {"weight": "none"}, ["abbbab"]),
        (
            "subject,weight,t1,t2\n1,71.5,a,b\n2,80.1,b,b\n",
            "--weight none",
            {"weight": "none"},
            ["ab", "bb"],
        ),
        (
            "ticket,time,activity\nT1,1,a\nT2,2,a\nT1,3,b\nT2,4,c\n",
            "'ticket' could divide the rows",
            {"id": "ticket"},
            ["ab", "ac"],
        ),
        (
            "bird,wav,onset,syllable\nx,1,0.1,a\nx,1,0.5,b\nx,2,0.2,c\nx,2,0.6,d\n",
            "'bird', 'wav' could divide",
            {"id": "bird,wav"},
            ["ab", "cd"],
        ),
        (
            "id,step,arm,state\nx,1,L,a\nx,1,R,c\nx,2,L,b\nx,2,R,d\n",
            "'id', 'arm' could divide",
            {"id": "id,arm"},
            ["ab", "cd"],
        ),
        ("id,page,dwell_time\nx,a,12\nx,b,3\nx,c,40\n", "duration", {"time": "none"}, ["abc"]),
        (
            "page,time\na,3.2\nb,1.1\na,7.5\nc,0.4\nb,2.6\na,0.9\n",
            "duration",
            {"time": "none"},
            ["abacba"],
        ),
        ("spike_time,x\n0.5,b\n0.2,a\n", "--time NAME", {"time": "spike_time"}, ["ab"]),
        ("step,time,x\n1,12.5,a\n2,3.1,b\n3,40,c\n", "--time NAME", {"time": "step"}, ["abc"]),
        (
            "edit_date,visit_date,x\n2021-05-03,2020-01-01,a\n2021-05-01,2020-01-02,b\n",
            "different orders",
            {"time": "visit_date"},
            ["ab"],
        ),
        (
            "week,saved,state\n1,2021-05-03,a\n2,2021-05-01,b\n",
            "different orders",
            {"time": "week"},
            ["ab"],
        ),
        (
            "week,saved,state\n3,2021-05-02,c\n2,2021-05-03,b\n1,2021-05-01,a\n",
            "different orders",
            {"time": "week"},
            ["abc"],
        ),
        ("b1: abbbab\nb2: bbaaab\n", "--column NAME", {"column": "2"}, ["abbbab", "bbaaab"]),
        ("id,seq,x\n1,1,a\n1,2,b\n", "--column NAME", {"column": "x"}, ["ab"]),
        (
            "id,n,sequence\na,5,abbab\nb,4,bbaa\n",
            "--weight none",
            {"weight": "none"},
            ["abbab", "bbaa"],
        ),
        ("read,class\nACGT,0\nTTGA,1\n", "--column NAME", {"column": "read"}, ["ACGT", "TTGA"]),
        (
            "date,state,rain\n2020-01-01,WA,0\n2020-01-02,WA,1\n",
            "--column",
            {"column": "rain"},
            ["01"],
        ),
        (
            "date,time,x\n2024-01-01,07:10,a\n2024-01-01,07:10,b\n2023-01-01,07:10,c\n",
            "--time none",
            {"time": "none"},
            ["abc"],
        ),
        ("time,x\n07:10:01,a\n07:10:09,b\n06:02:00,c\n", "--time none", {"time": "none"}, ["abc"]),
        (
            "bird,bout,x\nb,1,a\nb,2,b\nc,1,c\nc,1,d\n",
            "--id A,B",
            {"id": "bird,bout"},
            ["a", "b", "cd"],
        ),
        ("step,x\n1,a\n2,b\n999999999999,c\n", "--no-gaps", {"gaps": False}, ["abc"]),
        ("0 410 s\n410 980 k\n980 1500 a\n", "--column NAME", {"column": "3"}, ["ska"]),
        ("1 0\n2 1\n3 1\n4 0\n", "--column NAME", {"column": "2"}, ["0110"]),
        ("AAC\nGTT\nCGA\n", "--split none", {"split": "none"}, ["AAC/GTT/CGA"]),
        (
            "home cart pay\nhome pay\n",
            "--split space",
            {"split": "space"},
            ["home/cart/pay", "home/pay"],
        ),
    ],
)
def test_the_advice_in_a_refusal_gives_the_right_reading(read, text, message, advice, expected):
    with pytest.raises(ValueError, match=message):
        read(text, "a.csv")
    assert read(text, "a.csv", **advice) == expected
