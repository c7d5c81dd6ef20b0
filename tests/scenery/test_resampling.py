"""The rounds that redraw weak stretches, each part against a slow twin or a planted fault."""

import dataclasses
import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

from jaxvlmc.scenery import align
from jaxvlmc.scenery.practical.assemble import resample
from jaxvlmc.scenery.practical.bands import scorer
from jaxvlmc.scenery.practical.consensus import consensus, medoid
from jaxvlmc.scenery.practical.polish import place, reviewed
from jaxvlmc.scenery.practical.readings import WILD
from jaxvlmc.scenery.practical.refill import weighted_words
from jaxvlmc.scenery.practical.scaffold import scaffold
from jaxvlmc.scenery.practical.strips import LEFT, RESTART, RIGHT
from tests.oracles import scenery as oracle
from tests.scenery.prepared import prepared

pytestmark = pytest.mark.usefixtures("optimised")


def walked(seed):
    truth = oracle.walk(seed, 16_000, 0.1, 1.5, best_of=20)
    return truth.visited, prepared(truth.record, eps=0.1)


def test_words_of_any_length_score_as_in_a_plain_forward_algorithm():
    rng = np.random.default_rng(0)
    readings = prepared(oracle.walk(0, 300, 0.2, 0.6).record, eps=0.2, decay=0.6)
    excerpts = [[LEFT, *range(1, 31), RIGHT], list(range(50, 61))]
    words = [np.r_[LEFT, rng.integers(0, 5, size), WILD, 3, RIGHT] for size in (2, 9, 20, 70)]

    def expected(word, lane):
        def emit(index, state):
            if (time := lane[index]) < 0 or state < 0:
                return state == (time if time < 0 else WILD)
            hit = state == readings.colours[time]
            chance = 1 - readings.misread if hit else readings.misread / 4
            return chance / readings.background[time]

        steps = np.abs(np.subtract.outer(np.arange(len(word)), np.arange(len(word))))
        moves = np.append(readings.step_probs, 0).take(steps, mode="clip") + 1e-10
        matrix = np.pad(moves, (1, 0))
        matrix[1:, 0] = moves.sum(axis=1)  # each site has weight 1 before the first step
        return oracle.forward(lane, [RESTART, *word], matrix, emit)

    found = scorer(readings, np.r_[excerpts[0], RESTART, RESTART, excerpts[1]])(words)
    assert_allclose(found, [sum(expected(w, x) for x in excerpts) for w in words], atol=2e-3)


@pytest.mark.parametrize("old", [[], [2, 0, 1, 1]])
@pytest.mark.parametrize("far", [[0], []], ids=["gap", "end"])
def test_the_weights_of_each_length_add_up_to_the_sum_over_all_words(far, old):
    readings = prepared(np.random.default_rng(0).integers(0, 3, 300), colours=3)
    readings = dataclasses.replace(readings, frequencies=np.array([0.5, 0.3, 0.2]))
    pairs = np.random.default_rng(1).random((3, 3))

    def score(row):
        """At an end, more sites can only help. In a gap, six are too many."""
        sites = row[row != WILD].astype(int)
        return pairs[sites[:-1], sites[1:]][:5].sum() - 20 * max(len(sites) - 7, 0) * len(far)

    def total(size):
        words = np.array(list(itertools.product(range(3), repeat=size)), int)
        return sum(np.exp(score(np.r_[1, w, far])) * readings.frequencies[w].prod() for w in words)

    found, given = np.zeros(6), (np.array(x, int) for x in ([1], far, old))
    arguments = (readings, lambda rows: np.array(list(map(score, rows))), *given, 3)
    for _ in range(40):
        words, weights = weighted_words(*arguments)
        found += np.exp([logsumexp(weights[[len(w) == k for w in words]]) for k in range(6)]) / 40
        assert old in [word.tolist() for word in words]
    assert_allclose(found if far else np.cumsum(found), list(map(total, range(6))), rtol=0.2)


@pytest.mark.parametrize("seed", range(4))
def test_the_medoid_is_nearest_to_the_other_words(seed):
    rng = np.random.default_rng(seed)
    words, weights = [rng.integers(0, 3, size) for size in rng.integers(0, 9, 7)], rng.random(7)

    def spread(word):
        return weights @ [oracle.edit_distance(word, other) for other in words]

    assert spread(medoid(words, weights)) == pytest.approx(min(map(spread, words)))


def test_the_consensus_drops_what_only_one_draft_has():
    truth = np.random.default_rng(0).integers(0, 5, 200)
    drafts = [np.delete(truth, range(20, 30)), np.insert(truth, 70, [1, 2, 3])[::-1], truth[:-9]]
    drafts += [truth[6:][::-1], np.r_[truth[:120], truth[120:140][::-1], truth[140:]]]
    assert_array_equal(np.append(drafts[-1], range(5))[consensus(drafts, 5)], truth)
    assert_array_equal(consensus(drafts[:1], 5), np.arange(len(drafts[0])))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_stretches_in_the_wrong_order_are_put_back(seed):
    truth, readings = walked(seed)
    first, middle, last = np.array_split(truth, 3)
    draft = np.r_[middle[::-1], last, first]
    laid, old = scaffold(readings, reviewed(readings, place(readings, draft)))
    found = align(laid.sites[laid.sites != WILD], truth)
    kept = np.sum(laid.sites != WILD)
    assert kept > len(truth) / 2
    assert found.right > kept / len(truth) - 0.05  # it lacks sites, but has no others
    assert len(old) == np.sum(np.diff(laid.sites == WILD, prepend=False, append=False)) / 2


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_lost_end_and_a_lost_middle_are_drawn_again(seed):
    truth, readings = walked(seed)
    draft = np.delete(truth, len(truth) // 2 + np.arange(10))[10:]
    found = resample(readings, reviewed(readings, place(readings, draft)))
    assert np.isfinite(found.support).all()
    assert align(found.sites, truth).right >= 1 - 6 / len(truth)
