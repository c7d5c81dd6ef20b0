import numpy as np
import pytest

import jaxvlmc as jv


def test_the_curve_is_the_models_law_and_labels_stay_text():
    rng = np.random.default_rng(0)
    levels = rng.choice(["$a^$", "b"], 500)
    x = np.where(rng.random(500) < np.where(np.roll(levels, 1) == "b", 0.8, 0.2), "$y^$", "$n^$")
    fitted = jv.fit([x.tolist()], covariates={"$g^$": levels}, max_depth=0, max_lag=1)
    figure = jv.plot.covariate_effect(fitted)
    laws = fitted.predict_proba([["$y^$"] * 3], ["$a^$", "b", "b"])
    np.testing.assert_allclose(figure.axes[0].lines[0].get_ydata(), laws[1:, 1])
    figure.draw_without_rendering()  # typesetting these labels would fail
    with pytest.raises(ValueError, match="'heat' is not one of"):
        jv.plot.covariate_effect(fitted, "heat")
