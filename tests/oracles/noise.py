"""The law of observed blocks, from the definitions of the regimes."""

import itertools

import numpy as np

import jaxvlmc as jv
from tests.oracles import chains


def channel_matrix(noise, m, eps=None):
    if isinstance(noise, jv.Channel):
        return np.asarray(noise.matrix)
    eps, matrix = float(noise.eps if eps is None else eps), np.zeros((m, m))
    for x in range(m):
        matrix[x, x] = 1 - eps
        if isinstance(noise, jv.ZeroInflation):
            matrix[x, noise.symbol] += eps
        else:
            matrix[x, np.arange(m) != x] = eps / (m - 1)
    return matrix


def observed_law(chain, noise, length):
    m = chain.num_symbols
    if isinstance(noise, jv.KernelMixture):
        pasts = chains.all_words(m, max(chain.tree.height, noise.contaminant.tree.height))
        rows = [
            (1 - noise.eps) * chains.row(chain, w) + noise.eps * chains.row(noise.contaminant, w)
            for w in pasts
        ]
        return chains.block_law(jv.VLMC(jv.ContextTree(pasts, m), rows), length)
    law = chains.block_law(chain, length)
    if not isinstance(noise, jv.ProcessContamination):
        for _ in range(length):
            law = np.tensordot(law, channel_matrix(noise, m), axes=(0, 0))
        return law
    other, total = chains.block_law(noise.contaminant, length), 0
    for hits in itertools.product([False, True], repeat=length):
        replaced = tuple(np.flatnonzero(hits))
        kept = tuple(t for t in range(length) if not hits[t])
        weight = noise.eps ** len(replaced) * (1 - noise.eps) ** len(kept)
        total += weight * law.sum(replaced, keepdims=True) * other.sum(kept, keepdims=True)
    return total
