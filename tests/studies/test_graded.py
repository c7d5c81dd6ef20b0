"""Metrics, random truths and deep studies, against `fit` on the same samples."""

import jax
import numpy as np
import pytest
from scipy import stats

import jaxvlmc as jv
from jaxvlmc.studies.tables import as_latex, as_markdown
from tests.chains.test_divergence import by_blocks
from tests.examples import COMB3, TERNARY

KEY = jax.random.key(3)
NOISY = jv.Contaminated(COMB3, jv.Flip(0.05))


class AIC(jv.AbstractPruning):
    def combine(self, counts, total):
        profit = total - (counts.num_symbols - 1) ** 2
        return profit > 0, counts.xp.maximum(profit, 0)


class Strict(jv.AbstractEstimator):
    name = "strict"
    factor: float

    def select(self, counts):
        return jv.BIC(self.factor).select(counts)


def zero_share(estimate, source):
    return estimate.counts.ragged[0][0, 0] / 400 - source.noise.eps


@pytest.fixture(scope="module")
def graded():
    sizes = {"length": [100, 400, 1600, 6400], "replicates": 40, "max_depth": 4}
    metrics = ["tree_distance", "kl_rate", zero_share]
    return jv.study(NOISY, [AIC(), Strict(1.5)], **sizes, metrics=metrics, key=KEY)


def test_metrics_and_rules_of_ones_own_equal_refits(graded):
    assert [cell.method for cell in graded.cells[::4]] == ["AIC", "strict"]
    for i in range(6):
        z = np.asarray(NOISY.sample(400, key=jax.random.fold_in(KEY, i)))
        for place, rule in enumerate([AIC(), Strict(1.5)]):
            fitted = jv.fit(z, rule, max_depth=4)
            found = {name: values[place, 1, i] for name, values in graded.metrics.items()}
            assert found == {
                "tree_distance": len(fitted.tree.inner ^ COMB3.tree.inner),
                "kl_rate": pytest.approx(by_blocks(COMB3, fitted.model), rel=1e-4),
                "zero_share": pytest.approx((z == 0).mean() - 0.05),
            }


def test_means_and_their_intervals_are_in_every_table(graded):
    values, row = graded.metrics["kl_rate"][1, 2].astype(float), graded.to_frame().iloc[6]
    interval = stats.ttest_1samp(values, 0).confidence_interval()
    found = (row.mean_kl_rate, row.kl_rate_low, row.kl_rate_high)
    assert found == pytest.approx((values.mean(), *interval))
    for table in (str(graded), graded.to_markdown(), graded.to_latex()):
        assert f"{values.mean():.3g} ({interval.low:.3g} to {interval.high:.3g})" in table


def test_labels_stay_text_in_tables():
    table = [["method", "95%"], [r"<b>a|b</b> $x_1$ \input", "[*]\n"]]
    assert as_markdown(table).splitlines()[2] == (
        "| &#60;b&#62;a&#124;b&#60;/b&#62; &#36;x&#95;1&#36; &#92;input | &#91;&#42;&#93;&#92;n |"
    )
    assert as_latex(table).splitlines()[4] == (
        r"\textless{}b\textgreater{}a\textbar{}b\textless{}/b\textgreater{} \$x\_1\$ "
        r"\textbackslash{}input & {[}{*}]\textbackslash{}n \\"
    )


@pytest.mark.slow
def test_the_required_length_is_where_recovery_reaches_the_rate():
    def run(length):
        return jv.study(COMB3, jv.BIC(), length=length, replicates=3000, max_depth=4, key=KEY)

    coarse = run([200, 400, 800, 1600, 3200])
    length, low, high = coarse.required_length(0.8)
    assert low < length < high <= 4 * low
    assert run(round(length)).recovered.mean() == pytest.approx(0.8, abs=0.05)
    assert coarse.required_length(0.0001)[:2] == (200, 0)
    assert coarse.required_length(1).high == np.inf
    with pytest.raises(ValueError, match="a study of several"):
        run(200).required_length()


def test_required_lengths_have_the_axes_of_the_study(graded):
    assert graded.required_length(0.5).length.shape == (2,)


def random_source(key):
    return jv.Contaminated(jv.random_chain(3, 3, 0.6, 2.0, key=key), jv.Flip(0.02, 3))


@pytest.mark.slow
def test_each_replicate_may_have_its_own_truth(tmp_path):
    sizes = {"length": 900, "replicates": 30, "max_depth": 3, "key": KEY}
    settings = sizes | {"metrics": ["tree_distance", "kl_rate"], "out": tmp_path}
    result = jv.study(random_source, jv.BIC(), **settings)
    (cell,) = jv.load_study(tmp_path).cells
    assert cell.eps == 0.02 and 0 < cell.recovered.sum() < 30
    for i in range(30):
        source_key, sample_key = jax.random.split(jax.random.fold_in(KEY, i))
        source = random_source(source_key)
        truth, z = source.chain.to_vlmc(), source.sample(900, key=sample_key)
        fitted = jv.fit(z, max_depth=3, alphabet=3)
        assert (cell.tree(i), cell.true_tree(i)) == (fitted.tree, truth.tree)
        assert cell.overestimated[i] == bool(fitted.tree.inner - truth.tree.inner)
        assert cell.metrics["tree_distance"][i] == len(fitted.tree.inner ^ truth.tree.inner)
        assert cell.metrics["kl_rate"][i] == pytest.approx(by_blocks(truth, fitted.model, 3), 1e-3)
    assert jv.study(random_source, jv.BIC(), **settings).document() == result.document()
    with pytest.raises(ValueError, match="now give other samples"):
        jv.study(lambda key: jv.random_chain(3, 3, key=key), jv.BIC(), **settings)
    with pytest.raises(ValueError, match="did not fit"):
        jv.study(lambda key: jv.random_chain(2, 3, key=key, max_contexts=2), jv.BIC(), **sizes)


@pytest.mark.slow
def test_the_error_in_eps():
    sizes = {"length": 50_000, "replicates": 3, "max_depth": 4}
    rules = [jv.NoiseAware("flip"), jv.BIC()]
    result = jv.study(NOISY, rules, **sizes, metrics="eps_error", key=KEY)
    aware, plain = result.metrics["eps_error"]
    np.testing.assert_allclose(aware, abs(result.cells[0].stats["eps"] - 0.05), atol=1e-7)
    assert np.isnan(plain).all()
    assert result.document()["cells"][1]["mean_eps_error"] is None


@pytest.mark.slow
def test_a_deep_study_finds_what_fit_finds():
    rules, lengths = [jv.BIC(), jv.BIC(0.2), jv.KLPruning(min_count=8)], [2500, 333]
    sizes = {"length": lengths, "replicates": 5, "max_depth": 16}
    result = jv.study(TERNARY, rules, **sizes, metrics="kl_rate", key=KEY, chunk_size=2)
    assert result.num_contexts.max() > 100
    for cell in result.cells:
        for i in range(5):
            x = TERNARY.sample(cell.length, key=jax.random.fold_in(KEY, i))
            fitted = jv.fit(x, rules[cell.estimator], max_depth=16)
            assert cell.tree(i) == fitted.tree
            expected = jv.kl_rate(TERNARY, fitted.model)
            assert cell.metrics["kl_rate"][i] == pytest.approx(expected, rel=1e-3)
