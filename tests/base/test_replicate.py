import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxvlmc.base import replicate as engine
from jaxvlmc.base.replicate import replicate

KEY = jax.random.key(3)


def draw(key):
    return {"bits": jax.random.bits(key, (2,), jnp.uint32), "sum": jax.random.uniform(key)}


@pytest.mark.parametrize(("replicates", "chunk_size"), [(1, None), (7, 2), (23, None), (23, 5)])
def test_equals_a_plain_loop_whatever_the_chunks(replicates, chunk_size):
    result = replicate(draw, replicates, key=KEY, chunk_size=chunk_size)
    expected = [draw(jax.random.fold_in(KEY, i))["bits"] for i in range(replicates)]
    np.testing.assert_array_equal(result["bits"], expected)
    assert result["sum"].shape == (replicates,)


@pytest.mark.parametrize("generator", ["rbg", "unsafe_rbg"])
def test_other_generators_equal_a_plain_loop(generator):
    key = jax.random.key(3, impl=generator)
    expected = [draw(jax.random.fold_in(key, i))["bits"] for i in range(7)]
    np.testing.assert_array_equal(replicate(draw, 7, key=key, chunk_size=4)["bits"], expected)
    with jax.default_prng_impl(generator):
        raw = jax.random.key_data(key)
        np.testing.assert_array_equal(replicate(draw, 7, key=raw, chunk_size=2)["bits"], expected)


def test_a_raw_key_and_the_callers_other_settings_are_followed():
    with jax.threefry_partitionable(False):
        raw = jax.random.key_data(KEY)
        expected = [draw(jax.random.fold_in(raw, i))["bits"] for i in range(7)]
        np.testing.assert_array_equal(replicate(draw, 7, key=raw, chunk_size=2)["bits"], expected)


@pytest.mark.parametrize("x64", [False, True])
def test_threads_follow_the_callers_precision(x64):
    with jax.enable_x64(x64):
        assert replicate(draw, 4, key=KEY)["sum"].dtype == (np.float64 if x64 else np.float32)


def test_chunks_shrink_to_fit_memory(monkeypatch):
    monkeypatch.setattr(engine, "chunk_memory", lambda: 10**6)
    size = engine._fitting_chunk_size(lambda key: jax.random.bits(key, (50_000,)), 1000, KEY)
    assert 1 <= size <= 5


def test_progress_goes_to_standard_error(capsys):
    replicate(draw, 4, key=KEY, progress=True)
    printed = capsys.readouterr()
    assert "100%" in printed.err
    assert printed.out == ""


@pytest.mark.parametrize("replicates", [0, 2.5, 1e12])
def test_bad_number_of_replicates(replicates):
    with pytest.raises(ValueError, match="replicates must be"):
        replicate(draw, replicates, key=KEY)
