"""Counts by a loop over positions, and estimators straight from their definitions."""

import itertools
from collections import defaultdict
from fractions import Fraction

import numpy as np
from scipy.special import gammaln, logsumexp, xlogy

from tests.oracles.chains import all_words


def counts(x, m, max_depth, aligned):
    table = defaultdict(lambda: np.zeros(m, int))
    x = [int(symbol) for symbol in x]
    for t, depth in itertools.product(range(len(x)), range(max_depth + 1)):
        needed = max_depth if aligned else depth
        if t >= needed and min(x[t - needed : t + 1]) >= 0:
            table[tuple(x[t - depth : t])][x[t]] += 1
    return table


def threshold_inner(x, m, max_depth, delta, min_count):
    table = counts(x, m, max_depth, aligned=False)

    def law(word):
        return [Fraction(int(c) + 1, int(table[word].sum()) + m) for c in table[word]]

    return {
        word[cut:]
        for depth in range(1, max_depth + 1)
        for word in all_words(m, depth)
        if table[word].sum() >= min_count
        and max(abs(p - q) for p, q in zip(law(word), law(word[1:]), strict=True)) > delta
        for cut in range(1, depth + 1)
    }


def all_trees(m, max_depth, node=()):
    """Every complete tree below `node`, as a list of leaves."""
    yield [node]
    if len(node) < max_depth:
        below = [list(all_trees(m, max_depth, (b, *node))) for b in range(m)]
        for choice in itertools.product(*below):
            yield [leaf for leaves in choice for leaf in leaves]


def bic_leaves(x, m, max_depth, penalty):
    table = counts(x, m, max_depth, aligned=True)
    cost = penalty * (m - 1) / 2 * np.log(max(table[()].sum(), 1))

    def score(leaves):
        fit = sum(xlogy(table[w], table[w] / max(table[w].sum(), 1)).sum() for w in leaves)
        return round(fit - cost * len(leaves), 9), -len(leaves)

    return set(max(all_trees(m, max_depth), key=score))


def kl_nodes(x, m, max_depth, cutoff, min_count):
    """Every node that KL pruning keeps."""
    table = counts(x, m, max_depth, aligned=False)

    def gain(word):
        own, above = table[word], table[word[1:]]
        return (xlogy(own, own / own.sum()) - xlogy(own, above / above.sum())).sum()

    words = [w for w in list(table) if w and table[w].sum() >= min_count]
    return {()} | {w[cut:] for w in words if gain(w) > cutoff + 1e-9 for cut in range(len(w))}


def log_joints(x, m, max_depth, beta):
    """For every complete tree, as a set of leaves, the log of its prior times its evidence."""
    table = counts(x, m, max_depth, aligned=True)

    def leaf(word):
        c = table[word]
        evidence = (gammaln(c + 0.5) - gammaln(0.5)).sum() + gammaln(m / 2)
        return evidence - gammaln(c.sum() + m / 2) + np.log(beta) * (len(word) < max_depth)

    return {
        frozenset(leaves): sum(map(leaf, leaves)) + (len(leaves) - 1) / (m - 1) * np.log(1 - beta)
        for leaves in all_trees(m, max_depth)
    }


def log_evidence(x, m, max_depth, beta):
    return logsumexp(list(log_joints(x, m, max_depth, beta).values()))


def champion_leaves(x, m, max_depth, constant):
    """The best tree when only the leaves that occur pay the penalty."""
    table = counts(x, m, max_depth, aligned=True)
    cost = constant * (m - 1) * np.log(len(x))

    def score(leaves):
        seen = [table[w] for w in leaves if table[w].any()]
        return round(sum(xlogy(c, c / c.sum()).sum() - cost for c in seen), 9), -len(leaves)

    return set(max(all_trees(m, max_depth), key=score))
