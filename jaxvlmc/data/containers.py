"""Find the records in Python's strings, lists, arrays and pandas objects."""

import abc
import functools
import itertools
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from jaxvlmc.data.alphabet import Alphabet, Coded, label_of
from jaxvlmc.data.records import Records
from jaxvlmc.data.spelling import (
    ARROWS,
    COMPARISON,
    FEW_WORDS,
    LIST_START,
    NUMBER,
    SENTENCE,
    are_lists,
    are_spelt,
)

_FILE_NAME = re.compile(
    r".{1,250}\.(txt|csv|tsv|tab|jsonl?|fast[aq]|f[aq]|f[an]a|gz|xz|bz2|xlsx?)", re.I
)
_STEP = re.compile(r"\w[\w#]*( \w+){0,2}\n?")


class Frame(abc.ABC):  # noqa: B024
    """Any class with `columns`, such as a DataFrame. `jaxvlmc.io` registers how to gather one."""

    @classmethod
    def __subclasshook__(cls, other: type) -> bool:
        return hasattr(other, "columns")


@functools.singledispatch
def gather(data: Any, alphabet: Alphabet | None) -> Records:
    """The records in `data`. A declared alphabet settles how strings divide into symbols."""
    named = isinstance(data, str) and alphabet is None and _FILE_NAME.fullmatch(data)
    if named or isinstance(data, os.PathLike):
        raise ValueError(f"{data} is a path. Read the file with jaxvlmc.io.read_sequences.")
    if isinstance(data, Set) or not isinstance(data, Iterable) or getattr(data, "ndim", 1) == 0:
        raise ValueError(f"The data must be a string, list, array or Series, not {data!r:.60}.")
    if isinstance(data, str | bytes):
        return _from_text(data if isinstance(data, str) else data.decode(), alphabet)
    if hasattr(data, "ngroups"):  # a pandas groupby
        data = dict(iter(data))
    if isinstance(data, Mapping):
        names = [str(name) for name in data]
        return _from_records(list(data.values()), alphabet).replace(names=names)
    series: Any = data
    if hasattr(series, "iloc") and any(series.index.names):  # its index may hold ids
        return gather(series.to_frame("symbol"), alphabet)
    if hasattr(data, "__array__"):
        return _from_array(data, alphabet)
    return _from_items(data if isinstance(data, list) else list(data), alphabet)


def _from_text(text: str, alphabet: Alphabet | None) -> Records:
    text = text.removeprefix("\ufeff")
    if not ("\n" in text or "\r" in text) or {"\n", "\r"} & set(alphabet or ()):
        return _from_strings([text], alphabet)
    if alphabet is None and re.match(r"\s*>.*\n[A-Za-z]{20}", text):
        raise ValueError("This is FASTA. Read it from a file, with jaxvlmc.io.read_sequences.")
    lines = [line for line in text.splitlines() if line]
    if len(lines) < 2 or (alphabet is None and SENTENCE.search(text, 0, 10**5)):
        return _from_strings(lines, alphabet)
    try:
        return _from_items(lines, alphabet)
    except ValueError as error:
        raise ValueError(f"{error} For a string, data stands for its splitlines().") from None


def _from_array(array: Any, alphabet: Alphabet | None) -> Records:
    if np.ndim(array) == 2:
        array = np.asanyarray(array)
        if array.shape[1] > 1:
            return Records.single(array.ravel()).replace(lengths=np.full(*array.shape))
        array = array.ravel()
    dtype = getattr(array, "dtype", None)
    if hasattr(dtype, "categories"):
        order = array.dtype.categories.tolist() if array.dtype.ordered else None
        return Records.single(array).replace(order=order)
    if np.ndim(array) == 1 and getattr(dtype, "kind", "O") in "OUST":
        return _from_items(array.tolist(), alphabet)
    return Records.single(array)


def _from_items(items: list[Any], alphabet: Alphabet | None) -> Records:
    kinds = set(map(type, items))
    if any(issubclass(kind, Iterable) and not issubclass(kind, str | bytes) for kind in kinds):
        if all(getattr(item, "ndim", 1) == 0 for item in items):
            return Records.single(np.asarray(items))
        records = _from_records(items, alphabet)
        return records.as_column_vector() if kinds <= {list, tuple} else records
    labels = Coded.of(items)
    values = [value for value in labels.values.values() if label_of(value) is not None]
    whole = Records(labels, np.array([len(items)]))
    if not all(isinstance(value, str | bytes) for value in values):
        return whole
    strings = [label_of(value) or "" for value in values]
    prose = alphabet is None and _is_prose(strings, items)
    if not (prose or _are_records(strings, len(labels.values) < len(items), alphabet)):
        lines = len(strings) > 1 and all(s[1:].endswith("\n") for s in strings[:-1])
        if lines and kinds == {str} and "\n" not in "".join(alphabet or ()):  # from `readlines()`
            return whole.replace(labels=labels.map(lambda line: line.rstrip("\r\n")))
        return whole
    strings = items if kinds == {str} else [label_of(item) or "" for item in items]
    return _from_strings(strings, alphabet).noting("a record per string")


def _is_prose(distinct: list[str], items: list[Any]) -> bool:
    """Whether there is one phrase, or sentences of which none recurs as a log's messages do."""
    if len(items) == 1:
        return " " in "".join(distinct)
    sentences = [string for string in distinct if " " in string or not string.isascii()]
    sentences = [string for string in sentences if SENTENCE.search(string, 0, 1000)]
    return len(sentences) > 1 and max(map(Counter(items).__getitem__, sentences)) == 1


def _are_records(distinct: list[str], recur: bool, alphabet: Alphabet | None) -> bool:
    lines = [string.rstrip("\r\n") for string in distinct]
    if alphabet is None and (listed := next(filter(LIST_START.match, lines), None)):
        raise ValueError(
            f"{listed[:40]!r} is a list written as text. Parse each with ast.literal_eval, or give "
            "the table to jaxvlmc.io.read_sequences. Pass [data] if each string is one symbol."
        )
    if _joint(lines, alphabet):
        return True
    if alphabet is None and any(are_lists(lines, separator) for separator in ", "):
        spelt = _separator(lines, None) is not None or None
    else:
        spelt = are_spelt(lines, alphabet)
    if spelt is None and (recur or len(lines) > 1):
        raise ValueError(
            f"Each of the strings {distinct[:3]!r:.100} could be one symbol or a whole record. "
            "Pass [data] for symbols, [list(s) for s in data] or [s.split() for s in data] for "
            "records, or give the alphabet."
        )
    return spelt is not False


def _from_records(parts: list[Any], alphabet: Alphabet | None) -> Records:
    kinds = set(map(type, parts))
    if kinds == {str}:
        return _from_strings(parts, alphabet)
    return Records.many(parts if kinds <= {list, tuple} else [_as_record(p) for p in parts])


def _as_record(part: Any) -> Any:
    if isinstance(part, str | list | tuple):
        return part
    if isinstance(part, Mapping):
        raise ValueError(f"{part!r:.60} is no record. For rows of a table, pass a DataFrame.")
    if np.ma.is_masked(part):
        return part.tolist()
    if hasattr(part, "__array__") and np.ndim(part) and np.shape(part)[1:] in ((), (1,)):
        return np.asarray(part).ravel()
    if isinstance(part, Iterable) and not hasattr(part, "__array__"):
        return list(part)
    if label_of(part) is None:
        return []
    raise ValueError(f"Each record must be a string, list or flat array, not {part!r:.60}.")


def _from_strings(strings: list[str], alphabet: Alphabet | None) -> Records:
    """Each string is a record of characters, unless it is plainly a list such as "0 1 1"."""
    if joint := _joint(strings, alphabet):
        return Records.split(strings, joint)
    if alphabet is not None and alphabet.separator:
        return Records.many([alphabet.split(string) for string in strings])
    if separator := _separator(strings, alphabet):
        return Records.many([string.replace(separator, " ").split() for string in strings])
    if any(string.endswith("\n") for string in strings) and "\n" not in (alphabet or ()):
        strings = [string.rstrip("\r\n") for string in strings]  # from `file.readlines()`
    return Records.many(strings)


def _joint(strings: list[str], alphabet: Alphabet | None) -> str | None:
    """The mark between the steps of paths, such as "home > cart" or "EM-EM-SC-SC"."""
    text, declared = "\n".join(strings), "".join(alphabet or ())
    spaced = " > " in text and ">" not in declared
    if spaced and (any(s.count(" > ") > 1 for s in strings) or not COMPARISON.search(text)):
        return ">"
    for mark in (mark for mark in (*ARROWS, "|", ";", "-") if mark in text):
        paths = [string for string in strings if string.count(mark) > 2]
        if mark in declared or not are_lists(paths, mark):
            continue
        steps = {step for s in strings if s for step in s.split(mark, 1000)[:1000]}
        letters = {step for step in steps if len(step) == 1}
        rhythm = any(set(step) <= letters for step in steps - letters if not step.isdigit())  # x-xx
        digits = [step.strip().isdigit() for step in steps if mark == "-"]
        short = max(string.count(mark) for string in paths) < 6
        codes = any(digits) and (short or not all(digits))  # 4-2-3-1 or IR7-1-1-2
        plain = len(steps) > 1 and all(map(_STEP.fullmatch, steps)) and not (rhythm or codes)
        if plain and not are_spelt(list(steps)):
            return mark
    return None


def _separator(strings: list[str], alphabet: Alphabet | None) -> str | None:
    """The comma or space that stands between characters or numbers, and is not a symbol itself."""
    text = "\n".join(strings)
    for separator in ", ":
        if separator not in text or separator in (alphabet or ()):
            continue
        words = text.replace(separator, " ").split()
        distinct = set(words)
        if 2 * separator not in text and all(len(w) == 1 or NUMBER.fullmatch(w) for w in distinct):
            return separator
        if len(distinct) <= FEW_WORDS and (
            any(a == b for a, b in itertools.pairwise(words))
            or all(words.count(word) > 1 for word in distinct)
        ):
            raise ValueError(
                f"The symbols of {text[:30]!r} could be its words or its characters. Pass "
                f"text.split({separator!r}) or list(text)."
            )
    return None
