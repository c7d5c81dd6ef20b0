import itertools
import json

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

import jaxvlmc as jv
from tests.examples import BINARY_Y, COMB3, DATA, NO_11, random_chain

DVSTAR = json.loads((DATA / "distance_dvstar.json").read_text())
PST = json.loads((DATA / "distance_pst.json").read_text())
SIDES = ("first", "second")


def reordered(chain, labels):
    columns = [chain.alphabet.symbol(label) for label in labels]
    return jv.VLMC(jv.ContextTree(chain.tree.contexts, labels), chain.probs[:, columns])


def write_model(path, counts, labels):
    """A model file that lists these nodes. Their counts are in the order ACGT."""
    rows = {word: [row["ACGT".index(label)] for label in labels] for word, row in counts.items()}
    entries = [{"context": word, "probs": [0.25] * 4, "counts": row} for word, row in rows.items()]
    path.write_text(json.dumps({"format": 1, "alphabet": list(labels), "contexts": entries}))
    return path


def check_dvstar(models, tolerance):
    for metric, name in (("dvstar", "dvstar"), ("dvstar-penalized", "penalized")):
        assert jv.distances(models, metric)[0, 1] == pytest.approx(DVSTAR[name], abs=tolerance)


def test_dvstar_s_answers_from_files_fits_and_laws(tmp_path):
    orders = dict(zip(SIDES, ("ACGT", "GATC"), strict=True))
    check_dvstar([write_model(tmp_path / s, DVSTAR[s], orders[s]) for s in SIDES], 1e-12)
    fits, chains = [], []
    for side, line in zip(SIDES, (DATA / "dna_pair.txt").read_text().split(), strict=True):
        laws = {word: (np.array(c) + 1) / (sum(c) + 4) for word, c in DVSTAR[side].items()}
        chains.append(reordered(jv.VLMC.from_dict(laws, "ACGT"), orders[side]))
        fits.append(jv.Fit(chains[-1], np.zeros(0), {}, data=jv.fit(line).data))
    check_dvstar(fits, 1e-12)
    check_dvstar(chains, 1e-12)


def test_dvstar_of_fits_their_files_and_their_chains_nearly_agree(tmp_path):
    fits = [jv.fit(line) for line in (DATA / "dna_pair.txt").read_text().split()]
    files = [tmp_path / side for side in SIDES]
    for path, fitted in zip(files, fits, strict=True):
        path.write_text(json.dumps(fitted.document()))
    expected = jv.distances(fits, "dvstar")
    for models in (files, [fitted.model for fitted in fits]):
        np.testing.assert_allclose(jv.distances(models, "dvstar"), expected, atol=0.003)


def test_dvstar_of_equal_models_and_of_those_without_memory():
    coins = [jv.VLMC.from_dict({"": [p, 1 - p]}) for p in (0.5, 0.5, 0.2)]
    assert jv.distances([*coins, COMB3], "dvstar")[0].tolist() == [0, 0, 1, 1]
    assert jv.distances([*coins, COMB3], "dvstar-penalized")[0].tolist() == [0, 0, 0.75, 1]
    assert jv.distances([COMB3, COMB3], "dvstar")[0, 1] == 0


def mean_log_ratio(p, q, length):
    """What PST's `pdist` estimates. Its sequences start at the root."""
    law, total = {"": 1.0}, 0
    for _ in range(length):
        total += sum(mass * p[past] @ np.log(p[past] / q[past]) for past, mass in law.items())
        before, law = law, {}
        for (past, mass), a in itertools.product(before.items(), range(3)):
            after = f"{past}{a}"[-2:]
            law[after] = law.get(after, 0) + mass * p[past][a]
    return total / length


def test_kl_is_the_limit_of_pst_s_distance():
    nodes, chains = [], []
    for side, line in zip(SIDES, (DATA / "pair_different.txt").read_text().split(), strict=True):
        names = [entry["context"] for entry in PST[side]]
        counts = jv.count(list(map(int, line)), 3, 2, sparse=True)
        rows = counts.look_up([tuple(map(int, name)) for name in names])
        nodes.append(laws := dict(zip(names, rows / rows.sum(axis=1, keepdims=True), strict=True)))
        np.testing.assert_allclose(list(laws.values()), [entry["law"] for entry in PST[side]])
        chains.append(jv.VLMC.from_dict({k: v for k, v in laws.items() if len(k) == 2}))
        start = (DATA / "pair_different.txt").read_text()[:20]
        predicted = np.prod([laws[start[:t][-2:]][int(start[t])] for t in range(20)])
        assert predicted == pytest.approx(PST["predict"][side], rel=1e-9, abs=0)

    def symmetric(length):
        return (mean_log_ratio(*nodes, length) + mean_log_ratio(*nodes[::-1], length)) / 2

    for value, name in ((mean_log_ratio(*nodes, 20), "pdist"), (symmetric(20), "pdist_symmetric")):
        assert abs(value - PST[name]["mean"]) < 2 * PST[name]["standard_error"]
    distance = jv.distances(chains)[0, 1]
    assert distance == pytest.approx(2 * symmetric(120) - symmetric(60), abs=1e-10)
    exact = PST["exact"]["kl_rate"] + PST["exact"]["kl_rate_reversed"]
    assert distance == pytest.approx(exact / 2, abs=1e-10)


@pytest.mark.parametrize("metric", ["kl", "dvstar"])
def test_scipy_clusters_the_matrix_whatever_the_order_of_labels(metric):
    rng, models = np.random.default_rng(0), {}
    for family, member in itertools.product(range(2), range(3)):
        chain = random_chain(family, 3, 3, complete=False)
        logits = chain.log_probs + rng.normal(0, 0.05, chain.probs.shape)
        models[family, member] = reordered(
            jv.VLMC.from_logits(chain.tree, logits), rng.permutation(3)
        )
    groups = fcluster(linkage(squareform(jv.distances(models, metric)), "average"), 2, "maxclust")
    assert len(set(groups[:3])) == len(set(groups[3:])) == 1 and groups[0] != groups[3]


def test_kl_is_infinite_where_one_chain_forbids_what_the_other_does():
    assert jv.distances([NO_11, BINARY_Y, NO_11])[0].tolist() == [0, np.inf, 0]


@pytest.mark.parametrize(
    ("models", "metric", "message"),
    [
        ([COMB3, jv.fit("abbab")], "kl", "Model 2: Its alphabet is a, b, but .* is 0, 1"),
        ({"x": COMB3, "y": random_chain(0, 3, 1)}, "dvstar", "Model y: Its alphabet"),
        ([COMB3, COMB3.tree], "kl", "Model 2: It must be a chain"),
        ([jv.VLMC.from_dict({"0": [1, 0], "1": [0, 1]})], "kl", "Model 1: .* stationary law"),
        (COMB3, "kl", "a list of chains"),
        ([], "kl", "at least 1"),
        ([COMB3] * 2001, "kl", "at most 2,000"),
        ([COMB3], "l2", "not one of kl, dvstar"),
    ],
)
def test_mistakes(models, metric, message):
    with pytest.raises(ValueError, match=message):
        jv.distances(models, metric)
