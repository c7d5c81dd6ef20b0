import jax
import numpy as np
import pandas as pd
import pytest

import jaxvlmc as jv
from tests.examples import COMB3, written


def test_every_container_gives_the_same_fit():
    x = np.asarray(COMB3.sample(5000, key=jax.random.key(0)))
    expected = jv.fit(x, max_depth=4)
    assert expected.tree == COMB3.tree
    for data in ("".join(map(str, x)), x.tolist(), pd.Series(x, dtype=float), [x], x[None]):
        assert jv.fit(data, max_depth=4).document() == expected.document()


def test_minus_one_is_a_label_and_none_is_a_gap():
    fitted = jv.fit([-1, 1, None, 1, -1, float("nan")], max_depth=1)
    assert fitted.model.alphabet.labels == ("-1", "1")
    assert fitted.stats["positions_used"] == 2


def test_the_default_depth_keeps_half_the_positions():
    assert jv.fit([[0, 1, 0, 1]] * 500).stats["max_depth"] == 2
    assert jv.fit("01" * 5000).stats["max_depth"] == 10


def test_the_depth_limit_is_reported():
    assert jv.fit("00001" * 200, max_depth=2).stats["depth_limit_reached"]
    assert written(jv.fit("00001" * 200, max_depth=6).tree) == ["0000", "1", "10", "100", "1000"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: jv.fit(""), "no symbols"),
        (lambda: jv.fit([0.5, 1.0]), "fraction 0.5"),
        (lambda: jv.fit("0101", jv.Threshold(0.1)), "max_depth"),
        (lambda: jv.fit("0101", max_depth=4), "Lower max_depth"),
        (lambda: jv.fit("abd", alphabet="abc"), "'d' at position 2"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
