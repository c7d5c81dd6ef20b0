import math

import pytest

import jaxvlmc as jv
from jaxvlmc.base.checks import as_size

HUGE = 10**400


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: jv.Flip(HUGE),
        lambda: jv.BIC(-HUGE),
        lambda: jv.Threshold(0.1, min_count=HUGE),
        lambda: jv.Channel([[HUGE, 0], [0, 1]]),
        lambda: jv.VLMC.from_dict({"0": [HUGE, 0], "1": [0.5, 0.5]}),
        lambda: jv.count([0, 1], 2, HUGE),
        lambda: as_size("length", -(10**5000)),
    ],
)
def test_a_number_beyond_floating_point_is_refused(mistake):
    with pytest.raises(ValueError, match="too large"):
        mistake()


@pytest.mark.parametrize("size", [math.inf, math.nan, "3", None])
def test_a_size_must_be_a_whole_number(size):
    with pytest.raises(ValueError, match="length must be a whole number"):
        as_size("length", size)
