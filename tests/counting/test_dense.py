import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxvlmc as jv
from tests.examples import GOLDEN, symbols
from tests.oracles import estimators as oracle
from tests.oracles.chains import all_words


@pytest.mark.parametrize("golden", GOLDEN["samples"])
def test_golden_counts(golden):
    counts = jv.count(symbols(golden["sample"]), golden["alphabet_size"], golden["d"])
    for word, row in golden["next_symbol_counts"].items():
        assert counts.ragged[len(word)][counts.find(tuple(map(int, word)))].tolist() == row


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(st.integers(-1, 2), max_size=30), st.sampled_from([0, 1, 3]))
def test_equals_a_loop_over_positions(x, depth):
    counts = jv.count(x + [-1] * (30 - len(x)), 3, depth)
    for levels, aligned in ((counts.ragged, False), (counts.aligned, True)):
        table = oracle.counts(x, 3, depth, aligned)
        for k, level in enumerate(levels):
            np.testing.assert_array_equal(level, [table[word] for word in all_words(3, k)])


@pytest.mark.parametrize("text", ["", "0", "01", "011"])
def test_sequences_about_as_short_as_the_depth(text):
    totals = [int(level.sum()) for level in jv.count(symbols(text), 2, 2).ragged]
    assert totals == [max(len(text) - k, 0) for k in range(3)]


def test_counts_of_records_add():
    total = jv.count(symbols("0010"), 2, 2) + jv.count(symbols("110"), 2, 2)
    jax.tree.map(np.testing.assert_array_equal, total, jv.count(symbols("0010.110"), 2, 2))


def test_totals_do_not_overflow():
    large = jv.Counts((jnp.array([[2**31 - 1, 1]], jnp.int32),))
    assert (large + large).ragged[0].tolist() == [[2**32 - 2, 2]]


def test_vmap_with_narrow_integers():
    x = np.random.default_rng(0).integers(-1, 4, (3, 400), dtype=np.int8)
    batch = jax.vmap(lambda row: jv.count(row, 4, 4))(x)
    for i, row in enumerate(x):
        alone = jv.count(row.astype(int), 4, 4)
        np.testing.assert_array_equal(batch.aligned[2][i], alone.aligned[2])


def test_17_million_equal_symbols():
    assert jv.count(np.zeros(17_000_001, np.int8), 2, 1).ragged[0][0, 0] == 17_000_001


def test_bad_input():
    with pytest.raises(ValueError, match="symbol 2 at position 1"):
        jv.count([0, 2], 2, 1)
    with pytest.raises(ValueError, match=r"too large for memory.*Lower max_depth"):
        jv.count([0], 4, 20, sparse=False)
    with pytest.raises(ValueError, match="vmap"):
        jv.count([[0, 1]], 2, 1)
