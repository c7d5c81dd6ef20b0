"""Change points and two-sample statistics, by enumeration."""

import itertools
import math
from collections import Counter

import numpy as np
from scipy.special import gammaln, logsumexp, xlogy

from tests.oracles import estimators


def log_evidence(x, times, m, max_depth, beta, depth=0):
    """Context-tree weighting of some positions. Those that meet a hole share one more leaf."""

    def leaf(some):
        counts = np.bincount(x[some], minlength=m)
        terms = (gammaln(counts + 0.5) - gammaln(0.5)).sum()
        return terms + gammaln(m / 2) - gammaln(len(some) + m / 2)

    if depth == max_depth or not len(times):
        return leaf(times)
    older = x[times - depth - 1]
    below = sum(log_evidence(x, times[older == b], m, max_depth, beta, depth + 1) for b in range(m))
    below += leaf(times[older < 0])
    return np.logaddexp(np.log(beta) + leaf(times), np.log(1 - beta) + below)


def log_joints(x, times, m, max_depth, beta, max_changes):
    """For each set of cuts among `times`: its log-prior, given their number, plus log-evidence."""
    size, joints = len(times), {}
    pairs = itertools.combinations(range(size + 1), 2)
    evidence = {(a, b): log_evidence(x, times[a:b], m, max_depth, beta) for a, b in pairs}
    for number in range(max_changes + 1):
        weights = {}
        for cuts in itertools.combinations(range(1, size), number):
            segments = list(itertools.pairwise([0, *cuts, size]))
            if weight := math.prod(max(0, min(b, size - 1) - a - 1) for a, b in segments):
                weights[cuts] = np.log(weight), sum(evidence[ends] for ends in segments)
        total = logsumexp([prior for prior, _ in weights.values()])
        joints |= {cuts: prior - total + fit for cuts, (prior, fit) in weights.items()}
    return joints


def two_sample_statistic(a, b, m, max_depth):
    """G, its degrees of freedom and the leaves, on the union of three BIC trees."""
    samples = (a, b, np.r_[a, -1, b])
    trees = [estimators.bic_leaves(x, m, max_depth, 1) for x in samples]
    inner = {word[cut:] for tree in trees for word in tree for cut in range(1, len(word) + 1)}
    leaves = {(older, *word) for word in inner for older in range(m)} - inner or {()}
    tables, totals = [estimators.counts(x, m, max_depth, True) for x in samples], Counter()
    for rows in ([table[word] for table in tables] for word in leaves):
        if rows[0].any() and rows[1].any():
            first, second, pool = (xlogy(row, row / row.sum()).sum() for row in rows)
            totals.update(g=2 * (first + second - pool), freedom=np.count_nonzero(rows[2]) - 1)
    return totals["g"], totals["freedom"], leaves
