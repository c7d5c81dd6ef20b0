"""Every estimator against the frozen answers of VLMC, mixvlmc, BCT and g4l."""

import json
import math

import numpy as np
import pytest

import jaxvlmc as jv
from tests.examples import DATA, written

SYNTHETIC = ["synthetic_binary.txt", "synthetic_ternary.txt", "synthetic_sparse.txt"]
REAL = ["sars_cov_2.fasta", "gene_s.fasta", "bnrf1EB.fasta", "folha.txt"]
REAL += ["globalearthquake.txt", "OZrain.txt", "el_nino.txt", "pewee.txt"]


def close(expected):
    return pytest.approx(expected, rel=1e-8)


@pytest.fixture(params=SYNTHETIC + REAL)
def case(request):
    folder = DATA if request.param in SYNTHETIC else request.getfixturevalue("real_data")
    path = folder / request.param
    text = "".join(line for line in path.read_text().splitlines() if not line.startswith(">"))
    return text, json.loads(path.with_suffix(".answers.json").read_text())


def assert_counts(tree, counts, answer, field="counts"):
    found = dict(zip(map("".join, tree.contexts), counts.tolist(), strict=True))
    assert found == {entry["context"]: entry[field] for entry in answer["contexts"]}


def assert_equals_mixvlmc(fitted, answer):
    assert_counts(fitted.tree, fitted.counts, answer)
    for convention, expected in answer["loglik"].items():
        found = fitted.likelihood(convention)
        assert (found.value, found.parameters, found.positions) == close(tuple(expected.values()))
    assert fitted.stats["log_likelihood"] == close(answer["loglik"]["extended"]["value"])
    assert fitted.stats["bic"] == close(fitted.likelihood().bic)
    assert fitted.stats["cutoff"] == close(answer["cutoff"])


@pytest.mark.parametrize(("name", "cutoff"), [("default", None), ("cut5", 5)])
def test_kl_pruning_equals_vlmc_and_mixvlmc(case, name, cutoff):
    text, answers = case
    fitted, vlmc = jv.fit(text, jv.KLPruning(cutoff)), answers[f"VLMC_{name}"]
    assert_equals_mixvlmc(fitted, answers[f"mixvlmc_{name}"])
    own = fitted.likelihood("own")
    assert_counts(fitted.tree, own.counts, vlmc)
    assert (own.value, own.parameters, own.aic) == close((vlmc["loglik"], vlmc["df"], vlmc["AIC"]))


def test_the_tuned_tree_and_its_path_equal_mixvlmc(case):
    text, answers = case
    answer, path = answers["mixvlmc_tune_BIC"], jv.pruning_path(text)
    assert_equals_mixvlmc(jv.fit(text, jv.KLPruning("bic")), answer)
    names = ["cutoff", "nb_contexts", "loglikelihood", "AIC", "BIC"]
    expected = [[row[name] for name in names] for row in answer["path"]]
    np.testing.assert_allclose(path, expected, rtol=1e-8)


def test_bayes_equals_bct(case):
    text, answers = case
    fitted, answer = jv.fit(text, jv.Bayes(), max_depth=10), answers["BCT_map"]
    assert written(fitted.tree) == sorted(answer["contexts"])
    assert fitted.stats["log_evidence"] == close(answer["ctw_log_evidence"])
    pairs = {"posterior": "posterior", "log_likelihood": "max_log_lik", "aic": "AIC", "bic": "BIC"}
    for ours, theirs in pairs.items():
        assert fitted.stats[ours] == close(answer["results"][theirs])
    assert fitted.likelihood().bic == close(fitted.stats["bic"])
    for (_, probability), top in zip(
        fitted.posterior.top(3), answers["BCT_top3"]["trees"], strict=True
    ):
        assert probability == close(top["results"]["posterior"])
        tree = jv.ContextTree(top["contexts"], fitted.model.alphabet)  # trees can tie
        assert math.exp(fitted.posterior.log_prob(tree)) == close(probability)


def test_bic_equals_pypi_vlmc(case):
    text, answers = case
    fitted = jv.fit(text, max_depth=10)
    assert_counts(fitted.tree, fitted.counts, answers["pyvlmc_bic"])


def test_the_smallest_maximizer_has_the_candidates_of_g4l(real_data):
    texts = [list(text) for text in (real_data / "folha_by_text.txt").read_text().split()]
    theirs = json.loads((real_data / "folha.answers.json").read_text())["g4l_smc"]["champions"]
    ours = jv.pruning_path(texts, jv.SmallestMaximizer(2), max_depth=4)
    pasts = {"".join(text[t - 4 : t]) for text in texts for t in range(4, len(text))}
    words = {word[k:] for word in pasts for k in range(5)}
    for tree, champion in zip(ours.tree, theirs, strict=True):
        assert sorted(words.intersection(written(tree))) == sorted(champion["contexts"])
    # g4l counts the root's symbols one position early, which changes only the last likelihood.
    assert list(ours.log_likelihood[:-1]) == close([tree["loglik"] for tree in theirs[:-1]])
    assert list(ours.cutoff[:-1]) == pytest.approx([tree["c"] for tree in theirs[:-1]], abs=0.01)
