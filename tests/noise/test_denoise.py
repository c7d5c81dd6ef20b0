import equinox as eqx
import jax
import numpy as np
import pytest

import jaxvlmc as jv
from tests.examples import BINARY_Y, COMB3, NO_11, random_chain, symbols
from tests.oracles import chains as oracle
from tests.oracles.frequencies import assert_follows
from tests.oracles.noise import channel_matrix

KEY = jax.random.key(0)
CASES = {
    "zero": (COMB3, jv.ZeroInflation(0.4)),
    "flip": (COMB3, jv.Flip(0.35)),
    "forbidden": (NO_11, jv.Flip(0.2)),
    "incomplete": (random_chain(1, 3, 3, complete=False), jv.Flip(0.5, 3)),
    "process": (COMB3, jv.ProcessContamination(0.5, BINARY_Y)),
}


def exact_posterior(chain, noise, z):
    """The law of the whole hidden word, with an axis for each position."""
    law, m = oracle.block_law(chain, len(z)), chain.num_symbols
    words = np.array(oracle.all_words(m, len(z)))
    if isinstance(noise, jv.ProcessContamination):
        own, other = (words == z)[:, None], (words == z)[None]
        given_both = ((1 - noise.eps) * own + noise.eps * other).prod(axis=2)
        seen = given_both @ oracle.block_law(noise.contaminant, len(z)).ravel()
    else:
        seen = channel_matrix(noise, m)[words, z].prod(axis=1)
    joint = np.where(law > 1e-14, law, 0) * seen.reshape(law.shape)
    return joint / joint.sum()


@pytest.mark.parametrize("name", CASES)
def test_posterior_and_best_path_equal_enumeration(name):
    source, n = jv.Contaminated(*CASES[name]), 5
    for z in np.random.default_rng(0).integers(source.num_symbols, size=(4, n)):
        exact = exact_posterior(*CASES[name], z)
        margins = [np.moveaxis(exact, t, 0).reshape(len(exact), -1).sum(axis=1) for t in range(n)]
        np.testing.assert_allclose(source.denoise(z), margins, atol=1e-5)
        if name != "process":
            assert exact[tuple(source.most_probable(z))] == pytest.approx(exact.max(), rel=1e-5)


@pytest.mark.parametrize("name", ["forbidden", "process"])
def test_posterior_samples_follow_the_exact_law(name):
    source, z = jv.Contaminated(*CASES[name]), symbols("0110")
    draws = jax.vmap(lambda key: source.sample_hidden(z, key=key))(jax.random.split(KEY, 20_000))
    assert_follows(draws, exact_posterior(*CASES[name], z))


def test_denoising_a_sticky_chain_removes_most_errors():
    chain, noise = jv.VLMC.from_dict({"0": [0.97, 0.03], "1": [0.03, 0.97]}), jv.Flip(0.2)
    x = chain.sample(20_000, key=KEY)
    z, source = noise(x, key=jax.random.key(1)), jv.Contaminated(chain, noise)
    errors = [
        int((y != x).sum()) for y in (source.denoise(z).argmax(1), source.most_probable(z), z)
    ]
    assert errors[0] < errors[1] < errors[2] / 2


def test_records_are_denoised_apart():
    source = jv.Contaminated(*CASES["flip"])
    joined = source.denoise(symbols("01101.00100"))
    np.testing.assert_allclose(joined[:5], source.denoise(symbols("01101")), atol=1e-6)
    np.testing.assert_allclose(joined[6:], source.denoise(symbols("00100")), atol=1e-6)
    assert source.most_probable(symbols("01101.00100"))[5] == -1


def test_the_gradient_is_finite_with_forbidden_transitions():
    def first(source):
        return source.denoise(symbols("1101"))[0, 1]

    grad = eqx.filter_jit(eqx.filter_grad(first))(jv.Contaminated(NO_11, jv.Flip(0.2)))
    up, down = (
        exact_posterior(NO_11, jv.Flip(e), symbols("1101"))[1].sum() for e in (0.2001, 0.1999)
    )
    assert grad.noise.eps == pytest.approx((up - down) / 0.0002, rel=1e-3)
    assert np.isfinite(grad.chain.probs).all()


def test_impossible_data_is_named():
    with pytest.raises(ValueError, match="position 2 is impossible"):
        jv.Contaminated(NO_11, jv.ZeroInflation(0.1)).denoise(symbols("0110"))
