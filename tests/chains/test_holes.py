"""The trellises of a chain without noise, against a filter that visits every past."""

import jax
import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc.chains import holes
from tests.examples import NO_11, random_chain, symbols
from tests.oracles import chains as oracle


def dense(chain, x):
    """The predictions and the posterior for one record, by forward and backward passes."""
    law, m = oracle.law_of_pasts(chain), chain.num_symbols
    probs = np.array([oracle.row(chain, past) for past in law])
    seen = np.where(x[:, None] < 0, 1, x[:, None] == np.arange(m))
    beliefs, future, posterior = [np.array(list(law.values()))], np.ones(len(law)), []
    for row in seen:
        after = (beliefs[-1][:, None] * probs * row).reshape(m, -1).sum(axis=0)
        beliefs.append(after / after.sum())
    for belief, row in zip(beliefs[-2::-1], seen[::-1], strict=True):
        weights = probs * row * np.tile(future, m).reshape(-1, m)
        posterior.append(belief @ weights / (belief @ weights).sum())
        future = weights.sum(axis=1) / weights.sum()
    return np.array(beliefs[:-1]) @ probs, np.array(posterior[::-1])


@pytest.mark.parametrize("seed", range(6))
def test_scattered_holes_and_long_runs_are_summed_out(seed, monkeypatch):
    monkeypatch.setattr(holes, "_EDGES_AT_ONCE", 500)
    chain, rng = random_chain(seed, 2 + seed % 2, 4, complete=seed < 3), np.random.default_rng(seed)
    x = rng.integers(chain.num_symbols, size=1500)
    x[rng.random(len(x)) < 0.15] = x[:3] = x[100:120] = x[300:1000] = jv.MISSING
    assert (holes.cut_long_runs(x, chain.machine(), 2) == jv.BREAK).any()
    laws, posterior = dense(chain, x)
    twice, own = np.r_[x, jv.BREAK, x], np.arange(len(x)) + len(x) + 1
    np.testing.assert_allclose(np.asarray(chain.predict_proba(twice))[own], laws, atol=1e-6)
    np.testing.assert_allclose(np.asarray(chain.denoise(twice))[own], posterior, atol=1e-6)
    exact = np.log(laws[np.arange(len(x)), x])[x >= 0].sum()
    assert jv.score(chain, np.ma.masked_less(x, 0)).sum().item() == pytest.approx(exact, abs=1e-8)


def test_a_stretch_that_never_ends_goes_to_the_filter():
    chain, x = random_chain(2, 2, 5), np.random.default_rng(0).integers(2, size=8000)
    x[::2] = jv.MISSING
    assert not holes.Stretches(chain.tree.nodes, x).beat_the_filter()
    np.testing.assert_allclose(chain.denoise(x), dense(chain, x)[1], atol=1e-5)


def test_a_periodic_chain_remembers_across_any_run():
    chain = jv.VLMC.from_dict({"0": [0, 1], "1": [1, 0]})
    assert chain.log_prob(symbols("0" + "?" * 99 + "0")) == pytest.approx(np.log(0.5))
    assert chain.log_prob(symbols("0" + "?" * 99 + "1")) == -np.inf


def test_impossible_data_are_named_and_still_predicted():
    with pytest.raises(ValueError, match="position 3 is impossible"):
        NO_11.denoise(symbols("0?11"))
    np.testing.assert_allclose(NO_11.predict_proba(symbols("0?110")).sum(axis=1), 1)


def test_a_chain_with_two_stationary_laws_runs_on_from_a_past_with_holes():
    chain = jv.VLMC.from_dict({"0": [1, 0, 0], "1": [0.25, 0.5, 0.25], "2": [0, 0, 1]})
    assert chain.log_prob(symbols("?2"), past=[1]) == pytest.approx(np.log(0.375))
    np.testing.assert_allclose(chain.forecast([1], 2)[1], [0.375, 0.25, 0.375], atol=1e-6)


def test_a_vocabulary_of_20000_words():
    probs, x = (
        np.random.default_rng(0).dirichlet(np.ones(20_000)),
        np.array([7, jv.MISSING, 19_999]),
    )
    chain = jv.VLMC(jv.ContextTree([""], 20_000), [probs])
    assert jax.jit(chain.log_prob)(x) == pytest.approx(np.log(probs[[7, -1]]).sum())
    np.testing.assert_allclose(chain.block_law(1), probs)
