"""Laws of chains from the full table of all m^height pasts."""

import itertools

import numpy as np


def all_words(num_symbols, length):
    return list(itertools.product(range(num_symbols), repeat=length))


def row(chain, past):
    """The kernel row of the longest listed suffix."""
    kernel = dict(zip(chain.tree.words, np.asarray(chain.probs), strict=True))
    return next(kernel[past[i:]] for i in range(len(past) + 1) if past[i:] in kernel)


def law_of_pasts(chain):
    pasts = all_words(chain.num_symbols, max(chain.tree.height, 1))
    matrix = np.zeros((len(pasts), len(pasts)))
    for i, past in enumerate(pasts):
        for symbol, p in enumerate(row(chain, past)):
            matrix[i, pasts.index((*past[1:], symbol))] += p
    system = np.vstack([matrix.T - np.eye(len(pasts)), np.ones(len(pasts))])
    return dict(zip(pasts, np.linalg.lstsq(system, np.eye(len(system))[-1])[0], strict=True))


def probability_after(chain, past, word):
    return np.prod([row(chain, past + word[:t])[word[t]] for t in range(len(word))])


def probability(chain, word, law=None):
    law = law or law_of_pasts(chain)
    return sum(mass * probability_after(chain, past, word) for past, mass in law.items())


def block_law(chain, length):
    law = law_of_pasts(chain)
    flat = [probability(chain, word, law) for word in all_words(chain.num_symbols, length)]
    return np.reshape(flat, (chain.num_symbols,) * length)
