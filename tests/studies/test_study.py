import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jaxvlmc as jv
from jaxvlmc.base.devices import on_cpu
from jaxvlmc.machines.machine import draw_index
from jaxvlmc.studies.truths import label_sources
from tests.examples import COMB3, TERNARY, random_chain

KEY = jax.random.key(7)
NOISY = jv.Contaminated(COMB3, jv.ZeroInflation(0.1))
RULES = {"low": jv.Threshold(0.08), "bic": jv.BIC(), "high": jv.Threshold(0.2)}
SETTINGS = {"length": [803, 301], "replicates": 21, "max_depth": 4, "key": KEY}


@pytest.fixture(scope="module")
def sweep():
    return jv.study([NOISY, jv.Contaminated(COMB3, jv.ZeroInflation(0))], RULES, **SETTINGS)


def test_each_replicate_is_the_estimate_from_its_own_sample(sweep):
    truth = COMB3.tree.inner
    for name, rule in RULES.items():
        for column, length in enumerate(SETTINGS["length"]):
            for i in range(21):
                z = NOISY.sample(length, key=jax.random.fold_in(KEY, i))
                tree = jv.estimate(jv.count(z, 2, 4), rule).tree
                assert sweep[name].cells[column].tree(i) == tree
                assert sweep.recovered[name][0, column, i] == (tree.inner == truth)
                assert sweep.overestimated[name][0, column, i] == bool(tree.inner - truth)
                assert sweep.underestimated[name][0, column, i] == bool(truth - tree.inner)
                assert sweep.num_contexts[name][0, column, i] == len(tree)


def test_chunks_and_companions_change_nothing(sweep):
    alone = jv.study(NOISY, jv.BIC(), **SETTINGS | {"length": 803}, chunk_size=4)
    assert alone.recovered.shape == (21,)
    np.testing.assert_array_equal(alone.cells[0].trees, sweep["bic"].cells[0].trees)


def test_the_table(sweep):
    frame = sweep.to_frame()
    assert len(frame) == 12
    row = frame.query("method == 'bic' and eps == 0.1 and length == 803").iloc[0]
    hits = int(sweep.recovered["bic"][0, 0].sum())
    assert 0 < row.num_recovered == hits < 21
    exact = stats.binomtest(hits, 21).proportion_ci()
    assert (row.recovery_low, row.recovery_high) == pytest.approx(tuple(exact))
    assert sweep.interval()["bic"][0, 0] == pytest.approx(tuple(exact))
    assert len(str(sweep).splitlines()) == 14


def test_the_most_frequent_trees(sweep):
    cell = sweep["bic"].cells[0]
    top = cell.top_trees(99)
    trees = [cell.tree(i) for i in range(21)]
    assert dict(top) == {tree: trees.count(tree) for tree in trees}
    assert [times for _, times in top] == sorted((times for _, times in top), reverse=True)


@pytest.mark.skipif(not on_cpu(), reason="an accelerator's lanes follow the size of the study")
def test_other_levels_lengths_replicates_and_trees_compile_nothing(sweep):
    rules, compiled = RULES | {"low": jv.Threshold(0.11)}, []
    others = [
        (jv.Contaminated(COMB3, jv.ZeroInflation(0.3)), {}),
        (jv.Contaminated(random_chain(3, 2, 4), jv.ZeroInflation(0.1)), {"replicates": 1000}),
        (NOISY, {"length": [20, 100_000], "replicates": 3}),
    ]
    listener = lambda event, seconds, **_: compiled.append(event)  # noqa: E731
    jax.monitoring.register_event_duration_secs_listener(listener)
    for source, changes in others:
        jv.study(source, rules, **SETTINGS | changes)
    jax.monitoring.unregister_event_duration_listener(listener)
    assert not [event for event in compiled if "compile" in event]


def test_recovery_at_a_level():
    result = jv.study(COMB3, jv.BIC(), length=5000, replicates=20, max_depth=2, level=2, key=KEY)
    assert result.recovered.all()
    assert result.top_trees() == [(COMB3.tree.truncate(2), 20)]


def test_a_depth_below_the_height_is_reported():
    with pytest.warns(UserWarning, match="depth 1 is below the true tree's height, 2"):
        result = jv.study(TERNARY, jv.BIC(), length=999, replicates=5, max_depth=1, key=KEY)
    assert result.underestimated.all()
    assert "cannot be recovered" in str(result)


def test_bic_under_noise_overfits_as_often_as_an_independent_simulation_found():
    source = jv.Contaminated(COMB3, jv.Flip(0.1))
    result = jv.study(source, jv.BIC(), length=1e4, replicates=1000, max_depth=5, key=KEY)
    assert result.recovered.mean() == pytest.approx(0.47, abs=0.1)  # 0.47 had standard error 0.035


class Sticky(jv.AbstractSource):
    alphabet = property(lambda self: jv.Alphabet("ab"))

    def init(self, *, key):
        return jnp.int32(0)

    def step(self, state, *, key):
        symbol = state ^ draw_index(jnp.array([0.8, 0.2]), key)
        return symbol, symbol

    def true_tree(self, level=None):
        return jv.ContextTree(["a", "b"])


def test_a_source_defined_by_init_and_step():
    source = jv.Contaminated(Sticky(), jv.Flip(0.0))
    assert jv.study(
        source, jv.BIC(), length=3000, replicates=8, max_depth=3, key=KEY
    ).recovered.all()


def test_eps_is_reported_only_where_it_is_known():
    sources = [COMB3, NOISY, Sticky(), jv.Contaminated(Sticky(), jv.Flip(0.2))]
    assert label_sources(sources, 3, None, KEY)["eps"] == [0, 0.1, None, 0.2]
    result = jv.study(Sticky(), jv.BIC(), length=50, replicates=2, max_depth=1, key=KEY)
    assert result.cells[0].eps is None
    assert "eps" not in str(result)


def test_an_rbg_key_gives_each_replicate_its_own_sample():
    key, rule = jax.random.key(7, impl="unsafe_rbg"), jv.Threshold(0.08)
    result = jv.study(NOISY, rule, length=301, replicates=21, max_depth=4, key=key)
    samples = (NOISY.sample(301, key=jax.random.fold_in(key, i)) for i in range(21))
    trees = [jv.estimate(jv.count(z, 2, 4), rule).tree for z in samples]
    assert [result.cells[0].tree(i) for i in range(21)] == trees
    assert len(set(trees)) > 10
    assert result.settings["generator"] == "unsafe_rbg"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"max_depth": 40, "length": 1e8}, "too large for memory.*Lower max_depth"),
        ({"max_depth": 1001}, "max_depth must be at most 1,000"),
        ({"metrics": ["kl"]}, "one of tree_distance, kl_rate"),
        ({"metrics": {"rows": lambda found, _: found.mask}}, "must give one number"),
        ({"source": Sticky(), "metrics": "kl_rate"}, "one of finite memory"),
        ({"source": lambda key: key}, "function returns must be a source"),
        ({"length": 0}, "length must be at least 1"),
        ({"length": 2.5}, "whole number"),
        ({"length": 1e10}, "length must be at most"),
        ({"length": []}, "at least one length"),
        ({"replicates": 0}, "replicates must be at least 1"),
        ({"estimator": jv.BIC}, r"such as jv.BIC\(\)"),
        ({"source": jv.VLMC.from_dict({"0": [1, 0], "1": [0, 1]})}, "no unique stationary law"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        jv.study(**{"source": COMB3, "estimator": jv.BIC()} | SETTINGS | change)
