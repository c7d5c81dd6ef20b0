"""From what a file holds to labels: missing values, letter case, and numbers."""

import re

from jaxvlmc.base.alphabet import label_of
from jaxvlmc.io import fasta
from jaxvlmc.io.numerals import WRITTEN_NUMBER, bin_events, cut, parse_numbers
from jaxvlmc.io.options import MISSING, Options
from jaxvlmc.io.records import Records

_WHOLE = re.compile(r"\+?(-?(?:0|[1-9][0-9]*))(?:[.,]0{1,2}|\.0*)?")
_FOLDS = {"upper": str.upper, "lower": str.lower}


def clean(records: Records, options: Options, typed: bool) -> Records:
    """`typed` values are text as people type it. The others, from JSON or a frame, are exact."""
    if records.spelt and not options.numeric and _need_folding(_seen(records), options):
        return fasta.fold_letters(records, options)
    records = _mark_missing(records.replace(labels=records.labels.map(label_of)), options, typed)
    if options.numeric:
        numbers = parse_numbers(records.labels, options.decimal, "the data")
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


def _renamed(records: Records, names: dict[str, str] | dict[str, None]) -> Records:
    return records.replace(labels=records.labels.map(lambda label: names.get(label, label)))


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
    if options.case in _FOLDS:
        return _renamed(records, {label: _FOLDS[options.case](label) for label in seen})
    if options.case == "keep" or not typed:
        return records
    spellings: dict[str, list[str]] = {}
    for label in sorted(options.declared or seen):
        spellings.setdefault(label.casefold(), []).append(label)
    if options.declared:
        matches = {label: spellings.get(label.casefold(), []) for label in seen}
        return _renamed(records, {label: to[0] for label, to in matches.items() if len(to) == 1})
    for first, *others in spellings.values():
        if others:
            raise ValueError(
                f"The labels {first!r:.40} and {others[0]!r:.40} differ only in letter case. Give "
                "--case lower or --case upper to merge them, or --case keep."
            )
    return records
