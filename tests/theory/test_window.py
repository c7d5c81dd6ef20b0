import jax
import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc import theory
from tests.examples import COMB3, NO_11, random_chain


@pytest.mark.parametrize(("seed", "level"), [(0, None), (1, 2), (2, None), (3, 1), (5, 2)])
def test_the_window_holds_exactly_the_thresholds_that_recover_the_tree(seed, level):
    source = jv.Contaminated(random_chain(seed, 2 + seed % 2, 3), jv.ZeroInflation(0.05))
    low, high = theory.population_window(source, max_depth=4, level=level)
    for delta in np.clip([low - 1e-6, low + 1e-6, high - 1e-6, high + 1e-6], 0, 1):
        tree = theory.population_tree(source, delta, max_depth=4)
        right = (tree if level is None else tree.truncate(level)) == source.true_tree(level)
        assert right == (low <= delta < high)


@pytest.mark.parametrize("seed", range(10))
def test_the_theorems_window_lies_inside_the_exact_one(seed):
    chain, level = random_chain(seed, 2, 4), 1 + seed % 4
    limit = theory.recovery(jv.Contaminated(chain, jv.ZeroInflation(0)), level=level).eps_max
    source = jv.Contaminated(chain, jv.ZeroInflation(0.9 * limit))
    theorem = theory.recovery(source, level=level)
    exact = theory.population_window(source, max_depth=theorem.d, level=level)
    assert exact.low <= theorem.window.low < theorem.window.high <= exact.high


@pytest.mark.parametrize("chain", [COMB3, NO_11])
def test_a_long_sample_gives_the_population_tree(chain):
    source = jv.Contaminated(chain, jv.ZeroInflation(0.2))
    counts = jv.count(source.sample(10**6, key=jax.random.key(0)), 2, 4)
    for delta in (0.07, 0.6):
        found = jv.estimate(counts, jv.Threshold(delta)).tree
        assert found == theory.population_tree(source, delta, max_depth=4)


def test_a_sticky_chain_loses_its_window_early():
    chain = jv.VLMC.from_dict({"0": [0.95, 0.05], "1": [0.05, 0.95]})
    source = jv.Contaminated(chain, jv.ZeroInflation(0.5))
    assert theory.critical_eps(source, max_depth=5) == pytest.approx(0.068, abs=5e-4)
    assert theory.critical_eps(source, max_depth=5, max_eps=0.05) is None
    assert not theory.population_window(source, max_depth=5).is_open


def test_a_depth_below_the_height_has_no_window_at_any_eps():
    assert theory.critical_eps(jv.Contaminated(COMB3, jv.Flip(0.1)), max_depth=2) == 0


def test_the_root_alone_is_found_at_every_threshold():
    source = jv.Contaminated(jv.VLMC.from_dict({"": [0.3, 0.7]}), jv.Flip(0.1))
    assert theory.population_window(source, max_depth=3) == (0, np.inf)
    assert theory.required_depth(source.chain) is None


def test_a_channel_has_no_critical_eps():
    with pytest.raises(ValueError, match="no eps"):
        theory.critical_eps(jv.Contaminated(COMB3, jv.Channel(np.eye(2))), max_depth=3)
