"""Decide how a table is read, from the options, the header and the shape.

No rule looks at a proportion or at the number of rows. Where two readings remain, the error names
the option that settles it.
"""

import dataclasses
import re

import numpy as np

from jaxvlmc.data.spelling import LIST_START
from jaxvlmc.io.lines import NUMERAL, ROWS
from jaxvlmc.io.options import NONE, Options
from jaxvlmc.io.roles import LABELS, SYMBOLS, UNITS, normalize, role_of
from jaxvlmc.io.stamps import DATE
from jaxvlmc.io.tables import DATED_INDEX, Table
from jaxvlmc.io.text import choose_split, unclear_split
from jaxvlmc.io.wide import find_steps

_FRACTION = re.compile(r"-?[0-9]*[.,][0-9]*[1-9]0*([eE][-+]?[0-9]{1,2})?")
_RECORD = re.compile(r".* > .*|[01]{12,}|[0-4]{20,}|[ACGTUN]{12,}|[a-z]{25,}|[A-Z]{25,}")
_TALLY = re.compile(r"count(?!r)|total|conversion|freq|\bnum")
_BODY = re.compile(r"bird|animal|mouse|\brat\b|patient|subject|species|song|height|bmi|mass|wing")
_END = re.compile(r"(base(line)?|initial|first|pre|post|final|last|follow ?up)\b")
_SPIKES = re.compile(r"spikes?$|times\b")
_SPELL = re.compile(r"(duration|end|seconds)\b")
_Roles = dict[int, str | None]


@dataclasses.dataclass(frozen=True)
class Layout:
    """The part that each column plays, by its index.

    Attributes:
        split: How a cell divides into symbols, or NONE if it is one.
        events: Whether the rows are events, between which no step is missing.
        unknown: The columns of a long table that play no part, and whose names say nothing.
    """

    symbols: tuple[int, ...]
    split: str
    id: tuple[int, ...]
    time: tuple[int, ...]
    weight: tuple[int, ...]
    events: bool = False
    unknown: tuple[int, ...] = ()

    @property
    def long(self) -> bool:
        """Whether each row is one symbol. Otherwise it is a record."""
        return len(self.symbols) == 1 and self.split == NONE


def decide(table: Table, options: Options, covariates: tuple[int, ...] = ()) -> Layout:
    """The layout of a table. An option that is given always wins."""
    given = {name: _named(table, getattr(options, name), name) for name in ("id", "time", "weight")}
    index = tuple(j for j, name in enumerate(table.names) if name == DATED_INDEX)
    taken = {j for columns in (*given.values(), index) for j in columns}
    roles = {j: role for j, role in _roles(table).items() if j not in taken}
    free = {j: role for j, role in roles.items() if role in (*UNITS, "id") or j not in covariates}
    symbols = _range(table, options.column) if options.column else _symbols(table, free, options)
    kind = roles.get(symbols[0])
    roles = {j: role for j, role in roles.items() if j not in symbols}
    ids = given["id"] if options.id else tuple(j for j in roles if roles[j] == "id")
    times = given["time"] if options.time else _times(table, roles)
    repeated = [j for j in ids if _repeats(table, j)]
    if len(symbols) == 1:
        by_row = bool(repeated or (times and not ids))
        split = _split(table, symbols[0], kind, by_row, options)
    elif (split := options.split or NONE) != NONE:
        raise ValueError("--split divides the cells of one column. Name it with --column NAME.")
    if len(symbols) == 1 and split == NONE:
        ids = ids if options.id else _one_id(table, repeated)
        times = times or index * (options.time is None and not options.bin_width)
        name = table.names[times[0]] if len(times) == 1 else ""
        timed = role_of(name) == "time" or "time" in name.lower()  # a timestamp, but no date
        spells = timed and any(_SPELL.match(normalize(name)) for name in table.names)
        rest = tuple(j for j, role in roles.items() if not role and j not in times)
        return Layout(symbols, split, ids, times, given["weight"], kind == "event" or spells, rest)
    if given["time"] or options.gaps or options.record_end:
        option = "--time" if given["time"] else "--gaps" if options.gaps else "--record-separator"
        raise ValueError(f"{option} does not apply where each row is a whole record. Leave it out.")
    weight = given["weight"] if options.weight else _weight(table, roles, split, options)
    return Layout(symbols, split, ids if options.id else ids[:1], (), weight)


def _named(table: Table, asked: str | None, option: str) -> tuple[int, ...]:
    if asked is None or asked == NONE:
        return ()
    names = [asked] if asked in table.names else asked.split(",")
    return tuple(table.find(name.strip(), f"--{option}") for name in names)


def _range(table: Table, asked: str) -> tuple[int, ...]:
    names = list(map(normalize, table.names))
    if normalize(asked) in names and re.search("[:,]", table.names[names.index(normalize(asked))]):
        return (table.find(asked, "--column"),)
    if ":" not in asked:
        return _named(table, asked, "column") or (table.find(asked, "--column"),)
    first, last = ends = asked.split(":", 1)
    start = table.find(first, "--column") if first else 0
    stop = table.find(last, "--column") + 1 if last else len(names)
    if all(map(str.isdecimal, ends)) and not set(ends) <= set(names):  # both are numbers, then
        start, stop = int(first) - 1, int(last)
    if not 0 <= start < stop <= len(names):
        raise ValueError(f"In --column {asked}, give two names or two numbers, in their order.")
    return tuple(range(start, stop))


def _repeats(table: Table, column: int) -> bool:
    return bool(np.bincount(table.codes[:, column]).max() > 1)


def has_fractions(table: Table, column: int) -> bool:
    cells = filter(_FRACTION.fullmatch, table.distinct(column)[0])
    return any(float(cell.replace(",", ".")) % 1 for cell in cells)


def _roles(table: Table) -> _Roles:
    """What the header says. Without one, only Audacity's start, end and label are known."""
    spans = (re.fullmatch(r"\d+[.,]\d+.*", cell) for cell in table.values[table.codes[0, :2]])
    if not table.headed and len(table.names) == 3 and all(spans) and not has_fractions(table, 2):
        return {0: "onset", 1: "other", 2: "event"}
    roles = dict(enumerate(map(role_of, table.full_names)))
    starts = (j for j in roles if table.names[j].lower() == "from" and has_fractions(table, j))
    return roles | dict.fromkeys(starts, "onset")  # any other "from" may be a state


def _symbols(table: Table, roles: _Roles, options: Options) -> tuple[int, ...]:
    """The one column whose name says so, the only one left, or the steps of a wide table."""
    named = [j for j, role in roles.items() if role in SYMBOLS]
    unknown = [j for j, role in roles.items() if role is None and table.names[j]]
    if options.bin_width and not any(_SPIKES.search(normalize(table.names[j])) for j in unknown):
        unknown += [j for j, role in roles.items() if role in ("time", "second", "onset")]
    timed = options.time not in (None, NONE) or any(role in UNITS for role in roles.values())
    if timed and unknown and not named:  # beside a time, `freq` is no weight
        unknown += [j for j, role in roles.items() if role == "weight" and has_fractions(table, j)]
    if len(table.names) == 1 + (DATED_INDEX in table.names) or len(named + unknown) == 1:
        return tuple(named + unknown) or (0,)
    has_id = options.id not in (None, NONE) or "id" in roles.values()
    wide = table.headed and (has_id or not timed)
    dated = wide and not has_id and options.time is None and bool(_times(table, roles))
    names = {j: table.names[j] for j in unknown if wide}
    steps = find_steps(names, has_id and not timed, dated)
    if steps and all(roles[j] == "label" for j in named):
        few = 2 * len(steps) <= len(named + unknown)  # a long table has numbered columns too
        together = max(steps) - min(steps) < len(steps) and not (few and len(steps) == 2)
        states = role_of(table.names[steps[0]].rstrip("0123456789")) in LABELS
        repeats = (_repeats(table, j) for j, role in roles.items() if role == "id")
        together = together and not _are_path_and_count(table, steps)
        together = together and not _could_go_on(table, steps, unknown)
        if (together or states) and not ((named or few) and any(repeats)):
            return steps
    if len(named) == 1 and not steps and not options.numeric:
        vague = roles[named[0]] == "label" or len(table.distinct(named[0])[0]) == 1
        first = table.values[table.codes[0]]
        vague |= any(_RECORD.fullmatch(first[j]) for j in unknown)
        vague |= roles[named[0]] == "sequence" and first[named[0]] in ("0", "1")  # a counter
        if not vague or all(has_fractions(table, j) for j in unknown):
            return tuple(named)
    lines = " For counts, add --weight. For text or numbers, give --split or --decimal."
    lines *= not table.headed
    raise ValueError(
        f"The table has the columns {table.listed()}. Name the one that holds the symbols with "
        f"--column NAME, or give --column FIRST:LAST or A,B,C if each row is a record.{lines}"
    )


def _could_go_on(table: Table, steps: tuple[int, ...], unknown: list[int]) -> bool:
    """Whether a column such as `baseline` holds only the labels of the steps."""
    ends = [j for j in unknown if j not in steps and _END.match(normalize(table.names[j]))]
    return any(np.isin(table.codes[:, j], np.append(table.codes[:, steps], 0)).all() for j in ends)


def _are_path_and_count(table: Table, steps: tuple[int, ...]) -> bool:
    """Whether there are two columns, of words and of numbers, as under R's names V1 and V2."""
    kinds = ({bool(NUMERAL.match(cell)) for cell in table.distinct(j)[0] if cell} for j in steps)
    return len(steps) == 2 and list(kinds) == [{False}, {True}]


def _times(table: Table, roles: _Roles) -> tuple[int, ...]:
    """The columns named as parts of a time, unless they hold words, or else a column of dates."""
    first = table.values[table.codes[0]]
    cells = {j: "".join(table.distinct(j)[0]) for j, role in roles.items() if role in UNITS}
    named = [j for j, text in cells.items() if roles[j] == "month" or re.search("[0-9]", text)]
    dates = [j for j, role in roles.items() if role is None and DATE.fullmatch(first[j])]
    stamps = [j for j in named if len(named + dates) > 1 and _is_timestamp(table, j)]
    if stamps:  # a date beside it is that of something else
        return (*stamps, *(j for j in named if j not in stamps and roles[j] != "date"))
    return tuple(named if any(roles[j] in ("date", "year") for j in named) else dates[:1] + named)


def _is_timestamp(table: Table, column: int) -> bool:
    """Whether cells hold a date and a clock. Programs give a lone clock one date throughout."""
    first = str(table.values[table.codes[0, column]])
    if not (DATE.fullmatch(first) and ":" in first):
        return False
    day, named = re.split("[ T]", first)[0], re.search("(?i)stamp|datetime", table.names[column])
    return bool(named) or not all(cell.startswith(day) for cell in table.distinct(column)[0])


def _split(table: Table, column: int, kind: str | None, by_row: bool, options: Options) -> str:
    """`by_row` says that an id repeats or a time runs down the rows."""
    cells = table.distinct(column)[0]
    if options.split is None and options.time not in (None, NONE):
        return NONE
    single = options.split is None and by_row and kind != "sequence"
    if single and not any(map(LIST_START.match, cells)):
        if options.id in (None, NONE):
            _refuse_records(cells, table.names[column], options)
        return NONE
    records = kind == "sequence" and not by_row
    return choose_split(cells, options, False if kind in LABELS else records or None)


def _refuse_records(cells: list[str], name: str, options: Options) -> None:
    """Cells may be whole records under an unknown name, and more likely under one like `states`."""
    plural, first = name[-1:] in "sS" and role_of(name[:-1]) in LABELS, cells[:ROWS]
    spelt = filter(_RECORD.fullmatch, cells if plural or role_of(name) not in LABELS else ())
    longest = max(first, key=len)  # a short one may be a code, such as 0110 or a-b
    listed = plural and len(longest) > 6 and choose_split(first, options, False) != NONE
    if cell := longest if listed else next(spelt, None):
        raise unclear_split(cell)


def _one_id(table: Table, repeated: list[int]) -> tuple[int, ...]:
    """Of the ids that repeat, the one that divides the rows. Two may say the same thing."""
    groups = {j: table.distinct(j)[1] for j in repeated}
    dividing = [j for j in repeated if groups[j].any()] or repeated
    if any((groups[j] != groups[dividing[0]]).any() for j in dividing):
        raise unclear_id(table, dividing)
    return tuple(dividing[:1])


def unclear_id(table: Table, columns: list[int]) -> ValueError:
    return ValueError(
        f"{table.listed(columns)} could divide the rows into records. Give --id NAME, --id A,B for "
        "two columns together, or --id none for one record."
    )


def _weight(table: Table, roles: _Roles, split: str, options: Options) -> tuple[int, ...]:
    """A count or a sampling weight, but not what could be the weight of a body."""
    named = [j for j, role in roles.items() if role == "weight"]
    tallies = [j for j in roles if roles[j] is None and _TALLY.search(normalize(table.names[j]))]
    header = normalize(" ".join(table.names))
    likely = options.column is None or "total conversions" in header  # as ChannelAttribution has
    unclear = len(named) > 1 or (tallies and not named and likely)
    name, has_id = table.names[named[0]].lower() if named else "", "id" in roles.values()
    tally = named and named[0] == len(table.names) - 1 and not has_fractions(table, named[0])
    body = (has_id and split != NONE and not tally) or _BODY.search(header)
    pitch = "freq" in name and has_id and re.search("bird|song", header)
    if unclear or pitch or ("weight" in name and body) or (name == "n" and has_id):  # or a length
        raise ValueError(
            f"{table.listed(named or tallies)} could say how often each record occurred, or be a "
            "measurement. Give --weight NAME, --weight A,B for a sum, or --weight none."
        )
    return tuple(named)
