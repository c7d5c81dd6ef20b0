import jax
import pytest

from jaxvlmc.base.devices import local_devices, on_cpu, using_cpu
from jaxvlmc.base.threads import map_ahead


@pytest.mark.parametrize("by_name", [True, False])
def test_the_default_device_wins_over_the_backend_in_every_thread(monkeypatch, by_name):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    with jax.default_device("cpu" if by_name else jax.devices("cpu")[0]):
        assert local_devices() == tuple(jax.devices("cpu"))
        assert list(map_ahead(lambda _: on_cpu(), range(3), 2)) == [True] * 3
    assert list(map_ahead(lambda _: on_cpu(), range(3), 2)) == [False] * 3


@pytest.mark.parametrize(
    ("platforms", "moved"), [(None, True), ("cuda,cpu", True), ("cuda", False)]
)
def test_small_steps_move_to_the_cpu_if_jax_may_use_it(monkeypatch, platforms, moved):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(type(jax.config), "values", {"jax_platforms": platforms})
    with using_cpu():
        assert on_cpu() == moved
    assert not on_cpu()
