import io

import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc.fitting.comparisons.result import Comparison


def test_segments_shows_all_the_mass_and_each_cut():
    found = jv.segment(np.arange(600) // 200 % 2, max_depth=0, max_changes=2)
    along, number = jv.plot.segments(found).axes
    assert along.patches[0].get_data().values.sum() == pytest.approx(2)
    assert along.lines[0].get_xdata().tolist() == [200, 400]
    assert [bar.get_height() for bar in number.patches] == pytest.approx([0, 0, 1])
    assert not jv.plot.segments(jv.segment("0" * 20)).axes[0].lines


def test_comparison_shows_both_frequencies_under_literal_labels():
    tree = jv.ContextTree([["$_"], ["^$"]], ["$_", "^$"])
    counts = np.array([[50, 50], [90, 10]]), np.array([[50, 50], [30, 70]])
    figure = jv.plot.comparison(Comparison(0.01, 5.0, 80.0, 2, tree, counts, "simulate", 99, 1))
    figure.savefig(io.BytesIO())  # as mathematics, the labels would not parse
    (ax,) = figure.axes
    assert [line.get_xdata().tolist() for line in ax.lines] == [[0.9, 0.5], [0.3, 0.5]]
    assert ax.get_yticklabels()[0].get_text() == "P($_ | ^$)"


def test_distances_puts_near_models_together():
    places = np.array([0, 10, 1, 11.5])
    figure = jv.plot.distances(abs(places - places[:, None]), ["$^$", "b", "c", "d"])
    figure.savefig(io.BytesIO())
    assert [label.get_text() for label in figure.axes[1].get_yticklabels()] == [
        "$^$",
        "c",
        "b",
        "d",
    ]
    with pytest.raises(ValueError, match="infinite"):
        jv.plot.distances([[0, np.inf], [np.inf, 0]])
