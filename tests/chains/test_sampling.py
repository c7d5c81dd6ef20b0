import equinox as eqx
import jax
import jax.extend.random
import jax.numpy as jnp
import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc.chains.alias import AliasTable
from jaxvlmc.chains.streams import Draw, as_draws, block_words
from tests.examples import COMB3, NO_11, TERNARY, random_chain
from tests.oracles import chains as oracle
from tests.oracles.frequencies import assert_follows

KEY = jax.random.key(0)
KEYS = jax.random.split(KEY, 30_000)


def test_words_are_those_of_jax_own_threefry_even_where_they_spell_nan():
    seed, blocks = jnp.array([123, 4_000_000_000], jnp.uint32), jnp.arange(9999, dtype=jnp.uint32)
    words = jax.jit(block_words, static_argnums=2)(seed, blocks, 2)
    _, draws = jax.lax.scan(lambda _, words: (None, as_draws(words)), None, words)
    expected = jax.extend.random.threefry_2x32(
        seed, jnp.stack([blocks, jnp.full_like(blocks, 2**31 + 1)])
    )
    assert np.isnan(np.asarray(expected).view(np.float32)).any()
    np.testing.assert_array_equal(draws[1], expected)


def test_a_leftover_draw_shares_only_the_low_halves_of_the_levels():
    bits = np.uint32(1) << np.arange(32, dtype=np.uint32)
    first = Draw(jnp.append(bits, 0 * bits), jnp.append(0 * bits, bits))
    second = first.leftover()
    own = [draw.level >> 16 << 8 | draw.bucket & 255 for draw in (first, second)]
    shared = first.level & 0xFFFF
    np.testing.assert_array_equal(second.level & 0xFFFF, shared)
    # Each of the 64 bits of a hash goes to exactly one place, and every place gets one.
    fields = np.stack([*own, shared])
    assert ((fields > 0).sum(axis=0) == 1).all()
    assert fields.sum(axis=1).tolist() == [2**24 - 1, 2**24 - 1, 2**16 - 1]


def decoded(table):
    """Each slot's threshold and outcomes, by bisection on what `draw` gives."""
    slots = jnp.arange(table.num_laws * table.buckets, dtype=jnp.uint32)
    at = jax.jit(lambda level: table.draw(slots - slots % table.buckets, Draw(level, slots)))
    first, second = at(0 * slots), at(0 * slots - 1)
    last = 0 * slots
    for bit in reversed(range(32)):
        last = jnp.where(at(last | np.uint32(2**bit)) == first, last | np.uint32(2**bit), last)
    return np.asarray(last, float) + 1, np.stack([first, second], axis=1)


@pytest.mark.parametrize(("size", "bound"), [(2, 2), (256, 2**15), (256, 2**25), (4096, 2**15 + 1)])
def test_alias_tables_hold_exactly_the_given_masses(size, bound):
    rng = np.random.default_rng(size)
    probs = np.vstack([rng.dirichlet(np.full(size, a), 6) for a in (0.02, 1, 1000)])
    probs[::2, 1::3] = 0
    probs[:, 0] += 1e-10
    probs = np.vstack([probs, np.eye(size)[-1], np.ones(size), np.arange(size) % 2])
    probs /= probs.sum(axis=1, keepdims=True)
    names = np.tile(np.arange(size, dtype=np.uint32), (len(probs), 1))
    table = AliasTable.build(jnp.asarray(probs), jnp.asarray(bound - 1 - names), bound)
    assert np.isfinite(table.entries).all()
    thresholds, pairs = decoded(table)
    share = thresholds.reshape(-1, size)[: len(probs)] / 2**32
    pairs = bound - 1 - pairs.reshape(-1, size, 2)[: len(probs)]
    for law, own, pair in zip(probs, share, pairs, strict=True):
        held = (np.bincount(pair[:, 0], own, size) + np.bincount(pair[:, 1], 1 - own, size)) / size
        assert not held[law == 0].any()
        error = np.abs(held - law)
        assert error[law.argmax()] < 1e-7
        assert (np.sort(error - 1e-7 * law)[:-1] <= 2.0**-32 / size).all()


@pytest.mark.parametrize(
    "chain",
    [COMB3, NO_11, TERNARY, random_chain(5, 2, 5, complete=False), random_chain(0, 5, 2)],
)
def test_blocks_follow_the_stationary_law_at_the_start_and_across_boundaries(chain):
    x = jax.vmap(lambda key: chain.sample(19, key=key))(KEYS)
    width = 5 if chain.num_symbols == 2 else 3
    law = oracle.block_law(chain, width)
    for first in (0, 6, 19 - width):
        assert_follows(x[:, first : first + width], law)


def test_a_sample_after_a_past():
    x = jax.vmap(lambda key: COMB3.sample(3, key=key, past=[1, 0, 0]))(KEYS)
    law = [oracle.probability_after(COMB3, (1, 0, 0), w) for w in oracle.all_words(2, 3)]
    assert_follows(x, np.reshape(law, (2, 2, 2)))


def test_vmap_over_pasts():
    flip_flop = jv.VLMC.from_dict({"0": [0.0, 1.0], "1": [1.0, 0.0]})
    x = jax.vmap(lambda past: flip_flop.sample(3, key=KEY, past=past))(jnp.array([[0], [1]]))
    assert x.tolist() == [[1, 0, 1], [0, 1, 0]]


def test_a_shorter_sample_is_a_prefix_and_tracing_changes_nothing():
    long = COMB3.sample(300_001, key=KEY)
    for length in (0, 13, 140_000):
        np.testing.assert_array_equal(COMB3.sample(length, key=KEY), long[:length])
    traced = eqx.filter_jit(lambda chain, key: chain.sample(5000, key=key))(COMB3, KEY)
    np.testing.assert_array_equal(traced, long[:5000])


def test_init_and_step_inside_a_scan():
    def run(key):
        first, *keys = jax.random.split(key, 4)
        return jax.lax.scan(
            lambda s, k: COMB3.step(s, key=k), COMB3.init(key=first), jnp.stack(keys)
        )[1]

    assert_follows(jax.jit(jax.vmap(run))(KEYS), oracle.block_law(COMB3, 3))


def test_300_symbols():
    rows = np.full((2, 300), 0.1 / 299)
    rows[0, 299], rows[1, 7] = 0.9, 0.9
    chain = jv.VLMC(jv.ContextTree([(), (299,)], 300), rows)
    x = np.asarray(chain.sample(20_000, key=KEY))
    assert np.mean(x[1:][x[:-1] == 299] == 7) == pytest.approx(0.9, abs=0.015)
    assert np.mean(x[1:][x[:-1] != 299] == 299) == pytest.approx(0.9, abs=0.015)


def test_one_symbol():
    chain = jv.VLMC.from_dict({"": [1.0]})
    assert chain.sample(11, key=KEY).tolist() == [0] * 11
    assert chain.log_prob(np.zeros(50, int)) == 0
