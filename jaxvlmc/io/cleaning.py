"""From what a file holds to labels: missing values, letter case, and numbers."""

import re
from collections import Counter
from collections.abc import Mapping, Set

from jaxvlmc.data.alphabet import label_of
from jaxvlmc.data.records import Records
from jaxvlmc.io import fasta
from jaxvlmc.io.numerals import WRITTEN_NUMBER, bin_events, cut, parse_numbers
from jaxvlmc.io.options import MISSING, Options
from jaxvlmc.io.spelling import canonical

_WHOLE = re.compile(r"\+?(-?(?:0|[1-9][0-9]*))(?:[.,]0{1,2}|\.0*)?")


def clean(records: Records, options: Options, typed: bool) -> Records:
    """`typed` values are text as people type it. The others, from JSON or a frame, are exact."""
    if records.spelt and not options.numeric and _need_folding(_seen(records), options):
        return fasta.fold_letters(records, options)
    records = records.replace(labels=records.labels.map(label_of))
    records = _mark_missing(_unify_accents(records, options) if typed else records, options, typed)
    if options.numeric:
        cure = "Correct it, or list it under --missing."
        numbers = parse_numbers(records.labels, options.decimal if typed else ".", "the data", cure)
        if options.bin_width is not None:
            return bin_events(records, numbers, options.bin_width)
        records = cut(records, numbers, options.breaks or (), options.labels)
    elif not records.spelt or options.case is not None:
        records = _unify_case(_unify_numbers(records, options), options, typed)
    return records.replace(labels=records.labels.map(lambda label: label or options.missing_as))


def _need_folding(characters: set[str], options: Options) -> bool:
    """Whether these are bases, and not already just the four in one case."""
    mixed = any(map(str.isupper, characters)) and any(map(str.islower, characters))
    untidy = mixed or bool(characters & set("Nn-") or options.declared)
    return untidy and fasta.are_bases(characters)


def _seen(records: Records) -> set[str]:
    return set(filter(None, records.labels.values.values()))


def _renamed(records: Records, names: Mapping[str, str | None]) -> Records:
    return records.replace(labels=records.labels.map(lambda label: names.get(label, label)))


def _unify_accents(records: Records, options: Options) -> Records:
    declared = {canonical(label): label for label in options.declared}
    plain = {label: canonical(label) for label in _seen(records) - options.declared}
    return _renamed(records, {label: declared.get(name, name) for label, name in plain.items()})


def _mark_missing(records: Records, options: Options, typed: bool) -> Records:
    seen = _seen(records)
    asked = {label_of(value) for value in options.missing}
    missing = (seen & (asked | MISSING if typed else asked)) - options.declared
    others = seen - missing
    codes = others and all(re.fullmatch("[A-Z]{2}", label) for label in others)
    if "NA" in missing - asked and codes and not options.declared:
        raise ValueError(
            f"NA could be a code like {min(others)} or a missing value. List it under --alphabet "
            "or under --missing."
        )
    return _renamed(records, dict.fromkeys(missing)).noting_missing(missing)


def _unify_numbers(records: Records, options: Options) -> Records:
    """Read 1.0 as 1, as a column with blanks is often written, and refuse true fractions."""
    seen = _seen(records) - options.declared - records.exact
    numbers = set(filter(WRITTEN_NUMBER.fullmatch, seen))
    if len(numbers) < len(seen) and len(numbers) <= 0.9 * len(seen):
        return records
    names = {}
    for label in sorted(numbers, key=len):
        if whole := _WHOLE.fullmatch(label):
            names[label] = whole[1]
        elif re.fullmatch(r"-?[0-9]\.[0-9]+e[-+][0-9]+", label) and float(label).is_integer():
            names[label] = str(int(float(label)))  # as numpy.savetxt writes integers
        elif re.search("[.,]", label):
            raise ValueError(
                f"The data hold the fraction {label}. Cut numbers into classes with --breaks, bin "
                "times of events with --bin-width, or declare the labels with --alphabet."
            )
    plain = {
        _WHOLE.sub(r"\1", label): label for label in options.declared if _WHOLE.fullmatch(label)
    }
    return _renamed(records, {label: plain.get(name, name) for label, name in names.items()})


def _unify_case(records: Records, options: Options, typed: bool) -> Records:
    seen = _seen(records) - options.declared
    if options.case is not None or not typed:
        return _renamed(records, {label: options.fold(label) for label in seen})
    if not options.declared:
        check_case(seen, "labels")
        return records
    spellings = Counter(label.casefold() for label in options.declared)
    folded = {d.casefold(): d for d in options.declared if spellings[d.casefold()] == 1}
    return _renamed(records, {label: folded.get(label.casefold(), label) for label in seen})


def check_case(names: Set[str], what: str) -> None:
    """Refuse names that may be one name, typed in two ways."""
    spellings: dict[str, str] = {}
    for name in sorted(names):
        if (first := spellings.setdefault(name.casefold(), name)) != name:
            raise ValueError(
                f"The {what} {first!r:.40} and {name!r:.40} differ only in letter case. Give "
                "--case lower or --case upper to merge them, or --case keep."
            )
