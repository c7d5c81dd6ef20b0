"""Plain text, and lists written in JSON."""

import json
import re

from jaxvlmc.data.records import Records
from jaxvlmc.io.options import CHARS, NONE, Options, check_pieces
from jaxvlmc.io.splitting import choose_split, describe, divides_records, split_records, wrapped

_JSON = re.compile(r'\s*\[[\s\[]*("|null|-?[0-9][0-9.]*\s*[,\]])')


def read(content: str, options: Options) -> Records:
    """A record on each line, or a symbol on each line. Blank lines are skipped."""
    check_pieces(content.count("\n"), "lines")
    separator = options.record_separator
    if separator is None and options.split is None and ">" not in options.declared:
        separator = ">" if divides_records(content) else None
    if separator is not None:
        return _read_separated(content, separator, options)
    lines = _lines(content, options)
    split = choose_split(lines, options)
    if split == NONE:
        return Records.single(lines).noting("text, a symbol per line")
    if split == CHARS and options.split is None and wrapped(lines):
        layout = "text, one record wrapped over lines"
        lines = ["".join(lines)]
    else:
        layout = "text, a record per line"
    return split_records(lines, split, options).noting(f"{layout}, {describe(split)}")


def _lines(content: str, options: Options) -> list[str]:
    if " " in options.declared:
        return list(filter(None, content.split("\n")))
    lines = list(filter(None, map(str.strip, content.split("\n"))))
    if "# " in content and "#" not in options.declared and options.split is None:
        lines = [line for line in lines if not line.startswith("# ")] or lines
    if '"' in content and '"' not in options.declared:
        lines = [line[1:-1] if re.fullmatch(r'"[^"]*"', line) else line for line in lines]
    return lines


def _read_separated(content: str, separator: str, options: Options) -> Records:
    parts = list(filter(None, map(str.strip, content.split(separator))))
    split = choose_split(_lines("\n".join(parts), options), options)
    if split == NONE:
        records = Records.many([_lines(part, options) for part in parts])
        return records.noting(f"text, records ending at {separator!r}, a symbol per line")
    joint = "" if split == CHARS else split
    parts = [
        joint.join(line.removesuffix(joint) for line in _lines(part, options)) for part in parts
    ]
    layout = f"text, records ending at {separator!r}, {describe(split)}"
    return split_records(parts, split, options).noting(layout)


def read_json(content: str, suffix: str) -> Records | None:
    """A list of labels, a list of such lists, or one list on each line. None if it is not JSON."""
    if not _JSON.match(content) and suffix not in (".json", ".jsonl"):
        return None
    check_pieces(content.count(","), "separated symbols")
    try:
        items = json.loads("[" + re.sub(r"\]\s*\n\s*\[", "],[", content) + "]")
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"This begins like JSON, but is not valid ({error}). Repair it, or give --format text."
        ) from None
    if len(items) == 1 and isinstance(items[0], list) and set(map(type, items[0])) == {list}:
        items = items[0]
    if set(map(type, items)) != {list}:
        raise ValueError("A JSON file of data holds a list of labels, or a list of such lists.")
    records = Records.many(items)
    strings = frozenset(value for value in records.labels.values.values() if isinstance(value, str))
    return records.replace(exact=strings).noting("JSON, a record per list")
