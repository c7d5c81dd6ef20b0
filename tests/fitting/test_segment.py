import json

import numpy as np
import pytest
from scipy.special import logsumexp

import jaxvlmc as jv
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.fitting.changes.evidence import Evidence
from tests.examples import DATA
from tests.oracles import changes as oracle

ANSWERS = json.loads((DATA / "change_points.json").read_text())


@pytest.fixture(params=ANSWERS["cases"], ids=lambda case: case["data"])
def case(request):
    name = request.param["data"].removeprefix("real/")
    folder = request.getfixturevalue("real_data") if "real/" in request.param["data"] else DATA
    return request.param | {"dataset": jv.io.read_sequences(folder / name)}


def blocks(seed, *parts):
    """Independent symbols, for each pair of a length and a law."""
    rng = np.random.default_rng(seed)
    return np.concatenate([rng.choice(len(law), length, p=law) for length, law in parts])


def test_evidence_matches_bct(case):
    x, depth = case["dataset"].joined(), case["depth"]
    n, m = len(x) - 1, len(case["dataset"].alphabet)
    evidence = Evidence(x, np.arange(depth, n), m, depth, None)
    values = case["segments"]["values"]
    starts, stops = (np.array([v[end] - depth for v in values]) for end in ("start", "stop"))
    found = np.diagonal(evidence.table(starts, stops))
    np.testing.assert_allclose(found, [v["log_evidence"] for v in values], rtol=1e-10)
    if "single" in case:  # BCT's one-cut posterior has a prior of its own
        cuts = np.array(case["single"]["cut"])
        found = evidence.table(np.array([0]), cuts - depth)[0]
        found += evidence.table(cuts - depth, np.array([n - depth]))[:, 0]
        found += np.log((cuts - depth + 1) * (n - cuts + 1))
        np.testing.assert_allclose(found, case["single"]["value"], rtol=1e-10)


def test_the_posterior_matches_the_exact_one_and_bct_s_sampler(case):
    found = jv.segment(case["dataset"], max_depth=case["depth"], max_changes=case["max_changes"])
    exact, is_exact = case["exact"], len(case["dataset"].joined()) < 4000
    assert found.cuts == exact["best_cuts_by_number"][np.argmax(exact["posterior_number"])]
    assert found.exact == is_exact
    np.testing.assert_allclose(found.posterior_number, exact["posterior_number"], atol=0.01)
    if is_exact:
        np.testing.assert_allclose(found.log_evidence, exact["log_evidence_by_number"], rtol=1e-12)
        best = [found.best_cuts(number) for number in range(case["max_changes"] + 1)]
        assert best == exact["best_cuts_by_number"]
        assert [found.marginal(j).argmax() for j in (0, 1)] == exact["marginal_modes"]
        sampled = case["mcmc"]["posterior_number"]
        np.testing.assert_allclose(found.posterior_number, sampled, atol=0.05)


@pytest.mark.slow
def test_phage_lambda_and_one_cut_in_sv40(real_data):
    answer = ANSWERS["lambda"]
    found = jv.segment(jv.io.read_sequences(real_data / "enterophage.fasta"), max_depth=10)
    assert found.cuts == answer["grid_312"]["cuts"]
    assert found.log_evidence[0] == pytest.approx(answer["log_evidence_no_cut"], abs=0.005)
    interval = answer["third_cut_given_neighbours"]["interval_95"]
    np.testing.assert_allclose(found.intervals()[2], interval, atol=10)
    sv40 = jv.io.read_sequences(real_data / "simian_40.fasta")
    assert jv.segment(sv40, max_depth=10, max_changes=1).cuts == [ANSWERS["sv40_one_cut"]["cut"]]


def test_records_and_holes_against_enumeration():
    records = ["000?0000", "00?0012121?", "2", "12121?21212"]
    data = Dataset.of([[None if c == "?" else c for c in record] for record in records])
    starts = np.cumsum([0, *map(len, records)])
    places = [
        (r, t) for r, text in enumerate(records) for t in range(2, len(text)) if text[t] != "?"
    ]
    positions = np.array([starts[r] + t for r, t in places])
    times = positions + [r for r, _ in places]
    positions[np.diff([r for r, _ in places], prepend=0) > 0] = starts[[1, 3]]  # between records
    joints = oracle.log_joints(data.joined(), times, 3, 2, 0.6, 3)
    found = jv.segment(data, max_depth=2, max_changes=3, beta=0.6, min_bayes_factor=0)

    by_number = [logsumexp([v for c, v in joints.items() if len(c) == k]) for k in range(4)]
    np.testing.assert_allclose(found.log_evidence, by_number, rtol=1e-12)
    best = max((c for c in joints if len(c) == np.argmax(by_number)), key=joints.get)
    assert best and found.cuts == positions[list(best)].tolist()
    anywhere, first = np.zeros(starts[-1]), np.zeros(starts[-1])
    for cuts, value in joints.items():
        anywhere[positions[list(cuts)]] += np.exp(value - logsumexp(by_number))
        if len(cuts) == len(best):
            first[positions[cuts[0]]] += np.exp(value - by_number[len(best)])
    np.testing.assert_allclose(found.marginal(), anywhere, atol=1e-12)
    np.testing.assert_allclose(found.marginal(0), first, atol=1e-12)
    ends = np.searchsorted(np.cumsum(first), [0.1, 0.9])
    assert found.intervals(0.8)[0] == (min(ends[0], found.cuts[0]), max(ends[1], found.cuts[0]))
    row = found.to_frame().iloc[1]
    assert starts[int(row.record) - 1] + row.offset == found.cuts[0]


@pytest.mark.parametrize(("m", "depth"), [(1, 2), (2, 12), (5, 3), (40, 2)])
def test_tables_and_windows_against_a_recursion(m, depth):
    rng = np.random.default_rng(m)
    x = np.minimum(rng.geometric(0.7 if m == 2 else 0.2, 1500) - 1, m - 1)
    x[rng.random(len(x)) < 0.03] = jv.MISSING
    times = depth + np.flatnonzero(x[depth:] >= 0)
    evidence = Evidence(x, times, m, depth, np.array(0.7))
    starts, stops = (np.sort(rng.choice(len(times), size, replace=False)) for size in (150, 600))
    table = evidence.table(starts, stops)
    for i, j in zip(rng.integers(150, size=5), rng.integers(600, size=5), strict=True):
        expected = oracle.log_evidence(x, times[starts[i] : stops[j]], m, depth, 0.7)
        assert table[i, j] == pytest.approx(expected, abs=1e-8)
    expected = [oracle.log_evidence(x, times[a : a + 400], m, 1, 0.7) for a in range(0, 1500, 400)]
    np.testing.assert_allclose(evidence.windows(400, 1), expected, atol=1e-8)


def test_the_grid_settles_near_the_exact_posterior():
    x = blocks(0, (500, [0.5, 0.5]), (300, [0.62, 0.38]), (700, [0.47, 0.53]))
    exact, grid = (jv.segment(x, max_depth=1, max_changes=4, max_candidates=k) for k in (1500, 900))
    assert exact.exact and not grid.exact and grid.error <= 0.005
    np.testing.assert_allclose(grid.posterior_number, exact.posterior_number, atol=0.03)
    np.testing.assert_allclose(grid.marginal().cumsum(), exact.marginal().cumsum(), atol=0.06)


def test_a_segment_far_shorter_than_the_grid_s_step_is_found():
    even = [0.25] * 4
    x = blocks(1, (123_456, even), (60, [1, 0, 0, 0]), (200_000, even))
    np.testing.assert_allclose(jv.segment(x, max_depth=1).cuts, [123_456, 123_516], atol=12)


def test_the_default_limit_rises_and_a_given_one_is_reported():
    x = np.arange(14 * 40) // 40 % 3
    assert jv.segment(x, max_depth=0).cuts == list(range(40, 560, 40))
    assert "reaches its limit" in repr(jv.segment(x, max_depth=0, max_changes=3))


def test_a_full_grid_is_reported():
    x = blocks(2, *[(1500, [0.5, 0.5]), (1500, [0.6, 0.4])] * 4)
    found = jv.segment(x, max_depth=0, max_candidates=300)
    assert found.document()["error"] is None
    assert "Raise max_candidates" in repr(found)


def test_each_segment_is_fitted_with_contexts_that_reach_back():
    x = np.r_[np.resize([0, 1], 101), np.resize([0, 0, 1], 200)]
    found = jv.segment(x, max_depth=3)
    (cut,) = found.cuts
    assert abs(cut - 101) <= 2 and found.bounds == [(0, cut), (cut, 301)]
    assert [each.stats["positions_used"] for each in found.fits] == [cut - 3, 301 - cut]
    assert [each.tree.height for each in found.fits] == [1, 2]


def test_a_change_between_records_is_cut_at_the_start_of_one():
    found = jv.segment({"a": "01" * 30, "b": "10" * 20, "c": "001" * 20}, max_depth=3)
    assert found.cuts == [100]
    assert found.to_frame().loc[1, ["record", "offset"]].tolist() == ["c", 0]


@pytest.mark.parametrize("law", [[0.5, 0.5], [0.95, 0.05], [0.1, 0.2, 0.3, 0.4]])
def test_steady_sequences_are_seldom_cut(law):
    found = [jv.segment(blocks(seed, (60, law)), max_depth=2).cuts for seed in range(100)]
    assert sum(map(bool, found)) <= 7


def test_weak_evidence_makes_no_cut_unless_asked_and_leaves_the_posterior():
    found, asked = (jv.segment("0000011111", max_depth=0, min_bayes_factor=k) for k in (1000, 0))
    assert (found.cuts, found.best_cuts(1), asked.cuts) == ([], [5], [5])
    np.testing.assert_array_equal(found.posterior_number, asked.posterior_number)
    assert found.log_bayes_factor <= np.ptp(found.log_evidence[:2])
    assert "no cut is made" in repr(found)


@pytest.mark.parametrize("x", ["0", "01", "011", "0110", "01101", "0" * 50])
def test_the_shortest_and_plainest_data_get_no_cut(x):
    found = jv.segment(x, max_depth=0)
    assert found.cuts == [] and found.posterior_number.sum() == pytest.approx(1)
    assert len(found.marginal()) == len(x) and len(found.to_frame()) == 1


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (Dataset.of(["0101", "0011"], weights=[2, 1]), {}, "weighted record"),
        ("0101", {"max_depth": 4}, "Lower max_depth"),
        ("0101", {"max_changes": 101}, "max_changes must be at most 100"),
        ("0101", {"max_candidates": 10**5}, "max_candidates"),
        ("01" * 100, {"max_depth": 101}, "at most 100"),
        (np.arange(300), {}, "number of symbols must be at most 256"),
        (np.arange(10**5) % 250, {"max_depth": 100}, "limit for change points"),
    ],
)
def test_mistakes(data, options, message):
    with pytest.raises(ValueError, match=message):
        jv.segment(data, **options)
