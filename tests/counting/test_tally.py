import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc.chains.blocks import Lanes
from jaxvlmc.counting.tally import TallyPlan
from tests.examples import BINARY_Y, COMB3, TERNARY, random_chain

KEYS = jax.random.split(jax.random.key(5))
LENGTHS = [1, 2, 3, 7, 8, 9, 31, 32, 33, 64, 65, 257, 1001]


@eqx.filter_jit
def tallies(plan, sampler):
    lengths = jnp.array(LENGTHS, jnp.int32)
    return plan.at_lengths(Lanes(sampler, None), KEYS, lengths, lambda counts: counts)


@pytest.mark.parametrize(
    ("source", "depth", "stride", "tile"),
    [
        (jv.Contaminated(COMB3, jv.ZeroInflation(0.05)), 6, 4, 128),
        (jv.Contaminated(COMB3, jv.ProcessContamination(0.2, BINARY_Y)), 10, 2, 4),
        (COMB3, 0, 8, 4),
        (COMB3, 17, 1, 3),
        (jv.Contaminated(TERNARY, jv.Flip(0.1, 3)), 3, 4, 8),
        (jv.Contaminated(random_chain(0, 4, 2), jv.ZeroInflation(0.1, 3)), 5, 2, 16),
        (random_chain(0, 5, 2), 3, 2, 16),
        (random_chain(0, 20, 1), 2, 1, 16),
    ],
)
def test_fused_counts_equal_the_counts_of_the_same_sample(source, depth, stride, tile):
    plan = TallyPlan(
        source.num_symbols, source.block_size, depth, stride, tile, 4 if tile == 16 else 1
    )
    fused = tallies(plan, source.sampler(source.block_size))
    x = np.asarray(source.sample(LENGTHS[-1], key=KEYS[1]))
    for i, length in enumerate(LENGTHS):
        counts = jv.count(np.where(np.arange(len(x)) < length, x, -1), source.num_symbols, depth)
        for level, expected in zip(fused.ragged, counts.ragged, strict=True):
            np.testing.assert_array_equal(np.asarray(level)[i, 1], expected)
