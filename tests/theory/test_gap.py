import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc import theory
from tests.examples import BINARY_Y, COMB3, NO_11, TERNARY, TERNARY_Y, random_chain
from tests.oracles import theory as oracle


@pytest.mark.parametrize("seed", range(6))
def test_rates_equal_the_definition_on_incomplete_trees(seed):
    chain = random_chain(seed, 2 + seed % 2, 3, complete=False)
    np.testing.assert_allclose(theory.continuity(chain).beta_k, oracle.continuity_rates(chain))


@pytest.mark.parametrize(
    ("chain", "noise"),
    [
        (COMB3, jv.ZeroInflation(0.1, symbol=1)),
        (TERNARY, jv.ProcessContamination(0.2, TERNARY_Y)),
        (COMB3, jv.KernelMixture(0.2, BINARY_Y)),
    ],
)
def test_the_exact_gap_names_a_word_that_attains_it(chain, noise):
    gap, every = theory.exact_gap(jv.Contaminated(chain, noise), 3), oracle.gaps(chain, noise, 3)
    assert gap.value == pytest.approx(max(every.values()), abs=1e-12)
    assert gap.value == pytest.approx(every[gap.word, gap.symbol], abs=1e-12)


def random_kernel(rng, m):
    """From nearly independent to nearly deterministic."""
    tree = random_chain(rng.integers(2**31), m, rng.integers(1, 7 - m), rng.random() < 0.7).tree
    own = 10 ** rng.uniform(-3, 0.5) * rng.normal(size=(len(tree), m))
    return jv.VLMC.from_logits(tree, rng.normal(size=m) + own)


@pytest.mark.parametrize("trees", [60, pytest.param(3000, marks=pytest.mark.slow)])
def test_no_random_chain_exceeds_the_repaired_bound(trees):
    rng, ratios = np.random.default_rng(0), []
    for _ in range(trees):
        m, eps = int(rng.choice([2, 2, 2, 3])), 10 ** rng.uniform(-5, 0)
        chain, other = random_kernel(rng, m), random_kernel(rng, m)
        symbol = int(rng.integers(m))
        noises = [jv.ZeroInflation(eps, symbol), jv.ProcessContamination(eps, other)]
        sources = [jv.Contaminated(chain, noise) for noise in noises + [jv.Flip(eps)] * (m == 2)]
        bounds = [theory.gap_bound(source).value for source in sources]
        gaps = [theory.exact_gap(source, 10 if m == 2 else 6).value for source in sources]
        ratios += list(np.divide(gaps, bounds))
        printed = theory.gap_bound(sources[0], beta_star="printed").value
        assert printed is None or printed >= bounds[0]
        assert m > 2 or bounds[0] <= bounds[2] <= bounds[1]  # (5.6)
    assert 0.5 < max(ratios) <= 1  # the sample comes near enough to show a wrong factor


def test_a_rate_of_exactly_one_invalidates_the_printed_product():
    constants = theory.continuity(jv.VLMC.from_dict({"0": [0.6, 0.4], "1": [0.3, 0.7]}))
    assert not constants.printed_valid
    assert constants.beta_star == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("chain", "noise", "reason"),
    [
        (NO_11, jv.ZeroInflation(0.1), "chain is not non-null"),
        (COMB3, jv.ProcessContamination(0.1, NO_11), "contaminant is not non-null"),
        (TERNARY, jv.Flip(0.1, 3), "2 symbols, not 3"),
        (COMB3, jv.Channel([[0.9, 0.1], [0.2, 0.8]]), "Channel"),
        (COMB3, jv.KernelMixture(0.1, BINARY_Y), "KernelMixture"),
    ],
)
def test_a_failed_hypothesis_is_named_and_gives_no_number(chain, noise, reason):
    source = jv.Contaminated(chain, noise)
    bound = theory.gap_bound(source)
    assert bound.value is None
    assert bound.vacuous
    assert reason in str(bound)
    assert 0 < theory.exact_gap(source, 4).value < 1


def test_a_bound_above_one_is_kept_and_called_vacuous():
    loose, useful = (theory.gap_bound(jv.Contaminated(COMB3, jv.Flip(e))) for e in (0.01, 1e-5))
    assert str(loose) == "k1 (Section 5): 15.06 (vacuous)"
    assert not useful.vacuous


def test_extreme_constants_overflow_quietly_to_a_vacuous_bound():
    words = [(1, *(0,) * age) for age in range(60)] + [(0,) * 60]
    rows = [[1e-9, 1 - 1e-9] if age % 2 else [0.5, 0.5] for age in range(61)]
    chain = jv.VLMC(jv.ContextTree(words, 2), rows)
    source = jv.Contaminated(chain, jv.ZeroInflation(0.01))
    assert theory.gap_bound(source).value == np.inf
    assert theory.recovery(source).error_bound(1e30).value == 1
    assert theory.gap_bound(jv.Contaminated(chain, jv.ZeroInflation(0))).value == 0


def test_wrong_arguments_are_refused():
    source = jv.Contaminated(COMB3, jv.Flip(0.1))
    with pytest.raises(ValueError, match=r"Contaminated\(chain, noise\)"):
        theory.gap_bound(COMB3)
    with pytest.raises(ValueError, match="pass its `chain`"):
        theory.continuity(source)
    with pytest.raises(ValueError, match="not 'paper'"):
        theory.gap_bound(source, beta_star="paper")
    with pytest.raises(ValueError, match="word_length must be at least 1"):
        theory.exact_gap(source, 0)
