"""Chains with covariates, position by position and tree by tree."""

import itertools

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax


def law(chain, past, rows):
    """The law after a record's symbols and rows so far. The chain has counts, and is complete."""
    words, past = chain.tree.words, tuple(past)
    for i, word in enumerate(words):
        if past[len(past) - len(word) :] == word and len(word) <= len(past):
            lags = chain.lags[i]
            z = np.r_[1, np.ravel(rows[::-1][:lags])]
            if lags <= len(rows) and not np.isnan(z).any():
                return softmax(np.r_[0, chain.coef[i, :, : len(z)] @ z])
            counts = chain.counts[i] + 0.5
            return counts / counts.sum()
    below = [i for i, word in enumerate(words) if word[len(word) - len(past) :] == past]
    counts = chain.counts[below].sum(axis=0) + 0.5
    return counts / counts.sum()


def joint_law(chain, rows):
    """Every sequence as long as the rows, and its probability."""
    paths = list(itertools.product(range(chain.num_symbols), repeat=len(rows)))
    probs = [np.prod([law(chain, x[:t], rows[:t])[a] for t, a in enumerate(x)]) for x in paths]
    return np.array(paths), np.array(probs)


def regression(z, y, m, weights=None, precision=0.0):
    """The coefficients and the maximum, by a general optimiser."""
    weights = np.ones(len(y)) if weights is None else weights

    def loss(flat):
        theta = flat.reshape(m - 1, -1)
        log_probs = log_softmax(np.c_[np.zeros(len(z)), z @ theta.T], axis=1)
        slope = ((np.exp(log_probs) - np.eye(m)[y])[:, 1:].T * weights) @ z + precision * theta
        value = (precision * theta**2).sum() / 2 - weights @ log_probs[np.arange(len(y)), y]
        return value, slope.ravel()

    found = minimize(loss, np.zeros((m - 1) * z.shape[1]), jac=True, options={"gtol": 1e-8})
    return found.x.reshape(m - 1, -1), -found.fun


def best_score(records, tables, m, depth, max_lag):
    """The largest BIC score, and its contexts. A missing symbol is negative."""
    cases = [
        (tuple(x[t - depth : t]), np.r_[1, u[t - max_lag : t][::-1].ravel()], x[t])
        for x, u in zip(records, tables, strict=True)
        for t in range(max(depth, max_lag), len(x))
        if min(x[t - depth : t + 1]) >= 0 and not np.isnan(u[t - max_lag : t]).any()
    ]
    p, price = tables[0].shape[1], np.log(len(cases)) / 2

    def best(word):
        own = [case for case in cases if case[0][depth - len(word) :] == word]
        z, y = np.array([case[1] for case in own]), np.array([case[2] for case in own])
        scores = [
            (regression(z[:, : 1 + p * h], y, m)[1] if own else 0) - price * k
            for h in range(max_lag + 1)
            if len(own) >= 5 * (k := (m - 1) * (1 + p * h)) or not h
        ]
        if len(word) < depth:
            values, leaves = zip(*(best((a, *word)) for a in range(m)), strict=True)
            if sum(values) > max(scores):
                return sum(values), set().union(*leaves)
        return max(scores), {word}

    return *best(()), len(cases)
