"""What stands above, below or beside the data is never read in their place, or as part of them."""

import numpy as np
import pandas as pd
import pytest

import jaxvlmc as jv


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


@pytest.mark.parametrize("data", ["weather\na\nb\na\na\n", "id,t1,t2\nann,a,b\nbob,a,a\ncy,b,a\n"])
def test_a_summary_does_not_replace_the_data(read, data):
    with pytest.raises(ValueError, match=r"above the header|second table"):
        read(data + "\nweather,n\na,3\nb,1\n", "a.csv")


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
    sentences += [[("#", "N"), ("\\", "Q")]]
    rows = [[mark.join(pair) + "\n" for pair in s] for s in sentences]
    text = "\n".join(map("".join, rows))
    with pytest.raises(ValueError, match="--record-separator"):
        read(text, column=2)
    assert read(text, column=2, record_separator="\\n\\n") == ["DQNQ", "PV", "NQ"]
    assert read(text, column=2, record_separator="none") == ["DQNQPVNQ"]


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


def test_a_key_above_the_table_may_explain_the_column_that_is_asked_for(read):
    key = '"Low:","10","counts"\n"Mid:","20","counts"\n"High:","40","counts"\n"Wake:","1 is"\n\n'
    assert read(key + '"Line","Wake"\n1,0\n2,1\n3,1\n', "a.csv", column="Wake") == ["011"]


def test_lines_can_be_skipped_by_their_number(read):
    text = "* Station 7\n* Column 3: rain\n5.67 51.97\n1976 1 0.0\n1976 2 8.6\n1976 3 0.2\n"
    with pytest.raises(ValueError, match="--skip"):
        read(text, column=3, breaks=[0], header=False, id="none")
    assert read(text, column=3, breaks=[0], skip=3) == ["011"]
    for skip, cause in (6, "empty below"), (99, "empty below"), (-1, "number of lines"):
        with pytest.raises(ValueError, match=cause):
            read(text, skip=skip)


def test_a_row_of_units_in_brackets_is_skipped(read):
    text = "Debut,Stade,Duree\n[],[],[s]\nt0,W,30\nt1,N1,60\nt2,W,90\n"
    assert read(text, "a.csv", column="Stade") == ["W/N1/W"]


def test_flags_and_remarks_after_readings(read):
    text = "year  month  rain\n2017  11  48.4\n2017  12  81.9*  Provisional\n2018  2  9.1#\n"
    assert read(text, column="rain", breaks=[50]) == ["01.0"]
    with pytest.raises(ValueError, match="more cells"):
        read("year month state\n2017 11 dry\n2017 12 very wet\n", column="state")


def test_tabs_may_align_the_columns(read):
    text = "start\tactivity\t\tplace\n1.5\t\tSleep\t\t\tBed\n2.5\t\tBreakfast\tKitchen\n"
    assert read(text, column="activity") == ["Sleep/Breakfast"]
    with pytest.raises(ValueError, match="more cells"):  # a blank cell could be any of them
        read(text + "3.5\t\t\t\tBed\n", column="activity")


@pytest.mark.parametrize("label", ["two\nlines", "ends\n", "with\ttab", 'say "a"'])
def test_a_cell_in_quotes_may_hold_anything(read, label):
    quoted = '"' + label.replace('"', '""') + '"'
    text = f"note\tstate\n{quoted}\ta\nplain\tb\n{quoted}\ta\n"
    assert read(text, "a.tsv", column="state") == ["aba"]


@pytest.mark.parametrize(
    ("text", "advice", "expected"),
    [
        ("79976 0 0 1\n65037 1 1 0\n71633 1 1 1\n", {"column": "2:"}, ["001", "110", "111"]),
        ("1,7.5e+06,1\n7.5e+06,7.6e+06,1\n7.6e+06,7.7e+06,2\n", {"column": 3}, ["112"]),
        ("6700\n9900\n13900\n20100\n25000\n", {"bin_width": 5000}, ["11011"]),
    ],
)
def test_long_numbers_that_never_recur_are_no_symbols(read, text, advice, expected):
    with pytest.raises(ValueError, match="--" + next(iter(advice)).replace("_", "-")):
        read(text)
    assert read(text, **advice) == expected


def test_spans_of_samples_may_be_written_as_floats(read):
    assert read("1.0,7500.0,1.0\n7501.0,15000.0,1.0\n15001.0,22500.0,2.0\n") == ["112"]


def test_stations_may_be_known_only_by_their_latitude(read):
    rows = (
        f"2024-01-0{day},{lat},{s}\n" for day in (1, 2) for lat, s in ((52.1, "a"), (48.5, "b"))
    )
    text = "date,lat,weather\n" + "".join(rows)
    with pytest.raises(ValueError, match="'lat' could divide"):
        read(text, "a.csv")
    assert read(text, "a.csv", id="lat") == ["aa", "bb"]


@pytest.mark.parametrize(
    "length", ["T= 6", "T: 6", "n = 6", "N=6", "M= 2\nT= 6", "x =", "#1", "====="]
)
@pytest.mark.parametrize("mark", [" ", "", "\n"])
def test_a_length_above_the_symbols_is_a_title(read, length, mark):
    assert read(f"{length}\n{mark.join('011011')}\n") == ["011011"]


def test_labels_may_look_like_lengths(read):
    assert read("k=1\nk=2\nk=1\n") == ["k=1/k=2/k=1"]
    assert read("k=1\nnone\nk=1\nnone\n") == ["k=1/none/k=1/none"]


@pytest.mark.parametrize("caption", ["N 4", "2024-01-05"])
def test_a_caption_above_numbers_is_asked_about(read, caption):
    with pytest.raises(ValueError, match="--header"):
        read(f"{caption}\n1 2 2 1\n")
    assert read(f"{caption}\n1 2 2 1\n", header=True) == ["1221"]


def test_a_pitch_is_a_rival_of_the_only_other_column(read):
    with pytest.raises(ValueError, match="--column NAME"):
        read("freq,start,dur\n219.01,77,19\n164.4,100,20\n")


def test_a_path_and_its_count_are_not_two_steps(read, load):
    text = "V1,V2\na-b-b,22\na-c,3\n"
    with pytest.raises(ValueError, match="--column NAME"):
        read(text, "a.csv")
    assert load(text, "a.csv", column="V1", weight="V2").weights.tolist() == [22, 3]


@pytest.mark.parametrize("options", [{}, {"column": "state"}])
@pytest.mark.parametrize("text", ['[\n {\n "state" : "a"\n }\n]', '{"state": "a"}\n{"state": "b"}'])
def test_json_objects_are_refused(read, text, options):
    with pytest.raises(ValueError, match="JSON objects"):
        read(text, **options)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("Version,1\nSession,1\nRun,1\n\nday,state\n1,a\n2,b\n", {}, ["ab"]),
        ("Station,Oxford\nLat,51.7\nLon,-1.2\nHeight,63\n\nday,state\n1,a\n2,b\n", {}, ["ab"]),
        ("state,X\nCity,x\nState,y\nState,x\n", {"column": "state"}, ["City/State/State"]),
        ("A\n???\nB\nA\n", {}, ["A/???/B/A"]),
        ("Ch1,EEG\nCh2,EOG\nCh3,EMG\n\nepoch,stage\n1,W\n2,R\n", {}, ["WR"]),
        ("page,event\nhome,a\naccount,event\nhome,a\n", {"column": "event"}, ["a/event/a"]),
        ("id,state\n1,a\n1,b\n\n2,a\n2,b\n\n3,c\n", {}, ["ab", "ab", "c"]),
        ("id,state\nann,a\nann,b\n\nbob,c\n", {"id": "id"}, ["ab", "c"]),
        ("i a d b d d\nj d a a b\ni b b a\n", {}, ["iadbdd", "jdaab", "ibba"]),
        ("t1,t2\n[C],[S]\na,b\nb,a\n", {"column": "t1:t2"}, ["[C]/[S]", "a/b", "b/a"]),
        ("epoch stage\n1 W\n# R\n2 R\n3 R\n", {}, ["WRR"]),
        ('"id" "note" "state"\n1 " " "a"\n1 "x\ny" "b"\n', {"column": "state"}, ["ab"]),
        ("id,state\n1,'x'\n1,'a'\n1,'b'\n", {"missing": "'x'"}, [".ab"]),
        ("id,t1,t2\np,a,b\n" + "\n" * 99 + "q,b,b\n", {}, ["ab", "bb"]),
    ],
)
def test_what_only_resembles_an_aside(read, text, options, expected):
    assert read(text, **options) == expected


@pytest.mark.parametrize(
    ("text", "mark"),
    [
        ("state\na\nb\n\nb\na\n", "\n\n"),
        ("state\na\nb\n*\nb\n\na\n", "*"),
        ('x,state\n1,a\n2,b\n"*",""\n3,b\n\n4,a\n', "*"),
        ("x|state\n*|*\n1|a\n2|b\n*|\n3|b\n4|a\n*\n", "*"),
        ("time,state\n[s],[-]\n\n1,a\n2,b\n\n1,b\n2,a\n", "\n\n"),
    ],
)
def test_a_row_can_end_a_record(read, text, mark):
    assert read(text, column="state", record_separator=mark) == ["ab", "ba"]


def test_a_frame_has_rows_to_skip_and_to_end_records():
    frame = pd.DataFrame({"token": list("xab.ba"), "size": [0, 1, 1, None, 1, 1]})
    dataset = jv.io.read_sequences(frame, column="token", skip=1, record_separator=".")
    assert [record.tolist() for record in dataset.records] == [[0, 1], [1, 0]]


def test_a_last_column_of_counts_is_no_step(read, load):
    text = "0;0;0;1;158\n0;0;0;2;352\n0;1;2;0;62\n0;0;0;1;7\n"
    with pytest.raises(ValueError, match="--weight"):
        read(text)
    assert load(text, column="1:4", weight=5).weights.tolist() == [158, 352, 62, 7]


def test_traces_may_all_begin_with_one_activity(read):
    assert read("a,b,d,e\na,d,c\na,c,d,e,b\n", "a.csv") == ["abde", "adc", "acdeb"]


def test_a_pasted_record_may_begin_amid_a_line(read):
    lines = [("MKLVEQ" * 10)[:width] for width in (44, 58, 58, 58, 29)]
    with pytest.raises(ValueError, match="wrapped at 58"):
        read("\n".join(lines))
    assert read("\n".join(lines), record_separator="none") == ["".join(lines)]


@pytest.mark.parametrize("units", ["mm,C", "mm,", ",C"])
def test_units_are_skipped_where_no_column_is_a_time(read, units):
    assert read(f"rain,temp\n{units}\n0,4\n1,7\n1,5\n", column="rain") == ["011"]


def test_a_wide_table_may_begin_with_a_row_of_words(read):
    assert read("t1,t2,t3\nW,W,R\n1,2,2\n2,1,1\n") == ["WWR", "122", "211"]


def test_hidden_and_seen_letters_are_two_columns(read):
    text = "H x\nH z\nL y\nH x\nL z\n"
    with pytest.raises(ValueError, match="--column"):
        read(text)
    assert read(text, column=2) == ["xzyxz"]


@pytest.mark.parametrize("form", ["2014-1-{}", "2014/01/{}"])
def test_dates_need_no_padding_to_be_known(read, form):
    rows = [f"{form.format(day)},{day % 2}" for day in (12, 13, 15, 16)]
    assert read("\n".join(["PST,wet", *rows]), column="wet") == ["01.10"]


def test_a_process_is_not_taken_for_a_record(read):
    log = "time,pid,event\n1,148,a\n2,222,b\n3,148,b\n4,35,a\n"
    with pytest.raises(ValueError, match="--id none"):
        read(log)
    assert read(log, id="none") == ["abba"]
    assert read(log, id="pid") == ["ab", "b", "a"]


def test_numbered_columns_may_stand_above_many_labels(read):
    rows = [[str(900 + (3 * i + j * j) % 11) for j in range(5)] for i in range(4)]
    assert read("\n".join(map(",".join, [list("12345"), *rows]))) == list(map("/".join, rows))


def test_a_first_row_with_a_label_of_its_own_is_no_row_of_units(read):
    text = "choice,rt,reward\nx,timeout,none\nl,400,0\nr,380,1\n"
    assert read(text, column="choice") == ["xlr"]


def test_trials_numbered_by_block_skip_no_steps(read):
    assert read("trial,state\n101,L\n102,R\n201,R\n202,L\n") == ["LRRL"]


@pytest.mark.parametrize("label", ["win-win", "very very good", "#ffffff"])
def test_a_label_may_repeat_its_parts_in_a_long_table(read, label):
    assert read(f"id,result\n1,{label}\n1,draw\n2,draw\n") == [f"{label}/draw", "draw"]
