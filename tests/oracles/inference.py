"""Likelihoods and posteriors, by listing every hidden word and every state of the noise."""

import itertools

import numpy as np

import jaxvlmc as jv
from tests.oracles import chains
from tests.oracles.noise import channel_matrix


def burst_law(eps, mean_length, length):
    """Each pattern of replaced positions, with its probability."""
    end = 1 / mean_length
    begin = end * eps / (1 - eps)
    moves = np.array([[1 - begin, begin], [end, 1 - end]])
    for hits in itertools.product((0, 1), repeat=length):
        yield hits, [1 - eps, eps][hits[0]] * np.prod(moves[hits[:-1], hits[1:]])


def channels(noise, m, length):
    """Each state of the noise through time: its probability, and a matrix for each position."""
    if noise is None:
        return [(1, [np.eye(m)] * length)]
    if isinstance(noise, jv.Bursty):
        always = [np.eye(m), channel_matrix(noise.noise, m, eps=1)]
        patterns = burst_law(float(noise.eps), float(noise.mean_length), length)
        return [(p, [always[hit] for hit in hits]) for hits, p in patterns]
    if isinstance(noise, jv.ProcessContamination):
        law, eye = chains.block_law(noise.contaminant, length), np.eye(m)
        words = chains.all_words(m, length)
        return [(law[w], [(1 - noise.eps) * eye + noise.eps * eye[y] for y in w]) for w in words]
    return [(1, [channel_matrix(noise, m)] * length)]


def joint(chain, noise, likelihoods):
    """P(state of the noise, hidden word, observations), from P(observation t | observed symbol)."""
    law, parts = chains.block_law(chain, len(likelihoods)), []
    for weight, matrices in channels(noise, chain.num_symbols, len(likelihoods)):
        rows = [matrix @ row for matrix, row in zip(matrices, likelihoods, strict=True)]
        parts.append(
            weight
            * np.where(law > 1e-14, law, 0)
            * np.prod(np.broadcast_arrays(*np.ix_(*rows)), axis=0)
        )
    return np.array(parts)


def as_likelihoods(z, m):
    return np.array([np.ones(m) if symbol < 0 else np.eye(m)[symbol] for symbol in z])


def records(breaks):
    """The positions of each record."""
    pieces = np.split(np.arange(len(breaks)), np.flatnonzero(breaks))
    return [own for piece in pieces if len(own := piece[~breaks[piece]])]


def margins(table):
    law = table.sum(axis=0) / table.sum()
    return np.array([np.moveaxis(law, t, 0).reshape(len(law), -1).sum(1) for t in range(law.ndim)])


def next_law(chain, noise, likelihoods):
    """The law of the last observed symbol, given the rows before it."""
    size = likelihoods.shape[1]
    law = np.array([joint(chain, noise, [*likelihoods[:-1], row]).sum() for row in np.eye(size)])
    return law / law.sum()
