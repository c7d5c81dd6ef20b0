import jax
import numpy as np
import pytest
from scipy import optimize, special

import jaxvlmc as jv
from jaxvlmc.counting.host import count_densely
from jaxvlmc.counting.sparse import SparseCounts
from jaxvlmc.fitting import em
from jaxvlmc.fitting.bootstrap import resampler
from tests.examples import COMB3, random_chain, symbols
from tests.oracles import inference as oracle

KEY = jax.random.key(0)


def with_holes(chain, length, share, seed=0):
    x = np.asarray(chain.sample(length, key=jax.random.key(seed)))
    return np.where(np.random.default_rng(seed).random(length) < share, np.nan, x)


def test_a_default_fit_keeps_its_depth_and_finds_the_tree_with_30_percent_missing():
    fits = [jv.fit(with_holes(COMB3, 20_000, 0.3, seed)) for seed in range(12)]
    assert sum(fitted.tree == COMB3.tree for fitted in fits) >= 11
    assert {fitted.stats["max_depth"] for fitted in fits} == {10}
    assert all(13_500 < fitted.stats["positions_used"] < 14_500 for fitted in fits)


@pytest.mark.parametrize(("period", "depth"), [(2, 0), (6, 4)])
def test_a_fit_claims_no_depth_at_which_nothing_was_seen(period, depth):
    x = np.ma.array(
        COMB3.sample(20_000, key=jax.random.key(0)), mask=np.arange(20_000) % period == 0
    )
    assert jv.fit(x).stats["max_depth"] == depth


@pytest.mark.slow
def test_the_tree_is_found_in_95_percent_of_samples_with_30_percent_missing():
    found = [jv.fit(with_holes(COMB3, 20_000, 0.3, seed)).tree for seed in range(300)]
    assert np.mean([tree == COMB3.tree for tree in found]) >= 0.95


@pytest.mark.parametrize(
    "rule", [jv.Bayes(), jv.KLPruning("bic"), jv.SmallestMaximizer(200), jv.Threshold(0.1, 200)]
)
def test_every_estimator_takes_holes(rule):
    fitted = jv.fit(with_holes(COMB3, 40_000, 0.2), rule, max_depth=4)
    assert fitted.tree.inner >= COMB3.tree.inner
    np.testing.assert_allclose(fitted.model.block_law(4), COMB3.block_law(4), atol=0.01)
    assert fitted.likelihood().value == fitted.stats["log_likelihood"]


@pytest.mark.parametrize("seed", range(4))
def test_each_split_is_judged_on_the_positions_that_can_tell(seed):
    m, depth = 2 + seed % 2, 4
    x = jv.io.Dataset.of(with_holes(random_chain(seed, m, 3), 1500, 0.25, seed)).joined()
    times = [t for t in range(depth, len(x)) if x[t] >= 0]

    def row(word):
        seen = [x[t] for t in times if tuple(x[t - len(word) : t]) == word]
        return np.bincount(np.array(seen, int), minlength=m)

    def best(word, value, price):
        if len(word) == depth:
            return 0, set()
        rows = [row((older, *word)) for older in range(m)]
        below = [best((older, *word), value, price) for older in range(m)]
        profit = sum(map(value, rows)) - value(sum(rows)) + sum(p for p, _ in below)
        profit -= price(word)
        return (profit, {word}.union(*(inner for _, inner in below))) if profit > 0 else (0, set())

    def likelihood(row):
        return special.xlogy(row, row / max(row.sum(), 1)).sum()

    def evidence(row):
        cells = special.gammaln(row + 0.5) - special.gammaln(0.5)
        return cells.sum() + special.gammaln(m / 2) - special.gammaln(row.sum() + m / 2)

    beta = 1 - 2.0 ** (1 - m)
    rules = {
        jv.BIC: (likelihood, lambda _: (m - 1) ** 2 / 2 * np.log(len(times))),
        jv.Bayes: (
            evidence,
            lambda w: -np.log((1 - beta) * beta ** (m * (len(w) < depth - 1) - 1)),
        ),
    }
    for counts in (count_densely(x, None, m, depth, True), SparseCounts(x, None, m, depth)):
        for rule, terms in rules.items():
            assert jv.estimate(counts, rule()).tree.inner == best((), *terms)[1]


def test_the_kernel_maximises_the_likelihood_of_all_the_data():
    """Symbols are seen in pairs only rarely, so counts alone would say little."""
    sticky = jv.VLMC.from_dict({"0": [0.9, 0.1], "1": [0.2, 0.8]})
    x = with_holes(sticky, 3000, 0.7)
    fitted = jv.fit([x[:1000], x[1000:]], max_depth=1, weights=[3, 1], pseudocount=0)

    def loss(rates):
        matrix, total = np.array([[1 - rates[0], rates[0]], [rates[1], 1 - rates[1]]]), 0
        powers = np.array([np.linalg.matrix_power(matrix, k) for k in range(60)])
        for record, weight in ((x[:1000], 3), (x[1000:], 1)):
            (times,) = np.nonzero(~np.isnan(record))
            seen = record[times].astype(int)
            total -= weight * np.log(powers[np.diff(times), seen[:-1], seen[1:]]).sum()
        return total

    best = optimize.minimize(loss, [0.3, 0.3], bounds=[(0.01, 0.9)] * 2, method="Nelder-Mead")
    np.testing.assert_allclose(fitted.model.probs[[0, 1], [1, 0]], best.x, atol=1e-3)
    assert fitted.stats["log_likelihood"] == pytest.approx(-best.fun, abs=0.01)


def test_stretches_that_never_end_are_broken_at_little_cost(monkeypatch):
    x = with_holes(COMB3, 20_000, 0.6)
    whole = jv.fit(x, max_depth=3).model.probs
    monkeypatch.setattr(em, "_LONGEST_STRETCH", 16)
    assert 0 < np.abs(jv.fit(x, max_depth=3).model.probs - whole).max() < 0.02


def test_missing_values_at_the_ends_of_a_record_change_nothing():
    x = list(with_holes(COMB3, 500, 0))
    assert jv.fit([None] * 20 + x + [None] * 300).document() == jv.fit(x).document()


def test_a_fit_scores_forecasts_and_fills_in_labelled_data():
    fitted = jv.fit(np.array(["dry", "wet"])[np.asarray(COMB3.sample(5000, key=KEY))].tolist())
    data, rows = ["wet", None, "dry", "dry", None], oracle.as_likelihoods(symbols("1?00???"), 2)
    joint = oracle.joint(fitted.model, None, rows)
    assert fitted.log_loss(data) == pytest.approx(-np.log(joint.sum()) / 3)
    np.testing.assert_allclose(fitted.denoise(data), oracle.margins(joint)[:5], atol=1e-12)
    np.testing.assert_allclose(fitted.forecast(data, 2), oracle.margins(joint)[5:], atol=1e-12)
    np.testing.assert_allclose(
        fitted.forecast(), fitted.model.forecast(fitted.data.records[0]), 1e-6
    )


def test_the_bootstrap_keeps_the_holes():
    fitted = jv.fit(np.r_[0, with_holes(COMB3, 20_000, 0.3), 0], max_depth=4)
    x, drawn = fitted.data.joined(), np.asarray(resampler(fitted.model, fitted.data)(KEY))
    np.testing.assert_array_equal(np.minimum(drawn, 0), np.minimum(x, 0))
    refit = jv.fit(np.ma.masked_less(drawn, 0), max_depth=4)
    np.testing.assert_allclose(refit.model.block_law(4), fitted.model.block_law(4), atol=0.015)
    assert (fitted.bootstrap(5, key=KEY).query("fitted == 'inner'").split == 1).all()
