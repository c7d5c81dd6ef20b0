"""A chain as the content of a model file: plain lists and dicts that people can type."""

from typing import Any

from jaxvlmc.chains import covariate_file
from jaxvlmc.chains.covariate import CovariateChain
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.trees.tree import ContextTree

FORMAT = 1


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
