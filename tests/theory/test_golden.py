"""Every reference value, to its stated tolerance, with JAX in its default 32-bit mode."""

import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc import theory
from tests.examples import GOLDEN, symbols, written

MODELS, EDGES = GOLDEN["models"], GOLDEN["edge_cases"]
BOUND_NAMES = {"zero_inflation": "k2", "flip": "k1", "process": "k3"}


def probability(value):
    return pytest.approx(value, rel=0, abs=1e-12)


def constant(value):
    return None if value is None else pytest.approx(value, rel=1e-9, abs=0)


def source_of(golden, regime, eps):
    chain = jv.VLMC.from_dict(golden["kernel"])
    if regime in ("process", "mixture"):
        kind = jv.ProcessContamination if regime == "process" else jv.KernelMixture
        return jv.Contaminated(chain, kind(eps, jv.VLMC.from_dict(golden["contaminant_kernel"])))
    noise = jv.Flip(eps, chain.num_symbols) if regime == "flip" else jv.ZeroInflation(eps)
    return jv.Contaminated(chain, noise)


def check_transitions(source, rows):
    for word, row in rows.items():
        joint = source.block_law(len(word) + 1)[tuple(symbols(word))]
        assert joint / joint.sum() == probability(row)


@pytest.mark.parametrize("name", MODELS)
def test_constants(name):
    golden = MODELS[name]
    chain = jv.VLMC.from_dict(golden["kernel"])
    found = theory.continuity(chain)
    other = theory.continuity(jv.VLMC.from_dict(golden["contaminant_kernel"]))
    assert chain.tree.height == golden["height"]
    assert (found.alpha, found.beta) == constant((golden["alpha"], golden["beta"]))
    assert found.beta_k == constant(golden["beta_k"])
    assert found.beta_star == constant(golden["beta_star_repaired"])
    assert found.printed_beta_star == constant(golden["beta_star_printed"])
    assert found.printed_valid == golden["printed_valid"]
    assert other.alpha == constant(golden["contaminant_alpha"])
    assert other.beta == constant(golden["contaminant_beta"])
    for k, contexts in golden["C_k"].items():
        assert theory.separation(chain, int(k)) == (tuple(contexts), probability(golden["D_k"][k]))
    for level, depth in golden["d_by_K"].items():
        assert theory.required_depth(chain, int(level)) == depth
    check_transitions(chain, golden["p_X"])


@pytest.mark.parametrize("regime", BOUND_NAMES)
@pytest.mark.parametrize("name", MODELS)
def test_observed_laws_gaps_bounds_and_windows(name, regime):
    golden = MODELS[name]["regimes"][regime]
    for case in golden["by_eps"]:
        source = source_of(MODELS[name], regime, case["eps"])
        check_transitions(source, case["p_Z"])
        for word, mass in case["mu_Z"].items():
            assert source.block_law(len(word))[tuple(symbols(word))] == probability(mass)
        assert theory.exact_gap(source).value == probability(case["sup_gap_len10"])
        for depth, window in case["population_window_by_d"].items():
            assert theory.population_window(source, max_depth=int(depth)) == probability(window)
        for choice, value in case[BOUND_NAMES[regime]].items():
            assert theory.gap_bound(source, beta_star=choice).value == constant(value)
        if regime == "process":
            mixture = source_of(MODELS[name], "mixture", case["eps"])
            check_transitions(mixture, case["kernel_mixture_p_Z"])
    critical, expected = theory.critical_eps(source, max_depth=5), golden["eps_critical_d5"]
    assert critical == (expected and pytest.approx(expected, rel=0, abs=1e-8))


def values_of(theorem, n):
    return {
        "d": theorem.d,
        "D_d": theorem.separation,
        "c1": theorem.c1,
        "eps_max": theorem.eps_max,
        "delta_lo": theorem.window.low,
        "delta_hi": theorem.window.high,
        "n0": theorem.n0,
        "kbar": theorem.kbar(n),
        "c2": theorem.c2,
        "c3": theorem.c3(n),
        "log_bound": theorem.log_bound(n),
        "n_bound_005": theorem.sample_size(0.05),
    }


@pytest.mark.parametrize(("number", "regime"), [("3_2", "zero_inflation"), ("3_5", "process")])
@pytest.mark.parametrize("name", MODELS)
def test_recovery_theorems(name, number, regime):
    golden = MODELS[name][f"theorem_{number}"]
    if golden is None:
        assert "2 symbols" in theory.recovery(source_of(MODELS[name], regime, 1e-6)).failures[0]
        return
    source, n = source_of(MODELS[name], regime, golden["eps"]), golden["n"]
    default = values_of(theory.recovery(source, golden["delta"]), n)
    assert default == constant(golden["corrected_with_repaired_beta_star"])
    theorem = theory.recovery(source, golden["delta"], beta_star=golden["beta_star"])
    assert values_of(theorem, n) == constant(golden["corrected"])
    printed = values_of(theorem, n) | theorem.as_printed(n)
    printed["n_bound_005"] = printed.pop("sample_size")
    assert printed == constant(golden["as_printed"])


@pytest.mark.parametrize("regime", BOUND_NAMES)
def test_two_negative_factors_break_the_printed_bound_and_not_the_repaired_one(regime):
    golden = EDGES["two_negative_factors"]
    source, eps = source_of(golden, regime, golden["eps"]), golden["eps"]
    found, gap = theory.continuity(source.chain), theory.exact_gap(source)
    assert found.beta_k == constant(golden["beta_k"])
    assert found.printed_beta_star == constant(golden["beta_star_printed"])
    first, floor = (2, 0.5) if regime == "process" else (1, 1)
    false = eps * (first + 4 * found.beta / min(floor, found.alpha * found.printed_beta_star))
    assert false == constant(golden[regime]["false_printed_bound"])
    assert gap.value == probability(golden[regime]["sup_gap_len10"])
    assert false < gap.value < theory.gap_bound(source).value
    assert theory.gap_bound(source).value == constant(golden[regime]["repaired_bound"])
    refused = theory.gap_bound(source, beta_star="printed")
    assert refused.value is None
    assert "every beta_k below 1" in refused.failures[0]


def test_a_leaf_that_equals_its_parent():
    golden = EDGES["zero_gap_leaf"]
    source = source_of(golden, golden["regime"], golden["eps"])
    assert theory.separation(source.chain, 1) == (tuple(golden["C_1"]), np.inf)
    assert theory.separation(source.chain, 2) == (tuple(golden["C_2"]), probability(golden["D_2"]))
    tree = theory.population_tree(source, golden["delta"], max_depth=golden["d"])
    assert written(tree) == sorted(golden["population_tree"])


def test_the_printed_depth_is_too_small():
    golden = EDGES["printed_depth_too_small"]
    source, level = source_of(golden, golden["regime"], golden["eps"]), golden["K"]
    chain, delta = source.chain, golden["delta"]
    assert theory.required_depth(chain, level, as_printed=True) == golden["d_printed"]
    assert theory.required_depth(chain, level) == golden["d_corrected"]
    separations = [theory.separation(chain, k).value for k in (3, 4)]
    assert separations == probability([golden["D_3"], golden["D_4"]])
    lost = theory.recovery(source, level=level, beta_star="printed").window.low
    assert [lost, separations[0] - lost] == constant(golden["printed_delta_window"])
    shallow, deep = (theory.population_tree(source, delta, max_depth=d) for d in (3, 4))
    assert written(shallow) == sorted(golden["population_tree_d3"])
    assert written(deep.truncate(level)) == written(chain.true_tree(level))
    assert written(chain.true_tree(level)) == golden["true_tree_truncated"]


@pytest.mark.parametrize("golden", GOLDEN["samples"])
def test_counts_give_each_samples_delta(golden):
    m = golden["alphabet_size"]
    counts = jv.count(symbols(golden["sample"]), m, golden["d"])
    for text, value in golden["Delta"].items():
        word = tuple(symbols(text).tolist())
        rows = np.array([counts.ragged[len(w)][counts.find(w)] for w in (word, word[1:])])
        own, parent = (rows + 1) / (rows.sum(axis=1, keepdims=True) + m)
        assert np.abs(own - parent).max() == probability(value)
