"""Chains that many tests use, and the golden values."""

import json
from pathlib import Path

import numpy as np

import jaxvlmc as jv

DATA = Path(__file__).parent / "data"
GOLDEN = json.loads((DATA / "contamination.json").read_text())

COMB3 = jv.VLMC.from_dict(GOLDEN["models"]["comb3"]["kernel"])
BINARY_Y = jv.VLMC.from_dict(GOLDEN["models"]["comb3"]["contaminant_kernel"])
TERNARY = jv.VLMC.from_dict(GOLDEN["models"]["ternary2"]["kernel"])
TERNARY_Y = jv.VLMC.from_dict(GOLDEN["models"]["ternary2"]["contaminant_kernel"])
NO_11 = jv.VLMC.from_dict({"0": [0.6, 0.4], "1": [1.0, 0.0]})


def random_chain(seed, num_symbols, height, complete=True):
    """A chain on a random tree. In an incomplete one, inner nodes stand for missing children."""
    rng = np.random.default_rng(seed)
    words, pending = [], [()]
    while pending:
        word = pending.pop()
        children = []
        if len(word) < height and (not word or rng.random() < 1.3 / num_symbols):
            children = [(b, *word) for b in range(num_symbols) if complete or rng.random() < 0.7]
        if len(children) < num_symbols:
            words.append(word)
        pending += children
    probs = 0.9 * rng.dirichlet(np.ones(num_symbols), len(words)) + 0.1 / num_symbols
    return jv.VLMC(jv.ContextTree(words, num_symbols), probs)


def symbols(text):
    """Digits as an array of symbols, with a dot for a break and "?" for a missing one."""
    codes = {".": jv.BREAK, "?": jv.MISSING}
    return np.array([codes[c] if c in codes else int(c) for c in text], np.int32)


def written(tree):
    return sorted("".join(context) for context in tree.contexts)
