import math

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from jaxvlmc.scenery import CustomSteps, ExponentialTail, LazyWalk, SimpleWalk, check_conditions
from jaxvlmc.scenery.steps import signed_exponential

LOPSIDED = CustomSteps({-3: 0.05, -1: 0.25, 0: 0.1, 1: 0.6})


def test_golden_laws(golden, rtol):
    for case in golden["increment_law"]["cases"]:
        steps = ExponentialTail(case["eps"], case["c"])
        assert_allclose(steps.pmf(np.arange(13)), case["pmf"], rtol)
        assert_allclose(steps.pmf(-np.arange(13)), case["pmf"], rtol)
        assert_allclose(steps.variance, case["variance"], rtol)
        for r, law in case["r_step"].items():
            assert_allclose(steps.after(int(r), 16), law[:0:-1] + law, rtol)
    lazy = golden["lazy_walk"]
    assert_allclose(LazyWalk(lazy["eps"]).after(lazy["t"], 6)[6:], lazy["pmf_x0_to_6"], rtol)


def test_the_law_after_two_steps_keeps_its_direction():
    probs = LOPSIDED.probs
    assert_allclose(LOPSIDED.after(2, 6), np.convolve(probs, probs), 1e-6)


@pytest.mark.parametrize(("t", "x", "eps", "ratio"), [(90, 60, 0.1, 0.406), (6, 3, 0.01, 9.9)])
def test_the_tail_falls_more_slowly_than_equation_12_says(t, x, eps, ratio):
    law = LazyWalk(eps).after(t, x + 1)
    assert law[-1] / law[-2] == pytest.approx(ratio, rel=0.005)
    assert ratio > (t - x) / (t + x + 1)


@pytest.mark.parametrize(
    "steps", [SimpleWalk(), LazyWalk(0.3), ExponentialTail(0.4, 0.6), LOPSIDED]
)
def test_samples_follow_the_law(steps):
    sample = np.asarray(steps.sample((400_000,), key=jax.random.key(0)))
    sizes = np.arange(-80, 81)
    expected = np.bincount(sizes.clip(-12, 12) + 12, np.asarray(steps.pmf(sizes)))
    seen = np.bincount(sample.clip(-12, 12) + 12, minlength=25)
    assert not seen[expected == 0].any()
    expected *= len(sample) / expected.sum()
    assert stats.chisquare(seen[expected > 0], expected[expected > 0]).pvalue > 1e-3


def test_the_exponential_is_right_far_beyond_what_one_word_can_draw():
    """With one bit of tail, all that exceeds log 2 comes from drawing again."""
    level = np.asarray(signed_exponential(jax.random.key(1), (50_000,), tail_bits=1)[1])
    assert level.max() > 10 * math.log(2)
    assert stats.kstest(level, "expon").pvalue > 1e-3


def test_eps_zero_is_the_simple_walk():
    assert set(np.unique(ExponentialTail(0, 1).sample((10_000,), key=jax.random.key(2)))) == {-1, 1}


def test_conditions():
    found = check_conditions(ExponentialTail(0.1, 1.5))
    assert found.hold
    assert_allclose([found.eps, found.decay], [0.1, 1.5], 1e-5)
    assert check_conditions(LazyWalk(0.1)).hold
    assert check_conditions(LazyWalk(0.1)).decay == np.inf
    assert not check_conditions(SimpleWalk()).aperiodic
    assert not check_conditions(SimpleWalk()).hold
    found = check_conditions(LOPSIDED)
    assert not found.symmetric
    assert not found.hold
    assert_allclose([found.eps, found.decay], [0.15, math.log(3) / 3], 1e-5)


def test_parameters_can_be_batched_and_differentiated():
    slopes = jax.vmap(jax.grad(lambda eps: LazyWalk(eps).variance))(np.array([0.1, 0.5]))
    assert_allclose(slopes, [-1, -1], 1e-6)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: LazyWalk(1.5), r"eps must lie in \[0, 1\], but it is 1.5"),
        (lambda: ExponentialTail(math.nan, 1), "eps must lie"),
        (lambda: ExponentialTail(0.1, 0.4), "above 0.4812, but it is 0.4"),
        (lambda: CustomSteps({-1: 0.5, 1: 0.6}), "sum to 1.1"),
        (lambda: CustomSteps([-0.5, 0.5, 1]), r"must lie in \[0, 1\]"),
        (lambda: CustomSteps([0.5, 0.5]), "odd length"),
        (lambda: CustomSteps({0.5: 1}), "whole number"),
        (lambda: check_conditions(0.1), "must be a step law, not 0.1"),
    ],
)
def test_what_is_not_a_step_law_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
