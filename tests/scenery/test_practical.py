"""The parts of the search, each against a slow twin or a planted fault."""

import itertools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jaxvlmc.scenery import ExponentialTail, align, position_posterior, simulate
from jaxvlmc.scenery.practical import strips
from jaxvlmc.scenery.practical.doubts import crossed_once, doubts
from jaxvlmc.scenery.practical.edits import rivals
from jaxvlmc.scenery.practical.islands import attach
from jaxvlmc.scenery.practical.join import remove_loops, sever, splice
from jaxvlmc.scenery.practical.law import Law, learn
from jaxvlmc.scenery.practical.locate import FAR, explain, locate, predict
from jaxvlmc.scenery.practical.polish import Piece, place, polish
from jaxvlmc.scenery.practical.readings import DEAD, WILD
from jaxvlmc.scenery.practical.reversals import reversal_gains, reverse_stretches
from jaxvlmc.scenery.practical.strips import LEFT, RESTART, RIGHT
from tests.oracles import scenery as oracle
from tests.scenery.prepared import prepared

pytestmark = pytest.mark.usefixtures("optimised")

STEPS = ExponentialTail(0.05, 1.5)


@pytest.fixture(scope="module")
def walk():
    return simulate(STEPS, 4000, key=jax.random.key(8))


@pytest.fixture
def readings(walk):
    return prepared(walk.record)


def placed(readings, sites):
    return Piece(sites, *locate(readings, sites), np.zeros(len(sites)))


def test_scores_match_a_plain_forward_algorithm(readings):
    lane = np.array([LEFT, *range(1, 31), RIGHT, RESTART, *range(50, 61)])
    words = np.random.default_rng(0).integers(0, 5, (3, 12), np.int32)
    words[:, [0, 8, 9, 10, 11]] = LEFT, WILD, RIGHT, RIGHT, DEAD
    matrix = strips.transitions(readings, 12, open_ended=False)

    def emit(index, state):
        time = lane[index]
        if time < 0 or state < 0:
            return state == (time if time < 0 else WILD)
        chance = 1 - readings.misread if state == readings.colours[time] else readings.misread / 4
        return chance / readings.background[time]

    expected = [oracle.forward(lane, [RESTART, WILD, *word], matrix, emit) for word in words]
    assert_allclose(strips.score_all(readings, [words], [lane])[0], expected, 1e-4)


def test_drawn_paths_follow_the_exact_posterior(walk, readings):
    posterior = np.asarray(position_posterior(walk.record, walk.visited, STEPS))
    path = locate(readings, walk.visited).path
    inside = (path >= 0) & (path < len(walk.visited))
    assert inside.mean() > 0.99
    drawn = posterior[np.flatnonzero(inside), path[inside]]
    assert drawn.mean() == pytest.approx((posterior**2).sum(axis=1).mean(), abs=0.03)


def test_a_new_record_may_start_anywhere():
    walk = oracle.walk(0, 4000, 0.05, 1.5)
    parts = np.random.default_rng(0).permutation(np.arange(4000).reshape(10, 400))
    readings, times = prepared(*walk.record[parts]), parts.ravel()
    path, fit = locate(readings, walk.visited)
    assert np.mean(np.abs(path - walk.path[times]) <= 2) > 0.95
    assert fit.sum() == pytest.approx(explain(readings, walk.visited, np.arange(4000)).sum())
    as_one_walk = locate(prepared(walk.record[times]), walk.visited).fit
    assert fit.sum() > as_one_walk.sum() + 20


@pytest.mark.slow
def test_bands_place_the_walk_as_all_sites_do():
    walk = oracle.walk(2, 100_000, 0.1, 1.5)
    readings, times = prepared(walk.record, eps=0.1), np.arange(100_000)
    banded, work = locate(readings, walk.visited), readings.budget.spent
    full = locate(readings, walk.visited, times)
    assert work < 0.7 * (readings.budget.spent - work)
    close = [np.mean(np.abs(found.path - walk.path) <= 3) for found in (banded, full)]
    assert close[0] == pytest.approx(close[1], abs=0.003)
    assert close[0] > 0.98
    assert banded.fit.sum() == pytest.approx(full.fit.sum(), rel=1e-3)
    guided = explain(readings, walk.visited, times, walk.path)
    assert guided.sum() == pytest.approx(full.fit.sum(), rel=1e-3)


@pytest.mark.slow
def test_the_learnt_law_has_errors_of_the_right_size():
    truth, deviations = np.array([0.2, 1.2, 0.02]), []
    for seed in range(12):
        walk = oracle.walk(seed, 4000, *truth[:2], misread=truth[2])
        piece = Piece(walk.visited, walk.path, np.zeros(4000), np.zeros(len(walk.visited)))
        law = learn(prepared(walk.record), piece, Law.guess(None), 4000)
        deviations.append((law.values - truth) / law.errors)
    assert np.abs(np.mean(deviations, axis=0)).max() < 1.2
    assert 0.6 < np.sqrt(np.mean(np.square(deviations))) < 1.5
    fixed = learn(prepared(walk.record), piece, Law.guess(0.03), 4000)
    assert (fixed.values[2], fixed.errors[2]) == (0.03, 0)


@pytest.mark.parametrize("fault", [None, "drifts", "occurs twice", "leaps", "weakly", "contradict"])
def test_each_planted_fault_raises_its_own_doubt(fault):
    sites, path, _ = oracle.walk(0, 3000, 0.05, 1.5)
    sites, support = np.random.default_rng(0).integers(0, 5, 800), np.full(800, 12.0)
    if fault == "drifts":
        path = path + np.arange(3000) // 6
    if fault == "occurs twice":
        sites[600:620] = sites[100:120]
    if fault == "leaps":
        path[1500:] += 18  # as when it wraps round one period of a scenery
    if fault == "weakly":
        support[::4] = 1
    record = np.where((np.arange(3000) % 20 == 0) & (fault == "contradict"), 0, sites[path])
    found = doubts(prepared(record), Piece(sites, path, np.zeros(3000), support), 0.0)
    assert [fault in doubt for doubt in found] == [True] * bool(fault)


@pytest.mark.parametrize("shared", [0, 20])
def test_records_that_share_no_stretch_are_doubted(shared):
    first, second = (oracle.walk(seed, 2000, 0.05, 1.5) for seed in (0, 1))
    path = np.append(first.path, second.path + len(first.visited) - shared)
    sites = np.random.default_rng(0).integers(0, 5, path.max() + 1)
    piece = Piece(sites, path, np.zeros(len(path)), np.full(len(sites), 12.0))
    found = doubts(prepared(*np.split(sites[path], 2)), piece, 0.0)
    assert any("share no stretch" in doubt for doubt in found) == (shared == 0)


@pytest.mark.parametrize("seed", range(4))
def test_sites_crossed_once_match_a_count_of_crossings(seed):
    path = np.cumsum(np.random.default_rng(seed).integers(-2, 3, 300))
    path -= path.min()
    sides = [np.sign(path - site)[np.abs(path - site) >= 4] for site in range(path.max() + 1)]
    expected = [np.count_nonzero(np.diff(side)) == 1 for side in sides]
    assert crossed_once(path, len(sides)).tolist() == expected


@pytest.mark.parametrize(("returns", "odds"), [(False, 5), (True, 5), (False, 12)])
def test_one_crossing_is_doubted_unless_the_support_is_strong(returns, odds):
    path = np.arange(3000) // 30 + np.arange(3000) % 2  # too slow for the test of drift
    path = np.append(path, path[::-1]) if returns else path
    sites = np.random.default_rng(0).integers(0, 5, 101)
    piece = Piece(sites, path, np.zeros(len(path)), np.resize([odds, 12.0, 12.0], 101))
    found = doubts(prepared(sites[path]), piece, 0.0)
    assert ["only once" in doubt for doubt in found] == [True] * (not returns and odds == 5)


@pytest.mark.parametrize("colours", [3, 5])
def test_three_colours_allow_fewer_weak_sites(colours):
    path, sites = np.abs(np.arange(3000) % 198 - 99), np.random.default_rng(0).permutation(100)
    piece = Piece(sites % colours, path, np.zeros(3000), np.resize([1.0, *[12] * 6], 100))
    found = doubts(prepared(piece.sites[path], colours=colours), piece, 0.0)
    assert ["weakly" in doubt for doubt in found] == [True] * (colours == 3)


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
    assert (
        align(polish(readings, place(readings, draft)).sites[5:-5], walk.visited).edit_distance == 0
    )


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


@pytest.mark.parametrize("order", [1, -1])
def test_an_island_is_attached_at_the_right_end_and_the_right_way_round(walk, readings, order):
    truth, middle = walk.visited, len(walk.visited) // 2
    near, far = truth[: middle - 5], truth[middle + 5 :]
    foreign = np.random.default_rng(1).integers(0, 5, 40, np.int32)
    joined = attach(readings, placed(readings, near[::order]), [foreign, far[::-order]])
    assert align(joined.sites, truth).right > 1 - 16 / len(truth)


def test_a_loop_is_removed(walk, readings):
    truth = walk.visited
    looped = np.insert(truth, 40, [*truth[40:44], 0, 3, 1, 4, 2, 0])
    assert_array_equal(remove_loops(readings, placed(readings, looped)).sites[15:60], truth[15:60])


def test_reversal_gains_match_reversing_each_stretch():
    pairs, expected = np.random.default_rng(0).integers(0, 30, (2, 60)), np.zeros((31, 31))

    def spread(places):
        return np.abs(places[0] - places[1]).clip(4, 20).sum()

    for start, stop in itertools.combinations(range(31), 2):
        places = np.arange(30)
        places[start:stop] = places[start:stop][::-1]
        expected[start, stop] = (spread(pairs) - spread(places[pairs])) * (stop - start >= 8)
    assert_array_equal(reversal_gains(pairs, 30), expected)


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, -1])
def test_predictions_are_the_modes_of_a_plain_filter(order):
    jumpy = oracle.walk(0, 4000, 0.2, 0.6, best_of=300)
    sites, times = jumpy.visited, np.arange(4000)[::order]
    steps = np.subtract.outer(np.arange(len(sites)), np.arange(len(sites)))
    matrix = np.vectorize(oracle.exponential_tail(0.2, 0.6))(steps)
    found = predict(prepared(jumpy.record, eps=0.2, decay=0.6), sites, times)
    weights, shares = np.ones(len(sites)), []
    for time, site in zip(times, found.clip(0, len(sites) - 1), strict=True):
        shares.append(weights[site] / weights.max())
        weights = matrix @ weights * (sites == jumpy.record[time]) / weights.sum()
    assert np.mean(np.array(shares) > 0.8) > 0.85


@pytest.mark.slow
@pytest.mark.parametrize("length", [0, 20, 1000], ids=["none", "inner", "end"])
def test_a_reversed_stretch_is_turned_back(length):
    """A cut can be a few sites off, so errors are summed over several sceneries."""
    errors = np.zeros(2)
    for seed in range(6):
        truth, _, record = oracle.walk(seed, 4000, 0.2, 0.6, best_of=300)
        readings, draft = prepared(record, eps=0.2, decay=0.6), truth.copy()
        stretch = slice(len(draft) // 2, len(draft) // 2 + length)
        draft[stretch] = draft[stretch][::-1]
        found = reverse_stretches(readings, placed(readings, draft)).sites
        errors += [(1 - align(sites, truth).right) * len(truth) for sites in (draft, found)]
    assert errors[1] < errors[0] / 2 + 3
