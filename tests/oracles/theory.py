"""The constants and the exact gap, by loops over every pair of pasts and every word."""

import itertools

import numpy as np

from tests.oracles import chains, noise


def continuity_rates(chain):
    height = chain.tree.height
    rows = {past: chains.row(chain, past) for past in chains.all_words(chain.num_symbols, height)}
    return [
        max(
            np.abs(1 - rows[w] / rows[v]).max()
            for w, v in itertools.product(rows, repeat=2)
            if w[height - k :] == v[height - k :]
        )
        for k in range(height)
    ]


def gaps(chain, contamination, word_length):
    """|p_Z(a|w) - p_X(a|w)| for each (w, a), both written as digits."""
    found = {}
    for length in range(1, word_length + 1):
        hidden = chains.block_law(chain, length + 1)
        observed = noise.observed_law(chain, contamination, length + 1)
        for word in chains.all_words(chain.num_symbols, length):
            change = observed[word] / observed[word].sum() - hidden[word] / hidden[word].sum()
            found |= {("".join(map(str, word)), str(a)): abs(c) for a, c in enumerate(change)}
    return found
