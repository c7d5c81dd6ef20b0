"""Inputs on which one rule alone decides the reading."""

import pandas as pd
import pytest

import jaxvlmc as jv

READ = [
    ("N1,W,W,N2\n", "a.csv", {}, ["N1/W/W/N2"]),
    ("0,1,2,label\n1,1,0,0\n0,0,1,1\n", "a.csv", {}, ["110", "001"]),
    (">a\nACN\n", "a.txt", {"alphabet": "acn"}, ["acn"]),
    ("Field notes\n\n1;2024-01-01 9:00;a\n1;2024-01-01 9:05;b\n", "a.txt", {"column": "3"}, ["ab"]),
    ("x,,a\ny,,b\n", "a.csv", {"column": "3", "header": False}, ["ab"]),
    ("step,state\n2020365,a\n2020366,b\n2021001,c\n", "a.csv", {}, ["ab" + "." * 634 + "c"]),
    ("0 0 0 0 0 0 0 1-2\n", "a.txt", {}, ["0/0/0/0/0/0/0/1-2"]),
    ("Reads\n>a\nAC\n", "a.fa", {}, ["AC"]),
    (">a\nACN\n", "a.txt", {"alphabet": "ACn", "case": "keep"}, ["AC."]),
    ("key,s1,s2\nann,a,b\nann,b,a\n", "a.csv", {"column": "2:3"}, ["ab", "ba"]),
    (
        "a b\nTotal 1\nb a\nTotal 1\n",
        "a.txt",
        {"split": "space"},
        ["a/b", "Total/1", "b/a", "Total/1"],
    ),
    ("a,b\nb,a\n", "a.csv", {"column": "2"}, ["ba"]),
    (",a,b,\n,b,a,\n", "a.csv", {"column": "1", "header": False}, ["ab"]),
    ("k,song\n2,abab\n1,bbaa\n", "a.csv", {"time": "k"}, ["bbaa/abab"]),
    ("user,event_type,size\nu,a,1\nu,b,2\n", "a.csv", {}, ["ab"]),
    (" abba\nbaab \n", "a.txt", {"alphabet": "ab "}, [" abba", "baab "]),
    ("0110\n# checked\n1001\n", "a.txt", {}, ["0110", "1001"]),
    ("a-a\nb\na-a\n", "a.txt", {"alphabet": ["a-a", "b", "a"]}, ["a-a/b/a-a"]),
    ("0.5;1.5\n2.5;0.5;3\n", "a.txt", {"breaks": [1]}, ["01", "101"]),
    ("a x,y b\nb a\n", "a.txt", {"alphabet": ["a", "b", "x,y"]}, ["a/x,y/b", "b/a"]),
    ("ae\u0301a\xe9\n", "a.txt", {"split": "chars"}, ["a\xe9a\xe9"]),
]
REFUSED = [
    ("0 410 s\n410 980 |\n980 1500 a\n", {}, "--column NAME"),
    ("t,state\n1,a\n,b\n3,a\n", {}, "A row has no time"),
    ("in school-at work-at work-in school-in school-at work\n", {}, "--split"),
    ("x\nNA\nNA\n", {"breaks": [0], "header": True}, "no numbers to cut"),
    (">a\nACGT\n", {"split": "space"}, "cannot be split"),
    ("@a\nAC T\n+\nII I\n", {}, "hold a space"),
    ("id,t1,t2\np,a,b\n", {"time": "id", "column": "t1:t2"}, "each row is a whole record"),
    ("id,t1,t2\np,a,b\n", {"column": "t2:t1"}, "in their order"),
    ("state,read\na,ACGTACGTACGTAC\nb,TTGTACGTACGTAC\n", {}, "--column NAME"),
    ("id,obs\np,a > b > a\np,b > b\n", {}, "--split none"),
    ("id,state,w\np,a,1\np,b,2\n", {"weight": "w"}, "changes within a record"),
    ("id,state\n,a\np,b\np,a\n", {}, "has no 'id'"),
    ("t,x,state\n1,5,a\n1,7,b\n2,5,b\n2,7,a\n", {}, "'x' could divide the rows"),
    ("t,x,x\n1,a,b\n2,b,a\n", {"column": "x"}, "2 columns are named 'x'"),
    ("x > 5,x <= 5,x > 5,x > 5,x > 5\n", {}, "--split"),
    ("@a\nACGT\nGTTA\n+\nIIII\nIIII\n", {}, "each read has four lines"),
    ("a-b-c\nbb-a\nc-bb\n", {"header": False}, "--split"),
    ("a,b,a,b\na,a b b,b,a\n", {"format": "text"}, "--split"),
    ("(a,2)-(b,1)\n(a,2)-b\n", {"split": "pairs"}, "not written like"),
]


@pytest.mark.parametrize(("text", "name", "options", "expected"), READ)
def test_read(read, text, name, options, expected):
    assert read(text, name, **options) == expected


@pytest.mark.parametrize(("text", "options", "message"), REFUSED)
def test_refused(read, text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text, "a.csv", **options)


def test_the_layout_says_what_was_done(load):
    layout = load("id,t,state\np,1,a\np,2,b\np,4,a\n", "a.csv").layout
    assert "a record per 'id', ordered by 't', skipped steps missing" in layout
    assert "empty lines skipped" in load("0\n\n1\n0\n").layout


def test_an_empty_frame_is_refused():
    with pytest.raises(ValueError, match="no symbols"):
        jv.io.read_sequences(pd.DataFrame({"id": [], "state": []}))


@pytest.mark.parametrize("line", ["x = [{}]", "x <- c({})", "({})", "[array([{0}]), array([{0}])]"])
def test_code_round_a_list_does_not_become_part_of_its_labels(read, line):
    with pytest.raises(ValueError, match="could open a list"):
        read(line.format("0, 1, 1, 0, 1"))


def test_labels_may_hold_whole_brackets(read):
    assert read("(0,5] (5,9] (0,5] (0,5]\n", split="space") == ["(0,5]/(5,9]/(0,5]/(0,5]"]
    assert read("go(1);stop;go(1);go(2)\n") == ["go(1)/stop/go(1)/go(2)"]
    assert read("(0, 1)\n(1, 1)\n(0, 1)\n", split="none") == ["(0, 1)/(1, 1)/(0, 1)"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("HTML", "<!DOCTYPE html>\n<p>Not found</p>\n<p>Not found</p>\n"),
        ("HTML", "<table>\n<tr><td>dry</td></tr>\n<tr><td>wet</td></tr>\n</table>\n"),
        ("XML", '<?xml version="1.0"?>\n<log>\n<event/>\n<event/>\n</log>\n'),
        ("RTF", "{\\rtf1\\ansi\n\\f0\\fs24 ACGTACGTAGCTAGCTAGCT}\n"),
        ("ARFF", "% rain\n@RELATION rain\n@ATTRIBUTE state {dry,wet}\n@DATA\ndry\n?\nwet\n"),
        ("Praat", 'File type = "ooTextFile"\nObject class = "TextGrid"\n\nxmin = 0\n'),
        ("SPMF", "1 -1 2 3 -1 -2\n2 -1 1 -1 -2\n"),
    ],
)
def test_markup_is_refused_by_name(read, name, text):
    with pytest.raises(ValueError, match=f"The {name} format is not read"):
        read(text, "a.csv")
