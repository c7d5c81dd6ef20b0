import tracemalloc

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxvlmc as jv
from jaxvlmc.counting import host, sparse
from jaxvlmc.counting.positions import count_reaching, group
from tests.examples import symbols
from tests.oracles import estimators as oracle
from tests.oracles.chains import all_words

seeded = settings(derandomize=True, deadline=None, max_examples=30, database=None)
RULES = [jv.BIC(0), jv.BIC(0.2), jv.Bayes(), jv.Bayes(0.5), jv.KLPruning(0, 1), jv.KLPruning(0.8)]
RULES += [jv.KLPruning("bic"), jv.KLPruning("aic"), jv.Threshold(0.1), jv.Threshold(0.2, 1)]
RULES += [jv.Threshold(0.25), jv.Threshold(0.05, 3)]


def by_definition(x, m, depth):
    table = oracle.counts(x, m, depth, aligned=False)
    return jv.Counts(tuple(np.array([table[w] for w in all_words(m, k)]) for k in range(depth + 1)))


def stored_sparsely(x, m, depth):
    return jv.SparseCounts(np.array([*x, -1]), None, m, depth)


@seeded
@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(0, 4), st.sampled_from([1, 3, 0.7]))
def test_every_estimator_finds_the_same_in_dense_and_sparse_counts(seed, m, depth, weight):
    rng = np.random.default_rng(seed)
    law = np.r_[0.04, 0.96 * rng.dirichlet(np.ones(m))]
    x, y = (rng.choice(m + 1, rng.integers(n), p=law) - 1 for n in (100, 20))
    dense, lean = (
        count(x, m, depth) + weight * count(y, m, depth)
        for count in (by_definition, stored_sparsely)
    )
    for rule in RULES:
        expected, found = jv.estimate(dense, rule), jv.estimate(lean, rule)
        assert found.tree.words == expected.tree.words
        assert found.num_contexts == len(found.tree)
        np.testing.assert_allclose(found.context_counts(), expected.context_counts())
        for name, value in expected.stats.items():
            np.testing.assert_allclose(found.stats[name], value, rtol=1e-9, atol=1e-9)


@seeded
@given(st.lists(st.integers(-1, 2), min_size=30, max_size=60), st.integers(0, 3))
def test_host_counts_equal_a_loop_over_positions(x, depth):
    expected, x = by_definition(x, 3, depth), np.array([*x, -1], np.int8)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(host, "_CHUNK", 2 + len(x) % 5)
        plain = host.count_on_host(x, None, 3, depth, False)
        halved = host.count_on_host(x, np.full(len(x), 0.5), 3, depth, False)
    jax.tree.map(np.testing.assert_array_equal, (plain, halved * 2), (expected, expected))
    words = [word for k in range(depth + 1) for word in all_words(3, k)]
    rows = jv.SparseCounts(x, None, 3, depth).look_up(words)
    np.testing.assert_array_equal(rows, np.concatenate(expected.ragged))
    for weights in (None, np.ones(len(x), int)):
        np.testing.assert_array_equal(count_reaching(x, weights, depth), expected.positions())


@pytest.mark.parametrize("bound", [50, 10**9, 2**62])
def test_each_way_of_grouping_keys(bound):
    keys = np.random.default_rng(0).choice(np.linspace(0, bound // 2, 20).astype(int), 100)
    for found, expected in zip(
        group(keys, bound), np.unique(keys, return_inverse=True), strict=True
    ):
        np.testing.assert_array_equal(found, expected)


def test_count_is_sparse_only_when_the_table_is_too_large():
    x = symbols("0123.01")
    assert isinstance(jv.count(x, 4, 2), jv.Counts)
    merged = jv.count(x, 4, 20) + np.int64(2) * jv.count(x[:3], 4, 20)
    assert merged.look_up([(0,), (0, 1), (3,)]).tolist() == [[0, 4, 0, 0], [0, 0, 3, 0], [0] * 4]
    assert repr(merged) == "SparseCounts(positions=12, num_symbols=4, max_depth=20)"


def test_a_memory_of_200_is_found_at_depth_250():
    gaps = np.random.default_rng(0).integers(200, 202, 400)
    x = np.concatenate([[1] + [0] * gap for gap in gaps])
    for rule in (jv.BIC(0.1), jv.KLPruning()):
        fitted = jv.fit(x, rule, max_depth=250)
        assert fitted.tree.inner == {(0,) * k for k in range(201)}


@pytest.mark.parametrize(("m", "depth"), [(2, 250), (4, 20), (300, 3), (5000, 3)])
def test_memory_follows_the_data(m, depth):
    counts = jv.count(np.random.default_rng(0).integers(m, size=20_000), m, depth)
    jv.estimate(counts, jv.Bayes())  # imports what it needs
    tracemalloc.start()
    jv.estimate(counts, jv.Bayes())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500 * 20_000


def test_counts_past_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(sparse, "MAX_CELLS", 2000)
    x = np.random.default_rng(0).integers(2, size=1000)
    for rule in (jv.Threshold(0.1), jv.Bayes()):
        with pytest.raises(ValueError, match=r"limit is 2,000\. Lower max_depth"):
            jv.fit(x, rule, max_depth=250)
        assert jv.estimate(jv.count(x, 2, 7, sparse=True), rule).counts.max_depth == 7


def test_a_tree_past_the_limit_is_refused_before_it_is_built():
    x = np.random.default_rng(0).integers(2, size=1500)
    with pytest.raises(ValueError, match=r"estimated tree, of [\d,]+ contexts, is too large"):
        jv.fit(x, jv.Threshold(0.1), max_depth=250)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: jv.count(x, 2, 1001), "at most 1,000"),
        (lambda x: jv.count(x, 2**20, 2), "number of symbols must be at most"),
        (lambda x: jv.count(x, 2, 40, sparse=False), "too large for memory"),
        (lambda x: jv.count(x, 2, 40) + jv.count(x, 2, 41), "same storage"),
        (lambda x: jv.count(x, 2, 2) + jv.count(x, 2, 2, sparse=True), "same storage"),
        (lambda x: jv.count(x, 2, 40) * -1, "weight must lie in"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(symbols("0110"))
