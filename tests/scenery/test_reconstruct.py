import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from jaxvlmc.scenery import (
    CustomSteps,
    ExponentialTail,
    LazyWalk,
    SimpleWalk,
    UntrustedReconstruction,
    align,
    reconstruct,
    simulate,
)
from tests.oracles import scenery as oracle

STEPS = ExponentialTail(0.05, 1.5)
NOISE = np.random.default_rng(0).integers(0, 5, 400)


def test_the_scenery_and_the_path_come_back(capsys):
    rows = []
    for seed in range(5):
        truth = oracle.walk(seed, 3000, 0.05, 1.5, best_of=300)
        result = reconstruct(truth.record, STEPS, progress=True)
        found = align(result.scenery, truth.visited)
        assert result.trusted
        assert result.explained > 0.99
        assert np.isfinite(result.support).all()
        assert np.mean(found.sites[result.path] == truth.path) > 0.6
        rows.append(found.longest_exact / len(truth.visited))
    assert np.median(rows) > 0.9
    assert "100%" in capsys.readouterr().err


@pytest.mark.slow
def test_the_same_seed_gives_the_same_result():
    record = simulate(STEPS, 4000, key=jax.random.key(8)).record
    assert_array_equal(reconstruct(record, STEPS).support, reconstruct(record, STEPS).support)


def test_misreadings_and_lost_readings():
    rows = []
    for seed in range(5):
        truth = oracle.walk(seed, 3000, 0.05, 1.5, misread=0.02, best_of=300)
        record = np.where(np.arange(3000) % 29 == 0, -1, truth.record)
        found = align(reconstruct(record, STEPS, misread=0.02).scenery, truth.visited)
        rows.append(found.longest_exact / len(truth.visited))
    assert np.median(rows) > 0.8


def test_a_record_that_no_walk_made_is_not_trusted():
    with pytest.warns(UntrustedReconstruction, match="Do not trust this result. The walk cannot"):
        assert not reconstruct(NOISE, STEPS).trusted


@pytest.mark.slow
def test_two_colours_are_not_trusted():
    record = simulate(STEPS, 1000, key=jax.random.key(0), num_colours=2).record
    with pytest.warns(UntrustedReconstruction, match="With two colours"):
        assert not reconstruct(record, STEPS).trusted


@pytest.mark.slow
@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize(
    "steps", [SimpleWalk(), LazyWalk(0.1), CustomSteps([0.02, 0.46, 0.04, 0.46, 0.02])]
)
def test_other_step_laws_in_both_precisions(steps, x64):
    with jax.enable_x64(x64):
        truth = simulate(steps, 4000, key=jax.random.key(8), num_colours=8)
        result = reconstruct(truth.record, steps)
    assert align(result.scenery, truth.visited).edit_distance <= 3
    assert len(result.scenery) > 0.9 * len(truth.visited)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::jaxvlmc.scenery.UntrustedReconstruction")
def test_quality_and_support_over_many_sceneries():
    steps, rows = ExponentialTail(0.2, 1.5), []
    for key in jax.random.split(jax.random.key(7), 30):
        truth = simulate(steps, 10_000, key=key)
        result = reconstruct(truth.record, steps)
        found = align(result.scenery, truth.visited)
        weakest = np.argsort(result.support)[: len(result.support) // 10]
        exact = found.longest_exact / len(truth.visited)
        rows.append([exact, found.edit_distance, found.wrong.sum(), found.wrong[weakest].sum()])
    exact, edits, wrong, marked = np.transpose(rows)
    assert exact.mean() > 0.75 - 2 * exact.std() / np.sqrt(30)
    assert np.median(edits) <= 3
    assert marked.sum() > wrong.sum() / 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"record": NOISE[:199]}, "too short: it has 199 readings"),
        ({"record": np.r_[NOISE[:20], [-1] * 500]}, "too short: it has 20 readings"),
        ({"record": []}, "too short"),
        ({"record": [3] * 500}, "only one colour"),
        ({"record": NOISE * 100}, "401 colours"),
        ({"record": NOISE / 2}, "must hold integers"),
        ({"record": NOISE.reshape(2, -1)}, "one axis"),
        ({"num_colours": 4}, "symbol 4"),
        ({"steps": [0.5, 0, 0.5]}, "must be a step law"),
        ({"steps": CustomSteps({-1: 0.4, 1: 0.6})}, "must be symmetric"),
        ({"steps": LazyWalk(1)}, "steps of size 1"),
        ({"misread": 0.7}, "misread must lie"),
    ],
)
def test_bad_input_gets_a_clear_error(options, message):
    with pytest.raises(ValueError, match=message):
        reconstruct(**{"record": NOISE, "steps": STEPS} | options)


def test_tracing_is_refused():
    with pytest.raises(ValueError, match="cannot run under jit"):
        jax.jit(lambda record: reconstruct(record, STEPS))(NOISE)
