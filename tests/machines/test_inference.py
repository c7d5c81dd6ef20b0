"""Every inference against enumeration, with holes, breaks, soft rows and bursts mixed."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxvlmc as jv
from tests.examples import BINARY_Y, COMB3, NO_11, random_chain, symbols
from tests.oracles import inference as oracle
from tests.oracles.frequencies import assert_follows

STICKY = jv.VLMC.from_dict({"0": [0.95, 0.05], "1": [0.05, 0.95]})
CASES = {
    "chain": (COMB3, None),
    "incomplete chain": (random_chain(1, 3, 3, complete=False), None),
    "flip": (COMB3, jv.Flip(0.3)),
    "zero": (COMB3, jv.ZeroInflation(0.3)),
    "forbidden": (NO_11, jv.Flip(0.2)),
    "bursts": (COMB3, jv.Bursty(jv.Flip(0.3), 3)),
    "bursts of zeros": (COMB3, jv.Bursty(jv.ZeroInflation(0.3), 2)),
    "process": (COMB3, jv.ProcessContamination(0.4, BINARY_Y)),
    "erasure": (COMB3, jv.Channel([[0.7, 0.1, 0.2], [0.05, 0.6, 0.35]])),
}
Z = symbols(".0?110..?1?0?.1")


def source_of(name):
    chain, noise = CASES[name]
    return chain if noise is None else jv.Contaminated(chain, noise)


def soft_rows(m):
    """Some certain, some empty, some ruling a symbol out."""
    rows = np.random.default_rng(0).uniform(0.05, 3, (len(Z), m))
    rows[[1, 9]], rows[2], rows[4, 0] = np.eye(m)[0], 1, 0
    return rows


def log(values):
    with np.errstate(divide="ignore"):
        return np.log(values)


@pytest.mark.parametrize(
    ("name", "soft"),
    [(name, False) for name in CASES] + [(n, True) for n in ("chain", "forbidden", "bursts")],
)
def test_inference_equals_enumeration(name, soft):
    source, breaks = source_of(name), Z == jv.BREAK
    rows = soft_rows(source.num_symbols) if soft else oracle.as_likelihoods(Z, source.num_symbols)
    given = {"log_likelihoods": log(rows), "breaks": breaks} if soft else {}
    z = () if soft else (Z,)
    terms, laws, posterior, path = (
        np.asarray(method(*z, **given))
        for method in (
            source.pointwise_log_prob,
            source.predict_proba,
            source.denoise,
            source.most_probable,
        )
    )
    total = 0
    for times in oracle.records(breaks):
        joint = oracle.joint(*CASES[name], rows[times])
        total += np.log(joint.sum())
        assert terms[times].sum() == pytest.approx(np.log(joint.sum()), abs=1e-5)
        np.testing.assert_allclose(posterior[times], oracle.margins(joint), atol=1e-5)
        assert joint[:, *path[times]].max() == pytest.approx(joint.max(), rel=1e-5)
        last = oracle.next_law(*CASES[name], rows[times])
        np.testing.assert_allclose(laws[times[-1]], last, atol=1e-5)
    assert source.log_prob(*z, **given) == pytest.approx(total, abs=1e-5)
    assert (path[breaks] == jv.BREAK).all()


@pytest.mark.parametrize("name", ["chain", "incomplete chain", "bursts", "erasure"])
@pytest.mark.parametrize("past", ["", "0?", "1.10"])
def test_a_forecast_equals_enumeration(name, past):
    source, z = source_of(name), symbols(past.split(".")[-1] + "???")
    rows = oracle.as_likelihoods(z, source.num_symbols)
    exact = [oracle.next_law(*CASES[name], rows[: len(z) - k]) for k in (2, 1, 0)]
    np.testing.assert_allclose(source.forecast(symbols(past), 3), exact, atol=1e-5)


def test_a_forecast_from_soft_rows():
    rows = np.vstack([soft_rows(2)[:4], [1, 1]])
    forecast = source_of("bursts").forecast(steps=1, log_likelihoods=log(rows[:4]))
    np.testing.assert_allclose(forecast, [oracle.next_law(*CASES["bursts"], rows)], atol=1e-5)


def test_paths_drawn_with_holes_and_bursts_follow_the_posterior():
    source, z = source_of("bursts"), symbols("0?11")
    keys = jax.random.split(jax.random.key(0), 20_000)
    draws = jax.vmap(lambda key: source.sample_hidden(z, key=key))(keys)
    joint = oracle.joint(*CASES["bursts"], oracle.as_likelihoods(z, 2))
    assert_follows(draws, joint.sum(axis=0) / joint.sum())


def test_a_hole_is_no_break():
    assert STICKY.denoise(symbols("111?111"))[3, 1] == pytest.approx(0.95**2 / 0.905)
    assert STICKY.denoise(symbols("111.111"))[3, 1] == pytest.approx(0.5)
    assert STICKY.predict_proba(symbols("111??"))[4, 1] == pytest.approx(0.905)


def test_a_traced_chain_takes_the_filter_only_for_a_batch_with_holes():
    def both(chain, x, past):
        return chain.log_prob(x, past), chain.predict_proba(x, past)

    batched = jax.jit(jax.vmap(both, (None, 0, 0)))
    for texts, pasts in (
        (["0010.01", "1100010"], ["010", "001"]),
        (["0010.01", "1?0??1."], ["010", "1?0"]),
    ):
        x, past = (np.stack(list(map(symbols, each))) for each in (texts, pasts))
        scores, laws = batched(COMB3, x, past)
        for i in range(2):
            whole = COMB3.log_prob(np.r_[past[i], x[i]]) - COMB3.log_prob(past[i])
            assert scores[i] == pytest.approx(float(whole), abs=1e-5)
            np.testing.assert_allclose(laws[i], COMB3.predict_proba(x[i], past[i]), atol=1e-6)


@pytest.mark.parametrize("chain", [COMB3, NO_11])
def test_the_gradient_in_the_rows_is_the_posterior_even_near_minus_200(chain):
    rows, breaks = soft_rows(2), Z == jv.BREAK
    score = jax.value_and_grad(lambda L: chain.log_prob(log_likelihoods=L, breaks=breaks))
    value, slope = jax.jit(score)(jnp.asarray(log(rows) - 200))
    joints = [(t, oracle.joint(chain, None, rows[t])) for t in oracle.records(breaks)]
    exact = sum(np.log(joint.sum()) - 200 * len(times) for times, joint in joints)
    assert value == pytest.approx(exact, rel=1e-6)
    assert not slope[breaks].any()
    for times, joint in joints:
        np.testing.assert_allclose(slope[times], oracle.margins(joint), atol=2e-5)


def test_rows_that_differ_by_200_lose_nothing():
    rows = np.where(np.eye(2)[[1, 1, 0, 1]], 0, -200.0)
    words = np.array(list(np.ndindex(2, 2, 2, 2)))
    law = oracle.joint(NO_11, None, np.ones((4, 2))).ravel()
    exact = np.logaddexp.reduce(log(law) + rows[np.arange(4), words].sum(axis=1))
    assert NO_11.log_prob(log_likelihoods=rows) == pytest.approx(exact, rel=1e-6)


def test_the_filter_steps_over_holes_breaks_and_rows():
    source, forward = source_of("bursts"), source_of("bursts").filter
    terms = jax.lax.scan(forward.step, forward.init(), Z)[1]
    np.testing.assert_allclose(terms, source.pointwise_log_prob(Z), atol=1e-5)
    rows = soft_rows(2)[:5]
    belief, terms = jax.lax.scan(forward.step, forward.init(), log(rows))
    assert terms.sum() == pytest.approx(np.log(oracle.joint(*CASES["bursts"], rows).sum()), 1e-5)
    exact = oracle.next_law(*CASES["bursts"], np.vstack([rows, [1, 1]]))
    np.testing.assert_allclose(forward.predict(belief), exact, atol=1e-5)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "Give either"),
        ({"z": [0], "log_likelihoods": np.zeros((1, 2))}, "Give either"),
        (
            {"log_likelihoods": np.zeros((5, 3))},
            r"each of the 2 symbols, but it has shape \(5, 3\)",
        ),
        ({"log_likelihoods": np.zeros(2)}, "a row for each time"),
        ({"log_likelihoods": [[0, 0], [np.nan, 0]]}, r"Row 1 of log_likelihoods is \[nan"),
        ({"log_likelihoods": [[np.inf, 0]]}, "Row 0 of log_likelihoods"),
        ({"log_likelihoods": np.zeros((2, 2)), "breaks": [1]}, "each of the 2 rows"),
        ({"z": [0], "breaks": [True]}, "write jv.BREAK"),
    ],
)
def test_bad_observations_are_named(given, message):
    with pytest.raises(ValueError, match=message):
        source_of("flip").log_prob(**given)


def test_bad_rows_give_nan_under_a_trace():
    def infer(rows):
        methods = COMB3.log_prob, COMB3.denoise, COMB3.most_probable
        return [method(log_likelihoods=rows) for method in methods]

    rows = jnp.zeros((2, 3, 2)).at[:, 1, 0].set(jnp.array([np.nan, np.inf]))
    score, posterior, path = jax.jit(jax.vmap(infer))(rows)
    assert np.isnan(score).all()
    assert np.isnan(posterior).all()
    assert (path == jv.BREAK).all()
