"""How often a fit with covariates finds the true tree and lags, and how its intervals cover."""

import jax
import numpy as np
import pandas
from _shared import new_figure, parse_options, save

import jaxvlmc as jv

BINARY = {"1": [-0.5, 1.5], "10": [1.0, 0.0, -1.5], "000": [-1.0], "100": [0.8, -1.2]}
NO_EFFECT = {"1": [-0.85], "10": [0.85], "000": [0.4], "100": [-1.1]}
TERNARY = {
    "0": [[0.5, 1.0, 0.0], [-0.5, 0.0, -1.0]],
    "1": [[-1.0], [0.5]],
    "02": [[1.0], [-1.0]],
    "12": [[1.0], [-1.0]],
    "22": [[-1.0, 0.0, 0.0, 1.2, 0.0], [0.0, 0.0, 0.0, 0.0, 1.2]],
}
ONE_COVARIATE = TERNARY | {
    "0": [[0.5, 1.0], [-0.5, -1.0]],
    "22": [[-1.0, 0.0, 1.2], [0.0, 0.0, 1.2]],
}
CASES = {
    "binary, 500": (jv.CovariateChain.from_dict(BINARY), 500, 4),
    "binary, 1,000": (jv.CovariateChain.from_dict(BINARY), 1000, 4),
    "no effect, 1,000": (jv.CovariateChain.from_dict(NO_EFFECT), 1000, 4),
    "ternary, 1,000": (jv.CovariateChain.from_dict(ONE_COVARIATE), 1000, 3),
    "two covariates, 1,000": (jv.CovariateChain.from_dict(TERNARY, covariates=2), 1000, 3),
    "two covariates, 3,000": (jv.CovariateChain.from_dict(TERNARY, covariates=2), 3000, 3),
}


def trial(case: str, replicate: int, seed: int) -> list[dict]:
    """One sample, with standard normal covariates, under each method."""
    chain, length, depth = CASES[case]
    key = jax.random.fold_in(jax.random.key(seed), len(CASES) * replicate + list(CASES).index(case))
    covariate_key, symbol_key = jax.random.split(key)
    u = np.asarray(jax.random.normal(covariate_key, (length, len(chain.columns))))
    x = chain.sample(u, key=symbol_key)
    fits = {
        "BIC, defaults": jv.fit(x, covariates=u),
        "BIC, 3 lags": jv.fit(x, covariates=u, max_depth=depth, max_lag=3),
        "BetaPruning, tuned": jv.fit(x, jv.BetaPruning(tune=True), covariates=u),
    }
    return [{"case": case, "method": name} | judge(fit, chain) for name, fit in fits.items()]


def judge(fitted: jv.CovariateFit, chain: jv.CovariateChain) -> dict:
    """Whether it is right; and if so, the share of coefficients within 1.96 standard errors."""
    found, true = (dict(zip(c.tree.words, c.lags, strict=True)) for c in (fitted, chain))
    if found != true:
        return {"recovered": False}
    rows = [chain.tree.words.index(word) for word in fitted.tree.words]
    errors = abs(fitted.model.coef - chain.coef[rows]) / fitted.standard_errors
    return {"recovered": True, "covered": np.mean(errors[~np.isnan(errors)] < 1.96)}


def main() -> None:
    options = parse_options(__doc__, replicates=100, seed=1)
    trials = (trial(case, i, options.seed) for case in CASES for i in range(options.replicates))
    table = pandas.DataFrame([row for rows in trials for row in rows])
    rates = table.pivot_table("recovered", "case", "method", sort=False).astype(float)
    figure, (ax,) = new_figure(1)
    rates.plot.bar(ax=ax, rot=20, ylim=(0, 1.2), xlabel="", ylabel="tree and lags recovered")
    ax.legend(ncols=3, frameon=False)
    rates.loc["coverage"] = table.groupby("method")["covered"].mean()
    save(options.out, "covariates_recovery", figure, table, rates.reset_index())


if __name__ == "__main__":
    main()
