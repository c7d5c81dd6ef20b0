import bz2
import datetime
import gzip
import io
import lzma
import re
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

import jaxvlmc as jv
from jaxvlmc.io import options

RNG = np.random.default_rng(0)
BITS = "".join(RNG.choice(list("01"), 200))
WEATHER = RNG.choice(["dry", "wet"], 40).tolist()
PROSE = "it was the best of times it was the worst of times it was the age of wisdom and of folly "
PROSE += "we had everything before us we had nothing"


def gzipped(content):
    """Without a time stamp, which would give each worker other test names."""
    return gzip.compress(content, mtime=0)


@pytest.mark.parametrize(
    "text",
    [
        "0101",
        "0101\r\n",
        "0101\r",
        "\ufeff0101\n\n",
        "0 1 0 1",
        "0,1,0,1,\n",
        "0; 1; 0; 1",
        "0\t1\t0\t1",
        "0>1>0>1",
        "0\n1\n\n0\n1\n",
        "0.0\n1.0\n0.0\n1.0\n",
        "0.000e+00\n1.000e+00\n0.000e+00\n1.000e+00\n",
        "rain\n0\n1\n0\n1\n",
        '"x"\n"0"\n"1"\n"0"\n"1"\n',
        "# seed 4\n0101\n# end\n",
        "```text\n0101\n```\n",
        "0\n1\n0\n1\n\x1a",
        "[0, 1, 0, 1]",
        '[\n  "0",\n  "1",\n  "0",\n  "1"\n]\n',
    ],
)
@pytest.mark.parametrize("name", ["data.txt", "data.csv"])
def test_one_record_however_it_is_saved(read, text, name):
    assert read(text, name) == ["0101"]


@pytest.mark.parametrize(
    "text",
    ["001\n10\n", "0 0 1\n1 0\n", "0,0,1\n1,0\n", "[[0,0,1],[1,0]]", "[0,0,1]\n[1,0]\n"],
)
def test_a_record_on_each_line(read, text):
    assert read(text) == ["001", "10"]


@pytest.mark.parametrize("joint", ["\n", " ", ",", ", ", " > ", "->", "-", "|"])
@pytest.mark.parametrize("title", ["", "Weather in Leeds, 2020\n\n", "state\n"])
def test_words(read, joint, title):
    assert read(title + joint.join(WEATHER)) == ["/".join(WEATHER)]


def test_labels_may_hold_spaces_and_hyphens(read):
    states = RNG.choice(["paid search", "organic search", "e-mail", "direct"], 40).tolist()
    for joint in ("\n", " > ", ","):
        assert read(joint.join(states)) == ["/".join(states)]


def test_thousands_of_short_lines_are_records(read):
    lines = ["".join(RNG.choice(list("01"), size)) for size in RNG.integers(3, 8, 3000)]
    assert read("\n".join(lines)) == lines


def test_long_strings_of_characters(read):
    assert read(f"My first sample\n{BITS}") == [BITS]
    assert read(f"{BITS[:90]} {BITS[90:]}\n") == [BITS]
    assert read(f"{BITS[:90]}>{BITS[90:150]} {BITS[150:]}\n") == [BITS[:90], BITS[90:]]
    assert read(f">{BITS[:90]}\n>{BITS[90:]}\n") == [BITS[:90], BITS[90:]]
    assert read("abab\nba/b\na", record_separator="/") == ["ababba", "ba"]


def test_signs_are_characters(read):
    assert read("+--+-+\n---+---\n") == ["+--+-+", "---+---"]


@pytest.mark.parametrize("count", [2, 3, 600])
def test_wrapped_lines_are_one_record(read, count):
    def wrapped(width):
        return [BITS[:width]] * (count - 1) + [BITS[:20]]

    assert read("\n".join(wrapped(60))) == ["".join(wrapped(60))]
    assert read("\n".join(wrapped(60)), split="chars") == wrapped(60)
    with pytest.raises(ValueError, match=r"--split chars.*--record-separator none"):
        read("\n".join(wrapped(100)))
    assert read("\n".join(wrapped(100)), split="chars") == wrapped(100)
    assert read("\n".join(wrapped(100)), record_separator="none") == ["".join(wrapped(100))]


@pytest.mark.parametrize("width", [32, 40, 150, 200])
def test_two_full_lines_show_any_width_of_wrapping(read, width):
    lines = [BITS[:width], BITS[:width], BITS[:20]]
    with pytest.raises(ValueError, match=f"wrapped at {width} characters"):
        read("\n".join(lines))
    assert read("\n".join(lines), record_separator="none") == ["".join(lines)]
    assert read("\n".join(lines), split="chars") == lines
    assert read("\n".join(lines[1:])) == lines[1:]


@pytest.mark.parametrize("head", ["", "id,sequence\nx,"])
def test_other_characters_among_bases_are_asked_about(read, head):
    run = "ACGTTGCAAGCTTCGA"
    text = f"{head}{run}R{run.lower()}NY\n"
    with pytest.raises(ValueError, match=r"bases but hold \['R', 'Y'\].*--missing"):
        read(text)
    assert read(text, missing=["R", "Y"]) == [f"{run}.{run}.."]
    assert read(f"{head}{run}M\n", alphabet="ACGTM") == [f"{run}M"]
    assert read(f"{head}{run}M\n", split="chars") == [f"{run}M"]


def test_a_count_above_bases_is_no_record(read):
    lines = ["ACGTTGCAAGCTTCGAT", "TTGCAAGCTTCGAACGT"]
    with pytest.raises(ValueError, match="--skip"):
        read("\n".join(["2", *lines]))
    assert read("\n".join(["2", *lines]), skip=1) == lines


@pytest.mark.parametrize("count", [2, 600])
def test_full_lines_of_a_customary_width_may_be_wrapped(read, count):
    text = f"{BITS[:60]}\n" * count
    with pytest.raises(ValueError, match="wrapped at 60 characters"):
        read(text)
    assert read(text, split="chars") == [BITS[:60]] * count
    assert read(text, record_separator="none") == [BITS[:60] * count]
    assert read(f"{BITS[:100]}\n" * count) == [BITS[:100]] * count


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
@pytest.mark.parametrize("footer", ["Source: the roof", "Total,3", "Total 3", "(3 rows)"])
@pytest.mark.parametrize("top", ["", "state\n"])
@pytest.mark.parametrize("labels", [["dry", "wet", "dry"], ["10", "2", "10"]])
def test_a_footer_under_one_column_is_skipped(read, load, labels, top, footer, name):
    text = top + "\n".join([*labels, footer])
    assert read(text, name) == ["/".join(labels)]
    assert f"skipped {footer!r} below the data" in load(text, name).layout


def test_a_closing_remark_is_not_a_symbol(read):
    remark = "Data from the survey"
    assert read(f"id,state\n1,a\n1,b\n2,b\n\n{remark}\n", "a.csv") == ["ab", "b"]
    with pytest.raises(ValueError, match="could be a note or data"):
        read(f"dry\nwet\ndry\n{remark}\n")
    assert read(f"dry\nwet\ndry\n{remark}\n", split="none") == [f"dry/wet/dry/{remark}"]


def test_a_last_line_that_may_be_data_is_kept(read):
    assert read("none\npartial\nnone\ntotal\n") == ["none/partial/none/total"]
    assert read("a a note:on\nnote:off a a\n") == ["a/a/note:on", "note:off/a/a"]
    assert read("0\n1\nsum\n", alphabet=["0", "1", "sum"]) == ["0/1/sum"]
    assert read("a a b\n# a b\n", alphabet="ab#") == ["aab", "#ab"]


@pytest.mark.parametrize("count", [2, 20_000])
@pytest.mark.parametrize("header", ["", "path\n"])
def test_a_separator_in_the_last_row_counts(read, header, count):
    text = header + "home\ncart\n" * count + "home > cart\n"
    assert read(text, "a.csv") == ["home", "cart"] * count + ["home/cart"]


@pytest.mark.parametrize("count", [1, 6000])
def test_a_word_among_records_is_found_anywhere(read, count):
    with pytest.raises(ValueError, match="'rest' stands among"):
        read(f"{BITS}\n" * count + "rest\n" + f"{BITS}\n" * count)


def test_prose_needs_a_choice(read):
    with pytest.raises(ValueError, match="--split chars, --split space"):
        read(PROSE)
    assert read(PROSE, split="chars") == read(PROSE, alphabet=sorted(set(PROSE))) == [PROSE]
    assert read(PROSE, split="space") == [PROSE.replace(" ", "/")]


def test_a_rare_first_word_may_be_a_header(read):
    text = "\n".join(["snow", *WEATHER])
    with pytest.raises(ValueError, match="--header or --no-header"):
        read(text)
    assert read(text, header=True) == ["/".join(WEATHER)]
    assert read(text, header=False) == ["/".join(["snow", *WEATHER])]


def test_a_short_first_record_is_never_taken_for_a_title(read):
    assert read("bb\naaaaaaaaaaaa\n") == ["bb", "a" * 12]
    assert read("b\na\na\n") == ["baa"]


def test_missing_values(read, load):
    assert read("dry NA wet nan") == read("dry <NA> wet <NA>") == ["dry/./wet/."]
    assert "NA, nan read as missing" in load("dry NA wet nan").layout
    assert read("dry NA wet", alphabet=["dry", "wet", "NA"]) == ["dry/NA/wet"]
    assert read("1,,-1,-99", missing=["-99"]) == ["1/./-1/."]
    assert read("01?1", missing="?", missing_as="m") == ["01m1"]
    assert read('["NA", null, "x"]') == ["NA/./x"]
    with pytest.raises(ValueError, match="NA could be a code like EU"):
        read("EU NA EU NA")


@pytest.mark.parametrize("mark", [".", "?", "-", "None"])
def test_a_mark_among_numbers_may_be_a_missing_value(read, mark):
    text = f"id,t,state\n1,1,10\n1,2,{mark}\n1,3,20\n"
    with pytest.raises(ValueError, match="among numbers could be a missing value"):
        read(text, "a.csv")
    assert read(text, "a.csv", missing=[mark], missing_as="gap") == ["10/gap/20"]
    assert read(text, "a.csv", alphabet=["10", "20", mark]) == [f"10/{mark}/20"]


@pytest.mark.parametrize("mark", [".", "?", "-", "-99"])
def test_a_mark_among_words_may_be_a_missing_value(read, mark):
    text = f"stage\nW\n{mark}\nN1\nW\n"
    with pytest.raises(ValueError, match="among words could be a missing value"):
        read(text)
    assert read(text, missing=[mark], missing_as="gap") == ["W/gap/N1/W"]
    assert read(text, alphabet=["W", "N1", mark]) == [f"W/{mark}/N1/W"]
    assert read(f"we go {mark} we go\n", split="space") == [f"we/go/{mark}/we/go"]


def test_none_among_words_and_a_mark_among_letters_are_labels(read):
    assert read("state\nMild\nNone\nMild\n") == ["Mild/None/Mild"]
    assert read("syllable\na\n-\nb\na\n") == ["a-ba"]


@pytest.mark.parametrize(
    "classes",
    [
        ("1-2", "3-4"),
        ("age > 65", "age <= 65"),
        ("x > 0", "x = 0"),
        ("> 5", "< 5"),
        ("Stage 1", "Stage 2"),
    ],
)
def test_the_name_of_a_class_is_one_label(read, classes):
    labels = [classes[i] for i in (0, 1, 1, 0, 1)]
    assert read("\n".join(["state", *labels]), "a.csv") == ["/".join(labels)]
    assert read("\n".join(labels)) == read(",".join(labels), split=",") == ["/".join(labels)]
    data = jv.io.Dataset.of(labels)
    assert list(map(data.alphabet.decode, data.records)) == [labels]


@pytest.mark.parametrize("mark", ", ")
def test_a_list_of_three_digit_codes_is_no_number(read, mark):
    codes = ["200", "404", "200", "301", "200", "200"]
    assert read(f"{mark.join(codes)}\n{mark.join(codes[:2])}\n") == ["/".join(codes), "200/404"]


def test_a_tuple_on_each_line_is_no_state_and_duration(read):
    with pytest.raises(ValueError, match="--split none"):
        read("(0, 1)\n(1, 2)\n(0, 1)\n")
    assert read("(0,1)\n(1,2)-(0,1)\n") == ["0", "110"]
    assert read('id,sequence\np,"(a,2)"\nq,"(b,1)"\n', "a.csv") == ["aa", "b"]


def test_letter_case(read):
    with pytest.raises(ValueError, match="'Dry' and 'dry' differ only in letter case"):
        read("dry Dry wet")
    assert read("dry Dry wet", case="lower") == ["dry/dry/wet"]
    assert read("dry Dry wet", alphabet=["dry", "wet"]) == ["dry/dry/wet"]
    assert read("dry Dry wet", case="keep") == ["dry/Dry/wet"]
    assert read("abAB") == ["abAB"]


def test_numbers_are_cut_into_classes_closed_on_the_right(read, load):
    for text in ("0\n0.2\n2\nNaN\n2.5\n", "0 0.2 2 NA 2.5", "rain\n0\n0,2\n2\nNA\n2,5\n"):
        assert read(text, breaks=[0, 2]) == ["011.2"]
        with pytest.raises(ValueError, match=r"fraction [0-9][.,][0-9].*--breaks"):
            read(text)
    dataset = load("3\n-1\n", breaks=[0, 2], labels=["low", "mid", "high"])
    assert dataset.alphabet.labels == ("low", "mid", "high")
    assert dataset.records[0].tolist() == [2, 0]


@pytest.mark.parametrize(
    ("written", "code"),
    [
        *[("-9999", "-9999"), ("-9999.0", "-9999"), ("-99.90", "-99.9"), ("99,99", "99.99")],
        *[("-9.999E+03", "-9999"), ("-999.9000244140625", "-999.9"), ("-32768", "-32768")],
        *[("-999999.99", "-999999.99"), ("-3.4028234663852886e+38", "-3.4028235e+38")],
        *[("1e20", "1e+20"), ("9.969209968386869e+36", "9.96921e+36"), ("99999999", "99999999")],
    ],
)
def test_a_code_for_a_missing_reading_is_never_classed_unasked(read, written, code):
    text = f"day;rain\n1;0\n2;{written}\n3;T\n4;12\n"
    with pytest.raises(ValueError, match=re.escape(f"--missing={code},")):
        read(text, "a.csv", breaks=[0], missing=["T"])
    assert read(text, "a.csv", breaks=[0], missing=["T", code]) == ["0..1"]
    assert read(text, "a.csv", breaks=[0], missing=["T", "NA"]) == [f"0{int(float(code) > 0)}.1"]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_reading_on_a_break_stays_below_it_despite_rounding(dtype):
    rain = np.array([0.1, 0.1001, 0.1 + 0.2, 0.7, 0.7001, -999.9, 1e20], dtype)
    options = {"breaks": [0.1, 0.3, 0.7], "missing": ["-999.9", "1e20"]}
    dataset = jv.io.read_sequences(pd.DataFrame({"rain": rain}), **options)
    assert dataset.records[0].tolist() == [0, 1, 1, 2, 3, jv.MISSING, jv.MISSING]


def test_the_times_of_a_table_are_what_is_binned(read):
    spikes = "unit,time,amplitude\n1,0.1,3.2\n2,0.3,3.5\n1,0.4,3.1\n2,0.5,3.2\n"
    with pytest.raises(ValueError, match="--column NAME"):
        read(spikes, "a.csv", bin_width=0.1, id="unit")
    with pytest.raises(ValueError, match="'unit' could divide"):
        read(spikes, "a.csv", bin_width=0.1, column="time")
    assert read(spikes, "a.csv", bin_width=0.1, column="time", id="unit") == ["1001", "101"]
    assert read("neuron,time\n1,0.1\n2,0.3\n1,0.4\n", "a.csv", bin_width=0.1) == ["1001", "1"]
    trials = "trial,start_time,spike_times\n1,0,0.1\n1,0,0.3\n"
    assert read(trials, "a.csv", bin_width=0.1) == ["101"]


def test_seconds_since_1970_fall_in_their_own_bins(read):
    times = "".join(f"1700000000.{i:03}\n" for i in range(1000))
    assert read(times, bin_width=0.001) == ["1" * 1000]


def test_na_among_digits_is_one_gap(read):
    assert read("0110NA110NANA0110101\n") == ["0110.110..0110101"]
    assert read("0110NA110N1A0110101\n") == ["0110NA110N1A0110101"]
    assert read("0110NA110NANA0110101\n", split="chars") == ["0110NA110NANA0110101"]


def test_a_negative_zero_is_zero(read):
    assert read("state\n-0.0\n0.0\n-1.0\n-0\n", "a.csv") == ["0/0/-1/0"]


def test_a_label_with_a_dot_is_not_the_declared_one_without(read):
    with pytest.raises(ValueError, match=r"A1\.5"):
        read("state\nA1.5\nA15\nB\n", "a.csv", alphabet=["A15", "B"])


@pytest.mark.parametrize("part", ["id,t,state\n{0},1,a\n{0},2,b\n", ">{0}\nACGT\n", "0{0}011\n"])
def test_joined_files_may_each_begin_with_a_byte_order_mark(read, part):
    parts = [part.format(0), part.format(1)]
    assert read("".join("\ufeff" + each for each in parts)) == read("".join(parts))


def test_nines_among_numbers_of_their_size_are_measurements(read):
    assert read("day,tenths\n1,-99\n2,-80\n3,999\n4,700\n", "a.csv", breaks=[0]) == ["0011"]


def test_a_missing_label_may_be_written_as_a_float(read):
    assert read("day,state\n1,1.0\n2,-99.0\n3,0.0\n", "a.csv", missing=["-99"]) == ["1.0"]


def test_thousands_and_decimal_marks(read):
    assert read("x\n1,200.5\n999\n", breaks=[1000]) == ["10"]
    assert read("x\n1.200,5\n999\n", breaks=[1000]) == ["10"]
    with pytest.raises(ValueError, match="decimals or thousands"):
        read("x\n1,200\n999\n", breaks=[1000])
    assert read("x\n1,200\n999\n", breaks=[1000], decimal=".") == ["10"]
    assert read("x\n1.200E+03\n999\n", breaks=[1000]) == ["10"]


def test_event_times_are_binned(read):
    assert read("0.1 0.3 0.35 0.6\n2.0 2.2\n", bin_width=0.1) == ["101001", "101"]
    with pytest.raises(ValueError, match="bins or more, and the limit"):
        read("0 1e6", bin_width=1e-6)


FASTA = ">a first\nACgt\nNAC\n>b\nTRT\n"
FASTQ = "@a first\nACgtNAC\n+\n@IIIIII\n@b\nTRT\n+\n>II\n"


@pytest.mark.parametrize(
    "content",
    [
        FASTA,
        FASTQ,
        gzipped(FASTA.encode()),
        gzipped(FASTQ.encode()),
        lzma.compress(FASTA.encode()),
        bz2.compress(FASTQ.encode()),
        "Plate 4\n" + FASTA,
        f"```fasta\n{FASTA}```",
        "\ufeff\n" + FASTA.replace("\n", " \r\n\r\n"),
        "\ufeff\n" + FASTQ.replace("\n@b", "\n\n@b").replace("\n", "\r\n") + "\r\n",
        "; an old comment\n" + FASTA.replace("first", "é"),
    ],
)
def test_bases_are_folded_and_broken_at_ambiguity_codes(read, load, content):
    assert read(content) == ["ACGT.AC", "T.T"]
    assert load(content).names == ["a", "b"]


@pytest.mark.parametrize("start", [">x\n", ""])
def test_an_n_is_a_missing_base(load, start):
    dataset = load(start + "ACGTNACgt")
    assert dataset.records[0].tolist() == [0, 1, 2, 3, jv.MISSING, 0, 1, 2, 3]
    assert jv.fit(dataset, max_depth=2).stats["positions_used"] == 6  # all bases but the first two


def test_fasta_conventions(read):
    assert read("Downloaded today\n" + FASTA, "x.fa") == ["ACGT.AC", "T.T"]
    assert read(">a\nACN\n", alphabet="ACN") == ["ACN"]
    assert read(">a\nACN\n", alphabet="ac") == ["ac."]
    assert read(">a\nACac\n", case="keep") == ["ACac"]
    assert read(">p\nMKNLX*\n") == ["MKNL.."]


def test_qualities_follow_their_bases(load):
    dataset = load(FASTQ)
    assert dataset.qualities.dtype == np.uint8
    assert dataset.qualities[dataset.joined() != -1].tolist() == [31, *[40] * 6, 29, 40, 40]
    second = jv.io.Dataset.of(dataset, "TGCA", weights=[1, 2]).record("b")
    assert second.qualities[second.joined() != -1].tolist() == [29, 40, 40]
    assert load(FASTA).qualities is None


def test_one_record_can_be_chosen(load):
    dataset = load(FASTA)
    assert dataset.record("b").joined().tolist() == dataset.record(2).joined().tolist()
    assert dataset.record("b").joined().tolist() == [3, -2, 3, -1]
    with pytest.raises(ValueError, match="no record 'c'"):
        dataset.record("c")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        ("\ufeff \r\n", {}, "empty"),
        (gzipped(b""), {}, "empty"),
        ("NA\nNA\n", {}, "no symbols"),
        (RNG.bytes(500), {}, "not text"),
        (bytes(100), {}, "not text"),
        ("0101".encode("utf-16"), {}, "--encoding"),
        ("0101", {"encoding": "klingon"}, "name a known encoding"),
        (gzipped(BITS.encode())[:-9], {}, "damaged or cut short"),
        (lzma.compress(BITS.encode())[:-9], {}, "damaged or cut short"),
        (b"PK\x03\x04 cut short", {}, "not a sound .xlsx"),
        ("CLUSTAL W (1.83) multiple sequence alignment\n\na ACGT\n", {}, "Clustal.*FASTA"),
        (">a\n" + "ACGT" * 5 + "E\n", {}, r"look like bases but hold \['E'\]"),
        ('id,seq\n1,"(a,99999999999)"\n', {}, "the limit is"),
        (FASTQ[:-3], {}, "FASTQ file at line"),
        (">a\n" + "ACGT" * 10 + "1\n", {}, r"look like bases but hold \['1'\]"),
        (">a\nMKLVE\nSource: NCBI\n", {}, r"look like amino acids but hold \[':'\]"),
        (f"{BITS}\nEND\n", {}, "'END' stands among strings of digits"),
        (f"Bird 1\n{BITS}\nBird 2\n{BITS}\n", {}, "'Bird' stands among strings of digits"),
        ("[1, 2", {}, "not valid"),
        ("4 3\n2 1 2\n1 0\n3 1 1 0\n2 2 1\n", {}, "PAutomaC.*--column 2:"),
        ("[0 1 1 0]", {}, "not valid JSON"),
        ("['a', 'b', 'a']", {}, "not valid JSON"),
        ("c(0, 1, 1)", {}, "not valid JSON"),
        ("1 2 x", {"breaks": [1]}, "'x' in the data is not a number"),
        ("1 2", {"breaks": [2, 1]}, "increasing"),
        ("1 2", {"breaks": [1], "labels": ["a"]}, "make 2 classes"),
        ("1 2", {"labels": ["a"]}, "--breaks"),
        ("1 2", {"format": "xls"}, "--format xls"),
        ("cbdb", {"alphabet": "abc"}, "'d' at position 2"),
    ],
)
def test_refusals(read, content, options, message):
    with pytest.raises(ValueError, match=message):
        read(content, **options)


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def test_workbooks(read):
    days = [[datetime.date(2024, 1, day), rain] for day, rain in [(2, 1.234), (1, 0), (4, 9)]]
    rows = [["Rain at Leeds"], [], ["Date", "Rain"], *days]
    assert read(workbook(a=rows), "a.xlsx", breaks=[0, 2]) == ["01.2"]
    two = workbook(a=rows, Songs=[["state"], [1], [None], [2.0]])
    with pytest.raises(ValueError, match=r"--sheet.*'a', 'Songs'"):
        read(two, "a.xlsx")
    assert read(two, "a.xlsx", sheet="songs") == ["1.2"]


def test_another_encoding_can_be_named(read):
    assert read("été hiver été".encode("cp1252"), encoding="cp1252") == ["été/hiver/été"]


def test_limits(read, monkeypatch):
    for what in options.LIMITS:
        monkeypatch.setitem(options.LIMITS, what, 1000 if what == "characters" else 100)
    for content in (BITS * 6, gzipped(BITS.encode() * 6)):
        with pytest.raises(ValueError, match="characters or more, and the limit is 1,000"):
            read(content)
    for text in (" ".join(BITS), "\n".join(BITS), "id,state\n" + "a,0\n" * 60):
        with pytest.raises(ValueError, match="the limit is 100"):
            read(text)


def test_standard_input_is_read_without_pandas():
    script = "import sys, jaxvlmc; print(jaxvlmc.io.read_sequences('-'), 'pandas' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], input=FASTA.encode(), capture_output=True)
    assert done.stdout.strip() == b"records: 2; symbols: 8; gaps: 2; alphabet: A, C, G, T False"


def test_real_files(real_data):
    texts = jv.io.read_sequences(real_data / "folha_by_text.txt")
    assert str(texts) == "records: 40; symbols: 97,750; gaps: 0; alphabet: 0, 1, 2, 3, 4"
    assert jv.io.read_sequences(real_data / "sars_cov_2.fasta").lengths.tolist() == [29_872]


STORY = """\
"Come in," she said, and he came in by the north door.
It was the 3rd day, and 2.5 miles of the road were under water.
He gave his name and the date of his visit.
The clerk, in no good state, wrote "late" in the book.
Night, time, and weather had all been against him.
"No"
In that case he would stay, on page 4, for one more day or two.
"""


@pytest.mark.parametrize("first", range(7))
@pytest.mark.parametrize("repeats", [1, 50])
def test_prose_keeps_its_quotes_and_numbers_and_has_no_header(load, first, repeats):
    lines = STORY.splitlines()
    lines = [lines[0], *lines[first:], *lines[:first], *lines[:3] * repeats]
    for split, divide in ("chars", list), ("space", str.split):
        data = load("\n".join(lines), split=split, case="keep")
        assert list(map(data.alphabet.decode, data.records)) == list(map(divide, lines))


def test_quotes_round_every_label_are_dropped(read):
    assert read('"a" NA "b"\n"b" "a"\n', split="space") == ["a.b", "ba"]
    assert read('"0110"\n"101"\n', split="chars") == ["0110", "101"]


@pytest.mark.parametrize("title", ["", "Songs of 2024\nby the lake, at dawn\n"])
@pytest.mark.parametrize("mark", ",\t ")
def test_a_table_in_a_text_file_may_have_its_cells_split(read, title, mark):
    text = title + "bird,song\nann,abab\nbob,bba\n".replace(",", mark) + "Source: our tapes\n"
    assert read(text, split="chars") == ["abab", "bba"]


def test_a_question_mark_among_bits_or_bases_is_one_symbol(read):
    with pytest.raises(ValueError, match="--missing"):
        read("0110?1001\n01?10\n")
    assert read("0110?1001\n01?10\n", missing="?") == ["0110.1001", "01.10"]
    assert read("ACGT?ACG\nTTG?A\n") == ["ACGT.ACG", "TTG.A"]


def test_an_emoji_is_one_character(read):
    sun, rain = "\u2600", "\U0001f327"
    assert read(f"{sun}\ufe0f{rain}\ufe0f{sun}{sun}\ufe0f\n") == [sun + rain + sun + sun]
