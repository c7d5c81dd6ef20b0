import jax
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

from jaxvlmc import Status
from jaxvlmc.scenery import (
    CustomSteps,
    ExponentialTail,
    LazyWalk,
    SimpleWalk,
    fit_steps,
    log_likelihood,
    position_posterior,
    simulate,
)
from tests.oracles import scenery as oracle

SCENERY, RECORD = [0, 1, 1, 2, 0], [1, 2, -1, 0, 1]
LOPSIDED = {-2: 0.1, -1: 0.2, 0: 0.1, 1: 0.6}


@pytest.mark.parametrize(
    ("steps", "pmf", "misread", "start"),
    [
        (ExponentialTail(0.3, 0.7), oracle.exponential_tail(0.3, 0.7), 0.0, None),
        (CustomSteps(LOPSIDED), lambda step: LOPSIDED.get(step, 0), 0.1, 2),
    ],
)
def test_against_every_path(steps, pmf, misread, start, rtol):
    total, posterior = oracle.likelihood_and_posterior(RECORD, SCENERY, pmf, misread, 3, start)
    options = {"misread": misread, "num_colours": 3, "start": start}
    assert_allclose(log_likelihood(RECORD, SCENERY, steps, **options), np.log(total), rtol)
    for every in (1, 3):
        found = position_posterior(RECORD, SCENERY, steps, every=every, **options)
        assert_allclose(found, posterior[::every], rtol)


def test_the_gradient_matches_differences_of_the_enumeration():
    def exact(x):
        pmf = oracle.exponential_tail(x[0], x[1])
        return np.log(oracle.likelihood_and_posterior(RECORD, SCENERY, pmf, x[2], 3)[0])

    def fast(x):
        steps = ExponentialTail(x[0], x[1])
        return log_likelihood(RECORD, SCENERY, steps, misread=x[2], num_colours=3)

    point = np.array([0.3, 0.9, 0.05])
    differences = [(exact(point + h) - exact(point - h)) / 2e-6 for h in 1e-6 * np.eye(3)]
    assert_allclose(jax.jit(jax.grad(fast))(point), differences, 1e-3)


def test_an_impossible_record_scores_minus_infinity_and_a_certain_one_zero():
    assert log_likelihood([0, 2, 1], [0, 1, 2], SimpleWalk()) == -np.inf
    assert log_likelihood([0] * 50, [0], LazyWalk(1.0)) == 0


@pytest.fixture(scope="module")
def walk():
    return jax.jit(lambda key: simulate(ExponentialTail(0.25, 0.8), 3000, key=key))(
        jax.random.key(3)
    )


def test_one_changed_site_is_told_apart_and_a_mirror_image_is_not(walk):
    truth, changed = walk.visited, walk.visited.copy()
    changed[len(truth) // 2] = (changed[len(truth) // 2] + 1) % 5
    options = {"steps": ExponentialTail(0.25, 0.8), "misread": 1e-3, "num_colours": 5}
    score = jax.vmap(lambda scenery: log_likelihood(walk.record, scenery, **options))
    right, mirrored, wrong = score(np.stack([truth, truth[::-1], changed])).tolist()
    assert right == pytest.approx(mirrored, abs=0.01)
    assert right > wrong + 10


def test_the_posterior_is_calibrated(walk):
    posterior = position_posterior(walk.record, walk.visited, ExponentialTail(0.25, 0.8))
    posterior, path = np.asarray(posterior), np.asarray(walk.path)
    right = posterior.argmax(axis=1) == path - path.min()
    assert right.mean() > 0.6
    assert right.mean() == pytest.approx(posterior.max(axis=1).mean(), abs=0.04)


@pytest.mark.slow
@pytest.mark.usefixtures("optimised")
@pytest.mark.parametrize("optimizer", [None, optax.adam(0.1)])
def test_fitting_finds_the_step_law(walk, optimizer):
    fit = fit_steps(walk.record, walk.visited, optimizer)
    assert fit.status == Status.OK
    assert_allclose([fit.steps.eps, fit.steps.decay], [0.25, 0.8], rtol=0.12)
    assert fit.log_likelihood >= log_likelihood(
        walk.record, walk.visited, ExponentialTail(0.25, 0.8)
    )


@pytest.mark.parametrize(
    ("record", "options", "message"),
    [
        ([], {}, "record is empty"),
        ([0], {"misread": 0.1}, "pass num_colours"),
        ([0], {"start": 5}, "start must be at most 4"),
        ([3], {"num_colours": 3}, "symbol 3"),
    ],
)
def test_bad_input(record, options, message):
    with pytest.raises(ValueError, match=message):
        log_likelihood(record, SCENERY, SimpleWalk(), **options)


def test_a_posterior_too_large_for_memory_is_refused():
    with pytest.raises(ValueError, match="every=100"):
        position_posterior(np.zeros(10**5, int), np.zeros(1000, int), SimpleWalk())
