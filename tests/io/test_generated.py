"""Files of every shape, under titles and above footers, are read rightly or refused."""

import datetime
import random

import pytest

VOCABULARIES = [
    *map(list, ["01", "ACGT", "abcde", "晴雨曇"]),
    ["dry", "wet", "storm"],
    ["Sunny", "Cloudy", "Rainy"],
    ["W", "N1", "N2", "REM"],
    ["10", "20", "35"],
    ["TRUE", "FALSE"],
    ["none", "partial", "total"],
    ["/home", "/shop/a", "/pay"],
    ["Open ticket", "Assign", "Close ticket"],
    ["paid search", "direct", "e-mail"],
]
TITLES = ["", "Weather in Leeds, 2020\n\n", "# from the logger\n", "Field notes\nSaved: 2024\n\n"]
FOOTERS = ["", "\nSource: the roof\n", "# end\n", "Total,12\n"]
TIMES = {"t": str, "date": lambda i: str(datetime.date(2023, 12, 28) + datetime.timedelta(i))}


def joined(rng, records):
    labels = {label for record in records for label in record}
    joints = [",", " > ", ";", "|", *(mark for mark in " -" if mark not in "".join(labels))]
    joint = rng.choice(joints + [""] * 3 * (max(map(len, labels)) == 1))
    return [joint.join(record) for record in records]


def column(rng, records):
    name = rng.choice(["", "state", "x", "obs"])
    rows = [[cell] for cell in [name] * bool(name) + records[0]]
    return rows, records[:1], rng.choice([{}, {"header": bool(name)}])


def lines(rng, records):
    records = records[: rng.choice([1, len(records)])]
    return joined(rng, records), records, {}


def long(rng, records):
    time, write = rng.choice(list(TIMES.items()))
    rows = [[f"p{j}", write(i), x] for j, xs in enumerate(records) for i, x in enumerate(xs)]
    if rng.random() < 0.5:
        return rows, records, {"column": "3", "id": "1", "header": rng.choice([None, False])}
    return [["id", time, "obs"], *rows], records, {}


def wide(rng, records):
    form = rng.choice(["t{}", "wave_{}", "20{:02}"])
    names = [form.format(i + 1) for i in range(len(records[0]))]
    return [["id", *names], *([f"p{j}", *xs] for j, xs in enumerate(records))], records, {}


def cells(rng, records):
    rows = [[f"p{j}", cell] for j, cell in enumerate(joined(rng, records))]
    return [["id", "sequence"], *rows], records, {}


@pytest.mark.parametrize("shape", [column, lines, long, wide, cells])
def test_no_file_is_misread_and_most_are_read(load, shape):
    rng, right = random.Random(0), 0
    for _ in range(120):
        labels, mark, length = rng.choice(VOCABULARIES), rng.choice(",;\t"), rng.choice([20, 40])
        rows, records, options = shape(rng, [rng.choices(labels, k=length) for _ in range(6)])
        rows = [
            row if shape is lines else mark.join(f'"{c}"' if mark in c else c for c in row)
            for row in rows
        ]
        text = rng.choice(TITLES) + "\n".join(rows) + "\n" + rng.choice(FOOTERS)
        try:
            dataset = load(text, rng.choice(["a.csv", "a.txt"]), **options)
        except ValueError as error:
            assert "--" in str(error), text
        else:
            assert list(map(dataset.alphabet.decode, dataset.records)) == records, text
            right += 1
    assert right >= 70
