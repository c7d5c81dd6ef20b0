import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from jaxvlmc.data.dataset import Dataset
from jaxvlmc.scenery import (
    CustomSteps,
    ExponentialTail,
    LazyWalk,
    SimpleWalk,
    UntrustedReconstruction,
    align,
    reconstruct,
    reconstruction,
    simulate,
)
from tests.oracles import scenery as oracle

pytestmark = pytest.mark.usefixtures("optimised")

STEPS = ExponentialTail(0.05, 1.5)
NOISE = np.random.default_rng(0).integers(0, 5, 400)


def test_the_scenery_and_the_path_come_back(capsys):
    rows = []
    for seed in range(5):
        truth = oracle.walk(seed, 3000, 0.05, 1.5, best_of=300)
        result = reconstruct(truth.record, STEPS, progress=True)
        found = align(result.scenery, truth.visited)
        assert result.trusted
        assert (result.steps, result.learnt) == (STEPS, {})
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


@pytest.mark.slow
def test_misreadings_and_lost_readings():
    rows = []
    for seed in range(5):
        truth = oracle.walk(seed, 3000, 0.05, 1.5, misread=0.02, best_of=300)
        record = np.where(np.arange(3000) % 29 == 0, -1, truth.record)
        found = align(reconstruct(record, STEPS, misread=0.02).scenery, truth.visited)
        rows.append(found.longest_exact / len(truth.visited))
    assert np.median(rows) > 0.8


def test_the_law_is_learnt_from_several_records():
    truth = oracle.walk(0, 4000, 0.1, 1.5, misread=0.01, best_of=300)
    order = np.random.default_rng(0).permutation(np.arange(4000).reshape(4, 1000))
    result = reconstruct(truth.record[order])
    found = align(result.scenery, truth.visited)
    assert found.right > 0.9
    assert np.mean(np.abs(found.sites[result.path] - truth.path[order.ravel()]) <= 2) > 0.9
    for name, value in {"eps": 0.1, "decay": 1.5, "misread": 0.01}.items():
        assert abs(result.learnt[name] - value) < 4 * result.standard_errors[name] < 1.5 * value
    assert f"Learnt: eps {float(result.steps.eps):.4f} +/- 0.0" in str(result)


def test_a_search_that_runs_out_of_work_says_so(monkeypatch):
    truth = oracle.walk(0, 3000, 0.05, 1.5)
    monkeypatch.setattr(reconstruction, "_WORK", 1e7)
    with pytest.warns(UntrustedReconstruction, match="reached its limit on work"):
        result = reconstruct(truth.record, STEPS)
    assert len(result.scenery) < 20
    assert not result.support.any()


@pytest.mark.slow
@pytest.mark.parametrize("period", [5, 12])
def test_a_periodic_scenery_is_not_trusted(period):
    path = oracle.walk(period, 3000, 0.05, 1.5).path
    with pytest.warns(UntrustedReconstruction):
        assert not reconstruct(NOISE[path % period], STEPS).trusted


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::jaxvlmc.scenery.UntrustedReconstruction")
@pytest.mark.parametrize(
    ("length", "eps", "decay", "colours"),
    [(4000, 0.2, 0.6, (0.2,) * 5), (4000, 0.05, 1.5, (0.4, 0.25, 0.15, 0.1, 0.1))],
    ids=["long jumps", "unequal colours"],
)
def test_harder_records(length, eps, decay, colours):
    truth = oracle.walk(0, length, eps, decay, colours, best_of=300)
    result = reconstruct(truth.record, ExponentialTail(eps, decay))
    assert align(result.scenery, truth.visited).right > 0.85


def test_a_record_that_no_walk_made_is_not_trusted():
    with pytest.warns(UntrustedReconstruction, match="Do not trust this result. The walk cannot"):
        assert not reconstruct(NOISE, STEPS).trusted


@pytest.mark.slow
def test_two_colours_come_back_but_are_not_trusted():
    truth = oracle.walk(0, 15_000, 0.02, 1.5, (0.5, 0.5), best_of=100)
    with pytest.warns(UntrustedReconstruction, match="With two colours"):
        result = reconstruct(truth.record, ExponentialTail(0.02, 1.5))
    assert not result.trusted
    assert align(result.scenery, truth.visited).longest_exact >= 30  # chance gives about 14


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
    for key in jax.random.split(jax.random.key(7), 30)[:15]:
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
        ({"record": NOISE.reshape(2, 2, -1)}, "one axis"),
        ({"record": NOISE[:, None]}, "longest of the 400 records has a length of 1"),
        ({"record": [NOISE[:90], NOISE[:100]]}, "too short: it has 190 readings"),
        ({"record": Dataset.of([NOISE, NOISE], weights=[1, 2])}, "no weights"),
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
