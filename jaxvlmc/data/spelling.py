"""Tell strings that are labels ("dry", "wet") from strings that spell records ("ACGT").

The answer comes from how the strings are written, and never from how many there are. It is None
where both readings are plausible, and the caller then asks the user.
"""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence

from jaxvlmc.data.alphabet import Alphabet, Coded

NUMBER = re.compile(r"[+-]?((0|[1-9][0-9]{0,8})(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
"""A number as people write one. Longer runs of digits, and those led by 0, are sequences."""

LIST_START = re.compile(r"""(\[|\{|c\()(["']|np\.|([^][{}(), ]+[, ]+){2})""")
"""How a list in brackets begins, as Python, JSON, SQL or R writes it."""

COMPARISON = re.compile(r"(?<![\w<=])(<=?|==?|≤) ")
"""Beside a label such as "age <= 65", the > of "age > 65" is no arrow."""

SENTENCE = re.compile(r"( [^\W\d]{1,30}){4}[.!?]|\w{4}。")
"""How a sentence of prose ends."""

ARROWS = ("-->", "->", "=>", "→", ">>", ">")
DASHES = ("-", "\u2013", ":")
"""Marks between the steps of a path. Dashes may also stand within a label."""

FEW_WORDS = 12
"""So many different words may well be the labels of a chain."""

_GROUPS = re.compile(r"(\S{4,9} ){2}\S{4}|\S{10} \S{10}")  # fewer could be columns
_TENS = re.compile("[A-Z]{10}( [A-Z]{10})+|[acgtun]{10}( [acgtun]{10})+")  # bases or amino acids
_CLASS = re.compile(r".[-\u2013:].|\S+ - \S+|(\S+ )?([<>=]=?|[≤≥]) \S+")  # 1-2, 18 - 29 or x < 5
_BASES = frozenset("ACGTUNacgtun-")
_IUPAC = frozenset("ACGTRYSWKMBDHVN-")
_ONE_RUN = re.compile(r"(?![a-z]*([A-Z][a-z]{2,})+[0-9]*$)[-.*?]*[^\W_]{30}[^\s_/]*")
_STUTTER = re.compile(r"([^\d\s])\1{4}|([^\d\s]{2,8})\2\2")
_TRIPLE = re.compile(r"([^\W\d])\1\1")  # no word triples a letter
_UNLIKE_A_WORD = re.compile(
    _TRIPLE.pattern
    + r"|([^\W\d]{3,8})\2|[b-df-hj-np-tv-xz]{6}|[B-DF-HJ-NP-TV-XZ]{5}|[a-z]{18}|[A-Z]{18}"
)


def are_spelt(strings: Sequence[str], alphabet: Alphabet | None = None) -> bool | None:
    """True if each string is a record, False if each is a label, None if either is plausible."""
    distinct = [string for string in strings if string.strip("?")]
    size = max(map(len, distinct), default=0)
    if size <= 1:
        return False
    if alphabet is not None:
        others = set(distinct) - set(alphabet)
        if not alphabet.separator:  # "ab" is two labels; "zz" among labels is one that is unknown
            return others == set(distinct) or not set(alphabet).isdisjoint("".join(others))
        return bool(others) and all(set(alphabet.split(s)) <= set(alphabet) for s in others)
    longest = max(string for string in distinct if len(string) == size)[:1000]
    if _ONE_RUN.fullmatch(longest):
        return True
    characters = set(Coded.of("".join(distinct)).values.values()) - {"?"}  # a symbol unread
    if characters <= set("01") and any(len(s) > 1 and s[0] == "0" for s in distinct):
        return size > 2 or None
    if size == 2:
        return False
    if characters <= set("0123456789"):
        return _digits_are_spelt(characters, size, min(map(len, distinct)) < size)
    if all(map(NUMBER.fullmatch, distinct)):
        return False
    return _letters_are_spelt(distinct, characters, longest)


def are_grouped(lines: Sequence[str], alphabet: Alphabet | None = None) -> bool | None:
    """Whether spaces only part characters into even groups, as in "01201 22101 00"."""
    if not (lines and _GROUPS.match(lines[0])):
        return False
    width = lines[0].index(" ")
    even = re.compile(rf"([^\s,;|>]{{{width}}} )*[^\s,;|>]{{1,{width}}}")
    if not all(map(even.fullmatch, lines)):
        return False
    if alphabet is None and len(lines) > 1 and all(map(_TENS.fullmatch, lines[:-1])):
        return True
    groups = Counter(" ".join(lines).split())
    spelt = are_spelt(list(groups), alphabet)
    labels = len(groups) <= FEW_WORDS and min(groups.values()) > 1  # which recur
    return False if spelt is None and labels else spelt


def _digits_are_spelt(digits: set[str], size: int, ragged: bool) -> bool | None:
    """Codes are short, or use the high digits too. Records are long or ragged, in low digits."""
    if digits <= set("01"):
        return True if size > 4 else None
    low = max(digits) <= "4"
    if size <= 4 or (size < 10 and not low):
        return False
    return True if size >= (10 if low else 20) or (low and ragged) else None


def _letters_are_spelt(distinct: list[str], characters: set[str], longest: str) -> bool | None:
    if not characters.isdisjoint(" /_"):  # phrases, addresses and identifiers, or sentences
        return None if len(longest.split()) >= 12 else False
    if _STUTTER.search(longest) or (characters <= _IUPAC and re.search("[ACGT]{6}", longest)):
        return True
    if characters <= set("IVX") and len(longest) <= 4:  # Roman numerals
        return False
    letters = {character.lower() for character in characters}
    if longest.isalpha() and len(longest) >= max(12, 3 * len(letters)):  # as no word is
        return True
    initials = len(letters) <= 4 and letters.isdisjoint("aeiouy0123456789")
    if characters <= _BASES or letters <= set("abcd") or len(letters) <= 2 or initials:
        return True if len(longest) > 3 else None  # three may be a codon, or a rating such as AAB
    songs = filter(_TRIPLE.search, distinct)
    if longest.isalpha() and len(longest) > 15 and len(list(itertools.islice(songs, 5))) == 5:
        return True
    odd = letters <= set("abcdefghi") or any(_UNLIKE_A_WORD.search(s[:1000]) for s in distinct)
    return None if odd else False


def are_lists(strings: Collection[str], separator: str) -> bool:
    """Whether `separator` plainly stands between symbols, as in "0 1" or "dry wet wet"."""
    dated = re.compile(r"[0-9]{2,4}([-:][0-9]{2,4}){1,2}")
    short, shorts = re.compile("." if separator in DASHES else f".|{NUMBER.pattern}"), set()
    for string in (s for s in strings if separator in s and not _CLASS.fullmatch(s)):
        parts = list(filter(None, map(str.strip, pieces(string[:10_000], separator))))
        if _recur(parts) and not dated.fullmatch(separator.join(parts)):
            return True
        if len(parts) > 1:
            shorts.add(all(map(short.fullmatch, parts)))
    return shorts == {True}


def _recur(parts: list[str]) -> bool:
    """Whether pieces repeat as they do not in a name, even in "face-to-face"."""
    return len(set(parts)) < len(parts) - 1 or any(a == b for a, b in itertools.pairwise(parts))


def pieces(string: str, separator: str) -> list[str]:
    """The parts of a string. A separator at its end is padding."""
    if separator == " ":
        return string.split()
    string = string.rstrip(separator + " ") if len(separator) == 1 else string
    return string.split(separator) if string else []
