"""Find the sequences in a table: one column, long, wide, or a path in each cell."""

import re
from collections import defaultdict

import numpy as np

from jaxvlmc.data.alphabet import Coded
from jaxvlmc.data.records import Records
from jaxvlmc.io.options import NONE, Options
from jaxvlmc.io.roles import normalize, role_of
from jaxvlmc.io.rows import long_records, parse_weights
from jaxvlmc.io.spelling import SAMPLE
from jaxvlmc.io.splitting import choose_split, describe, split_records
from jaxvlmc.io.tables import Table

_STEP = re.compile(
    r"(|t|v|x|s|a|p|y|w|time|step|state|status|day|week|month|year|wave|age|period|pos|position"
    r"|event|visit|obs|symbol|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)"
)
_FEW_LABELS = 4
_TALLY = re.compile(r"count(?!r)|total|conversion|freq|weight|\bnum")


def table_records(table: Table, options: Options) -> Records:
    """The records of a table, each column's part given by `options` or by its name."""
    columns = _state_columns(table, options)
    if len(columns) > 1:
        records = _wide_records(table, columns, options)
    else:
        cells = table.cells[:, columns[0]].tolist()
        long = options.split is None and _is_long(table, columns[0])
        split = NONE if long else choose_split(cells, options)
        if split == NONE:
            return long_records(table, columns[0], options).noting(table.layout)
        layout = f"table, a record per cell of {table.listed(columns)}, {describe(split)}"
        records = split_records(cells, split, options).noting(layout)
    if options.time not in (None, NONE):
        raise ValueError("--time orders rows, but here each row is a whole record. Leave it out.")
    return _weighted(_named(records, table, columns, options), table, columns, options)


def _is_long(table: Table, state: int) -> bool:
    """Whether each cell is one symbol however it is spelt, because ids or its name say so."""
    head, name = table.cells[:SAMPLE], table.names[state].lower()
    ids = [j for j, other in enumerate(table.names) if role_of(other) == "id" and j != state]
    recur = [2 * len(set(head[:, j])) <= len(head) for j in (state, *ids)]
    if re.search("seq|path|song|string", name) or any(" > " in cell for cell in head[:, state]):
        return False
    return all(recur) and (bool(ids) or name in ("state", "symbol", "status", "token", "event"))


def _state_columns(table: Table, options: Options) -> list[int]:
    if options.column is not None:
        return _asked_columns(table, options.column)
    if len(table.names) == 1:
        return [0]
    given = [name for name in (options.id, options.time) if name not in (None, NONE)]
    taken = {table.find(name, "The name") for name in given + options.weight_columns}
    free = [j for j, name in enumerate(table.names) if j not in taken and name]
    roles = {j: role_of(table.names[j]) if table.headed else None for j in free}
    states = [j for j in free if roles[j] == "state"]
    unknown = [j for j in free if roles[j] is None]
    if len(states) == 1 and not (options.numeric and unknown):
        return states
    if len(states + unknown) == 1:
        return states + unknown
    timed = options.time not in (None, NONE) or "time" in roles.values()
    if steps := _step_columns(table, unknown, timed, "id" in roles.values(), options):
        return steps
    raise ValueError(
        f"The table has the columns {table.listed()}. Name the one that holds the symbols with "
        "--column NAME, or give --column FIRST:LAST if each row is a record."
    )


def _asked_columns(table: Table, asked: str) -> list[int]:
    if ":" not in asked or normalize(asked) in map(normalize, table.names):
        return [table.find(asked, "--column")]
    first, _, last = asked.partition(":")
    start = table.find(first, "--column") if first else 0
    stop = table.find(last, "--column") + 1 if last else len(table.names)
    if stop <= start:
        raise ValueError(f"In --column {asked}, the first column comes after the last.")
    return list(range(start, stop))


def _step_columns(
    table: Table, unknown: list[int], timed: bool, has_id: bool, options: Options
) -> list[int]:
    """The columns of a wide table, if it plainly is one: they are steps, with the same labels."""
    if not table.headed:
        unique = len(set(table.cells[:, 0])) == len(table.cells)
        ragged = (table.cells[:, -1] == "").any() and not unique
        if ragged or (not options.numeric and _share_labels(table, unknown)):
            return unknown
        return unknown[1:] if unique and _share_labels(table, unknown[1:]) else []
    families = defaultdict(list)
    for j in unknown:
        stem = re.sub(r"[0-9 ]", "", name := normalize(table.names[j]))
        if stem != name or len(stem) > 2:
            families["step" if _STEP.fullmatch(stem) else stem].append(j)
    steps = families["step"]
    if len(steps) < 2 and has_id and not timed:
        steps = max(families.values(), key=len)
    steps, dated = _in_order(table, steps), timed and not has_id
    return steps if not dated and _share_labels(table, steps, options.numeric) else []


def _in_order(table: Table, steps: list[int]) -> list[int]:
    """Columns such as t1, t10, t2 by their numbers, if those are evenly spaced."""
    parts = [re.fullmatch(r"(\D*)([0-9]{1,9})", table.names[j]) for j in steps]
    numbers = [int(part[2]) for part in parts if part]
    alike = len(numbers) == len(steps) and len({part[1] for part in parts if part}) == 1
    even = alike and len(set(np.diff(sorted(numbers)))) == 1
    return [steps[i] for i in np.argsort(numbers)] if even else steps


def _share_labels(table: Table, columns: list[int], numeric: bool = False) -> bool:
    """Whether most of each column's labels occur in other columns too."""
    if len(columns) < 2 or numeric:
        return len(columns) > 1
    cells = table.cells[: max(2, SAMPLE // len(columns))]
    labels = [set(cells[:, j]) - {""} for j in columns]
    seen, shared = set(), set()
    for column in labels:
        shared |= seen & column
        seen |= column
    if table.headed and len(seen) <= _FEW_LABELS:
        return True
    return all(2 * len(column & shared) >= len(column) for column in labels[:2] + labels[-1:])


def _wide_records(table: Table, columns: list[int], options: Options) -> Records:
    """Blanks at the end of a row are padding, and the others are missing values."""
    if options.split not in (None, NONE):
        raise ValueError("--split divides the cells of one column. Name it with --column NAME.")
    cells = table.cells[:, columns]
    inside = np.logical_or.accumulate((cells != "")[:, ::-1], axis=1)[:, ::-1]
    span = f"{table.listed(columns[:1])} to {table.listed(columns[-1:])}"
    records = Records(Coded.of(cells[inside].tolist()), inside.sum(axis=1))
    return records.noting(f"table, a record per row, in columns {span}")


def _named(records: Records, table: Table, states: list[int], options: Options) -> Records:
    others = [j for j in range(len(table.names)) if j not in states]
    if options.id is None:
        ids = [j for j in others if role_of(table.names[j]) == "id"]
        ids += others[:1] if not table.headed else []
    else:
        ids = [] if options.id == NONE else [table.find(options.id, "--id")]
    return records.replace(names=table.cells[:, ids[0]].tolist()) if ids else records


def _weighted(records: Records, table: Table, states: list[int], options: Options) -> Records:
    if columns := _weight_columns(table, states, options):
        weights = parse_weights(table, columns, options)
        records = records.replace(weights=weights).noting(f"weights from {table.listed(columns)}")
    return records.noting(table.layout)


def _weight_columns(table: Table, states: list[int], options: Options) -> list[int]:
    if options.weight is not None:
        return [table.find(name, "--weight") for name in options.weight_columns]
    others = [j for j in range(len(table.names)) if j not in states and table.headed]
    named = [j for j in others if role_of(table.names[j]) == "weight"]
    tallies = [j for j in others if _TALLY.search(normalize(table.names[j]))]
    if len(named) > 1 or (tallies and not named and options.column is None):
        raise ValueError(
            f"{table.listed(named or tallies)} could say how often each record occurred. Give "
            "--weight NAME, --weight A,B for a sum, or --weight none."
        )
    return named
