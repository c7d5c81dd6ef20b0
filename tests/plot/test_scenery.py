import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from jaxvlmc.plot.scenery import reconstruction, walk
from jaxvlmc.scenery import LazyWalk, Reconstruction, simulate

TRUTH = np.array([4, 0, 1, 2, 3, 4, 1, 0, 2, 4, 3, 1, 2, 0, 3])
ESTIMATE = np.array([0, 1, 2, 4, 1, 0, 2, 4, 0, 3, 1, 2, 0])  # omits one site and inserts one


def result(sites, doubts=()):
    return Reconstruction(sites, np.linspace(0, 20, len(sites)), np.zeros(5, int), doubts)


@pytest.mark.parametrize("order", [1, -1])
def test_the_rows_line_up(order):
    above, below = reconstruction(result(ESTIMATE[::order]), TRUTH).axes
    truth, estimate = np.asarray(above.images[0].get_array())
    assert np.flatnonzero((truth == 1).all(axis=1)).tolist() == [10]
    assert np.flatnonzero((truth != estimate).any(axis=1)).tolist() == [0, 4, 10, 15]
    assert above.get_title().startswith("Edit distance 2;")
    assert len(below.lines[-1].get_xdata()) == 2


def test_without_the_truth_there_is_one_row_and_doubts_are_shown():
    above, _ = reconstruction(result(ESTIMATE, ("Lost.",))).axes
    assert above.images[0].get_array().shape[:2] == (1, 13)
    assert above.get_title() == "Not trusted. 13 sites"


def test_the_walk_is_drawn_in_the_colours_of_its_sites():
    run = simulate(LazyWalk(0.1), 300, key=jax.random.key(0), num_colours=12)
    strip, axes = walk(run).axes
    assert_array_equal(axes.collections[0].get_offsets()[:, 1], run.path)
    sites = np.asarray(strip.images[0].get_array())[np.asarray(run.path - run.path.min()), 0]
    assert_array_equal(axes.collections[0].get_facecolors(), sites)
