import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxvlmc as jv
from tests.examples import BINARY_Y, COMB3, GOLDEN, TERNARY, TERNARY_Y, random_chain, symbols
from tests.oracles.frequencies import assert_follows
from tests.oracles.noise import observed_law

KEY = jax.random.key(1)
KEYS = jax.random.split(KEY, 40_000)
CASES = {
    "binary zero": (COMB3, jv.ZeroInflation(0.2)),
    "binary flip": (COMB3, jv.Flip(0.2)),
    "binary channel": (COMB3, jv.Channel([[0.9, 0.1], [0.3, 0.7]])),
    "binary process": (COMB3, jv.ProcessContamination(0.3, BINARY_Y)),
    "binary mixture": (COMB3, jv.KernelMixture(0.3, BINARY_Y)),
    "ternary zero": (TERNARY, jv.ZeroInflation(0.2, symbol=2)),
    "ternary flip": (random_chain(4, 3, 2), jv.Flip(0.3, 3)),
    "ternary channel": (TERNARY, jv.Channel([[0.7, 0.3, 0], [0.1, 0.9, 0], [0.2, 0.1, 0.7]])),
    "ternary process": (random_chain(4, 3, 2), jv.ProcessContamination(0.3, TERNARY_Y)),
    "ternary mixture": (random_chain(4, 3, 2), jv.KernelMixture(0.3, TERNARY_Y)),
    "quaternary flip": (random_chain(0, 4, 2), jv.Flip(0.3, 4)),
}
ON_SEQUENCES = [name for name in CASES if "mixture" not in name]


@pytest.mark.parametrize("name", ["comb3", "ternary2"])
def test_the_oracle_gives_the_golden_laws(name):
    golden = GOLDEN["models"][name]
    chain, other = (jv.VLMC.from_dict(golden[k]) for k in ("kernel", "contaminant_kernel"))
    noises = {
        "zero_inflation": jv.ZeroInflation(0.1),
        "flip": jv.Flip(0.1, chain.num_symbols),
        "process": jv.ProcessContamination(0.1, other),
    }
    for regime, noise in noises.items():
        law = observed_law(chain, noise, 2)
        assert law[1, 0] == pytest.approx(golden["regimes"][regime]["by_eps"][1]["mu_Z"]["10"])


def test_kernel_mixture_gives_the_golden_kernel():
    golden = GOLDEN["models"]["comb3"]["regimes"]["process"]["by_eps"][1]
    mixed = jv.KernelMixture(golden["eps"], BINARY_Y).mix(COMB3)
    for word, row in golden["kernel_mixture_p_Z"].items():
        np.testing.assert_allclose(mixed.predict_proba(symbols(word + "."))[-1], row, atol=1e-7)


@pytest.mark.parametrize("name", CASES)
def test_sampled_blocks_follow_the_exact_law(name):
    source = jv.Contaminated(*CASES[name])
    z = eqx.filter_jit(lambda s: jax.vmap(lambda key: s.sample(19, key=key))(KEYS))(source)
    width = 5 if source.num_symbols == 2 else 3
    law = observed_law(*CASES[name], width)
    for first in (0, 6, 19 - width):
        assert_follows(z[:, first : first + width], law)


@pytest.mark.parametrize("name", ON_SEQUENCES)
def test_noise_applied_to_a_sequence_follows_the_exact_law(name):
    chain, noise = CASES[name]
    x = jax.vmap(lambda key: chain.sample(3, key=key))(
        jax.random.split(jax.random.key(2), len(KEYS))
    )
    assert_follows(
        jax.jit(jax.vmap(lambda x, key: noise(x, key=key)))(x, KEYS), observed_law(chain, noise, 3)
    )


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("binary")])
def test_init_and_step_inside_a_scan(name):
    source = jv.Contaminated(*CASES[name])

    def run(key):
        keys = jax.random.split(key, 4)
        return jax.lax.scan(lambda s, k: source.step(s, key=k), source.init(key=keys[0]), keys[1:])[
            1
        ]

    assert_follows(jax.jit(jax.vmap(run))(KEYS), observed_law(*CASES[name], 3))


@pytest.mark.parametrize("name", ON_SEQUENCES[:4])
def test_gaps_stay_gaps(name):
    x = np.tile([0, -1, 1], 100)
    np.testing.assert_array_equal(CASES[name][1](x, key=KEY) < 0, x < 0)


def test_eps_is_traced_and_its_ends_are_exact():
    def observe(eps):
        noise = jv.ZeroInflation(eps)
        return noise(jnp.ones(999, int), key=KEY), jv.Contaminated(COMB3, noise).sample(
            999, key=KEY
        )

    applied, sampled = jax.vmap(observe)(jnp.array([0.0, 1.0]))
    assert applied.sum(axis=1).tolist() == [999, 0]
    np.testing.assert_array_equal(sampled[0], COMB3.sample(999, key=KEY))
    assert not sampled[1].any()


def test_noises_nest():
    twice = jv.Contaminated(jv.Contaminated(COMB3, jv.Flip(0.1)), jv.Flip(0.2))
    z = jax.vmap(lambda key: twice.sample(4, key=key))(KEYS)
    assert_follows(z, observed_law(COMB3, jv.Flip(0.1 * 0.8 + 0.9 * 0.2), 4))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: jv.ZeroInflation(1.2), r"eps must lie in \[0, 1\], but it is 1.2"),
        (lambda: jv.Flip(-0.1), r"eps must lie in \[0, 1\]"),
        (lambda: jv.ProcessContamination(np.nan, BINARY_Y), r"eps must lie in \[0, 1\]"),
        (lambda: jv.Channel([[0.9, 0.2], [0.5, 0.5]]), "row 0 of the channel must sum to 1"),
        (lambda: jv.Channel([0.5, 0.5]), "needs a matrix"),
        (lambda: jv.Channel(np.eye(2), "abc"), "number of labels must be at most 2"),
        (lambda: jv.Bursty(jv.Flip(0.9), 2), "cannot cover a share of 0.9"),
        (lambda: jv.Bursty(jv.Flip(0.1), 0.5), "mean_length must lie in"),
        (lambda: jv.Bursty(jv.Channel(np.eye(2)), 3), "cannot come in bursts"),
        (lambda: jv.KernelMixture(0.1, BINARY_Y)([0], key=KEY), "Use it in Contaminated"),
        (lambda: jv.Flip(0.1)([0, 2], key=KEY), "symbol 2 at position 1"),
        (lambda: jv.Contaminated(TERNARY, jv.Flip(0.1)), "num_symbols=3"),
        (lambda: jv.Contaminated(TERNARY, jv.Channel(np.eye(2))), "2 rows"),
        (lambda: jv.Contaminated(COMB3, jv.ZeroInflation(0.1, 2)), "outside the alphabet"),
        (lambda: jv.Contaminated(COMB3, jv.KernelMixture(0.1, TERNARY)), "contaminant's alphabet"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
