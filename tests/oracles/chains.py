"""Laws of chains from the full table of all m^height pasts."""

import itertools

import numpy as np


def all_words(num_symbols, length):
    return list(itertools.product(range(num_symbols), repeat=length))


def rows(chain):
    """A function from a past to the kernel row of its longest listed suffix."""
    kernel = dict(zip(chain.tree.words, np.asarray(chain.probs), strict=True))
    return lambda past: next(kernel[past[i:]] for i in range(len(past) + 1) if past[i:] in kernel)


def row(chain, past):
    return rows(chain)(past)


def law_of_pasts(chain):
    pasts, after = all_words(chain.num_symbols, max(chain.tree.height, 1)), rows(chain)
    matrix = np.zeros((len(pasts), len(pasts)))
    for i, past in enumerate(pasts):
        for symbol, p in enumerate(after(past)):
            matrix[i, pasts.index((*past[1:], symbol))] += p
    system = np.vstack([matrix.T - np.eye(len(pasts)), np.ones(len(pasts))])
    return dict(zip(pasts, np.linalg.lstsq(system, np.eye(len(system))[-1])[0], strict=True))


def probability_after(chain, past, word):
    after = rows(chain)
    return np.prod([after(past + word[:t])[word[t]] for t in range(len(word))])


def probability(chain, word, law=None):
    law = law or law_of_pasts(chain)
    return sum(mass * probability_after(chain, past, word) for past, mass in law.items())


def block_law(chain, length):
    """The joint law of a past and the word after it, with the past then summed out."""
    law, m = law_of_pasts(chain), chain.num_symbols
    joint, kernel = np.array(list(law.values())), np.array(list(map(rows(chain), law)))
    for _ in range(length):
        joint = joint.reshape(-1, len(law), 1) * kernel
    return joint.reshape(len(law), -1).sum(axis=0).reshape((m,) * length)
