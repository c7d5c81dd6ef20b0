"""Covariates lined up with the symbols of a data set."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from jaxvlmc.chains.conditioned import ConditionedChain
from jaxvlmc.chains.covariate import CovariateChain
from jaxvlmc.data.bases import check_strand
from jaxvlmc.data.covariates import Covariate, columns_of, encode, is_named
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.fitting.covariates.cells import typed_columns
from jaxvlmc.io.sequences import read_sequences


@dataclasses.dataclass(frozen=True, eq=False)
class CovariateData:
    """A data set, and covariates with a row for each of its symbols, record after record."""

    dataset: Dataset
    table: Any

    @classmethod
    def of(
        cls,
        data: Any,
        covariates: Any,
        alphabet: Any = None,
        weights: Any = None,
        known: Sequence[Covariate] = (),
    ) -> "CovariateData":
        """From the arguments of `fit`. `known` are the covariates that a model needs."""
        if hasattr(data, "columns") and data.shape[1] > 1:
            names = [each.name for each in known] if covariates is None else covariates
            data, covariates = _read_frame(data, names, alphabet), None
        dataset = Dataset.of(data, alphabet, weights)
        if covariates is None and dataset.covariates is None:
            raise ValueError(
                "The model needs its covariates. Give covariates=, a row for each symbol."
            )
        if covariates is None and dataset.covariates is not None:
            return cls(dataset, typed_columns(dataset.covariates, known))
        _check_order(data, dataset, covariates)
        return cls(dataset, _joined(data, dataset, covariates))

    def with_breaks(self, rows: Any) -> np.ndarray:
        """The table's rows of numbers, with one of NaN after each record, as in `joined()`."""
        return np.insert(rows, np.cumsum(self.dataset.lengths), np.nan, axis=0)

    def source(self, chain: CovariateChain) -> ConditionedChain:
        return chain.given(self.with_breaks(encode(chain.covariates, self.table)))


def with_covariates(
    models: Iterable[Any], data: Any, covariates: Any, strand: str
) -> tuple[Dataset, list[Any]] | None:
    """If a model needs covariates: the data set, and the models with them given."""
    models = list(models)
    chains = [getattr(model, "model", model) for model in models]
    if not (needy := [chain for chain in chains if isinstance(chain, CovariateChain)]):
        return None
    refuse_both_strands(strand)
    known = {each.name: each for chain in needy for each in chain.covariates}
    given = CovariateData.of(data, covariates, needy[0].alphabet, known=list(known.values()))
    return given.dataset, [
        given.source(chain) if isinstance(chain, CovariateChain) else model
        for model, chain in zip(models, chains, strict=True)
    ]


def refuse_both_strands(strand: str) -> None:
    if check_strand(strand):
        raise ValueError("A reverse complement has no covariates. Leave out strand (--strand).")


def _are_names(covariates: Any) -> bool:
    listed = isinstance(covariates, list | tuple) and all(isinstance(n, str) for n in covariates)
    return isinstance(covariates, str) or (listed and len(covariates) > 0)


def _read_frame(frame: Any, names: Any, alphabet: Any) -> Dataset:
    if not _are_names(names):
        raise ValueError(
            "The rows of a DataFrame are sorted and grouped as it is read, so its covariates must "
            'be its own columns. Name them, as in covariates=["temperature"].'
        )
    categories = {str(n) for n, dtype in frame.dtypes.items() if hasattr(dtype, "categories")}
    names = [names] if isinstance(names, str) else names
    names = [f"{name}:category" if name in categories else name for name in names]
    try:
        return read_sequences(frame, alphabet, covariates=names, case="keep")
    except ValueError as error:
        cure = (
            "In Python, options go to jaxvlmc.io.read_sequences(frame, covariates=..., column=...)."
        )
        raise ValueError(f"{error} {cure}") from None


def _check_order(data: Any, dataset: Dataset, covariates: Any) -> None:
    """Refuse covariates whose rows may be in another order than the symbols."""
    total = int(dataset.lengths.sum())
    named = _are_names(covariates) and (isinstance(covariates, str) or len(covariates) != total)
    if named or "ordered by" in dataset.layout or "a record per '" in dataset.layout:
        raise ValueError(
            "To keep covariates in line with the rows of a table, name them as it is read: "
            "jaxvlmc.io.read_sequences(path, covariates=[...]). Then pass that data set alone."
        )
    indexes: list[Any] = [each.index for each in (data, covariates) if hasattr(each, "iloc")]
    if len(indexes) == 2:
        own, other = indexes
        if len(own) == len(other) and not own.equals(other) and own.isin(other).all():
            raise ValueError(
                "The data and the covariates have the same index in different orders. Put them "
                "in one order, as covariates.loc[data.index] does."
            )


def _joined(data: Any, dataset: Dataset, covariates: Any) -> Any:
    """One table, from one or from a table for each record."""
    lengths, parts = dataset.lengths, _by_record(dataset, covariates)
    if parts is None:
        if hasattr(data, "ngroups"):
            raise ValueError("The data are grouped, so group the covariates in the same way.")
        _check_rows(columns_of(covariates), int(lengths.sum()), "The data have")
        return covariates
    tables = [columns_of(part) for part in parts]
    for number, (table, length) in enumerate(zip(tables, lengths, strict=True), 1):
        _check_rows(table, int(length), f"Record {number} has")
        if table.keys() != tables[0].keys():
            raise ValueError(f"Record {number} has other covariates than record 1. Give the same.")
    import pandas

    def join(name: str) -> Any:
        columns = [table[name] for table in tables]
        if not hasattr(columns[0], "factorize"):
            return np.concatenate(columns)
        whole = pandas.concat(map(pandas.Series, columns), ignore_index=True)
        return whole.astype("category") if hasattr(columns[0].dtype, "categories") else whole

    joined = {name: join(name) for name in tables[0]}
    return joined if is_named(parts[0]) else _unnamed(joined)


def _unnamed(columns: dict[str, Any]) -> Any:
    first, *others = columns.values()
    return np.column_stack([first, *others]) if others else first


def _by_record(dataset: Dataset, covariates: Any) -> list[Any] | None:
    records, total = len(dataset.lengths), int(dataset.lengths.sum())
    if hasattr(covariates, "ngroups"):
        covariates = dict(iter(covariates))
    if isinstance(covariates, Mapping):
        named = {str(name): part for name, part in covariates.items()}
        matched = dataset.names is not None and set(named) == set(dataset.names)
        return [named[name] for name in dataset.names or ()] if matched else None
    if hasattr(covariates, "columns") or not hasattr(covariates, "__len__") or not len(covariates):
        return None
    if len(covariates) != records or records == total:
        return None
    parts = list(covariates)
    return (
        parts
        if all(hasattr(part, "__len__") and not isinstance(part, str) for part in parts)
        else None
    )


def _check_rows(columns: dict[str, Any], length: int, subject: str) -> None:
    if (rows := len(next(iter(columns.values())))) != length:
        raise ValueError(
            f"{subject} {length:,} symbols, but the covariates have {rows:,} rows. Give a row for "
            "each symbol, the missing ones included."
        )
