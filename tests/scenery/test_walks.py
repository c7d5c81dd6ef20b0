import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jaxvlmc import Status
from jaxvlmc.scenery import CustomSteps, ExponentialTail, LazyWalk, Walk, simulate

KEY = jax.random.key(0)


def test_the_record_is_the_scenery_along_the_path():
    walk = simulate(ExponentialTail(0.2, 0.6), 2000, key=KEY, num_colours=7)
    path = np.asarray(walk.path)
    assert (walk.status, path[0]) == (Status.OK, 0)
    assert_array_equal(walk.record, np.asarray(walk.scenery)[path + len(walk.scenery) // 2])
    assert_array_equal(walk.record, walk.visited[path - path.min()])
    assert set(np.asarray(walk.scenery)) == set(range(7))


def test_misreadings_go_evenly_to_the_other_colours():
    walk = simulate(LazyWalk(0.1), 40_000, key=KEY, num_colours=3, misread=0.2)
    shifts = (walk.record - walk.visited[walk.path - walk.path.min()]) % 3
    assert_allclose(np.bincount(shifts) / 40_000, [0.8, 0.1, 0.1], atol=0.007)


@pytest.mark.parametrize("step", [-1, 1])
def test_leaving_the_scenery_is_reported_and_not_clamped(step):
    walk = Walk([0, 1, 2, 3, 4], CustomSteps({step: 1.0}), num_colours=5)
    expected = [2, 2 + step, 2 + 2 * step, -1, -1]
    run = walk.sample(5, key=KEY)
    assert (run.record.tolist(), run.status, run.path[-1]) == (
        expected,
        Status.LEFT_BUFFER,
        4 * step,
    )
    state, record = jax.lax.scan(walk.step, walk.init(), jax.random.split(KEY, 5))
    assert (record.tolist(), state.status) == (expected, Status.LEFT_BUFFER)
    assert walk.sample(3, key=KEY).status == Status.OK
    with pytest.raises(ValueError, match="larger radius"):
        _ = run.visited


def test_a_batch_has_a_status_for_each_walk():
    def run(eps, key):
        return simulate(LazyWalk(eps), 400, key=key, radius=5)

    batch = jax.jit(jax.vmap(run))(np.array([1.0, 0.0]), jax.random.split(KEY))
    assert batch.status.tolist() == [Status.OK, Status.LEFT_BUFFER]


def test_the_default_radius_works_under_jit_and_allows_for_drift():
    assert jax.jit(lambda key: simulate(CustomSteps({2: 1.0}), 900, key=key).status)(KEY) == 0
    with pytest.raises(ValueError, match="Pass radius"):
        jax.jit(lambda eps: simulate(LazyWalk(eps), 10, key=KEY))(0.1)


@pytest.mark.parametrize(
    ("scenery", "message"), [([], "empty"), ([0, -1], "-1 at index 1"), ([0, 3], "symbol 3")]
)
def test_a_bad_scenery_is_refused(scenery, message):
    with pytest.raises(ValueError, match=message):
        Walk(scenery, LazyWalk(0.1), num_colours=3)
