"""The parts of the search, each against a slow twin or a planted fault."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jaxvlmc.scenery import ExponentialTail, align, position_posterior, simulate
from jaxvlmc.scenery.practical import strips
from jaxvlmc.scenery.practical.edits import rivals
from jaxvlmc.scenery.practical.join import remove_loops, sever, splice
from jaxvlmc.scenery.practical.locate import FAR, locate
from jaxvlmc.scenery.practical.polish import Piece, polish
from jaxvlmc.scenery.practical.readings import DEAD, WILD, prepare
from jaxvlmc.scenery.practical.strips import LEFT, RESTART, RIGHT
from tests.oracles import scenery as oracle

STEPS = ExponentialTail(0.05, 1.5)


@pytest.fixture(scope="module")
def walk():
    return simulate(STEPS, 4000, key=jax.random.key(8))


@pytest.fixture
def readings(walk):
    return prepare(np.asarray(walk.record), 5, STEPS, 0.0, 0, lambda _: None)


def placed(readings, sites):
    return Piece(sites, *locate(readings, sites), np.zeros(len(sites)))


def test_scores_match_a_plain_forward_algorithm(readings):
    lane = np.array([LEFT, *range(30), RIGHT, RESTART, *range(50, 61)])
    words = np.random.default_rng(0).integers(0, 5, (3, 12), np.int32)
    words[:, [0, 8, 9, 10, 11]] = LEFT, WILD, RIGHT, RIGHT, DEAD
    matrix = strips.transitions(readings, 12, open_ended=False)

    def emit(index, state):
        time = lane[index]
        if time < 0 or state < 0:
            return state == (time if time < 0 else WILD)
        return (readings.hit if state == readings.colours[time] else readings.miss)[time]

    expected = [oracle.forward(lane, [RESTART, WILD, *word], matrix, emit) for word in words]
    assert_allclose(strips.score_all(readings, [words], [lane])[0], expected, 1e-4)


def test_drawn_paths_follow_the_exact_posterior(walk, readings):
    posterior = np.asarray(position_posterior(walk.record, walk.visited, STEPS))
    path = locate(readings, walk.visited).path
    inside = (path >= 0) & (path < len(walk.visited))
    assert inside.mean() > 0.99
    drawn = posterior[np.flatnonzero(inside), path[inside]]
    assert drawn.mean() == pytest.approx((posterior**2).sum(axis=1).mean(), abs=0.03)


def test_rivals_are_distinct_and_blame_the_leftmost_place():
    sites = [0, 1, 2, 3, 4, 0, 2, 2, 2, 1, 3, 1, 3, 4, 0, 1, 2, 4]
    words, changes = rivals(np.array([LEFT, LEFT, *sites, RIGHT, RIGHT, *[DEAD] * 4]), 9, 5)
    assert len(np.unique(words, axis=0)) == len(words) > 80
    for word, start, removed, added in zip(words, *changes, strict=True):
        spelt = [*sites[: start - 2], *word[start : start + added], *sites[start - 2 + removed :]]
        assert word[word >= 0].tolist() == spelt
    shorter = [word[word >= 0].tolist() for word in words].index(sites[:6] + sites[7:])
    assert [x[shorter] for x in changes] == [8, 1, 0]


def test_widen():
    assert strips.widen(np.array([0, 4, 12, 19]), 2, 20).tolist() == [
        *range(7),
        *range(10, 15),
        17,
        18,
        19,
    ]


def test_polishing_mends_a_change_an_insertion_and_an_omission(walk, readings):
    draft = walk.visited.copy()
    draft[20] = (draft[20] + 1) % 5
    draft = np.delete(np.insert(draft, 35, [1, draft[34]]), 52)
    assert align(draft, walk.visited).edit_distance == 4
    assert align(polish(readings, draft).sites[5:-5], walk.visited).edit_distance == 0


def test_a_mirrored_patch_fills_a_hole_and_a_bad_patch_is_refused(walk, readings):
    truth = walk.visited
    holed = np.delete(truth, range(30, 42))
    mended = splice(readings, placed(readings, holed), placed(readings, truth[15:58][::-1]))
    assert align(mended.sites[5:-5], truth).edit_distance == 0
    assert splice(readings, placed(readings, truth), placed(readings, holed[15:46])) is None


def test_a_joint_that_the_walk_never_passes_is_cut(walk, readings):
    foreign = np.random.default_rng(1).integers(0, 5, 40, np.int32)
    cut = sever(readings, placed(readings, np.append(walk.visited, foreign)))
    assert abs(len(cut.sites) - len(walk.visited)) < 6
    assert np.mean(cut.path == FAR) < 0.01


def test_a_loop_is_removed(walk, readings):
    truth = walk.visited
    looped = np.insert(truth, 40, [*truth[40:44], 0, 3, 1, 4, 2, 0])
    assert_array_equal(remove_loops(readings, placed(readings, looped)).sites[15:60], truth[15:60])
