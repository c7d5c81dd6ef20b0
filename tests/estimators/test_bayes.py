from collections import Counter

import jax
import numpy as np
import pytest
from scipy.stats import chisquare

import jaxvlmc as jv
from tests.oracles import estimators as oracle

CASES = [(2, 3, 0.5, 40), (2, 3, 0.7, 9), (3, 2, 0.75, 60), (3, 2, 0.5, 5)]


def sticky(m, length, seed=0):
    """Symbols that often repeat the one two steps back."""
    rng = np.random.default_rng(seed)
    x = rng.integers(m, size=length)
    for t in np.flatnonzero(rng.random(length) < 0.4):
        x[t] = x[t - 2]
    return x


def exact_posterior(x, m, depth, beta):
    joints, evidence = oracle.log_joints(x, m, depth, beta), oracle.log_evidence(x, m, depth, beta)
    return {tree: np.exp(joint - evidence) for tree, joint in joints.items()}


@pytest.mark.parametrize(("m", "depth", "beta", "length"), CASES)
def test_evidence_and_the_ranking_of_all_trees_equal_enumeration(m, depth, beta, length):
    x = sticky(m, length)
    fitted = jv.fit(x, jv.Bayes(beta), max_depth=depth, alphabet=m)
    exact, ranked = exact_posterior(x, m, depth, beta), fitted.posterior.top(100)
    assert fitted.stats["log_evidence"] == pytest.approx(oracle.log_evidence(x, m, depth, beta))
    assert fitted.stats["posterior"] == pytest.approx(max(exact.values()))
    assert ranked[0][0] == fitted.tree
    assert {frozenset(tree.words): p for tree, p in ranked} == pytest.approx(exact)
    assert [p for _, p in ranked] == pytest.approx(sorted(exact.values(), reverse=True))
    assert [p for _, p in fitted.posterior.top(4)] == [p for _, p in ranked[:4]]


@pytest.mark.parametrize("sparse", [False, True])
def test_a_tie_is_not_split(sparse):
    found = jv.estimate(jv.count([0] * 20, 2, 1, sparse=sparse), jv.Bayes())
    assert len(found.tree) == 1
    assert found.stats["posterior"] == pytest.approx(0.5)


def test_sampled_trees_follow_the_posterior():
    x = sticky(2, 12)
    posterior = jv.fit(x, jv.Bayes(), max_depth=3).posterior
    trees, exact = posterior.sample(4000, key=jax.random.key(0)), exact_posterior(x, 2, 3, 0.5)
    drawn = Counter(frozenset(tree.words) for tree in trees)
    assert (
        chisquare([drawn[tree] for tree in exact], 4000 * np.array([*exact.values()])).pvalue > 1e-3
    )
    assert posterior.sample(20, key=jax.random.key(0)) == trees[:20]


@pytest.mark.parametrize(("m", "depth", "beta", "length"), CASES)
@pytest.mark.parametrize("update", [False, True])
def test_predictions_are_ratios_of_evidence(m, depth, beta, length, update):
    old, new = sticky(m, length).tolist(), sticky(m, 14, seed=1).tolist()
    posterior = jv.fit(old, jv.Bayes(beta), max_depth=depth, alphabet=m).posterior
    laws = posterior.predict_proba(new, update=update)
    for t in range(depth, len(new)):
        known = [*old, -1, *new[0 if update else t - depth : t]]
        after = [oracle.log_evidence([*known, a], m, depth, beta) for a in range(m)]
        before = oracle.log_evidence(known, m, depth, beta)
        np.testing.assert_allclose(laws[t], np.exp(np.array(after) - before), rtol=1e-9)
    np.testing.assert_allclose(laws.sum(axis=1), 1)
    root = np.bincount(old[depth:], minlength=m) + 0.5
    np.testing.assert_allclose(laws[0], root / root.sum())
    loss = -np.log(laws[np.arange(len(new)), new]).mean()
    assert posterior.log_loss([*new, None], update=update) == pytest.approx(loss)


def test_bad_input():
    for beta in (0.4, 1):
        with pytest.raises(ValueError, match="beta must"):
            jv.Bayes(beta)
    with pytest.raises(ValueError, match=r"Only a fit by jv\.Bayes"):
        _ = jv.fit("0101").posterior
