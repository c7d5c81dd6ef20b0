"""Divide the lines of a text, or the cells of a column, into symbols."""

import re
from collections import Counter
from collections.abc import Sequence

from jaxvlmc.data.records import Records
from jaxvlmc.io.numerals import WRITTEN_NUMBER
from jaxvlmc.io.options import CHARS, MISSING, NONE, Options, check_pieces
from jaxvlmc.io.spelling import SAMPLE, are_paths, canonical, spell_records

_SEPARATORS = ("->", "=>", "→", ">", "\t", ";", ",", "|", " ", "-")
_ARROWS = _SEPARATORS[:4]
_NAMED = {"space": " ", "tab": "\t", "\\t": "\t"}
_FEW_WORDS = 12
_BLANKS = MISSING | {""}


def choose_split(strings: Sequence[str], options: Options) -> str:
    """CHARS, a separator, or NONE if each string is one symbol."""
    if options.split is not None:
        return _NAMED.get(options.split, options.split)
    sample, declared = _sample(strings), options.declared
    distinct = set(sample) - _BLANKS.union(options.missing)
    if distinct <= declared or all(len(string) == 1 for string in distinct):
        return NONE
    if options.numeric:
        lists = [string for string in distinct if not WRITTEN_NUMBER.fullmatch(string)]
        return next((s for s in "\t;, " if 2 * sum(s in x for x in lists) > len(distinct)), NONE)
    for separator in _SEPARATORS:
        if separator not in declared and _separates(separator, sample, options):
            return separator
    return _choose_unseparated(sample, len(strings), options)


def split_records(strings: Sequence[str], split: str, options: Options) -> Records:
    """A record for each string."""
    if split == CHARS:
        if options.split is None and " " not in options.declared:
            strings = ["".join(string.split()) for string in strings]
        if not all(map(str.isascii, strings)) and not options.declared:
            strings = list(map(canonical, strings))
        return Records.many(strings)
    check_pieces(sum(string.count(split) for string in strings), "separated symbols")
    records = Records.many([_pieces(string, split) for string in strings])
    return records.replace(labels=records.labels.map(str.strip))


def describe(split: str) -> str:
    return "as characters" if split == CHARS else f"split at {split!r}"


def _pieces(string: str, separator: str) -> list[str]:
    if separator == " ":
        return string.split()
    string = string.rstrip(separator + " ") if len(separator) == 1 else string
    return string.split(separator) if string else []


def _sample(strings: Sequence[str]) -> list[str]:
    sample, room = [], 4 * SAMPLE
    for string in strings[:SAMPLE]:
        sample.append(string[:room])
        if (room := room - len(string)) <= 0:
            break
    return sample


def _separates(separator: str, sample: list[str], options: Options) -> bool:
    """Whether `separator` stands between symbols, and is not part of labels like "paid search"."""
    distinct = set(sample) - options.declared
    lists = [_pieces(string, separator) for string in distinct if separator in string.strip()[1:]]
    lists = [[piece.strip() for piece in pieces if piece.strip()] for pieces in lists]
    if not lists or (all(map(WRITTEN_NUMBER.fullmatch, distinct - _BLANKS)) and len(sample) > 1):
        return False
    tokens = [token for pieces in lists for token in pieces]
    counts = Counter(tokens)
    if options.declared:
        return 2 * sum(counts[label] for label in options.declared | MISSING) > len(tokens)
    if not tokens or spell_records(tokens, None):
        return False
    spaced = separator in _ARROWS and any(f" {separator} " in string for string in distinct)
    if not spaced and 10 * sum(separator in string for string in sample) < len(sample):
        return False
    if separator in _ARROWS and are_paths(sample, separator):
        return True
    recurs = any(len(set(pieces)) < len(pieces) for pieces in lists)
    if not recurs and len(sample) >= 2 * len(distinct) and len(lists) <= 2 * len(counts):
        return False
    if _is_prose(counts) or (separator != " " and _is_prose(Counter(" ".join(tokens).split()))):
        raise ValueError(
            f"The symbols of {sample[0][:30]!r} could be its characters or its words. Give "
            "--split chars, --split space, or another separator."
        )
    return recurs or separator != "-"


def _is_prose(counts: Counter[str]) -> bool:
    """Prose keeps bringing new words, and a list of states does not."""
    rare = [word for word, count in counts.items() if count == 1 and word.isalpha()]
    return len(counts) > _FEW_WORDS and 4 * sum(len(word) > 1 for word in rare) > len(counts)


def _choose_unseparated(sample: list[str], count: int, options: Options) -> str:
    blanks = _BLANKS.union(options.missing)
    sample = [string for string in sample if string not in blanks]
    if options.alphabet is not None:
        spelt = not options.alphabet.separator and 2 * sum(len(s) > 1 for s in sample) > len(sample)
    elif count == 1:
        spelt = not (WRITTEN_NUMBER.fullmatch(sample[0]) and not sample[0].isdigit())
    elif all(map(WRITTEN_NUMBER.fullmatch, sample)) and not all(map(str.isdigit, sample)):
        spelt = False
    else:
        spelt = spell_records(sample, None)
    if spelt is None:
        raise ValueError(
            f"Each of {sample[:3]!r:.100} could be one symbol or a whole record. Give --split none "
            "for symbols, or --split chars for records."
        )
    return CHARS if spelt else NONE


def wrapped(lines: Sequence[str]) -> bool:
    """Whether the lines are one record folded at a fixed width."""
    widths = set(map(len, lines[:-1]))
    return len(lines) > 2 and len(widths) == 1 and len(lines[-1]) < min(widths) >= 50


def divides_records(content: str) -> bool:
    """Whether this is long strings of digits with ">" between them, as linguists write texts."""
    head = content[: 4 * SAMPLE]
    texts = [text for text in re.split(r"[>\s]+", head) if text]
    return ">" in head and all(map(str.isdigit, texts)) and bool(spell_records(texts, None))
