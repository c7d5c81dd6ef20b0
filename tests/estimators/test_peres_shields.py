import json

import jax
import numpy as np
import pytest

import jaxvlmc as jv
from tests.examples import DATA, random_chain
from tests.oracles import estimators as oracle

CASES = json.loads((DATA / "peres_shields.json").read_text())["cases"]
STRONG = jv.VLMC.from_dict({"1": [0.9, 0.1], "10": [0.1, 0.9], "00": [0.85, 0.15]})


def kept_nodes(x, m, max_depth, exponent, order):
    table = dict(oracle.counts(x, m, max_depth, aligned=True))
    threshold, kept = table[()].sum() ** exponent, {()}
    for u in sorted(table.keys() - {()}, key=len):
        law = table[u[1:]] / table[u[1:]].sum()
        below = [table[v] for v in table if len(v) <= order and v[-len(u) :] == u]
        if u[1:] in kept and any(abs(v - v.sum() * law).max() >= threshold for v in below):
            kept.add(u)
    return kept


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['data']}-{case['sample_size']}")
def test_the_peer_s_answers(case, request):
    name = case["data"].removeprefix("real/")
    folder = DATA if name == case["data"] else request.getfixturevalue("real_data")
    depth = int(case["call"].split("max_depth=")[1].split(",")[0])
    fitted = jv.fit((folder / name).read_text().split(), jv.PeresShields(), max_depth=depth)
    rows = dict(zip(map("".join, fitted.tree.contexts), fitted.counts.tolist(), strict=True))
    assert rows == {entry["context"]: entry["counts"] for entry in case["contexts"]}
    for entry in case["contexts"]:
        np.testing.assert_allclose(fitted.model.to_dict()[entry["context"]], entry["law"])
    assert fitted.stats["positions_used"] == case["sample_size"]
    assert fitted.stats["max_order"] == case["effective_max_depth"]
    assert fitted.stats["log_likelihood"] == pytest.approx(fitted.likelihood("aligned").value)


@pytest.mark.parametrize("seed", range(8))
def test_each_storage_follows_the_definition(seed):
    rng, m, order = np.random.default_rng(seed), 2 + seed % 2, 2 + seed % 3
    x = np.resize(rng.integers(m, size=11), 400)  # a noisy cycle, with deep and sharp contexts
    x = np.where(rng.random(400) < 0.1, rng.integers(-1, m, size=400), x)
    expected = kept_nodes(x, m, 4, 0.52, order)
    dense = jv.Counts(tuple(map(np.asarray, jv.count(x, m, 4).ragged)))
    for counts in (dense, jv.count(x, m, 4, sparse=True)):
        tree = jv.estimate(counts, jv.PeresShields(0.52, order)).tree
        assert tree.inner.union(tree.words) == expected


def test_a_node_is_kept_for_a_descendant_alone():
    x = np.resize([0, 0, 1, 1], 8000)  # the last symbol says nothing, and the last two say all
    assert len(jv.fit(x, jv.PeresShields()).tree) == 4
    assert len(jv.fit(x[:1600], jv.PeresShields()).tree) == 1


def test_weights_count_as_copies_and_holes_are_skipped():
    rng = np.random.default_rng(0)
    rows = [np.where(rng.random(900) < 0.05, None, np.resize([0, 0, 1], 900)) for _ in range(2)]
    weighted = jv.fit(rows, jv.PeresShields(), weights=[3, 1])
    copied = jv.fit([rows[0]] * 3 + [rows[1]], jv.PeresShields())
    assert weighted.tree.inner == copied.tree.inner == {(), (0,)}
    np.testing.assert_array_equal(weighted.counts, copied.counts)


@pytest.mark.slow
def test_a_study_sets_the_order_by_each_length():
    options = {"replicates": 8, "max_depth": 4, "key": jax.random.key(0)}
    result = jv.study(STRONG, jv.PeresShields(), length=[1500, 50_000], **options)
    assert np.reshape(result.recovered, (2, 8)).mean(axis=1).tolist() == [0, 1]
    x = random_chain(3, 3, 3).sample(3000, key=jax.random.key(1))
    rule = jv.PeresShields(0.5, 3)
    assert jv.estimate(jv.count(x, 3, 3), rule).tree == jv.fit(np.asarray(x), rule).tree


@pytest.mark.parametrize("options", [{"exponent": 0.3}, {"max_order": -1}, {"max_order": 101}])
def test_mistakes(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        jv.PeresShields(**options)
