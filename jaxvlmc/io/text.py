"""Plain text, and how a line or a cell divides into symbols."""

import itertools
import re
from collections.abc import Iterable

from jaxvlmc.data.records import Records
from jaxvlmc.data.spelling import (
    ARROWS,
    COMPARISON,
    DASHES,
    LIST_START,
    are_grouped,
    are_lists,
    are_spelt,
    pieces,
)
from jaxvlmc.io.cleaning import NUMBER, canonical
from jaxvlmc.io.lists import from_lists
from jaxvlmc.io.options import BLANKS, CHARS, LISTS, NONE, PAIRS, Options, check_limit

WIDTH = 10_000  # how many characters of each string are examined
_MARKS = (*ARROWS, "\t", ";", ",", "|", " ", *DASHES)
_LEAD = re.compile(r"([0-9]+[.)]|[-*]|\w[\w.-]{0,40}( \w+)?:) |\w{1,40}:(?=[^\W\d]+$)")
_QUOTED = re.compile(r'(?<![^\s,;|])"([^"\n]*)"(?![^\s,;|])')
_PAIR = r"\(([^(),]+), *([0-9]{1,12})\)|([^\W\d][^-/]{0,99})/([0-9]{1,12})"
_PAIRS = re.compile(rf"(?:{_PAIR})(?:[- ]+(?:{_PAIR}))*")
_JOINT = re.compile(r"\)[- ]+\(|[0-9]-")  # between two pairs: one alone may be a label
_RUN = re.compile(r" (0[01]{6,}+|[01]{12,}+|[0-9]{20,}+|[ACGTUN]{12,}+)(?!\S)")
_OPENS = re.compile(r"[^\[(]*[\[(][^])]+")
_NO_BASE = re.compile("[EFIJOPQZefijopqz]")


def read(content: str, options: Options) -> Records:
    """A record on each line, or a symbol on each line. Blank lines are skipped."""
    mark, guess = options.record_end, options.split is None
    untold = guess and options.record_separator is None
    if untold and ">" in content and re.fullmatch(r"[0-9>\s]+", content):
        spelt = are_spelt(content.replace(">", " ").split())  # as linguists write them
        mark = ">" if spelt and ">" not in options.declared else None
    texts = content.split(mark) if mark else [content]
    parts = [part for text in texts if (part := _lines(text, options))]
    lines = parts[0] if len(parts) == 1 else list(itertools.chain.from_iterable(parts))
    if untold and (named := _after_names(lines, options)):
        return named
    plain = guess and not (options.declared or options.numeric) and _are_bits_or_bases(content)
    split = CHARS if plain else choose_split(dict.fromkeys(lines), options, len(lines) == 1 or None)
    layout = f"text, records ending at {mark!r}" if mark else "text"
    if split == NONE:
        records = Records.single(lines) if len(parts) == 1 else Records.many(parts)
        return records.noting(f"{layout}, a symbol per line")
    if not (mark or options.record_separator or (guess and split == CHARS and _wrapped(lines))):
        return split_records(lines, split, options, "text, a record per line")
    joint = {CHARS: "", PAIRS: "-", LISTS: " "}.get(split, split)
    lines = [joint.join(line.removesuffix(joint) for line in part) for part in parts]
    return split_records(lines, split, options, f"{layout}, wrapped over lines")


def _after_names(lines: list[str], options: Options) -> Records | None:
    """Records that each follow a name or a bullet, as in "ann: home > cart"."""
    if not lines or not _LEAD.match(lines[0]):
        return None
    leads = {line: lead[0] for line in dict.fromkeys(lines) if (lead := _LEAD.match(line))}
    rest = {line: line[len(lead) :].strip() for line, lead in leads.items()}
    mark, *others = {lead.strip()[-1] for lead in leads.values()}
    odd = next((line for line in lines if line not in rest), None)
    if others or (odd and (mark != ":" or len(rest) < 2)) or mark in "".join(rest.values()):
        return None
    declared = not options.declared.isdisjoint([*rest, mark])
    if declared or (split := choose_split(rest.values(), options, False)) == NONE:
        return None  # labels such as "error: disk full"
    layout = "text, a record per line, after its name"
    records = split_records([rest.get(line, "") for line in lines], split, options, layout)
    if records.lengths.max() < 3:
        return None  # or "SNV: C>T"
    if odd:
        cure = "Give each line one name, or give --split if the names are symbols."
        raise ValueError(f"Other lines begin with a name, but not {odd[:40]!r}. {cure}")
    return records.replace(names=[leads[s].strip(": ") for s in lines] if mark == ":" else None)


def _lines(content: str, options: Options) -> list[str]:
    if " " in options.declared:
        return list(filter(None, content.split("\n")))
    if not (options.numeric or options.declared or options.split):
        content = content.replace("\xa0", " ")
    lines = list(filter(None, map(str.strip, content.split("\n"))))
    if "#" in content and "#" not in options.declared and options.split in (None, CHARS):
        kept = [line for line in lines if not line.startswith("# ")] or lines
        lines = lines if options.split and any(" " in line for line in kept) else kept  # prose
    if '"' in content and '"' not in options.declared:
        bare = _QUOTED.sub("", content).split() if options.split in (CHARS, " ") else []
        if options.blanks.issuperset(bare):  # a program quotes every label, and prose only some
            lines = [_QUOTED.sub(r"\1", line) for line in lines]
    return lines


def _are_bits_or_bases(content: str) -> bool:
    """The commonest large files, known without a visit to each line."""
    run = re.match("([01]{5})|[ACGT]{5}", content)
    return bool(run and not content.encode().translate(None, b"01\n" if run[1] else b"ACGT\n"))


def _wrapped(lines: list[str]) -> bool:
    """Whether the lines are one record, folded at a customary width above a shorter last line."""
    start = int(len(lines) > 4)  # a pasted record may begin amid a line
    first, width, last = (len(lines[i].replace(" ", "")) for i in (0, start, -1))
    plausible = width >= 30 if len(lines) > 2 else 50 <= width <= 120  # one line shows no width
    if not plausible or max(first, last) > width or len(set(map(len, lines[start:-1]))) != 1:
        return False
    if (first == width and width in (60, 70, 80)) != (last < width):
        raise ValueError(
            f"The lines could be records, or one record wrapped at {width} characters. Give "
            "--split chars for a record on each line, or --record-separator none for one record."
        )
    return last < width


def choose_split(distinct: Iterable[str], options: Options, records: bool | None) -> str:
    """CHARS, PAIRS, LISTS, a separator, or NONE. `records` says if each string should be one."""
    if options.split is not None:
        return options.split
    strings = [s[:WIDTH].replace("<NA>", "NA") for s in distinct if s not in options.blanks]
    if options.declared.issuperset(strings) or all(len(string) == 1 for string in strings):
        return NONE
    joined = (_JOINT.search(s) or (records and s[0] == "(") for s in strings)
    if all(map(_PAIRS.fullmatch, strings)) and any(joined):
        return PAIRS
    if options.declared.isdisjoint("[{(") and any(map(LIST_START.match, strings)):
        return LISTS
    if grouped := not options.numeric and are_grouped(strings, options.alphabet):
        return CHARS
    if grouped is None and records is not False:
        raise unclear_split(strings[0])
    text = "\n".join(strings)
    if options.numeric:
        lists = "".join(s for s in strings if not NUMBER.fullmatch(s))
        return next((mark for mark in "\t;, " if mark in lists), NONE)
    if not options.declared and _NO_BASE.search(text) and records is not False:
        _refuse_words_among_runs(text)
    digits = not any(mark in text for mark in "-+.") if records else all(map(str.isdigit, strings))
    if not digits and " " not in text and all(map(NUMBER.fullmatch, strings)):
        return NONE
    if (split := _divide(strings, text, options, records)) is None or (split == NONE and records):
        raise unclear_split(strings[0])
    split = _between_words(strings, options) if split == " " else split
    piece = split in _MARKS and _OPENS.fullmatch(strings[0].partition(split)[0])
    if piece and piece[0].strip() not in options.declared:
        cure = "Write only the list, like [0, 1], or give --split lists, none or the separator."
        raise ValueError(f"{piece[0][:40]!r} could open a list. {cure}")
    return split


def _between_words(strings: list[str], options: Options) -> str:
    """A space, or the mark that is every second word and no other, as in "C - G - Am"."""
    mark = next((s.split(None, 2)[1] for s in strings if " " in s.strip()), "")
    if not re.fullmatch(r"[^\w?.*]+", mark) or mark in (*options.declared, *options.missing):
        return " "
    lines = (s.split() if len(s) < WIDTH else s.split()[:99] for s in strings)  # else cut short
    even = (len(w) % 2 and set(w[1::2]) <= {mark} and mark not in w[::2] for w in lines)
    return f" {mark} " if all(even) else " "


def _refuse_words_among_runs(text: str) -> None:
    if _RUN.search(" " + text.replace("\n", " ").replace("\t", " ")):
        word = next(filter(_NO_BASE.search, re.findall(r"\w+", text)))
        raise ValueError(
            f"The word {word!r:.40} stands among strings of digits or bases. Remove names and "
            "notes, give --skip the number of lines above the data, or --split if it is data."
        )


def unclear_split(string: str) -> ValueError:
    cure = "Give --split none, --split chars, --split space, or another separator."
    return ValueError(f"{string[:30]!r} could be one symbol, or divide in several ways. {cure}")


def _divide(strings: list[str], text: str, options: Options, records: bool | None) -> str | None:
    """The separator that stands between symbols, else CHARS or NONE. None if that is unclear."""
    doubt, declared = False, options.declared
    for mark in (mark for mark in _MARKS if mark in text and mark not in declared):
        if mark in DASHES and "://" in text:  # addresses
            continue
        lists = [s for s in strings if mark in s[1:] and s not in declared]
        tokens = set(map(str.strip, set(mark.join(lists).split(mark)))) - {""}
        if not tokens or (declared and not tokens & declared):
            continue
        signs = mark == "-" and not any(map(str.isalnum, "".join(tokens)))  # as in +--+
        if not declared and (signs or (mark in " -" and are_spelt(list(tokens)))):  # or groups
            continue
        compares = mark == ">" and COMPARISON.search(text)
        spaced = mark in ARROWS and f" {mark} " in text and not compares
        most = max(s.strip(mark).count(mark) for s in lists) - (mark == " ")  # as in "at home"
        likely = mark not in DASHES and most > 0 if records else mark in "\t;,|" and most > 2
        if declared or spaced or likely or are_lists(lists, mark):
            return None if not declared and (compares or _is_prose(lists, tokens, mark)) else mark
        places = {pair for s in lists for pair in enumerate(filter(None, pieces(s, mark)))}
        doubt |= len(places) > len(tokens) or mark in "\t;,|" or any(i > 3 for i, _ in places)
    if declared and options.alphabet and not options.alphabet.separator:
        return CHARS if records or are_spelt(strings, options.alphabet) else NONE
    if doubt or (" " in text and any(" " in s and not are_spelt(s.split()) for s in strings)):
        return None if doubt and records is not False else NONE
    spelt = False if declared else are_spelt([s.replace(" ", "") for s in strings])
    if spelt or (records and (spelt is None or len(strings) == 1)):
        return CHARS
    return None if spelt is None and records is not False else NONE


def _is_prose(lists: list[str], tokens: set[str], mark: str) -> bool:
    """Whether the pieces are punctuated, lists themselves, or many words that never stutter."""
    if mark != " ":
        return are_lists(tokens, " ") or any(len(token.split()) > 6 for token in tokens)
    if are_lists(lists, "-") and len(set("-".join(lists).split("-"))) < len(tokens):
        return True  # in school-at work-at work
    words = [token for token in tokens if token.isalpha() and len(token) > 1]
    stutters = any(a == b for string in lists for a, b in itertools.pairwise(string.split()))
    punctuated = any(re.search(r"\w[,;|]|^[^\W\d]{2,}[.!?]$", token) for token in tokens)
    return punctuated or (len(words) > 12 and (not stutters or {"the", "of"} <= tokens))


def split_records(strings: list[str], split: str, options: Options, layout: str) -> Records:
    """A record for each string."""
    if split == CHARS:
        if not all(map(str.isascii, strings)) and not options.declared:
            strings = [canonical(string).replace("\ufe0f", "") for string in strings]  # emoji style
        records = Records.many(strings)
        seen = set(records.labels.values.values())
        groups = not options.split or seen <= {*"0123456789 "} or {*"ACG"} < seen <= {*"ACGTUN "}
        spaces = any(map(str.isspace, seen)) and " " not in options.declared
        if spaces and (groups or are_grouped(strings, options.alphabet) is not False):
            records = Records.many(["".join(string.split()) for string in strings])
        pasted = {"N", "A"} < seen <= {*"NA0123456789"} and not (options.split or options.declared)
        if pasted and "".join(strings).replace("NA", "").isdecimal():  # as R joins digits and gaps
            digits = Records.many([string.replace("NA", "?") for string in strings])
            gapped = digits.labels.map(lambda label: None if label == "?" else label)
            return digits.replace(labels=gapped).noting(f"{layout}, as digits and NA")
        return records.noting(f"{layout}, as characters")
    if split == LISTS:
        return from_lists(strings).noting(f"{layout}, as lists")
    if split != PAIRS:
        check_limit("\n".join(strings).count(split), "separated symbols")
        return Records.split(strings, split).noting(f"{layout}, split at {split!r}")
    if odd := next((s for s in strings if s not in BLANKS and not _PAIRS.fullmatch(s)), None):
        raise ValueError(f"{odd[:40]!r} is not written like (A,3)-(B,2). Correct it.")
    spells = [[(a.strip() + b, int(m + n)) for a, m, b, n in re.findall(_PAIR, s)] for s in strings]
    check_limit(sum(n for record in spells for _, n in record), "separated symbols")
    states = [[None if a == "*" else a for a, n in record for _ in range(n)] for record in spells]
    return Records.many(states).noting(f"{layout}, as states and durations")
