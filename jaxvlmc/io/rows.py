"""Carry out a layout: from the rows of a table to records."""

import numpy as np

from jaxvlmc.data.covariates import Cells, split_kind
from jaxvlmc.data.records import Records
from jaxvlmc.io.asides import check_asides, without_asides
from jaxvlmc.io.cleaning import NUMBER, check_case, parse_numbers
from jaxvlmc.io.layout import Layout, decide, has_fractions, unclear_id
from jaxvlmc.io.options import BLANKS, CHARS, Options, check_limit
from jaxvlmc.io.roles import normalize
from jaxvlmc.io.tables import Table
from jaxvlmc.io.text import split_records
from jaxvlmc.io.times import Ordering, is_log, order_rows

_TAKE_TURNS = ("speaker", "pid", "night")  # as they may within one dialogue, log or series
_Groups = dict[int, np.ndarray]  # by column, the number of each row's value


def table_records(table: Table, options: Options) -> Records:
    table, notes = without_asides(table, options)
    kept = {n: table.find(split_kind(n)[0], "--covariates") for n in options.covariates}
    layout = decide(table, options, tuple(kept.values()))
    check_asides(table, layout, options)
    records = (_long if layout.long else _record_per_row)(table, layout, options)
    if kept:
        if (rows := records.rows) is None:
            rows = np.arange(len(table.codes)).repeat(records.lengths)
        cells = {name: table.coded(table.codes[rows, j] * (rows >= 0)) for name, j in kept.items()}
        records = records.replace(covariates=Cells(cells, options))
    weights = f"weights from {table.listed(layout.weight)}" if layout.weight else ""
    return records.noting(weights, *notes)


def _record_per_row(table: Table, layout: Layout, options: Options) -> Records:
    codes, first = table.codes[:, layout.symbols], table.listed(layout.symbols[:1])
    if len(layout.symbols) == 1:
        blank = BLANKS if layout.split == CHARS else ()
        cells = ["" if cell in blank else cell for cell in table.values[codes[:, 0]].tolist()]
        note = f"table, a record per cell of {first}"
        records = split_records(cells, layout.split, options, note)
    else:  # blanks at the end of a row are padding, and the others are missing values
        if "%" in set(table.distinct(layout.symbols[-1])[0]) - options.blanks - options.declared:
            raise ValueError("TraMineR pads rows with %. Give --missing '%,*' or --alphabet.")
        inside = np.logical_or.accumulate(codes[:, ::-1] > 0, axis=1)[:, ::-1]
        note = f"table, a record per row, in columns {first} to {table.listed(layout.symbols[-1:])}"
        records = Records(table.coded(codes[inside]), inside.sum(axis=1), layout=note)
    parts = table.values[table.codes[:, layout.id].T].tolist()
    names = list(map(" ".join, zip(*parts, strict=True))) if parts else None
    return records.replace(names=names, weights=_weights(table, layout, options))


def _long(table: Table, layout: Layout, options: Options) -> Records:
    """A record for each id, in the order in which the ids first appear."""
    record, names = _group(table, layout.id, options)
    arrange = order_rows if options.id is not None else _order_if_ids_are_clear
    order, skipped, _, timing = arrange(table, layout, record, options)
    check_limit(skipped.sum(dtype=float), "skipped steps", "Correct the times, or give --no-gaps.")
    rows = np.full(len(order) + skipped.sum(), -1, np.int32)
    rows[np.arange(len(order)) + np.cumsum(skipped)] = order
    codes = table.codes[rows, layout.symbols[0]] * (rows >= 0)
    lengths = np.bincount(record[order], skipped + 1).astype(np.int64)
    if (weights := _weights(table, layout, options)) is not None:
        by_row, weights = weights, weights[np.unique(record, return_index=True)[1]]
        if (weights[record] != by_row).any():
            cure = "Give each record one weight, or give --split if each cell is a record."
            raise ValueError(f"--weight {options.weight} changes within a record. {cure}")
    notes = [f"table, a symbol per row in {table.listed(layout.symbols)}"]
    if table.parted.any() and not (layout.id or layout.time):
        notes += ["a record per block of rows" if record.any() else "empty rows skipped"]
    notes += [f"a record per {table.listed(layout.id)}"] * bool(layout.id) + timing
    return Records(table.coded(codes), lengths, names, weights, layout=", ".join(notes), rows=rows)


def _weights(table: Table, layout: Layout, options: Options) -> np.ndarray | None:
    """The sum of the columns of weights in each row."""
    if not layout.weight:
        return None
    where = f"the weights {table.listed(layout.weight)}"
    cells = table.coded(table.codes[:, layout.weight].ravel())
    total = parse_numbers(cells, options.decimal, where).reshape(len(table.codes), -1).sum(axis=1)
    if np.isnan(total).any():
        row = table.row(int(np.isnan(total).argmax()))
        raise ValueError(f"The row {row} has no weight. Add it, or give --weight none.")
    return total


def _group(table: Table, ids: tuple[int, ...], options: Options) -> tuple[np.ndarray, list | None]:
    """Each row's record, and the records' names."""
    import pandas

    record = np.cumsum(table.parted & bool(options.record_end))
    names = [""] * (record[-1] + 1)
    for j in ids:
        values, index = table.distinct(j)
        if not (given := table.codes[:, j] > 0).all():
            if not given[0] or len(values) <= given.sum():
                row = table.row(int(given.argmin()))
                raise ValueError(f"The row {row} has no {table.listed([j])}. Fill it in.")
            index = index[given][np.cumsum(given) - 1]  # named once, as in merged cells
        if options.case is None:
            check_case(set(values), "ids")
        merged, folded = pandas.factorize(np.array(list(map(options.fold, values)), object))
        record, pairs = pandas.factorize(record * len(folded) + merged[index])
        names = [f"{names[p // len(folded)]} {folded[p % len(folded)]}".strip() for p in pairs]
    return record, names if ids else None


def _order_if_ids_are_clear(
    table: Table, layout: Layout, record: np.ndarray, options: Options
) -> Ordering:
    """Order the rows, unless other columns than the guessed ones could name their records."""
    doubtful = [j for j in layout.id if normalize(table.names[j]) in _TAKE_TURNS]
    if doubtful and (np.diff(record) < 0).any():
        raise unclear_id(table, doubtful)
    unknown = () if layout.id or options.record_end else layout.unknown
    groups = {j: table.distinct(j)[1] for j in unknown}
    suspects = {j: labels for j, labels in groups.items() if 0 < labels.max() < len(labels) - 1}
    if suspects and layout.time and not options.bin_width and table.repeats(layout.time, record):
        raise unclear_id(table, _labels(table, suspects) or list(suspects))  # as by a latitude
    ordering = order_rows(table, layout, record, options)
    if suspects and (found := _hidden_ids(table, layout, suspects, ordering, options)):
        raise unclear_id(table, found)
    if layout.id and layout.time and layout.unknown:
        _refuse_second_id(table, layout, record, ordering.order)
    return ordering


def _hidden_ids(
    table: Table, layout: Layout, suspects: _Groups, ordering: Ordering, options: Options
) -> list[int]:
    """A column with an unknown name may be an id: in blocks, in a log, or if time falls."""
    if options.bin_width:  # the spikes of several cells may be in one order of time
        return _labels(table, suspects)
    blocks = [j for j, labels in suspects.items() if (np.diff(labels) >= 0).all()]
    if not layout.time:
        return blocks
    shared = layout.events or any(_cycles(labels[ordering.order]) for labels in suspects.values())
    if is_log(ordering, shared, options):
        return _labels(table, suspects)
    if layout.events or len(set(np.diff(ordering.order))) > 1:
        first = table.values[table.codes[0]].tolist()
        return [j for j in suspects if j in blocks or not NUMBER.fullmatch(first[j])]
    return []


def _labels(table: Table, columns: _Groups) -> list[int]:
    return [j for j in columns if not has_fractions(table, j)]


def _cycles(labels: np.ndarray) -> bool:
    """Whether labels, numbered from 0, recur in a fixed order, as a logger's channels do."""
    count = labels.max() + 1
    return bool((labels[count:] == labels[:-count]).all())


def _refuse_second_id(table: Table, layout: Layout, record: np.ndarray, order: np.ndarray) -> None:
    """A record's time may start again in each block of another column, or recur for each value."""
    import pandas

    as_filed = np.argsort(record, kind="stable")
    rows = pandas.DataFrame(table.codes[as_filed]).assign(record=record[as_filed])
    falls, starts = np.diff(np.argsort(order)[as_filed]) < 0, np.diff(record[as_filed]) > 0
    tied = not layout.events and table.repeats(layout.time, record)
    for j in layout.unknown if tied or falls.any() else ():
        changes = starts | (np.diff(rows[j]) != 0)
        recurs = rows.duplicated(["record", j]).to_numpy()[1:]
        restarts = falls.any() and changes[falls].all() and not recurs[changes].any()
        if recurs.any() and (restarts or (tied and not table.repeats((*layout.time, j), record))):
            raise unclear_id(table, [*layout.id, j])
