"""Noises that follow from a table alone: bursts, rectangular channels, and a user's own."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxvlmc as jv
from tests.examples import BINARY_Y, COMB3, symbols
from tests.oracles import inference as oracle
from tests.oracles.frequencies import assert_follows
from tests.oracles.noise import observed_law

KEY = jax.random.key(0)
ERASURE = jv.Channel([[0.7, 0.1, 0.2], [0.05, 0.6, 0.35]], alphabet="01?")


class Spells(jv.AbstractNoise):
    """Bursts of flips, written as a user would."""

    eps: float

    def drivers(self):
        begin = self.eps / (1 - self.eps) / 3
        kernel = jnp.array([[1 - begin, begin], [1 / 3, 2 / 3]])
        return (jv.VLMC(jv.ContextTree(["0", "1"]), kernel),)

    def emission(self):
        return np.array([[[1.0, 0], [0, 1]], [[0, 1], [1, 0]]])


class Leak(jv.AbstractNoise):
    eps: float

    def emission(self):
        return jnp.array([[1, 0], [self.eps, 1 - self.eps]])


def enumerated(noise, size, length=3):
    words = np.ndindex(*(size,) * length)
    law = [oracle.joint(COMB3, noise, np.eye(size)[list(word)]).sum() for word in words]
    return np.reshape(law, (size,) * length)


BURSTS = jv.Bursty(jv.Flip(0.2), 3)
CASES = {
    "bursts": (BURSTS, BURSTS),
    "erasure": (ERASURE, ERASURE),
    "own, with memory": (Spells(0.2), BURSTS),
    "own": (Leak(0.2), jv.ZeroInflation(0.2)),
}


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slow] * ("own" in n)) for n in CASES]
)
def test_every_way_to_sample_follows_the_exact_law(name):
    noise, twin = CASES[name]
    source = jv.Contaminated(COMB3, noise)
    law = enumerated(twin, source.num_symbols)
    np.testing.assert_allclose(source.block_law(3), law, atol=1e-7)

    def draw(key):
        keys = jax.random.split(key, 7)
        stepped = jax.lax.scan(
            lambda s, k: source.step(s, key=k), source.init(key=keys[6]), keys[:3]
        )
        applied = noise(COMB3.sample(3, key=keys[3]), key=keys[4])
        return source.sample(5, key=keys[5])[2:], applied, stepped[1]

    for z in jax.jit(jax.vmap(draw))(jax.random.split(KEY, 20_000)):
        assert_follows(z, law)


@pytest.mark.parametrize("noise", [jv.ZeroInflation(0.2), jv.ProcessContamination(0.2, BINARY_Y)])
def test_bursts_of_the_length_that_chance_gives_are_independent_errors(noise):
    source = jv.Contaminated(COMB3, jv.Bursty(noise, 1 / 0.8))
    np.testing.assert_allclose(source.block_law(4), observed_law(COMB3, noise, 4), atol=1e-12)


def test_bursts_have_their_share_and_mean_length_and_keep_holes():
    x = np.r_[np.zeros(200_000, int), symbols("?.")]
    z = np.asarray(jv.Bursty(jv.Flip(0.1), mean_length=5)(x, key=KEY))
    assert z[-2:].tolist() == [jv.MISSING, jv.BREAK]
    assert z[:-2].mean() == pytest.approx(0.1, abs=0.01)
    assert z[:-2].sum() / (np.diff(z[:-2]) == 1).sum() == pytest.approx(5, abs=0.3)


def test_a_rectangular_channel_has_its_own_labels():
    source = jv.Contaminated(COMB3, ERASURE)
    exact = np.log(enumerated(ERASURE, 3)[0, 2, 1])
    assert jv.score(source, "0?1").sum().item() == pytest.approx(exact)
    with pytest.raises(ValueError, match="shows 3 symbols, and its true tree has 2"):
        jv.study(source, jv.BIC(), length=9, replicates=1, max_depth=3, key=KEY)


@pytest.mark.slow
def test_a_users_noise_is_studied_and_trained():
    source = jv.Contaminated(COMB3, Leak(0.05))
    result = jv.study(source, jv.BIC(), length=4000, replicates=40, max_depth=3, key=KEY)
    assert result.cells[0].eps == 0.05
    assert result.recovered.mean() > 0.8
    counts = jv.count(source.sample(200_000, key=KEY), 2, 3)
    trained = jv.fit_kernel(jv.Contaminated(COMB3, Leak(0.3)), counts, train="eps")
    assert trained.model.noise.eps == pytest.approx(0.05, abs=0.01)


@pytest.mark.slow
def test_the_share_and_length_of_bursts_are_trained_from_data_with_holes():
    z = np.array(
        jv.Contaminated(COMB3, jv.Bursty(jv.ZeroInflation(0.2), 8)).sample(40_000, key=KEY)
    )
    z[np.random.default_rng(0).random(len(z)) < 0.2] = jv.MISSING
    start = jv.Contaminated(COMB3, jv.Bursty(jv.ZeroInflation(0.1), 3))
    trained = jv.fit_kernel(start, z, train=["eps", "mean_length"])
    for part, truth, width in (("eps", 0.2, 0.1), ("mean_length", 8, 4)):
        low, high = trained.interval(part, 0.9999)
        assert high - width < low < truth < high


def test_a_table_that_holds_no_laws_is_refused():
    with pytest.raises(ValueError, match="row 1 of the emission must lie in"):
        jv.Contaminated(COMB3, Leak(1.5))
    with pytest.raises(ValueError, match=r"shape \(2, 2\), but the chain has 3 symbols"):
        jv.Contaminated(jv.VLMC.from_dict({"": [0.2, 0.3, 0.5]}), Leak(0.1))
