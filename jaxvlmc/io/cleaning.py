"""From what a file holds to labels: missing values, letter case, and numbers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Set

import numpy as np

from jaxvlmc.data.alphabet import Coded, label_of
from jaxvlmc.data.records import Records
from jaxvlmc.io import fasta
from jaxvlmc.io.options import BLANKS, Options, check_limit

# A number with the decimal mark M, and either an exponent or up to 15 digits in groups.
_GROUPED = r"[1-9][0-9]{0,2}([G '\u2019\xa0\u202f][0-9]{3}){1,4}(M[0-9]*)?"
_FORM = rf"[-+\u2212]?(([0-9]+(M[0-9]*)?|M[0-9]+)([eE][-+]?[0-9]+)?|{_GROUPED})"
_FORMS = {mark: _FORM.replace("M", f"[{mark}]").replace("G", other) for mark, other in (".,", ",.")}
NUMBER = re.compile("|".join(_FORMS.values()))
_PLAIN = re.compile(r"-?(0|[1-9][0-9]{0,39})((\.[0-9]*)?([eE][-+][0-9]+|e[0-9]{2})?|,[0-9]{1,2})")
_FILL = re.compile(r"-?(9{2,}(\.9+)?|3276[678]|65535|.*e\+[23][0-9])")  # as in netCDF and rasters
_DRESSED = re.compile(r"^(?:'(.+)'|- (\D.*))$")  # as in SQL, and in a list of YAML or Markdown
_FLAG = re.compile(r"(?<=[0-9])[*#]$")  # on an estimated reading
_LARGE = re.compile("[1-9][0-9]{2,}")
_WHOLE = re.compile(r"(?:\+|-(?=0))?(-?(?:0|[1-9][0-9]*))(?:[.,]0{1,2}|\.0*)?")


def canonical(text: str) -> str:
    """One spelling of what looks the same: accents joined to their letters, and plain spaces."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def clean(records: Records, options: Options, typed: bool) -> Records:
    """`typed` values are text as people type it. The others, from JSON or a frame, are exact."""
    labels, declared = records.labels.map(label_of), options.declared
    if typed and all(not s or s in BLANKS or _DRESSED.match(s) for s in labels.values.values()):
        named = declared | options.blanks
        labels = labels.map(lambda s: s if s in named else s and _DRESSED.sub(r"\1\2", s))
    seen = set(filter(None, labels.values.values())) - declared
    if records.spelt and not options.numeric and fasta.need_folding(records, seen, options):
        options = fasta.with_conventions(records, options)
    asked = set(map(label_of, options.missing))
    asked |= same_numbers(seen, options.missing) if typed or options.numeric else set()
    missing = seen & (asked | BLANKS if typed else asked)
    records, seen = records.noting_missing(missing), seen - missing
    if typed and not declared and ("?" in seen or not records.spelt):
        _refuse_doubtful_blank(seen, "NA" in missing - asked, options)
    names = {label: canonical(label) if typed else label for label in seen}
    if options.numeric:
        names = {label: _FLAG.sub("", name) for label, name in names.items()}
    else:
        if typed and len(labels.codes) == len(seen) > 4 and all(map(_LARGE.fullmatch, seen)):
            cure = "Give --bin-width for times of events, --breaks for measurements, or --alphabet."
            raise ValueError(f"No number occurs twice, so these may be no symbols. {cure}")
        words = options.split == " " and sum(map(str.isalpha, seen)) > 2  # prose has numbers too
        names |= {} if records.spelt or words else _whole_numbers(seen - records.exact)
        names = _unify_case(names, options, loose=typed and not records.spelt)
    names |= {label: label for label in declared}
    records = records.replace(labels=labels.map(names.get))
    if options.numeric:
        cure = "Correct it, list it under --missing, or --skip its line if it is a title."
        numbers = parse_numbers(records.labels, options.decimal if typed else ".", "the data", cure)
        if not (width := options.bin_width) and "NA" not in options.missing:
            _refuse_missing_code(numbers)
        records = _bin_events(records, numbers, width) if width else _cut(records, numbers, options)
    filled = records.labels.map(lambda label: options.missing_as if label is None else label)
    return records.replace(labels=filled)


def _refuse_doubtful_blank(labels: set[str], with_na: bool, options: Options) -> None:
    """NA among codes like EU may be a label, and a mark among numbers or words may be none."""
    cure, others = "Add it to --alphabet or --missing.", labels - {".", "?", "-", "None"}
    negative = [label for label in others if label[0] == "-"]
    if len(negative) == 1 and not options.numeric and re.fullmatch(r"-9{2,}(\.0+)?", negative[0]):
        others.remove(negative[0])
    if with_na and labels and all(re.fullmatch("[A-Z]{2}", label) for label in labels):
        raise ValueError(f"NA could be a code like {min(labels)}. {cure}")
    if (marks := labels - others) and others and all(map(NUMBER.fullmatch, others)):
        raise ValueError(f"{min(marks)!r} among numbers could be a missing value. {cure}")
    words = (marks := marks - {"None"}) and options.split != " "  # prose has its punctuation
    if words and all(s[0].isalnum() for s in others) and any(len(s) > 1 for s in others):
        raise ValueError(f"{min(marks)!r} among words could be a missing value. {cure}")


def same_numbers(texts: Iterable[str], codes: Iterable[object]) -> set[str]:
    """The texts that spell one of the codes, as -99.0 does -99, to the precision of 32 bits."""

    def size(text: object) -> float | None:
        plain = _PLAIN.fullmatch(str(text))
        return _as_meant(float(plain[0].replace(",", "."))) if plain else None

    sizes = set(map(size, codes)) - {None}
    return {text for text in texts if size(text) in sizes} if sizes else set()


def _as_meant(value: float) -> float:
    """The short decimal behind a number that was stored in 32 bits: 0.1 for 0.10000000149."""
    single = (value % 1 or 1e19 < abs(value) < 3.4028235e38) and float(np.float32(value)) == value
    return float(str(np.float32(value))) if single else value


def _whole_numbers(labels: set[str]) -> dict[str, str]:
    """Read 1.0 as 1, as a column with blanks is often written, and refuse true fractions."""
    names = {}
    for label in sorted(filter(NUMBER.fullmatch, labels), key=lambda label: (len(label), label)):
        saved = re.fullmatch(r"-?[0-9]\.[0-9]+e[-+][0-9]+", label)  # by numpy.savetxt
        if whole := _WHOLE.fullmatch(str(label_of(float(label))) if saved else label):
            names[label] = whole[1]
        elif re.search("[.,]", label):
            raise ValueError(
                f"The data hold the fraction {label}. Cut numbers into classes with --breaks, bin "
                "times of events with --bin-width, or give --alphabet or --split."
            )
    return names


def _unify_case(names: dict[str, str], options: Options, loose: bool) -> dict[str, str]:
    """Each name as --case or a declared label spells it. `loose` case may be a slip."""

    def key(name: str) -> str:
        folded = options.case != "keep" and (loose or options.case)
        whole = _WHOLE.fullmatch(name)
        return whole[1] if whole else canonical(name).casefold() if folded else name

    if loose and not (options.case or options.declared):
        check_case(set(names.values()), "labels")
    spellings = Counter(map(key, options.declared))
    known = {key(label): label for label in options.declared if spellings[key(label)] == 1}
    names = {label: options.fold(name) for label, name in names.items()}
    return {label: known.get(key(name), name) for label, name in names.items()} if known else names


def check_case(names: Set[str], what: str) -> None:
    """Refuse names that may be one name, typed in two ways."""
    spellings: dict[str, str] = {}
    for name in sorted(names):
        if (first := spellings.setdefault(name.casefold(), name)) != name:
            raise ValueError(
                f"The {what} {first!r:.40} and {name!r:.40} differ only in letter case. Give "
                "--case lower or --case upper to merge them, or --case keep."
            )


def parse_numbers(
    cells: Coded, decimal: str | None, where: str, cure: str = "Correct it."
) -> np.ndarray:
    """Floats, with NaN for each blank. `where` says in a message what the cells are."""
    written = [t for t in cells.values.values() if t and t.lower().lstrip("+-") != "inf"]
    marks = [m for m in decimal or ".," if all(map(re.compile(_FORMS[m]).fullmatch, written))]
    if not marks and (odd := next((t for t in written if not NUMBER.fullmatch(t)), None)):
        raise ValueError(f"{odd[:40]!r} in {where} is not a number. {cure}")
    marked = [text for text in written if "," in text or "." in text] if len(marks) != 1 else []
    if not marks or (marked and not all("." in text for text in written)):
        odd = next((t for t in marked if not re.fullmatch(_FORMS[decimal or "."], t)), marked[0])
        raise ValueError(
            f"The mark in {odd[:40]!r}, in {where}, could set off decimals or thousands. Write "
            "every number in one way, and name the decimal mark: --decimal . or --decimal ,"
        )
    plain = dict.fromkeys(map(ord, ".,'\u2019 \xa0\u202f")) | {ord(marks[0]): ".", 0x2212: "-"}
    return cells.map(lambda text: float((text or "nan").translate(plain))).to_array(float)


def _refuse_missing_code(numbers: np.ndarray) -> None:
    """Weather services write a missing reading as a code, far beyond all the others."""
    numbers = numbers[np.isfinite(numbers)]
    for end in (numbers.min(initial=0), numbers.max(initial=0)):
        code = f"{_as_meant(float(end)):.15g}"
        if _FILL.fullmatch(code) and end != 99 and (numbers[numbers != end] / end < 1 / 2).all():
            raise ValueError(
                f"{code} could be a code for a missing value. Give --missing={code}, or "
                "--missing NA if it is a measurement."
            )


def _cut(records: Records, numbers: np.ndarray, options: Options) -> Records:
    """Every class is in the alphabet, even an empty one, so that a model can score new data."""
    breaks = options.breaks
    names = list(map(str, range(len(breaks) + 1) if options.labels is None else options.labels))
    for edge in (edge for edge in breaks if edge % 1):  # 0.1 grows in 32 bits
        numbers[numbers == float(np.float32(edge))] = edge
    edges = np.add(breaks, 1e-14 * np.abs(breaks))  # and 0.3 in a sum
    classes = np.where(np.isnan(numbers), -1, np.searchsorted(edges, numbers, side="left"))
    if (classes < 0).all():
        raise ValueError("The data hold no numbers to cut into classes.")
    coded = Coded(dict.fromkeys([-1] * bool(classes.min() < 0)) | dict(enumerate(names)), classes)
    bounds = [f"{name}: up to {edge:g}" for name, edge in zip(names, breaks, strict=False)]
    note = f"classes {', '.join(bounds)}, {names[-1]}: above"
    return records.replace(labels=coded, order=list(dict.fromkeys(names))).noting(note)


def _bin_events(records: Records, times: np.ndarray, width: float) -> Records:
    """Bin i is [i * width, (i + 1) * width). A record runs from its first event to its last."""
    record = np.repeat(np.arange(len(records.lengths)), records.lengths)[np.isfinite(times)]
    exact = times[np.isfinite(times)] / width
    bins = np.floor(exact + np.maximum(5e-7, 4e-16 * np.abs(exact)))  # 0.3 / 0.1 is just under 3
    first, last = np.full((2, len(records.lengths)), [[np.inf], [-np.inf]])
    np.minimum.at(first, record, bins)
    np.maximum.at(last, record, bins)
    lengths = np.maximum(last - first + 1, 0)
    check_limit(lengths.sum(), "bins", "Give a wider --bin-width, in the unit of the times.")
    train = np.zeros(int(lengths.sum()), np.uint8)
    train[((np.cumsum(lengths) - lengths)[record] + bins - first[record]).astype(np.int64)] = 1
    shared = len(bins) - np.count_nonzero(train)
    note = f"events in bins of {width:g}" + (f", {shared:,} in a bin already filled" * bool(shared))
    return records.replace(labels=Coded.of(train), lengths=lengths.astype(np.int64)).noting(note)
