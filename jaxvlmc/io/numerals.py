"""Numbers as people write them, and the two ways in which they become symbols."""

import re
from collections.abc import Sequence

import numpy as np

from jaxvlmc.data.alphabet import Coded, label_of
from jaxvlmc.data.records import Records

MAX_BINS = 10**9

WRITTEN_NUMBER = re.compile(
    r"[-+\u2212]?([0-9]+([.,][0-9]*)?|[.,][0-9]+|[0-9]{1,3}([., '\u2019\xa0\u202f])[0-9]{3}"
    r"(\3[0-9]{3}){0,3}((?!\3)[.,][0-9]*)?)([eE][-+]?[0-9]+)?"
)
"""A number with either decimal mark, and perhaps with its thousands grouped."""

_GROUPED = re.compile(r"[-+\u2212]?[1-9][0-9]{0,2}([.,][0-9]{3})+")


def parse_numbers(
    cells: Coded, decimal: str | None, where: str, cure: str = "Correct it."
) -> np.ndarray:
    """Floats, with NaN for each blank. `where` says in a message what the cells are."""
    written = [text for text in cells.values.values() if isinstance(text, str) and text]
    for text in written:
        if not WRITTEN_NUMBER.fullmatch(text) and text.lstrip("+-").lower() != "inf":
            raise ValueError(f"{text[:40]!r} in {where} is not a number. {cure}")
    mark = decimal or _decimal_mark(written, where)
    dropped = dict.fromkeys(map(ord, ".,'\u2019 \xa0\u202f"))
    table = dropped | {ord(mark): ".", 0x2212: "-"}
    if clash := next((t for t in written if _contradicts(t, mark)), None):
        raise ValueError(
            f"{clash[:40]!r} in {where} does not have the decimal mark {mark!r}. Write every "
            "number in one way, or give --decimal."
        )

    def number(value: object) -> float:
        text = value.translate(table) if isinstance(value, str) else label_of(value)
        return float(text or "nan")

    return cells.map(number).to_array(float)


def _decimal_mark(written: list[str], where: str) -> str:
    marked = {mark: [text for text in written if mark in text] for mark in ".,"}
    if both := next((text for text in marked[","] if "." in text), None):
        return max(".,", key=both.rfind)
    for mark, texts in marked.items():
        if not all(map(_GROUPED.fullmatch, texts)):
            return mark
    for mark, other in (".,", ",."):
        if any(text.count(other) > 1 for text in marked[other]):
            return mark
    if not marked[","] and len(marked["."]) in (0, len(written)):
        return "."
    raise ValueError(
        f"The mark in {(marked[','] or marked['.'])[0]!r}, in {where}, could set off decimals or "
        "thousands. Name the decimal mark: --decimal . or --decimal ,"
    )


def _contradicts(text: str, mark: str) -> bool:
    """Whether the other mark stands anywhere but between thousands."""
    other = "," if mark == "." else "."
    groups = text.partition(mark)[0].split(other)[1:]
    return (
        text.count(mark) > 1 or other in text.partition(mark)[2] or any(len(g) != 3 for g in groups)
    )


def cut(
    records: Records, numbers: np.ndarray, breaks: Sequence[float], labels: Sequence[str] | None
) -> Records:
    """Class i holds the numbers above `breaks[i - 1]`, up to and including `breaks[i]`.

    Every class is in the alphabet, even an empty one, so that a model can score new data.
    """
    names = [str(label) for label in labels or range(len(breaks) + 1)]
    classes = np.where(np.isnan(numbers), -1, np.searchsorted(breaks, numbers, side="left"))
    if (classes < 0).all():
        raise ValueError("The data hold no numbers to cut into classes.")
    coded = Coded(dict.fromkeys([-1] * bool(classes.min() < 0)) | dict(enumerate(names)), classes)
    bounds = [f"{name}: up to {edge:g}" for name, edge in zip(names, breaks, strict=False)]
    note = f"classes {', '.join(bounds)}, {names[-1]}: above"
    return records.replace(labels=coded, order=list(dict.fromkeys(names))).noting(note)


def bin_events(records: Records, times: np.ndarray, width: float) -> Records:
    """Bin i is [i * width, (i + 1) * width). A record runs from its first event to its last."""
    known = np.isfinite(times)
    record = np.repeat(np.arange(len(records.lengths)), records.lengths)[known]
    bins = np.floor(np.round(times[known] / width, 6))  # 0.3 / 0.1 is just under 3
    first, last = np.full((2, len(records.lengths)), [[np.inf], [-np.inf]])
    np.minimum.at(first, record, bins)
    np.maximum.at(last, record, bins)
    lengths = np.maximum(last - first + 1, 0)
    if lengths.sum() > MAX_BINS:
        raise ValueError(
            f"--bin-width {width:g} makes {lengths.sum():,.0f} bins, and the limit is "
            f"{MAX_BINS:,}. Give a wider one, in the unit of the times."
        )
    train = np.zeros(int(lengths.sum()), np.uint8)
    train[((np.cumsum(lengths) - lengths)[record] + bins - first[record]).astype(np.int64)] = 1
    shared = len(bins) - np.count_nonzero(train)
    note = f"events in bins of {width:g}" + (f", {shared:,} in a bin already filled" * bool(shared))
    return records.replace(labels=Coded.of(train), lengths=lengths.astype(np.int64)).noting(note)
