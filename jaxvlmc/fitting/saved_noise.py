"""The entry "noise" of a model file, in which a fit through noise keeps what it removed."""

import json
import os
from pathlib import Path
from typing import Any

from jaxvlmc.chains.model_document import model_document, parse_model
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.estimators.noise_aware.estimator import NoiseAware
from jaxvlmc.io.model_file import load_model
from jaxvlmc.noise.contaminated import Contaminated
from jaxvlmc.noise.regimes import Channel, ProcessContamination, ZeroInflation


def noise_document(source: Contaminated) -> dict[str, Any]:
    noise: Any = source.noise
    if isinstance(noise, Channel):
        return {"kind": "channel", "matrix": noise.matrix.tolist()}
    level = {"eps": float(noise.eps)}
    if isinstance(noise, ZeroInflation):
        return {"kind": "zero", **level, "symbol": source.alphabet.labels[noise.symbol]}
    if isinstance(noise, ProcessContamination) and isinstance(noise.contaminant, VLMC):
        return {"kind": "process", **level, "contaminant": model_document(noise.contaminant)}
    return {"kind": "flip", **level}


def load_chain(path: str | os.PathLike[str]) -> VLMC:
    """The chain of a model file, for a use that has no covariates to give it."""
    if not isinstance(chain := load_model(path), VLMC):
        raise ValueError(
            f"{path} is a model with covariates. Among the commands, only score and simulate take "
            "one. In Python, model.given(covariates) also denoises and predicts."
        )
    return chain


def load_source(path: str | os.PathLike[str]) -> VLMC | Contaminated:
    """The chain of a model file, behind the noise that was removed when it was fitted, if any."""
    chain, entry = load_chain(path), json.loads(Path(path).read_bytes()).get("noise")
    if not isinstance(entry, dict):
        return chain
    try:
        if entry["kind"] == "channel":
            return Contaminated(chain, Channel(entry["matrix"]))
        other = parse_model(entry["contaminant"]) if entry["kind"] == "process" else None
        rule = NoiseAware(entry["kind"], symbol=entry.get("symbol", 0), contaminant=other)
        return Contaminated(chain, rule.noise(entry["eps"], chain.alphabet))
    except (KeyError, ValueError) as error:
        problem = f"It needs an entry {error}." if isinstance(error, KeyError) else error
        raise ValueError(f'{path}: "noise" is wrong. {problem}') from None
