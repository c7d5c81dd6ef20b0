import signal
import threading
import time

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


def test_a_signal_that_wakes_no_wait_is_handled_while_a_chunk_still_runs():
    handled = threading.Event()

    def chunk(_):
        time.sleep(0.1)  # so that the main thread is waiting
        signal.pthread_kill(threading.get_ident(), signal.SIGUSR1)
        return handled.wait(30)

    previous = signal.signal(signal.SIGUSR1, lambda *_: handled.set())
    try:
        assert list(map_ahead(chunk, [0], 1)) == [True]
    finally:
        signal.signal(signal.SIGUSR1, previous)
