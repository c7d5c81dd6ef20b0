import csv

import pandas as pd

from jaxvlmc.base.saving import write_csv


def test_written_text_is_never_a_formula(tmp_path):
    labels = ["=1+1", "+a", "-a", "@a", " =1", "-1", "a\r=1", "é"]
    frame = pd.DataFrame({"=name": pd.Categorical(labels), "text": labels, "x": -0.5})
    before = frame.copy()
    write_csv(frame, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "text", "x"]
    safe = ["'=1+1", "'+a", "'-a", "'@a", "' =1", "-1", "a\\r=1", "é"]
    assert rows == [[label, label, "-0.5"] for label in safe]
    assert frame.equals(before)
