import jax
import numpy as np
import optax
import pytest

import jaxvlmc as jv
from jaxvlmc import theory
from tests.examples import BINARY_Y, COMB3, TERNARY
from tests.oracles import theory as oracle

TREE = jv.ContextTree(["0", "1"])
slow = pytest.mark.slow


def search(noise, *args, tree=TREE, **options):
    return theory.tightness(tree, noise, *args, key=jax.random.key(0), starts=4, **options)


@pytest.mark.parametrize(
    ("tree", "noise", "least"),
    [
        (TREE, jv.ZeroInflation(0.01), 0.95),
        pytest.param(TREE, jv.Flip(0.01), 0.95, marks=slow),
        pytest.param(COMB3.tree, jv.ZeroInflation(1e-5), 0.95, marks=slow),
        pytest.param(TERNARY.tree, jv.ZeroInflation(0.01), 0.95, marks=slow),
        pytest.param(TREE, jv.ProcessContamination(0.01, BINARY_Y), 0.49, marks=slow),
    ],
)
def test_a_free_kernel_nearly_attains_the_bound(tree, noise, least):
    found = search(noise, tree=tree)
    gaps = oracle.gaps(found.source.chain, found.source.noise, found.gap.word_length)
    assert found.ratio == pytest.approx(max(gaps.values()) / theory.gap_bound(found.source).value)
    assert least <= found.ratio == found.ratios.max() <= 1


@pytest.mark.slow
def test_with_a_least_separation_it_matches_a_grid_of_kernels():
    noise, best = jv.ZeroInflation(0.01), 0
    for p in np.arange(0.05, 0.85, 0.05):
        for step in (0.1, 0.11, 0.12):
            for rows in ([p, p + step], [p + step, p]):
                source = jv.Contaminated(jv.VLMC(TREE, [[1 - q, q] for q in rows]), noise)
                if theory.separation(source.chain, 1).value >= 0.05:
                    ratio = theory.exact_gap(source, 3).value / theory.gap_bound(source).value
                    best = max(best, ratio)
    found = search(noise, min_separation=0.05)
    assert found.separation == theory.separation(found.source.chain, 1).value >= 0.05
    assert 0 < best * (1 - 1e-3) <= found.ratio < 0.5  # it stops just inside the constraint
    with pytest.raises(ValueError, match=r"No start reached a separation of 0\.9"):
        search(noise, min_separation=0.9)


@pytest.mark.parametrize(
    "optimizer", [optax.sgd(0.5, 0.9), pytest.param(optax.lbfgs(), marks=slow)]
)
def test_any_optimiser_serves(optimizer):
    found = search(jv.Flip(0.01), optimizer, tree=jv.ContextTree([""], 2), max_steps=200)
    assert 0.95 <= found.ratio <= 1


def test_a_problem_without_a_bound_is_refused():
    with pytest.raises(ValueError, match="2 symbols, not 3"):
        search(jv.Flip(0.1, 3), tree=TERNARY.tree)
    with pytest.raises(ValueError, match="eps above 0"):
        search(jv.Flip(0))
    with pytest.raises(ValueError, match="root alone"):
        search(jv.Flip(0.1), tree=jv.ContextTree([""], 2), min_separation=0.1)
