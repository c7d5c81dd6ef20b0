"""The model file of a chain with covariates.

It has a format of its own, so that a release that knows no covariates refuses it.
"""

from typing import Any

from jaxvlmc.chains.covariate import CovariateChain
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.data.covariates import Covariate

FORMAT = 2


def holds(document: Any) -> bool:
    """Whether the content of a model file is in this format."""
    return (
        isinstance(document, dict) and "covariates" in document and document.get("format") == FORMAT
    )


def document(chain: CovariateChain) -> dict[str, Any]:
    """The content of its model file, as lists and dicts."""
    contexts = [
        {"context": list(context), "lags": lags, "coef": coef[:, :width].tolist()}
        | ({} if chain.counts is None else {"counts": chain.counts[i].tolist()})
        for i, (context, lags, coef, width) in enumerate(
            zip(chain.tree.contexts, chain.lags, chain.coef, chain.widths, strict=True)
        )
    ]
    covariates = [
        {"name": each.name, "kind": each.kind}
        | ({"levels": list(each.levels)} if each.levels else {})
        for each in chain.covariates
    ]
    head = {"format": FORMAT, "alphabet": list(chain.alphabet), "covariates": covariates}
    return head | {"terms": chain.terms, "contexts": contexts}


def parse(document: dict[str, Any]) -> CovariateChain:
    """The inverse of `document`. `terms` is ignored; `kind`, `lags` and `counts` are optional."""
    try:
        entries, alphabet = document["contexts"], Alphabet(document["alphabet"])
        covariates = [
            Covariate(
                str(each["name"]),
                each.get("kind", "number"),
                tuple(map(str, each.get("levels", ()))),
            )
            for each in document["covariates"]
        ]
        contexts = [entry["context"] for entry in entries]
        words = [tuple(alphabet.split(c) if isinstance(c, str) else c) for c in contexts]
        coef = dict(zip(words, (entry["coef"] for entry in entries), strict=True))
        counted = any("counts" in entry for entry in entries)
        counts = [entry["counts"] for entry in entries] if counted else None
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            'A model with covariates needs "alphabet", "covariates": [{"name": ...}] and '
            f'"contexts": [{{"context": ..., "coef": ...}}], but here {error} is wrong or absent.'
        ) from None
    if len(coef) < len(entries):
        raise ValueError("A context is listed twice. List each once.")
    chain = CovariateChain.from_dict(coef, covariates, alphabet, counts)
    for number, (entry, lags) in enumerate(zip(entries, chain.lags, strict=True), 1):
        if entry.get("lags", lags) != lags:
            raise ValueError(
                f'Entry {number} of "contexts" has coefficients for {lags} "lags". Correct one.'
            )
    return chain
