"""The estimators and the one-point algorithm. The paper's colours 1..5 are 0..4 here."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxvlmc as jv
from jaxvlmc.scenery import CustomSteps, ExponentialTail, LazyWalk, SimpleWalk, paper
from tests.oracles import scenery as oracle

STEPS = ExponentialTail(0.1, 1.5)
WINDOW = np.array([2, 4, 3, 2, 4, 5, 1, 5, 3]) - 1
KEY = jax.random.key(0)


@pytest.mark.parametrize(
    ("name", "gap"),
    [
        ("example_3_1", 1),
        ("example_3_1_window_with_jumps", 1),
        ("example_nonuniform_mu_simple_walk", 2),
        ("example_non_simple", 0),
    ],
)
def test_golden_designs(golden, name, gap, rtol):
    case = golden[name]
    parameters = paper.Parameters(len(case["pattern"]), gap, case["r"])
    steps = ExponentialTail(case["eps"], case["c"])
    found = jax.jit(paper.design, static_argnums=2)(np.array(case["window"]) - 1, steps, parameters)
    assert_array_equal(found.pattern + 1, case["pattern"])
    assert_allclose(found.mu, case["mu"], rtol)
    assert_allclose(found.rate, case["total_path_weight"], rtol)
    assert_allclose(found.law.known, case["known_part_colours_1_to_5"], rtol)
    assert_allclose(found.law.target, case["p_target"], rtol)
    assert_allclose(found.law.outside, case["p_outside"], rtol)
    assert_allclose(found.law.margin, case["margin_eq21"], rtol)


def test_example_3_1_gives_five_32nds_and_one_32nd(golden):
    """Every path of 4 steps from sites 1 and 3 follows a reading of the pattern, once each."""
    case = golden["example_3_1"]
    scenery = np.array(case["window"] + case["continuation_sites_5_6_7"]) - 1
    ends = [start + path[-1] for start in (5, 7) for path in oracle.delta_paths(4, 0)]
    record = np.ravel([[3, 4, 0, 4, 1, 1, 1, scenery[end]] for end in ends])
    found = paper.one_point(record, WINDOW, SimpleWalk(), paper.Parameters(4, 1, 4))
    assert_allclose(found.scores, case["q_e_colours_1_to_5"], atol=1e-7)
    assert_allclose(found.scores, np.array([0, 5, 0, 1, 0]) / 32, atol=1e-7)
    assert (found.colour, found.num_readings, found.margin) == (1, 32, 1 / 16)
    parameters = paper.Parameters(4, 1, 4)
    assert paper.one_point(record, WINDOW[::-1], SimpleWalk(), parameters, side="left").colour == 1


def test_no_match_gives_no_estimate():
    found = paper.one_point([1, 1, 3, 4, 0, 4], WINDOW, SimpleWalk(), paper.Parameters(4, 1, 4))
    assert (found.colour, found.num_readings) == (-1, 0)


def test_stopping_times_overlap_and_respect_the_window():
    record, inside = [0, 1, 0, 1, 0, 0, 1, 0], np.arange(8) != 3
    assert np.flatnonzero(paper.stopping_times(record, [0, 1, 0])).tolist() == [2, 4, 7]
    assert np.flatnonzero(paper.stopping_times(record, [0, 1, 0], inside)).tolist() == [2, 7]


def test_mu_is_where_simulated_matches_end():
    window = np.array([2, 3, 1, 0, 1, 0, 1, 4, 2])
    found = paper.design(window, STEPS, paper.Parameters(4, 2))
    probs = [*map(oracle.exponential_tail(0.1, 1.5), range(-20, 21))]
    ring = np.random.default_rng(0).choice(range(-20, 21), 400_000, p=probs).cumsum() % 20
    ends = np.asarray(paper.stopping_times(np.resize(window, 20)[ring], found.pattern, ring < 9))
    assert_allclose(np.bincount(ring[ends], minlength=9) / ends.sum(), found.mu, atol=0.02)
    assert ends.mean() * 20 == pytest.approx(float(found.rate), rel=0.05)


@pytest.mark.parametrize(("rho", "success"), [(0.45, 1.0), (0.7, 0.77)])
def test_section_2_1_is_right_when_the_margin_is_positive(rho, success):
    law = rho ** abs(np.arange(-40, 41.0))
    law /= law.sum()

    def trial(key):
        scenery_key, sites_key = jax.random.split(key)
        scenery = jv.scenery.random_scenery(81, key=scenery_key)
        colours = scenery[jax.random.choice(sites_key, 81, (10_000,), p=law)]
        found = paper.estimate_from_samples(colours, scenery[28:42], law[28:43])
        return found.colour == scenery[42], found.margin

    right, margins = jax.jit(jax.vmap(trial))(jax.random.split(KEY, 300))
    assert (margins[0] > 0) == (success == 1)
    assert right.mean() == pytest.approx(success, abs=0.01 if success == 1 else 0.07)


def test_section_2_2_estimates_the_exact_scores():
    scenery = np.array([0, 0, 1, 2, 3, 4, 1, 3, 2])
    moves = np.random.default_rng(0).choice([-1, 0, 1], (20_000, 4), p=[0.35, 0.3, 0.35])
    records = scenery[4 + moves.cumsum(axis=1) - moves[:, :1]]
    found = paper.estimate_from_walks(records, scenery[:6], LazyWalk(0.3), start=4, offset=3)
    two, three = 3 * 0.3 * 0.35**2, 0.35**3
    assert found.colour == 1
    assert_allclose(found.scores, [0, two, 0, three, 0], atol=0.01)
    assert found.margin == pytest.approx((two - three) / 2)


def test_false_matches():
    assert paper.false_match_bound(3) == pytest.approx(8 / 625)
    for pattern in ([2], [0, 1, 0, 0, 2, 1], [0, 1, 2, 3, 4, 0, 1]):
        expected = oracle.false_match_chance(pattern, oracle.exponential_tail(0.1, 1.5), 5)
        assert paper.false_match_chance(pattern, STEPS) == pytest.approx(expected, rel=1e-4)


def test_the_longest_pattern_uses_both_words_of_the_mask():
    """In a simple walk, only the two straight paths can read distinct colours, and every path
    that reads two in turn is counted by its number of sites."""
    assert paper.false_match_chance(range(10), SimpleWalk(), 10) == pytest.approx(
        2**-8 / 10**10, 1e-4, 0
    )
    expected = sum(2**-9 / 5 ** len(set(path)) for path in oracle.delta_paths(9, 0))
    assert paper.false_match_chance([0, 1] * 5, SimpleWalk()) == pytest.approx(expected, 1e-4)


def successes(length, sceneries, methods):
    def trial(key):
        truth = jv.scenery.simulate(STEPS, length, key=key)
        around = truth.scenery[len(truth.scenery) // 2 - 15 :]
        found = [paper.one_point(truth.record, around[:31], STEPS, x).colour for x in methods]
        return jnp.array(found) == around[31]

    return jv.replicate(trial, sceneries, key=KEY, chunk_size=max(1, 10**6 // length)).mean(axis=0)


FIXED = [paper.Parameters(m) for m in (5, 6, 7, 8)]


@pytest.mark.slow
@pytest.mark.usefixtures("optimised")
@pytest.mark.parametrize(
    ("length", "sceneries", "methods", "rates"),
    [
        (10**5, 400, [*FIXED, None], [0.63, 0.60, 0.52, 0.35, 0.59]),
        (10**6, 400, [*FIXED, None], [0.51, 0.61, 0.66, 0.58, 0.63]),
    ],
)
def test_success_rates_of_an_independent_implementation(length, sceneries, methods, rates):
    error = 0.5 * np.sqrt(1 / 400 + 1 / sceneries)
    assert_allclose(successes(length, sceneries, methods), rates, atol=3 * error)


@pytest.mark.slow
def test_the_rule_maximises_its_criterion_and_one_point_follows_it():
    truth = jv.scenery.simulate(STEPS, 10**5, key=KEY)
    window = truth.scenery[len(truth.scenery) // 2 - 4 :][:9]

    def promise(parameters):
        plan = paper.design(window, STEPS, parameters)
        true = plan.rate * np.sqrt(2e5 / np.pi / STEPS.variance)
        false = 1e5 * paper.false_match_chance(plan.pattern, STEPS)
        return plan.law.margin * true / np.sqrt(true + false + false**2)

    grid = [(m, g, g + r) for m in range(4, 10) for g in range(min(3, 10 - m)) for r in (1, 2, 3)]
    best = max((paper.Parameters(*x) for x in grid), key=promise)
    assert tuple(map(int, paper.choose_parameters(window, STEPS, 1e5))) == best
    chosen, fixed = (paper.one_point(truth.record, window, STEPS, x) for x in (None, best))
    assert_allclose(chosen.scores, fixed.scores, atol=1e-6)


def test_the_induction_is_right_where_patterns_are_unique_and_stops_without_matches():
    record = np.random.default_rng(0).choice([-1, 0, 1], 6000, p=[0.45, 0.1, 0.45]).cumsum() % 20
    options = {"parameters": paper.Parameters(2), "num_colours": 20}
    both = paper.extend(record, np.arange(8, 12), LazyWalk(0.1), 5, **options)
    assert_array_equal(both, np.arange(3, 17))
    left = paper.extend(record[:1], np.arange(8, 12), LazyWalk(0.1), 2, sides="left", **options)
    assert left.tolist() == [-1, -1, 8, 9, 10, 11]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parameters": paper.Parameters(10)}, "pattern_length must be at most 9"),
        ({"parameters": paper.Parameters(8, 2)}, "gap must be at most 1"),
        ({"parameters": 6}, "must be a Parameters"),
        ({"side": "up"}, "not 'up'"),
        ({"window": [0, 1]}, "has 2 sites"),
        ({"steps": CustomSteps({1: 1.0})}, "must be symmetric"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        paper.one_point(**{"record": [0, 1], "window": WINDOW, "steps": STEPS} | options)
