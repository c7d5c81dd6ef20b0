"""Tell strings that are symbols ("dry", "wet") from strings that spell records ("ACGT")."""

import re
import unicodedata
from collections.abc import Sequence

from jaxvlmc.data.alphabet import Alphabet

SAMPLE = 50_000
"""How many strings, or characters, are examined to choose a reading."""

NUMBER = re.compile(r"[+-]?((0|[1-9][0-9]{0,8})(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
"""A number as people write one. Longer runs of digits, and those led by 0, are sequences."""

_FEW_CHARACTERS = 6
_LONG = 12


def canonical(text: str) -> str:
    """One spelling of what looks the same: accents joined to their letters, and plain spaces."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def spell_records(strings: Sequence[str], alphabet: Alphabet | None) -> bool | None:
    """True if each string is a record, False if each is a symbol, None if either is plausible."""
    sample = [string for string in strings[:SAMPLE] if string]
    distinct = set(sample)
    if all(len(string) == 1 for string in distinct):
        return False
    if alphabet is None:
        return _spell_records(distinct, repeated=len(sample) >= 2 * len(distinct))
    others = distinct - set(alphabet)
    if others and all(set(alphabet.split(string)) <= set(alphabet) for string in others):
        return True
    # Otherwise some label is unknown. The reading that fits most strings will name it.
    return not alphabet.separator and 2 * sum(len(string) > 1 for string in sample) > len(sample)


def are_paths(strings: Sequence[str], arrow: str) -> bool:
    """Whether an arrow joins names, as in "home > cart", and is not part of one like "x>5"."""
    joins = any(f" {arrow} " in string or string.count(arrow) > 1 for string in strings)
    names = sum(string.count(arrow) + 1 for string in strings)
    return joins and sum(map(len, strings)) < 40 * names


def _spell_records(distinct: set[str], repeated: bool) -> bool | None:
    """Words are few, repeated and use many characters. Records are the reverse."""
    characters = len(set("".join(distinct)))
    mean = sum(map(len, distinct)) / len(distinct)
    numbers = all(map(NUMBER.fullmatch, distinct))
    if numbers and not all(map(str.isdigit, distinct)):
        return False
    if mean >= 3 * characters or (mean >= _LONG and not repeated):
        return True
    if not repeated:
        if mean * len(distinct) < 2 * characters or (numbers and mean <= 3):
            return False
        return True if characters <= _FEW_CHARACTERS else None
    first, last = min(distinct), max(distinct)
    stem = next(i for i in range(len(first), -1, -1) if last.startswith(first[:i]))
    return _spell_repeated({string[stem:] for string in distinct}, characters, numbers)


def _spell_repeated(endings: set[str], characters: int, numbers: bool) -> bool | None:
    """The same for strings that recur, given what follows their common beginning."""
    lengths = set(map(len, endings))
    varied = len(endings) > 3 * characters
    if max(lengths) <= 2 or sum(map(len, endings)) < 2 * characters:
        return False
    if characters <= _FEW_CHARACTERS:
        if varied and (len(lengths) > 1 or max(lengths) > 4):
            return True
        return False if numbers and not varied else None
    numbered = all(map(NUMBER.fullmatch, endings)) or (
        len(lengths) == 1 and all(map(str.isdigit, endings))
    )
    return None if varied and characters <= 2 * _FEW_CHARACTERS + 2 and not numbered else False
