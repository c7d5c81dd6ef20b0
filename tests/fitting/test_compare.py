import json

import jax
import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc.fitting.comparisons import compare as steps
from jaxvlmc.fitting.comparisons.statistic import statistic
from tests.examples import DATA, random_chain
from tests.oracles import changes as oracle

KEY = jax.random.key(0)
CASES = json.loads((DATA / "bayes_factor.json").read_text())["cases"]


def markov(rng, length, stay):
    """A binary chain that repeats its last symbol with this probability."""
    return np.cumsum(rng.random(length) > stay) % 2


@pytest.fixture
def no_resamples(monkeypatch):
    """For what does not depend on them, which then needs no compilation."""
    monkeypatch.setattr(steps, "_simulation", lambda *_: None)
    monkeypatch.setattr(steps, "_null_statistics", lambda *_: np.zeros(1))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["data"])
def test_bct_s_bayes_factor_and_the_statistic_by_enumeration(case, no_resamples):
    a, b = (DATA / case["data"]).read_text().split()
    found = jv.compare(a, a[-4:] + b, max_depth=4, key=KEY)
    assert found.log_bayes_factor == pytest.approx(case["log_bayes_factor"], abs=1e-8)
    a, b = (np.array(list(map(int, line))) for line in (a, b))
    found = jv.compare(a, b, max_depth=2, key=KEY)
    g, freedom, leaves = oracle.two_sample_statistic(a, b, 3, 2)
    assert (found.statistic, found.degrees_of_freedom) == (pytest.approx(g), freedom)
    assert set(found.tree.words) == leaves


def test_the_context_that_differs_comes_first(no_resamples):
    rng, x = np.random.default_rng(0), np.zeros((2, 3000), int)
    for t in range(2, 3000):
        x[:, t] = rng.random(2) < np.where(x[:, t - 2] > x[:, t - 1], [0.2, 0.8], 0.5)
    table = jv.compare(*x, key=KEY).to_frame()
    assert table.context[0].endswith("10")
    np.testing.assert_allclose(
        table.loc[1, ["frequency_a", "frequency_b"]].tolist(), [0.2, 0.8], atol=0.15
    )


def test_weights_are_copies_and_alphabets_are_joined(no_resamples):
    a, b = ["abbabaababbbab", "babbbaababbaab"], "bcbbcbccbbcbcbbb"
    weighted = jv.compare(a, b, weights=([2, 0], None), key=KEY)
    copied = jv.compare(a[:1] * 2, b, alphabet="abc", key=KEY)
    assert weighted.document() == copied.document()


def test_opposite_dependences_are_found_and_a_sample_agrees_with_itself():
    rng = np.random.default_rng(0)
    a, b = markov(rng, 500, 0.7), markov(rng, 500, 0.3)
    options = {"max_depth": 1, "resamples": 99, "key": KEY}
    assert jv.compare(a, b, **options).p_value == 0.01
    assert jv.compare(a, a, **options).p_value == 1


@pytest.mark.slow
@pytest.mark.parametrize("holes", [False, True])
def test_the_device_judges_a_resample_as_the_host_judges_the_data(holes, no_resamples):
    rng = np.random.default_rng(1)
    samples = [np.resize(random_chain(s, 3, 3).sample(2000, key=KEY), (4, 500)) for s in (1, 2)]
    samples[0] = np.where(holes & (rng.random((4, 500)) < 0.1), None, samples[0])
    found = jv.compare(*samples, max_depth=3, key=KEY)
    data = steps._samples(*samples, None, (None, None))
    counts = [steps._counter(each, steps._joined(*data), 3)(each.joined()) for each in data]
    g, freedom = jax.jit(statistic)(*counts)
    assert (g, freedom) == (pytest.approx(found.statistic, rel=1e-5), found.degrees_of_freedom)
    assert found.tree.height > 1


@pytest.mark.slow
@pytest.mark.parametrize("method", ["simulate", "permute"])
def test_p_values_are_uniform_under_one_chain(method):
    """For permutations, each record has a chain of its own, which simulation would not excuse."""
    rng, found = np.random.default_rng(2), []
    for seed in range(60):
        if method == "simulate":
            a, b = (np.where(rng.random(n) < 0.1, None, markov(rng, n, 0.8)) for n in (330, 600))
        else:
            a, b = ([markov(rng, 60, rng.uniform(0.1, 0.9)) for _ in range(n)] for n in (10, 14))
        found.append(jv.compare(a, b, max_depth=2, resamples=39, key=jax.random.key(seed)))
    p_values = np.array([each.p_value for each in found])
    assert {each.method for each in found} == {method}
    assert (p_values <= 0.05).sum() <= 9 and 0.38 < p_values.mean() < 0.65


@pytest.mark.parametrize(
    ("a", "b", "options", "message"),
    [
        ("ACGTAC", "acgtac", {}, "share no symbol"),
        ("000000", "111111", {"alphabet": 2}, "share no context"),
        ("0101", "0121", {"alphabet": 2}, "not in the alphabet"),
        ("01010101", "01", {"max_depth": 3}, "second sample: No stretch"),
        ("0101", "0110", {"weights": ([1.5], None)}, "fraction"),
        ("0101", "0110", {"weights": ([1e9], None)}, "limit is 100,000,000"),
        ("0101", "0110", {"weights": 2}, "a pair"),
        ("0101", "0110", {"method": "permute"}, "too few permutations"),
        ("0101", "0110", {"method": "shuffle"}, "simulate"),
        ("0101", "0110", {"resamples": 0}, "resamples"),
        ("01" * 50, "01" * 50, {"max_depth": 30}, "too large"),
        ("01" * 50, "01" * 50, {"max_depth": 24}, "too much work"),
    ],
)
def test_mistakes(a, b, options, message):
    with pytest.raises(ValueError, match=message):
        jv.compare(a, b, key=KEY, **options)
