import threading

import pytest

from jaxvlmc.base.threads import map_ahead


def test_a_map_may_run_inside_another():
    """As when a replicate calls back to the host, and reconstructs a scenery there."""

    def total(n):
        return sum(map_ahead(abs, range(n), 2))

    assert list(map_ahead(total, range(9), 2)) == [n * (n - 1) // 2 for n in range(9)]


def test_an_error_stops_the_map_and_its_thread_is_used_again():
    seen = []

    def inverse(n):
        seen.append(threading.current_thread())
        return 1 / n

    with pytest.raises(ZeroDivisionError):
        list(map_ahead(inverse, range(100), 1))
    assert len(seen) <= 3
    assert list(map_ahead(inverse, [1, 2], 1)) == [1, 0.5]
    assert len(set(seen)) == 1
