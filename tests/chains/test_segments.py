import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc.chains import blocks
from jaxvlmc.chains.segments import scan_in_segments
from jaxvlmc.chains.streams import as_draws, block_words
from tests.examples import BINARY_Y, COMB3

KEY = jax.random.key(0)
PERIOD_3 = jv.VLMC.from_dict({"0": [0, 1, 0], "1": [0, 0, 1], "2": [1, 0, 0]})
STICKY = jv.VLMC.from_dict({"0": [0.9999, 0.0001], "1": [0.0001, 0.9999]})


@pytest.mark.parametrize(
    "source", [jv.Contaminated(COMB3, jv.ProcessContamination(0.2, BINARY_Y)), PERIOD_3, STICKY]
)
def test_a_sample_drawn_in_segments_is_the_same_sample(source, monkeypatch):
    in_sequence = source.sample(200_003, key=KEY)
    monkeypatch.setattr(blocks, "count_segments", lambda steps, replicates: 37)
    np.testing.assert_array_equal(source.sample(200_003, key=KEY), in_sequence)


def test_a_million_symbols_take_one_pass_of_128_steps():
    sampler = COMB3.sampler(8)
    seed, state = blocks.start(sampler, KEY)
    words = block_words(seed, jnp.arange(2**17, dtype=jnp.uint32), 1)
    *_, passes = scan_in_segments(lambda s, w: sampler.step(s, as_draws(w)), state, words, 1024)
    assert passes == 1
