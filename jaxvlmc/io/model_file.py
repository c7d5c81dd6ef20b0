"""The model file: a chain as plain JSON that people can type."""

import json
import os
from pathlib import Path

from jaxvlmc.base.checks import check_kind
from jaxvlmc.base.saving import to_json, write_atomically
from jaxvlmc.chains import covariate_file
from jaxvlmc.chains.array_chain import ArrayChain, on_host
from jaxvlmc.chains.covariate import CovariateChain
from jaxvlmc.chains.model_document import model_document, parse_model
from jaxvlmc.chains.vlmc import VLMC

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
