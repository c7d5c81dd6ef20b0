"""The bounds for finite samples, against the paper's formulas written out and against samples."""

from math import ceil, e, exp, floor, isnan

import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc import theory
from tests.examples import BINARY_Y, COMB3, GOLDEN, NO_11, TERNARY, TERNARY_Y

MARKOV = jv.VLMC.from_dict(GOLDEN["models"]["markov1"]["kernel"])
ZERO = jv.Contaminated(MARKOV, jv.ZeroInflation(0.001))
PROCESS = jv.Contaminated(TERNARY, jv.ProcessContamination(3e-5, TERNARY_Y))
E = exp(1 / e)


def constants_of_process():
    x, y = theory.continuity(TERNARY), theory.continuity(TERNARY_Y)
    return min(x.alpha, y.alpha), max(1 + x.beta / x.alpha, 1 + y.beta / y.alpha)


def test_lemma_4_5():
    n, b, mass = 10**6, 1 + 0.5 / 0.4, ZERO.block_law(2)[1, 0]
    count = E * exp(-(2e4**2) * 0.999**2 / (4 * e * (n - 1) * 2 * b))
    assert theory.count_bound(ZERO, "10", length=n, deviation=2e4).value == pytest.approx(count)
    room = 0.4 - 3 / ((n - 2) * mass)
    expected = 3 * E * exp(-(n - 2) * room**2 * mass**2 * 0.999**3 / (64 * e * 3 * b))
    found = theory.transition_bound(ZERO, "10", length=n, deviation=0.4)
    assert (found.name, found.value) == ("Lemma 4.5", pytest.approx(expected))


def test_lemma_4_12():
    n, b, mass = 10**7, constants_of_process()[1], PROCESS.block_law(1)[2]
    count = E * exp(-(1e5**2) * (1 - 3e-5) / (8 * e * n * b))
    assert theory.count_bound(PROCESS, [2], length=n, deviation=1e5).value == pytest.approx(count)
    room = 0.2 - 4 / ((n - 1) * mass)
    expected = 4 * E * exp(-(n - 1) * room**2 * mass**2 * (1 - 3e-5) ** 2 / (32 * 9 * e * 2 * b))
    found = theory.transition_bound(PROCESS, "2", length=n, deviation=0.2)
    assert (found.name, found.value) == ("Lemma 4.12", pytest.approx(expected))


def test_lemmas_4_6_and_4_7():
    n, theorem = 3 * 10**8, theory.recovery(ZERO, 0.045)
    kbar = theory.gap_bound(ZERO).value + 3 / ((n - 1) * 0.4 * 0.999)
    rate = (n - 1) * 0.4**2 * 0.999**4 / (64 * e * 2 * 2.25)
    over, under = theorem.overestimation_bound(n), theorem.underestimation_bound(n)
    assert over.value == pytest.approx(12 * E * exp(-rate * (0.045 / 2 - kbar) ** 2))
    assert under.value == pytest.approx(6 * E * exp(-rate * (0.055 / 2 - kbar) ** 2))


def test_lemmas_4_13_and_4_14():
    n, theorem, (alpha, b) = 3 * 10**11, theory.recovery(PROCESS, 0.028), constants_of_process()
    kbar = theory.gap_bound(PROCESS).value + 4 / ((n - 2) * alpha**2)
    rate = (n - 2) * alpha**4 * (1 - 3e-5) ** 3 / (9 * e * 3 * b)
    over = 24 * E * exp(-rate * (0.028 / 2 - kbar) ** 2 / 32)
    under = 8 * E * exp(-rate * (theorem.separation - 0.028 - 2 * kbar) ** 2 / 128)
    assert theorem.overestimation_bound(n).value == pytest.approx(over)
    assert theorem.underestimation_bound(n).value == pytest.approx(under)


def test_the_bound_on_counts_lies_above_their_exact_tail():
    """The number of ones, by a recursion over the last hidden symbol and that number."""
    n, probs, eps = (
        400,
        np.asarray(MARKOV.on_tree(jv.ContextTree("01")).probs),
        float(ZERO.noise.eps),
    )
    law = np.outer(ZERO.chain.block_law(1), np.eye(1, n + 1))
    for _ in range(n):
        law = probs.T @ law
        law[1] = eps * law[1] + (1 - eps) * np.roll(law[1], 1)
    strays = np.abs(np.arange(n + 1) - n * ZERO.block_law(1)[1])
    bounds = {t: theory.count_bound(ZERO, "1", length=n, deviation=t) for t in (80, 120, 160)}
    for t, bound in bounds.items():
        assert 0 < law.sum(axis=0)[strays > t].sum() < bound.value
    # Its logarithm falls as the square of the deviation, at one rate.
    logs = np.log([bound.value for bound in bounds.values()])
    assert (logs[0] - logs[1]) / (logs[1] - logs[2]) == pytest.approx(
        (120**2 - 80**2) / (160**2 - 120**2)
    )
    assert not bounds[160].vacuous


def test_the_sample_size_is_where_the_bound_crosses_the_probability():
    theorem = theory.recovery(ZERO)
    n = theorem.sample_size(0.01)
    assert theorem.delta == pytest.approx(0.05)
    assert theorem.error_bound(ceil(n)).value <= 0.01 <= theorem.error_bound(floor(n)).value


def test_n0_covers_both_ends_of_the_window():
    theorem = theory.recovery(ZERO, 0.0221, beta_star="printed")
    assert round(theorem.as_printed(1e9)["n0"]) == 270
    assert round(theorem.n0) == 125147
    assert "longer than 125147" in theorem.error_bound(1e5).failures[0]
    assert "longer than" in theory.transition_bound(ZERO, "1", length=20, deviation=0.1).failures[0]


@pytest.mark.parametrize(
    ("chain", "noise", "options", "reason"),
    [
        (MARKOV, jv.ZeroInflation(0.001), {"delta": 0.2}, "delta must lie between 0.017 and 0.083"),
        (MARKOV, jv.ZeroInflation(0.01), {}, "eps must be below 0.002941"),
        (MARKOV, jv.ZeroInflation(1), {}, "eps must be below"),
        (MARKOV, jv.Flip(0.001), {}, "not for Flip"),
        (NO_11, jv.ZeroInflation(0.001), {}, "not non-null"),
        (COMB3, jv.ProcessContamination(1e-6, BINARY_Y), {"beta_star": "printed"}, "below 1"),
        (jv.VLMC.from_dict({"": [0.3, 0.7]}), jv.ZeroInflation(0.001), {}, "d is undefined"),
    ],
)
def test_outside_the_hypotheses_the_bound_stays_at_one(chain, noise, options, reason):
    theorem = theory.recovery(jv.Contaminated(chain, noise), **options)
    bound = theorem.error_bound(1e20)
    assert (bound.value, bound.vacuous) == (1, True)
    assert reason in bound.failures[0]
    assert all(map(isnan, (theorem.sample_size(), theorem.n0, theorem.log_bound(1e20))))


def test_each_lemma_needs_only_its_own_end_of_the_window():
    high, low = theory.recovery(ZERO, 0.2), theory.recovery(ZERO, 0.001)
    assert high.overestimation_bound(1e10).value < 0.01
    assert "below" in high.underestimation_bound(1e10).failures[0]
    assert low.underestimation_bound(1e10).value < 0.01
    assert "above" in low.overestimation_bound(1e10).failures[0]


def test_c2_covers_every_word_on_a_large_alphabet():
    logits = 0.1 * np.random.default_rng(0).normal(size=(30, 30))
    chain = jv.VLMC.from_logits(jv.ContextTree([[s] for s in range(30)], 30), logits)
    theorem = theory.recovery(jv.Contaminated(chain, jv.ProcessContamination(1e-9, chain)))
    assert theorem.c2 == pytest.approx(2 * 30 * 31 * E * 30)
