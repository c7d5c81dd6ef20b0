import numpy as np
import pytest

import jaxvlmc as jv
from tests.examples import DATA, written
from tests.oracles import estimators as oracle

TEXT = (DATA / "synthetic_ternary.txt").read_text().strip()


@pytest.mark.parametrize("m", [2, 3])
def test_equals_the_definition(m):
    rng = np.random.default_rng(m)
    for _ in range(30):
        x = np.where(rng.random(80) < 0.05, -1, rng.integers(m, size=80))
        cutoff, min_count = rng.choice([0, 0.5, 1, 2]), int(rng.integers(1, 5))
        kept = oracle.kl_nodes(x, m, 4, cutoff, min_count)
        contexts = {w for w in kept if any((older, *w) not in kept for older in range(m))}
        found = jv.estimate(jv.count(x, m, 4), jv.KLPruning(cutoff, min_count))
        assert set(found.tree.words) == contexts
        assert found.num_contexts == len(contexts)


def test_a_cutoff_equal_to_a_gain_drops_the_node():
    gain = 4 * np.log(2)  # of the context 0, which is always followed by 1
    assert written(jv.fit("01" * 4, jv.KLPruning(gain * 0.999), max_depth=1).tree) == ["", "0"]
    assert written(jv.fit("01" * 4, jv.KLPruning(gain), max_depth=1).tree) == [""]


def test_each_row_of_the_path_is_the_fit_at_its_cutoff():
    for row in jv.pruning_path(TEXT, max_depth=6).iloc[::-4].itertuples():
        assert len(jv.fit(TEXT, jv.KLPruning(row.cutoff), max_depth=6).tree) == row.contexts


@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_tuning_takes_the_best_row_of_the_path(criterion):
    path = jv.pruning_path(TEXT, jv.KLPruning(criterion), max_depth=6)
    best, fitted = (
        path.loc[path[criterion].idxmin()],
        jv.fit(TEXT, jv.KLPruning(criterion), max_depth=6),
    )
    assert (len(fitted.tree), fitted.stats["cutoff"]) == pytest.approx((best.contexts, best.cutoff))


def test_alpha_sets_the_default_cutoff():
    fitted = jv.fit(TEXT, jv.KLPruning(alpha=0.001), max_depth=3)
    assert fitted.stats["cutoff"] == pytest.approx(np.log(1000))  # chi-squared with 2 degrees


def test_bad_input():
    with pytest.raises(ValueError, match="'mdl'"):
        jv.KLPruning("mdl")
    with pytest.raises(ValueError, match="Only KLPruning and SmallestMaximizer"):
        jv.pruning_path("0101", jv.BIC())
