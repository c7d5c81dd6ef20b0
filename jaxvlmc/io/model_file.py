"""The model file: a chain as plain JSON that people can type."""

import json
import os
from pathlib import Path
from typing import Any

from jaxvlmc.base.checks import check_kind
from jaxvlmc.base.saving import to_json, write_atomically
from jaxvlmc.chains import covariate_file
from jaxvlmc.chains.array_chain import ArrayChain, on_host
from jaxvlmc.chains.covariate import CovariateChain
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.trees.tree import ContextTree

FORMAT = 1

_MAX_BYTES = 10**9


def save_model(model: VLMC | ArrayChain | CovariateChain, path: str | os.PathLike[str]) -> None:
    """Write a model file. Probabilities keep every digit."""
    chain = on_host(model)
    check_kind("model", chain, VLMC | CovariateChain, "a VLMC, such as a fit's `model`")
    write_atomically(path, to_json(model_document(chain)).encode())


def load_model(path: str | os.PathLike[str]) -> VLMC | CovariateChain:
    """Read a model file. One from a fit with covariates gives a `CovariateChain`."""
    if Path(path).stat().st_size > _MAX_BYTES:
        raise ValueError(f"{path} is larger than a model file can be, {_MAX_BYTES:,} bytes.")
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a model file, which is JSON: {error}.") from None
    try:
        return (covariate_file.parse if covariate_file.holds(document) else parse_model)(document)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def model_document(model: VLMC | CovariateChain) -> dict[str, Any]:
    """The content of a model file, as lists and dicts."""
    if isinstance(model, CovariateChain):
        return covariate_file.document(model)
    rows = zip(model.tree.contexts, model.probs.tolist(), strict=True)
    contexts = [{"context": list(context), "probs": probs} for context, probs in rows]
    return {"format": FORMAT, "alphabet": list(model.alphabet), "contexts": contexts}


def parse_model(document: Any) -> VLMC:
    """The inverse of `model_document`. Other keys, such as a fit's counts, are ignored."""
    version = _field(document, "format", int | float, "The model")
    if version != FORMAT:
        raise ValueError(
            f"The model is in format {version}, and this jaxvlmc reads format {FORMAT}. "
            "A newer file needs a newer jaxvlmc."
        )
    alphabet = Alphabet(_field(document, "alphabet", list, "The model"))
    contexts, rows = [], []
    for number, entry in enumerate(_field(document, "contexts", list, "The model"), 1):
        where = f'Entry {number} of "contexts"'
        contexts.append(_field(entry, "context", list | str, where))
        rows.append(_field(entry, "probs", list, where))
        if len(rows[-1]) != len(alphabet):
            raise ValueError(
                f"{where} has {len(rows[-1])} probabilities for {len(alphabet)} symbols. "
                "Give one per symbol."
            )
    return VLMC(ContextTree(contexts, alphabet), rows)


def _field(owner: Any, name: str, kind: Any, where: str) -> Any:
    if not isinstance(owner, dict) or not isinstance(owner.get(name), kind):
        example = f'"format": {FORMAT}' if name == "format" else f'"{name}": [...]'
        raise ValueError(f"{where} needs an entry of the form {example}.")
    return owner[name]
