"""Delta-paths, the events of Lemma 3.1, and the paper's constants."""

import math

import jax
import numpy as np
import pytest

from jaxvlmc.scenery import ExponentialTail, LazyWalk, paper, simulate
from tests.oracles import scenery as oracle


def test_golden_counts_and_bounds(golden):
    for row in golden["delta_path_counts"]["rows"]:
        n, budget = row["n"], row["delta_times_n"]
        assert paper.count_delta_paths(n, budget) == row["count"]
        for proved, name in [(False, "bound_2delta"), (True, "bound_3delta")]:
            bound = math.exp(paper.log_delta_path_bound(n, budget, proved=proved))
            assert bound == pytest.approx(row[name], rel=1e-12)


@pytest.mark.parametrize(("n", "budget"), [(3, 0), (2, 5), (4, 4)])
def test_counts_match_enumeration(n, budget):
    assert paper.count_delta_paths(n, budget) == len(oracle.delta_paths(n, budget))


def test_every_stretch_of_a_path_is_checked():
    moves = np.random.default_rng(0).choice(
        [-2, -1, 0, 1, 3], (200, 9), p=[0.1, 0.3, 0.3, 0.25, 0.05]
    )
    paths = moves.cumsum(axis=1)
    whole, parts = jax.vmap(lambda x: (paper.is_delta_path(x, 2), paper.is_delta_path(x, 2, 4)))(
        paths
    )
    assert whole.tolist() == [oracle.is_delta_path(path, 2) for path in paths]
    expected = [all(oracle.is_delta_path(x[i : i + 5], 2) for i in range(5)) for x in paths]
    assert parts.tolist() == expected
    assert 0 < whole.sum() < parts.sum() < 200


def events(steps, length, count, parameters, num_colours, **options):
    def trial(key):
        walk = simulate(steps, length, key=key, num_colours=num_colours)
        return walk, paper.evaluate_events(
            walk, steps, parameters, num_colours=num_colours, **options
        )

    return jax.device_get(jax.jit(jax.vmap(trial))(jax.random.split(jax.random.key(0), count)))


def test_events_match_their_definitions():
    options = {"radius": 4, "budget": 2, "bound": 12, "min_matches": 2}
    walks, found = events(
        ExponentialTail(0.1, 1.0), 100, 40, paper.Parameters(4, 2, 3), 12, **options
    )
    expected = []
    for scenery, path, record, _ in zip(*walks, strict=True):
        pattern = list(scenery[len(scenery) // 2 - 1 :][:4])
        spans = [slice(t, t + 4) for t in range(97)]
        inside = [list(record[x]) == pattern and abs(path[x]).max() <= 4 for x in spans]
        delta = all(oracle.is_delta_path(path[x], 2) for x in spans)
        f = oracle.event_f(scenery, radius=4, length=4, gap=2, budget=2, bound=12)
        expected.append([abs(path).max() <= 12, sum(inside) >= 2, delta, f])
    assert np.column_stack([found.b, found.c, found.d, found.f]).tolist() == expected
    assert set(np.sum(expected, axis=0)).isdisjoint({0, 40})


def test_lemma_3_1_holds_and_is_not_vacuous():
    options = {"radius": 4, "budget": 1, "bound": 100}
    found = events(LazyWalk(0.002), 2000, 200, paper.Parameters(4, 1, 2), 30, **options)[1]
    assert found.premise.sum() >= 10
    assert found.a[found.premise].all()
    assert not found.a[found.b & found.c & found.d & found.f].all()


def test_the_smallest_windows_that_the_proof_allows():
    names = list(paper.Constants(64).requirements())
    smallest = [
        next(n for n in range(2, 2000) if paper.Constants(n).requirements()[name])
        for name in names[:3]
    ]
    assert smallest == [64, 417, 1310]
    assert not paper.Constants(2620, 2).requirements()[names[3]]
    assert all(paper.Constants(3930, 3).requirements().values())
    assert not all(paper.Constants(3930, 3).requirements(eps=0.1).values())


def test_the_constants_at_n_64():
    constants = paper.Constants(64)
    assert constants.parameters == (65, 61, 90)
    assert (constants.pattern_sites, constants.landing_sites) == ((-61, 3), (-18, 4))
    assert 10**constants.log10_horizon == pytest.approx(2.4**128)
    assert (constants.rate_34, constants.bound_b) == pytest.approx((1.085, 0.0714), rel=1e-3)
    assert (constants.log10_max_eps, constants.min_decay) == pytest.approx((-50.9, 112.1), abs=0.1)
