"""Counts grown under a trace, against dense counts and `fit`, which run in NumPy's 64 bits."""

import jax
import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc.counting.grown import GrownCounts
from tests.examples import COMB3, random_chain

KEYS = jax.random.split(jax.random.key(0), 3)
RULES = {
    "bic": jv.BIC(0.5),
    "kl": jv.KLPruning(min_count=5),
    "kl by bic": jv.KLPruning("bic", 5),
    "bayes": jv.Bayes(0.6),
    "threshold": jv.Threshold(0.15, 12),
    "peres-shields": jv.PeresShields(0.5, 6),
    "the paper's threshold": jv.Threshold(0.4),
}


def batched(rule, samples, m, depth, weight=None):
    def one(x):
        counts = jv.count(x, m, depth, sparse=True)
        return jv.estimate(counts if weight is None else counts * weight, rule)

    return jax.jit(jax.vmap(one))(samples)


@pytest.mark.parametrize(
    "rule",
    [pytest.param(r, id=n, marks=[pytest.mark.slow] * (n != "kl")) for n, r in RULES.items()],
)
def test_estimates_equal_those_of_fit(rule):
    chain, depth = random_chain(5, 3, 5), 11
    samples = np.array(jax.vmap(lambda key: chain.sample(2500, key=key))(KEYS))
    samples[1, ::97] = samples[2, 300:] = jv.BREAK
    found = batched(rule, samples, 3, depth)
    assert isinstance(found.counts, GrownCounts) and found.counts.slots
    for i, x in enumerate(samples):
        records = [part[part >= 0] for part in np.split(x, np.flatnonzero(x < 0))]
        fitted = jv.fit([r for r in records if len(r)], rule, max_depth=depth, alphabet=3)
        assert found[i].tree.words == fitted.tree.words
        assert found.num_contexts[i] == len(fitted.tree)
        np.testing.assert_array_equal(found[i].context_counts(), fitted.counts)
        for name, values in found.stats.items():
            assert values[i] == pytest.approx(fitted.stats[name], rel=1e-3, abs=1e-5)


@pytest.mark.slow
def test_weights_and_a_traced_estimator():
    x = np.asarray(COMB3.sample(300, key=KEYS[0]))
    expected = jv.estimate(jv.count(x, 2, 14) * 2.5, jv.BIC()).tree
    assert batched(jv.BIC(), x[None], 2, 14, 2.5)[0].tree == expected
    counts = jv.count(x, 2, 14, sparse=True)
    found = jax.vmap(lambda penalty: jv.estimate(counts, jv.BIC(penalty)))(np.array([0.1, 1]))
    for i, penalty in enumerate([0.1, 1]):
        assert found[i].tree == jv.estimate(counts, jv.BIC(penalty)).tree


def test_the_library_picks_the_storage_and_either_gives_its_tables():
    x = np.random.default_rng(0).integers(4, size=(2, 500))
    assert isinstance(jax.vmap(lambda x: jv.count(x, 4, 3))(x), jv.Counts)
    deep = jax.vmap(lambda x: jv.count(x, 4, 8))(x)
    assert isinstance(deep, jv.SparseCounts)
    np.testing.assert_array_equal(deep.aligned[2][1], jv.count(x[1], 4, 8).aligned[2])


class Fickle(jv.AbstractPruning):
    """Its bound refuses the nodes with the largest loss, against the rule for bounds."""

    def may_split(self, nodes):
        return (nodes.totals > 50) | (nodes.loss < 0.6 * nodes.totals)

    def combine(self, counts, total):
        return total > 1, total


@pytest.mark.slow
def test_counts_without_room_never_give_a_smaller_tree():
    x = np.random.default_rng(0).choice(2, (1, 400), p=[0.7, 0.3])
    with pytest.raises(ValueError, match="no room"):
        _ = batched(Fickle(), x, 2, 12)[0].tree
    counts = jv.count(x[0], 2, 12, sparse=True)
    status = jax.jit(lambda counts: jv.estimate(counts, Fickle()).tree.status)(counts)
    assert status == jv.Status.TOO_LARGE


def test_a_rule_that_bounds_nothing_meets_a_limit():
    with pytest.raises(ValueError, match=r"might split 1,000,001 nodes.*Lower max_depth"):
        batched(jv.Threshold(0.01), np.zeros((1, 10**6), int), 4, 20)
