"""The hot paths lower for CUDA, in the form that they take on an accelerator."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.fitting.bootstrap import resampler
from jaxvlmc.studies.trial import Trial
from tests.examples import BINARY_Y, COMB3, TERNARY, random_chain
from tests.oracles.loops import steps

KEYS = jax.random.split(jax.random.key(0), 4)
NOISY = jv.Contaminated(COMB3, jv.ZeroInflation(0.05))
Z = jnp.zeros((4, 5000), jnp.int32)


@pytest.fixture(autouse=True)
def as_on_a_gpu(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr("jaxvlmc.studies.sizes.chunk_memory", lambda: 3 * 2**30)  # as on a T4


def lowered(fn, batch):
    text = jax.jit(jax.vmap(fn)).trace(batch).lower(lowering_platforms=("cuda",)).as_text()
    assert "callback" not in text
    return text


def steps_in_turn(fn, argument, **options):
    return steps(jax.make_jaxpr(lambda x: fn(x))(argument).jaxpr, **options)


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
    trial = Trial.prepare(source, rules, [10**8], 4, None, len(KEYS), {})
    assert 10**8 / (trial.sizes.plan.tile * trial.sizes.plan.block_size) < 200
    assert scatter_types(lowered(trial.__call__, KEYS[None])) == {"i32"}


@pytest.mark.parametrize("replicates", [4096, 4097, 10**5])
def test_a_study_is_wide_and_takes_few_steps_for_any_number_of_replicates(replicates):
    trial = Trial.prepare(NOISY, [jv.BIC()], [10**5], 6, None, replicates, {})
    plan, width = trial.sizes.plan, trial.sizes.width
    assert width * plan.segments == 2**18
    # The loops over tiles and over passes have no fixed count, so this is one turn of each.
    turn = steps_in_turn(trial.__call__, jax.random.split(KEYS[0], width), unknown=1)
    turns = -(-replicates // width) * -(-(10**5) // (plan.tile * plan.block_size))
    assert turn * turns / replicates < 0.25


def test_a_bootstrap_has_no_step_for_each_symbol():
    resample = resampler(COMB3, Dataset.of(np.arange(10**5) % 2))
    assert steps_in_turn(resample.__call__, KEYS[0], unknown=2) < 500


def test_ctw_has_no_step_for_each_symbol():
    ctw, x = jv.CTW(2, 24), jnp.zeros(10**5, jnp.int32)
    assert steps_in_turn(ctw.predict_proba, x) < 100


def test_deep_counts_have_no_step_for_each_symbol():
    def estimate(z):
        return jv.estimate(jv.count(z, 4, 10), jv.BIC()).mask

    assert steps_in_turn(estimate, jnp.zeros(10**5, jnp.int32)) < 50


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
