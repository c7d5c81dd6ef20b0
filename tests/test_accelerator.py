"""The hot paths lower for CUDA, in the form that they take on an accelerator."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc.studies.trial import Trial
from tests.examples import BINARY_Y, COMB3, TERNARY, random_chain

KEYS = jax.random.split(jax.random.key(0), 4)
NOISY = jv.Contaminated(COMB3, jv.ZeroInflation(0.05))
Z = jnp.zeros((4, 5000), jnp.int32)


@pytest.fixture(autouse=True)
def as_on_a_gpu(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")


def lowered(fn, batch):
    text = jax.jit(jax.vmap(fn)).trace(batch).lower(lowering_platforms=("cuda",)).as_text()
    assert "callback" not in text
    return text


def scatter_types(text):
    return set(re.findall(r'"stablehlo.scatter".*?\}\) : \(tensor<(?:\d+x)*(\w+)>', text, re.S))


@pytest.mark.parametrize(
    "source",
    [
        NOISY,
        jv.Contaminated(COMB3, jv.ProcessContamination(0.1, BINARY_Y)),
        jv.Contaminated(TERNARY, jv.Flip(0.1, 3)),
        jv.Contaminated(random_chain(0, 4, 2), jv.Channel(np.full((4, 4), 0.25))),
    ],
)
def test_a_study_runs_in_segments_and_scatters_only_integers(source):
    rules = [jv.BIC(), jv.Threshold(0.1), jv.KLPruning(), jv.Bayes()]
    trial = Trial.prepare(source, rules, [10**8], 4, None, len(KEYS))
    assert 10**8 / (trial.plan.tile * trial.plan.block_size) < 25
    assert scatter_types(lowered(trial.__call__, KEYS)) == {"i32"}


def test_sampling_counting_and_scoring():
    assert "stablehlo.while" in lowered(lambda key: NOISY.sample(10**7, key=key), KEYS)
    assert scatter_types(lowered(lambda z: jv.count(z, 2, 6), Z)) == {"i32"}
    assert scatter_types(lowered(COMB3.log_prob, Z)) == {"i32"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "fn",
    [
        NOISY.log_prob,
        NOISY.denoise,
        lambda z: jv.fit_kernel(NOISY, z, likelihood="block"),
        lambda z: jv.estimate(jv.count(z, 2, 3), jv.NoiseAware("zero")),
    ],
)
def test_inference_needs_no_solver_library(fn):
    assert not re.search("cusolver|lapack", lowered(fn, Z))
