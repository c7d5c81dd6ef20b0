"""What stands round the data, line by line: titles, the name of one column, and a footer.

Symbols recur, so a first line that never does is not read as a symbol without asking.
"""

import functools
import re
from collections import Counter
from itertools import dropwhile, groupby, islice, takewhile

from jaxvlmc.data.spelling import are_grouped, are_lists, are_spelt
from jaxvlmc.io.options import CHARS, NONE, Options
from jaxvlmc.io.roles import LABELS, SYMBOLS, UNITS, normalize, role_of

ROWS = 200  # a header lies within these
Names = list[str] | None
NUMERAL = re.compile(r'[\s",;|]*[-+]?\.?\d')  # how one begins, as does a date
shape = functools.partial(re.compile("[0-9]+([.,][0-9]+)?").sub, "0")
_LINE = re.compile(r"^[^\S\n]*(\S.{0,999}).*\n?", re.MULTILINE)
_LIST = re.compile(r"[\t>|→]|[,;]\S")
# Bases, or #REF!
_NO_WORD = r"(?:[ACGTUN]+|(?!STATUS)[ACGTUNRYKMSW]{6,}|[acgtun]{5,})\b|(?<=#)[A-Z]+[!?/]"
_WORD = re.compile(rf"\b(?!{_NO_WORD})[^\W\d]\w+")
_BASES = re.compile("[ACGTUN -]+", re.I)
_NOTE = re.compile(r"# |(sources?|notes?|totals?) ?:(?!\w)|\(?[0-9]+ rows?\b|end of \w+$", re.I)
_FOOTER = re.compile(rf"{_NOTE.pattern}|(grand )?(totals?|sum)( \w+(?=[,;\t]))?\b[\W\d]*$", re.I)
_SUMMARY = re.compile(r"(average|mean|median|m(ax|in)(imum)?)[\W\d]*", re.I)
_SETTING = re.compile(
    r"[A-Za-z]+ ?(= ?|: )[1-9][0-9]{0,8}|([A-Z][a-z]{2,}|[xX]) ?[=:]|#\d+|={4,}"
)  # as in T= 500
_CAPTION = re.compile(r"([A-Za-z]+) \d+|\d{4}-\d\d-\d\d")
_REMARK = re.compile(r"\n([A-Z]\w*:? [a-z]+ [^\t\n]+)\s*$")


def below_titles(content: str, options: Options) -> tuple[slice, str, list[str]]:
    """The first line that is no comment or title: its place, its text, and the lines below it."""
    footer = list(takewhile(lambda last: _FOOTER.match(last[1]), _last_lines(content, 0)))
    stop = footer[-1].start() if footer else len(content)
    runs = groupby(islice(_LINE.finditer(content, 0, stop), 10**5), lambda match: match[1])
    found = [next(run) for _, run in islice(runs, ROWS)]  # a series may begin with years of NA
    lines = [re.sub(r'^"([^"]*)"$', r"\1", match[1].strip()) for match in found]
    if asked := [i for i, line in enumerate(lines) if normalize(line) in options.asked]:
        return slice(*found[asked[0]].span()), lines[asked[0]], []
    for index, (line, match) in enumerate(zip(lines, found, strict=True)):
        others = (s for s in lines[index + 1 :] if s != line)
        below = [s for s in others if s not in options.blanks and s[:2] != "# "]
        if (line or not index) and not _is_title(line, below, match, options):
            return slice(*match.span()), line, below
    return slice(end := found[-1].end() if found else 0, end), "", []


def is_header(
    content: str, place: slice, line: str, below: list[str], options: Options, tabular: bool
) -> bool:
    """Whether the first line names a single column."""
    if options.header or normalize(line) in options.asked:
        return True
    recurs = re.compile(rf'\n[ "]*{re.escape(line)}[ "]*$', re.M).search(content, place.stop - 1)
    named = _is_name(line, below, options)
    unnamed = tabular and line in ("V1", "0") and not re.search(r"\d", "".join(below))
    if not recurs and (named or unnamed or content[place].strip() == '"x"'):  # pandas, R
        return True
    named &= role_of(line) not in ("event", "label")  # a page may be called "page"
    if not named and (recurs or _is_data(line, below, options, tabular)):
        return False
    if tabular and not recurs and line.isalpha() and len(line) > 3 and {*map(len, below)} == {1}:
        return True  # a word above letters
    split = " If its words are symbols, give --split space." * (" " in line and not options.split)
    cure = f"Give --header or --no-header, or name the header with --column.{split}"
    raise ValueError(f"The line {line[:40]!r} could be a header or data. {cure}")


def _is_title(line: str, below: list[str], match: re.Match[str], options: Options) -> bool:
    """A comment, a setting, or a phrase of new words above a name or the only empty line."""
    if re.match("# |sep=", line):
        return "#" not in options.declared and (options.header, options.split) != (False, " ")
    data = _SETTING.fullmatch(line) and list(dropwhile(_SETTING.fullmatch, below))
    if data and not re.search("[=:#]", "".join(data)):
        return line not in options.declared and match.string.count(line) == 1
    data = below[1:] if below and (options.header or role_of(below[0]) == "symbol") else below
    words, later = set(_WORD.findall(line)), _WORD.findall(" ".join([*data, *options.declared]))
    if len(words) + (": " in line) < 2 or _LIST.search(line) or not words.isdisjoint(later):
        return False
    rest = match.string[match.end() - 1 : match.endpos]
    gap = line[0].isupper() and re.match(r'\n(.+: .+\n)*("")?\n(?=\s*\S)', rest)
    apart = gap and not role_of(line) and "\n\n" not in rest[gap.end() :].strip()
    apart = apart and not are_grouped([line])
    names = enumerate(below[:9] if options.header is not False else [])
    return bool(apart) or any(_is_name(name, below[i + 1 :], options) for i, name in names)


def _is_name(line: str, below: list[str], options: Options) -> bool:
    """A name that is known, or words above nothing but numbers or bases."""
    words = set(_WORD.findall(line) or re.findall("^[xyXY]$", line)) - options.blanks
    if words <= options.declared or _LIST.search(line) or len(line.split()) > 2 * len(words):
        return False
    numbers = len(words) > 1 or all(map(NUMERAL.match, below))
    bases = all(map(_BASES.fullmatch, below)) and len(set(line.upper()) - set("ACGTUN")) > 1
    letters = bool(options.header) and all(len(other) == 1 for other in below)
    coded = (numbers or bases or letters) and not any(map(_WORD.search, below))
    return role_of(line) in SYMBOLS or bool(below and (options.numeric or coded))


def _is_data(line: str, below: list[str], options: Options, tabular: bool) -> bool:
    """Whether a line holds no words, is numbered like another, or is made of what follows it."""
    lines, known = [line, *below], options.blanks | options.declared
    if not below or line in known or " > " in line:
        return True
    if are_grouped(lines, options.alphabet) is not False:
        return True
    if len(line) == 1 and line.isalpha():
        return not (tabular or line in "xyXY" or NUMERAL.match(below[0]))
    if (caption := _CAPTION.fullmatch(line)) and re.fullmatch(r"[\d\s,;]+", "".join(below)):
        return caption[1] in known
    stem, digit, _ = shape(line).partition("0")  # as in N1 and N2, or in dates
    numbered = digit and any(shape(other).startswith(stem + digit) for other in below)
    if numbered or known.issuperset(_WORD.findall(line)):
        return True
    spelt = options.split == CHARS or options.record_separator or are_spelt(lines) is not False
    if spelt and (len(set(line) - set("".join([*below, *options.declared]))) < 2 or len(line) > 25):
        return True
    listed = options.split not in (None, NONE) or any(are_lists(lines, mark) for mark in " -:")
    counts = Counter(re.findall(r"\w+", " ".join(lines)))
    recurs = any(counts[token] > 1 for token in re.findall(r"\w+", line))
    return recurs and bool(listed or _LIST.search(line))


def _last_lines(content: str, start: int) -> list[re.Match[str]]:
    """The lines that could be a footer, from the last upward. The one at `start` cannot."""
    return list(_LINE.finditer(content, max(start + 1, len(content) - 10**4)))[::-1]


def above_footer(content: str, start: int, names: Names, mark: str, options: Options) -> slice:
    """The data, without notes and totals that never recur. Among labels, "total" may be one."""
    role, width, stop = role_of(names[0]) if names else None, len(names or " "), len(content)
    labels = not NUMERAL.match(content, start) and (width == 1 or role in LABELS)
    dated = width > 1 and role in UNITS  # elsewhere, Max may be a name
    for line in _last_lines(content, start):
        if text := line[1].strip('",;|\t '):
            cells = re.split(r'[",;|\t]+| (?=\d)', text)
            footer = (_NOTE if labels and len(cells) == width else _FOOTER).match(text)
            footer = footer or (dated and _SUMMARY.fullmatch(text))
            remark = role == "id" and " " in text and mark not in text  # an id with no data
            if not (footer or remark) or cells[0].split()[0] in options.declared:
                break
            if re.search(rf"{re.escape(cells[0])}(?! ?[^\W\d])", content[start : line.start()]):
                break
            stop = line.start()
    if width == 1 and options.split is None and not options.declared:
        _refuse_closing_remark(content, start, stop)
    return slice(start, stop)


def _refuse_closing_remark(content: str, start: int, stop: int) -> None:
    """A last line that is a sentence of new words, below lines that have no spaces."""
    remark = _REMARK.search(content, max(start, stop - 1000), stop)
    above = content[start : remark.start()] if remark else ""
    if remark and " " not in above and set(above.split()).isdisjoint(remark[1].split()):
        cure = "Remove it, or give --split none if it is a symbol."
        raise ValueError(f"The last line, {remark[1][:40]!r}, could be a note or data. {cure}")
