import itertools
import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import logsumexp

import jaxvlmc as jv
from tests.examples import DATA, symbols
from tests.oracles import estimators as oracle

BCT = json.loads((DATA / "sequential.json").read_text())["cases"]


def by_steps(ctw, x, past=None, **room):
    def step(state, symbol):
        after, log_prob = ctw.step(state, symbol)
        return after, (ctw.predict(state), log_prob)

    return jax.lax.scan(step, ctw.init(past, **room), jnp.asarray(x))


def all_trees(m, depth, beta, word=()):
    """Each tree below a node, as its split nodes and its log-prior."""
    if len(word) == depth:
        return [(set(), 0.0)]
    found = [(set(), np.log(beta))]
    for parts in itertools.product(*(all_trees(m, depth, beta, (a, *word)) for a in range(m))):
        inner = {word}.union(*(part[0] for part in parts))
        found.append((inner, np.log1p(-beta) + sum(part[1] for part in parts)))
    return found


def mixture_over_trees(x, past, m, depth, beta):
    """Every tree predicts from the deepest of its nodes that the past reaches."""
    trees, whole = all_trees(m, depth, beta), [*past, *x]
    weights, counts, laws = np.array([prior for _, prior in trees]), {}, []
    for t in range(len(past), len(whole)):
        path = [()]
        while len(path) <= min(t, depth) and whole[t - len(path)] >= 0:
            path.append((whole[t - len(path)], *path[-1]))
        nodes = [next((w for w in path if w not in inner), path[-1]) for inner, _ in trees]
        own = np.array([counts.get(node, np.zeros(m)) + 0.5 for node in nodes])
        own /= own.sum(axis=1, keepdims=True)
        laws.append(np.exp(weights - logsumexp(weights)) @ own)
        if whole[t] >= 0:
            weights = weights + np.log(own[:, whole[t]])
            counts |= {w: counts.get(w, np.zeros(m)) + np.eye(m)[whole[t]] for w in path}
    return np.array(laws)


@pytest.mark.parametrize("case", BCT, ids=lambda case: f"{case['data']} {case['depth']}")
def test_the_laws_of_bct(case, request):
    folder = request.getfixturevalue("real_data") if "real/" in case["data"] else DATA
    lines = (folder / case["data"].removeprefix("real/")).read_text().splitlines()
    text = "".join(line for line in lines if not line.startswith(">"))[: case["symbols_used"]]
    x, depth = np.array([case["alphabet"].index(label) for label in text]), case["depth"]
    ctw, tested = jv.CTW(len(case["alphabet"]), depth, case["beta"]), len(case["laws"])
    past, later = x[:depth], x[depth:]
    with jax.enable_x64(True):
        np.testing.assert_allclose(ctw.predict_proba(later, past)[-tested:], case["laws"], 1e-9)
    for laws in (jax.jit(ctw.predict_proba)(later, past), by_steps(ctw, later, past)[1][0]):
        np.testing.assert_allclose(laws[-tested:], case["laws"], atol=2e-5)
    loss = -ctw.pointwise_log_prob(later, past)[-tested:].mean()
    assert loss == pytest.approx(case["log_loss"][-1], rel=1e-5)


@pytest.mark.parametrize(
    ("m", "depth", "beta", "x", "past"),
    [
        (2, 3, 0.5, "0110100110010110", "011"),
        (2, 3, 0.2, "0110?0110.1001??0110110", ""),
        (3, 2, 0.75, "012?2101.1200120120?", "2"),
        (2, 3, 0.6, "1111011110", "1?1"),
        (2, 0, 0.5, "0111", "1"),
    ],
)
def test_every_form_equals_the_mixture_over_all_trees(m, depth, beta, x, past):
    ctw, x, past = jv.CTW(m, depth, beta), symbols(x), symbols(past)
    exact = mixture_over_trees(x.tolist(), past.tolist(), m, depth, beta)
    terms = np.where(x < 0, 0, np.log(exact[np.arange(len(x)), np.maximum(x, 0)]))
    laws, log_probs = by_steps(ctw, x, past)[1]
    for found in (laws, ctw.predict_proba(x, past), jax.jit(ctw.predict_proba)(x, past)):
        np.testing.assert_allclose(found, exact, atol=1e-6)
    np.testing.assert_allclose(log_probs, terms, atol=1e-5)
    assert ctw.log_prob(x, past) == pytest.approx(terms.sum(), rel=1e-6)


def test_log_prob_is_the_evidence_and_its_slope_in_beta_is_right():
    x = np.random.default_rng(0).choice(3, 80, p=[0.6, 0.3, 0.1])
    evidence = [oracle.log_evidence(x, 3, 2, beta) for beta in (0.6999, 0.7, 0.7001)]
    for log_prob in (
        lambda beta: jv.CTW(3, 2, beta).log_prob(x[2:], x[:2]),
        lambda beta: by_steps(jv.CTW(3, 2, beta), x[2:], x[:2])[1][1].sum(),
    ):
        value, slope = jax.value_and_grad(log_prob)(0.7)
        assert value == pytest.approx(evidence[1], rel=1e-5)
        assert slope == pytest.approx((evidence[2] - evidence[0]) / 0.0002, rel=1e-3)


@pytest.mark.parametrize(
    ("m", "depth", "beta"), [(2, 12, None), pytest.param(3, 3, 0.4, marks=pytest.mark.slow)]
)
def test_it_is_calibrated_on_random_chains(m, depth, beta):
    past = np.zeros(depth, int)

    def scores(key):
        chain_key, sample_key = jax.random.split(key)
        x = jv.random_chain(m, depth, beta, key=chain_key).sample(48, key=sample_key, past=past)
        laws = [jv.CTW(m, depth, b).predict_proba(x, past)[:, 0] for b in (beta, 0.9999)]
        return jnp.stack(laws), x == 0

    laws, zeros = jax.jit(jax.vmap(scores))(jax.random.split(jax.random.key(0), 2000))

    def largest_z(p):  # given the past, each error has mean 0 and variance p (1 - p)
        bins = np.minimum(p * 10, 9).astype(int).ravel()
        errors, variances = (np.bincount(bins, np.ravel(v)) for v in (zeros - p, p * (1 - p)))
        return abs(errors / np.sqrt(variances)).max()

    assert largest_z(np.asarray(laws[:, 0])) < 4.5 < largest_z(np.asarray(laws[:, 1]))


@pytest.mark.parametrize("length", [1, 8, 9, 64, 65, 513])
def test_compiled_sums_equal_numpys_wherever_a_nodes_visits_begin_and_end(length):
    rng, ctw = np.random.default_rng(length), jv.CTW(3, 4)
    x = rng.choice([0, 1, 2, jv.MISSING], (20, length), p=[0.7, 0.2, 0.08, 0.02])
    expected = [ctw.predict_proba(row) for row in x]
    np.testing.assert_allclose(jax.jit(jax.vmap(ctw.predict_proba))(x), expected, atol=1e-5)


def test_32_bits_suffice_for_a_long_sequence():
    x = np.asarray(
        jv.random_chain(2, 6, 0.3, key=jax.random.key(1)).sample(1e5, key=jax.random.key(2))
    )
    ctw = jv.CTW(2, 8)
    np.testing.assert_allclose(jax.jit(ctw.predict_proba)(x), ctw.predict_proba(x), atol=1e-4)


def test_a_state_that_runs_out_of_room_says_so():
    ctw, x = jv.CTW(2, 8), np.random.default_rng(0).integers(2, size=100)
    state, (_, log_probs) = by_steps(ctw, x, max_length=20)
    assert state.status == jv.Status.TOO_LARGE
    lost = np.isnan(log_probs)
    assert lost[-1] and not lost[:20].any()
    np.testing.assert_allclose(log_probs[~lost], ctw.pointwise_log_prob(x)[~lost], atol=1e-5)


def test_bad_input():
    ctw = jv.CTW(2, 3)
    assert ctw.predict_proba([]).shape == (0, 2)
    assert np.isnan(jax.jit(ctw.log_prob)(np.array([0, 2, 1])))
    state, (_, log_probs) = by_steps(ctw, [0, 2, 1])
    assert np.isnan(log_probs[1:]).all()
    assert state.status == jv.Status.BAD_SYMBOL
    with pytest.raises(ValueError, match="outside the alphabet"):
        ctw.log_prob([0, 2])
    with pytest.raises(ValueError, match="beta must"):
        jv.CTW(2, 3, 0)
    with pytest.raises(ValueError, match="the length must be at most"):
        jv.CTW(2, 1000).log_prob(np.zeros(10**6, int))
