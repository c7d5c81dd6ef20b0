"""Find the records in Python's strings, lists, arrays and pandas objects."""

import os
import re
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from jaxvlmc.data.alphabet import Alphabet, label_of
from jaxvlmc.io.cleaning import clean
from jaxvlmc.io.columns import table_records
from jaxvlmc.io.options import Options
from jaxvlmc.io.records import Records
from jaxvlmc.io.spelling import NUMBER, SAMPLE, are_paths, spell_records
from jaxvlmc.io.splitting import split_records
from jaxvlmc.io.tables import Table

_FEW_WORDS = 12
_FILE_NAME = re.compile(r".{1,250}\.(txt|csv|tsv|tab|jsonl?|fast[aq]|f[aq]|f[an]a|gz|xlsx?)", re.I)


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
    if hasattr(data, "columns"):
        return _from_frame(data, alphabet)
    if hasattr(data, "__array__"):
        return _from_array(data, alphabet)
    return _from_items(data if isinstance(data, list) else list(data), alphabet)


def _from_text(text: str, alphabet: Alphabet | None) -> Records:
    text = text.removeprefix("\ufeff")
    if ("\n" in text or "\r" in text) and not {"\n", "\r"} & set(alphabet or ()):
        lines = [line for line in text.splitlines() if line]
        return _from_items(lines, alphabet) if len(lines) > 1 else _from_strings(lines, alphabet)
    return _from_strings([text], alphabet)


def _from_frame(frame: Any, alphabet: Alphabet | None) -> Records:
    if frame.shape[1] == 1:
        return _from_array(frame.iloc[:, 0], alphabet)
    options = Options(alphabet, case="keep", decimal=".")
    try:
        return clean(table_records(Table.of_frame(frame), options), options, typed=False)
    except ValueError as error:
        raise ValueError(
            f"{error} In Python, options go to jaxvlmc.io.read_sequences(frame, column=...)."
        ) from None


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
        return _from_records(items, alphabet)
    sample = [item for item in items[:SAMPLE] if label_of(item) is not None]
    if not all(isinstance(item, str | bytes) for item in sample):
        return Records.single(items)
    strings = [label_of(item) or "" for item in sample]
    spelt = _are_paths(strings, alphabet) or spell_records(strings, alphabet)
    if spelt is None:
        raise ValueError(
            f"Each of the strings {sample[:3]!r:.100} could be one symbol or a whole record. Pass "
            "[data] for symbols or [list(s) for s in data] for records, or give the alphabet."
        )
    if not spelt:
        return Records.single(items)
    return _from_strings(items if kinds == {str} else [label_of(i) or "" for i in items], alphabet)


def _from_records(parts: list[Any], alphabet: Alphabet | None) -> Records:
    kinds = set(map(type, parts))
    if kinds == {str}:
        return _from_strings(parts, alphabet)
    return Records.many(parts if kinds <= {list, tuple} else [_as_record(p) for p in parts])


def _as_record(part: Any) -> Any:
    if isinstance(part, str | list | tuple):
        return part
    if np.ma.is_masked(part):
        return part.tolist()
    if hasattr(part, "__array__") and np.ndim(part) == 1:
        return np.asarray(part)
    if isinstance(part, Iterable) and not hasattr(part, "__array__"):
        return list(part)
    if label_of(part) is None:
        return []
    raise ValueError(f"Each record must be a string, list or flat array, not {part!r:.60}.")


def _from_strings(strings: list[str], alphabet: Alphabet | None) -> Records:
    """Each string is a record of characters, unless it is plainly a list such as "0 1 1"."""
    head = "\n".join(string[:SAMPLE] for string in strings[:100])
    if _are_paths(strings, alphabet):
        return split_records(strings, ">", Options())
    if alphabet is not None and alphabet.separator:
        return Records.many([alphabet.split(string) for string in strings])
    for separator in (",", " "):
        if separator in head and separator not in (alphabet or ()) and _lists(head, separator):
            return Records.many([string.replace(separator, " ").split() for string in strings])
    if any(map(str.endswith, strings[:100], "\n" * 100)) and "\n" not in (alphabet or ()):
        strings = [string.rstrip("\r\n") for string in strings]  # from `file.readlines()`
    return Records.many(strings)


def _are_paths(strings: list[str], alphabet: Alphabet | None) -> bool:
    sample = [string[:SAMPLE] for string in strings[:1000]]
    declared = any(">" in label for label in alphabet or ())
    return not declared and any(" > " in string for string in sample) and are_paths(sample, ">")


def _lists(text: str, separator: str) -> bool:
    """Whether `separator` stands between symbols, and is not one itself."""
    words = text.replace(separator, " ").split()
    distinct = set(words)
    if 2 * separator not in text and all(len(w) == 1 or NUMBER.fullmatch(w) for w in distinct):
        return True
    if len(distinct) <= _FEW_WORDS and len(words) >= 3 * len(distinct):
        raise ValueError(
            f"The symbols of {text[:30]!r} could be its words or its characters. Pass "
            f"text.split({separator!r}) or list(text)."
        )
    return False
