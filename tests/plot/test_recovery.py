import jax
import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc.plot import recovery_curves, recovery_map
from tests.examples import COMB3


@pytest.fixture(scope="module")
def result():
    sources = [jv.Contaminated(COMB3, jv.ZeroInflation(eps)) for eps in (0.2, 0)]
    rules = {r"_$\bad{$": jv.BIC(), "low": jv.Threshold(0.08), "high": jv.Threshold(0.12)}
    key = jax.random.key(0)
    return jv.study(sources, rules, length=[300, 2000], replicates=32, max_depth=3, key=key)


def legend(figure):
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]


def test_a_curve_for_each_estimator_and_noise_level(result):
    figure = jv.plot.recovery_curves(result)
    rates = np.concatenate([hits.mean(axis=-1) for hits in result.recovered.values()])
    np.testing.assert_allclose([line.get_ydata() for line in figure.axes[0].lines], rates)
    assert legend(figure)[1:3] == [r"_$\bad{$, ε = 0", "low, ε = 0.2, δ = 0.08"]
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_an_estimator_without_the_setting_is_a_level_line(result):
    rows = result.to_frame().query("length == 300 and eps == 0")
    figure = jv.plot.recovery_curves(rows, "delta")
    level, curve = figure.axes[0].lines
    assert list(level.get_ydata()) == [rows["recovery"].iloc[0]] * 2
    assert list(curve.get_xdata()) == [0.08, 0.12]


def test_a_panel_for_each_estimator_with_rising_axes(result):
    figure = jv.plot.recovery_map(result)
    for ax, (name, hits) in zip(figure.axes, result.recovered.items(), strict=False):
        assert ax.get_title().startswith(name)
        np.testing.assert_allclose(ax.images[0].get_array(), hits.mean(axis=-1)[::-1])
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_mistakes(result):
    with pytest.raises(ValueError, match="Choose from length, eps, delta"):
        jv.plot.recovery_curves(result, "depth")
    with pytest.raises(ValueError, match="two of length, eps and delta"):
        jv.plot.recovery_map(result["low"].to_frame().query("eps == 0"))
    with pytest.raises(ValueError, match=r"jv\.study"):
        jv.plot.recovery_curves(COMB3)


def test_the_mean_of_a_metric():
    sources, name = [jv.Contaminated(COMB3, jv.ZeroInflation(e)) for e in (0, 0.2)], r"$\bad{$"
    sizes = {"length": [300, 2000], "replicates": 32, "max_depth": 3, "key": jax.random.key(0)}
    result = jv.study(sources, jv.BIC(), **sizes, metrics={name: "tree_distance"})
    means = result.metrics[name].mean(axis=-1)
    curves, panel = (draw(result, metric=name) for draw in (recovery_curves, recovery_map))
    np.testing.assert_allclose([line.get_ydata() for line in curves.axes[0].lines], means)
    np.testing.assert_allclose(panel.axes[0].images[0].get_array(), means)
    assert curves._repr_png_() and panel._repr_png_()
    with pytest.raises(ValueError, match="no metric 'kl_rate'"):
        recovery_curves(result, metric="kl_rate")
