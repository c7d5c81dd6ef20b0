import json

import pytest

from jaxvlmc.scenery import align
from tests.oracles import scenery as oracle
from tests.scenery.conftest import optimised  # noqa: F401

pytestmark = pytest.mark.usefixtures("optimised")

LAW = ("--eps", 0.05, "--decay", 1.5)


def test_simulate_then_reconstruct_keeps_the_labels(run, tmp_path):
    truth, record = tmp_path / "truth.txt", tmp_path / "record.csv"
    made = run("scenery", "simulate", "--length", "4e3", *LAW, "--seed", 8, "--truth", truth)
    assert (made.status, len(made.out.strip())) == (0, 4000)
    names = dict(zip("01234", ["red", "sky blue", "7", "green", "-1"], strict=True))
    record.write_text("\n".join(["colour", *map(names.get, made.out.strip())]))
    found = run("scenery", "reconstruct", record, *LAW, "--column", "colour", "--json")
    report = json.loads(found.out)
    assert (found.status, report["trusted"], report["doubts"]) == (0, True, [])
    assert len(report["support"]) == len(report["scenery"])
    inner = ",".join(report["scenery"][5:-5])
    visited = [names[colour] for colour in truth.read_text().strip()]
    assert len(report["scenery"]) > 0.9 * len(visited)
    assert inner in ",".join(visited) or inner in ",".join(visited[::-1])


@pytest.mark.slow
def test_the_law_is_learnt_from_a_file_of_two_records(run, tmp_path):
    truth = oracle.walk(0, 3000, 0.1, 1.5, best_of=300)
    text = "".join("PQRST"[colour] for colour in truth.record)
    (tmp_path / "walks.fa").write_text(f">a\n{text[1500:]}\n>b\n{text[:1500]}\n")
    found = run("scenery", "reconstruct", tmp_path / "walks.fa", "--misread", 0, "--json")
    report = json.loads(found.out)
    assert "Took 2 records" in found.err
    assert list(report["learnt"]) == list(report["standard_errors"]) == ["eps", "decay"]
    assert report["learnt"]["eps"] == pytest.approx(0.1, abs=0.03)
    assert align([*map("PQRST".index, report["scenery"])], truth.visited).right > 0.9


@pytest.mark.slow
def test_an_untrusted_result_is_printed_with_the_reason(run, tmp_path):
    record = tmp_path / "record.txt"
    record.write_text(
        run("scenery", "simulate", "--length", 400, "--misread", 0.8, "--seed", 0).out
    )
    found = run("scenery", "reconstruct", record, *LAW)
    assert found.status == 0
    assert set(found.out.strip()) <= set("01234")
    assert "Do not trust this result." in found.err


@pytest.mark.parametrize(
    ("text", "law", "message"),
    [
        ("0123401234", LAW, "too short"),
        ("a" * 500, LAW, "only one colour"),
        (">a\nACGT\n>b\nACGT\n", LAW, "it has 8 readings"),
        ("01234" * 100, ("--eps", 0.1), "Give both --eps and --decay"),
        ("01234" * 100, ("--eps", 1.2, "--decay", 1.5), "eps must lie in [0, 1], but it is 1.2"),
        ("01234" * 100, ("--eps", 0.1, "--decay", 0.2), "decay must be finite and above 0.4812"),
    ],
    ids=["short", "one colour", "two records", "half a law", "eps", "decay"],
)
def test_a_mistake_gives_one_message(run, tmp_path, text, law, message):
    (tmp_path / "record.txt").write_text(text)
    found = run("scenery", "reconstruct", tmp_path / "record.txt", *law)
    assert (found.status, found.out, found.err.count("Error:")) == (2, "", 1)
    assert message in found.err
