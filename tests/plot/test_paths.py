import numpy as np
import pytest

import jaxvlmc as jv
from tests.examples import COMB3, DATA


def test_the_least_bic_is_the_tree_that_fit_chooses():
    x = (DATA / "synthetic_binary.txt").read_text()
    path = jv.pruning_path(x)
    ax = jv.plot.pruning_path(path).axes[0]
    contexts, excess = ax.lines[0].get_data()
    np.testing.assert_allclose(excess, path["bic"] - path["bic"].min())
    size = len(jv.fit(x, jv.KLPruning("bic")).tree)
    assert contexts[np.argmin(excess)] == size
    assert ax.get_legend().get_texts()[0].get_text().startswith(f"BIC: least at {size} contexts")


def test_anything_else_is_refused():
    with pytest.raises(ValueError, match=r"jv.pruning_path\(data\)"):
        jv.plot.pruning_path(COMB3)
