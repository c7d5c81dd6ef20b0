import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxvlmc.scenery import align, equivalent
from tests.oracles import scenery as oracle

WORDS = st.lists(st.integers(0, 2), min_size=1, max_size=8)


@settings(deadline=None, derandomize=True, database=None, max_examples=80)
@given(WORDS, WORDS)
def test_alignment_matches_trying_every_stretch(estimate, truth):
    found, stretches = align(estimate, truth), oracle.stretches(truth)
    assert found.edit_distance == min(oracle.edit_distance(estimate, x) for x in stretches)
    assert found.longest_exact == max(map(len, stretches & oracle.stretches(estimate)))
    assert found.wrong.any() == (found.edit_distance > 0)
    whole = min(oracle.edit_distance(estimate, x) for x in (truth, truth[::-1]))
    assert found.right == max(1 - whole / len(truth), 0)
    assert found.exact == found.longest_exact / len(truth)
    right = ~found.wrong
    assert np.array_equal(np.array(estimate)[right], np.array(truth)[found.sites[right]])


def test_each_kind_of_error_is_marked_where_it_is():
    truth = [4, 0, 1, 2, 3, 3, 3, 4, 1, 0, 2, 4, 3, 1, 2, 0]
    estimate = [0, 1, 2, 3, 3, 4, 1, 0, 0, 2, 4, 2, 1, 2]
    for order in (1, -1):
        found = align(estimate, truth[::order])
        assert (found.edit_distance, found.reflected) == (3, order < 0)
        assert np.flatnonzero(found.wrong).tolist() == [2, 7, 11]


def test_equivalence_allows_shift_and_reflection_only():
    assert equivalent([3, 2, 1], [0, 1, 2, 3, 4])
    assert equivalent([0, 1, 2, 3, 4], [1, 2])
    assert not equivalent([1, 3], [0, 1, 2, 3, 4])
    assert not equivalent([0, 1, 1], [1, 0, 0])
