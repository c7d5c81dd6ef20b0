import io
from types import SimpleNamespace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc.base.text import align
from tests.examples import COMB3, random_chain

LABELS = ["$x$", "<b>", "_a", r"$\bad{$"]


def texts(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def test_each_bar_is_the_law_of_the_context_beside_it():
    chain = random_chain(1, 3, 2, complete=False)
    ax = jv.plot.tree(chain).axes[0]
    names = [text for text in ax.texts if text.get_ha() == "right"][1:]
    widths = np.array([[bar.get_width() for bar in bars] for bars in ax.containers]).T
    drawn = {name.get_text().lstrip("*"): widths[name.get_position()[1]] for name in names}
    assert drawn.keys() == chain.to_dict().keys()
    for context, probs in chain.to_dict().items():
        np.testing.assert_allclose(drawn[context] / drawn[context].sum(), probs)


def test_a_large_fit_shows_its_most_frequent_contexts_and_their_likeliest_symbols():
    data = [*range(30)] * 20 + [7, 8] * 100
    figure = jv.plot.tree(jv.fit(data, jv.BIC(0), max_depth=1), max_contexts=2)
    assert figure.axes[0].get_title("left") == "The 2 most frequent of 30 contexts, height 1"
    assert {"7", "8", "120", "8: 0.89"} <= set(texts(figure))


def test_a_bare_tree_and_a_root_alone():
    assert {"000", "100", "10", "1"} <= set(texts(jv.plot.tree(COMB3.tree)))
    assert {"(root)", "1.00"} <= set(texts(jv.plot.tree(jv.fit("0" * 50))))


def test_labels_stay_text_in_a_figure():
    chain = jv.VLMC(jv.ContextTree([[label] for label in LABELS], LABELS), np.full((4, 4), 0.25))
    figure, image = jv.plot.tree(chain), io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(image, format="svg")
    drawn = [node.text for node in ElementTree.fromstring(image.getvalue()).findall(".//{*}text")]
    assert all(drawn.count(label) >= 2 for label in LABELS)  # as a context, and in the legend
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_notebook_shows_plain_text_of_bounded_size():
    shown = []
    printer = SimpleNamespace(text=shown.append)
    for thing in (COMB3, COMB3.tree, jv.ContextTree([[i] for i in range(300)])):
        thing._repr_pretty_(printer, False)
    assert shown[:2] == [str(COMB3), str(COMB3.tree)]
    assert shown[2].splitlines()[100:] == ["(Abridged. print() shows all 301 lines in full.)"]


def test_wide_characters_keep_columns_aligned():
    assert align([["雨", "1"], ["dry", "晴"]]) == "雨    1\ndry  晴"


def test_only_trees_are_drawn():
    with pytest.raises(ValueError, match="a Fit, a VLMC or a ContextTree"):
        jv.plot.tree("0101")
