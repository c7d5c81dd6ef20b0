"""Small files of kinds that are easy to misread. `cases.json` gives the right reading of each."""

import json
from pathlib import Path

import pytest

import jaxvlmc as jv

FILES = Path(__file__).parents[1] / "data" / "files"
CASES = json.loads((FILES / "cases.json").read_text(encoding="utf-8"))
# What a refusal must name, and the options with which its advice gives the right reading.
REFUSED = {
    "label-beside-sequence.csv": ("--column", {"column": "dna"}),
    "weight-that-is-not-a-count.csv": ("--weight none", {"weight": "none"}),
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_each_file_is_read_rightly_or_refused_with_its_cause(case):
    path, options = FILES / case["file"], case["options"]
    cause, advice = REFUSED.get(case["file"], (case.get("refusal_names"), {}))
    if cause:
        assert case.get("may_refuse", True)
        with pytest.raises(ValueError, match=cause):
            jv.io.read_sequences(path, **options)
    if "records" in case:
        dataset = jv.io.read_sequences(path, **options, **advice)
        assert list(map(dataset.alphabet.decode, dataset.records)) == case["records"]
        assert dataset.weights is None
