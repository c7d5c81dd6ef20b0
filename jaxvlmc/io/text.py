"""Plain text and JSON lists, and how a line or a cell divides into symbols."""

import itertools
import json
import re

from jaxvlmc.data.records import Records
from jaxvlmc.data.spelling import are_lists, are_spelt, pieces
from jaxvlmc.io.cleaning import NUMBER, canonical
from jaxvlmc.io.options import BLANKS, CHARS, NONE, PAIRS, Options, check_limit

HEAD = 10_000  # how many strings, and how many characters of each, are examined
_MARKS = ("->", "=>", "→", ">", "\t", ";", ",", "|", " ", "-", ":")
_NAMED = {"space": " ", "tab": "\t", "\\t": "\t"}
_PAIR = r"\(([^(),]+), *([0-9]{1,12})\)|([^\W\d][^-/]{0,99})/([0-9]{1,12})"
_PAIRS = re.compile(rf"(?:{_PAIR})(?:[- ]+(?:{_PAIR}))*")
_RUN = re.compile(r"(?<!\S)(0[01]{6,}+|[01]{12,}+|[0-9]{20,}+|[ACGTUN]{12,}+)(?!\S)")
_JSON = re.compile(r"""\s*(\[[\s\[]*|c\()(["']|null|-?[0-9][0-9.]*[\s,\]])""")


def read(content: str, options: Options) -> Records:
    """A record on each line, or a symbol on each line. Blank lines are skipped."""
    mark = options.record_separator
    if mark is None and options.split is None and ">" in content and ">" not in options.declared:
        texts = re.findall(r"[^>\s]+", content[: 20 * HEAD])  # as linguists write them
        mark = ">" if all(map(str.isdigit, texts)) and are_spelt(texts) else None
    parts = [_lines(part, options) for part in (content.split(mark) if mark else [content])]
    lines = [line for part in parts for line in part] if mark else parts[0]
    if options.split is None and not options.declared and not options.numeric:
        _refuse_words_among_records(" ".join(line[:HEAD] for line in lines[:50] + lines[-1:]))
    split = choose_split(lines, options)
    layout = f"text, records ending at {mark!r}" if mark else "text"
    if split == NONE:
        return Records.many(list(filter(None, parts))).noting(f"{layout}, a symbol per line")
    if mark:
        joint = "" if split == CHARS else split
        lines = [joint.join(line.removesuffix(joint) for line in part) for part in parts if part]
    elif split == CHARS and not options.split and len(lines) > 2 and _wrapped(lines):
        lines, layout = ["".join(lines)], "text, one record wrapped over lines"
    else:
        layout = "text, a record per line"
    return split_records(lines, split, options, layout)


def _lines(content: str, options: Options) -> list[str]:
    if " " in options.declared:
        return list(filter(None, content.split("\n")))
    lines = list(filter(None, map(str.strip, content.split("\n"))))
    if "# " in content and "#" not in options.declared and options.split is None:
        lines = [line for line in lines if not line.startswith("# ")] or lines
    if '"' in content and '"' not in options.declared:
        lines = [re.sub(r'(?<![^\s,;|])"([^"]*)"(?![^\s,;|])', r"\1", line) for line in lines]
    return lines


def _refuse_words_among_records(text: str) -> None:
    """Words hold letters that are not codes for bases."""
    if (word := re.search(r"\b\w{0,30}[EFIJOPQZefijopqz]\w{0,30}", text)) and _RUN.search(text):
        raise ValueError(
            f"The word {word[0]!r} stands among strings of digits or bases. Remove names and "
            "notes, or give --split if it is data."
        )


def _wrapped(lines: list[str]) -> bool:
    """Whether the lines are one record folded at a fixed width."""
    return len(lines[-1]) < len(lines[0]) >= 50 and len(set(map(len, lines[:-1]))) == 1


def read_json(content: str, suffix: str) -> Records | None:
    """A list of labels, a list of such lists, or one list on each line. None if it is not JSON."""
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


def choose_split(strings: list[str], options: Options, records: bool | None = None) -> str:
    """CHARS, PAIRS, a separator, or NONE. `records` is what the name of the column suggests."""
    if options.split is not None:
        return _NAMED.get(options.split, options.split)
    blanks = BLANKS.union(options.missing)
    sample = [s for s in dict.fromkeys(strings[:HEAD]) if s not in blanks]
    if set(sample) <= options.declared or all(len(string) == 1 for string in sample):
        return NONE
    if all(map(_PAIRS.fullmatch, sample)) and any("-" in s or s[0] == "(" for s in sample):
        return PAIRS
    sizes = itertools.accumulate(min(len(string), HEAD) for string in sample)
    sample = [s[:HEAD] for s, size in zip(sample, sizes, strict=True) if size <= 20 * HEAD]
    lists = [string for string in sample if not NUMBER.fullmatch(string)]
    if options.numeric:
        return next((mark for mark in "\t;, " if any(mark in s for s in lists)), NONE)
    alone = len(strings) == 1
    if not lists and not all(map(str.isdigit, sample)) and not (alone and "." not in sample[0]):
        return NONE
    if (split := _divide(sample, options, alone or records)) is None or (split == NONE and records):
        raise unclear_split(sample[0])
    return split


def unclear_split(string: str) -> ValueError:
    cure = "Give --split none, --split chars, --split space, or another separator."
    return ValueError(f"{string[:30]!r} could be one symbol, or divide in several ways. {cure}")


def _divide(sample: list[str], options: Options, records: bool | None) -> str | None:
    """The separator that stands between symbols, else CHARS or NONE. None if that is unclear."""
    doubt, declared = False, options.declared
    for mark in _MARKS:
        lists = [pieces(s, mark) for s in sample if mark in s.strip()[1:] and s not in declared]
        lists = [[piece.strip() for piece in parts if piece.strip()] for parts in lists]
        tokens = set(itertools.chain.from_iterable(lists))
        if not tokens or mark in declared or (declared and not tokens & declared):
            continue
        signs = mark == "-" and not any(map(str.isalnum, "".join(tokens)))  # as in +--+
        if not declared and (signs or (mark in " -" and are_spelt(list(tokens)))):  # or groups
            continue
        spaced = mark in _MARKS[:4] and any(f" {mark} " in string for string in sample)
        most = max(map(len, lists))
        likely = most > 1 and mark not in "-:" if records else most > 3 and mark in "\t;,|"
        if declared or spaced or likely or are_lists(sample, mark):
            return None if not declared and _is_prose(lists, tokens, mark) else mark
        places = {pair for parts in lists for pair in enumerate(parts)}
        doubt |= len(places) > len(tokens) or mark in "\t;,|" or most > 4
    if declared and options.alphabet and not options.alphabet.separator:
        return CHARS if records or are_spelt(sample, options.alphabet) else NONE
    spelt = False if declared else are_spelt(["".join(s.split()) for s in sample])
    if any(" " in s and not are_spelt(s.split()) for s in sample[:99]) or doubt:
        return None if doubt and records is not False else NONE
    if spelt or (records and (spelt is None or len(sample) == 1)):
        return CHARS
    return None if spelt is None and records is not False else NONE


def _is_prose(lists: list[list[str]], tokens: set[str], mark: str) -> bool:
    """Whether the pieces are punctuated, lists themselves, or many words that never stutter."""
    if mark != " ":
        return are_lists(tokens, " ") or any(len(token.split()) > 6 for token in tokens)
    words = [token for token in tokens if token.isalpha() and len(token) > 1]
    stutters = any(a == b for parts in lists for a, b in itertools.pairwise(parts))
    punctuated = any(re.search(r"\w[,;|]|^[^\W\d]{2,}[.!?]$", token) for token in tokens)
    return punctuated or (len(words) > 12 and (not stutters or {"the", "of"} <= tokens))


def split_records(strings: list[str], split: str, options: Options, layout: str) -> Records:
    """A record for each string."""
    if split == CHARS:
        if options.split is None and " " not in options.declared:
            strings = ["".join(string.split()) for string in strings]
        if not all(map(str.isascii, strings)) and not options.declared:
            strings = list(map(canonical, strings))
        return Records.many(strings).noting(f"{layout}, as characters")
    if split != PAIRS:
        check_limit("\n".join(strings).count(split), "separated symbols")
        return Records.split(strings, split).noting(f"{layout}, split at {split!r}")
    if odd := next((s for s in strings if s not in BLANKS and not _PAIRS.fullmatch(s)), None):
        raise ValueError(f"{odd[:40]!r} is not written like (A,3)-(B,2). Correct it.")
    spells = [[(a.strip() + b, int(m + n)) for a, m, b, n in re.findall(_PAIR, s)] for s in strings]
    check_limit(sum(n for record in spells for _, n in record), "separated symbols")
    states = [[None if a == "*" else a for a, n in record for _ in range(n)] for record in spells]
    return Records.many(states).noting(f"{layout}, as states and durations")
