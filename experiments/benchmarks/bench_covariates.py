"""The CPU time of a warm fit with covariates, and the peak memory of the process so far."""

import resource
import time

import jax
import numpy as np

import jaxvlmc as jv

BINARY = {"1": [-0.5, 1.5], "10": [1.0, 0.0, -1.5], "000": [-1.0], "100": [0.8, -1.2]}
CASES = [(2000, jv.BIC()), (2000, jv.BetaPruning(tune=True)), (10**6, jv.BIC())]


def main() -> None:
    chain = jv.CovariateChain.from_dict(BINARY)
    for length, estimator in CASES:
        u = np.random.default_rng(0).normal(size=length)
        x = np.asarray(chain.sample(u, key=jax.random.key(0)))
        jv.fit(x[:500], estimator, covariates=u[:500])
        start = time.process_time()
        fitted = jv.fit(x, estimator, covariates=u)
        seconds = time.process_time() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # kilobytes, on Linux
        print(
            f"{length:,} rows, {estimator.name}: {seconds:.2f} s, {peak:.2f} GB, "
            f"{len(fitted.tree)} contexts, lags {fitted.lags}"
        )


if __name__ == "__main__":
    main()
