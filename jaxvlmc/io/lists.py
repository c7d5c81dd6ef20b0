"""Lists in brackets: a JSON file, or cells as Python, R and SQL write them."""

import ast
import contextlib
import json
import re
import warnings

from jaxvlmc.data.records import Records
from jaxvlmc.io.options import BLANKS, check_limit

_QUOTED = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_LIST = re.compile(rf"(?:[\[{{]|c?\()((?:{_QUOTED}|[^][{{}}()])*+)[]}})]")
_NUMPY = re.compile(rf"\bnp\.\w+\(({_QUOTED}|[^()]*)\)")  # as in np.int64(4)
_ARRAY = re.compile(r"\s*(?:[aA]rray|tensor)\((\[[^()]*\])(?:,[^][]*)?\)\s*")  # as Python shows one
_JSON = re.compile(r"""\s*(\[[\s\[]*|c\()(["']|null|-?[0-9][0-9.]*[\s,\]])""")


def read_json(content: str, suffix: str) -> Records | None:
    """A list of labels, a list of such lists, or one list on each line. None if it is not JSON."""
    content = array[1] if (array := _ARRAY.fullmatch(content)) else content
    if not _JSON.match(content) and suffix not in (".json", ".jsonl"):
        return None
    check_limit(content.count(","), "separated symbols")
    try:
        items = json.loads("[" + re.sub(r"\]\s*\n\s*\[", "],[", content) + "]")
    except (ValueError, RecursionError) as error:
        cure = 'Write it like ["a", "b"], or give --format text if the brackets are symbols.'
        raise ValueError(f"The list is not valid JSON ({error}). {cure}") from None
    nested = len(items) == 1 and isinstance(items[0], list) and set(map(type, items[0])) == {list}
    if set(map(type, items := items[0] if nested else items)) != {list}:
        raise ValueError("A JSON file of data holds a list of labels, or a list of such lists.")
    records = Records.many(items).noting("JSON, a record per list")
    strings = frozenset(value for value in records.labels.values.values() if isinstance(value, str))
    return (records.as_column_vector() if nested else records).replace(exact=strings)


def from_lists(strings: list[str]) -> Records:
    """Lists in brackets, whose items stand between commas or else between spaces."""
    check_limit(sum(max(s.count(","), s.count(" ")) for s in strings), "separated symbols")
    listed = {s: _LIST.fullmatch(_NUMPY.sub(r"\1", s)) for s in set(strings) - BLANKS}
    if odd := [string for string, items in listed.items() if not items or " ... " in string]:
        cure = "Write every list in full, or give --split."
        raise ValueError(f"{min(odd)[:40]!r} is not a whole list like ['a', 'b']. {cure}")
    bare = r"[^,\s][^,]*" if any("," in string for string in listed) else r"\S+"
    item = re.compile(f"{_QUOTED}|{bare}")
    items = {string: item.findall(match[1]) for string, match in listed.items() if match}
    records = Records.many([items.get(string, []) for string in strings])
    return records.replace(labels=records.labels.map(_unquoted))


def _unquoted(item: str) -> str | None:
    with contextlib.suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        if re.fullmatch(_QUOTED, item):
            return json.loads(item) if item[0] == '"' and "\\u" in item else ast.literal_eval(item)
    return None if item in ("None", "null", "nan", "NULL") else item.strip()
