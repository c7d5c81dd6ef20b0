import jax
import numpy as np
import pandas as pd
import pytest

import jaxvlmc as jv
from tests.examples import COMB3, DATA, TERNARY, written


def test_every_container_gives_the_same_fit():
    x = np.asarray(COMB3.sample(5000, key=jax.random.key(0)))
    expected = jv.fit(x, max_depth=4)
    assert expected.tree == COMB3.tree
    for data in ("".join(map(str, x)), x.tolist(), pd.Series(x, dtype=float), [x], x[None]):
        assert jv.fit(data, max_depth=4).document() == expected.document()


def test_minus_one_is_a_label_and_none_is_missing():
    fitted = jv.fit([-1, 1, None, 1, -1, float("nan")], max_depth=1)
    assert fitted.model.alphabet.labels == ("-1", "1")
    assert fitted.stats["positions_used"] == 3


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


@pytest.mark.parametrize("rule", [None, jv.Bayes(), jv.KLPruning("bic"), jv.SmallestMaximizer()])
def test_thousands_of_short_records_give_the_true_tree_with_no_option(rule):
    for seed in range(3):
        x = np.asarray(TERNARY.sample(100_000, key=jax.random.key(seed))).reshape(5000, 20)
        lengths = np.random.default_rng(seed).integers(3, 8, 5000)
        fitted = jv.fit([row[:n] for row, n in zip(x, lengths, strict=True)], rule)
        assert fitted.tree == TERNARY.tree
        assert fitted.stats["positions_used"] >= lengths.sum() / 2


def test_fitting_compiles_nothing(caplog):
    text = (DATA / "synthetic_sparse.txt").read_text().strip()
    with jax.log_compiles():
        for rule in (jv.BIC(), jv.KLPruning("aic"), jv.Bayes(), jv.SmallestMaximizer(5)):
            jv.fit(text, rule, max_depth=3).log_loss(text)
        assert not caplog.records
        jax.jit(lambda: 0)()
        assert caplog.records


@pytest.mark.slow
def test_a_hundred_million_symbols_give_a_weak_split_its_exact_gain_in_32_bits():
    """The penalty is set 2% to either side of what the last split gains, 1e-6 of the likelihood."""
    faint = jv.VLMC.from_dict({"1": [0.7, 0.3], "10": [0.401, 0.599], "00": [0.399, 0.601]})
    x = faint.sample(10**8, key=jax.random.key(0))
    counts = jv.count(x, 2, 10)
    rows = np.asarray(counts.ragged[-1], float).reshape(-1, 2, 2, 2).sum(axis=0)[:, 0]
    gain = (rows * np.log(rows / rows.sum(1, keepdims=True) * rows.sum() / rows.sum(0))).sum()
    for factor, height in ((0.98, 2), (1.02, 1)):
        rule = jv.BIC(factor * gain / (np.log(10**8) / 2))
        assert jv.estimate(counts, rule).tree.height == height
    assert jv.fit(x).tree == faint.tree
    assert jv.fit(x).stats["positions_used"] == 10**8 - 10
