import numpy as np
from scipy import stats


def assert_follows(blocks, law):
    """Independent rows of `blocks` pass a chi-square test against `law`, and respect its zeros."""
    cells = np.ravel_multi_index(tuple(np.asarray(blocks).T), law.shape)
    seen, expected = np.bincount(cells, minlength=law.size), law.ravel() * len(cells)
    possible = expected > 1e-9
    assert not seen[~possible].any()
    statistic = ((seen - expected)[possible] ** 2 / expected[possible]).sum()
    assert stats.chi2.sf(statistic, possible.sum() - 1) > 1e-4
