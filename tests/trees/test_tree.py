import equinox as eqx
import jax.numpy as jnp
import numpy as np
import pytest

import jaxvlmc as jv
from tests.examples import COMB3, written


def test_equality_ignores_order_and_how_missing_children_are_listed():
    tree = jv.ContextTree(["1", "00", "10"])
    for same in (jv.ContextTree(["10", "1", "00"]), jv.ContextTree(["", "10"], "10")):
        assert tree == same
        assert hash(tree) == hash(same)
    assert tree != jv.ContextTree(["0", "01", "11"])
    assert tree != jv.ContextTree(["b", "aa", "ba"])


def test_jit_tells_apart_equal_trees_listed_in_another_order():
    score = eqx.filter_jit(lambda chain: chain.log_prob(jnp.array([0]), past=[0]))
    rows = [[0.9, 0.1], [0.2, 0.8]]
    assert score(jv.VLMC(jv.ContextTree(["0", "1"]), rows)) == pytest.approx(np.log(0.9))
    assert score(jv.VLMC(jv.ContextTree(["1", "0"]), rows)) == pytest.approx(np.log(0.2))


def test_truncation():
    assert written(COMB3.tree.truncate(2)) == ["00", "1", "10"]
    assert written(COMB3.tree.truncate(0)) == [""]
    assert COMB3.tree.truncate(9) == COMB3.tree
    assert written(jv.ContextTree(["", "210"], 3).truncate(2)) == ["", "10"]


def test_contexts_written_newest_first_are_rejected():
    with pytest.raises(ValueError, match=r"No context covers a past that ends in '10'.*oldest"):
        jv.ContextTree(["1", "00", "01"])


@pytest.mark.parametrize(
    ("contexts", "message"),
    [(["0", "1", "0"], "listed 2 times"), (["0", "1", "2"], "'2' is not in"), ([], "needs a")],
)
def test_bad_contexts(contexts, message):
    with pytest.raises(ValueError, match=message):
        jv.ContextTree(contexts, 2)


def test_printed_chain():
    assert str(COMB3).splitlines() == [
        "context       P(0)  P(1)",
        "(root)",
        "├─ 0",
        "│  ├─ 00",
        "│  │  ├─ 000   0.4   0.6",
        "│  │  └─ 100  0.75  0.25",
        "│  └─ 10       0.3   0.7",
        "└─ 1           0.7   0.3",
    ]


def test_control_characters_in_labels_are_spelt_out():
    assert "\x1b" not in str(jv.ContextTree([["\x1b[2J"], ["a\nb"]]))
