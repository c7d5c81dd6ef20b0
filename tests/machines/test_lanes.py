"""The path of an accelerator, run here: its answers, and the steps that it takes in turn."""

import contextlib

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc.machines import arithmetic, inference, recursions, transfers
from tests.examples import COMB3, NO_11, symbols
from tests.oracles import chains
from tests.oracles import inference as oracle
from tests.oracles.frequencies import assert_follows
from tests.oracles.loops import steps

KEY = jax.random.key(0)


@contextlib.contextmanager
def replaced(owner, name, value):
    """With the inference traced afresh."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, value)
        run, path = arithmetic._run.__wrapped__, inference._path.__wrapped__
        patch.setattr(arithmetic, "_run", eqx.filter_jit(lambda *inputs: run(*inputs)))
        patch.setattr(inference, "_path", jax.jit(lambda *inputs: path(*inputs)))
        yield


def as_on_a_gpu():
    return replaced(jax, "default_backend", lambda: "gpu")


def inferences(chain, noise):
    def source(eps):
        return jv.Contaminated(chain, noise(eps))

    return {
        "likelihood": lambda z: source(0.1).log_prob(z),
        "gradient": lambda z: jax.grad(lambda eps: source(eps).log_prob(z))(0.1),
        "denoising": lambda z: source(0.1).denoise(z),
        "path": lambda z: source(0.1).most_probable(z),
    }


@pytest.mark.parametrize(
    ("m", "height", "most"),
    [(2, 2, 400), (2, 6, 10_000), pytest.param(4, 3, 10_000, marks=pytest.mark.slow)],
)
def test_a_million_symbols_take_few_steps(m, height, most):
    tree = jv.ContextTree(chains.all_words(m, height))
    chain = jv.VLMC.from_logits(tree, np.random.default_rng(0).normal(size=(len(tree), m)))
    z, calls = jax.ShapeDtypeStruct((10**6,), jnp.int32), inferences(chain, lambda e: jv.Flip(e, m))
    calls["training"] = lambda z: jax.grad(
        lambda logits: jv.Contaminated(jv.VLMC.from_logits(tree, logits), jv.Flip(0.1, m)).log_prob(
            z
        )
    )(jnp.zeros((len(tree), m)))
    with as_on_a_gpu():
        for name, call in calls.items():
            assert 100 < steps(jax.make_jaxpr(call)(z).jaxpr) <= most, name
        with jax.default_device("cpu"):
            assert steps(jax.make_jaxpr(lambda z: calls["likelihood"](z))(z).jaxpr) >= 10**6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("chain", "length"),
    [
        (NO_11, 5000),
        (COMB3, 200),
        (COMB3, 10**6),
    ],
)
def test_lanes_agree_with_steps_in_turn(chain, length):
    source = jv.Contaminated(chain, jv.Flip(0.1))
    z, rng = np.array(source.sample(length, key=KEY)), np.random.default_rng(0)
    z[rng.random(length) < 0.1], z[rng.random(length) < 0.02] = jv.MISSING, jv.BREAK
    calls = inferences(chain, jv.Flip) | {"prediction": source.predict_proba}
    with jax.default_device("cpu"):
        in_turn = {name: call(z) for name, call in calls.items()}
    with as_on_a_gpu():
        in_lanes = {name: call(z) for name, call in calls.items()}
    assert in_lanes["likelihood"] == pytest.approx(float(in_turn["likelihood"]), rel=1e-6)
    assert in_lanes["gradient"] == pytest.approx(float(in_turn["gradient"]), abs=1e-5 * length)
    for name in ("denoising", "prediction"):
        np.testing.assert_allclose(in_lanes[name], in_turn[name], atol=2e-5)

    def merit(path):  # paths can tie
        flips = np.where(path == z, np.log(0.9), np.log(0.1))[z >= 0].sum()
        return (
            jv.score(chain, [part[part >= 0] for part in np.split(path, np.flatnonzero(path < 0))])
            .sum()
            .item()
            + flips
        )

    found, best = (merit(np.asarray(each["path"])) for each in (in_lanes, in_turn))
    assert found == pytest.approx(best, rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("run", [2, 32])
def test_lanes_predict_after_an_impossible_symbol_and_draw_from_the_posterior(run):
    source, z = jv.Contaminated(NO_11, jv.ZeroInflation(0.2)), symbols("0100110?01001010")
    laws, noisy, short = (
        source.predict_proba(z),
        jv.Contaminated(COMB3, jv.Flip(0.3)),
        symbols("0?110"),
    )
    with replaced(recursions, "count_lanes", lambda *_: 5), replaced(transfers, "_RUN", run):
        np.testing.assert_allclose(source.predict_proba(z), laws, atol=1e-6)
        assert source.log_prob(z) == -np.inf
        draws = jax.vmap(lambda key: noisy.sample_hidden(short, key=key))(
            jax.random.split(KEY, 20_000)
        )
    joint = oracle.joint(COMB3, jv.Flip(0.3), oracle.as_likelihoods(short, 2))[0]
    assert_follows(draws, joint / joint.sum())
